package query

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/ddl"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/spool"
)

// call is one run of a statement.
type call struct {
	Scope
	statement *statement
	// prepared is what the statement was prepared as, if it was.
	prepared *Prepared
	// portal is nil in the simple protocol, which has the fields that follow.
	portal *Portal
	// sql is the whole text, and literals are its own if the statement stands for a shape.
	sql      string
	literals []parse.Literal
	// last says that the text has no later statement, and among that it has others.
	last, among bool

	// held, if not nil, takes the rows in place of the client.
	held *spool.Spool
	rows int64
}

func (s *Session) newCall(ctx context.Context, st *statement) *call {
	c := &call{statement: st}
	c.init(ctx, s)
	return c
}

// run runs the statement under the session's time limit.
func (c *call) run() (Tag, error) { return c.within(c.dispatch) }

// within does a statement's work, unless the session may not. The error's offset counts from the start of
// the whole text.
func (c *call) within(work func() (Tag, error)) (tag Tag, err error) {
	if limit := c.settings.StatementTimeout; limit > 0 {
		var stop context.CancelFunc
		c.functions.Context, stop = context.WithTimeoutCause(c.ctx(), limit, errTimeout)
		defer stop()
	}
	text, started := c.watch()
	if err = c.ctx().Err(); err == nil {
		if err = c.session.admit(c.statement); err == nil {
			tag, err = work()
		}
	}
	if c.account(text, started, err); err != nil {
		return Tag{}, c.statement.locate(stopped(c.ctx(), err))
	}
	return tag, nil
}

// locate makes the offset of an error in the statement count from the start of the text that held it.
func (st *statement) locate(err error) error {
	located := *sqlerr.From(err)
	if located.Offset > 0 {
		located.Offset += st.Offset
	}
	return &located
}

func (c *call) dispatch() (Tag, error) {
	switch n := c.statement.Node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return c.query()
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt:
		return c.write()
	case *pg.Node_TransactionStmt:
		return c.controlTransaction(n.TransactionStmt)
	case *pg.Node_CopyStmt:
		return c.copyRows(n.CopyStmt)
	case *pg.Node_TruncateStmt:
		return c.truncate(n.TruncateStmt)
	case *pg.Node_CreateTableAsStmt:
		return c.createTableAs(n.CreateTableAsStmt)
	case *pg.Node_ExplainStmt:
		return c.explain(n.ExplainStmt)
	case *pg.Node_VacuumStmt:
		return c.vacuum(n.VacuumStmt)
	case *pg.Node_VariableSetStmt:
		return c.set(n.VariableSetStmt)
	case *pg.Node_VariableShowStmt:
		return c.show(n.VariableShowStmt)
	case *pg.Node_DiscardStmt:
		return c.discard(n.DiscardStmt)
	case *pg.Node_PrepareStmt:
		return c.prepare(n.PrepareStmt)
	case *pg.Node_ExecuteStmt:
		return c.executePrepared(n.ExecuteStmt)
	case *pg.Node_DeallocateStmt:
		return c.deallocate(n.DeallocateStmt)
	case *pg.Node_DeclareCursorStmt:
		return c.declare(n.DeclareCursorStmt)
	case *pg.Node_FetchStmt:
		return c.fetch(n.FetchStmt)
	case *pg.Node_ClosePortalStmt:
		return c.closeCursor(n.ClosePortalStmt)
	case *pg.Node_UnlistenStmt:
		// Pools send this to clean a connection. There is no LISTEN for it to undo.
		return Tag{Command: "UNLISTEN"}, nil
	}
	switch extension := c.statement.Extension.(type) {
	case *parse.Subscribe:
		return c.subscribe(extension)
	case *parse.Refresh:
		return c.refresh(extension)
	case *parse.ExplainRefresh:
		return c.explainRefresh(extension)
	case *parse.Call:
		if extension.Procedure == backupProcedure {
			return c.backup(extension)
		}
	}
	if command, apply := ddl.Find(&c.statement.Statement); apply != nil {
		return c.define(command, apply)
	}
	return Tag{}, sqlerr.Unsupported("%s", c.statement.commandName())
}

// snapshot makes the scope see the transaction's snapshot, with its writes so far.
func (c *call) snapshot() {
	s := c.session
	if s.tx.store == nil {
		s.tx.store = s.engine.options.Store.Begin()
	}
	c.version, c.system = s.tx.store.View(), nil
}

// plan takes the snapshot, and returns the statement's plan with its parameters in place.
func (c *call) plan() (*compiled, error) {
	c.snapshot()
	p, err := c.planOf(c.statement)
	switch {
	case c.literals != nil:
		p, err = c.fillTemplate(p, err)
	case err == nil && c.prepared != nil && !c.prepared.takes(p.Params):
		// The catalog has changed what the parameters would be taken for, but the client knows them as they were.
		c.statement = c.statement.inner(c.statement.Node, c.prepared.Params)
		c.prepared.statement = c.statement
		p, err = c.planOf(c.statement)
	}
	if err != nil {
		return nil, err
	}
	if err := c.authorize(p.Needs...); err != nil {
		return nil, err
	}
	if err := c.pinLakes(p); err != nil {
		return nil, err
	}
	for _, read := range p.reads {
		if err := c.checkStaleness(read.table); err != nil {
			return nil, err
		}
		c.warnIfStale(read.table)
	}
	return p, c.readSystem(p)
}

// fillTemplate makes the literals the parameters of the plan for their shape. If that plan failed, or does
// not serve them, the text is parsed and planned for itself.
func (c *call) fillTemplate(p *compiled, err error) (*compiled, error) {
	for reparsed := false; ; reparsed = true {
		if err == nil {
			var served bool
			if c.execution.Params, served = p.Template.Params(c.literals, c.settings.Zone); served {
				return p, nil
			}
			err = sqlerr.New(sqlerr.InternalError, "a plan does not serve the text that it was made from")
		}
		if reparsed || slices.Equal(c.literals, c.statement.literals) {
			return nil, err
		}
		statements, parseErr := c.session.parseShaped(c.sql)
		if parseErr != nil {
			return nil, parseErr
		}
		c.statement = statements[0]
		p, err = c.planOf(c.statement)
	}
}

func (c *call) warnIfStale(table *catalog.Table) {
	if table.Kind == catalog.Plain && table.Storage.Publish == "" {
		return
	}
	warn := func(failure error, format string) {
		if failure != nil {
			warning := sqlerr.New(sqlerr.Warning, format, table.Name)
			if c.Monitors(table) {
				warning = sqlerr.Prefix(failure, format, table.Name)
			}
			warning.Code, warning.Offset = sqlerr.Warning, 0
			c.session.warn(warning)
		}
	}
	maintainer := c.session.engine.options.Maintainer
	if table.Kind == catalog.Dynamic && len(c.version.Progress(table.ID)) == 0 && c.version.Table(table.ID).Rows() > 0 {
		c.session.warn(sqlerr.New(sqlerr.Warning, "table %q has only some of its rows, because its first fill has not ended", table.Name))
	}
	warn(maintainer.Failure(table.ID), "table %q is not being kept up to date")
	warn(maintainer.SinkFailure(table.ID), "the changes of table %q are not being published")
}

func (c *call) query() (Tag, error) {
	p, err := c.plan()
	if err != nil {
		return Tag{}, err
	}
	if err := c.announce(p.fields, nil); err != nil {
		return Tag{}, err
	}
	err = c.executePlan(p, c.emit)
	return counted("SELECT", c.rows), err
}

// announce comes before a statement's rows. A prepared statement's must be what its client was told.
func (c *call) announce(fields []Field, formats []int16) error {
	c.session.sendNotices()
	if c.prepared != nil && !sameTypes(c.prepared.Fields, fields) || c.portal != nil && !sameTypes(c.portal.Fields, fields) {
		return errResultChanged
	}
	if c.portal == nil {
		c.session.client.Describe(fields, formats)
	}
	return nil
}

func (c *call) emit(batch *column.Batch) error {
	c.rows += int64(batch.Rows)
	if c.held != nil {
		return c.held.Append(batch)
	}
	return c.session.client.Rows(c.ctx(), batch)
}

// emitText gives a result that is a list of strings for each field.
func (c *call) emitText(fields []Field, columns ...[]string) error {
	if err := c.announce(fields, nil); err != nil {
		return err
	}
	vectors := make([]*column.Vector, len(fields))
	for i, field := range fields {
		vectors[i] = column.OfStrings(field.Type, columns[i]...)
	}
	return c.emit(column.BatchOf(vectors...))
}

func (s *Session) newSpool(fields []Field) *spool.Spool {
	return spool.New(fieldTypes(fields), s.Memory(), s.engine.options.SpillDir)
}
