package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// concatenation is UNION ALL:
//
//	Δ(A ∪ B) = ΔA ∪ ΔB
//
// A row's identity is the number of its branch and its identity there, padded with NULLs.
type concatenation struct {
	// branches all have the same columns.
	branches []relation
	cols, id []*plan.Column
}

// concatenate returns the rows of the inputs, with values[i] of inputs[i] as the columns.
func concatenate(columns []*plan.Column, inputs []relation, values [][]plan.Expr) relation {
	u := &concatenation{id: []*plan.Column{plan.NewColumn("branch", types.Int8.Type())}}
	for _, input := range inputs {
		for len(u.id) <= len(input.identity()) {
			u.id = append(u.id, plan.NewColumn("row_id", types.Int8.Type()))
		}
	}
	u.cols = slices.Concat(columns, u.id)
	for i, input := range inputs {
		exprs := slices.Concat(values[i], []plan.Expr{plan.Bigint(int64(i))}, plan.Exprs(input.identity()))
		for len(exprs) < len(u.cols) {
			exprs = append(exprs, plan.Null(types.Int8.Type()))
		}
		u.branches = append(u.branches, &rowwise{input: input, op: &plan.Project{Input: standIn(input), Cols: u.cols, Exprs: exprs}, id: u.id})
	}
	return u
}

// padded is concatenate for inputs that have some of the columns themselves, and NULL for the rest.
func padded(columns []*plan.Column, inputs ...relation) relation {
	values := make([][]plan.Expr, len(inputs))
	for i, input := range inputs {
		own := columnSet(input)
		for _, c := range columns {
			if own.Has(c) {
				values[i] = append(values[i], c)
			} else {
				values[i] = append(values[i], plan.Null(c.Type()))
			}
		}
	}
	return concatenate(columns, inputs, values)
}

func (u *concatenation) columns() []*plan.Column { return u.cols }

func (u *concatenation) identity() []*plan.Column { return u.id }

func (u *concatenation) searchable(e plan.Expr) bool {
	return !slices.ContainsFunc(u.branches, func(branch relation) bool { return !branch.searchable(e) })
}

func (u *concatenation) each(f func(relation) plan.Node) plan.Node {
	nodes := make([]plan.Node, len(u.branches))
	for i, branch := range u.branches {
		nodes[i] = f(branch)
	}
	return union(u.cols, nodes...)
}

func (u *concatenation) rows(d *derivation, at moment, w *wanted) plan.Node {
	return u.each(func(branch relation) plan.Node { return branch.rows(d, at, w) })
}

func (u *concatenation) change(d *derivation, at moment) plan.Node {
	return u.each(func(branch relation) plan.Node { return branch.change(d, at) })
}
