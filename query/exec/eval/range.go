package eval

import (
	"bytes"
	"math"
	"math/big"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/types"
)

// Range is the values between two ends. An end is a vector of one row that is not NULL, or nil for none.
// It has the kind of the values tested, or one that they widen to without loss: a larger integer or
// float, numeric for an integer, or a timestamp for a date.
type Range struct {
	Low, High *column.Vector
	// LowOpen and HighOpen leave the end itself out.
	LowOpen, HighOpen bool
	// Empty leaves every value out.
	Empty bool
	// Nulls takes NULL in.
	Nulls bool
}

// Select returns the rows of v that are in the range. It may return rows itself, or write to out.
func (r Range) Select(v *column.Vector, rows, out []uint32) []uint32 {
	if r.Nulls && v.HasNulls() {
		r.Nulls = false
		nulls := selection.Flagged(v.Nulls, true, rows, make([]uint32, len(rows)))
		return selection.Union(nulls, r.Select(v, rows, make([]uint32, len(rows))), out)
	}
	if r.Empty {
		return out[:0]
	}
	rows = selection.Present(v, rows, out)
	switch layout := v.Type.Layout(); {
	case r.Low == nil && r.High == nil:
		return rows
	case layout == types.LayoutInt32:
		return selectIntegers(r, v, column.Values[int32](v), rows, out)
	case layout == types.LayoutInt64 || v.IsScaled() && !v.Type.IsArray:
		return selectIntegers(r, v, column.Values[int64](v), rows, out)
	case layout == types.LayoutFloat32:
		return selectFloats(r, column.Values[float32](v), rows, out)
	case layout == types.LayoutFloat64:
		return selectFloats(r, column.Values[float64](v), rows, out)
	case column.Bytewise(v.Type) && r.Low == r.High && !r.LowOpen && !r.HighOpen:
		return selectString(v, r.Low.Str(0), rows, out)
	}
	if r.Low != nil {
		rows = selectBeyond(v, r.Low, 1, r.LowOpen, rows, out)
	}
	if r.High != nil {
		rows = selectBeyond(v, r.High, -1, r.HighOpen, rows, out)
	}
	return rows
}

// Prune returns the granules that may hold a value in the range.
func (r Range) Prune(bounds *scan.Bounds, granules []uint32) []uint32 {
	if bounds == nil {
		return granules
	}
	out := make([]uint32, len(granules))
	kept := out[:0]
	if !r.Empty {
		kept = Range{Low: r.Low, LowOpen: r.LowOpen, Nulls: true}.Select(bounds.Max, granules, out)
		kept = Range{High: r.High, HighOpen: r.HighOpen, Nulls: true}.Select(bounds.Min, kept, out)
	}
	if !r.Nulls {
		return kept
	}
	return selection.Union(kept, selection.Flagged(bounds.HasNulls, true, granules, make([]uint32, len(granules))), nil)
}

func selectIntegers[T int32 | int64](r Range, v *column.Vector, values []T, rows, out []uint32) []uint32 {
	low, high, ok := r.integerEnds(v)
	if !ok {
		return out[:0]
	}
	if v.Width() == 4 {
		if low, high = max(low, math.MinInt32), min(high, math.MaxInt32); low > high {
			return out[:0]
		}
	}
	return selectBetween(values, T(low), T(high), rows, out)
}

// selectBetween takes a range as simd.Between does.
func selectBetween[T int32 | int64](values []T, low, high T, rows, out []uint32) []uint32 {
	if len(rows) == len(values) {
		return simd.Between(out, values, low, high)
	}
	span, kept := uint64(high-low), 0
	out = out[:len(rows)]
	for _, row := range rows {
		out[kept] = row
		kept += branchless.Bit(uint64(values[row]-low) <= span)
	}
	return out[:kept]
}

// integerEnds returns the least and greatest integer that stand in v for a value in the range, if any do.
func (r Range) integerEnds(v *column.Vector) (low, high int64, ok bool) {
	low, high = math.MinInt64, math.MaxInt64
	if r.Low != nil {
		floor, exact, beyond := inUnitsOf(v, r.Low)
		up := r.LowOpen || !exact
		if beyond > 0 || beyond == 0 && up && floor == math.MaxInt64 {
			return 0, 0, false
		}
		if beyond == 0 {
			low = floor + int64(branchless.Bit(up))
		}
	}
	if r.High != nil {
		floor, exact, beyond := inUnitsOf(v, r.High)
		down := r.HighOpen && exact
		if beyond < 0 || beyond == 0 && down && floor == math.MinInt64 {
			return 0, 0, false
		}
		if beyond == 0 {
			high = floor - int64(branchless.Bit(down))
		}
	}
	return low, high, low <= high
}

// inUnitsOf rounds an end down to the integers that v holds. Beyond is its sign if it is past them all.
func inUnitsOf(v, end *column.Vector) (floor int64, exact bool, beyond int) {
	if end.Type.Is(types.Numeric) {
		return floorAtScale(end.Decimal(0), v.Scale)
	}
	x := integerAt(end, 0)
	if !v.Type.Is(types.Date) || end.Type.Is(types.Date) {
		return x, true, 0
	}
	switch x {
	case math.MinInt64:
		return math.MinInt32, true, 0
	case math.MaxInt64:
		return math.MaxInt32, true, 0
	}
	return x/datetime.Day - int64(branchless.Bit(x%datetime.Day < 0)), x%datetime.Day == 0, 0
}

func floorAtScale(d decimal.Decimal, scale int32) (floor int64, exact bool, beyond int) {
	if coefficient, ok := d.SmallAt(scale); ok {
		return coefficient, true, 0
	}
	if d.Class() != decimal.Finite {
		return 0, false, d.Sign()
	}
	finer := max(scale, d.Scale())
	quotient, remainder := new(big.Int).DivMod(d.BigAt(finer), decimal.New(1, scale).BigAt(finer), new(big.Int))
	if !quotient.IsInt64() {
		return 0, false, d.Sign()
	}
	return quotient.Int64(), remainder.Sign() == 0, 0
}

func integerAt(v *column.Vector, i int) int64 {
	if v.Type.Layout() == types.LayoutInt32 {
		return int64(column.Values[int32](v)[i])
	}
	return column.Values[int64](v)[i]
}

func selectFloats[T float32 | float64](r Range, values []T, rows, out []uint32) []uint32 {
	low, high := uint64(0), uint64(math.MaxUint64)
	if r.Low != nil {
		if low = floatKeyOf(r.Low) + uint64(branchless.Bit(r.LowOpen)); low == 0 {
			return out[:0]
		}
	}
	if r.High != nil {
		high = floatKeyOf(r.High) - uint64(branchless.Bit(r.HighOpen))
	}
	if low > high {
		return out[:0]
	}
	out = out[:len(rows)]
	kept := 0
	for _, row := range rows {
		out[kept] = row
		kept += branchless.Bit(column.FloatKey(float64(values[row]))-low <= high-low)
	}
	return out[:kept]
}

func floatKeyOf(end *column.Vector) uint64 {
	if end.Type.Layout() == types.LayoutFloat32 {
		return column.FloatKey(float64(column.Values[float32](end)[0]))
	}
	return column.FloatKey(column.Values[float64](end)[0])
}

func selectString(v *column.Vector, want string, rows, out []uint32) []uint32 {
	out = out[:len(rows)]
	kept := 0
	for _, row := range rows {
		out[kept] = row
		kept += branchless.Bit(v.Str(int(row)) == want)
	}
	return out[:kept]
}

// selectBeyond returns the rows that lie on the side of end that sign gives.
func selectBeyond(v, end *column.Vector, sign int, open bool, rows, out []uint32) []uint32 {
	out = out[:len(rows)]
	least, kept := branchless.Bit(open), 0
	if column.Bytewise(v.Type) {
		text := end.Bytes(0)
		for _, row := range rows {
			out[kept] = row
			kept += branchless.Bit(sign*bytes.Compare(v.Bytes(int(row)), text) >= least)
		}
		return out[:kept]
	}
	for _, row := range rows {
		out[kept] = row
		kept += branchless.Bit(sign*column.Compare(v, int(row), end, 0) >= least)
	}
	return out[:kept]
}
