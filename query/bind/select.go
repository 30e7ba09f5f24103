package bind

import (
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

// query is a bound SELECT, VALUES or set operation. Its outputs are distinct columns, and its root may yield
// more.
type query struct {
	plan.Query
	// fields has one for each output. Its expression is that output, unless the role allows otherwise.
	fields []*field
	// nodes has the expression that gave each output, for the locations of errors.
	nodes []*pg.Node
	order []plan.SortKey
}

// role says what a query's outputs may be besides values of a known type.
type role uint8

const (
	asValues    role = iota
	asStatement      // as asValues, at the top of a statement
	asTable          // in FROM, where a row can be taken apart later
	asOperand        // of a set operation or INSERT, which gives untyped literals and parameters their type
)

func (q *query) names() []string { return mapped(q.fields, func(f *field) string { return f.name }) }

// derive returns a query with the names of q over other columns.
func (q *query) derive(root plan.Node, output []*plan.Column) *query {
	derived := &query{Query: plan.Query{Root: root, Output: output}, nodes: q.nodes}
	for i, f := range q.fields {
		derived.fields = append(derived.fields, &field{name: f.name, expr: output[i]})
	}
	return derived
}

// query binds a query at a new level below s.
func (s *scope) query(stmt *pg.SelectStmt, role role) *query {
	s = s.child()
	s.spend(1)
	s.with(stmt.WithClause)
	switch {
	case stmt.IntoClause != nil:
		unsupported(stmt.IntoClause.Rel.Location, "SELECT ... INTO")
	case len(stmt.ValuesLists) > 0:
		return s.orderResult(stmt, s.values(stmt.ValuesLists))
	case stmt.Op != pg.SetOperation_SETOP_NONE:
		return s.setOperation(stmt)
	}
	from := s.from(nil, stmt.FromClause)
	list := s.targets(stmt.TargetList, role)
	s.lifts = role == asStatement && len(s.relations) == 1 && len(s.aggregates) == 0 && len(stmt.GroupClause) == 0
	from.node = s.where(from.node, stmt.WhereClause)
	s.lifts = false
	return s.complete(stmt, from, list)
}

func (s *scope) where(input plan.Node, cond *pg.Node) plan.Node {
	if cond == nil {
		return input
	}
	condition := s.condition(cond, whereClause, "WHERE")
	if s.searches != nil {
		return plan.Where(input, s.preFilter(input, condition)...)
	}
	return plan.Where(input, condition)
}

// hasResultClauses reports whether there are any of the clauses that may follow VALUES or a set operation.
func hasResultClauses(stmt *pg.SelectStmt) bool {
	return len(stmt.SortClause) > 0 || stmt.LimitCount != nil || stmt.LimitOffset != nil || len(stmt.LockingClause) > 0
}

// orderResult applies the ORDER BY and LIMIT of VALUES or a set operation.
func (s *scope) orderResult(stmt *pg.SelectStmt, q *query) *query {
	if !hasResultClauses(stmt) {
		return q
	}
	s.visible = namespace{fields: q.fields}
	list := &targetList{scope: s, outputs: len(q.fields), closed: stmt.Op != pg.SetOperation_SETOP_NONE}
	for i, f := range q.fields {
		list.add(&target{field: *f, node: q.nodes[i]})
	}
	return s.complete(stmt, &fromItem{node: q.Root}, list)
}

// complete binds the clauses that follow WHERE, and stacks their nodes in the order in which they act.
func (s *scope) complete(stmt *pg.SelectStmt, from *fromItem, list *targetList) *query {
	if len(stmt.LockingClause) > 0 {
		unsupported(nowhere, "FOR UPDATE or FOR SHARE")
	}
	var having plan.Expr = plan.Bool(true)
	if stmt.HavingClause != nil {
		having = s.condition(stmt.HavingClause, havingClause, "HAVING")
	}
	order := list.orderBy(stmt.SortClause)
	groups := s.groupBy(stmt, list)
	distinct := list.distinct(stmt.DistinctClause, order)
	s.resolveWindows(stmt.WindowClause)
	limit := s.limit(stmt)
	s.completeFrom()

	node, inherited := from.node, from.order
	if len(stmt.GroupClause) > 0 || stmt.HavingClause != nil || len(s.calls.aggregates) > 0 {
		node = groups.plan(node, inherited, list, &having)
		node, inherited = plan.Where(node, having), nil
	}
	node = s.planWindows(node, inherited)
	q := list.plan(node, order, distinct)
	q.Root = limit.plan(s, q.Root, q.order)
	return q
}

// values binds a VALUES list that is not the source of an INSERT.
func (s *scope) values(lists []*pg.Node) *query {
	s.clause = valuesClause
	first := lists[0].GetList().Items
	node := new(plan.Values)
	for _, list := range lists {
		row := s.exprList(list.GetList().Items)
		if node.Rows = append(node.Rows, row); len(row) != len(node.Rows[0]) {
			fail(location(list.GetList().Items[0]), sqlerr.SyntaxError, "VALUES lists must all be the same length")
		}
	}
	checkTargetCount(len(node.Rows[0]))
	q := &query{}
	for i := range node.Rows[0] {
		cells := s.unify("VALUES", mapped(node.Rows, func(row []plan.Expr) plan.Expr { return row[i] }),
			mapped(lists, func(list *pg.Node) *pg.Node { return nodeAt(list.GetList().Items, i) }))
		for r, cell := range cells {
			node.Rows[r][i] = cell
		}
		c := plan.NewColumn("column"+strconv.Itoa(i+1), cells[0].Type())
		node.Cols, q.fields, q.nodes = append(node.Cols, c), append(q.fields, &field{name: c.Name, expr: c}), append(q.nodes, nodeAt(first, i))
	}
	q.Query = plan.Query{Root: node, Output: node.Cols}
	return q
}

// nodeAt returns the node that gave an expression, as near as can be told once stars have been expanded.
func nodeAt(nodes []*pg.Node, i int) *pg.Node {
	if len(nodes) == 0 {
		return nil
	}
	return nodes[min(i, len(nodes)-1)]
}
