package window

import (
	"math"
	"time"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/plan"
)

func (s span) length() int64 { return int64(max(s.hi-s.lo, 0)) }

func (s span) within(other span) span { return span{max(s.lo, other.lo), min(s.hi, other.hi)} }

// edge returns the start of a span, or its end.
func (s span) edge(isEnd bool) int32 {
	if isEnd {
		return s.hi
	}
	return s.lo
}

// frames returns the frame of each row, before any exclusion.
func (c *Calculator) frames(frame plan.Frame) ([]span, error) {
	start, err := c.locator(frame.Unit, frame.Start, false)
	if err != nil {
		return nil, err
	}
	end, err := c.locator(frame.Unit, frame.End, true)
	if err != nil {
		return nil, err
	}
	frames := make([]span, c.batch.Rows)
	return frames, c.inBatches(func(lo, hi int) error {
		for row := lo; row < hi; row++ {
			frames[row] = span{start(row), end(row)}
		}
		return nil
	})
}

// exclude returns, in order, the pieces that an exclusion leaves of a row's frame.
func (c *Calculator) exclude(frame span, row int, exclusion plan.FrameExclusion) [3]span {
	if exclusion == plan.ExcludeNoOthers {
		return [3]span{frame}
	}
	current := span{int32(row), int32(row + 1)}
	hole, kept := c.peers.around(row), span{}
	switch exclusion {
	case plan.ExcludeCurrentRow:
		hole = current
	case plan.ExcludeTies:
		kept = current.within(frame)
	}
	return [3]span{frame.within(span{0, hole.lo}), kept, frame.within(span{hole.hi, math.MaxInt32})}
}

// locator returns a function that finds one edge of a row's frame, within the row's partition.
func (c *Calculator) locator(unit plan.FrameUnit, bound plan.FrameBound, isEnd bool) (func(row int) int32, error) {
	switch {
	case bound.Kind == plan.UnboundedPreceding || bound.Kind == plan.UnboundedFollowing:
		return func(row int) int32 { return c.partitions.around(row).edge(bound.Kind == plan.UnboundedFollowing) }, nil
	case bound.Kind == plan.CurrentRow && unit == plan.RowsFrame:
		return func(row int) int32 { return int32(row + branchless.Bit(isEnd)) }, nil
	case bound.Kind == plan.CurrentRow:
		return func(row int) int32 { return c.peers.around(row).edge(isEnd) }, nil
	}
	offset, err := c.offset(unit, bound, isEnd)
	if err != nil {
		return nil, err
	}
	if unit == plan.RangeFrame {
		return c.rangeLocator(bound, offset, isEnd)
	}
	distance := min(integerAt(offset, 0), math.MaxInt32)
	if bound.Kind == plan.Preceding {
		distance = -distance
	}
	distance += int64(branchless.Bit(isEnd))
	return func(row int) int32 {
		partition, target := c.partitions.around(row), int64(row)+distance
		if unit == plan.GroupsFrame {
			target = int64(c.peers.starts[min(max(int64(c.peers.runs[row])+distance, 0), int64(len(c.peers.starts)-1))])
		}
		return int32(min(max(target, int64(partition.lo)), int64(partition.hi)))
	}, nil
}

func (c *Calculator) offset(unit plan.FrameUnit, bound plan.FrameBound, isEnd bool) (*column.Vector, error) {
	which := "starting"
	if isEnd {
		which = "ending"
	}
	offset, err := eval.Constant(bound.Offset, c.Env, c.Params)
	switch {
	case err != nil:
		return nil, err
	case offset.IsNull(0):
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", which)
	case isDistance(offset):
		return offset, nil
	case unit == plan.RangeFrame:
		return nil, sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function")
	}
	return nil, sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", which)
}

// isDistance reports whether a value is neither negative nor NaN.
func isDistance(v *column.Vector) bool {
	switch v.Type.Layout() {
	case types.LayoutFloat32:
		return column.Values[float32](v)[0] >= 0
	case types.LayoutFloat64:
		return column.Values[float64](v)[0] >= 0
	case types.LayoutNumeric:
		return v.Decimal(0).Sign() >= 0 && v.Decimal(0).Class() != decimal.NaN
	case types.LayoutInterval:
		return column.Compare(v, 0, column.Of(v.Type, types.IntervalValue{}), 0) >= 0
	}
	return integerAt(v, 0) >= 0
}

func isNaN(v *column.Vector, row int) bool {
	switch v.Type.Layout() {
	case types.LayoutFloat32:
		return math.IsNaN(float64(column.Values[float32](v)[row]))
	case types.LayoutFloat64:
		return math.IsNaN(column.Values[float64](v)[row])
	}
	return v.Type.Is(types.Numeric) && v.Decimal(row).Class() == decimal.NaN
}

// rangeLocator finds edges by value. An edge lies near that of the row before, so it is found by walking.
func (c *Calculator) rangeLocator(bound plan.FrameBound, offset *column.Vector, isEnd bool) (func(row int) int32, error) {
	key := c.Window.Order[0]
	values := c.vector(key.Column)
	limits, err := c.shifted(values, bound, offset)
	side := 1 - 2*branchless.Bit(bound.Kind == plan.Preceding)
	circles := values.Type.Is(types.Time) && column.Values[types.IntervalValue](offset)[0].Micros >= (24*time.Hour).Microseconds()
	var at int32
	return func(row int) int32 {
		if values.IsNull(row) {
			return c.peers.around(row).edge(isEnd)
		}
		// A limit that overflowed or wrapped around lies beyond every value.
		beyond := circles || limits.IsNull(row) || order.CompareValues(key.Order, limits, row, values, row) == -side
		// At an infinite distance from an infinity, every number is within the bound.
		unbounded := !limits.IsNull(row) && isNaN(limits, row) && !isNaN(values, row)
		before := func(other int32) bool {
			switch {
			case values.IsNull(int(other)):
				return key.NullsFirst
			case unbounded && isNaN(values, int(other)):
				return key.Descending
			case unbounded:
				return isEnd
			case beyond:
				return side > 0
			}
			return order.CompareValues(key.Order, values, int(other), limits, row) < branchless.Bit(isEnd)
		}
		partition := c.partitions.around(row)
		at = max(at, partition.lo)
		for at < partition.hi && before(at) {
			at++
		}
		for at > partition.lo && !before(at-1) {
			at--
		}
		return at
	}, err
}

// shifted returns the value of a bound for each row, or NULL where it is out of its type's range.
func (c *Calculator) shifted(values *column.Vector, bound plan.FrameBound, offset *column.Vector) (*column.Vector, error) {
	limits, kernel := column.New(bound.Shift.Result), bound.Shift.NewKernel()
	shift := func(lo, hi int) error {
		v, err := kernel(c.Env, []*column.Vector{values.Slice(lo, hi), offset}, hi-lo)
		if err == nil {
			limits.AppendVector(v)
		}
		return err
	}
	return limits, c.inBatches(func(lo, hi int) error {
		if shift(lo, hi) == nil {
			return nil
		}
		for row := lo; row < hi; row++ {
			if err := shift(row, row+1); sqlerr.Is(err, sqlerr.NumericValueOutOfRange) || sqlerr.Is(err, sqlerr.DatetimeFieldOverflow) {
				limits.AppendNull()
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}
