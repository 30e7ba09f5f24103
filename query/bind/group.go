package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

// grouping is a GROUP BY, which may be empty. After it, an expression may use only the keys, aggregates, and
// the columns of a table whose whole primary key is among the keys.
type grouping struct {
	scope *scope
	keys  []plan.Expr
	// targets has the target of each key that was written. Equal outputs can be different keys.
	targets []*target
	// sets lists keys by number. A plain GROUP BY has one set.
	sets [][]int

	// input holds the columns below the grouping, and columns the one for each key.
	input   *plan.ColumnSet
	columns []*plan.Column
}

func (s *scope) groupBy(stmt *pg.SelectStmt, list *targetList) *grouping {
	s.clause = groupClause
	g := &grouping{scope: s, sets: [][]int{nil}}
	for _, item := range stmt.GroupClause {
		alternatives := g.expand(item, list)
		checkGroupingSets(len(g.sets)*len(alternatives), item)
		var product [][]int
		for _, set := range g.sets {
			for _, alternative := range alternatives {
				product = append(product, unite(set, alternative))
				s.spend(1 + (len(set)+len(alternative))/16)
			}
		}
		g.sets = product
	}
	if stmt.GroupDistinct {
		slices.SortFunc(g.sets, slices.Compare)
		g.sets = slices.CompactFunc(g.sets, slices.Equal)
	}
	return g
}

func checkGroupingSets(n int, item *pg.Node) {
	if n > maxGroupingSets {
		fail(location(item), sqlerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
	}
}

func unite(sets ...[]int) []int {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(sets...))))
}

// expand returns the sets that one item of GROUP BY stands for.
func (g *grouping) expand(item *pg.Node, list *targetList) (sets [][]int) {
	n := item.GetGroupingSet()
	if n == nil {
		return [][]int{g.addKeys(item, list)}
	}
	if n.Kind == pg.GroupingSetKind_GROUPING_SET_SETS {
		for _, inner := range n.Content {
			sets = append(sets, g.expand(inner, list)...)
			checkGroupingSets(len(sets), item)
		}
		return sets
	}
	checkGroupingSets(len(n.Content), item)
	elements := mapped(n.Content, func(element *pg.Node) []int { return g.addKeys(element, list) })
	if n.Kind != pg.GroupingSetKind_GROUPING_SET_CUBE { // ROLLUP, of which () is the shortest
		for length := len(elements); length >= 0; length-- {
			sets = append(sets, unite(elements[:length]...))
		}
		return sets
	}
	if len(elements) > maxCubeElements {
		fail(n.Location, sqlerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements)
	}
	sets = [][]int{nil}
	for _, element := range elements {
		sets = append(mapped(sets, func(set []int) []int { return unite(set, element) }), sets...)
	}
	return sets
}

// addKeys binds an expression, or a list of them in parentheses, and returns the numbers of its keys.
func (g *grouping) addKeys(node *pg.Node, list *targetList) (numbers []int) {
	if row := node.GetRowExpr(); row != nil && row.RowFormat == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		for _, arg := range row.Args {
			numbers = append(numbers, g.addKeys(arg, list)...)
		}
		return numbers
	}
	for _, t := range list.find(node, groupClause.name) {
		g.scope.forbidCallsInKey(t.expr)
		requireOperator("equality", t.expr.Type(), node)
		number := slices.Index(g.targets, t)
		if number < 0 {
			number, g.keys, g.targets = len(g.keys), append(g.keys, t.expr), append(g.targets, t)
		}
		numbers = append(numbers, number)
	}
	return numbers
}

func (s *scope) forbidCallsInKey(key plan.Expr) {
	reads := plan.Reads(key)
	for _, call := range s.aggregates {
		if reads.Has(call.result) {
			fail(call.at, sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
		}
	}
	for _, call := range s.groupings {
		if reads.Has(call.result) {
			fail(call.at, sqlerr.GroupingError, "grouping operations are not allowed in GROUP BY")
		}
	}
	for _, call := range s.windows {
		if reads.Has(call.result) {
			fail(call.at, sqlerr.WindowingError, "window functions are not allowed in GROUP BY")
		}
	}
}

// plan groups input, and rewrites all that is computed afterwards to read the groups.
func (g *grouping) plan(input plan.Node, inherited []plan.SortKey, list *targetList, having *plan.Expr) plan.Node {
	s := g.scope
	if s.readsWorkingTable && len(s.aggregates) > 0 {
		fail(s.aggregates[0].at, sqlerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
	}
	p := project(s.planSets(input, g.keys...))
	g.input = p.has
	for _, key := range g.keys {
		c := p.column(key)
		if slices.Contains(g.columns, c) { // equal outputs
			c = c.Twin()
			p.added.Define(c, key)
		}
		g.columns = append(g.columns, c)
	}
	for _, t := range list.targets {
		if number := slices.Index(g.targets, t); number >= 0 {
			t.expr = g.columns[number]
		} else {
			t.expr = g.rewrite(t.expr)
		}
	}
	*having = g.rewrite(*having)
	for _, call := range s.windows {
		call.rewrite(g.rewrite)
	}
	for _, call := range s.sets {
		if !call.planned {
			call.args = mapped(call.args, g.rewrite)
		}
	}
	calls := mapped(s.aggregates, func(call *aggregateCall) plan.AggregateCall {
		for _, direct := range call.args[:call.direct] {
			g.rewrite(direct)
		}
		return call.over(p, inherited)
	})
	return g.aggregate(p.node(), calls)
}

// rewrite puts the keys' columns in the place of their expressions. Constants stay constant in every set.
func (g *grouping) rewrite(e plan.Expr) plan.Expr {
	if is[*plan.Const](e) {
		return e
	}
	g.scope.spend(len(g.keys) / 64)
	if i := slices.IndexFunc(g.keys, func(key plan.Expr) bool { return plan.Equal(e, key) }); i >= 0 {
		return g.columns[i]
	}
	switch e := e.(type) {
	case *plan.Column:
		g.requireGrouped(e, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`)
	case *plan.Subquery:
		for _, c := range plan.Free(e.Plan).List() {
			g.requireGrouped(c, `subquery uses ungrouped column "%s" from outer query`)
		}
		if e.Kind == plan.AnySubquery {
			return &plan.Subquery{Kind: e.Kind, Plan: e.Plan, Value: g.rewrite(e.Value)}
		}
	}
	return plan.MapOperands(e, g.rewrite)
}

// requireGrouped makes a column of the input one more key, if it depends on those there are.
func (g *grouping) requireGrouped(c *plan.Column, message string) {
	if !g.input.Has(c) || slices.Contains(g.columns, c) {
		return
	}
	name, dependent := c.Name, false
	for _, r := range g.scope.relations {
		if i := slices.IndexFunc(r.fields, func(f *field) bool { return f.expr == c }); i >= 0 {
			name, dependent = cmp.Or(r.alias, "unnamed_subquery")+"."+r.fields[i].name, g.holdsKeyOf(r)
			break
		}
		if r.side != nil && r.side.present == c && g.holdsKeyOf(r) {
			dependent = true
		}
	}
	if !dependent {
		at, mentioned := g.scope.mentions[c]
		if !mentioned {
			at = nowhere
		}
		fail(at, sqlerr.GroupingError, message, name)
	}
	for i, set := range g.sets {
		g.sets[i] = append(set, len(g.keys))
	}
	g.keys, g.columns = append(g.keys, c), append(g.columns, c)
}

// holdsKeyOf reports whether every set has the whole primary key of a relation.
func (g *grouping) holdsKeyOf(r *relation) bool {
	if r.table == nil || len(r.table.Key) == 0 {
		return false
	}
	for _, id := range r.table.Key {
		i := slices.IndexFunc(r.fields, func(f *field) bool { return f.origin.Column == id })
		if i < 0 {
			return false
		}
		number := slices.Index(g.keys, r.fields[i].expr)
		if slices.ContainsFunc(g.sets, func(set []int) bool { return !slices.Contains(set, number) }) {
			return false
		}
	}
	return true
}
