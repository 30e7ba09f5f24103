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
			keys = append(keys, sortKey{e, s.orderOf(by, e)})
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
			if way := l.scope.orderOf(by, t.expr); !slices.ContainsFunc(order, func(key sortTarget) bool { return key.target == t }) {
				order = append(order, sortTarget{t, way, by.Node})
			}
		}
	}
	return order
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

// plan computes the targets, removes duplicates and sorts. As in PostgreSQL, set-returning calls come last
// if there is an order that does not depend on them, and so keep the order of their own rows.
func (l *targetList) plan(input plan.Node, order []sortTarget, d distinct) *query {
	s, keys := l.scope, slices.Concat(d.on, mapped(order, func(key sortTarget) *target { return key.target }))
	if len(order) == 0 || d.all || !s.needsSets(l.targets) || s.needsSets(keys) {
		q := l.project(s.planSets(input, l.exprs()...))
		if d.all {
			q.Root = &plan.Aggregate{Input: q.Root, Keys: q.Output}
		}
		q.Root, q.order = s.arrange(q.Root, order, d.on)
		return q
	}
	p := project(input)
	for _, t := range keys {
		t.column = p.column(t.expr)
	}
	for _, t := range keys {
		t.expr = t.column
	}
	sorted, _ := s.arrange(p.node(), order, d.on)
	q := l.project(s.planSets(sorted, l.exprs()...))
	q.order = planOrder(order)
	return q
}

func planOrder(order []sortTarget) []plan.SortKey {
	return mapped(order, func(key sortTarget) plan.SortKey { return plan.SortKey{Column: key.column, Order: key.order} })
}

// arrange keeps the first row for each value of DISTINCT ON, and sorts.
func (s *scope) arrange(input plan.Node, order []sortTarget, on []*target) (plan.Node, []plan.SortKey) {
	keys := planOrder(order)
	if len(on) > 0 {
		number := numbering("row_number")
		input = plan.Where(&plan.Window{
			Input:     input,
			Partition: mapped(on, func(t *target) *plan.Column { return t.column }),
			Order:     keys[min(len(on), len(keys)):],
			Funcs:     []plan.WindowCall{number},
		}, s.apply("<=", nowhere, number.Result, plan.Bigint(1)))
	}
	if len(keys) > 0 {
		input = &plan.Sort{Input: input, Keys: keys}
	}
	return input, keys
}
