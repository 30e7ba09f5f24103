package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	ranking "github.com/tarndb/tarn/query/exec/window"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/plan"
)

// compiler turns the nodes of a normalised plan into relations, adding a stage for each that needs state.
type compiler struct {
	*Program
	owner   *catalog.Table
	stateID func(n int) catalog.ID
	// drafts has a copy of each table of the query, with no secondary indexes but those that the program needs.
	drafts map[catalog.ID]*catalog.Table
	shared map[*plan.Query]relation
	err    error
}

// result is the top of the query: a projection, and the columns that the dynamic table shows.
type result struct {
	project *plan.Project
	output  []*plan.Column
}

// result adds the last stage. An aggregate at the top keeps its state in the dynamic table itself.
func (c *compiler) result(q plan.Query) {
	top := &result{project: &plan.Project{}, output: append([]*plan.Column{}, q.Output...)}
	root, _ := unsorted(q.Root)
	under := root
	if project, ok := root.(*plan.Project); ok {
		top.project, under = project, project.Input
	}
	if n, ok := under.(*plan.Aggregate); ok && accumulates(n) {
		c.requireSteady(top.project.Exprs...)
		c.accumulate(c.relation(n.Input, plan.Uses(n)), n, top, n.Keys...)
		return
	}
	r := c.relation(root, plan.SetOf(q.Output...))
	c.addStage(stored{r}, top.output, nil, r.identity())
}

// relation compiles n, of whose columns the nodes above read those in needed.
func (c *compiler) relation(n plan.Node, needed *plan.ColumnSet) relation {
	below := plan.SetOf(joined(needed.List(), plan.Uses(n).List())...)
	switch n := n.(type) {
	case *plan.Filter:
		return c.filter(c.filterInput(n, below), n.Conds)
	case *plan.Join:
		return c.join(n, needed, below)
	}
	c.requireSteady(plan.ExprsOf(n)...)
	switch n := n.(type) {
	case *plan.Scan:
		if n.State == plan.AtProcessing {
			c.refuse("FOR SYSTEM_TIME AS OF PROCTIME() anywhere but on a table in an inner join, or on the right of a left join,")
		}
		return c.table(n)
	case *plan.Values:
		return newConstant(n)
	case *plan.Project:
		return projected(c.relation(n.Input, plan.Uses(n)), n)
	case *plan.Expand:
		for _, f := range n.Funcs {
			c.requireSteadyFunction(f.Func)
		}
		return expanded(c.relation(n.Input, below), n)
	case *plan.Union:
		return c.union(n)
	case *plan.Sort:
		return c.relation(n.Input, needed)
	case *plan.Limit:
		return c.limit(n, needed)
	case *plan.Aggregate:
		return c.aggregate(n)
	case *plan.Window:
		return c.window(c.relation(n.Input, below), n, needed)
	case *plan.Shared:
		return c.sharedQuery(n)
	case *plan.Recursive:
		return c.recursive(n)
	}
	c.refuse("a constant table")
	return newConstant(&plan.Values{Cols: n.Columns()})
}

func (c *compiler) table(n *plan.Scan) *table {
	id := n.Table.ID
	if !n.Table.Kind.Stored() {
		c.refuse("a system table")
	}
	if c.drafts[id] == nil {
		c.drafts[id] = n.Table.Clone()
		c.drafts[id].Indexes = nil
	}
	if n.State != plan.AtProcessing && !slices.Contains(c.Inputs, id) {
		c.Inputs = append(c.Inputs, id)
	}
	return (&table{source: plan.Source{Table: c.drafts[id], State: n.State}, alias: n.Alias, ids: n.IDs, cols: n.Cols}).withRowID()
}

// filterInput compiles the input of a filter, as a top-N if the filter bounds a rank.
func (c *compiler) filterInput(n *plan.Filter, needed *plan.ColumnSet) relation {
	if window, ok := n.Input.(*plan.Window); ok {
		if rank, most := ranking.RankBound(window, n.Conds); rank != nil {
			return c.ranked(window, rank, most, needed)
		}
	}
	return c.relation(n.Input, needed)
}

// ranked returns at least the rows of a window whose rank is at most n.
func (c *compiler) ranked(window *plan.Window, rank *plan.Column, n int64, needed *plan.ColumnSet) relation {
	input := c.relation(window.Input, plan.SetOf(joined(needed.List(), plan.Uses(window).List())...))
	if !ranking.RanksOnly(window) || n < 1 || n > mostRanks {
		return c.window(input, window, needed)
	}
	return c.topN(input, window, rank, n, needed)
}

func (c *compiler) limit(n *plan.Limit, needed *plan.ColumnSet) relation {
	input, order := plan.Unsorted(n.Input)
	filter, ok := plan.LimitEach(input, nil, order, n).(*plan.Filter)
	if !ok {
		return c.relation(input, needed)
	}
	window := filter.Input.(*plan.Window)
	count, _ := plan.ConstantCount(n.Count)
	offset, known := plan.ConstantCount(n.Offset)
	if count < 1 || n.Offset != nil && !known {
		count, offset = 0, 0
	}
	needed = plan.SetOf(joined(needed.List(), plan.Uses(filter).List())...)
	return filtered(c.ranked(window, window.Funcs[len(window.Funcs)-1].Result, count+offset, needed), filter.Conds)
}

func (c *compiler) union(n *plan.Union) relation {
	inputs, values := make([]relation, len(n.Inputs)), make([][]plan.Expr, len(n.Inputs))
	for i, input := range n.Inputs {
		inputs[i], values[i] = c.relation(input, plan.SetOf(n.From[i]...)), plan.Exprs(n.From[i])
	}
	return concatenate(n.Cols, inputs, values)
}

func (c *compiler) aggregate(n *plan.Aggregate) relation {
	if accumulates(n) {
		return c.accumulate(c.relation(n.Input, plan.Uses(n)), n, nil, n.Keys...).read(n.Columns())
	}
	// An aggregate over a sorted subquery takes its rows in that order.
	input, order := unsorted(n.Input)
	n = &plan.Aggregate{Input: input, Keys: n.Keys, Funcs: slices.Clone(n.Funcs)}
	for i, f := range n.Funcs {
		if f.Func.OrderSensitive && len(f.Order) == 0 && !f.Distinct {
			n.Funcs[i].Order = order
		}
	}
	return c.regroup(c.relation(input, plan.Uses(n)), n)
}

// unsorted returns n without a Sort that it has under its projections, and the keys, which it still yields.
func unsorted(n plan.Node) (plan.Node, []plan.SortKey) {
	project, ok := n.(*plan.Project)
	if !ok {
		return plan.Unsorted(n)
	}
	input, order := unsorted(project.Input)
	project = &plan.Project{Input: input, Cols: slices.Clone(project.Cols), Exprs: slices.Clone(project.Exprs)}
	for _, key := range order {
		project.Add(key.Column)
	}
	return project, order
}

// sharedQuery compiles a query that has several readers once. Each reader gets columns of its own.
func (c *compiler) sharedQuery(n *plan.Shared) relation {
	if c.shared[n.Query] == nil {
		output := plan.SetOf(n.Query.Output...)
		c.shared[n.Query] = c.repeatable(c.relation(n.Query.Root, output), output)
	}
	names := plan.Renaming{}
	r := renamed(c.shared[n.Query], names)
	return projected(r, &plan.Project{Cols: n.Cols, Exprs: plan.Exprs(names.Columns(n.Query.Output))})
}

// renamed returns a copy of a repeatable relation with new columns, which it adds to names.
func renamed(r relation, names plan.Renaming) relation {
	switch r := r.(type) {
	case *table:
		t := *r
		t.cols = names.Clone(standIn(r)).Columns()
		t.conds = names.Exprs(r.conds)
		return &t
	case *rowwise:
		input := renamed(r.input, names)
		op := plan.Mapper{Input: func(plan.Node) plan.Node { return standIn(input) }, Expr: names.Expr, Read: names.Column, Define: names.Fresh}.Apply(r.op)
		return &rowwise{input: input, op: op, id: names.Columns(r.id)}
	default:
		return constant{names.Clone(r.(constant).values).(*plan.Values)}
	}
}

func (c *compiler) join(n *plan.Join, needed, below *plan.ColumnSet) relation {
	if dimension, facts := c.dimension(n); dimension != nil {
		c.requireSteady(n.Conds...)
		return c.enrich(n.Kind, c.relation(facts, below), dimension, n.Conds, needed)
	}
	if n.Kind != plan.InnerJoin {
		c.requireSteady(plan.ExprsOf(n)...)
		return c.otherJoin(n, c.relation(n.Left, below), c.relation(n.Right, below), needed)
	}
	var inputs []plan.Node
	var conds, timed []plan.Expr
	var collect func(plan.Node)
	collect = func(n plan.Node) {
		join, ok := n.(*plan.Join)
		if !ok || join.Kind != plan.InnerJoin || atProcessing(join.Left) != nil || atProcessing(join.Right) != nil {
			inputs = append(inputs, n)
			return
		}
		collect(join.Left)
		collect(join.Right)
		below.Add(plan.Uses(join).List()...)
		for _, cond := range join.Conds {
			if dependsOnTime(cond) {
				timed = append(timed, cond)
			} else {
				conds = append(conds, cond)
			}
		}
	}
	collect(n)
	members := make([]relation, len(inputs))
	for i, input := range inputs {
		members[i] = c.relation(input, below)
	}
	members, conds = c.withThresholds(members, conds, plan.SetOf(joined(needed.List(), plan.Reads(timed...).List())...))
	return c.filter(c.innerJoin(members, conds, below), timed)
}

// dimension returns the side of a join that is read at processing time, or nil, and the other side.
func (c *compiler) dimension(n *plan.Join) (relation, plan.Node) {
	side, other := n.Right, n.Left
	if atProcessing(side) == nil && n.Kind == plan.InnerJoin {
		side, other = other, side
	}
	scan := atProcessing(side)
	if scan == nil || n.Kind != plan.InnerJoin && n.Kind != plan.LeftJoin {
		return nil, nil
	}
	conds := plan.ExprsOf(side)
	c.requireSteady(conds...)
	return filtered(c.table(scan), conds), other
}

// atProcessing returns the scan that n is, perhaps filtered, if it reads at processing time.
func atProcessing(n plan.Node) *plan.Scan {
	if filter, ok := n.(*plan.Filter); ok {
		n = filter.Input
	}
	if scan, ok := n.(*plan.Scan); ok && scan.State == plan.AtProcessing {
		return scan
	}
	return nil
}

// requireSteady refuses expressions whose value can change while their rows do not.
func (c *compiler) requireSteady(exprs ...plan.Expr) {
	for _, e := range exprs {
		if call, ok := e.(*plan.Call); ok {
			c.requireSteadyFunction(call.Func)
		}
		c.requireSteady(plan.Operands(e)...)
	}
}

func (c *compiler) requireSteadyFunction(f *function.Function) {
	if f.Name == fulltext.SearchName {
		c.refuse("the function text_search, whose scores change with every row of its table,")
	}
	switch f.Volatility {
	case function.Volatile:
		c.refuse("the volatile function " + f.Name)
	case function.Stable:
		c.refuse("the function " + f.Name + ", which depends on the time or the session, outside a WHERE condition")
	default:
	}
}

func (c *compiler) refuse(what string) {
	if c.err == nil {
		c.err = sqlerr.New(sqlerr.FeatureNotSupported, "%s cannot be refreshed incrementally", what).
			WithHint("With auto_refresh_mode 'auto' or 'full' the table is rebuilt at each refresh.")
	}
}
