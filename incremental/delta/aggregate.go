package delta

import (
	"slices"

	"github.com/tarndb/tarn/incremental/tally"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/plan"
)

// recipe computes an aggregate's result from accumulators over its argument, which is NULL where FILTER rejects a row.
type recipe struct {
	// takes reports whether the recipe serves an argument type. Nil takes all.
	takes func(types.Type) bool
	// seeks says that the recipe uses an extreme, for which DISTINCT makes no difference.
	seeks bool
	build func(b *accumulatorBuilder, f *aggregate.Function, source int, arg plan.Expr) plan.Expr
}

// recipes has the aggregates that accumulate. A grouping with any other is recomputed for the groups that change.
var recipes map[string]recipe

func init() {
	spread := recipe{takes: isExact, build: (*accumulatorBuilder).spread}
	every := recipe{build: (*accumulatorBuilder).logic}
	recipes = map[string]recipe{
		"count": {build: func(b *accumulatorBuilder, _ *aggregate.Function, source int, arg plan.Expr) plan.Expr {
			if plan.IsBool(arg, true) {
				return b.count(source, arg)
			}
			return b.count(source, plan.NotNull(arg))
		}},
		"sum": {takes: isNumber, build: (*accumulatorBuilder).sum}, "avg": {takes: isNumber, build: (*accumulatorBuilder).sum},
		"min": {seeks: true, build: (*accumulatorBuilder).extreme}, "max": {seeks: true, build: (*accumulatorBuilder).extreme},
		"bool_and": every, "every": every, "bool_or": every,
		"var_pop": spread, "var_samp": spread, "variance": spread, "stddev_pop": spread, "stddev_samp": spread, "stddev": spread,
	}
}

func isExact(t types.Type) bool {
	return t.Is(types.Int2) || t.Is(types.Int4) || t.Is(types.Int8) || t.Is(types.Numeric)
}

func isNumber(t types.Type) bool { return isExact(t) || t.Is(types.Float4) || t.Is(types.Float8) }

func accumulates(n *plan.Aggregate) bool {
	return !slices.ContainsFunc(n.Funcs, func(f plan.AggregateCall) bool {
		r, ok := recipes[f.Func.Name]
		return !ok || r.takes != nil && !r.takes(f.Args[0].Type())
	})
}

// accumulatorBuilder gives an accumulation the sources and accumulators that its aggregates need, each once.
type accumulatorBuilder struct {
	*compiler
	*accumulation
	// seekable is a stored table of the input, if an extreme needs one.
	seekable *table
	// sumsDistinct says that distinct values are added up, so that their scales show.
	sumsDistinct bool
}

func (b *accumulatorBuilder) addInput(input relation, funcs []plan.AggregateCall) {
	args := make([]plan.Expr, len(funcs))
	var sought []plan.Expr
	for i, f := range funcs {
		b.sumsDistinct = b.sumsDistinct || f.Distinct && recipes[f.Func.Name].takes != nil
		args[i] = plan.Bool(true)
		if len(f.Args) > 0 {
			args[i] = f.Args[0]
		}
		if f.Filter != nil {
			args[i] = plan.If(f.Filter, args[i], plan.Null(args[i].Type()))
		}
		if recipes[f.Func.Name].seeks {
			var columns []*plan.Column
			input, columns = extended(input, args[i])
			args[i], sought = columns[0], append(sought, columns[0])
		}
	}
	if len(sought) > 0 && !grows(input) {
		if b.seekable = tableUnder(input); b.seekable == nil || !columnSet(b.seekable).HasAll(joined(b.keys, plan.Reads(sought...).List())) {
			b.seekable = b.materialize(input, plan.SetOf(joined(b.keys, plan.Reads(args...).List())...))
			input = b.seekable
		}
	}
	b.sources = []relation{input}
	b.count(0, plan.Bool(true))
	distinct := map[int]plan.Expr{}
	for i, f := range funcs {
		r, source, arg := recipes[f.Func.Name], 0, args[i]
		if f.Distinct && !r.seeks {
			source, arg = b.distinct(arg, distinct)
		}
		b.finish[0].Define(f.Result, r.build(b, f.Func, source, arg))
	}
}

// distinct returns the source that has each value of arg once for each group, and its column for them. Known has the
// argument of each such source so far.
func (b *accumulatorBuilder) distinct(arg plan.Expr, known map[int]plan.Expr) (int, plan.Expr) {
	source := 1
	for source < len(b.sources) && !plan.Equal(known[source], arg) {
		source++
	}
	if source == len(b.sources) {
		project := plan.Keep(nil, b.keys...)
		project.Define(plan.NewColumn("value", arg.Type()), arg)
		values := projected(filtered(b.sources[0], []plan.Expr{plan.NotNull(arg)}), project)
		var shown []*plan.Column
		if b.sumsDistinct {
			shown = project.Cols[len(b.keys):]
		}
		b.sources = append(b.sources, b.accumulate(values, &plan.Aggregate{Keys: project.Cols}, nil, shown...).read(project.Cols))
		known[source] = arg
	}
	return source, b.sources[source].columns()[len(b.keys)]
}

// slotFor returns the state of the accumulator with the name for an argument, adding the one that build gives if need be.
func (b *accumulatorBuilder) slotFor(name string, t types.Type, source int, arg plan.Expr, build func(slot) accumulator) plan.Expr {
	for _, acc := range b.accumulators {
		if s := acc.held(); s.column.Name == name && s.source == source && plan.Equal(s.arg, arg) {
			return s.column
		}
	}
	s := slot{column: plan.NewColumn(name, t), source: source, arg: arg}
	b.accumulators = append(b.accumulators, build(s))
	return s.column
}

func (b *accumulatorBuilder) count(source int, cond plan.Expr) plan.Expr {
	return b.slotFor("count", types.Int8.Type(), source, cond, func(s slot) accumulator { return counter{s} })
}

// tally returns the sum of arg and the number of its values.
func (b *accumulatorBuilder) tally(source int, arg plan.Expr) (sum, count plan.Expr) {
	state := []plan.Expr{b.slotFor("tally", tally.Type, source, arg, func(s slot) accumulator { return summer{s} })}
	total := tally.Sum
	if !isExact(arg.Type()) {
		total = tally.FloatSum
	}
	return &plan.Call{Func: total, Args: state}, &plan.Call{Func: tally.Count, Args: state}
}

func (b *accumulatorBuilder) sum(f *aggregate.Function, source int, arg plan.Expr) plan.Expr {
	sum, count := b.tally(source, arg)
	if f.Name == "avg" {
		if !isExact(arg.Type()) {
			sum = plan.Apply("+", sum, integer(0)) // an average is never -0
		}
		return plan.Apply("/", sum, count)
	}
	return plan.CastTo(sum, f.Result)
}

func (b *accumulatorBuilder) spread(f *aggregate.Function, source int, arg plan.Expr) plan.Expr {
	sum, count := b.tally(source, arg)
	wide := plan.CastTo(arg, types.Numeric.Type())
	squares, _ := b.tally(source, plan.Apply("*", wide, wide))
	return fromPartial(f, sum, count, squares, count)
}

func (b *accumulatorBuilder) logic(f *aggregate.Function, source int, arg plan.Expr) plan.Expr {
	values, trues := b.count(source, plan.NotNull(arg)), b.count(source, arg)
	result := plan.Apply("=", trues, values)
	if f.Name == "bool_or" {
		result = plan.Apply(">", trues, plan.Bigint(0))
	}
	return plan.If(plan.Apply(">", values, plan.Bigint(0)), result, plan.Null(f.Result))
}

func (b *accumulatorBuilder) extreme(f *aggregate.Function, source int, arg plan.Expr) plan.Expr {
	return b.slotFor(f.Name, f.Result, source, arg, func(s slot) accumulator {
		return extreme{slot: s, greatest: f.Name == "max", input: b.seekable, keys: b.keys}
	})
}

// fromPartial returns the result that an aggregate gives for an exported state.
func fromPartial(f *aggregate.Function, partial ...plan.Expr) plan.Expr {
	finish := &function.Function{Name: f.Name + "_of_sums", Args: f.Partial, Result: f.Result}
	finish.NewKernel = func() function.Kernel {
		out := column.New(f.Result)
		var groups []uint32
		return function.OnceForConstants(finish, func(env *function.Env, args []*column.Vector, n int) (*column.Vector, error) {
			for len(groups) < n {
				groups = append(groups, uint32(len(groups)))
			}
			state := f.NewState(env)
			state.Grow(n)
			if err := state.Merge(groups[:n], args, n); err != nil {
				return nil, err
			}
			out.Reset()
			return out, state.Result(0, n, out)
		})
	}
	return &plan.Call{Func: finish, Args: partial}
}
