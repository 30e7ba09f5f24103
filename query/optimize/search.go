package optimize

// This pass finds where a vector or full-text index can stand in for a scan, and which index.

import (
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/text"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/plan"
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
			if searched = append(searched, n.Index.Name); n.Index.Name == "" {
				for _, index := range n.Table.IndexesOn(n.Index.Columns[0], catalog.Fulltext) {
					e.passed = slices.Insert(e.passed, 0, plan.PassedIndex{Name: index.Name, Reason: "the query asks for other tokens than it has"})
				}
			}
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

// searchTable returns the nodes of a ranking's path over a search of its table, or nil.
func (e *Estimator) searchTable(r ranking, table *plan.Scan) plan.Node {
	ranked, reversed := withoutScaling(r.keys[0])
	key, ok := ranked.(*plan.Call)
	differs := func(other plan.Expr) bool { return !plan.Equal(withoutCasts(other), withoutCasts(r.keys[0])) }
	if !ok || !isSearchCall(key) || isVolatile(key) || slices.ContainsFunc(r.keys[1:], differs) {
		return nil
	}
	if reversed {
		// NaN is the greatest number either way, so in a descending order it comes first as NULL may.
		r.order = column.Order{Descending: !r.order.Descending, NullsFirst: r.order.NullsFirst || r.order.Descending}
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
	node.Index, node.Score = chooseTextIndex(table.Table, id, key), plan.NewColumn("score", key.Type())
	return node, ""
}

// chooseTextIndex returns the index of a column, or one with no name if there is none or the call asks for other tokens.
func chooseTextIndex(table *catalog.Table, id catalog.ColumnID, key *plan.Call) *catalog.Index {
	index := text.IndexOn(table, id)
	tokenizer, hasTokenizer := constantText(key.Args[slices.Index(fulltext.SearchParameters, "tokenizer")])
	params, hasParams := constantText(key.Args[slices.Index(fulltext.SearchParameters, "analyzer_params")])
	searched, err := text.SearchedColumn(scan.TextQuery{Tokenizer: tokenizer, AnalyzerParams: params}, table, index)
	if hasTokenizer && hasParams && err == nil && searched.Index.Name == "" {
		index = catalog.Index{Method: catalog.Fulltext, Columns: index.Columns}
	}
	return &index
}

func chooseVectorIndex(node *plan.Search, id catalog.ColumnID, order column.Order) (_ *plan.Search, reason string) {
	distance, _ := vectorfn.DistanceOf(node.Key.Func)
	switch {
	case distance.Exact:
		return nil, node.Key.Func.Name + " is always computed exactly"
	case order.Descending != distance.Similarity:
		return nil, "the order puts the farthest rows first"
	}
	for _, index := range slices.Concat(node.Table.IndexesOn(id, catalog.HGraph), node.Table.IndexesOn(id, catalog.IVFPQ)) {
		config, err := vector.Configure(node.Table, index)
		if cosine := config.Metric == vector.Cosine; err == nil && config.Metric == distance.Metric {
			node.Index, node.Space = &index, &plan.VectorSpace{
				Dimensions: config.Dimensions, Cosine: cosine, ZeroIsOrthogonal: cosine && distance.Similarity, Unranked: order.NullsFirst,
			}
			return node, ""
		}
		reason = fmt.Sprintf("the query's metric, %s, is not the index's", distance.Metric)
	}
	return nil, reason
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
