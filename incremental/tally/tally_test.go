package tally_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/tarndb/tarn/incremental/tally"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func call(t *rapid.T, f *function.Function, args ...*column.Vector) *column.Vector {
	result, err := f.NewKernel()(&function.Env{}, args, 1)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// remaining tallies all the values in one step, and takes out those from the n-th on in another.
func remaining(t *rapid.T, values *column.Vector, n int) *column.Vector {
	total := column.Null(tally.Type)
	for weight, part := range map[int32]*column.Vector{1: values, -1: values.Slice(n, values.Len())} {
		weights, step := column.New(types.Int4.Type()), column.New(tally.Type)
		weights.AppendRepeat(column.Of(types.Int4.Type(), weight), 0, part.Len())
		state := tally.Of(values.Type).NewState(nil)
		state.Grow(1)
		if err := state.Add(nil, []*column.Vector{part, weights}, part.Len()); err != nil {
			t.Fatal(err)
		}
		state.Export(0, 1, []*column.Vector{step})
		total = call(t, tally.Plus, total, step)
	}
	if count := column.Values[int64](call(t, tally.Count, total))[0]; count != int64(n) {
		t.Fatalf("the tally counts %d values, want %d", count, n)
	}
	return total
}

func TestFloatSumIsExactAfterRemovals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		odd := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 1e20, -1e20, 1e-39, 5e-324, 0})
		values := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(-1e300, 1e300), odd), 1, 12).Draw(t, "values")
		n := rapid.IntRange(1, len(values)).Draw(t, "kept")
		exact, special := new(big.Rat), 0.0
		for _, f := range values[:n] {
			if finite := new(big.Rat).SetFloat64(f); finite != nil {
				exact.Add(exact, finite)
			} else {
				special += f
			}
		}
		want, _ := exact.Float64()
		got := column.Values[float64](call(t, tally.FloatSum, remaining(t, column.Of(types.Float8.Type(), values...), n)))[0]
		if column.FloatKey(got) != column.FloatKey(want+special) {
			t.Fatalf("got %v, want %v", got, want+special)
		}
	})
}

func TestNumericSumForgetsRemovedValuesAndTheirScales(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, count := column.New(types.Numeric.Type()), rapid.IntRange(1, 12).Draw(t, "count")
		for range count {
			coefficient := new(big.Int).Lsh(big.NewInt(rapid.Int64().Draw(t, "coefficient")), rapid.SampledFrom([]uint{0, 0, 100}).Draw(t, "shift"))
			d := decimal.NewBig(coefficient, rapid.Int32Range(0, 3).Draw(t, "scale"))
			if rapid.IntRange(0, 9).Draw(t, "special") == 9 {
				d = decimal.Special(rapid.SampledFrom([]decimal.Class{decimal.NaN, decimal.Infinity, decimal.NegativeInfinity}).Draw(t, "class"))
			}
			values.AppendDecimal(d)
		}
		n := rapid.IntRange(0, count).Draw(t, "kept")
		var want decimal.Decimal
		for i := range n {
			want, _ = want.Add(values.Decimal(i))
		}
		got := call(t, tally.Sum, remaining(t, values, n))
		if got.IsNull(0) != (n == 0) || n > 0 && got.Decimal(0).String() != want.String() {
			t.Fatalf("got %v (NULL: %v) for %d values, want %v", got.Decimal(0), got.IsNull(0), n, want)
		}
	})
}
