package eval

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	_ "github.com/tarndb/tarn/query/function/builtin"
	"github.com/tarndb/tarn/query/plan"
)

var utc = &function.Env{Context: context.Background(), Zone: time.UTC}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func call(name string, args ...plan.Expr) plan.Expr {
	return &plan.Call{Func: must(function.Resolve(name, plan.Types(args))), Args: args}
}

func cast(e plan.Expr, kind types.Kind) plan.Expr {
	if e.Type().Is(kind) {
		return e
	}
	return &plan.Call{Func: must(function.Cast(e.Type(), kind.Type(), function.Explicit)), Args: []plan.Expr{e}}
}

// parse returns a vector of values in their text form, in which "NULL" is NULL.
func parse(kind types.Kind, texts ...string) *column.Vector {
	v := column.New(kind.Type())
	for _, text := range texts {
		if text == "NULL" {
			v.AppendNull()
		} else if err := codec.ParseText(v, text, time.UTC); err != nil {
			panic(err)
		}
	}
	return v
}

// counting returns an identity function that adds the rows that it is given to a count.
func counting(count *int, volatility function.Volatility, arg plan.Expr) plan.Expr {
	kernel := function.Kernel(func(_ *function.Env, args []*column.Vector, n int) (*column.Vector, error) {
		*count += n
		if args[0].Len() == n {
			return args[0], nil
		}
		repeated := column.New(args[0].Type)
		repeated.AppendRepeat(args[0], 0, n)
		return repeated, nil
	})
	f := &function.Function{Name: "counting", Result: arg.Type(), Volatility: volatility, NewKernel: func() function.Kernel { return kernel }}
	return &plan.Call{Func: f, Args: []plan.Expr{arg}}
}

func repeated(v *column.Vector) *column.Batch {
	rows := make([]uint32, column.BatchRows)
	for i := range rows {
		rows[i] = uint32(i % v.Len())
	}
	out := column.New(v.Type)
	out.Gather(v, rows)
	return column.BatchOf(out)
}

func TestRangesAgreeWithTheComparisonKernels(t *testing.T) {
	numerics := []string{"0", "1.5", "-1.5", "1.50001", "-0.001", "1e30", "-1e30", "9223372036854775807", "-9223372036854775808", "NaN", "-Infinity", "NULL"}
	moments := []string{"2020-01-01", "2020-01-01 00:00:01", "1969-12-31 23:00", "infinity", "-infinity"}
	floats := []string{"0", "-0", "0.1", "-2", "NaN", "Infinity", "-Infinity", "NULL"}
	for _, c := range []struct {
		values, constants *column.Vector
	}{
		{parse(types.Int4, "0", "1", "2", "-1", "-2", "2147483647", "NULL"), parse(types.Int8, "1", "2147483648", "-9223372036854775808")},
		{parse(types.Int8, "0", "1", "2", "-2", "9223372036854775807", "-9223372036854775808"), parse(types.Numeric, numerics...)},
		{parse(types.Numeric, "0.00", "1.50", "1.51", "-1.50", "-0.01", "NULL"), parse(types.Numeric, numerics...)},
		{parse(types.Numeric, numerics...), parse(types.Numeric, numerics...)},
		{parse(types.Date, "2020-01-01", "2020-01-02", "1969-12-31", "1970-01-01", "infinity", "-infinity"), parse(types.Timestamp, moments...)},
		{parse(types.Timestamp, moments...), parse(types.TimestampTZ, moments...)},
		{parse(types.Float4, floats...), parse(types.Float8, floats...)},
		{parse(types.JSONB, "1", "1.0", "10", "9", `"a"`), parse(types.JSONB, "1.00", "9")},
		{parse(types.Interval, "1 month", "30 days", "1 day"), parse(types.Interval, "720 hours")},
	} {
		columns, b := []*plan.Column{plan.NewColumn("c", c.values.Type)}, column.BatchOf(c.values)
		for i := range c.constants.Len() {
			for operator := range mirrored {
				cond := call(operator, cast(columns[0], c.constants.Type.Kind), &plan.Const{Value: c.constants.Slice(i, i+1)})
				truths := must(must(Compile([]plan.Expr{cond}, columns, utc, nil)).Eval(b)).Columns[0]
				want := selection.True(truths, selection.All(b.Rows), make([]uint32, b.Rows))
				if got := must(must(CompileFilter([]plan.Expr{cond}, columns, utc, nil)).Select(b)); !slices.Equal(got, want) {
					t.Errorf("%s %s constant %d of %s: got rows %v, want %v", c.values.Type, operator, i, c.constants.Type, got, want)
				}
			}
		}
	}
}

func TestGuardedExpressionsDoNotFail(t *testing.T) {
	c := plan.NewColumn("c", types.Int8.Type())
	b := repeated(parse(types.Int8, "0", "1", "2", "3", "4", "5", "6", "7"))
	zero, quotient := plan.Bigint(0), call("/", plan.Bigint(7), c)
	isZero, isSeven := call("=", c, zero), call("=", quotient, plan.Bigint(7))
	failing := call("/", plan.Bigint(1), zero)
	exprs := []plan.Expr{
		plan.If(isZero, zero, quotient), plan.If(&plan.IsNull{Arg: c}, failing, c), plan.OrElse(c, failing),
		plan.AnyOf(isZero, isSeven), plan.AllOf(&plan.Not{Arg: isZero}, isSeven),
	}
	if _, err := must(Compile(exprs, []*plan.Column{c}, utc, nil)).Eval(b); err != nil {
		t.Error(err)
	}
	// The second condition drops more rows, and would be tried first if it could not fail.
	filter := must(CompileFilter([]plan.Expr{call("<>", c, zero), isSeven}, []*plan.Column{c}, utc, nil))
	for range 5 * reviewPeriod {
		if rows, err := filter.Select(b); err != nil || len(rows) != b.Rows/8 {
			t.Fatalf("got %d rows, error %v", len(rows), err)
		}
	}
	if _, err := Constant(failing, utc, nil); !sqlerr.Is(err, sqlerr.DivisionByZero) {
		t.Errorf("got %v", err)
	}
}

func TestAnUnusedDictionaryEntryDoesNotFail(t *testing.T) {
	c := plan.NewColumn("c", types.Text.Type())
	b := repeated(parse(types.Text, "1", "2", "x").Encode().Slice(0, 2))
	number := cast(c, types.Int8)
	got := must(must(Compile([]plan.Expr{number}, []*plan.Column{c}, utc, nil)).Eval(b))
	rows := must(must(CompileFilter([]plan.Expr{call("=", number, plan.Bigint(2))}, []*plan.Column{c}, utc, nil)).Select(b))
	if first := column.Values[int64](got.Columns[0])[:2]; !slices.Equal(first, []int64{1, 2}) || len(rows) != b.Rows/2 {
		t.Errorf("got %v and %d rows", first, len(rows))
	}
}

func TestWorkIsNotRepeated(t *testing.T) {
	text, number := plan.NewColumn("text", types.Text.Type()), plan.NewColumn("number", types.Int8.Type())
	b := column.BatchOf(repeated(parse(types.Text, "a", "b").Encode()).Columns[0], repeated(plan.Bigint(math.MaxInt8).Value).Columns[0])
	var count int
	shared, volatile := counting(&count, function.Immutable, number), counting(&count, function.Volatile, plan.Bigint(1))
	for name, c := range map[string]struct {
		expr plan.Expr
		want int
	}{
		"constant":   {call("+", number, counting(&count, function.Stable, plan.Bigint(1))), 1},
		"dictionary": {counting(&count, function.Immutable, text), 3},
		"shared":     {call("+", shared, shared), 2 * b.Rows},
		"volatile":   {call("+", volatile, volatile), 4 * b.Rows},
	} {
		count = 0
		p := must(Compile([]plan.Expr{c.expr}, []*plan.Column{text, number}, utc, nil))
		must(p.Eval(b))
		if must(p.Eval(b)); count != c.want {
			t.Errorf("%s: computed for %d rows, want %d", name, count, c.want)
		}
	}
}
