// Package bind gives a parse tree its meaning.
package bind

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// Env is what names and literals mean. Binding does not change it.
type Env struct {
	Catalog *catalog.Catalog
	// System returns a table or view of pg_catalog, information_schema and the like, or nil. It may be nil.
	System func(schema, name string) *catalog.Table
	// SearchPath lists schemas. As in PostgreSQL, pg_catalog comes first unless it is listed.
	SearchPath []string
	// Zone is the time zone of literals; nil is UTC.
	Zone *time.Location
	// Params has the declared types of $1, $2 and so on. Those that are Unknown or absent are inferred.
	Params []types.Type
	// NoParams makes $1 an error, as it is in a simple query and in a definition.
	NoParams bool
	// Literals, from parse.Shape with offsets into the statement's Text, asks for a Template.
	Literals []parse.Literal
}

// Result is a bound query.
type Result struct {
	Query plan.Query
	// Names and Origins describe the columns of Query.Output.
	Names   []string
	Origins []Origin
	Inputs
	// Uses lists the tables and views that the query names.
	Uses []catalog.Use
}

// Inputs is what a plan must be given in order to run.
type Inputs struct {
	// Params has the types of the statement's parameters.
	Params []types.Type
	// Template is set when Env.Literals was. The plan's parameters then come from it.
	Template *Template
	// Transient says that the plan holds the time at which it was bound, as for 'today', and must not be kept.
	Transient bool
}

// Origin is the table column that an output copies, or zero.
type Origin struct {
	Table  catalog.ID
	Column catalog.ColumnID
}

// Template says which texts of one shape a plan serves.
type Template struct{}

// Params returns the plan's parameters for the literals of a text of the same shape, or false if the plan does not serve it.
func (t *Template) Params(literals []parse.Literal, zone *time.Location) ([]*column.Vector, bool) {
	return nil, false
}

// Write is a bound INSERT, UPDATE or DELETE.
type Write struct {
	Table *catalog.Table
	// Query yields a row for each row to write. For INSERT and UPDATE its output starts with the new row: a
	// value of exactly the right type for each of Table.Columns. More columns may follow.
	Query plan.Query
	// Position is the place in the output of the target row's catalog.Position, or -1 for INSERT.
	Position int
	// Repeats says that, through FROM or USING, a position may occur more than once; only the first counts.
	Repeats bool
	// Checks is nil if the table has no CHECK, and for DELETE. NOT NULL is the caller's to enforce.
	Checks *Formulas
	// Conflict is nil without ON CONFLICT, and if the table has no key.
	Conflict *Conflict
	// Returning is nil without RETURNING. Its input is the whole output of Query, which for INSERT is the row.
	Returning *Returning
	Inputs
}

// Formulas is a list of expressions over a batch.
type Formulas struct {
	Input []*plan.Column
	Exprs []plan.Expr
	// Subqueries says that the expressions hold some, and so can run only as an optimised Query.
	Subqueries bool
}

// Over returns a plan that yields the expressions for each row of a node whose columns are Input. The rows
// are in no particular order if there are subqueries.
func (f *Formulas) Over(input plan.Node) plan.Query { return plan.Query{} }

// Conflict is ON CONFLICT on the table's key.
type Conflict struct {
	// Update is nil for DO NOTHING. Its input is the existing row, the proposed row, and a bigint tag of the
	// caller's choice. It yields the new row and then the tag.
	Update *Formulas
	// Where, if not nil, has the same input. It yields whether to update, and then the tag.
	Where *Formulas
}

// Returning is a RETURNING list.
type Returning struct {
	Formulas
	Names   []string
	Origins []Origin
}

var errSoon = sqlerr.Unsupported("binding")

// Select binds a query.
func Select(env *Env, stmt *pg.SelectStmt) (*Result, error) { return nil, errSoon }

// Stored binds the query of a view or dynamic table against its recorded Uses.
func Stored(cat *catalog.Catalog, table *catalog.Table) (*Result, error) { return nil, errSoon }

// Insert binds an INSERT.
func Insert(env *Env, stmt *pg.InsertStmt) (*Write, error) { return nil, errSoon }

// Update binds an UPDATE.
func Update(env *Env, stmt *pg.UpdateStmt) (*Write, error) { return nil, errSoon }

// Delete binds a DELETE.
func Delete(env *Env, stmt *pg.DeleteStmt) (*Write, error) { return nil, errSoon }

// Default binds a DEFAULT expression for a column, cast to its type. A nil expr means the column's own
// default, which is NULL if it has none.
func Default(env *Env, c catalog.Column, expr *pg.Node) (plan.Expr, error) { return nil, errSoon }

// Check binds a CHECK expression over a row of the table, and lists the columns that it reads.
func Check(env *Env, table *catalog.Table, expr *pg.Node) (*Formulas, []catalog.ColumnID, error) {
	return nil, nil, errSoon
}

// Checks binds the table's CHECK constraints over a row of it: a boolean for each, in order. A row violates
// a constraint if that is false. It returns nil if there are none.
func Checks(env *Env, table *catalog.Table) (*Formulas, error) { return nil, errSoon }

// Value binds an expression that reads no table, such as an argument of EXECUTE, as if assigned to a type.
func Value(env *Env, expr *pg.Node, to types.Type) (plan.Expr, error) { return nil, errSoon }

// Type returns the type that a name denotes.
func Type(name *pg.TypeName) (types.Type, error) { return types.Type{}, errSoon }

// Table returns the table or view that a name denotes, or error 42P01.
func Table(env *Env, name *pg.RangeVar) (*catalog.Table, error) { return nil, errSoon }
