package optimize

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// pushDown returns n filtered by the conditions, with each of them, and each of n's own, as low as it can go. A
// condition that was lower stays ahead of one that was higher, so it still guards it against errors.
func pushDown(n plan.Node, conds []plan.Expr) plan.Node {
	switch n := n.(type) {
	case *plan.Filter:
		own := plan.Conjuncts(n.Conds...)
		if slices.ContainsFunc(own, isVolatile) {
			volatile, steady := partition(own, isVolatile)
			return plan.Where(pushDown(n.Input, steady), slices.Concat(volatile, conds)...)
		}
		return pushDown(n.Input, distinctConds(own, conds))
	case *plan.Project:
		return pushProject(n, conds)
	case *plan.Join:
		return pushJoin(*n, conds)
	case *plan.Union:
		union := &plan.Union{From: n.From, Cols: n.Cols}
		for i, input := range n.Inputs {
			branch := &plan.Project{Cols: n.Cols, Exprs: plan.Exprs(n.From[i])}
			union.Inputs = append(union.Inputs, pushDown(input, inlineAll(conds, branch)))
		}
		return union
	}
	passing := passesFilter(n)
	below, above := partition(conds, func(e plan.Expr) bool { return passing.Len() > 0 && passing.Covers(e) })
	return plan.Where(plan.MapInputs(n, func(input plan.Node) plan.Node { return pushDown(input, below) }), above...)
}

// passesFilter returns the columns on which filtering n's input is filtering its output.
func passesFilter(n plan.Node) *plan.ColumnSet {
	// A condition could tell apart values that one group holds, such as 1.0 and 1.00.
	exact := func(keys []*plan.Column) *plan.ColumnSet {
		return plan.SetOf(slices.DeleteFunc(slices.Clone(keys), func(c *plan.Column) bool { return !plan.EqualMeansIdentical(c.Type()) })...)
	}
	switch n := n.(type) {
	case *plan.Aggregate:
		return exact(n.Keys)
	case *plan.Window:
		return exact(n.Partition)
	case *plan.Sort, *plan.Expand, *plan.Lookup, *plan.Fetch:
		return columnsOf(plan.Inputs(n)[0])
	}
	return plan.SetOf()
}

// largestInlined bounds the size that a condition may reach by taking in projected expressions.
const largestInlined = 2000

func pushProject(n *plan.Project, conds []plan.Expr) plan.Node {
	var below, above []plan.Expr
	for _, cond := range conds {
		inlined := n.Inline(cond)
		if isVolatile(inlined) || plan.Exceeds(inlined, largestInlined) && !plan.Equal(inlined, cond) || len(above) > 0 && plan.CanFail(inlined) {
			above = append(above, cond)
		} else {
			below = append(below, plan.Conjuncts(simplify(inlined))...)
		}
	}
	return plan.Where(withInput(n, pushDown(n.Input, below)), above...)
}

func pushJoin(j plan.Join, above []plan.Expr) plan.Node {
	left, right := columnsOf(j.Left), columnsOf(j.Right)
	j.Kind = strengthen(j.Kind, above, left, right)
	if j.Kind == plan.RightJoin {
		j.Kind, j.Left, j.Right, left, right = plan.LeftJoin, j.Right, j.Left, right, left
	}
	own := plan.Conjuncts(j.Conds...)
	for _, key := range j.Keys {
		own = append(own, key.Cond())
	}
	j.Keys = nil
	onLeft := func(e plan.Expr) bool { return left.Covers(e) && !isVolatile(e) }
	onRight := func(e plan.Expr) bool { return right.Covers(e) && !isVolatile(e) }
	var toLeft, toRight []plan.Expr
	switch j.Kind {
	case plan.InnerJoin, plan.SemiJoin:
		own, above = distinctConds(own, above), nil
		own = distinctConds(own, impliedByEquality(own, own))
		toLeft, own = partition(own, onLeft)
		toRight, own = partition(own, onRight)
		toLeft = distinctConds(toLeft, impliedByOr(own, left))
		toRight = distinctConds(toRight, impliedByOr(own, right))
	case plan.LeftJoin, plan.AntiJoin, plan.SingleJoin, plan.MarkJoin:
		toLeft, above = partition(above, onLeft)
		implied, _ := partition(impliedByEquality(own, slices.Concat(toLeft, own)), onRight)
		toRight, own = partition(own, onRight)
		toRight = distinctConds(toRight, implied)
	default:
	}
	j.Left, j.Right, j.Conds = pushDown(j.Left, toLeft), pushDown(j.Right, toRight), own
	return plan.Where(&j, above...)
}

// strengthen drops the outer side of a join whose NULL-extended rows the conditions above would reject.
func strengthen(kind plan.JoinKind, above []plan.Expr, left, right *plan.ColumnSet) plan.JoinKind {
	if kind != plan.LeftJoin && kind != plan.RightJoin && kind != plan.FullJoin {
		return kind
	}
	keepsLeft := kind != plan.RightJoin && !rejectsNulls(plan.AllOf(above...), right)
	keepsRight := kind != plan.LeftJoin && !rejectsNulls(plan.AllOf(above...), left)
	switch {
	case keepsLeft && keepsRight:
		return plan.FullJoin
	case keepsLeft:
		return plan.LeftJoin
	case keepsRight:
		return plan.RightJoin
	}
	return plan.InnerJoin
}

// rejectsNulls reports whether cond cannot be true when all the columns are NULL.
func rejectsNulls(cond plan.Expr, nulls *plan.ColumnSet) bool {
	switch cond := cond.(type) {
	case *plan.And:
		return slices.ContainsFunc(cond.Args, func(e plan.Expr) bool { return rejectsNulls(e, nulls) })
	case *plan.Or:
		return !slices.ContainsFunc(cond.Args, func(e plan.Expr) bool { return !rejectsNulls(e, nulls) })
	case *plan.Not:
		if test, ok := cond.Arg.(*plan.IsNull); ok {
			return yieldsNull(test.Arg, nulls)
		}
	}
	return yieldsNull(cond, nulls)
}

func yieldsNull(e plan.Expr, nulls *plan.ColumnSet) bool {
	switch e := e.(type) {
	case *plan.Column:
		return nulls.Has(e)
	case *plan.Call:
		return e.Func.Strict && slices.ContainsFunc(e.Args, func(arg plan.Expr) bool { return yieldsNull(arg, nulls) })
	case *plan.Not:
		return yieldsNull(e.Arg, nulls)
	case *plan.In:
		return len(e.List) > 0 && yieldsNull(e.Arg, nulls)
	}
	return false
}

// impliedByEquality carries each condition that pins a column to fixed values over to the columns that the
// equalities make equal to it.
func impliedByEquality(equalities, conds []plan.Expr) []plan.Expr {
	classes := equalColumns(equalities)
	var implied []plan.Expr
	for _, cond := range conds {
		subject, _ := pinned(cond)
		c, ok := subject.(*plan.Column)
		if !ok || classes[c] == nil || plan.CanFail(cond) {
			continue
		}
		for _, other := range *classes[c] {
			if other != c {
				implied = append(implied, plan.Renaming{c: other}.Expr(cond))
			}
		}
	}
	return implied
}

// pinned returns the sides of a condition that equates a value of the row with one of some fixed values.
func pinned(cond plan.Expr) (subject plan.Expr, values []plan.Expr) {
	if in, ok := cond.(*plan.In); ok && !slices.ContainsFunc(in.List, isVolatile) {
		return in.Arg, in.List
	}
	switch key, ok := plan.AsEquality(cond); {
	case !ok || key.NullsEqual:
	case isFixed(key.Right):
		return key.Left, []plan.Expr{key.Right}
	case isFixed(key.Left):
		return key.Right, []plan.Expr{key.Left}
	}
	return nil, nil
}

// equalColumns groups the columns that conditions of the form a = b tie together.
func equalColumns(conds []plan.Expr) map[*plan.Column]*[]*plan.Column {
	classes := map[*plan.Column]*[]*plan.Column{}
	for _, cond := range conds {
		a, b := equatedColumns(cond)
		if a == nil {
			continue
		}
		for _, c := range []*plan.Column{a, b} {
			if classes[c] == nil {
				classes[c] = &[]*plan.Column{c}
			}
		}
		if into, from := classes[a], classes[b]; into != from {
			*into = append(*into, *from...)
			for _, c := range *from {
				classes[c] = into
			}
		}
	}
	return classes
}

// equatedColumns returns the columns of a condition a = b, or nil.
func equatedColumns(cond plan.Expr) (a, b *plan.Column) {
	key, ok := plan.AsEquality(cond)
	a, _ = key.Left.(*plan.Column)
	b, _ = key.Right.(*plan.Column)
	if !ok || key.NullsEqual || a == nil || b == nil || a == b || a.Type().Base() != b.Type().Base() {
		return nil, nil
	}
	return a, b
}

// impliedByOr returns what each OR among the conditions demands of one side alone.
func impliedByOr(conds []plan.Expr, side *plan.ColumnSet) []plan.Expr {
	var implied []plan.Expr
	for _, cond := range conds {
		or, ok := cond.(*plan.Or)
		if !ok {
			continue
		}
		var branches []plan.Expr
		for _, branch := range or.Args {
			own, _ := partition(plan.Conjuncts(branch), func(e plan.Expr) bool { return side.Covers(e) && !plan.CanFail(e) && !isVolatile(e) })
			branches = append(branches, plan.AllOf(own...))
		}
		implied = append(implied, plan.Conjuncts(simplifyOr(branches))...)
	}
	return implied
}

// distinctConds appends the conditions that are not there already.
func distinctConds(conds, more []plan.Expr) []plan.Expr {
	const mostCompared = 200
	conds = slices.Clip(conds)
	for _, cond := range more {
		if len(conds) > mostCompared || !plan.Includes(conds, cond) {
			conds = append(conds, cond)
		}
	}
	return conds
}
