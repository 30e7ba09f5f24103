package optimize

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// decorrelator turns subqueries into lateral joins, and lateral joins into plain ones. It is given nodes from
// the leaves up, so the plans inside a node's subqueries are already free of both.
type decorrelator struct {
	err error
	// attached has the subqueries of the present node that are already joined to its input.
	attached []attachment
}

type attachment struct {
	subquery *plan.Subquery
	guards   []plan.Expr
	result   *plan.Column
}

func (d *decorrelator) node(n plan.Node) plan.Node {
	d.attached = nil
	if !slices.ContainsFunc(plan.ExprsOf(n), hasSubquery) {
		if join, ok := n.(*plan.Join); ok && join.Lateral {
			return d.flatten(*join)
		}
		return n
	}
	n = plan.Mapper{Expr: d.unnestMemberships}.Apply(n)
	switch n := n.(type) {
	case *plan.Filter:
		return d.filter(n.Input, n.Conds)
	case *plan.Project:
		project := &plan.Project{Input: n.Input, Cols: n.Cols}
		for _, e := range n.Exprs {
			project.Exprs = append(project.Exprs, d.extract(&project.Input, e, nil))
		}
		return project
	case *plan.Values:
		return d.values(n)
	case *plan.Join:
		return d.join(*n)
	}
	d.fail("a subquery in LIMIT, OFFSET or a window frame")
	return n
}

func hasSubquery(e plan.Expr) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		_, ok := e.(*plan.Subquery)
		return ok
	})
}

// filter applies the plain conditions first, so that subqueries run for as few rows as they can.
func (d *decorrelator) filter(input plan.Node, conds []plan.Expr) plan.Node {
	nested, plain := partition(plan.Conjuncts(conds...), hasSubquery)
	input = plan.Where(input, plain...)
	for _, cond := range nested {
		kind, test := plan.SemiJoin, cond
		if not, ok := cond.(*plan.Not); ok {
			kind, test = plan.AntiJoin, not.Arg
		}
		subquery, ok := test.(*plan.Subquery)
		switch {
		case ok && subquery.Kind == plan.ExistsSubquery:
			input = d.flatten(plan.Join{Kind: kind, Left: input, Right: subquery.Plan})
		case ok && subquery.Kind == plan.AnySubquery && kind == plan.SemiJoin:
			input = d.join(plan.Join{Kind: kind, Left: input, Right: subquery.Plan, Conds: []plan.Expr{subquery.Value}})
		default:
			cond = d.extract(&input, cond, nil)
			input = plan.Where(input, cond)
		}
	}
	return input
}

// extract joins each subquery of e to the input, and returns e over the results. The guards hold for the rows
// whose evaluation reaches e; a subquery must not fail on any other.
func (d *decorrelator) extract(input *plan.Node, e plan.Expr, guards []plan.Expr) plan.Expr {
	if !hasSubquery(e) {
		return e
	}
	switch e := e.(type) {
	case *plan.Subquery:
		return d.attachOnce(input, e, guards)
	case *plan.Case:
		result := &plan.Case{DataType: e.DataType}
		for i, when := range e.When {
			when = d.extract(input, when, guards)
			result.When = append(result.When, when)
			result.Then = append(result.Then, d.extract(input, e.Then[i], guarded(guards, when)))
			guards = guarded(guards, isNotTrue(when))
		}
		result.Else = d.extract(input, e.Else, guards)
		return result
	}
	return plan.MapOperands(e, func(operand plan.Expr) plan.Expr {
		operand = d.extract(input, operand, guards)
		switch e.(type) {
		case *plan.Coalesce:
			guards = guarded(guards, &plan.IsNull{Arg: operand})
		case *plan.Or:
			guards = guarded(guards, isNotTrue(operand))
		case *plan.And:
			guards = guarded(guards, plan.OrElse(operand, plan.Bool(true)))
		}
		return operand
	})
}

func guarded(guards []plan.Expr, guard plan.Expr) []plan.Expr {
	if isVolatile(guard) {
		return guards
	}
	return append(slices.Clip(guards), guard)
}

func isNotTrue(e plan.Expr) plan.Expr { return &plan.Not{Arg: plan.OrElse(e, plan.Bool(false))} }

// attachOnce is attach, unless the input has the same subquery's result for all the rows that the guards let through.
func (d *decorrelator) attachOnce(input *plan.Node, subquery *plan.Subquery, guards []plan.Expr) plan.Expr {
	if !canFail(subquery.Plan) && (subquery.Kind == plan.ExistsSubquery || subquery.Kind == plan.ScalarSubquery && hasOneRow(subquery.Plan)) {
		guards = nil
	}
	for _, a := range d.attached {
		if len(a.guards) <= len(guards) && slices.Equal(a.guards, guards[:len(a.guards)]) && plan.Equal(a.subquery, subquery) &&
			slices.Contains((*input).Columns(), a.result) {
			return a.result
		}
	}
	result := d.attach(input, subquery, guards)
	d.attached = append(d.attached, attachment{subquery, guards, result})
	return result
}

func (d *decorrelator) attach(input *plan.Node, subquery *plan.Subquery, guards []plan.Expr) *plan.Column {
	// The binder may use one subquery twice, as in BETWEEN, and each join needs columns of its own.
	subquery = plan.Renaming{}.Expr(subquery).(*plan.Subquery)
	if subquery.Kind == plan.ScalarSubquery {
		*input = d.flattenGuarded(plan.Join{Kind: plan.SingleJoin, Left: *input, Right: subquery.Plan}, guards)
		return subquery.Value.(*plan.Column)
	}
	join := plan.Join{Kind: plan.MarkJoin, Left: *input, Right: subquery.Plan, Mark: plan.NewColumn("subquery", subquery.Type())}
	if subquery.Value != nil {
		// Only the parts of the test that read no column of the subquery can guard one another on the left.
		right := columnsOf(join.Right)
		var toLeft func(plan.Expr) plan.Expr
		toLeft = func(e plan.Expr) plan.Expr {
			if right.HasAny(plan.Reads(e).List()) {
				return plan.MapOperands(e, toLeft)
			}
			return d.extract(&join.Left, e, guards)
		}
		join.Test = toLeft(subquery.Value)
	}
	*input = d.flattenGuarded(join, guards)
	return join.Mark
}

func (d *decorrelator) values(n *plan.Values) plan.Node {
	union := &plan.Union{Cols: n.Cols}
	for _, row := range n.Rows {
		project := &plan.Project{Input: plan.OneRow(), Cols: plan.Twins(n.Cols), Exprs: row}
		union.Inputs, union.From = append(union.Inputs, d.node(project)), append(union.From, project.Cols)
	}
	return union
}

// join moves the subqueries of a join's condition to a side. One that reads both sides goes to the right,
// which then becomes lateral.
func (d *decorrelator) join(j plan.Join) plan.Node {
	nested, plain := partition(plan.Conjuncts(j.Conds...), hasSubquery)
	j.Conds = plain
	if j.Kind == plan.InnerJoin {
		return d.filter(d.flatten(j), nested)
	}
	if j.Kind == plan.RightJoin {
		j.Kind, j.Left, j.Right = plan.LeftJoin, j.Right, j.Left
	}
	left, right := columnsOf(j.Left), columnsOf(j.Right)
	if j.Kind == plan.FullJoin && slices.ContainsFunc(nested, func(cond plan.Expr) bool {
		return plan.Contains(cond, func(e plan.Expr) bool {
			_, ok := e.(*plan.Subquery)
			return ok && left.HasAny(plan.Reads(e).List()) && right.HasAny(plan.Reads(e).List())
		})
	}) {
		return d.fullJoinInHalves(j.Left, j.Right, slices.Concat(plain, nested))
	}
	var toSide func(plan.Expr) plan.Expr
	toSide = func(e plan.Expr) plan.Expr {
		reads := plan.Reads(e).List()
		if !right.HasAny(reads) {
			return d.extract(&j.Left, e, nil)
		}
		if _, ok := e.(*plan.Subquery); !ok && left.HasAny(reads) {
			return plan.MapOperands(e, toSide)
		}
		return d.extract(&j.Right, e, nil)
	}
	for _, cond := range nested {
		j.Conds = append(j.Conds, toSide(cond))
	}
	return d.flatten(j)
}

// fullJoinInHalves returns a left join and the right rows that have no match, as a full join cannot be lateral.
func (d *decorrelator) fullJoinInHalves(left, right plan.Node, conds []plan.Expr) plan.Node {
	columns := slices.Concat(left.Columns(), right.Columns())
	unmatched := plan.Keep(&plan.Join{Kind: plan.AntiJoin, Left: right, Right: left, Conds: conds}, right.Columns()...)
	var output []*plan.Column
	for _, c := range left.Columns() {
		output = append(output, unmatched.Add(plan.Null(c.Type())))
	}
	first := plan.Clone(plan.Query{Root: &plan.Join{Kind: plan.LeftJoin, Left: left, Right: right, Conds: conds}, Output: columns})
	second := plan.Clone(plan.Query{Root: unmatched, Output: slices.Concat(output, right.Columns())})
	return &plan.Union{
		Inputs: []plan.Node{d.node(first.Root), plan.MapInputs(second.Root, d.node)},
		From:   [][]*plan.Column{first.Output, second.Output}, Cols: columns,
	}
}

// hasOneRow reports whether n always yields exactly one row.
func hasOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Values:
		return len(n.Rows) == 1
	case *plan.Project:
		return hasOneRow(n.Input)
	case *plan.Sort:
		return hasOneRow(n.Input)
	case *plan.Join:
		return hasOneRow(n.Left) && (n.Kind == plan.SingleJoin || n.Kind == plan.MarkJoin || n.Kind == plan.InnerJoin && len(n.Conds)+len(n.Keys) == 0 && hasOneRow(n.Right))
	}
	return false
}
