// Package eval computes expressions over batches.
package eval

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// Program computes a list of expressions. It serves one goroutine and one statement.
type Program struct{}

// Compile prepares exprs for batches that hold the given columns, in that order.
func Compile(exprs []plan.Expr, columns []*plan.Column, env *function.Env, params []*column.Vector) (*Program, error) {
	return nil, sqlerr.Unsupported("evaluation")
}

// Eval returns a column for each expression. The result is valid until the next call, and while b is.
func (p *Program) Eval(b *column.Batch) (*column.Batch, error) { return nil, nil }

// Filter finds the rows that pass a list of conditions. It serves one goroutine and one statement.
type Filter struct{}

// CompileFilter prepares conds for batches that hold the given columns, in that order.
func CompileFilter(conds []plan.Expr, columns []*plan.Column, env *function.Env, params []*column.Vector) (*Filter, error) {
	return nil, sqlerr.Unsupported("evaluation")
}

// Select returns, in ascending order, the rows of b for which every condition is true. The result is
// valid until the next call.
func (f *Filter) Select(b *column.Batch) ([]uint32, error) { return nil, nil }

// Constant computes an expression that reads no columns. The caller owns the result, which has one row.
func Constant(e plan.Expr, env *function.Env, params []*column.Vector) (*column.Vector, error) {
	return nil, sqlerr.Unsupported("evaluation")
}
