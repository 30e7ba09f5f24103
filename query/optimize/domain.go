package optimize

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// A correlated plan R(x) becomes a plain one that holds R(x) for every x of the domain, the distinct values of the
// outer columns, each row tagged with its x. The domain is joined to the leaves; above them, every grouping,
// partition and join also goes by x (Neumann and Kemper, "Unnesting Arbitrary Queries").
//
// Where a filter equates each outer column with an inner value, that value serves as x and the domain is not read.
// R is then computed for values that no outer row has, so this is done only if R cannot fail.
type domain struct {
	*decorrelator
	outer *plan.ColumnSet
	// left yields the outer rows, and takes the place of the join's left side.
	left plan.Node
	// rows is another way to read them.
	rows          func() (plan.Node, plan.Renaming)
	maySubstitute bool
	// only, if not nil, is an outer column that is true for the values that are wanted.
	only *plan.Column
	// tagged lists the working tables whose rows have been given their x.
	tagged []*plan.Work
}

func newDomain(d *decorrelator, left plan.Node, outer *plan.ColumnSet, right plan.Node) *domain {
	dom := &domain{decorrelator: d, outer: outer, left: left, maySubstitute: !canFail(right)}
	if plan.Free(left).Len() > 0 || readsWorkTable(left, func(*plan.Work) bool { return true }) {
		source := provider(left, outer, size(left) > largestRepeated)
		dom.rows = func() (plan.Node, plan.Renaming) {
			names := plan.Renaming{}
			return names.Clone(source), names
		}
		return dom
	}
	// If the domain is never read, the query is left with one reader and is put back in its place.
	inner := plan.Clone(plan.Query{Root: left, Output: left.Columns()})
	dom.left = &plan.Shared{Name: "outer rows", Query: &inner, Cols: left.Columns()}
	dom.rows = func() (plan.Node, plan.Renaming) {
		names := plan.Renaming{}
		return names.Clone(dom.left), names
	}
	return dom
}

// largestRepeated is the number of nodes up to which a domain has no more values than the outer rows do.
const largestRepeated = 200

// provider returns the part of n that is enough to give the values of some columns. Outer rows that cannot be shared
// are computed again, and would double with each subquery if those before it came along. With widen, it also leaves
// out what only drops rows.
func provider(n plan.Node, needed *plan.ColumnSet, widen bool) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		project := narrow(n, needed)
		return withInput(project, provider(n.Input, plan.Uses(project), widen))
	case *plan.Filter:
		if widen {
			return provider(n.Input, needed, widen)
		}
	case *plan.Join:
		keepsLeft := n.Kind == plan.LeftJoin || n.Kind == plan.SingleJoin || n.Kind == plan.MarkJoin ||
			n.Kind == plan.InnerJoin && len(n.Conds) == 0 && hasOneRow(n.Right)
		if (keepsLeft || widen && n.Kind != plan.RightJoin && n.Kind != plan.FullJoin) && columnsOf(n.Left).HasAll(needed.Within(columnsOf(n))) {
			return provider(n.Left, needed, widen)
		}
	}
	return n
}

func size(n plan.Node) int {
	nodes := 1
	for _, input := range plan.Inputs(n) {
		nodes += size(input)
	}
	return nodes
}

func canFail(root plan.Node) bool {
	fails := false
	plan.Walk(root, func(n plan.Node) {
		join, isJoin := n.(*plan.Join)
		_, isExpand := n.(*plan.Expand)
		_, mayNotEnd := n.(*plan.Recursive)
		fails = fails || isExpand || mayNotEnd || isJoin && join.Kind == plan.SingleJoin || slices.ContainsFunc(plan.ExprsOf(n), plan.CanFail)
	})
	return fails
}

func readsWorkTable(n plan.Node, match func(*plan.Work) bool) bool {
	if table, ok := n.(*plan.WorkTable); ok {
		return match(table.Work)
	}
	return slices.ContainsFunc(plan.Inputs(n), func(input plan.Node) bool { return readsWorkTable(input, match) })
}

// values returns the domain, and its name for each outer column.
func (d *domain) values() (plan.Node, plan.Renaming) {
	rows, all := d.rows()
	if d.only != nil {
		rows = plan.Where(rows, all[d.only])
	}
	names := plan.Renaming{}
	for _, c := range d.outer.List() {
		names[c] = all[c]
	}
	return &plan.Aggregate{Input: rows, Keys: d.tags(names)}, names
}

// tags returns the columns that hold x.
func (d *domain) tags(names plan.Renaming) []*plan.Column { return names.Columns(d.outer.List()) }

// match returns the conditions under which two rows have the same x.
func (d *domain) match(a, b plan.Renaming) []plan.Expr {
	var conds []plan.Expr
	for _, c := range d.outer.List() {
		conds = append(conds, &plan.Same{Left: a.Column(c), Right: b.Column(c)})
	}
	return conds
}

// varies reports whether the rows of n depend on x.
func (d *domain) varies(n plan.Node) bool {
	return reads(n, d.outer) || len(d.tagged) > 0 && readsWorkTable(n, func(work *plan.Work) bool { return slices.Contains(d.tagged, work) })
}

// newTags returns new columns to hold x.
func (d *domain) newTags() plan.Renaming {
	names := plan.Renaming{}
	for _, c := range d.outer.List() {
		names[c] = c.Twin()
	}
	return names
}

// push returns n computed for the whole domain, and the columns that hold x.
func (d *domain) push(n plan.Node) (plan.Node, plan.Renaming) {
	if !d.varies(n) {
		values, names := d.values()
		return &plan.Join{Kind: plan.InnerJoin, Left: n, Right: values}, names
	}
	switch n := n.(type) {
	case *plan.Filter:
		return d.pushFilter(n)
	case *plan.Project:
		input, names := d.push(n.Input)
		return passing(&plan.Project{Input: input, Cols: n.Cols, Exprs: names.Exprs(n.Exprs)}, d.tags(names)), names
	case *plan.Join:
		return d.pushJoin(*n)
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			values, names := d.values()
			return d.aggregateFor(values, names, n), names
		}
		input, names := d.push(n.Input)
		return &plan.Aggregate{Input: input, Keys: slices.Concat(n.Keys, d.tags(names)), Funcs: n.Funcs}, names
	case *plan.Window:
		input, names := d.push(n.Input)
		return &plan.Window{Input: input, Partition: slices.Concat(d.tags(names), n.Partition), Order: n.Order, Funcs: n.Funcs}, names
	case *plan.Sort, *plan.Expand:
		input, names := d.push(plan.Inputs(n)[0])
		return withInput(n, input), names
	case *plan.Limit:
		input, order := plan.Unsorted(n.Input)
		input, names := d.push(input)
		limit := plan.Mapper{Expr: names.Expr}.Apply(n).(*plan.Limit)
		return plan.LimitEach(input, d.tags(names), order, limit), names
	case *plan.Union:
		return d.pushUnion(n)
	case *plan.Values:
		return d.push(d.decorrelator.values(n))
	case *plan.Recursive:
		return d.pushRecursive(*n)
	case *plan.WorkTable:
		names := d.newTags()
		return &plan.WorkTable{Work: n.Work, Cols: slices.Concat(n.Cols, d.tags(names))}, names
	}
	d.fail("this form of correlated subquery")
	return d.values()
}

func (d *domain) pushFilter(n *plan.Filter) (plan.Node, plan.Renaming) {
	conds := plan.Conjuncts(n.Conds...)
	if d.maySubstitute && !d.varies(n.Input) {
		project, names := plan.Extend(n.Input), plan.Renaming{}
		rest := slices.Clone(conds)
		for i, cond := range conds {
			if c, value := d.equated(cond); c != nil && names[c] == nil {
				names[c], rest[i] = c.Twin(), plan.NotNull(value)
				project.Define(names[c], value)
			}
		}
		if len(names) == d.outer.Len() {
			return plan.Where(project, names.Exprs(rest)...), names
		}
	}
	input, names := d.push(n.Input)
	return plan.Where(input, names.Exprs(conds)...), names
}

// equated returns the sides of a condition that equates an outer column with an inner value.
func (d *domain) equated(cond plan.Expr) (*plan.Column, plan.Expr) {
	key, ok := plan.AsEquality(cond)
	if !ok || key.NullsEqual {
		return nil, nil
	}
	for _, sides := range [][2]plan.Expr{{key.Left, key.Right}, {key.Right, key.Left}} {
		c, ok := sides[0].(*plan.Column)
		if ok && d.outer.Has(c) && !d.outer.HasAny(plan.Reads(sides[1]).List()) && !isVolatile(sides[1]) && standsFor(sides[1], c) {
			return c, sides[1]
		}
	}
	return nil, nil
}

// standsFor reports whether a value that equals c is identical to it. The modifiers give numbers their scale.
func standsFor(value plan.Expr, c *plan.Column) bool {
	return plan.EqualMeansIdentical(c.Type()) && (value.Type() == c.Type() || c.Type().Kind != types.Numeric && c.Type().Kind != types.Char)
}

func (d *domain) pushJoin(j plan.Join) (plan.Node, plan.Renaming) {
	if j.Kind == plan.RightJoin || j.Kind == plan.InnerJoin && !d.varies(j.Left) && d.varies(j.Right) {
		j.Left, j.Right = j.Right, j.Left
		if j.Kind == plan.RightJoin {
			j.Kind = plan.LeftJoin
		}
	}
	var left, right plan.Renaming
	j.Left, left = d.push(j.Left)
	j.Conds = left.Exprs(j.Conds)
	if j.Test != nil {
		j.Test = left.Expr(j.Test)
	}
	if j.Kind == plan.FullJoin || d.varies(j.Right) {
		j.Right, right = d.push(j.Right)
		j.Conds = append(d.match(left, right), j.Conds...)
	}
	if j.Kind != plan.FullJoin {
		return &j, left
	}
	project, names := plan.Extend(&j), plan.Renaming{}
	for _, c := range d.outer.List() {
		names[c] = project.Add(plan.OrElse(left[c], right[c]))
	}
	return project, names
}

func (d *domain) pushUnion(n *plan.Union) (plan.Node, plan.Renaming) {
	names := d.newTags()
	union := &plan.Union{Cols: slices.Concat(n.Cols, d.tags(names))}
	for i, input := range n.Inputs {
		input, inputNames := d.push(input)
		union.Inputs = append(union.Inputs, input)
		union.From = append(union.From, slices.Concat(n.From[i], d.tags(inputNames)))
	}
	return union, names
}

// pushRecursive runs the recursions for all x at once, each row carrying its x from round to round.
func (d *domain) pushRecursive(n plan.Recursive) (plan.Node, plan.Renaming) {
	d.tagged = append(d.tagged, n.Work)
	for _, term := range []*plan.Query{&n.Initial, &n.Step} {
		root, names := d.push(term.Root)
		*term = plan.Query{Root: root, Output: slices.Concat(term.Output, d.tags(names))}
	}
	d.tagged = d.tagged[:len(d.tagged)-1]
	names := d.newTags()
	n.Cols = slices.Concat(n.Cols, d.tags(names))
	return &n, names
}

// aggregateFor adds to each of some rows the results of an aggregate with no keys. Such an aggregate has a row
// even for an x with no input, which grouping by x would lose.
func (d *domain) aggregateFor(rows plan.Node, names plan.Renaming, n *plan.Aggregate) plan.Node {
	input, inputNames := d.push(n.Input)
	grouped := &plan.Aggregate{Input: input, Keys: d.tags(inputNames), Funcs: slices.Clone(n.Funcs)}
	project := plan.Extend(rows)
	project.Input = &plan.Join{Kind: plan.LeftJoin, Left: rows, Right: grouped, Conds: d.match(names, inputNames)}
	for i, f := range n.Funcs {
		var result plan.Expr = f.Result
		if empty := plan.OfNoRows(f.Func); !plan.IsNullConst(empty) {
			grouped.Funcs[i].Result = f.Result.Twin()
			result = plan.OrElse(grouped.Funcs[i].Result, empty)
		}
		project.Define(f.Result, result)
	}
	return project
}
