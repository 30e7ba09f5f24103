package incremental

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/incremental/delta"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/exec"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/rewrite"
)

// refresh brings one dynamic table up to a transaction's view of its inputs.
type refresh struct {
	*view
	ctx context.Context
	txn *mirror.Txn
	env exec.Env
	// written counts the rows written to the dynamic table itself.
	written int64
}

// outcome is what a refresh did.
type outcome struct {
	// mode is modeIncremental or modeFull, or empty if there was nothing to do.
	mode string
	rows int64
}

func (e *Engine) newRefresh(ctx context.Context, txn *mirror.Txn, v *view) *refresh {
	now := time.Now().UnixMicro()
	functions := &function.Env{Context: ctx, Zone: v.zone, TransactionTime: now, StatementTime: now, Session: noSession{}}
	return &refresh{view: v, ctx: ctx, txn: txn, env: exec.Env{Functions: functions, Memory: e.options.Memory, SpillDir: e.options.SpillDir}}
}

type noSession struct{}

func (noSession) Setting(name string) (string, error) {
	return "", sqlerr.Unsupported("reading the setting %q in a dynamic table", name)
}

// run does whatever kind of refresh is called for.
func (r *refresh) run(overwrite bool) (outcome, error) {
	version := r.txn.View()
	last, filled := progressOf(version, r.table.ID)
	switch {
	case !filled || last.fingerprint != r.fingerprint:
		// A view or a key under the table may have changed since its state was laid out.
		var err error
		if r.view, err = layOut(r.txn, version.Catalog().Table(r.table.ID)); err != nil {
			return outcome{mode: modeFull}, err
		}
		return r.fill()
	case overwrite:
		return r.fill()
	case !r.restless && !r.behind(version):
		return outcome{}, nil
	case r.program == nil || r.mode == modeAuto && !r.program.Historic && r.mostlyReplaced(version):
		return r.fill()
	}
	return r.applyChanges(last)
}

// mostlyReplaced reports whether the changes outnumber the rows of the inputs, so that a rebuild reads less.
func (r *refresh) mostlyReplaced(version *mirror.Version) bool {
	const leastWorthRebuilding = 10_000
	var changed, rows int64
	for _, id := range r.inputs {
		size := r.sizeOf(version, id)
		changed, rows = changed+size.added+size.removed, rows+size.rows
	}
	return changed > max(rows, leastWorthRebuilding)
}

// fill rebuilds the table and its state.
func (r *refresh) fill() (outcome, error) {
	stages := []*catalog.Table{r.table}
	queries := []plan.Query{r.query}
	if r.program != nil {
		stages, queries = nil, nil
		for _, stage := range r.program.Stages {
			stages, queries = append(stages, stage.Table), append(queries, stage.Fill())
		}
	}
	_, err := r.setClock(r.env.Functions.TransactionTime)
	for i := 0; i < len(stages) && err == nil; i++ {
		err = r.fillTable(stages[i].ID, queries[i])
	}
	r.follow()
	return outcome{modeFull, r.written}, err
}

func (r *refresh) fillTable(id catalog.ID, q plan.Query) error {
	if err := r.txn.Truncate(id); err != nil {
		return err
	}
	r.env.Open = opener(r.txn.View())
	q, err := optimize.Query(q, r.env.Open)
	if err != nil {
		return err
	}
	return exec.Run(r.ctx, q, &r.env, func(batch *column.Batch) error {
		if err := r.admit(id, batch, nil); err != nil {
			return err
		}
		return r.txn.Insert(id, batch)
	})
}

func opener(version *mirror.Version) func(plan.Source) (scan.Table, error) {
	return func(source plan.Source) (scan.Table, error) { return rewrite.Open(version, source) }
}

func (r *refresh) applyChanges(last progress) (outcome, error) {
	ticked, err := r.setClock(last.time)
	if err == nil && !ticked && !r.behind(r.txn.View()) {
		return outcome{}, nil
	}
	for i := 0; i < len(r.program.Stages) && err == nil; i++ {
		err = r.applyStage(r.program.Stages[i], ticked)
	}
	r.follow()
	return outcome{modeIncremental, r.written}, err
}

func (r *refresh) applyStage(stage *delta.Stage, ticked bool) error {
	version := r.txn.View()
	r.env.Open = opener(version)
	sizes := map[catalog.ID]changeSize{}
	// Plans are reused for changes of about the same size, since sizes decide between look-ups and scans.
	key := planKey{stage: stage, ticked: ticked}
	for _, id := range stage.Reads {
		size := r.sizeOf(version, id)
		if size.err != nil {
			return size.err
		}
		sizes[id] = size
		key.sizes += string([]byte{magnitude(size.added), magnitude(size.removed), magnitude(size.rows)})
	}
	q := r.plans.get(key, func() *plan.Query {
		q, ok := stage.Delta(r.table.ID, delta.Changes{Clock: ticked, Tables: func(id catalog.ID) (bool, bool) {
			return sizes[id].added > 0, sizes[id].removed > 0
		}})
		if !ok {
			return nil
		}
		q = optimize.AsOrdered(q, r.env.Open)
		return &q
	})
	if q == nil {
		return nil
	}
	return exec.Run(r.ctx, *q, &r.env, func(batch *column.Batch) error {
		flag := len(batch.Columns) - 1
		rows, deletes := &column.Batch{Columns: batch.Columns[:flag], Rows: batch.Rows}, column.Values[bool](batch.Columns[flag])
		if err := r.admit(stage.Table.ID, rows, deletes); err != nil {
			return err
		}
		return r.txn.Upsert(stage.Table.ID, rows, deletes)
	})
}

type changeSize struct {
	added, removed, rows int64
	err                  error
}

func (r *refresh) sizeOf(version *mirror.Version, id catalog.ID) changeSize {
	size := changeSize{rows: version.Table(id).Rows()}
	if version.Pending(r.table.ID, id) {
		var changes *mirror.Changes
		if changes, size.err = version.Changes(r.table.ID, id); size.err == nil {
			size.added, size.removed = changes.Added.Rows(), changes.Removed.Rows()
		}
	}
	return size
}

// magnitude is 0 for 0, and then goes up by one for each factor of four.
func magnitude(n int64) byte { return byte(bits.Len64(uint64(n))+1) / 2 }

// setClock gives the plans the values of the program's time expressions, now and at the last refresh. It reports
// whether any differs.
func (r *refresh) setClock(last int64) (ticked bool, err error) {
	if r.program == nil {
		return false, nil
	}
	then := *r.env.Functions
	then.TransactionTime, then.StatementTime = last, last
	r.env.Params = nil
	for _, e := range r.program.Clock {
		now, nowErr := eval.Constant(e, r.env.Functions, nil)
		before, beforeErr := eval.Constant(e, &then, nil)
		if err := errors.Join(nowErr, beforeErr); err != nil {
			return false, err
		}
		r.env.Params = append(r.env.Params, now, before)
		ticked = ticked || column.Compare(now, 0, before, 0) != 0
	}
	return ticked, nil
}

// follow records that the table reflects the transaction's view of its inputs and state.
func (r *refresh) follow() {
	followed := slices.Clone(r.inputs)
	if r.program != nil {
		for _, stage := range r.program.Stages {
			followed = append(followed, stage.Reads...)
		}
	}
	slices.Sort(followed)
	for _, id := range slices.Compact(followed) {
		r.txn.Follow(r.table.ID, id)
	}
	r.txn.SetProgress(r.table.ID, progress{r.fingerprint, r.env.Functions.TransactionTime}.marshal())
}

// admit counts the rows written to the dynamic table, and holds those that are not deletes to its constraints.
func (r *refresh) admit(id catalog.ID, rows *column.Batch, deletes []bool) error {
	if id != r.table.ID {
		return nil
	}
	r.written += int64(rows.Rows)
	if r.checks == nil {
		return nil
	}
	var kept []uint32
	for i := range rows.Rows {
		if deletes == nil || !deletes[i] {
			kept = append(kept, uint32(i))
		}
	}
	visible := column.NewBatch(r.table.Types())
	visible.AppendRows(rows, kept)
	return exec.Run(r.ctx, r.checks.Over(&plan.Data{Cols: r.checks.Input, Batch: visible}), &exec.Env{Functions: r.env.Functions}, func(results *column.Batch) error {
		for i, holds := range results.Columns {
			for row, value := range column.Values[bool](holds) {
				if !value && !holds.IsNull(row) {
					return sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", r.table.Name, r.table.Checks[i].Name)
				}
			}
		}
		return nil
	})
}

// planCache holds a view's optimised delta plans. A nil plan says that the stage has nothing to do.
type planCache struct {
	mutex sync.Mutex
	plans map[planKey]*plan.Query
}

type planKey struct {
	stage  *delta.Stage
	ticked bool
	sizes  string
}

func (c *planCache) get(key planKey, derive func() *plan.Query) *plan.Query {
	const mostPlans = 256
	c.mutex.Lock()
	defer c.mutex.Unlock()
	q, ok := c.plans[key]
	if !ok {
		if c.plans == nil || len(c.plans) == mostPlans {
			c.plans = map[planKey]*plan.Query{}
		}
		q = derive()
		c.plans[key] = q
	}
	return q
}
