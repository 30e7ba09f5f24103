package rewrite

import (
	"slices"

	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// block is a run of inner joins, filters and projections, in a form that does not depend on how it was written: the
// product of some leaves, under conditions over their columns.
type block struct {
	leaves []*leaf
	conds  []plan.Expr
	// computed has the value of each projected column, over the leaves' columns.
	computed map[*plan.Column]plan.Expr
	// byKey says that the block, or one under it, picks rows of a table by primary key.
	byKey bool
}

// leaf is any other node, with the block of each of its inputs.
type leaf struct {
	plan.Node
	inputs []*block
}

// largestValue bounds the size of a projected value once the projections under it are written out.
const largestValue = 2000

// blockOf returns nil if the tree at n cannot be matched.
func blockOf(n plan.Node) *block {
	b := &block{computed: map[*plan.Column]plan.Expr{}}
	if !b.add(n) {
		return nil
	}
	return b
}

func (b *block) add(n plan.Node) bool {
	exprs := plan.ExprsOf(n)
	if slices.ContainsFunc(exprs, func(e plan.Expr) bool { return plan.Volatility(e) == function.Volatile }) {
		return false
	}
	b.byKey = b.byKey || optimize.PinnedByKey(n) != nil
	switch n := n.(type) {
	case *plan.Project:
		if !b.add(n.Input) {
			return false
		}
		for i, value := range b.resolveAll(n.Exprs) {
			if b.computed[n.Cols[i]] = value; plan.Exceeds(value, largestValue) {
				return false
			}
		}
		return true
	case *plan.Filter:
		return b.add(n.Input) && b.require(exprs)
	case *plan.Join:
		if n.Kind == plan.InnerJoin {
			return b.add(n.Left) && b.add(n.Right) && b.require(exprs)
		}
	}
	l := &leaf{Node: n}
	for _, input := range plan.Inputs(n) {
		under := blockOf(input)
		if under == nil {
			return false
		}
		l.inputs, b.byKey = append(l.inputs, under), b.byKey || under.byKey
	}
	b.leaves = append(b.leaves, l)
	return true
}

func (b *block) require(conds []plan.Expr) bool {
	b.conds = append(b.conds, b.resolveAll(conds)...)
	return true
}

// resolve returns e over the leaves' columns.
func (b *block) resolve(e plan.Expr) plan.Expr {
	return plan.Substitute(e, func(c *plan.Column) plan.Expr { return b.computed[c] })
}

func (b *block) resolveAll(exprs []plan.Expr) []plan.Expr {
	resolved := make([]plan.Expr, len(exprs))
	for i, e := range exprs {
		resolved[i] = b.resolve(e)
	}
	return resolved
}
