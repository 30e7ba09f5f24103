package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// sortKey orders by an expression.
type sortKey struct {
	expr plan.Expr
	column.Order
}

// sortTarget orders by a target.
type sortTarget struct {
	*target
	order column.Order
	item  *pg.Node
}

func direction(by *pg.SortBy) column.Order {
	descending := by.SortbyDir == pg.SortByDir_SORTBY_DESC
	if by.SortbyDir == pg.SortByDir_SORTBY_USING {
		operator := builtinName(by.UseOp)
		if descending = operator == ">"; !descending && operator != "<" {
			fail(by.Location, sqlerr.WrongObjectType, "operator %s is not a valid ordering operator", operator)
		}
	}
	nullsFirst := by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST || descending && by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return column.Order{Descending: descending, NullsFirst: nullsFirst}
}

// requireOperator refuses a type that cannot be compared. The purpose is ordering or equality.
func requireOperator(purpose string, t types.Type, node *pg.Node) {
	if !function.Orderable(t) {
		fail(location(node), sqlerr.UndefinedFunction, "could not identify an %s operator for type %s", purpose, t.Base())
	}
}

// sortKeys binds the ORDER BY of an aggregate or a window, which holds only expressions.
func (s *scope) sortKeys(items []*pg.Node) (keys []sortKey) {
	for _, item := range items {
		by := item.GetSortBy()
		for _, e := range flatten(s.value(by.Node)) {
			e = s.typed(e)
			requireOperator("ordering", e.Type(), by.Node)
			keys = append(keys, sortKey{e, direction(by)})
		}
		checkTargetCount(len(keys))
	}
	return keys
}

func sameOrder(a, b []sortKey) bool {
	return slices.EqualFunc(a, b, func(a, b sortKey) bool { return a.Order == b.Order && interchangeable(a.expr, b.expr) })
}

func renameOrder(renaming plan.Renaming, keys []plan.SortKey) []plan.SortKey {
	return mapped(keys, func(key plan.SortKey) plan.SortKey {
		return plan.SortKey{Column: renaming.Column(key.Column), Order: key.Order}
	})
}

func (l *targetList) orderBy(items []*pg.Node) (order []sortTarget) {
	l.scope.clause = targetClause
	for _, item := range items {
		by := item.GetSortBy()
		for _, t := range l.find(by.Node, "ORDER BY") {
			requireOperator("ordering", t.expr.Type(), by.Node)
			if way := direction(by); !slices.ContainsFunc(order, func(key sortTarget) bool { return key.target == t }) {
				order = append(order, sortTarget{t, way, by.Node})
			}
		}
	}
	return order
}

func planOrder(order []sortTarget) []plan.SortKey {
	return mapped(order, func(key sortTarget) plan.SortKey { return plan.SortKey{Column: key.column, Order: key.order} })
}

// distinct is DISTINCT or DISTINCT ON. The zero value is neither.
type distinct struct {
	all bool
	on  []*target
}

func (l *targetList) distinct(items []*pg.Node, order []sortTarget) distinct {
	l.scope.clause = targetClause
	switch {
	case len(items) == 0:
		return distinct{}
	case items[0].GetNode() != nil:
		return l.distinctOn(items, order)
	case l.outputs == 0:
		fail(nowhere, sqlerr.SyntaxError, "SELECT DISTINCT must have at least one column")
	}
	for _, key := range order {
		if !slices.Contains(l.targets[:l.outputs], key.target) {
			fail(location(key.item), sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	for _, t := range l.targets[:l.outputs] {
		t.expr = l.scope.typed(scalar(t.expr, t.node))
		requireOperator("equality", t.expr.Type(), t.node)
	}
	return distinct{all: true}
}

func (l *targetList) distinctOn(items []*pg.Node, order []sortTarget) (d distinct) {
	var nodes []*pg.Node
	for _, item := range items {
		for _, t := range l.find(item, "DISTINCT ON") {
			if requireOperator("equality", t.expr.Type(), item); !slices.Contains(d.on, t) {
				d.on, nodes = append(d.on, t), append(nodes, item)
			}
		}
	}
	leading := slices.IndexFunc(order, func(key sortTarget) bool { return !slices.Contains(d.on, key.target) })
	for i, t := range d.on {
		if leading >= 0 && !slices.ContainsFunc(order[:leading], func(key sortTarget) bool { return key.target == t }) {
			fail(location(nodes[i]), sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
	return d
}

func (d distinct) plan(s *scope, q *query) plan.Node {
	switch {
	case d.all:
		return &plan.Aggregate{Input: q.Root, Keys: q.Output}
	case d.on == nil:
		return q.Root
	}
	number := numbering("row_number")
	window := &plan.Window{
		Input:     q.Root,
		Partition: mapped(d.on, func(t *target) *plan.Column { return t.column }),
		Order:     q.order[min(len(d.on), len(q.order)):],
		Funcs:     []plan.WindowCall{number},
	}
	return plan.Where(window, s.apply("<=", nowhere, number.Result, plan.Bigint(1)))
}
