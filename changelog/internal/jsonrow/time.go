package jsonrow

import (
	"math"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/assign"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// What Debezium sends for PostgreSQL's infinities. The numbers depend on its version, on the column's
// precision and on whether a snapshot is running. All lie outside the range of finite values.
const (
	timestampInfinity, timestampMinusInfinity = 9223372036825200000, -9223372036832400000

	dateInfinity, dateMinusInfinity                 = 2146033979, -2147472691
	olderDateInfinity                               = -2147472692
	snapshotDateInfinity, snapshotDateMinusInfinity = -622191234, -625821272
)

func (c *converter) appendTime(dst *column.Vector, v jsonscan.Value) error {
	n, ok := v.Int64()
	switch isTimestamp := assign.IsTimestamp(dst.Type); {
	case !ok:
		return c.appendFixedTime(dst, v)
	case c.TimeUnit == 0:
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "%s is a number, and with no schema in the message only the option %s can say what it counts",
			v, format.TimeUnitOption).WithHint("Set %s to 's', 'ms', 'us' or 'ns', or by column as in 'us, created:ms'. "+
			"Debezium sends ms for a precision up to 3, and us above that.", format.TimeUnitOption)
	case isTimestamp && n >= timestampInfinity:
		column.Append[int64](dst, math.MaxInt64)
	case isTimestamp && n <= timestampMinusInfinity:
		column.Append[int64](dst, math.MinInt64)
	default:
		return assign.Elapsed(dst, n, c.TimeUnit)
	}
	return nil
}

func (c *converter) appendDate(dst *column.Vector, v jsonscan.Value) error {
	days, ok := v.Int64()
	if !ok || !c.connect {
		return c.appendFixedTime(dst, v)
	}
	switch days {
	case dateInfinity, olderDateInfinity, snapshotDateInfinity:
		column.Append[int32](dst, math.MaxInt32)
	case dateMinusInfinity, snapshotDateMinusInfinity:
		column.Append[int32](dst, math.MinInt32)
	default:
		return assign.Days(dst, days)
	}
	return nil
}

// appendFixedTime refuses words such as "now", whose meaning would depend on when the topic is read.
func (c *converter) appendFixedTime(dst *column.Vector, v jsonscan.Value) error {
	if v.IsString() && v.Raw[1] > '9' && codec.DependsOnNow(dst.Type, string(v.Raw[1:len(v.Raw)-1])) {
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "%s is not a fixed time", v)
	}
	return c.appendParsed(dst, v)
}
