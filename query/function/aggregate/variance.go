package aggregate

import (
	"cmp"
	"math"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

// spread is a measure of how values vary.
type spread struct{ sample, root bool }

func init() {
	for name, measure := range map[string]spread{
		"var_pop": {}, "var_samp": {sample: true}, "variance": {sample: true},
		"stddev_pop": {root: true}, "stddev_samp": {true, true}, "stddev": {true, true},
	} {
		for _, arg := range []string{"int2", "int4", "int8", "numeric"} {
			define(name+"("+arg+") numeric", []types.Kind{types.Numeric, types.Int8, types.Numeric, types.Int8}, func() State {
				return &exactSpread{measure: measure, squared: []*column.Vector{column.New(types.Numeric.Type())}}
			})
		}
		defineMoments(name+"(float4) float8", measure.ofFloats)
		defineMoments(name+"(float8) float8", measure.ofFloats)
	}
}

func (s spread) ofFloats(m *moments) (float64, bool) {
	freedom := m.n - float64(int64(branchless.Bit(s.sample)))
	if s.root {
		return math.Sqrt(m.xx / freedom), freedom > 0
	}
	return m.xx / freedom, freedom > 0
}

// ofExact computes (n Σx² - (Σx)²) / (n (n-1)), or over n² for a population.
func (s spread) ofExact(count int64, sum, squares decimal.Decimal) (decimal.Decimal, error) {
	if sum.Class() != decimal.Finite {
		return decimal.Special(decimal.NaN), nil
	}
	n := decimal.New(count, 0)
	left, leftErr := n.Mul(squares)
	right, rightErr := sum.Mul(sum)
	numerator, numeratorErr := left.Sub(right)
	denominator, denominatorErr := n.Mul(decimal.New(count-int64(branchless.Bit(s.sample)), 0))
	if err := cmp.Or(leftErr, rightErr, numeratorErr, denominatorErr); err != nil || numerator.Sign() <= 0 {
		return decimal.Decimal{}, err
	}
	variance, err := numerator.Div(denominator)
	if err != nil || !s.root {
		return variance, err
	}
	return variance.SqrtAt(variance.Scale())
}

// exactSpread keeps the exact sums of the values and of their squares.
type exactSpread struct {
	sums, squares exactSum
	measure       spread
	squared       []*column.Vector
}

func (s *exactSpread) Grow(groups int) {
	s.sums.Grow(groups)
	s.squares.Grow(groups)
}

func (s *exactSpread) Reset() {
	s.sums.Reset()
	s.squares.Reset()
}

func (s *exactSpread) Size() int { return s.sums.Size() + s.squares.Size() }

func (s *exactSpread) Add(groups []uint32, args []*column.Vector, n int) error {
	if err := square(s.squared[0], args[0], n); err != nil {
		return err
	}
	return cmp.Or(s.sums.Add(groups, args, n), s.squares.Add(groups, s.squared, n))
}

func square(out, v *column.Vector, n int) error {
	out.Reset()
	layout := v.Type.Layout()
	for i := range n {
		var x decimal.Decimal
		switch {
		case v.IsNull(i):
			out.AppendNull()
			continue
		case layout == types.LayoutInt32:
			x = decimal.New(int64(column.Values[int32](v)[i]), 0)
		case layout == types.LayoutInt64:
			x = decimal.New(column.Values[int64](v)[i], 0)
		default:
			x = v.Decimal(i)
		}
		product, err := x.Mul(x)
		if err != nil {
			return err
		}
		out.AppendDecimal(product)
	}
	return nil
}

func (s *exactSpread) Export(lo, hi int, out []*column.Vector) {
	s.sums.Export(lo, hi, out)
	s.squares.Export(lo, hi, out[2:])
}

func (s *exactSpread) Merge(groups []uint32, partial []*column.Vector, n int) error {
	return cmp.Or(s.sums.Merge(groups, partial, n), s.squares.Merge(groups, partial[2:], n))
}

func (s *exactSpread) Result(lo, hi int, out *column.Vector) error {
	for g := lo; g < hi; g++ {
		sum, count := s.sums.total(g)
		if count <= int64(branchless.Bit(s.measure.sample)) {
			out.AppendNull()
			continue
		}
		squares, _ := s.squares.total(g)
		result, err := s.measure.ofExact(count, sum, squares)
		if err != nil {
			return err
		}
		out.AppendDecimal(result)
	}
	return nil
}
