package optimize

import (
	"slices"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// flatten returns a plain join for one whose right side may read its left. It first lifts what it can from the
// top of the right side into the join. If that is not enough, the right side is computed for every distinct
// value of the left columns that it reads, and joined on those (see domain.go).
func (d *decorrelator) flatten(j plan.Join) plan.Node {
	j.Lateral = false
	if (j.Kind == plan.SingleJoin || j.Kind == plan.LeftJoin) && len(plan.Conjuncts(j.Conds...)) == 0 && hasOneRow(j.Right) {
		j.Kind = plan.InnerJoin
	}
	outer := plan.SetOf(plan.Free(j.Right).Within(columnsOf(j.Left))...)
	if outer.Len() == 0 {
		return &j
	}
	if j.Kind == plan.InnerJoin {
		if grafted := graft(j.Right, j.Left); grafted != nil {
			return plan.Where(grafted, j.Conds...)
		}
		if ranked := overEach(j.Right, j.Left, outer); ranked != nil {
			return plan.Where(ranked, j.Conds...)
		}
	}
	if lifted := d.lift(j, outer); lifted != nil {
		return lifted
	}
	dom := newDomain(d, withSpellings(j.Left, outer), outer, j.Right)
	if aggregate, ok := j.Right.(*plan.Aggregate); ok && len(aggregate.Keys) == 0 && j.Kind == plan.InnerJoin {
		return plan.Where(dom.aggregateFor(dom.left, nil, aggregate), j.Conds...)
	}
	right, names := dom.push(j.Right)
	j.Left, j.Right, j.Conds = dom.left, right, append(dom.match(nil, names), j.Conds...)
	return &j
}

// flattenGuarded is flatten for a single or mark join whose result is wanted only for the left rows that pass the
// guards. If the right side can fail, the domain has only their values.
func (d *decorrelator) flattenGuarded(j plan.Join, guards []plan.Expr) plan.Node {
	if len(guards) == 0 {
		return d.flatten(j)
	}
	outer := plan.SetOf(plan.Free(j.Right).Within(columnsOf(j.Left))...)
	if outer.Len() == 0 || !canFail(j.Right) {
		if j.Kind == plan.SingleJoin && !hasOneRow(j.Right) {
			j.Conds = guards
		}
		return d.flatten(j)
	}
	// The column is a new one even if the guard is itself a column, which may belong to a query further out.
	left, reached := plan.Extend(j.Left), plan.NewColumn("reached", types.Bool.Type())
	left.Define(reached, plan.AllOf(guards...))
	outer.Add(reached)
	dom := newDomain(d, withSpellings(left, outer), outer, j.Right)
	dom.only = reached
	right, names := dom.push(j.Right)
	j.Left, j.Right, j.Conds = dom.left, right, dom.match(nil, names)
	return &j
}

// withSpellings adds to the left side, and to the outer columns, whatever tells apart those of their values that are
// equal and yet differ. The right side may give another answer for 1.0 than for 1.00.
func withSpellings(left plan.Node, outer *plan.ColumnSet) plan.Node {
	project := plan.Extend(left)
	for _, c := range outer.List() {
		outer.Add(project.Add(plan.Spelling(c)))
	}
	return project
}

// graft puts left in place of the single empty row under a chain of row-by-row nodes, which is how a table
// function over columns is bound. It returns nil for any other right side.
func graft(right, left plan.Node) plan.Node {
	switch n := right.(type) {
	case *plan.Values:
		if len(n.Rows) == 1 {
			return passing(&plan.Project{Input: left, Cols: n.Cols, Exprs: n.Rows[0]}, left.Columns())
		}
	case *plan.Project:
		if input := graft(n.Input, left); input != nil {
			return passing(&plan.Project{Input: input, Cols: n.Cols, Exprs: n.Exprs}, left.Columns())
		}
	case *plan.Filter, *plan.Expand:
		if input := graft(plan.Inputs(n)[0], left); input != nil {
			return withInput(n, input)
		}
	}
	return nil
}

// passing returns a copy of a projection that also passes the columns.
func passing(n *plan.Project, columns []*plan.Column) *plan.Project {
	extra := plan.SetOf(columns...).Without(plan.SetOf(n.Cols...))
	return &plan.Project{Input: n.Input, Cols: slices.Concat(n.Cols, extra), Exprs: slices.Concat(n.Exprs, plan.Exprs(extra))}
}

// lift moves the top node of the right side into or above the join and flattens the rest, or returns nil.
func (d *decorrelator) lift(j plan.Join, outer *plan.ColumnSet) plan.Node {
	yieldsRight := j.Kind == plan.InnerJoin || j.Kind == plan.LeftJoin || j.Kind == plan.SingleJoin
	switch right := j.Right.(type) {
	case *plan.Filter:
		if reads(right.Input, outer) && j.Kind != plan.InnerJoin && !liftable(right.Input) {
			return nil
		}
		j.Right, j.Conds = right.Input, slices.Concat(right.Conds, j.Conds)
	case *plan.Sort:
		j.Right = right.Input
	case *plan.Limit:
		if count, ok := plan.ConstantCount(right.Count); yieldsRight || !ok || count < 1 || right.Offset != nil || len(j.Conds) > 0 || j.Test != nil {
			return nil
		}
		j.Right = right.Input
	case *plan.Project:
		return d.liftProject(j, right, outer)
	case *plan.Join:
		if j.Right = liftFromJoin(right, outer); j.Right == nil {
			return nil
		}
	default:
		return nil
	}
	return d.flatten(j)
}

func liftable(n plan.Node) bool {
	switch n.(type) {
	case *plan.Filter, *plan.Project, *plan.Sort, *plan.Join:
		return true
	}
	return false
}

func (d *decorrelator) liftProject(j plan.Join, project *plan.Project, outer *plan.ColumnSet) plan.Node {
	if slices.ContainsFunc(project.Exprs, isVolatile) {
		return nil
	}
	if j.Kind == plan.LeftJoin || j.Kind == plan.SingleJoin {
		// The projection must stay under the join to become NULL with it, but a filter can pass it.
		filter, ok := project.Input.(*plan.Filter)
		if !ok || slices.ContainsFunc(project.Exprs, plan.CanFail) || outer.HasAny(plan.Reads(project.Exprs...).List()) {
			return nil
		}
		below := &plan.Project{Input: filter.Input, Cols: project.Cols, Exprs: project.Exprs}
		j.Right = &plan.Filter{Input: passing(below, plan.Reads(filter.Conds...).Within(columnsOf(filter))), Conds: filter.Conds}
		return d.flatten(j)
	}
	j.Right, j.Conds = project.Input, inlineAll(j.Conds, project)
	if j.Test != nil {
		j.Test = project.Inline(j.Test)
	}
	if j.Kind != plan.InnerJoin {
		return d.flatten(j)
	}
	return passing(&plan.Project{Input: d.flatten(j), Cols: project.Cols, Exprs: project.Exprs}, j.Left.Columns())
}

// liftFromJoin returns a Filter over the join with the conditions that read outer columns, if it has some in its
// own condition or directly on its left input. Otherwise it returns nil.
func liftFromJoin(n *plan.Join, outer *plan.ColumnSet) plan.Node {
	correlated := func(e plan.Expr) bool { return outer.HasAny(plan.Reads(e).List()) }
	j := *n
	var lifted []plan.Expr
	if filter, ok := j.Left.(*plan.Filter); ok && j.Kind != plan.RightJoin && j.Kind != plan.FullJoin && j.Kind != plan.SingleJoin {
		var kept []plan.Expr
		lifted, kept = partition(plan.Conjuncts(filter.Conds...), correlated)
		j.Left = plan.Where(filter.Input, kept...)
	}
	if j.Kind == plan.InnerJoin {
		var own []plan.Expr
		own, j.Conds = partition(plan.Conjuncts(j.Conds...), correlated)
		lifted = append(lifted, own...)
	}
	if len(lifted) == 0 {
		return nil
	}
	return &plan.Filter{Input: &j, Conds: lifted}
}

func inlineAll(exprs []plan.Expr, project *plan.Project) []plan.Expr {
	inlined := make([]plan.Expr, len(exprs))
	for i, e := range exprs {
		inlined[i] = project.Inline(e)
	}
	return inlined
}

func reads(n plan.Node, outer *plan.ColumnSet) bool { return outer.HasAny(plan.Free(n).List()) }

func (d *decorrelator) fail(feature string) {
	if d.err == nil {
		d.err = sqlerr.Unsupported("%s", feature)
	}
}
