package query

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/parse"
)

// Drivers know this error by its words, and prepare their statement again.
var errResultChanged = sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")

// Prepared is a statement whose parameters and result have their types, which stay as they are.
type Prepared struct {
	Params []types.Type
	// Fields is nil if the statement gives no rows.
	Fields []Field

	sql string
	// fromSQL says that PREPARE made the statement.
	fromSQL bool
	// statement is nil for an empty text.
	statement *statement
	weight    int
}

// OnlyReads reports whether the statement is a query or a subscription.
func (p *Prepared) OnlyReads() bool {
	if p.statement == nil {
		return false
	}
	_, subscribes := p.statement.Extension.(*parse.Subscribe)
	return subscribes || p.statement.Node.GetSelectStmt() != nil && p.Fields != nil
}

// takes reports whether a plan with parameters of these types can have the statement's.
func (p *Prepared) takes(params []types.Type) bool {
	return len(params) <= len(p.Params) && slices.Equal(params, p.Params[:len(params)])
}

func sameTypes(a, b []Field) bool {
	return slices.EqualFunc(a, b, func(a, b Field) bool { return a.Type == b.Type })
}

// Prepare keeps a text of at most one statement under a name; the empty name is replaced freely. Declared
// gives the types of the first parameters, and those that it lacks or has as Unknown are inferred.
func (s *Session) Prepare(name, sql string, declared []types.Type) (err error) {
	ctx := s.interrupts.begin()
	defer s.settle(&err)
	if name == "" {
		s.ClosePrepared(name)
	}
	statements, err := s.lookUpPrepared(sql, declared)
	switch {
	case err != nil:
		return err
	case len(statements) > 1:
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	case len(statements) == 0:
		return s.keep(name, &Prepared{Params: declared})
	}
	prepared, err := s.describe(ctx, statements[0])
	if err != nil {
		return statements[0].locate(err)
	}
	prepared.sql = sql
	return s.keep(name, prepared)
}

func (s *Session) keep(name string, prepared *Prepared) error {
	if s.prepared[name] != nil {
		return sqlerr.New(sqlerr.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	prepared.weight = weighText(prepared.sql)
	if st := prepared.statement; st != nil {
		if p := st.plan.Load(); p != nil {
			prepared.weight += p.excess
		}
	}
	if err := s.takeOn(prepared.weight); err != nil {
		return err
	}
	s.prepared[name] = prepared
	return nil
}

// describe finds the types of a statement's parameters and result, without taking the transaction's snapshot.
func (s *Session) describe(ctx context.Context, st *statement) (*Prepared, error) {
	if err := s.admit(st); err != nil {
		return nil, err
	}
	prepared := &Prepared{Params: st.declared, statement: st}
	if node := st.planned(); node != nil && node.GetExecuteStmt() == nil {
		var scope Scope
		if scope.init(ctx, s); s.tx.store != nil {
			scope.version = s.tx.store.View()
		} else {
			scope.version = s.engine.options.Store.Pin()
			defer scope.version.Release()
		}
		p, err := scope.planOf(st)
		if err != nil {
			return nil, err
		}
		if prepared.Params = p.Params; st.isPlanned() {
			prepared.Fields = p.fields
		}
	}
	if _, explains := st.Extension.(*parse.ExplainRefresh); explains {
		prepared.Fields = explainFields
	}
	var err error
	if subscribe, ok := st.Extension.(*parse.Subscribe); ok {
		prepared.Fields, err = s.describeSubscribe(ctx, subscribe)
	}
	switch n := st.Node.GetNode().(type) {
	case *pg.Node_ExplainStmt:
		var options explainOptions
		options, err = readExplainOptions(n.ExplainStmt.Options)
		prepared.Fields = options.fields()
	case *pg.Node_VariableShowStmt:
		prepared.Fields, err = s.showFields(n.VariableShowStmt.Name)
	default:
		prepared.Fields = s.borrowedFields(st, prepared.Fields)
	}
	return prepared, err
}

// borrowedFields returns the fields of the cursor or prepared statement that a FETCH or EXECUTE now refers
// to. For any other statement it returns own.
func (s *Session) borrowedFields(st *statement, own []Field) []Field {
	if fetch := st.Node.GetFetchStmt(); fetch != nil && !fetch.Ismove && s.portals[fetch.Portalname] != nil {
		return s.portals[fetch.Portalname].Fields
	}
	if execute := st.Node.GetExecuteStmt(); execute != nil && s.prepared[execute.Name] != nil {
		return s.prepared[execute.Name].Fields
	}
	return own
}

// Prepared returns the prepared statement with the name.
func (s *Session) Prepared(name string) (*Prepared, error) {
	prepared := s.prepared[name]
	switch {
	case prepared == nil && name == "":
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "unnamed prepared statement does not exist")
	case prepared == nil:
		return nil, sqlerr.New(sqlerr.InvalidSQLStatementName, "prepared statement %q does not exist", name)
	case prepared.statement != nil:
		prepared.Fields = s.borrowedFields(prepared.statement, prepared.Fields)
	}
	return prepared, nil
}

// Admit refuses the use of a prepared statement in a failed transaction, unless it is a way out of that.
func (s *Session) Admit(prepared *Prepared) error {
	if prepared.statement == nil && s.tx.failed {
		return errFailedTransaction
	}
	return s.admit(prepared.statement)
}

// ClosePrepared forgets a prepared statement, if there is one with the name.
func (s *Session) ClosePrepared(name string) {
	if prepared := s.prepared[name]; prepared != nil {
		s.kept.weight -= prepared.weight
		delete(s.prepared, name)
	}
}

// closeAllPrepared spares the unnamed statement, which SQL cannot reach.
func (s *Session) closeAllPrepared() {
	for name := range s.prepared {
		if name != "" {
			s.ClosePrepared(name)
		}
	}
}

func (c *call) prepare(stmt *pg.PrepareStmt) (Tag, error) {
	declared := make([]types.Type, len(stmt.Argtypes))
	for i, name := range stmt.Argtypes {
		t, err := bind.Type(name.GetTypeName())
		if err != nil {
			return Tag{}, err
		}
		declared[i] = t.Base()
	}
	prepared, err := c.session.describe(c.ctx(), c.statement.inner(stmt.Query, declared))
	if err != nil {
		return Tag{}, err
	}
	prepared.sql, prepared.fromSQL = c.statement.Text, true
	return Tag{Command: "PREPARE"}, c.session.keep(stmt.Name, prepared)
}

func (c *call) executePrepared(stmt *pg.ExecuteStmt) (Tag, error) {
	if err := c.become(stmt); err != nil {
		return Tag{}, err
	}
	tag, err := c.dispatch()
	if err != nil {
		// An offset would be into the text of PREPARE.
		unplaced := *sqlerr.From(err)
		unplaced.Offset = 0
		return Tag{}, &unplaced
	}
	return tag, nil
}

// become makes the call one of the statement that EXECUTE names, with its arguments as the parameters.
func (c *call) become(stmt *pg.ExecuteStmt) error {
	s := c.session
	prepared, err := s.Prepared(stmt.Name)
	switch {
	case err != nil:
		return err
	case prepared.statement == nil || !prepared.statement.isPlanned():
		return sqlerr.Unsupported("EXECUTE of anything but SELECT, INSERT, UPDATE or DELETE")
	case len(stmt.Params) != len(prepared.Params):
		return sqlerr.New(sqlerr.SyntaxError, "wrong number of parameters for prepared statement %q", stmt.Name).
			WithDetail("Expected %d parameters but got %d.", len(prepared.Params), len(stmt.Params))
	}
	if s.tx.store == nil {
		// The arguments need a catalog, but a write may be tried again only if it takes the snapshot itself.
		defer s.dropSnapshot()
	}
	c.snapshot()
	params := make([]*column.Vector, len(stmt.Params))
	for i, argument := range stmt.Params {
		value, err := bind.Value(c.names(), argument, prepared.Params[i])
		if err != nil {
			return err
		}
		if params[i], err = eval.Constant(value, &c.functions, nil); err != nil {
			return err
		}
	}
	c.statement, c.prepared, c.execution.Params = prepared.statement, prepared, params
	return nil
}

func (c *call) deallocate(stmt *pg.DeallocateStmt) (Tag, error) {
	if stmt.Isall {
		c.session.closeAllPrepared()
		return Tag{Command: "DEALLOCATE ALL"}, nil
	}
	_, err := c.session.Prepared(stmt.Name)
	c.session.ClosePrepared(stmt.Name)
	return Tag{Command: "DEALLOCATE"}, err
}
