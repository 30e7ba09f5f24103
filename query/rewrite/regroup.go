package rewrite

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// regroup answers an aggregate from a dynamic table that groups the same rows at least as finely, or returns nil. The
// query's keys, and any conditions that it adds, must be computable from the table's keys.
func (d *definition) regroup(query *leaf) (answer plan.Node) {
	stored := d.leaves[0]
	grouping, ok := stored.Node.(*plan.Aggregate)
	wanted := query.Node.(*plan.Aggregate)
	// With no keys the table has a row even for no input, which a query with keys must not see.
	if !ok || len(d.leaves) > 1 || len(d.conds) > 0 || len(grouping.Keys) == 0 && len(wanted.Keys) > 0 {
		return nil
	}
	matchBlocks(query.inputs[0], stored.inputs[0], plan.Renaming{}, func(names plan.Renaming, extra []plan.Expr) bool {
		r := d.newRollUp(grouping, stored.inputs[0])
		r.value = func(c *plan.Column) plan.Expr { return names.Expr(query.inputs[0].resolve(c)) }
		answer = r.answer(wanted, extra)
		return answer != nil
	})
	return answer
}

// rollUp builds an aggregate over a dynamic table's groups.
type rollUp struct {
	table *plan.Scan
	// keys has the table's keys, and calls its aggregates, over the leaves of the stored aggregate's input.
	keys  stock
	calls []storedCall
	// value returns a column of the query's input over those leaves.
	value func(*plan.Column) plan.Expr

	input     *plan.Project
	aggregate *plan.Aggregate
	// fine says that each of the table's groups is one of the query's, so that nothing is left to aggregate.
	fine bool
}

type storedCall struct {
	name     string
	distinct bool
	// operands has the arguments, then any FILTER.
	operands []plan.Expr
	filtered bool
	column   *plan.Column
}

func (d *definition) newRollUp(grouping *plan.Aggregate, input *block) *rollUp {
	r := &rollUp{table: d.scan(), keys: stock{equalities: input.conds}, fine: true}
	for _, key := range grouping.Keys {
		// Where equal keys can differ, a group's one key does not speak for its rows.
		if i := plan.Index(d.outputs, key); i >= 0 && plan.EqualMeansIdentical(key.Type()) {
			r.keys.values, r.keys.columns = append(r.keys.values, input.resolve(key)), append(r.keys.columns, r.table.Cols[i])
		} else {
			r.fine = false
		}
	}
	for _, f := range grouping.Funcs {
		if i := plan.Index(d.outputs, f.Result); i >= 0 && repeatable(f) && len(f.Order) == 0 {
			r.calls = append(r.calls, storedCall{f.Func.Name, f.Distinct, input.resolveAll(plan.Exprs(operandsOf(f))), f.Filter != nil, r.table.Cols[i]})
		}
	}
	return r
}

func operandsOf(f plan.AggregateCall) []*plan.Column {
	if f.Filter == nil {
		return f.Args
	}
	return append(slices.Clip(f.Args), f.Filter)
}

func (r *rollUp) values(columns []*plan.Column) []plan.Expr {
	values := make([]plan.Expr, len(columns))
	for i, c := range columns {
		values[i] = r.value(c)
	}
	return values
}

func (r *rollUp) answer(wanted *plan.Aggregate, extra []plan.Expr) plan.Node {
	conds, hasConds := r.keys.express(extra...)
	keys, hasKeys := r.keys.express(r.values(wanted.Keys)...)
	if !hasConds || !hasKeys {
		return nil
	}
	unused := func(c *plan.Column) bool { return plan.Index(keys, c) < 0 }
	fine := r.fine && !slices.ContainsFunc(r.keys.columns, unused) && (len(keys) > 0 || len(conds) == 0)
	for _, r.fine = range []bool{fine, false} {
		r.input = plan.Extend(plan.Where(r.table, conds...))
		for i, key := range wanted.Keys {
			r.input.Define(key, keys[i])
		}
		r.aggregate = &plan.Aggregate{Input: r.input, Keys: wanted.Keys}
		result := plan.Keep(r.aggregate, wanted.Keys...)
		if r.fine {
			result.Input = r.input
		}
		for _, f := range wanted.Funcs {
			if value := r.call(f); value != nil {
				result.Define(f.Result, plan.CastTo(value, f.Result.Type()))
			}
		}
		if len(result.Cols) == len(wanted.Columns()) {
			return result
		}
	}
	return nil
}

// combiners has, for each aggregate whose results can be aggregated again, the aggregate that does it.
var combiners = map[string]string{
	"count": "sum", "sum": "sum", "min": "min", "max": "max", "bool_and": "bool_and", "every": "bool_and", "bool_or": "bool_or",
	"bit_and": "bit_and", "bit_or": "bit_or", "bit_xor": "bit_xor",
}

// call returns the value of one of the query's aggregates, or nil.
func (r *rollUp) call(f plan.AggregateCall) plan.Expr {
	if len(f.Order) > 0 || !repeatable(f) {
		return nil
	}
	if value := r.combined(f.Func.Name, f); value != nil {
		return value
	}
	if f.Func.Name == "avg" && f.Func.Result.Is(types.Numeric) {
		if sum, count := r.combined("sum", f), r.combined("count", f); sum != nil && count != nil {
			return plan.Apply("/", plan.CastTo(sum, types.Numeric.Type()), count)
		}
	}
	// An aggregate that ignores repeats gives the same over the groups' keys as over their rows.
	operands, ok := r.keys.express(r.values(operandsOf(f))...)
	if !ok || r.fine || len(r.keys.columns) == 0 || !f.Distinct && f.Func.Name != "min" && f.Func.Name != "max" {
		return nil
	}
	again := plan.AggregateCall{Result: f.Result.Twin(), Func: f.Func, Distinct: f.Distinct}
	for i, operand := range operands {
		if i < len(f.Args) {
			again.Args = append(again.Args, r.input.Add(operand))
		} else {
			again.Filter = r.input.Add(operand)
		}
	}
	r.aggregate.Funcs = append(r.aggregate.Funcs, again)
	return again.Result
}

// combined returns the aggregate with the name over the arguments of f, from a column of the table, or nil.
func (r *rollUp) combined(name string, f plan.AggregateCall) plan.Expr {
	operands := r.values(operandsOf(f))
	i := slices.IndexFunc(r.calls, func(c storedCall) bool {
		return c.name == name && c.distinct == f.Distinct && c.filtered == (f.Filter != nil) && slices.EqualFunc(c.operands, operands, plan.Equal)
	})
	switch {
	case i >= 0 && r.fine:
		return r.calls[i].column
	case i < 0 || f.Distinct || combiners[name] == "":
		return nil
	}
	var value plan.Expr = r.aggregate.Add(combiners[name], r.calls[i].column)
	if name == "count" {
		value = plan.OrElse(plan.CastTo(value, types.Int8.Type()), plan.Bigint(0))
	}
	return value
}
