package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// rowwise is a filter, a projection or an expansion. Each works on one row at a time, so
//
//	Δf(A) = f(ΔA)
type rowwise struct {
	input relation
	// op is the operator, over a stand-in for the input.
	op plan.Node
	id []*plan.Column
}

// standIn returns a node that has the columns of r, for building operators that are later put over r's rows.
func standIn(r relation) plan.Node { return &plan.Values{Cols: r.columns()} }

func over(op, input plan.Node) plan.Node {
	if input == nil {
		return nil
	}
	return plan.MapInputs(op, func(plan.Node) plan.Node { return input })
}

func filtered(r relation, conds []plan.Expr) relation {
	if len(conds) == 0 {
		return r
	}
	if t, ok := r.(*table); ok {
		narrowed := *t
		narrowed.conds = slices.Concat(t.conds, conds)
		return &narrowed
	}
	return &rowwise{input: r, op: &plan.Filter{Input: standIn(r), Conds: conds}, id: r.identity()}
}

// projected completes a projection of r's columns with r's identity.
func projected(r relation, project *plan.Project) relation {
	op := &plan.Project{Input: standIn(r), Cols: slices.Clone(project.Cols), Exprs: slices.Clone(project.Exprs)}
	for _, c := range r.identity() {
		op.Add(c)
	}
	return &rowwise{input: r, op: op, id: r.identity()}
}

// extended returns r with a column for each expression, and those columns.
func extended(r relation, exprs ...plan.Expr) (relation, []*plan.Column) {
	project := plan.Extend(standIn(r))
	columns := make([]*plan.Column, len(exprs))
	for i, e := range exprs {
		columns[i] = project.Add(e)
	}
	if len(project.Cols) == len(r.columns()) {
		return r, columns
	}
	return projected(r, project), columns
}

func expanded(r relation, n *plan.Expand) relation {
	op := &plan.Expand{Input: standIn(r), Funcs: n.Funcs, Ordinal: n.Ordinal}
	if op.Ordinal == nil {
		op.Ordinal = plan.NewColumn("ordinal", types.Int8.Type())
	}
	return &rowwise{input: r, op: op, id: joined(r.identity(), []*plan.Column{op.Ordinal})}
}

func (r *rowwise) columns() []*plan.Column { return r.op.Columns() }

func (r *rowwise) identity() []*plan.Column { return r.id }

// below returns e over the input's columns, as far as it can be.
func (r *rowwise) below(e plan.Expr) plan.Expr {
	if project, ok := r.op.(*plan.Project); ok {
		return project.Inline(e)
	}
	return e
}

func (r *rowwise) searchable(e plan.Expr) bool { return r.input.searchable(r.below(e)) }

func (r *rowwise) rows(d *derivation, at moment, w *wanted) plan.Node {
	return over(r.op, r.input.rows(d, at, w.where(r.below)))
}

func (r *rowwise) change(d *derivation, at moment) plan.Node {
	return over(r.op, d.change(r.input, at))
}

// tableUnder returns the table whose rows, all of them, r has, or nil.
func tableUnder(r relation) *table {
	switch r := r.(type) {
	case *table:
		if len(r.conds) == 0 {
			return r
		}
	case *rowwise:
		if _, ok := r.op.(*plan.Project); ok {
			return tableUnder(r.input)
		}
	}
	return nil
}
