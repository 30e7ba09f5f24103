package query

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/explain"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/spool"
)

var explainFields = textFields("QUERY PLAN")

type explainOptions struct {
	analyze, verbose, costs, timing, summary, json bool
	// traffic counts what ANALYZE reads from lakes.
	traffic *objstore.Traffic
}

func (o explainOptions) fields() []Field {
	if o.json {
		return []Field{{Name: explainFields[0].Name, Type: types.JSON.Type()}}
	}
	return explainFields
}

func readExplainOptions(list []*pg.Node) (explainOptions, error) {
	given := map[string]bool{"costs": true, "timing": true}
	for _, node := range list {
		o := node.GetDefElem()
		on, err := option.Bool(o)
		switch o.Defname {
		case "analyze", "verbose", "costs", "timing", "summary":
			given[o.Defname] = on
		case "format":
			var format string
			if format, err = option.Word(o, "text", "json", "xml", "yaml"); format == "xml" || format == "yaml" {
				err = sqlerr.Unsupported("EXPLAIN (FORMAT %s)", strings.ToUpper(format)).At(o.Location)
			}
			given["json"] = format == "json"
		case "buffers", "generic_plan", "memory", "serialize", "settings", "wal":
			if on || err != nil {
				err = sqlerr.Unsupported("EXPLAIN (%s)", strings.ToUpper(o.Defname)).At(o.Location)
			}
		default:
			err = sqlerr.New(sqlerr.SyntaxError, "unrecognized EXPLAIN option %q", o.Defname).At(o.Location)
		}
		if err != nil {
			return explainOptions{}, err
		}
	}
	summary, chosen := given["summary"]
	return explainOptions{given["analyze"], given["verbose"], given["costs"], given["timing"], summary || !chosen && given["analyze"], given["json"], new(objstore.Traffic)}, nil
}

func (c *call) explain(stmt *pg.ExplainStmt) (Tag, error) {
	options, err := readExplainOptions(stmt.Options)
	if err != nil {
		return Tag{}, err
	}
	if execute := stmt.Query.GetExecuteStmt(); execute != nil {
		if err := c.become(execute); err != nil {
			return Tag{}, err
		}
	}
	if options.analyze {
		c.execution.Profile = plan.Profile{}
	}
	report := c.explainPlan
	if options.analyze && c.statement.planned().GetSelectStmt() == nil {
		report = c.explainWrite
	}
	lines, err := report(options)
	if err != nil {
		return Tag{}, err
	}
	// The rows are EXPLAIN's own, whatever those of the prepared statement are.
	c.prepared = nil
	return Tag{Command: "EXPLAIN"}, c.emitText(options.fields(), lines)
}

// explainPlan plans the statement, and with ANALYZE runs its query.
func (c *call) explainPlan(options explainOptions) ([]string, error) {
	started := time.Now()
	p, err := c.plan()
	if err != nil {
		return nil, err
	}
	summary := []phase{{"Planning", time.Since(started)}}
	if started = time.Now(); options.analyze {
		c.functions.Context = objstore.WithTraffic(c.ctx(), options.traffic)
		if p, err = c.executeOrFallBack(p, func(*column.Batch) error { return nil }); err != nil {
			return nil, err
		}
		summary = append(summary, phase{"Execution", time.Since(started)})
	}
	return c.planText(p, options, summary...)
}

// explainWrite makes a write. It shows no estimates, since their snapshot has gone once the write commits.
func (c *call) explainWrite(options explainOptions) (lines []string, err error) {
	started := time.Now()
	options.costs = false
	_, err = c.writeThen(func(p *compiled, _ *spool.Spool) (err error) {
		lines, err = c.planText(p, options, phase{"Execution", time.Since(started)})
		return err
	})
	return lines, err
}

func timeLine(step string, elapsed time.Duration) string {
	return fmt.Sprintf("%s Time: %.3f ms", step, explain.Milliseconds(elapsed))
}

// phase is a time in the summary.
type phase struct {
	name    string
	elapsed time.Duration
}

// planText returns the rows of EXPLAIN, of which JSON has one.
func (c *call) planText(p *compiled, options explainOptions, summary ...phase) ([]string, error) {
	shown := explain.Options{Verbose: options.verbose, Profile: c.execution.Profile, NoTiming: !options.timing}
	if options.costs {
		shown.Open = c.open
	}
	if options.analyze {
		shown.Snapshot = c.snapshotOf
	}
	tree := explain.Tree(p.query, shown)
	if requests := options.traffic.Requests.Load(); requests > 0 {
		tree.Note("Lake Reads", fmt.Sprintf("requests=%d bytes=%d", requests, options.traffic.Bytes.Load()))
	}
	if options.verbose && p.rewritten != nil {
		for _, passed := range p.rewritten.Passed {
			tree.Note("Mirror "+passed.Mirror.Name+" Not Used", passed.Reason)
		}
		for i := 0; options.json && i < len(p.rewritten.Answering); i++ {
			tree.Note("Answered From", p.catalog.Table(p.rewritten.Answering[i]).Name)
		}
	}
	if p.write != nil {
		tree = &explain.Entry{Title: p.command[:1] + strings.ToLower(p.command[1:]) + " on " + p.write.Table.Name, Inputs: []*explain.Entry{tree}}
	}
	if !options.summary {
		summary = nil
	}
	if options.json {
		return planJSON(tree, summary)
	}
	lines := tree.Lines()
	for _, step := range summary {
		lines = append(lines, timeLine(step.name, step.elapsed))
	}
	return lines, nil
}

func planJSON(tree *explain.Entry, summary []phase) ([]string, error) {
	object := map[string]any{"Plan": tree.Object()}
	for _, step := range summary {
		object[step.name+" Time"] = explain.Milliseconds(step.elapsed)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode([]any{object})
	return []string{strings.TrimSpace(text.String())}, err
}
