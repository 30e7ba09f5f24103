package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// groupingCall is a call of GROUPING.
type groupingCall struct {
	result *plan.Column
	args   []plan.Expr
	nodes  []*pg.Node
	at     int32
}

const maxGroupingArgs = 31

func (s *scope) groupingCall(n *pg.GroupingFunc) plan.Expr {
	if len(n.Args) > maxGroupingArgs {
		fail(n.Location, sqlerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArgs+1)
	}
	call := &groupingCall{result: plan.NewColumn("grouping", types.Int4.Type()), nodes: n.Args, at: n.Location}
	level := s.aggregateLevel("grouping operations", n.Location, func() { call.args = mapped(n.Args, s.typedExpr) })
	return intern(&level.groupings, call, func(other *groupingCall) bool { return slices.EqualFunc(call.args, other.args, plan.Equal) }).result
}

// value has a bit for each argument, set if the set lacks it.
func (call *groupingCall) value(keys []plan.Expr, set []int) plan.Expr {
	var mask int32
	for i, arg := range call.args {
		number := slices.IndexFunc(keys, func(key plan.Expr) bool { return plan.Equal(arg, key) })
		if number < 0 {
			fail(location(call.nodes[i]), sqlerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
		if mask <<= 1; !slices.Contains(set, number) {
			mask |= 1
		}
	}
	return integer(mask)
}

// aggregate yields the keys, the aggregates and the values of GROUPING. Several sets are a Union of Aggregates,
// each over its own reader or copy of the input. The Union then yields the very columns that one Aggregate
// would, so what reads them, subqueries included, need not change.
func (g *grouping) aggregate(input plan.Node, calls []plan.AggregateCall) plan.Node {
	s := g.scope
	whole := &plan.Aggregate{Input: input, Keys: g.columns, Funcs: calls}
	if len(g.sets) == 1 {
		p := project(whole)
		for _, call := range s.groupings {
			p.added.Define(call.result, call.value(g.keys, g.sets[0]))
		}
		return p.node()
	}
	needed := plan.Uses(whole).List()
	source, shared := plan.Clone(plan.Query{Root: input, Output: needed}), standsAlone(input)
	union := &plan.Union{Cols: slices.Concat(whole.Columns(), mapped(s.groupings, func(call *groupingCall) *plan.Column { return call.result }))}
	for _, set := range g.sets {
		s.spend(len(needed) + len(union.Cols))
		var reader plan.Query
		if shared {
			node := plan.Share("grouping", &source)
			reader = plan.Query{Root: node, Output: node.Cols}
		} else {
			s.spendOnPlan(input)
			reader = plan.Clone(source)
		}
		branch := g.aggregateBy(set, calls, reader, needed)
		union.Inputs, union.From = append(union.Inputs, branch), append(union.From, branch.Cols)
	}
	return union
}

// aggregateBy aggregates by one set. The outputs of reader stand for the needed columns.
func (g *grouping) aggregateBy(set []int, calls []plan.AggregateCall, reader plan.Query, needed []*plan.Column) *plan.Project {
	renaming := plan.Renaming{}
	for i, c := range needed {
		renaming[c] = reader.Output[i]
	}
	keys := mapped(set, func(number int) *plan.Column { return g.columns[number] })
	groups := plan.Mapper{Read: renaming.Column, Define: (*plan.Column).Twin}.Apply(&plan.Aggregate{Input: reader.Root, Keys: keys, Funcs: calls})
	branch := &plan.Project{Input: groups}
	for number, c := range g.columns {
		if slices.Contains(set, number) {
			branch.Add(renaming[c])
		} else {
			branch.Add(plan.Null(c.Type()))
		}
	}
	for _, result := range groups.Columns()[len(keys):] {
		branch.Add(result)
	}
	for _, call := range g.scope.groupings {
		branch.Add(call.value(g.keys, set))
	}
	return branch
}
