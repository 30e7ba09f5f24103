package arrowlog

import (
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// appender appends row i of an Arrow array to a column.
type appender func(i int) error

// appendArray appends rows lo to hi.
func appendArray(dst *column.Vector, src arrow.Array, lo, hi int) error {
	if src.NullN() == 0 && copyValues(dst, src, lo, hi) {
		return nil
	}
	appendRow, err := newAppender(dst, src)
	for i := lo; i < hi && err == nil; i++ {
		// A dictionary or a view can repeat one large value many times.
		if err = appendRow(i); len(dst.Data) > maxFrameSize || dst.Elems != nil && dst.Elems.Size() > maxFrameSize {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "the values of one batch take more than %d bytes", maxFrameSize)
		}
	}
	return err
}

// newAppender returns an appender that takes nulls too.
func newAppender(dst *column.Vector, src arrow.Array) (appender, error) {
	appendValue, err := valueAppender(dst, src)
	switch {
	case err != nil:
		return nil, err
	case appendValue == nil:
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "Arrow type %s does not convert to %s", src.DataType(), dst.Type)
	case src.NullN() == 0:
		return appendValue, nil
	}
	return func(i int) error {
		if src.IsNull(i) {
			dst.AppendNull()
			return nil
		}
		return appendValue(i)
	}, nil
}

// valueAppender returns an appender of rows that are not null, or nil if the types do not go together.
func valueAppender(dst *column.Vector, src arrow.Array) (appender, error) {
	switch a := src.(type) {
	case *array.Null:
		return func(int) error { dst.AppendNull(); return nil }, nil
	case array.ExtensionArray:
		return newAppender(dst, a.Storage())
	case *array.Dictionary:
		appendEntry, err := newAppender(dst, a.Dictionary())
		return func(i int) error { return appendEntry(a.GetValueIndex(i)) }, err
	case array.ListLike:
		return listAppender(dst, a)
	case interface{ Value(int) string }:
		return func(i int) error { return codec.ParseText(dst, a.Value(i), time.UTC) }, nil
	case interface{ Value(int) []byte }:
		if dst.Type.Is(types.Bytea) || dst.Type.Is(types.UUID) {
			return func(i int) error { return codec.ParseBinary(dst, a.Value(i)) }, nil
		}
	case *array.Boolean:
		if dst.Type.Is(types.Bool) {
			return func(i int) error { column.Append(dst, a.Value(i)); return nil }, nil
		}
	}
	if assign.IsNumber(dst.Type) {
		return numberAppender(dst, src), nil
	}
	return timeAppender(dst, src), nil
}

func listAppender(dst *column.Vector, src array.ListLike) (appender, error) {
	if dst.Type.Is(types.Vector) {
		return vectorAppender(dst, src)
	} else if !dst.Type.IsArray {
		return nil, nil
	}
	items := src.ListValues()
	appendItem, err := newAppender(dst.Elems, items)
	return func(i int) error {
		lo, hi := src.ValueOffsets(i)
		if lo < 0 || hi > int64(items.Len()) || hi-lo > maxFrameSize/8 {
			return malformed("a list is too long, or lies outside its items")
		}
		if items.NullN() > 0 || !copyValues(dst.Elems, items, int(lo), int(hi)) {
			for item := lo; item < hi; item++ {
				if err := appendItem(int(item)); err != nil {
					return err
				}
			}
		}
		dst.EndList()
		return nil
	}, err
}

// vectorAppender reads each list as a real[], and then holds it to the rules of the type vector.
func vectorAppender(dst *column.Vector, src array.ListLike) (appender, error) {
	list := column.New(types.Float4.Array())
	appendList, err := listAppender(list, src)
	return func(i int) error {
		list.Reset()
		if err := appendList(i); err != nil {
			return err
		}
		if list.Elems.HasNulls() {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "a vector cannot hold NULL")
		}
		return codec.AddEmbedding(dst, list.Floats(0))
	}, err
}

func numberAppender(dst *column.Vector, src arrow.Array) appender {
	switch a := src.(type) {
	case *array.Int8:
		return integerAppender(dst, a.Values())
	case *array.Int16:
		return integerAppender(dst, a.Values())
	case *array.Int32:
		return integerAppender(dst, a.Values())
	case *array.Int64:
		return integerAppender(dst, a.Values())
	case *array.Uint8:
		return integerAppender(dst, a.Values())
	case *array.Uint16:
		return integerAppender(dst, a.Values())
	case *array.Uint32:
		return integerAppender(dst, a.Values())
	case *array.Uint64:
		return func(i int) error {
			if n := a.Value(i); n > math.MaxInt64 {
				return assign.Decimal(dst, decimal.NewBig(new(big.Int).SetUint64(n), 0))
			}
			return assign.Integer(dst, int64(a.Value(i)))
		}
	case *array.Float16:
		return func(i int) error { return assign.Float(dst, float64(a.Value(i).Float32())) }
	case *array.Float32:
		if !assign.IsFloat(dst.Type) {
			return func(i int) error { return assign.Parsed(dst, codec.AppendFloat(nil, float64(a.Value(i)), 32)) }
		}
		return func(i int) error { return assign.Float(dst, float64(a.Value(i))) }
	case *array.Float64:
		return func(i int) error { return assign.Float(dst, a.Value(i)) }
	}
	return decimalAppender(dst, src)
}

func integerAppender[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](dst *column.Vector, values []T) appender {
	return func(i int) error { return assign.Integer(dst, int64(values[i])) }
}

func decimalAppender(dst *column.Vector, src arrow.Array) appender {
	const maxScale = 1000
	decimalType, ok := src.DataType().(arrow.DecimalType)
	if !ok || decimalType.GetScale() < -maxScale || decimalType.GetScale() > maxScale {
		return nil
	}
	scale := decimalType.GetScale()
	small := func(n int64) error {
		if scale < 0 {
			return assign.Decimal(dst, assign.Scaled(big.NewInt(n), scale))
		}
		return assign.Decimal(dst, decimal.New(n, scale))
	}
	switch a := src.(type) {
	case *array.Decimal32:
		return func(i int) error { return small(int64(a.Value(i))) }
	case *array.Decimal64:
		return func(i int) error { return small(int64(a.Value(i))) }
	case *array.Decimal128:
		return func(i int) error {
			if n := a.Value(i); n.HighBits() == int64(n.LowBits())>>63 {
				return small(int64(n.LowBits()))
			}
			return assign.Decimal(dst, assign.Scaled(a.Value(i).BigInt(), scale))
		}
	case *array.Decimal256:
		return func(i int) error { return assign.Decimal(dst, assign.Scaled(a.Value(i).BigInt(), scale)) }
	}
	return nil
}

func timeAppender(dst *column.Vector, src arrow.Array) appender {
	const millisPerDay = 24 * 60 * 60 * 1000
	var suits bool
	var appendValue appender
	switch t := dst.Type; a := src.(type) {
	case *array.Date32:
		suits, appendValue = t.Is(types.Date), func(i int) error { return assign.Days(dst, int64(a.Value(i))) }
	case *array.Date64:
		suits, appendValue = t.Is(types.Date), func(i int) error { return assign.Days(dst, datetime.FloorDiv(int64(a.Value(i)), millisPerDay)) }
	case *array.Timestamp:
		suits, appendValue = assign.IsTimestamp(t), elapsedAppender(dst, a, a.Values())
	case *array.Time32:
		suits, appendValue = t.Is(types.Time), elapsedAppender(dst, a, a.Values())
	case *array.Time64:
		suits, appendValue = t.Is(types.Time), elapsedAppender(dst, a, a.Values())
	case *array.Duration:
		suits, appendValue = t.Is(types.Interval), elapsedAppender(dst, a, a.Values())
	case *array.MonthDayNanoInterval:
		suits, appendValue = t.Is(types.Interval), func(i int) error {
			v := a.Value(i)
			return assign.Interval(dst, types.IntervalValue{Months: v.Months, Days: v.Days, Micros: time.Duration(v.Nanoseconds).Round(time.Microsecond).Microseconds()})
		}
	}
	if !suits {
		return nil
	}
	return appendValue
}

func elapsedAppender[T ~int32 | ~int64](dst *column.Vector, src arrow.Array, values []T) appender {
	unit := src.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier()
	return func(i int) error { return assign.Elapsed(dst, int64(values[i]), unit) }
}
