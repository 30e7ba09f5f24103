// Package bind gives a parse tree the meaning that it has in PostgreSQL: it resolves names, settles types,
// and writes a plan. The plan is plain and unoptimised: scans read every column, joins stand in the order
// written, and subqueries stay inside their expressions.
//
// Every part of a tree is either honoured or refused by name. An error's offset counts from the start of the
// statement's text.
package bind

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	_ "github.com/tarndb/tarn/query/function/builtin" // registers the functions
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// Env is what names and literals mean. Binding does not change it.
type Env struct {
	Catalog *catalog.Catalog
	// System returns a table or view of pg_catalog, information_schema and the like, or nil. It may be nil.
	// Names in literals of regclass and its kin are left to the registered casts from text.
	System func(schema, name string) *catalog.Table
	// Lake describes a table of one of the catalog's external databases, always by the same address. If it is nil,
	// only the lake tables that stored queries use can be read.
	Lake func(cat *catalog.Catalog, database, schema, name string) (*catalog.Table, error)
	// SearchPath lists schemas. As in PostgreSQL, pg_catalog comes first unless it is listed.
	SearchPath []string
	// Temporary is the schema of the session's temporary tables, which need not exist. It is empty outside a session.
	Temporary string
	// Zone is the time zone of literals; nil is UTC.
	Zone *time.Location
	// Params has the declared types of $1, $2 and so on. Those that are Unknown or absent are inferred.
	Params []types.Type
	// NoParams makes $1 an error, as it is in a simple query and in a definition.
	NoParams bool
	// Literals, from parse.Shape with offsets into the statement's Text, asks for a Template if it is not
	// nil. It implies NoParams.
	Literals []parse.Literal
	// KeepLiterals leaves every literal a constant, so that the Template serves only texts with the same ones.
	KeepLiterals bool
	// Times, if not nil, is filled in for a definition that is to be stored.
	Times *Times
}

// Times records the literals whose meaning depends on when, or in what zone, they are read.
type Times struct {
	// Now is the time that 'now' stands for.
	Now int64
	// Fixed has, by the location of each such literal, a text that always means what the literal does now.
	Fixed map[int32]string
}

// Result is a bound query.
type Result struct {
	Query plan.Query
	// Names and Origins describe the columns of Query.Output.
	Names   []string
	Origins []Origin
	Inputs
	// Uses lists the tables and views that the query names. Lakes has the lake tables among them, as they were
	// described, which the catalog may lack.
	Uses  []catalog.Use
	Lakes []*catalog.Table
}

// Inputs is what a plan must be given in order to run.
type Inputs struct {
	// Params has the types of the statement's parameters.
	Params []types.Type
	// Template is set when Env.Literals was. The plan's parameters then come from it.
	Template *Template
	// Needs lists the privileges that the statement takes.
	Needs []Need
}

// Origin is the table column that an output copies, or zero.
type Origin struct {
	Table  catalog.ID
	Column catalog.ColumnID
}

// Select binds a query.
func Select(env *Env, stmt *pg.SelectStmt) (_ *Result, err error) {
	defer catch(&err)
	s := newScope(env)
	return s.result(s.query(stmt, asStatement)), nil
}

// Stored binds the query of a view or dynamic table against its recorded Uses.
func Stored(cat *catalog.Catalog, table *catalog.Table) (_ *Result, err error) {
	defer catch(&err)
	s := newScope(&Env{Catalog: cat, NoParams: true})
	result := s.result(s.storedQuery(table))
	result.Uses = table.Query.Uses
	return result, nil
}

func (s *scope) result(q *query) *Result {
	q.Root = s.finish(q.Root)
	return &Result{Query: q.Query, Names: q.names(), Origins: origins(q.fields), Inputs: s.inputs(), Uses: s.uses, Lakes: s.lakes}
}

// Default binds a DEFAULT expression for a column, cast to its type. A nil expr means the column's own
// default, which is NULL if it has none.
func Default(env *Env, c catalog.Column, expr *pg.Node) (_ plan.Expr, err error) {
	defer catch(&err)
	s := newScope(env)
	if expr == nil {
		return s.defaultOf(c), nil
	}
	return s.defaultExpr(c, expr), nil
}

// Check binds a CHECK expression over a row of the table, and lists the columns that it reads.
func Check(env *Env, table *catalog.Table, expr *pg.Node) (_ *Formulas, read []catalog.ColumnID, err error) {
	defer catch(&err)
	check := newScope(env).checks(table, []*pg.Node{expr})
	reads := plan.Reads(check.Exprs...)
	for i, c := range check.Input {
		if reads.Has(c) {
			read = append(read, table.Columns[i].ID)
		}
	}
	return check, read, nil
}

// Checks binds the table's CHECK constraints over a row of it: a boolean for each, in order. A row violates
// a constraint if that is false. Those after them, for vector indexes, are never false but may fail. It returns nil if there are none.
func Checks(env *Env, table *catalog.Table) (_ *Formulas, err error) {
	defer catch(&err)
	return newScope(env).storedChecks(table), nil
}

// Value binds an expression that reads no table, such as an argument of EXECUTE, as if assigned to a type.
func Value(env *Env, expr *pg.Node, to types.Type) (_ plan.Expr, err error) {
	defer catch(&err)
	s := newScope(env)
	s.clause = argumentClause
	e := s.expr(expr)
	if !function.CanCast(e.Type(), to, function.Assignment) {
		fail(location(expr), sqlerr.DatatypeMismatch, "a value of type %s cannot be coerced to the expected type %s", e.Type(), to)
	}
	return s.cast(e, to, function.Assignment), nil
}

// Type returns the type that a name denotes.
func Type(name *pg.TypeName) (_ types.Type, err error) {
	defer catch(&err)
	return namedType(name), nil
}

// Table returns the table or view that a name denotes, or error 42P01.
func Table(env *Env, name *pg.RangeVar) (_ *catalog.Table, err error) {
	defer catch(&err)
	return newScope(env).findTable(name), nil
}
