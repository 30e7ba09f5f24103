package bind

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// setCall is a call of a set-returning function that waits for its Expand node.
type setCall struct {
	function *function.Function
	args     []plan.Expr
	results  []*plan.Column
	// depth counts the calls nested in this one, in the longest chain. Calls of one depth run side by side.
	depth   int
	planned bool
}

func newSet(call *plan.Call) *setCall {
	set := &setCall{function: call.Func, args: call.Args}
	for _, c := range call.Func.Columns {
		set.results = append(set.results, plan.NewColumn(cmp.Or(c.Name, call.Func.Name), c.Type))
	}
	return set
}

func (set *setCall) fields() []*field {
	fields := make([]*field, len(set.results))
	for i, c := range set.results {
		fields[i] = &field{name: set.function.Columns[i].Name, expr: c}
	}
	return fields
}

func (set *setCall) over(p *projection) plan.ExpandCall {
	set.planned = true
	return plan.ExpandCall{Results: set.results, Func: set.function, Args: p.columns(set.args)}
}

// setResult returns what stands for a set-returning call in an expression.
func (s *scope) setResult(call *plan.Call, at int32) plan.Expr {
	if !s.clause.sets {
		fail(at, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", s.clause.name)
	}
	s.calls.sets = append(s.calls.sets, at)
	s.spend(len(s.sets) / 16)
	set, reads := newSet(call), plan.Reads(call.Args...)
	for _, inner := range s.sets {
		if reads.HasAny(inner.results) {
			set.depth = max(set.depth, inner.depth+1)
		}
	}
	set = intern(&s.sets, set, func(other *setCall) bool {
		return other.function == set.function && slices.EqualFunc(other.args, set.args, interchangeable)
	})
	if len(set.results) > 1 {
		return &record{fields: set.fields()}
	}
	return set.results[0]
}

// takeSet returns the call whose result is the value of a function in FROM, or nil if that returns no set.
// It is given the length of the call log from before the function was bound.
func (s *scope) takeSet(value plan.Expr, before int) *setCall {
	sets, calls := s.sets, s.calls.sets[before:]
	if s.sets = nil; len(calls) == 0 {
		return nil
	}
	if len(calls) > 1 || flatten(value)[0] != sets[0].results[0] {
		fail(calls[0], sqlerr.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
	}
	return sets[0]
}

// singleton returns a call that yields one value.
func (s *scope) singleton(e plan.Expr, at int32) *setCall {
	if e.Type().IsArray {
		unsupported(at, "a function that returns an array, in ROWS FROM or WITH ORDINALITY,")
	}
	return newSet(s.apply("unnest", at, s.apply(function.ArrayName, at, e)))
}

// forbidSets returns a function that fails if a set-returning function has since been called.
func (s *scope) forbidSets(construct string) func() {
	before := len(s.calls.sets)
	return func() {
		if len(s.calls.sets) > before {
			fail(s.calls.sets[before], sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct)
		}
	}
}

// needsSets reports whether targets read any call that is not yet in the plan.
func (s *scope) needsSets(targets []*target) bool {
	if len(s.sets) == 0 {
		return false
	}
	reads := plan.Reads(mapped(targets, func(t *target) plan.Expr { return t.expr })...)
	return slices.ContainsFunc(s.sets, func(set *setCall) bool { return !set.planned && reads.HasAny(set.results) })
}

// planSets expands input by the calls that the expressions need, and that are not yet in the plan.
func (s *scope) planSets(input plan.Node, exprs ...plan.Expr) plan.Node {
	if len(s.sets) == 0 {
		return input
	}
	reads := plan.Reads(exprs...)
	byDepth := map[int][]*setCall{}
	for _, set := range slices.Backward(s.sets) { // a call is listed after those in its arguments
		if !set.planned && reads.HasAny(set.results) {
			byDepth[set.depth] = append(byDepth[set.depth], set)
			reads.Add(plan.Reads(set.args...).List()...)
		}
	}
	for _, depth := range slices.Sorted(maps.Keys(byDepth)) {
		p := project(input)
		calls := mapped(byDepth[depth], func(set *setCall) plan.ExpandCall { return set.over(p) })
		input = &plan.Expand{Input: p.node(), Funcs: calls}
	}
	return input
}
