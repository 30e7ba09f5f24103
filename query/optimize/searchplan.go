package optimize

// The table under a ranking by distance or score is replaced by a Search, and everything above it stays. The rows that
// are kept in the end are then among those that the search yields, provided that
//
//  1. every condition that can drop a row on its way up is applied by the search, before it ranks; and
//  2. a query that reads other rows is searched once for each of those, which become the search's input.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// fewRanked is the number of rows that are ranked sooner by computing than by a search for each query.
	fewRanked = 64
	// distanceCost is how many rows a scan filters in the time that a join brings one pair of vectors together.
	distanceCost = 200
)

// searchPlan is the rewrite of one ranking.
type searchPlan struct {
	ranking
	table *plan.Scan
	key   *plan.Call
	node  *plan.Search
	// joined is the place on the path of the join that brings the queries, and queries is its other side. Without
	// one they are -1 and a single row.
	joined  int
	queries plan.Node
	// tests are the conditions that the search applies. If some need a plan, among is the place where that plan starts.
	tests []placedCond
	among int
}

// placedCond is a condition of the node at a place on the path, as it is written there and over the table.
type placedCond struct {
	place            int
	written, inlined plan.Expr
}

// below returns the node under the one at a place on the path.
func (p *searchPlan) below(place int) plan.Node {
	if place+1 == len(p.path) {
		return p.table
	}
	return p.path[place+1]
}

// findQueries makes the rows that the query reads the search's input.
func (p *searchPlan) findQueries(e *Estimator) (reason string) {
	needed := plan.Reads(slices.Concat(p.node.Args, p.partition)...).List()
	if len(needed) == 0 {
		return ""
	}
	for place, n := range p.path {
		join, ok := n.(*plan.Join)
		if !ok {
			continue
		}
		if p.queries = join.Right; join.Right == p.below(place) {
			p.queries = join.Left
		}
		if !columnsOf(p.queries).HasAll(needed) {
			continue
		}
		p.joined, p.node.Input = place, p.queries
		switch queries := e.Rows(p.queries); {
		case (join.Kind == plan.SingleJoin || join.Kind == plan.LeftJoin) && len(join.Conds) == 0:
			p.node.Input = &plan.Join{Kind: join.Kind, Left: plan.OneRow(), Right: p.queries}
		case join.Kind != plan.InnerJoin:
			return "each row has its own query"
		case e.Rows(p.below(place)) < min(queries, fewRanked), queries > 1 && len(join.Conds) > 0 && e.Rows(join)*distanceCost < queries*e.Rows(p.table):
			return "few rows are ranked for each query"
		}
		return ""
	}
	return "the rows are ranked in groups, or the query reads several tables"
}

// sortConds decides how each condition on the path is applied.
func (p *searchPlan) sortConds(*Estimator) (reason string) {
	outer := columnsOf(p.queries)
	direct := plan.SetOf(outer.List()...)
	for i, c := range p.table.Cols {
		if !plan.IsRemote(p.table.IDs[i]) {
			direct.Add(c)
		}
	}
	for place, n := range slices.Backward(p.path) {
		var conds []plan.Expr
		switch n := n.(type) {
		case *plan.Filter:
			conds = n.Conds
		case *plan.Join:
			if place == p.joined {
				conds = n.Conds
			} else if n.Kind == plan.InnerJoin || n.Kind == plan.SemiJoin || n.Kind == plan.AntiJoin {
				p.among = place
			}
		}
		for _, cond := range conds {
			switch inlined := p.inlineFrom(place, cond); {
			case isVolatile(inlined):
				return "a condition is volatile"
			case outer.Covers(inlined), p.followsRank(inlined):
			case direct.Covers(inlined) && !containsCall(inlined, isTextSearch):
				p.tests = append(p.tests, placedCond{place, cond, inlined})
			case outer.HasAny(plan.Reads(inlined).List()):
				return "a condition reads the query's row and a join or a text search"
			default:
				p.among, p.tests = place, append(p.tests, placedCond{place, cond, inlined})
			}
		}
	}
	return ""
}

// followsRank reports whether a condition passes a row only if it passes all better ones, and so can wait until after
// the search. It records what the condition makes of rows that the index does not rank.
func (p *searchPlan) followsRank(cond plan.Expr) bool {
	zeroScores := p.node.Space == nil || p.node.Space.ZeroIsOrthogonal
	if not, ok := cond.(*plan.Not); ok && p.node.Space != nil {
		test, ok := not.Arg.(*plan.IsNull)
		if !ok || p.table.Cols[slices.Index(p.table.IDs, p.node.Index.Columns[0])] != test.Arg {
			return false
		}
		if !p.node.Space.Cosine {
			p.node.Pad = plan.Bool(false)
		}
		return true
	}
	var reversed bool
	subject, bound, operator := comparison(cond, func(e plan.Expr) bool {
		e, reversed = withoutScaling(e)
		return plan.Equal(e, p.key)
	})
	if operator == "" || operator == "=" || (operator[0] == '>') != (p.order.Descending != reversed) || !columnsOf(p.queries).Covers(bound) {
		return false
	}
	switch {
	case !plan.Equal(withoutCasts(subject), p.key):
		p.node.Space.Unranked = true // such as a zero vector, whose NaN is greater than any bound
	case isFixed(bound) && zeroScores:
		p.node.Pad = simplify(plan.AllOf(p.node.Pad, plan.Apply(operator, plan.CastTo(plan.Bigint(0), subject.Type()), bound)))
	case plan.IsConst(bound):
		p.node.Pad = plan.Bool(false)
	}
	return true
}

// planAmong copies the part of the path that holds joins, without the queries, to find the rows that get through it.
func (p *searchPlan) planAmong(*Estimator) (reason string) {
	if p.among == len(p.path) {
		return ""
	}
	outer := columnsOf(p.queries)
	readsQuery := func(e plan.Expr) bool { return outer.HasAny(plan.Reads(e).List()) }
	for _, test := range p.tests {
		if !readsQuery(test.inlined) {
			p.among = min(p.among, test.place)
		}
	}
	position := positionColumn(p.table.Alias)
	rows := withColumn(p.table, catalog.Position, position)
	for place := len(p.path) - 1; place >= p.among; place-- {
		switch n := p.path[place].(type) {
		case *plan.Project:
			project := plan.Keep(rows, position)
			for i, c := range n.Cols {
				if readsQuery(n.Exprs[i]) {
					outer.Add(c)
				} else {
					project.Define(c, n.Exprs[i])
				}
			}
			rows = project
		case *plan.Filter:
			rows = plan.Where(rows, slices.DeleteFunc(slices.Clone(n.Conds), readsQuery)...)
		case *plan.Join:
			if place == p.joined {
				rows = plan.Where(rows, slices.DeleteFunc(slices.Clone(n.Conds), readsQuery)...)
			} else if rows = p.over(place, rows); outer.HasAny(plan.Uses(n).List()) {
				return "a join reads the query's row"
			}
		}
	}
	if !isRepeatable(rows) {
		return "a join may give other rows each time"
	}
	p.node.Filter.Among = plan.Clone(plan.Query{Root: rows, Output: []*plan.Column{position}})
	return ""
}

func isRepeatable(n plan.Node) bool {
	if limit, ok := n.(*plan.Limit); ok {
		if _, order := plan.Unsorted(limit.Input); order == nil {
			return false
		}
	}
	return !slices.ContainsFunc(plan.ExprsOf(n), isVolatile) && !slices.ContainsFunc(plan.Inputs(n), func(input plan.Node) bool { return !isRepeatable(input) })
}

// withColumn returns a scan that also yields the column id as c.
func withColumn(table *plan.Scan, id catalog.ColumnID, c *plan.Column) plan.Node {
	copied := *table
	copied.IDs, copied.Cols = append(slices.Clip(table.IDs), id), append(slices.Clip(table.Cols), c)
	return &copied
}

// planTests gives the search the conditions that Among does not settle, with parameters for the query's columns.
func (p *searchPlan) planTests(e *Estimator) {
	filter, outer := &p.node.Filter, columnsOf(p.queries)
	var conds []plan.Expr
	for _, test := range p.tests {
		if filter.Among.Root == nil || outer.HasAny(plan.Reads(test.inlined).List()) {
			conds = append(conds, test.inlined)
		}
	}
	filter.Bound = plan.Reads(conds...).Within(outer)
	plan.Contains(plan.AllOf(conds...), func(e plan.Expr) bool {
		if param, ok := e.(*plan.Param); ok {
			filter.FirstParam = max(filter.FirstParam, param.Index+1)
		}
		return false
	})
	for i, cond := range conds {
		conds[i] = plan.Substitute(cond, func(c *plan.Column) plan.Expr {
			if at := slices.Index(filter.Bound, c); at >= 0 {
				return &plan.Param{Index: filter.FirstParam + at, DataType: c.DataType}
			}
			return nil
		})
	}
	e.Rows(p.table)
	filter.Selectivity = e.selectivity(conds...)
	position := positionColumn(p.table.Alias)
	filter.Passing = plan.Clone(plan.Query{Root: plan.Where(withColumn(p.table, catalog.Position, position), conds...), Output: []*plan.Column{position}})
	names := plan.Renaming{}
	for _, c := range plan.Reads(conds...).List() {
		filter.IDs, filter.Cols = append(filter.IDs, p.table.IDs[slices.Index(p.table.Cols, c)]), append(filter.Cols, names.Fresh(c))
	}
	filter.Conds = names.Exprs(conds)
}

// over returns the node at a place on the path over another input.
func (p *searchPlan) over(place int, input plan.Node) plan.Node {
	return plan.MapInputs(p.path[place], func(n plan.Node) plan.Node {
		if n == p.below(place) {
			return input
		}
		return n
	})
}

// rebuild returns the path over the search, without the conditions that it applies.
func (p *searchPlan) rebuild() plan.Node {
	var n plan.Node = &plan.Fetch{Input: p.node, Source: p.table.Source, Position: p.node.Position, IDs: p.table.IDs, Cols: p.table.Cols}
	carried := p.node.Columns()
	for place := len(p.path) - 1; place >= 0; place-- {
		applied := func(cond plan.Expr) bool {
			return slices.ContainsFunc(p.tests, func(test placedCond) bool { return test.place == place && test.written == cond })
		}
		scored := plan.Mapper{Expr: func(e plan.Expr) plan.Expr { return p.withScore(place, e) }}
		switch node := p.over(place, n).(type) {
		case *plan.Filter:
			n = plan.Where(n, p.withScores(place, slices.DeleteFunc(slices.Clone(node.Conds), applied))...)
		case *plan.Project:
			n = passing(scored.Apply(node).(*plan.Project), carried)
		case *plan.Join:
			if place == p.joined {
				n = plan.Where(n, p.withScores(place, slices.DeleteFunc(slices.Clone(node.Conds), applied))...)
			} else {
				n = scored.Apply(node)
			}
		default:
			n = node
		}
	}
	return n
}

func (p *searchPlan) withScores(place int, exprs []plan.Expr) []plan.Expr {
	for i, e := range exprs {
		exprs[i] = p.withScore(place, e)
	}
	return exprs
}

// withScore puts the search's score in the place of the text search that it ranks by.
func (p *searchPlan) withScore(place int, e plan.Expr) plan.Expr {
	if call, ok := e.(*plan.Call); ok && p.node.Score != nil && isTextSearch(call) && plan.Equal(p.inlineFrom(place, e), p.key) {
		return p.node.Score
	}
	return plan.MapOperands(e, func(operand plan.Expr) plan.Expr { return p.withScore(place, operand) })
}
