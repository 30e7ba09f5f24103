// Package assign appends a producer's values to columns. It knows the types of Kafka Connect, Avro and MySQL, and never
// guesses what a message leaves open.
//
// As in a SQL assignment, a column's length, scale
// and precision apply; unlike in one, a fraction is never rounded away to fit an integer.
package assign

import (
	"bytes"
	"math"
	"math/big"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

const microsPerDay = int64(24 * time.Hour / time.Microsecond)

// IsNumber reports whether Integer and Decimal can append to a column of the type.
func IsNumber(t types.Type) bool {
	return t.Is(types.Int2) || t.Is(types.Int4) || t.Is(types.Int8) || IsFloat(t) || t.Is(types.Numeric)
}

// IsFloat reports whether the type is real or double precision.
func IsFloat(t types.Type) bool { return t.Is(types.Float4) || t.Is(types.Float8) }

// IsString reports whether the type is text, varchar or char.
func IsString(t types.Type) bool { return t.Is(types.Text) || t.Is(types.Varchar) || t.Is(types.Char) }

// IsTimestamp reports whether the type is a timestamp, with or without time zone.
func IsTimestamp(t types.Type) bool { return t.Is(types.Timestamp) || t.Is(types.TimestampTZ) }

// Integer appends to a number column.
func Integer(dst *column.Vector, n int64) error {
	switch kind := dst.Type.Kind; {
	case kind == types.Int8:
		column.Append(dst, n)
	case kind == types.Int4 && n == int64(int32(n)), kind == types.Int2 && n == int64(int16(n)):
		column.Append(dst, int32(n))
	case kind == types.Int4 || kind == types.Int2:
		return outOfRange(n, dst.Type)
	default:
		return Decimal(dst, decimal.New(n, 0))
	}
	return nil
}

// Decimal appends to a number or string column.
func Decimal(dst *column.Vector, d decimal.Decimal) (err error) {
	switch t := dst.Type; t.Kind {
	case types.Numeric:
		if t.HasMod && !fits(d, t) {
			if d, err = d.Fit(t.Precision, int32(t.Scale)); err != nil {
				return err
			}
		}
		dst.AppendDecimal(d)
		return nil
	case types.Int2, types.Int4, types.Int8:
		n, ok := d.Int64()
		if !ok {
			return outOfRange(d, t)
		} else if decimal.New(n, 0).Cmp(d) != 0 {
			return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not an integer", d)
		}
		return Integer(dst, n)
	}
	return Parsed(dst, d.Append(nil))
}

// fits is a quick test that a number is already as a numeric(p,s) holds it.
func fits(d decimal.Decimal, t types.Type) bool {
	coefficient, ok := d.Small()
	limit := decimal.Pow10[min(t.Precision, decimal.MaxPow10)]
	return ok && d.Scale() == int32(t.Scale) && -limit < coefficient && coefficient < limit
}

// Float appends to a number column.
func Float(dst *column.Vector, f float64) error {
	switch narrow := float32(f); {
	case dst.Type.Kind == types.Float8:
		column.Append(dst, f)
	case dst.Type.Kind != types.Float4:
		return Parsed(dst, codec.AppendFloat(nil, f, 64))
	case math.IsInf(float64(narrow), 0) && !math.IsInf(f, 0), narrow == 0 && f != 0:
		return outOfRange(f, dst.Type)
	default:
		column.Append(dst, narrow)
	}
	return nil
}

// Parsed appends any bytes, as the text form of the column's type.
func Parsed(dst *column.Vector, text []byte) error {
	return codec.ParseText(dst, view(text), time.UTC)
}

// validText is Parsed for a string column and text that is known to be UTF-8 with no NUL.
func validText(dst *column.Vector, text []byte) error {
	if dst.Type.Kind == types.Char {
		text = bytes.TrimRight(text, " ")
	}
	if dst.Type.HasMod && len(text) > int(dst.Type.Precision) {
		return Parsed(dst, text)
	}
	dst.AppendBytes(text)
	return nil
}

// Days appends to a date column.
func Days(dst *column.Vector, days int64) error {
	if !datetime.ValidDate(days) {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%d days from 1970 is out of range for type date", days)
	}
	column.Append(dst, int32(days))
	return nil
}

// Elapsed appends a count of units: since 1970 to a timestamp column, since midnight to a time column, or
// as the length of an interval.
func Elapsed(dst *column.Vector, n int64, unit time.Duration) error {
	t := dst.Type
	micros, ok := toMicros(n, unit)
	if !ok || IsTimestamp(t) && !datetime.ValidTimestamp(micros) || t.Kind == types.Time && (micros < 0 || micros > microsPerDay) {
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, "%d times %s is out of range for type %s", n, unit, t)
	}
	switch {
	case t.Kind == types.Interval:
		return Interval(dst, types.IntervalValue{Micros: micros})
	case t.HasMod && t.Kind == types.Time:
		micros = datetime.RoundMicros(micros, t.Precision)
	case t.HasMod:
		micros = datetime.RoundTimestamp(micros, t.Precision)
	}
	column.Append(dst, micros)
	return nil
}

// Interval appends to an interval column.
func Interval(dst *column.Vector, v types.IntervalValue) (err error) {
	if dst.Type.HasMod {
		if v, err = datetime.RoundInterval(v, dst.Type.Precision); err != nil {
			return err
		}
	}
	column.Append(dst, v)
	return nil
}

func toMicros(n int64, unit time.Duration) (int64, bool) {
	switch unit {
	case time.Microsecond:
		return n, true
	case time.Nanosecond:
		return datetime.FloorDiv(n, 1000) + datetime.FloorMod(n, 1000)/500, true
	}
	factor := int64(unit / time.Microsecond)
	return n * factor, n*factor/factor == n
}

func outOfRange(value any, t types.Type) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%v is out of range for type %s", value, t)
}

// Scaled returns coefficient / 10^scale for a scale of either sign, and keeps coefficient.
func Scaled(coefficient *big.Int, scale int32) decimal.Decimal {
	if scale < 0 {
		return decimal.NewBig(decimal.NewBig(coefficient, 0).BigAt(-scale), 0)
	}
	return decimal.NewBig(coefficient, scale)
}
