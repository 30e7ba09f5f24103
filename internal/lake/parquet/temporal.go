package parquet

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Nanoseconds are rounded down to microseconds. The greatest integer and its negation are the infinities, as DuckDB
// writes them.

func toDate(l *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	dates := cast[int32](values.data)
	for i, date := range dates {
		switch {
		case datetime.ValidDate(int64(date)) || date == datetime.DateInfinity:
		case date <= -math.MaxInt32:
			dates[i] = datetime.DateNegativeInfinity
		default:
			return nil, datetime.ErrDateRange
		}
	}
	return asIs[int32](l, values, scratch)
}

func toMicros(value int64, unit int) (_ int64, fits bool) {
	switch unit {
	case millis:
		return value * 1000, value >= math.MinInt64/1000 && value <= math.MaxInt64/1000
	case nanos:
		return datetime.FloorDiv(value, 1000), true
	}
	return value, true
}

func toTime[T int32 | int64](l *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	times := column.Extend[int64](scratch, values.count)
	for i, value := range cast[T](values.data) {
		clock, fits := toMicros(int64(value), l.unit)
		if !fits || clock < 0 || clock > datetime.Day {
			return nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
		}
		times[i] = clock
	}
	return scratch, nil
}

func toTimestamp(l *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	timestamps, unit := cast[int64](values.data), l.unit
	for i, value := range timestamps {
		switch timestamp, fits := toMicros(value, unit); {
		case value == datetime.TimestampInfinity:
		case value <= -math.MaxInt64:
			timestamps[i] = datetime.TimestampNegativeInfinity
		case fits && datetime.ValidTimestamp(timestamp):
			timestamps[i] = timestamp
		default:
			return nil, datetime.ErrTimestampRange
		}
	}
	return asIs[int64](l, values, scratch)
}

// fromInt96 reads nanoseconds of the day, and then a Julian day.
func fromInt96(_ *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	const maxDays = math.MaxInt64/datetime.Day - math.MaxInt64/1000/datetime.Day - 2
	timestamps := column.Extend[int64](scratch, values.count)
	for i := range timestamps {
		value := values.data[12*i:]
		days := int64(int32(binary.LittleEndian.Uint32(value[8:]))) + datetime.JulianEpoch
		timestamps[i] = days*datetime.Day + datetime.FloorDiv(int64(binary.LittleEndian.Uint64(value)), 1000)
		if days > maxDays || days < -maxDays || !datetime.ValidTimestamp(timestamps[i]) {
			return nil, datetime.ErrTimestampRange
		}
	}
	return scratch, nil
}

// toInterval reads months, days and milliseconds.
func toInterval(_ *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	intervals, parts := column.Extend[types.IntervalValue](scratch, values.count), cast[uint32](values.data)
	for i := range intervals {
		months, days, clock := parts[3*i], parts[3*i+1], parts[3*i+2]
		if months > math.MaxInt32 || days > math.MaxInt32 {
			return nil, datetime.ErrIntervalRange
		}
		intervals[i] = types.IntervalValue{Months: int32(months), Days: int32(days), Micros: int64(clock) * datetime.Millisecond}
	}
	return scratch, nil
}

// OpenNanos returns a cursor of int4 over what a timestamp field has below the microsecond, from 0 to 999 nanoseconds.
func (f *file) OpenNanos(ctx context.Context, field int) (datafile.Cursor, error) {
	n := *f.columns[field]
	if n.leaf == nil || n.leaf.physical != physicalInt96 && (n.leaf.physical != physicalInt64 || n.leaf.unit != nanos) {
		return datafile.Constant(column.Of(types.Int4.Type(), int32(0))), nil
	}
	l := *n.leaf
	l.sqlType, l.convert = types.Int4.Type(), toNanos
	n.leaf, n.field.Type = &l, l.sqlType
	return &cursor{file: f, node: &n, readers: []*leafReader{newLeafReader(ctx, f, &l)}}, nil
}

func toNanos(l *leaf, values physical, scratch *column.Vector) (*column.Vector, error) {
	rest := column.Extend[int32](scratch, values.count)
	for i := range rest {
		rest[i] = int32(datetime.FloorMod(int64(binary.LittleEndian.Uint64(values.data[i*l.width:])), 1000))
	}
	return scratch, nil
}
