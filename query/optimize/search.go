package optimize

// The table under a ranking by distance or score is replaced by a Search, and everything above it stays. The rows that
// are kept in the end are then among those that the search yields, provided that
//
//  1. every condition that can drop a row on its way up is applied by the search, before it ranks; and
//  2. a query that reads other rows is searched once for each of those, which become the search's input.

import (
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// fewRanked is the number of rows that are ranked sooner by computing than by a search for each query.
	fewRanked = 64
	// distanceCost is how many rows a scan filters in the time that a join brings one pair of vectors together.
	distanceCost = 200
)

// useSearch puts searches under the rankings of a plan, and then under the filters that want the rows matching a text.
func (e *Estimator) useSearch(q plan.Query) plan.Query {
	if !hasCall(q.Root, isSearchCall) {
		return q
	}
	if inlined, ok := inlineNumbered(q); ok {
		q = prune(eachTree(inlined, func(n plan.Node) plan.Node { return pushDown(n, nil) }))
	}
	q = eachTree(eachTree(q, e.searchRankings), e.searchMatches)
	q.Passed = e.passedIndexes(q)
	return q
}

// passedIndexes says why each vector or full-text index on a column that a search call reads goes unused.
func (e *Estimator) passedIndexes(q plan.Query) (passed []plan.PassedIndex) {
	var searched []string
	plan.Walk(q.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Search:
			searched = append(searched, n.Index.Name)
		case *plan.Scan:
			hasCall(q.Root, func(call *plan.Call) bool {
				if isSearchCall(call) {
					e.passOver(n, call, "the query does not keep only the best rows by it, as ORDER BY with LIMIT does")
				}
				return false
			})
		}
	})
	for _, index := range e.passed {
		if !slices.Contains(searched, index.Name) {
			passed, searched = append(passed, index), append(searched, index.Name)
		}
	}
	return passed
}

// SearchesVectors reports whether a query computes a distance that an index might rank by.
func SearchesVectors(q plan.Query) bool {
	return hasCall(q.Root, func(call *plan.Call) bool {
		distance, isDistance := vectorfn.DistanceOf(call.Func)
		return isDistance && !distance.Exact
	})
}

func isTextSearch(call *plan.Call) bool { return call.Func.Name == fulltext.SearchName }

func isSearchCall(call *plan.Call) bool {
	_, isDistance := vectorfn.DistanceOf(call.Func)
	return isDistance || isTextSearch(call)
}

func (e *Estimator) searchRankings(n plan.Node) plan.Node {
	n = plan.MapInputs(n, e.searchRankings)
	if r, ok := rankingAt(n); ok {
		if input := e.follow(r, plan.Inputs(n)[0], e.searchTable); input != nil {
			return withInput(n, input)
		}
	}
	return n
}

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

// searchTable returns the nodes of a ranking's path over a search of its table, or nil.
func (e *Estimator) searchTable(r ranking, table *plan.Scan) plan.Node {
	key, ok := withoutCasts(r.keys[0]).(*plan.Call)
	if !ok || !isSearchCall(key) || isVolatile(key) || slices.ContainsFunc(r.keys[1:], func(other plan.Expr) bool { return !plan.Equal(withoutCasts(other), key) }) {
		return nil
	}
	node, reason := searchOf(table, key, r.order)
	if node == nil {
		e.passOver(table, key, reason)
		return nil
	}
	node.Count, node.Ties = r.count, r.ties
	p := &searchPlan{ranking: r, table: table, key: key, node: node, joined: -1, queries: node.Input, among: len(r.path)}
	for _, step := range []func(*Estimator) string{p.findQueries, p.sortConds, p.planAmong} {
		if reason := step(e); reason != "" {
			e.passOver(table, key, reason)
			return nil
		}
	}
	p.planTests(e)
	return p.rebuild()
}

// passOver notes why the indexes that a call might use were not.
func (e *Estimator) passOver(table *plan.Scan, key *plan.Call, reason string) {
	for _, index := range table.Table.Indexes {
		searches := index.Method == catalog.Fulltext || index.Method.OfVectors()
		if at := slices.Index(table.IDs, index.Columns[0]); searches && at >= 0 && reason != "" && plan.Reads(key).Has(table.Cols[at]) {
			e.passed = append(e.passed, plan.PassedIndex{Name: index.Name, Reason: reason})
		}
	}
}

// searchOf returns a search of a table that ranks by a call, or else says why there is none.
func searchOf(table *plan.Scan, key *plan.Call, order column.Order) (_ *plan.Search, reason string) {
	own, args := columnsOf(table), slices.Clone(key.Args)
	if !isTextSearch(key) && !own.HasAny(plan.Reads(args[0]).List()) {
		args[0], args[1] = args[1], args[0]
	}
	c, _ := withoutCasts(args[0]).(*plan.Column)
	switch {
	case !table.Table.Kind.Stored() || table.State != plan.Current && table.State != plan.AtProcessing:
		return nil, ""
	case !own.Has(c):
		return nil, "the query ranks by an expression of its column"
	case own.HasAny(plan.Reads(args[1:]...).List()):
		return nil, "what is searched for depends on the row"
	}
	id := table.IDs[slices.Index(table.Cols, c)]
	if plan.IsRemote(id) {
		return nil, ""
	}
	node := &plan.Search{Input: plan.OneRow(), Source: table.Source, Key: key, Args: args[1:], Pad: plan.Bool(true), Position: positionColumn(table.Alias)}
	if !isTextSearch(key) {
		return chooseVectorIndex(node, id, order)
	}
	if !order.Descending {
		return nil, "the best matches come first only with DESC"
	}
	indexes := append(table.Table.IndexesOn(id, catalog.Fulltext), catalog.Index{Columns: []catalog.ColumnID{id}, Method: catalog.Fulltext})
	node.Index, node.Score = &indexes[0], plan.NewColumn("score", key.Type())
	return node, ""
}

func chooseVectorIndex(node *plan.Search, id catalog.ColumnID, order column.Order) (_ *plan.Search, reason string) {
	distance, _ := vectorfn.DistanceOf(node.Key.Func)
	switch {
	case distance.Exact:
		return nil, node.Key.Func.Name + " is always computed exactly"
	case order.Descending != distance.Similarity:
		return nil, "the order puts the farthest rows first"
	case order.NullsFirst:
		return nil, "the order puts NULLs first"
	}
	for _, index := range slices.Concat(node.Table.IndexesOn(id, catalog.HGraph), node.Table.IndexesOn(id, catalog.IVFPQ)) {
		config, err := vector.Configure(node.Table, index)
		if cosine := config.Metric == vector.Cosine; err == nil && config.Metric == distance.Metric {
			node.Index, node.Space = &index, &plan.VectorSpace{Dimensions: config.Dimensions, Cosine: cosine, ZeroIsOrthogonal: cosine && distance.Similarity}
			return node, ""
		}
		reason = fmt.Sprintf("the query's metric, %s, is not the index's", distance.Metric)
	}
	return nil, reason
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
	subject, bound, operator := comparison(cond, func(e plan.Expr) bool { return plan.Equal(withoutCasts(e), p.key) })
	if operator == "" || operator == "=" || (operator[0] == '>') != p.order.Descending || !columnsOf(p.queries).Covers(bound) {
		return false
	}
	switch {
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

// searchMatches replaces a scan by a search if its filter sets a least score for a text, unless few rows pass the rest.
func (e *Estimator) searchMatches(n plan.Node) plan.Node {
	var path []plan.Node
	if project, ok := n.(*plan.Project); ok {
		path, n = append(path, n), project.Input
	}
	if filter, ok := n.(*plan.Filter); ok {
		if table, ok := filter.Input.(*plan.Scan); ok {
			if searched := e.searchFilter(append(path, n), table, filter.Conds); searched != nil {
				return searched
			}
		}
	}
	return plan.MapInputs(append(path, n)[0], e.searchMatches)
}

func (e *Estimator) searchFilter(path []plan.Node, table *plan.Scan, conds []plan.Expr) plan.Node {
	_, plain := partition(conds, func(cond plan.Expr) bool { return containsCall(cond, isTextSearch) })
	if rest := plan.Where(table, plain...); len(plain) > 0 && e.Rows(rest) < fewRanked && e.Rows(rest)*e.lookupCost < e.Rows(table) {
		return nil
	}
	for _, cond := range conds {
		subject, bound, operator := comparison(cond, func(e plan.Expr) bool { return !isFixed(e) })
		key, ok := withoutCasts(subject).(*plan.Call)
		if !ok || !isTextSearch(key) || isVolatile(key) || operator[0] != '>' || !isFixed(bound) {
			continue
		}
		r := ranking{path: path, order: column.Order{Descending: true}}
		if node, _ := searchOf(table, key, r.order); node != nil {
			p := &searchPlan{ranking: r, table: table, key: key, node: node, joined: -1, queries: node.Input}
			p.followsRank(cond)
			// Every match is yielded, so a condition that all of them pass needs no scores.
			if zero := simplify(plan.CastTo(plan.Bigint(0), bound.Type())); operator == ">" && plan.Equal(bound, zero) && subject.Type().Is(types.Float8) {
				p.tests = []placedCond{{place: len(path) - 1, written: cond}}
			}
			(&searchPlan{table: table, node: node, queries: node.Input}).planTests(e)
			return p.rebuild()
		}
	}
	return nil
}

// hits returns the number of rows that a search is expected to yield for each query.
func (e *Estimator) hits(n *plan.Search) float64 {
	const usualCount = 100
	passing := e.Rows(n.Filter.Passing.Root)
	if n.Count == nil {
		return passing * patternShare
	}
	if count, ok := plan.ConstantCount(n.Count); ok {
		return min(float64(count), passing)
	}
	return min(usualCount, passing)
}
