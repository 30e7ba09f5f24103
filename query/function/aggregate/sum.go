package aggregate

import (
	"math/big"
	"math/bits"
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	partial := []types.Kind{types.Numeric, types.Int8}
	for arg, total := range map[string]string{"int2": "int8", "int4": "int8", "int8": "numeric", "numeric": "numeric"} {
		define("sum("+arg+") "+total, partial, func() State { return new(exactSum) })
		define("avg("+arg+") numeric", partial, func() State { return new(exactAverage) })
	}
}

// exactSum adds integers and numerics without rounding. Values of the scale that it first meets, which are
// usually all, are added as 128-bit integers, with the upper halves kept apart and touched only when a
// lower half overflows. A group's total is
//
//	(lower.sum + 2^64 * upper) / 10^scale + other.sum
type exactSum struct {
	lower  perGroup[lowerSum]
	upper  perGroup[int64]    // as long as it needs to be
	other  perGroup[otherSum] // as long as it needs to be
	scale  int32
	scaled bool // scale is settled
}

type lowerSum struct{ sum, count int64 }

type otherSum struct {
	sum   decimal.Decimal
	count int64
}

func (s *exactSum) Grow(groups int) { s.lower.Grow(groups) }

func (s *exactSum) Reset() {
	s.lower.Reset()
	s.upper.Reset()
	s.other.Reset()
	s.scaled = false
}

func (s *exactSum) Size() int { return s.lower.Size() + s.upper.Size() + s.other.Size() }

func (s *exactSum) Add(groups []uint32, args []*column.Vector, n int) error {
	switch v := args[0]; {
	case v.Type.Layout() == types.LayoutInt32:
		addIntegers(s, groups, column.Values[int32](v)[:n], v.Nulls)
	case v.Type.Layout() == types.LayoutInt64 || s.takes(v):
		addIntegers(s, groups, column.Values[int64](v)[:n], v.Nulls)
	default:
		return s.addMixed(groups, v, n)
	}
	return nil
}

// addMixed adds numerics of any scales. They are often those of one scale and the zeros of a CASE's ELSE.
func (s *exactSum) addMixed(groups []uint32, v *column.Vector, n int) error {
	s.other.Grow(len(s.lower.of))
	for i := range n {
		if v.IsNull(i) {
			continue
		}
		g, d := groupOf(groups, i), v.Decimal(i)
		x, small := d.Small()
		if small && x != 0 && !s.scaled {
			s.scale, s.scaled = d.Scale(), true
		}
		switch {
		case small && x == 0 && d.Scale() == 0:
			s.other.of[g].count++
		case small && s.scaled && d.Scale() == s.scale:
			if s.lower.of[g].add(x, 1) {
				s.carry(g, x>>63|1)
			}
		default:
			if err := s.addOther(g, d, 1); err != nil {
				return err
			}
		}
	}
	return nil
}

// takes reports whether the coefficients of a numeric vector can be added as they are.
func (s *exactSum) takes(v *column.Vector) bool {
	if !s.scaled && v.IsScaled() && (!v.HasNulls() || slices.Contains(v.Nulls, false)) {
		s.scale, s.scaled = v.Scale, true
	}
	return s.scaled && v.IsScaled() && v.Scale == s.scale
}

func addIntegers[T function.Integer](s *exactSum, groups []uint32, values []T, nulls []bool) {
	sums := s.lower.of
	switch {
	case groups == nil:
		addToFirst(s, values, nulls)
	case len(nulls) == 0 && len(values) >= leastTallied && addToFew(sums, groups, values[:len(values)&^(lanes-1)]):
		addIntegers(s, groups[len(values)&^(lanes-1):], values[len(values)&^(lanes-1):], nil)
	case len(nulls) == 0:
		for i, g := range groups[:len(values)] {
			if x := int64(values[i]); sums[g].add(x, 1) {
				s.carry(g, x>>63|1)
			}
		}
	default:
		for i, g := range groups[:len(values)] {
			present := int64(branchless.Bit(!nulls[i]))
			if x := int64(values[i]) & -present; sums[g].add(x, present) {
				s.carry(g, x>>63|1)
			}
		}
	}
}

// A batch of leastTallied rows or more is worth spreading over the lanes of addToFew.
const lanes, leastTallied = 4, 64

// addToFew adds modest values, none negative, to a few groups, or does nothing and returns false. Rows take turns among four
// tallies, so that a run of one group does not wait on its own stores, and a tally is one word: a sum above
// a count.
func addToFew[T function.Integer](sums []lowerSum, groups []uint32, values []T) bool {
	const fewGroups, countBits, valueLimit, sumLimit = 16, 11, 1 << 42, 1 << 62
	if len(sums) > fewGroups || len(values)/lanes > 1<<(countBits-1) ||
		slices.ContainsFunc(sums, func(l lowerSum) bool { return uint64(l.sum) >= sumLimit }) {
		return false
	}
	var tallies [lanes][fewGroups]int64
	for ; len(values) >= lanes && len(groups) >= lanes; values, groups = values[lanes:], groups[lanes:] {
		a, b, c, d := int64(values[0]), int64(values[1]), int64(values[2]), int64(values[3])
		tallies[0][groups[0]%fewGroups] += a<<countBits + 1
		tallies[1][groups[1]%fewGroups] += b<<countBits + 1
		tallies[2][groups[2]%fewGroups] += c<<countBits + 1
		tallies[3][groups[3]%fewGroups] += d<<countBits + 1
		if uint64(a|b|c|d) >= valueLimit {
			return false
		}
	}
	for g := range sums {
		for lane := range tallies {
			sums[g].add(tallies[lane][g]>>countBits, tallies[lane][g]&(1<<countBits-1))
		}
	}
	return true
}

// addToFirst sums the high and low words apart, which no batch is long enough to overflow.
func addToFirst[T function.Integer](s *exactSum, values []T, nulls []bool) {
	var high, low, count int64
	if len(nulls) == 0 {
		high, low = simd.Sum(values)
		count = int64(len(values))
	} else {
		for i, null := range nulls[:len(values)] {
			present := int64(branchless.Bit(!null))
			x := int64(values[i]) & -present
			high, low, count = high+x>>32, low+int64(uint32(x)), count+present
		}
	}
	sum, carry := bits.Add64(uint64(high<<32), uint64(low), 0)
	x := int64(sum)
	upper := high>>32 + int64(carry) - x>>63
	if s.lower.of[0].add(x, count) {
		upper += x>>63 | 1
	}
	if upper != 0 {
		s.carry(0, upper)
	}
}

// add reports whether the sum wrapped around.
func (l *lowerSum) add(x, count int64) bool {
	before := l.sum
	after := before + x
	l.sum, l.count = after, l.count+count
	return (before^after)&(x^after) < 0
}

func (s *exactSum) carry(g uint32, amount int64) {
	s.upper.Grow(int(g) + 1)
	s.upper.of[g] += amount
}

func (s *exactSum) addOther(g uint32, d decimal.Decimal, count int64) (err error) {
	s.other.Grow(int(g) + 1)
	other := &s.other.of[g]
	other.sum, err = other.sum.Add(d)
	other.count += count
	return err
}

// total returns a group's sum and how many values made it.
func (s *exactSum) total(g int) (decimal.Decimal, int64) {
	lower := s.lower.of[g]
	sum := decimal.New(lower.sum, s.scale)
	if g < len(s.upper.of) && s.upper.of[g] != 0 {
		wide := big.NewInt(s.upper.of[g])
		sum = decimal.NewBig(wide.Add(wide.Lsh(wide, 64), sum.Big()), s.scale)
	}
	if g >= len(s.other.of) || s.other.of[g].count == 0 {
		return sum, lower.count
	}
	other := s.other.of[g]
	if lower.count == 0 || other.sum.Class() != decimal.Finite {
		return other.sum, lower.count + other.count
	}
	scale := max(s.scale, other.sum.Scale())
	return decimal.NewBig(new(big.Int).Add(sum.BigAt(scale), other.sum.BigAt(scale)), scale), lower.count + other.count
}

func (s *exactSum) Export(lo, hi int, out []*column.Vector) {
	counts := column.Extend[int64](out[1], hi-lo)
	for i := range counts {
		var sum decimal.Decimal
		if sum, counts[i] = s.total(lo + i); counts[i] == 0 {
			out[0].AppendNull()
		} else {
			out[0].AppendDecimal(sum)
		}
	}
}

func (s *exactSum) Merge(groups []uint32, partial []*column.Vector, n int) error {
	sums := partial[0]
	direct := s.takes(sums)
	for i, count := range column.Values[int64](partial[1])[:n] {
		switch g := groupOf(groups, i); {
		case count == 0:
		case direct:
			if x := column.Values[int64](sums)[i]; s.lower.of[g].add(x, count) {
				s.carry(g, x>>63|1)
			}
		default:
			if err := s.addOther(g, sums.Decimal(i), count); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *exactSum) Result(lo, hi int, out *column.Vector) error {
	for g := lo; g < hi; g++ {
		sum, count := s.total(g)
		switch small, fits := sum.Small(); {
		case count == 0:
			out.AppendNull()
		case out.Type.Kind == types.Numeric:
			out.AppendDecimal(sum)
		case fits:
			column.Append(out, small)
		default:
			return function.OutOfRange(types.Int8)
		}
	}
	return nil
}

type exactAverage struct{ exactSum }

func (s *exactAverage) Result(lo, hi int, out *column.Vector) error {
	for g := lo; g < hi; g++ {
		sum, count := s.total(g)
		if count == 0 {
			out.AppendNull()
			continue
		}
		average, err := sum.Div(decimal.New(count, 0))
		if err != nil {
			return err
		}
		out.AppendDecimal(average)
	}
	return nil
}
