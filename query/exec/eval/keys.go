package eval

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// EqualKeys returns the span of the keys of a type that equal a row of v, which is not NULL, and is of that type or one
// that Widened sees through. If there are none, the span is empty, and lies between the lesser keys and the greater.
func EqualKeys(t types.Type, v *column.Vector, row int) scan.Span {
	layout := t.Layout()
	if layout == v.Type.Layout() || layout != types.LayoutInt32 && layout != types.LayoutInt64 {
		return scan.PointSpan(v.AppendKey(nil, row, column.Order{}))
	}
	narrowed := column.New(t)
	floor, exact, beyond := inUnitsOf(narrowed, v.Slice(row, row+1))
	switch short := layout == types.LayoutInt32; {
	case beyond > 0 || short && floor > math.MaxInt32:
		return scan.Span{Lo: scan.NotNull.Hi, Hi: scan.NotNull.Hi}
	case beyond < 0 || short && floor < math.MinInt32:
		return scan.Span{Lo: scan.NotNull.Lo, Hi: scan.NotNull.Lo}
	case short:
		column.Append(narrowed, int32(floor))
	default:
		column.Append(narrowed, floor)
	}
	span := EqualKeys(t, narrowed, 0)
	if !exact {
		return scan.Span{Lo: span.Hi, Hi: span.Hi}
	}
	return span
}
