package query

import (
	"fmt"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/explain"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/plan"
	"github.com/tarndb/tarn/query/spool"
)

var explainFields = textFields("QUERY PLAN")

type explainOptions struct{ analyze, verbose, costs, timing, summary bool }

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
			if format, err = option.Word(o, "text", "json", "xml", "yaml"); err == nil && format != "text" {
				err = sqlerr.Unsupported("EXPLAIN (FORMAT %s)", strings.ToUpper(format)).At(o.Location)
			}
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
	return explainOptions{given["analyze"], given["verbose"], given["costs"], given["timing"], summary || !chosen && given["analyze"]}, nil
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
	return Tag{Command: "EXPLAIN"}, c.emitText(explainFields, lines)
}

// explainPlan plans the statement, and with ANALYZE runs its query.
func (c *call) explainPlan(options explainOptions) ([]string, error) {
	started := time.Now()
	p, err := c.plan()
	if err != nil {
		return nil, err
	}
	summary := []string{timeLine("Planning", time.Since(started))}
	if started = time.Now(); options.analyze {
		if err := c.execute(p.query, func(*column.Batch) error { return nil }); err != nil {
			return nil, err
		}
		summary = append(summary, timeLine("Execution", time.Since(started)))
	}
	if !options.summary {
		summary = nil
	}
	return append(c.planLines(p, options), summary...), nil
}

// explainWrite makes a write. It shows no estimates, since their snapshot has gone once the write commits.
func (c *call) explainWrite(options explainOptions) (lines []string, err error) {
	started := time.Now()
	options.costs = false
	_, err = c.writeThen(func(p *compiled, _ *spool.Spool) error {
		if lines = c.planLines(p, options); options.summary {
			lines = append(lines, timeLine("Execution", time.Since(started)))
		}
		return nil
	})
	return lines, err
}

func timeLine(step string, elapsed time.Duration) string {
	return fmt.Sprintf("%s Time: %.3f ms", step, elapsed.Seconds()*1000)
}

func (c *call) planLines(p *compiled, options explainOptions) []string {
	shown := explain.Options{Verbose: options.verbose, Profile: c.execution.Profile, NoTiming: !options.timing}
	if options.costs {
		shown.Open = c.open
	}
	lines := explain.Lines(p.query, shown)
	if p.write == nil {
		return lines
	}
	nested := []string{p.command[:1] + strings.ToLower(p.command[1:]) + " on " + p.write.Table.Name}
	for i, line := range lines {
		if i == 0 {
			nested = append(nested, "  ->  "+line)
		} else {
			nested = append(nested, "      "+line)
		}
	}
	return nested
}
