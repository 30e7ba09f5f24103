package column

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
)

// Compare and AppendKey define one order, PostgreSQL's: NaN equals itself and exceeds every number, -0
// equals 0, 1.0 equals 1.00 (also within jsonb), a month equals 30 days, and text compares bytewise.

// Order is a sort direction. The zero value is SQL's default: ascending, with NULLs last.
type Order struct{ Descending, NullsFirst bool }

// Bytewise reports whether the values of a type are byte strings that order as their bytes do.
func Bytewise(t types.Type) bool {
	return t.Layout() == types.LayoutBytes && t.Kind != types.JSONB && t.Kind != types.Vector
}

// Compare orders row i of a against row j of b, ascending with NULLs last.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return cmp.Compare(byte(branchless.Bit(aNull)), byte(branchless.Bit(bNull)))
	}
	switch a.Type.Layout() {
	case types.LayoutBool:
		return cmp.Compare(a.Data[i], b.Data[j])
	case types.LayoutInt32:
		return cmp.Compare(Values[int32](a)[i], Values[int32](b)[j])
	case types.LayoutInt64:
		return cmp.Compare(Values[int64](a)[i], Values[int64](b)[j])
	case types.LayoutFloat32:
		return cmp.Compare(FloatKey(float64(Values[float32](a)[i])), FloatKey(float64(Values[float32](b)[j])))
	case types.LayoutFloat64:
		return cmp.Compare(FloatKey(Values[float64](a)[i]), FloatKey(Values[float64](b)[j]))
	case types.LayoutInterval:
		aDays, aMicros := intervalSpan(Values[types.IntervalValue](a)[i])
		bDays, bMicros := intervalSpan(Values[types.IntervalValue](b)[j])
		return cmp.Or(cmp.Compare(aDays, bDays), cmp.Compare(aMicros, bMicros))
	case types.LayoutNumeric:
		return a.Decimal(i).Cmp(b.Decimal(j))
	case types.LayoutList:
		return compareLists(a, i, b, j)
	default:
		switch a.Type.Kind {
		case types.JSONB:
			return jsonb.Compare(a.Bytes(i), b.Bytes(j))
		case types.Vector:
			return slices.Compare(a.Floats(i), b.Floats(j))
		}
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	}
}

func compareLists(a *Vector, i int, b *Vector, j int) int {
	aAt, aEnd := a.Span(i)
	bAt, bEnd := b.Span(j)
	for ; aAt < aEnd && bAt < bEnd; aAt, bAt = aAt+1, bAt+1 {
		if c := Compare(a.Elems, aAt, b.Elems, bAt); c != 0 {
			return c
		}
	}
	return cmp.Compare(aEnd-aAt, bEnd-bAt)
}

// The first byte of a key. An array's elements end with keyNullFirst, so a prefix sorts first.
const (
	keyNullFirst = iota
	keyValue
	keyNullLast
)

// AppendKey appends bytes that compare as row i does under the order. No key is a prefix of another, so
// the keys of several columns can be joined.
func (v *Vector) AppendKey(dst []byte, i int, order Order) []byte {
	if v.IsNull(i) {
		return append(dst, keyNullLast*byte(branchless.Bit(!order.NullsFirst)))
	}
	start := len(dst) + 1
	dst = v.appendValueKey(append(dst, keyValue), i)
	if order.Descending {
		for k := start; k < len(dst); k++ {
			dst[k] = ^dst[k]
		}
	}
	return dst
}

func (v *Vector) appendValueKey(dst []byte, i int) []byte {
	switch v.Type.Layout() {
	case types.LayoutBool:
		return append(dst, v.Data[i])
	case types.LayoutInt32:
		return binary.BigEndian.AppendUint32(dst, uint32(Values[int32](v)[i])^1<<31)
	case types.LayoutInt64:
		return binary.BigEndian.AppendUint64(dst, uint64(Values[int64](v)[i])^1<<63)
	case types.LayoutFloat32:
		return binary.BigEndian.AppendUint64(dst, FloatKey(float64(Values[float32](v)[i])))
	case types.LayoutFloat64:
		return binary.BigEndian.AppendUint64(dst, FloatKey(Values[float64](v)[i]))
	case types.LayoutInterval:
		days, micros := intervalSpan(Values[types.IntervalValue](v)[i])
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(days)^1<<63), uint64(micros))
	case types.LayoutNumeric:
		return v.Decimal(i).AppendKey(dst)
	case types.LayoutList:
		for at, end := v.Span(i); at < end; at++ {
			dst = v.Elems.AppendKey(dst, at, Order{})
		}
		return append(dst, keyNullFirst)
	default:
		switch v.Type.Kind {
		case types.JSONB:
			return jsonb.Value(v.Bytes(i)).AppendKey(dst)
		case types.Vector:
			for _, f := range v.Floats(i) {
				dst = binary.BigEndian.AppendUint64(append(dst, keyValue), FloatKey(float64(f)))
			}
			return append(dst, keyNullFirst)
		}
		return appendBytesKey(dst, v.Bytes(i))
	}
}

// appendBytesKey writes each zero byte as 00 FF, and ends with 00 00.
func appendBytesKey(dst, b []byte) []byte {
	for {
		zero := bytes.IndexByte(b, 0)
		if zero < 0 {
			return append(append(dst, b...), 0, 0)
		}
		dst, b = append(append(dst, b[:zero+1]...), 0xff), b[zero+1:]
	}
}

// FloatKey maps a float to an integer with the same order and equality.
func FloatKey(f float64) uint64 {
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | 1<<63
}

// intervalSpan returns the length of an interval as whole days and a remainder that is not negative.
func intervalSpan(v types.IntervalValue) (days, micros int64) {
	days, micros = int64(v.Months)*30+int64(v.Days)+v.Micros/datetime.Day, v.Micros%datetime.Day
	if micros < 0 {
		return days - 1, micros + datetime.Day
	}
	return days, micros
}
