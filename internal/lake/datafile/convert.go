package datafile

import (
	"math"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Convert appends src to dst, cast to dst's type as the engines of a lake cast an old file's values: a declared length
// or precision of time cuts nothing, a fraction is dropped to make an integer, bytes and text stand for each other,
// and timestamps of both kinds are in UTC. Any other cast goes through text. A value that does not fit is an error.
func Convert(dst, src *column.Vector) error {
	from, to := src.Type, dst.Type
	switch {
	case relabels(from, to):
		dst.AppendVector(src)
	case from.Is(types.Float4) && to.Is(types.Float8):
		widen[float32, float64](dst, src)
	case (from.Is(types.Int2) || from.Is(types.Int4)) && to.Is(types.Int8):
		widen[int32, int64](dst, src)
	case from.IsArray && to.IsArray:
		return eachValue(dst, src, func(row int) error {
			if err := Convert(dst.Elems, src.Elems.Slice(src.Span(row))); err != nil {
				return err
			}
			dst.EndList()
			return nil
		})
	case from.IsArray && to.Is(types.JSONB):
		elements := &Nested{Values: src.Elems}
		list := Field{Shape: List, Members: []Field{{Type: from.Elem()}}}
		return AppendJSON(dst, list, &Nested{Nulls: src.Nulls, Offsets: src.Offsets, Members: []*Nested{elements}}, src.Len())
	case from.IsArray != to.IsArray && !isText(to):
		return sqlerr.New(sqlerr.CannotCoerce, "cannot read %s as %s", from, to)
	default:
		return eachValue(dst, src, caster(dst, src))
	}
	return nil
}

func isText(t types.Type) bool { return t.Is(types.Text) || t.Is(types.Varchar) || t.Is(types.Char) }

func isInteger(t types.Type) bool { return t.Is(types.Int2) || t.Is(types.Int4) || t.Is(types.Int8) }

func isFloat(t types.Type) bool { return t.Is(types.Float4) || t.Is(types.Float8) }

func isTimestamp(t types.Type) bool { return t.Is(types.Timestamp) || t.Is(types.TimestampTZ) }

// relabels reports whether every value of one type is, bit for bit, the same value of another.
func relabels(from, to types.Type) bool {
	switch {
	case from.IsArray || to.IsArray:
		return from.IsArray == to.IsArray && relabels(from.Elem(), to.Elem())
	case from.Kind == types.Numeric && to.Kind == types.Numeric:
		return !to.HasMod || from.HasMod && from.Scale == to.Scale && from.Precision <= to.Precision
	case isText(from):
		return from.Kind == to.Kind || to.Is(types.Text) || to.Is(types.Varchar) || to.Is(types.Bytea)
	}
	return from.Kind == to.Kind || isTimestamp(from) && isTimestamp(to) || from.Is(types.Int2) && to.Is(types.Int4) ||
		from.Is(types.UUID) && to.Is(types.Bytea)
}

func widen[From int32 | float32, To int64 | float64](dst, src *column.Vector) {
	start := dst.Len()
	wide := column.Extend[To](dst, src.Len())
	for i, value := range column.Values[From](src) {
		wide[i] = To(value)
	}
	if src.HasNulls() {
		copy(dst.NullFlags()[start:], src.Nulls)
	}
}

func eachValue(dst, src *column.Vector, cast func(row int) error) error {
	for row := range src.Len() {
		if src.IsNull(row) {
			dst.AppendNull()
		} else if err := cast(row); err != nil {
			return err
		}
	}
	return nil
}

// caster returns the function that appends one row of src to dst.
func caster(dst, src *column.Vector) func(row int) error {
	from, to := src.Type, dst.Type
	isNumber := isInteger(from) || isFloat(from) || from.Is(types.Numeric) || from.Is(types.Bool)
	switch {
	case isText(to) && (isText(from) || from.Is(types.Bytea)):
		return func(row int) error { return appendText(dst, src.Str(row)) }
	case from.Is(types.Bytea) && to.Is(types.UUID):
		return func(row int) error { return codec.ParseBinary(dst, src.Bytes(row)) }
	case from.Is(types.Date) && isTimestamp(to):
		return func(row int) error {
			midnight, err := datetime.Midnight(column.Values[int32](src)[row], nil)
			column.Append(dst, midnight)
			return err
		}
	case isTimestamp(from) && to.Is(types.Date):
		return func(row int) error {
			column.Append(dst, datetime.DateOf(column.Values[int64](src)[row], nil))
			return nil
		}
	case from.Is(types.Float8) && to.Is(types.Float4):
		return func(row int) error {
			column.Append(dst, float32(column.Values[float64](src)[row]))
			return nil
		}
	case isNumber && (isInteger(to) || to.Is(types.Bool) || !isFloat(from) && (isFloat(to) || to.Is(types.Numeric))):
		return func(row int) error { return appendNumber(dst, numberAt(src, row)) }
	}
	encode := codec.TextEncoder(from, time.UTC)
	var text []byte
	return func(row int) error {
		if text = encode(text[:0], src, row); !isText(to) {
			return codec.ParseText(dst, string(text), time.UTC)
		}
		if from.Is(types.Bool) {
			return appendText(dst, string(appendJSONScalar(text[:0], src, row, encode)))
		}
		return appendText(dst, string(text))
	}
}

func appendText(dst *column.Vector, text string) error {
	if err := codec.CheckText(text); err != nil {
		return err
	}
	if dst.Type.Kind == types.Char {
		text = strings.TrimRight(text, " ")
	}
	dst.AppendString(text)
	return nil
}

// numberAt returns a number, or the integer part of a float.
func numberAt(v *column.Vector, row int) decimal.Decimal {
	var float float64
	switch v.Type.Layout() {
	case types.LayoutBool:
		return decimal.New(int64(v.Data[row]), 0)
	case types.LayoutInt32:
		return decimal.New(int64(column.Values[int32](v)[row]), 0)
	case types.LayoutInt64:
		return decimal.New(column.Values[int64](v)[row], 0)
	case types.LayoutFloat32:
		float = float64(column.Values[float32](v)[row])
	case types.LayoutFloat64:
		float = column.Values[float64](v)[row]
	default:
		return v.Decimal(row)
	}
	if math.Abs(float) < 1<<63 {
		return decimal.New(int64(float), 0)
	}
	return decimal.Special(decimal.NaN)
}

func appendNumber(dst *column.Vector, number decimal.Decimal) (err error) {
	switch to := dst.Type; to.Kind {
	case types.Bool:
		column.Append(dst, number.Sign() != 0)
	case types.Float4:
		column.Append(dst, number.Float32())
	case types.Float8:
		column.Append(dst, number.Float64())
	case types.Numeric:
		if to.HasMod {
			if number, err = number.Fit(to.Precision, int32(to.Scale)); err != nil {
				return err
			}
		}
		dst.AppendDecimal(number)
	default:
		switch n, ok := number.Trunc(0).Int64(); {
		case !ok || to.Kind == types.Int4 && n != int64(int32(n)) || to.Kind == types.Int2 && n != int64(int16(n)):
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", to)
		case to.Kind == types.Int8:
			column.Append(dst, n)
		default:
			column.Append(dst, int32(n))
		}
	}
	return nil
}

// ConvertZones returns zones in another type, or nil if they are nil or the cast does not keep their order.
func ConvertZones(zones *Zones, to types.Type) *Zones {
	if zones == nil {
		return nil
	}
	from := zones.Bounds.Min.Type
	if from == to {
		return zones
	}
	isExact := func(t types.Type) bool { return isInteger(t) || t.Is(types.Numeric) }
	if !relabels(from, to) && (!isExact(from) || !isExact(to)) && (!isExact(from) && !isFloat(from) || !isFloat(to)) &&
		(!from.Is(types.Date) || !isTimestamp(to)) {
		return nil
	}
	bounds := scan.Bounds{Min: column.New(to), Max: column.New(to), HasNulls: zones.Bounds.HasNulls}
	if Convert(bounds.Min, zones.Bounds.Min) != nil || Convert(bounds.Max, zones.Bounds.Max) != nil {
		return nil
	}
	return &Zones{Starts: zones.Starts, Bounds: bounds}
}
