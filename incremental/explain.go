package incremental

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/tarndb/tarn/incremental/delta"
	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/exec"
	"github.com/tarndb/tarn/query/explain"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// explainer collects the text of EXPLAIN REFRESH: a heading, and then a plan for each table that is written.
type explainer struct {
	options query.ExplainOptions
	heading string
	plans   []string
	// ended says that the plans are those of a whole attempt, which a retry replaces.
	ended bool
}

// ExplainRefresh returns the plans of a dynamic table's refresh. With Analyze it runs the refresh, and they are those
// for the changes that it found; without, they are those for changes to every input.
func (e *Engine) ExplainRefresh(ctx context.Context, statement query.RefreshRequest, options query.ExplainOptions) ([]string, error) {
	x := &explainer{options: options}
	var err error
	if options.Analyze {
		err = e.refreshTraced(ctx, statement, x)
	} else {
		err = e.foresee(statement, x)
	}
	return append([]string{cmp.Or(x.heading, "Nothing to refresh")}, x.plans...), err
}

func (e *Engine) foresee(statement query.RefreshRequest, x *explainer) error {
	txn := e.options.Store.Begin()
	defer txn.Rollback()
	version := txn.View()
	v, err := e.views.of(version.Catalog()).view(statement.Table)
	if v == nil {
		return cmp.Or[error](err, sqlerr.New(sqlerr.UndefinedTable, "the table has been dropped"))
	}
	req, err := newRequest(v, statement)
	if err != nil {
		return err
	}
	mode := cmp.Or(v.modeFor(version, req.task), v.refreshMode())
	if !v.fits(version) {
		if v, err = layOut(txn, version.Catalog().Table(v.table.ID)); err != nil {
			return err
		}
	}
	env := &exec.Env{Open: opener(txn.View())}
	for _, c := range v.copies {
		if mode == modeFull && v.mirrorsLake || !v.fits(version) || req.overwrite {
			x.addCopy(c, ", from every file")
		} else {
			x.addCopy(c, ", from the files that changed")
		}
	}
	tables, queries := v.stages()
	for i, table := range tables {
		if v.mirrorsLake {
			break
		} else if mode == modeFull || v.program == nil {
			if queries[i], err = optimize.Query(queries[i], env.Open); err != nil {
				return err
			}
			x.addPlan(table, queries[i], env)
		} else if q, ok := v.program.Stages[i].Delta(v.table.ID, delta.Everything); ok {
			x.addPlan(table, optimize.AsOrdered(q, env.Open), env)
		}
	}
	if x.heading = heading(v.table, mode); (step{v, req.task}).onWorkers() {
		x.heading += " on a worker"
	}
	if v.obstacle != nil {
		x.heading += ", because " + v.obstacle.Error()
	}
	return nil
}

func heading(table *catalog.Table, mode string) string {
	return fmt.Sprintf("%s%s Refresh of %s", strings.ToUpper(mode[:1]), mode[1:], table.Name)
}

func (x *explainer) addCopy(c *lakecopy.Copy, note string) {
	x.add(c.Table.Name+note, c.Query(), &exec.Env{})
}

func (x *explainer) addPlan(table *catalog.Table, q plan.Query, env *exec.Env) {
	x.add(table.Name, q, env)
}

func (x *explainer) add(written string, q plan.Query, env *exec.Env) {
	options := explain.Options{Verbose: x.options.Verbose, Profile: env.Profile, NoTiming: !x.options.Timing}
	if x.options.Costs {
		options.Open = env.Open
	}
	x.addLines("  ->  Write " + written)
	for i, line := range explain.Lines(q, options) {
		indent := "            "
		if i == 0 {
			indent = "        ->  "
		}
		x.addLines(indent + line)
	}
}

func (x *explainer) addLines(lines ...string) {
	if x.ended {
		x.plans, x.ended = nil, false
	}
	x.plans = append(x.plans, lines...)
}

// summarize ends the text of a refresh that has run. The explainer may be nil.
func (x *explainer) summarize(a attempt) {
	if x != nil && a.mode != "" {
		where := ""
		if u := a.errand.usage(); u != nil {
			where = " on " + strings.Join(u.Workers, ", ")
		}
		x.heading, x.ended = fmt.Sprintf("%s%s  (rows written=%d)", heading(a.table, a.mode), where, a.rows), true
	}
}
