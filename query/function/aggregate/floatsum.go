package aggregate

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	single, double := []types.Kind{types.Float4, types.Int8}, []types.Kind{types.Float8, types.Int8}
	define("sum(float4) float4", single, func() State { return new(floatSum[float32, float32]) })
	define("sum(float8) float8", double, func() State { return new(floatSum[float64, float64]) })
	define("avg(float4) float8", double, func() State { return &floatSum[float32, float64]{average: true} })
	define("avg(float8) float8", double, func() State { return &floatSum[float64, float64]{average: true} })
}

// floatSum adds values of type A in the precision of S, in the order given.
type floatSum[A, S function.Float] struct {
	perGroup[floatTotal[S]]
	average bool
}

type floatTotal[S function.Float] struct {
	sum   S
	count int64
}

// start returns what the next value is added to. Only -0 leaves a first value of -0 as it is.
func (t *floatTotal[S]) start() S {
	if t.count == 0 {
		return S(math.Copysign(0, -1))
	}
	return t.sum
}

// add reports whether finite numbers gave an infinite sum.
func (t *floatTotal[S]) add(x S, count int64) (overflowed bool) {
	before := t.start()
	t.sum, t.count = before+x, t.count+count
	return !isFinite(t.sum) && isFinite(before) && isFinite(x)
}

func isFinite[T function.Float](x T) bool { return x*0 == 0 }

func errFloatOverflow() error { return function.CheckFloat(math.Inf(1), false, true) }

func (s *floatSum[A, S]) Add(groups []uint32, args []*column.Vector, n int) error {
	v, totals := args[0], s.of
	values := column.Values[A](v)[:n]
	if groups == nil && !v.HasNulls() {
		sum := totals[0].start()
		for _, x := range values {
			sum += S(x)
		}
		if isFinite(sum) {
			totals[0] = floatTotal[S]{sum, totals[0].count + int64(n)}
			return nil
		}
	}
	for i, x := range values {
		if !v.IsNull(i) && totals[groupOf(groups, i)].add(S(x), 1) {
			return errFloatOverflow()
		}
	}
	return nil
}

func (s *floatSum[A, S]) Export(lo, hi int, out []*column.Vector) {
	sums, counts := column.Extend[S](out[0], hi-lo), column.Extend[int64](out[1], hi-lo)
	for i, t := range s.of[lo:hi] {
		sums[i], counts[i] = t.sum, t.count
	}
}

func (s *floatSum[A, S]) Merge(groups []uint32, partial []*column.Vector, n int) error {
	counts := column.Values[int64](partial[1])
	for i, sum := range column.Values[S](partial[0])[:n] {
		if counts[i] > 0 && s.of[groupOf(groups, i)].add(sum, counts[i]) {
			return errFloatOverflow()
		}
	}
	return nil
}

func (s *floatSum[A, S]) Result(lo, hi int, out *column.Vector) error {
	for _, t := range s.of[lo:hi] {
		switch {
		case t.count == 0:
			out.AppendNull()
		case s.average && t.sum == 0: // PostgreSQL's average is never -0
			column.Append(out, S(0))
		case s.average:
			column.Append(out, t.sum/S(t.count))
		default:
			column.Append(out, t.sum)
		}
	}
	return nil
}
