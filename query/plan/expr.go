package plan

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// Expr is a typed scalar expression. Expressions are immutable and may be shared. All conversions are
// explicit: the arguments of a Call have the kinds that its function takes, and the branches of a Case
// have the kind of its result.
type Expr interface {
	Type() types.Type
}

// Column is a value that one node produces and the nodes above it use. Its address is its identity, and
// as an expression it stands for its value in the current row.
type Column struct {
	// Name and Table, the alias of the table that it came from, are only for EXPLAIN.
	Name, Table string
	DataType    types.Type
}

// Const is a constant.
type Const struct {
	// Value has one row.
	Value *column.Vector
}

// Param is a parameter of the statement; $1 has Index 0.
type Param struct {
	Index    int
	DataType types.Type
}

// Call applies a scalar function, an operator or a cast. Comparisons are calls of =, <>, <, <=, > and >=
// on two arguments of one kind.
type Call struct {
	Func *function.Function
	Args []Expr
}

// And is SQL's AND over two or more arguments. A later argument cannot fail on a row that an earlier one
// has settled.
type And struct{ Args []Expr }

// Or is SQL's OR over two or more arguments, evaluated as And is.
type Or struct{ Args []Expr }

// Not is SQL's NOT.
type Not struct{ Arg Expr }

// IsNull tests for NULL.
type IsNull struct{ Arg Expr }

// Same is IS NOT DISTINCT FROM, on two arguments of one kind.
type Same struct{ Left, Right Expr }

// In is Arg = List[0] OR Arg = List[1] ..., where the list has Arg's kind and reads no columns.
type In struct {
	Arg  Expr
	List []Expr
}

// Case gives Then[i] for the first When[i] that is true, or Else. A branch cannot fail on a row that does
// not reach it.
type Case struct {
	When, Then []Expr
	Else       Expr
	DataType   types.Type
}

// Coalesce gives its first argument that is not NULL, evaluated as Case is.
type Coalesce struct {
	Args     []Expr
	DataType types.Type
}

// SubqueryKind says what a subquery yields.
type SubqueryKind uint8

// The kinds of subquery. ALL is NOT ANY of the negated test, and ARRAY(...) is a scalar aggregate.
const (
	ScalarSubquery SubqueryKind = iota // Value in its only row, NULL for none, an error for more
	ExistsSubquery                     // whether it has a row
	AnySubquery                        // the OR of Value, a boolean, over its rows
)

// Subquery is a query inside an expression of a Filter, Project, Join or Values. Its plan may read the
// columns of any enclosing query. The optimiser turns it into a join, so the executor never sees one.
type Subquery struct {
	Kind SubqueryKind
	Plan Node
	// Value is nil for ExistsSubquery and a column of Plan for ScalarSubquery. For AnySubquery it is the
	// test, over the columns of Plan and of the enclosing query.
	Value Expr
}

// Type returns the column's type.
func (e *Column) Type() types.Type { return e.DataType }

// Type returns the constant's type.
func (e *Const) Type() types.Type { return e.Value.Type }

// Type returns the parameter's type.
func (e *Param) Type() types.Type { return e.DataType }

// Type returns the function's result type.
func (e *Call) Type() types.Type { return e.Func.Result }

// Type returns boolean.
func (*And) Type() types.Type { return types.Bool.Type() }

// Type returns boolean.
func (*Or) Type() types.Type { return types.Bool.Type() }

// Type returns boolean.
func (*Not) Type() types.Type { return types.Bool.Type() }

// Type returns boolean.
func (*IsNull) Type() types.Type { return types.Bool.Type() }

// Type returns boolean.
func (*Same) Type() types.Type { return types.Bool.Type() }

// Type returns boolean.
func (*In) Type() types.Type { return types.Bool.Type() }

// Type returns the type of the branches.
func (e *Case) Type() types.Type { return e.DataType }

// Type returns the type of the arguments.
func (e *Coalesce) Type() types.Type { return e.DataType }

// Type returns the type of a scalar subquery's value, or boolean.
func (e *Subquery) Type() types.Type {
	if e.Kind == ScalarSubquery {
		return e.Value.Type()
	}
	return types.Bool.Type()
}
