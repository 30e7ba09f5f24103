// Package portable maps SQL types to the few that Parquet, ORC and Iceberg have, and back, without loss.
//
// A type that the formats lack is stored as its text, as PostgreSQL prints it in UTC. So is a column of a Parquet or ORC
// file that has a value which its natural type cannot hold. An Iceberg table has one schema for all its files, so there
// such a value is an error.
package portable

import (
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Format is an open format.
type Format uint8

// The formats.
const (
	Parquet Format = iota
	ORC
	Iceberg
)

const (
	maxPrecision = 38
	floatSize    = 4
	// maxORCMicros bounds the timestamps that are read back from ORC's seconds and nanoseconds without overflow.
	maxORCMicros = math.MaxInt64 - 2_000_000*datetime.Second
)

// Type returns the natural type for values of t.
func (f Format) Type(t types.Type) types.Type {
	if t.IsArray {
		if element := f.Type(t.Elem()); !element.IsArray {
			return element.ArrayOf()
		}
		return types.Text.Array()
	}
	switch t.Kind {
	case types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Bytea, types.Date,
		types.Timestamp, types.TimestampTZ, types.UUID:
		return t.Base()
	case types.Time:
		// Spark refuses a whole table for one column of Iceberg's type time.
		if f != Iceberg {
			return t.Base()
		}
	case types.OID, types.RegClass, types.RegType, types.RegProc, types.RegNamespace:
		return types.Int8.Type()
	case types.Roaring, types.InternalChar:
		return types.Bytea.Type()
	case types.Vector:
		return types.Float4.Array()
	case types.Numeric:
		scale := max(int(t.Scale), 0)
		if precision := max(int(t.Precision)-int(t.Scale), 0) + scale; t.HasMod && precision <= maxPrecision {
			return t.WithMod(precision, scale)
		}
	}
	return types.Text.Type()
}

// Lower returns v in a type that the format has. The result may share v's memory. Only Iceberg gives an error.
func (f Format) Lower(v *column.Vector) (*column.Vector, error) {
	to := f.Type(v.Type)
	if v.Type.Is(types.Vector) {
		return floatLists(v), nil
	}
	scalars := v
	if v.Type.IsArray {
		scalars = datafile.Elements(datafile.Present(v))
	}
	natural := to.Elem()
	if v.Type.Kind == types.Numeric && natural.Kind == types.Text && f != Iceberg {
		natural = sharedDecimal(scalars)
	}
	if row := f.misfit(scalars, natural); row >= 0 && f == Iceberg {
		return nil, sqlerr.New(sqlerr.DataException, "Iceberg cannot hold the value %s of type %s",
			codec.TextEncoder(scalars.Type, time.UTC)(nil, scalars, row), scalars.Type)
	} else if row >= 0 {
		natural = types.Text.Type()
	}
	if v.Type.IsArray {
		arrays := compact(v)
		return column.FromList(natural.ArrayOf(), arrays.Offsets, lowerScalars(arrays.Elems, natural), arrays.Nulls), nil
	}
	return lowerScalars(v, natural), nil
}

// compact returns arrays with no elements but their own.
func compact(v *column.Vector) *column.Vector {
	if v.Offsets[0] == 0 && int(v.Offsets[v.Len()]) == v.Elems.Len() {
		return v
	}
	return v.Clone()
}

// SharesLayout reports whether stored values have the very bytes of the values of t that they stand for.
func SharesLayout(stored, t types.Type) bool {
	if t.IsArray {
		return SharesLayout(stored.Elem(), t.Elem())
	}
	return t.Layout() == stored.Layout() && t.Kind != types.Vector
}

// StandsFor reports whether a Parquet or ORC file can have values of t in a stored type.
func StandsFor(stored, t types.Type) bool {
	if t.IsArray {
		return stored.IsArray && !t.Elem().Is(types.Vector) && StandsFor(stored.Elem(), t.Elem()) || stored == types.Text.Array()
	}
	return stored == Parquet.Type(t) || stored.Is(types.Text) && t.Layout() != types.LayoutBytes || stored.Is(types.Numeric) && t.Is(types.Numeric)
}

func lowerScalars(v *column.Vector, to types.Type) *column.Vector {
	if SharesLayout(to, v.Type) {
		return v.As(to)
	}
	texts, encode := column.New(to), codec.TextEncoder(v.Type, time.UTC)
	for row := range v.Len() {
		if v.IsNull(row) {
			texts.AppendNull()
			continue
		}
		texts.Data = encode(texts.Data, v, row)
		texts.EndValue()
	}
	return texts
}

func floatLists(v *column.Vector) *column.Vector {
	lists := column.New(types.Float4.Array())
	lists.Elems.Reserve(v.Size()/floatSize, 0)
	for row := range v.Len() {
		if v.IsNull(row) {
			lists.AppendNull()
		} else {
			lists.AppendFloats(v.Floats(row))
		}
	}
	return lists
}

// sharedDecimal returns the type that numerics of no declared scale would fit, if they all had the scale of the first.
func sharedDecimal(v *column.Vector) types.Type {
	first := max(slices.Index(v.Nulls, false), 0)
	if v.Len() == 0 || v.IsNull(first) || v.Decimal(first).Scale() > maxPrecision {
		return types.Text.Type()
	}
	scale := int(v.Decimal(first).Scale())
	if narrow := types.Numeric.Type().WithMod(decimal.MaxPow10, scale); scale <= decimal.MaxPow10 && Parquet.misfit(v, narrow) < 0 {
		return narrow
	}
	return types.Numeric.Type().WithMod(maxPrecision, scale)
}

// misfit returns the first row whose value a natural type cannot hold, or -1. Parquet holds infinite dates and timestamps
// as the extremes of their integers.
func (f Format) misfit(v *column.Vector, natural types.Type) int {
	switch natural.Kind {
	case types.Numeric:
		scale := int32(natural.Scale)
		if v.IsScaled() && v.Scale == scale {
			if natural.Precision > decimal.MaxPow10 {
				return -1
			}
			limit := decimal.Pow10[natural.Precision]
			return firstWhere(v, func(coefficient int64) bool { return coefficient >= limit || coefficient <= -limit })
		}
		for row := range v.Len() {
			if !v.IsNull(row) && !fits(v.Decimal(row), natural.Precision, scale) {
				return row
			}
		}
	case types.Time:
		return firstWhere(v, func(micros int64) bool { return micros == datetime.Day })
	case types.Date:
		if f != Parquet {
			return firstWhere(v, func(days int32) bool { return datetime.DateSign(days) != 0 })
		}
	case types.Timestamp, types.TimestampTZ:
		if f != Parquet {
			return firstWhere(v, func(micros int64) bool {
				// ORC rounds milliseconds toward zero to get the seconds, so it cannot tell the last second of 1969.
				return !datetime.ValidTimestamp(micros) || f == ORC && (micros > maxORCMicros || micros < 0 && micros >= datetime.Millisecond-datetime.Second)
			})
		}
	}
	return -1
}

func fits(d decimal.Decimal, precision, scale int32) bool {
	if d.Class() != decimal.Finite || d.Scale() != scale {
		return false
	}
	_, err := d.Fit(precision, scale)
	return err == nil
}

func firstWhere[T int32 | int64](v *column.Vector, test func(T) bool) int {
	for row, value := range column.Values[T](v) {
		if test(value) && !v.IsNull(row) {
			return row
		}
	}
	return -1
}

// Raise appends values that Lower gave to dst, which has the type that they had.
func Raise(dst, stored *column.Vector) error {
	for row := range stored.Len() {
		switch {
		case stored.IsNull(row):
			dst.AppendNull()
		case dst.Type.IsArray:
			if err := Raise(dst.Elems, stored.Elems.Slice(stored.Span(row))); err != nil {
				return err
			}
			dst.EndList()
		case stored.Type.IsArray:
			dst.AppendFloats(stored.Floats(row))
		default:
			text := stored.Bytes(row)
			if err := codec.ParseText(dst, unsafe.String(unsafe.SliceData(text), len(text)), time.UTC); err != nil {
				return err
			}
		}
	}
	return nil
}
