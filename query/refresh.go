package query

import (
	"cmp"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// RefreshRequest is a REFRESH statement. Unless the table is dynamic, only Table is set.
type RefreshRequest struct {
	Table     catalog.ID
	Overwrite bool
	// Partitions is nil for the whole table.
	Partitions *parse.Partitions
	// Options holds the WITH list, under lower-case names.
	Options map[string]string
	Notice  func(*sqlerr.Error)
}

// ExplainOptions says what EXPLAIN shows.
type ExplainOptions struct{ Analyze, Verbose, Costs, Timing bool }

func (c *call) refresh(stmt *parse.Refresh) (Tag, error) {
	tag := Tag{Command: "REFRESH TABLE"}
	if c.settings.Standby && !stmt.Overwrite && stmt.Partitions == nil && stmt.Options == nil {
		// The table may be one that the replica has yet to hear of.
		if err := c.Maintainer().Refresh(c.ctx(), RefreshRequest{}); err != nil {
			return Tag{}, err
		}
		_, err := c.refreshRequest(stmt, false)
		return tag, err
	}
	request, err := c.refreshRequest(stmt, true)
	if err != nil {
		return Tag{}, err
	}
	return tag, c.Maintainer().Refresh(c.ctx(), request)
}

func (c *call) explainRefresh(stmt *parse.ExplainRefresh) (Tag, error) {
	options, err := readExplainOptions(stmt.Options)
	if options.json {
		err = sqlerr.Unsupported("EXPLAIN (FORMAT JSON) of a refresh")
	}
	if err != nil {
		return Tag{}, err
	}
	refresh := stmt.Refresh
	refresh.Dynamic = true
	request, err := c.refreshRequest(&refresh, options.analyze)
	if err != nil {
		return Tag{}, err
	}
	started := time.Now()
	lines, err := c.Maintainer().ExplainRefresh(c.ctx(), request, ExplainOptions{options.analyze, options.verbose, options.costs, options.timing})
	if err != nil {
		return Tag{}, err
	}
	if options.summary && options.analyze {
		lines = append(lines, timeLine("Execution", time.Since(started)))
	}
	return Tag{Command: "EXPLAIN"}, c.emitText(explainFields, lines)
}

func (c *call) refreshRequest(stmt *parse.Refresh, runs bool) (RefreshRequest, error) {
	const command = "REFRESH TABLE"
	request := RefreshRequest{Overwrite: stmt.Overwrite, Partitions: stmt.Partitions, Options: map[string]string{}, Notice: c.session.notice}
	for _, node := range stmt.Options {
		name := strings.ToLower(node.GetDefElem().Defname)
		value, err := option.Text(node.GetDefElem())
		if err != nil {
			return request, err
		} else if _, repeated := request.Options[name]; repeated {
			return request, sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q specified more than once", name)
		}
		request.Options[name] = value
	}
	tables, err := c.onCommitted(command, func() ([]*catalog.Table, error) {
		table, err := bind.Table(c.names(), stmt.Name)
		switch {
		case err != nil:
		case table.Kind != catalog.Dynamic && (stmt.Dynamic || stmt.Overwrite || stmt.Partitions != nil || stmt.Options != nil):
			err = sqlerr.New(sqlerr.WrongObjectType, "%q is not a dynamic table", table.Name)
		case !table.Kind.Stored():
			err = sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", table.Name)
		case table.Kind == catalog.Dynamic && runs:
			err = cmp.Or(c.writable(command), c.MayMaintain(table))
		default:
			err = c.Authorize(table, catalog.Select|catalog.Maintain)
		}
		return []*catalog.Table{table}, err
	})
	if err == nil {
		request.Table = tables[0].ID
	}
	return request, err
}

// checkStaleness refuses to read a table whose data is older than tarn.max_staleness.
func (c *call) checkStaleness(table *catalog.Table) error {
	limit := c.settings.MaxStaleness
	if limit == 0 || table.Kind == catalog.Plain && !c.settings.Standby {
		return nil
	}
	asOf, age := c.DataAsOf(table.ID), "of unknown age"
	if !asOf.IsZero() {
		if c.Started().Sub(asOf) <= limit {
			return nil
		}
		age = c.Started().Sub(asOf).Round(time.Millisecond).String() + " old"
	}
	err := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the data of table %q is %s, and tarn.max_staleness is %s", table.Name, age, limit)
	if failure := c.Maintainer().Failure(table.ID); failure != nil && c.Monitors(table) {
		err = err.WithDetail("%v", failure)
	}
	return err.WithHint("REFRESH TABLE brings it up to date.")
}

// Maintainer returns the engine's maintainer.
func (sc *Scope) Maintainer() Maintainer { return sc.session.engine.options.Maintainer }

// Started returns when the transaction began. Ages are measured at this time, since a snapshot does not change.
func (sc *Scope) Started() time.Time { return time.UnixMicro(sc.functions.TransactionTime) }

// DataAsOf returns the time up to which a table, as the statement sees it, reflects its sources, or zero.
func (sc *Scope) DataAsOf(id catalog.ID) time.Time {
	return sc.Maintainer().DataAsOf(sc.version, id, sc.Started())
}

// Table returns the table that a text such as 'shop."Orders"' names.
func (sc *Scope) Table(name string) (*catalog.Table, error) {
	parsed, err := parse.TableName(name)
	if err != nil {
		return nil, err
	}
	return bind.Table(sc.names(), parsed)
}

// Run optimises a plan and runs it on what the statement sees.
func (sc *Scope) Run(q plan.Query, emit func(*column.Batch) error) error {
	return sc.optimizeAndExecute(q, emit)
}
