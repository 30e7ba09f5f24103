package bind

import (
	"slices"

	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// projection adds columns to a node, for the operators that take columns and not expressions.
type projection struct {
	input plan.Node
	has   *plan.ColumnSet
	added plan.Project
}

func project(input plan.Node) *projection {
	return &projection{input: input, has: plan.SetOf(input.Columns()...)}
}

// column returns a column that holds e.
func (p *projection) column(e plan.Expr) *plan.Column {
	if c, ok := e.(*plan.Column); ok && p.has.Has(c) {
		return c
	}
	if i := slices.IndexFunc(p.added.Exprs, func(other plan.Expr) bool { return interchangeable(e, other) }); i >= 0 {
		return p.added.Cols[i]
	}
	c := plan.NewColumn("", e.Type())
	p.added.Define(c, e)
	return c
}

func (p *projection) columns(exprs []plan.Expr) []*plan.Column { return mapped(exprs, p.column) }

// optional is column for an expression that may be nil.
func (p *projection) optional(e plan.Expr) *plan.Column {
	if e == nil {
		return nil
	}
	return p.column(e)
}

func (p *projection) order(keys []sortKey) []plan.SortKey {
	return mapped(keys, func(key sortKey) plan.SortKey { return plan.SortKey{Column: p.column(key.expr), Order: key.Order} })
}

func (p *projection) node() plan.Node {
	if len(p.added.Cols) == 0 {
		return p.input
	}
	node := plan.Extend(p.input)
	node.Cols, node.Exprs = append(node.Cols, p.added.Cols...), append(node.Exprs, p.added.Exprs...)
	return node
}

// interchangeable reports whether one evaluation can serve for both expressions, which may be nil.
func interchangeable(a, b plan.Expr) bool {
	return a == b || a != nil && b != nil && plan.Equal(a, b) && !volatileExpr(a)
}

func volatileExpr(e plan.Expr) bool { return plan.Volatility(e) == function.Volatile }

func hasSubquery(e plan.Expr) bool { return plan.Contains(e, is[*plan.Subquery]) }

// readsNothing reports whether e has the same value in every row of every level.
func readsNothing(e plan.Expr) bool {
	return !plan.Contains(e, func(e plan.Expr) bool { return is[*plan.Column](e) || is[*plan.Subquery](e) || is[*record](e) })
}

func is[T plan.Expr](e plan.Expr) bool {
	_, ok := e.(T)
	return ok
}
