package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
)

// windowCall is a call that waits for its Window node.
type windowCall struct {
	result    *plan.Column
	name      string
	aggregate *aggregate.Function
	args      []plan.Expr
	filter    plan.Expr
	over      *pg.WindowDef
	spec      windowSpec
	at        int32
}

// windowSpec is a bound OVER clause.
type windowSpec struct {
	partition []plan.Expr
	order     []sortKey
	frame     plan.Frame
	framed    bool
}

// windowFunction describes a function that is not an aggregate.
type windowFunction struct {
	// result is Unknown for the type of the first argument.
	result types.Kind
	// params has a letter for each: v for a value, and i for an integer. The first required are not optional.
	params   string
	required int
	// positional says that the function depends on the order of rows, and not on which are peers.
	positional bool
}

var windowFunctions = map[string]windowFunction{
	"row_number":   {types.Int8, "", 0, true},
	"rank":         {types.Int8, "", 0, false},
	"dense_rank":   {types.Int8, "", 0, false},
	"percent_rank": {types.Float8, "", 0, false},
	"cume_dist":    {types.Float8, "", 0, false},
	"ntile":        {types.Int4, "i", 1, true},
	"lag":          {types.Unknown, "viv", 1, true},
	"lead":         {types.Unknown, "viv", 1, true},
	"first_value":  {types.Unknown, "v", 1, false},
	"last_value":   {types.Unknown, "v", 1, false},
	"nth_value":    {types.Unknown, "vi", 2, false},
}

func numbering(name string) plan.WindowCall {
	return plan.WindowCall{Result: plan.NewColumn(name, types.Int8.Type()), Name: name, Frame: plan.Frame{End: plan.FrameBound{Kind: plan.CurrentRow}}}
}

func (s *scope) windowCall(name string, n *pg.FuncCall) plan.Expr {
	before := s.calls
	call := &windowCall{name: name, args: s.arguments(name, n), filter: s.filter(n.AggFilter), over: n.Over, at: n.Location}
	f, isWindowFunction := windowFunctions[name]
	switch {
	case n.AggWithinGroup:
		unsupported(n.Location, "OVER with WITHIN GROUP")
	case isWindowFunction && f.params == "" && !f.positional && len(call.args) > 0:
		fail(n.Location, sqlerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case isWindowFunction:
		call.result = plan.NewColumn(name, s.resolveWindowFunction(call, f))
	default:
		call.aggregate, call.args = s.resolveAggregate(name, n, call.args)
		call.result = plan.NewColumn(name, call.aggregate.Result)
	}
	switch {
	case n.AggDistinct:
		fail(n.Location, sqlerr.FeatureNotSupported, "DISTINCT is not implemented for window functions")
	case len(n.AggOrder) > 0:
		fail(n.Location, sqlerr.FeatureNotSupported, "aggregate ORDER BY is not implemented for window functions")
	case isWindowFunction && call.filter != nil:
		fail(n.Location, sqlerr.FeatureNotSupported, "FILTER is not implemented for non-aggregate window functions")
	case len(s.calls.sets) > len(before.sets):
		fail(s.calls.sets[len(before.sets)], sqlerr.FeatureNotSupported, "window function calls cannot contain set-returning function calls")
	case len(s.calls.windows) > len(before.windows):
		fail(s.calls.windows[len(before.windows)], sqlerr.WindowingError, "window function calls cannot be nested")
	case !s.clause.windows:
		fail(n.Location, sqlerr.WindowingError, "window functions are not allowed in %s", s.clause.name)
	}
	filter, only := s.shield(call.filter, n.Location)
	call.filter, call.args = filter, mapped(call.args, only)
	s.calls.windows = append(s.calls.windows, n.Location)
	s.spend(len(s.windows))
	return intern(&s.windows, call, call.same).result
}

func (call *windowCall) same(other *windowCall) bool {
	return call.name == other.name && interchangeable(call.filter, other.filter) &&
		slices.EqualFunc(call.args, other.args, interchangeable) && parse.Alike(call.over, other.over)
}

// resolveWindowFunction casts a call's arguments, and returns its type.
func (s *scope) resolveWindowFunction(call *windowCall, f windowFunction) types.Type {
	fits := f.required <= len(call.args) && len(call.args) <= len(f.params)
	wanted, values := plan.Types(call.args), []types.Type(nil)
	for i := 0; fits && i < len(wanted); i++ {
		if f.params[i] == 'v' {
			values = append(values, wanted[i])
		} else {
			fits, wanted[i] = function.CanCast(wanted[i], types.Int4.Type(), function.Implicit), types.Int4.Type()
		}
	}
	result := f.result.Type()
	if fits && len(values) > 0 {
		if len(values) == 1 && values[0].Kind == types.Unknown {
			fail(nowhere, sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
		}
		var err error
		result, err = function.CommonType(call.name, values)
		if fits = err == nil; result.Kind != types.Char {
			result = result.Base()
		}
	}
	if !fits {
		undefinedFunction(call.name, call.args, call.at)
	}
	for i, arg := range call.args {
		if f.params[i] == 'v' {
			wanted[i] = result
		}
		call.args[i] = s.cast(arg, wanted[i], function.Implicit)
	}
	return result
}

// resolveWindows binds the WINDOW clause, and then each call's OVER.
func (s *scope) resolveWindows(definitions []*pg.Node) {
	named := map[string]windowSpec{}
	for _, node := range definitions {
		definition := node.GetWindowDef()
		if _, taken := named[definition.Name]; taken {
			fail(definition.Location, sqlerr.WindowingError, `window "%s" is already defined`, definition.Name)
		}
		named[definition.Name] = s.windowSpec(definition, named)
	}
	for _, call := range s.windows {
		if call.over.Name != "" {
			call.spec = namedWindow(named, call.over.Name, call.over.Location)
		} else {
			call.spec = s.windowSpec(call.over, named)
		}
	}
}

func namedWindow(named map[string]windowSpec, name string, at int32) windowSpec {
	spec, ok := named[name]
	if !ok {
		fail(at, sqlerr.UndefinedObject, `window "%s" does not exist`, name)
	}
	return spec
}

func (s *scope) windowSpec(n *pg.WindowDef, named map[string]windowSpec) (spec windowSpec) {
	if n.Refname != "" {
		switch spec = namedWindow(named, n.Refname, n.Location); {
		case len(n.PartitionClause) > 0:
			fail(n.Location, sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, n.Refname)
		case len(n.OrderClause) > 0 && len(spec.order) > 0:
			fail(n.Location, sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, n.Refname)
		case spec.framed:
			fail(n.Location, sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, n.Refname)
		}
	}
	s.clause = windowClause
	spec.order = slices.Concat(spec.order, s.sortKeys(n.OrderClause))
	for _, node := range n.PartitionClause {
		for _, e := range flatten(s.value(node)) {
			e = s.typed(e)
			requireOperator("equality", e.Type(), node)
			spec.partition = append(spec.partition, e)
		}
		checkTargetCount(len(spec.partition))
	}
	s.frame(&spec, n)
	return spec
}

func (call *windowCall) rewrite(f func(plan.Expr) plan.Expr) {
	call.args, call.spec.partition = mapped(call.args, f), mapped(call.spec.partition, f)
	call.spec.order = mapped(call.spec.order, func(key sortKey) sortKey { return sortKey{f(key.expr), key.Order} })
	if call.filter != nil {
		call.filter = f(call.filter)
	}
}

// planWindows stacks a Window for each distinct partitioning and order. With no order of its own, a call such
// as row_number takes that of the sorted query that it reads, as it does in PostgreSQL.
func (s *scope) planWindows(input plan.Node, inherited []plan.SortKey) plan.Node {
	if len(s.windows) == 0 {
		return input
	}
	for _, call := range s.windows {
		keys := mapped(call.spec.order, func(key sortKey) plan.Expr { return key.expr })
		input = s.planSets(input, slices.Concat(call.spec.partition, keys)...)
	}
	p := project(input)
	var nodes []*plan.Window
	for _, call := range s.windows {
		node := &plan.Window{Partition: plan.SetOf(p.columns(call.spec.partition)...).List(), Order: p.order(call.spec.order)}
		if len(node.Order) == 0 && windowFunctions[call.name].positional {
			node.Order = inherited
		}
		node = intern(&nodes, node, func(other *plan.Window) bool {
			return slices.Equal(node.Partition, other.Partition) && slices.Equal(node.Order, other.Order)
		})
		node.Funcs = append(node.Funcs, plan.WindowCall{
			Result: call.result, Name: call.name, Aggregate: call.aggregate,
			Args: p.columns(call.args), Filter: p.optional(call.filter), Frame: call.spec.frame,
		})
	}
	input = p.node()
	for _, node := range nodes {
		node.Input, input = input, node
	}
	return input
}
