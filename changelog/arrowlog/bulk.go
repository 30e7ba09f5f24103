package arrowlog

import (
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
)

// copyValues takes rows with no nulls at once, if they are already as the column holds them and all are valid. Otherwise it
// appends nothing.
func copyValues(dst *column.Vector, src arrow.Array, lo, hi int) bool {
	switch a := src.(type) {
	case *array.Int64:
		return extend(dst, types.Int8, a.Values()[lo:hi])
	case *array.Int32:
		return extend(dst, types.Int4, a.Values()[lo:hi])
	case *array.Float64:
		return extend(dst, types.Float8, a.Values()[lo:hi])
	case *array.Float32:
		return extend(dst, types.Float4, a.Values()[lo:hi])
	case *array.String:
		return dst.Type.Is(types.Text) && lo < hi && copyStrings(dst, a, lo, hi)
	case *array.Timestamp:
		micros := arrow.GetData[int64](arrow.GetBytes(a.Values()[lo:hi]))
		return assign.IsTimestamp(dst.Type) && !dst.Type.HasMod && a.DataType().(*arrow.TimestampType).Unit == arrow.Microsecond && lo < hi &&
			datetime.ValidTimestamp(slices.Min(micros)) && datetime.ValidTimestamp(slices.Max(micros)) && extend(dst, dst.Type.Kind, micros)
	case *array.Decimal128:
		return dst.Type.Is(types.Numeric) && copyDecimals(dst, a, lo, hi)
	}
	return false
}

func extend[T column.Fixed](dst *column.Vector, kind types.Kind, values []T) bool {
	if dst.Type.Is(kind) {
		copy(column.Extend[T](dst, len(values)), values)
	}
	return dst.Type.Is(kind)
}

func copyStrings(dst *column.Vector, src *array.String, lo, hi int) bool {
	offsets, buffer := arrow.GetData[uint32](arrow.GetBytes(src.ValueOffsets()[lo:hi+1])), src.Data().Buffers()[2]
	if buffer == nil || !slices.IsSorted(offsets) || int(offsets[hi-lo]) > buffer.Len() {
		return false
	}
	data := buffer.Bytes()[:offsets[hi-lo]]
	for _, start := range offsets {
		if int(start) < len(data) && !utf8.RuneStart(data[start]) {
			return false
		}
	}
	if text := data[offsets[0]:]; codec.CheckText(unsafe.String(unsafe.SliceData(text), len(text))) != nil {
		return false
	}
	dst.AppendVector(column.FromBytes(dst.Type, offsets, data, nil))
	return true
}

func copyDecimals(dst *column.Vector, src *array.Decimal128, lo, hi int) bool {
	t := dst.Type
	if !t.HasMod || t.Scale < 0 || src.DataType().(*arrow.Decimal128Type).Scale != int32(t.Scale) {
		return false
	}
	coefficients, limit := make([]int64, hi-lo), decimal.Pow10[min(t.Precision, decimal.MaxPow10)]
	for i, value := range src.Values()[lo:hi] {
		n := int64(value.LowBits())
		if coefficients[i] = n; value.HighBits() != n>>63 || n <= -limit || n >= limit {
			return false
		}
	}
	dst.AppendVector(column.FromScaled(t, coefficients, int32(t.Scale), nil))
	return true
}
