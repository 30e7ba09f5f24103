package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/plan"
)

// aggregateCall is a call that waits for its level's grouping.
type aggregateCall struct {
	result   *plan.Column
	function *aggregate.Function
	args     []plan.Expr
	// direct counts the arguments that come before WITHIN GROUP, and are the same for a whole group.
	direct   int
	distinct bool
	filter   plan.Expr
	order    []sortKey
	at       int32
}

// intern adds a call to a level's list, unless the same call is there.
func intern[T any](calls *[]T, call T, same func(T) bool) T {
	if i := slices.IndexFunc(*calls, same); i >= 0 {
		return (*calls)[i]
	}
	if *calls = append(*calls, call); len(*calls) > maxCalls {
		fail(nowhere, sqlerr.StatementTooComplex, "a query can have at most %d aggregate, window or set-returning calls", maxCalls)
	}
	return call
}

// aggregateLevel runs bindArgs, and returns the level that the aggregate belongs to: the innermost one whose
// columns the arguments read.
func (s *scope) aggregateLevel(kind string, at int32, bindArgs func()) *scope {
	type counts struct{ references, aggregates int }
	var before []counts
	for level := s; level != nil; level = level.parent {
		before = append(before, counts{level.references, len(level.calls.aggregates)})
	}
	calls := s.calls
	s.inAggregate++
	bindArgs()
	s.inAggregate--
	owner, nested := s, before[0].aggregates
	for level, depth := s, 0; level != nil; level, depth = level.parent, depth+1 {
		if level.references > before[depth].references {
			owner, nested = level, before[depth].aggregates
			break
		}
	}
	switch {
	case len(owner.calls.aggregates) > nested:
		fail(owner.calls.aggregates[nested], sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case len(s.calls.aggregates) > len(calls.aggregates):
		fail(s.calls.aggregates[len(calls.aggregates)], sqlerr.GroupingError, "aggregate function calls cannot be nested")
	case len(s.calls.sets) > len(calls.sets):
		fail(s.calls.sets[len(calls.sets)], sqlerr.FeatureNotSupported, "aggregate function calls cannot contain set-returning function calls")
	case len(s.calls.windows) > len(calls.windows):
		fail(s.calls.windows[len(calls.windows)], sqlerr.GroupingError, "aggregate function calls cannot contain window function calls")
	case !owner.clause.aggregates:
		fail(at, sqlerr.GroupingError, "%s are not allowed in %s", kind, owner.clause.name)
	}
	owner.calls.aggregates = append(owner.calls.aggregates, at)
	return owner
}

func (s *scope) aggregateCall(name string, n *pg.FuncCall) plan.Expr {
	call := &aggregateCall{distinct: n.AggDistinct, at: n.Location}
	level := s.aggregateLevel("aggregate functions", n.Location, func() {
		if n.AggWithinGroup { // direct arguments are not aggregated
			s.inAggregate--
		}
		if call.args = s.arguments(name, n); n.AggWithinGroup {
			s.inAggregate++
		}
		call.order, call.filter = s.sortKeys(n.AggOrder), s.filter(n.AggFilter)
	})
	if n.AggWithinGroup {
		call.direct = len(call.args)
		for _, key := range call.order {
			call.args = append(call.args, key.expr)
		}
	}
	if call.function, call.args = s.resolveAggregate(name, n, call.args); n.AggDistinct {
		call.checkDistinct(n)
	}
	var only func(plan.Expr) plan.Expr
	call.filter, only = s.shield(call.filter, n.Location)
	copy(call.args[call.direct:], mapped(call.args[call.direct:], only))
	for i, key := range call.order {
		if n.AggWithinGroup {
			call.order[i].expr = call.args[call.direct+i]
		} else {
			call.order[i].expr = only(key.expr)
		}
	}
	call.result = plan.NewColumn(name, call.function.Result)
	s.spend(len(level.aggregates) / 16)
	return intern(&level.aggregates, call, call.same).result
}

func (call *aggregateCall) checkDistinct(n *pg.FuncCall) {
	for i, key := range call.order {
		if !slices.ContainsFunc(call.args, func(arg plan.Expr) bool { return plan.Equal(withoutRelabel(arg), withoutRelabel(key.expr)) }) {
			fail(location(nodeAt(n.AggOrder, i).GetSortBy().Node), sqlerr.InvalidColumnReference,
				"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
		}
	}
	for i, arg := range call.args {
		requireOperator("equality", arg.Type(), nodeAt(n.Args, i))
	}
}

// shield takes a call's FILTER, which may be nil. It returns that to use, and a function that keeps an argument
// from failing on the rows that are left out.
func (s *scope) shield(filter plan.Expr, at int32) (plan.Expr, func(plan.Expr) plan.Expr) {
	if filter == nil {
		return nil, func(arg plan.Expr) plan.Expr { return arg }
	}
	filter = s.once(filter, at)
	return filter, func(arg plan.Expr) plan.Expr {
		if !plan.CanFail(arg) {
			return arg
		}
		return plan.If(s.again(filter), arg, plan.Null(arg.Type()))
	}
}

func (s *scope) resolveAggregate(name string, n *pg.FuncCall, args []plan.Expr) (*aggregate.Function, []plan.Expr) {
	if argumentNames(n) != nil {
		fail(n.Location, sqlerr.FeatureNotSupported, "aggregates cannot use named arguments")
	}
	f, err := aggregate.Resolve(name, plan.Types(args))
	check(err, n.Location)
	switch {
	case f.OrderedSet && !n.AggWithinGroup:
		fail(n.Location, sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case f.OrderedSet && n.Over != nil:
		fail(n.Location, sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", name)
	case f.OrderedSet && len(n.AggOrder) != 1:
		fail(n.Location, sqlerr.UndefinedFunction, "ordered-set aggregate %s takes one ordering column", name)
	case !f.OrderedSet && n.AggWithinGroup:
		fail(n.Location, sqlerr.WrongObjectType, "%s is not an ordered-set aggregate, so it cannot have WITHIN GROUP", name)
	case len(args) == 0 && !n.AggStar:
		fail(n.Location, sqlerr.WrongObjectType, "%s(*) must be used to call a parameterless aggregate function", name)
	}
	return f, s.conform(args, f.Args)
}

func (s *scope) filter(node *pg.Node) plan.Expr {
	if node == nil {
		return nil
	}
	defer func(outer clause) { s.clause = outer }(s.clause)
	return s.condition(node, filterClause, "FILTER")
}

func (call *aggregateCall) same(other *aggregateCall) bool {
	return call.function == other.function && call.distinct == other.distinct && interchangeable(call.filter, other.filter) &&
		slices.EqualFunc(call.args, other.args, interchangeable) && sameOrder(call.order, other.order)
}

// over computes the call's inputs in p. With no order of its own, a call such as array_agg takes that of the
// sorted query that it reads, as it does in PostgreSQL.
func (call *aggregateCall) over(p *projection, inherited []plan.SortKey) plan.AggregateCall {
	planned := plan.AggregateCall{
		Result: call.result, Func: call.function, Args: p.columns(call.args),
		Distinct: call.distinct, Filter: p.optional(call.filter), Order: p.order(call.order),
	}
	switch {
	case !call.function.OrderSensitive:
	case call.distinct: // PostgreSQL finds duplicates by sorting
		for _, arg := range planned.Args {
			if !slices.ContainsFunc(planned.Order, func(key plan.SortKey) bool { return key.Column == arg }) {
				planned.Order = append(planned.Order, plan.SortKey{Column: arg})
			}
		}
	case len(planned.Order) == 0:
		planned.Order = inherited
	}
	return planned
}
