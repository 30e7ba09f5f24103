package assign

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

// What Debezium sends for PostgreSQL's infinities. The numbers depend on its version, on the column's
// precision and on whether a snapshot is running. All lie outside the range of finite values.
const (
	timestampInfinity, timestampMinusInfinity = 9223372036825200000, -9223372036832400000

	dateInfinity, dateMinusInfinity                 = 2146033979, -2147472691
	olderDateInfinity                               = -2147472692
	snapshotDateInfinity, snapshotDateMinusInfinity = -622191234, -625821272
)

func (c *Converter) appendTime(dst *column.Vector, v wire.Value) error {
	n, ok := v.Int64()
	switch isTimestamp := IsTimestamp(dst.Type); {
	case !ok:
		return c.appendFixedTime(dst, v)
	case c.TimeUnit == 0:
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "%s is a number, and with no schema in the message only the option %s can say what it counts",
			v, TimeUnitOption).WithHint("Set %s to 's', 'ms', 'us' or 'ns', or by column as in 'us, created:ms'. "+
			"Debezium sends ms for a precision up to 3, and us above that.", TimeUnitOption)
	case !isTimestamp && c.mayHaveMonths(n):
		return sqlerr.New(sqlerr.DatatypeMismatch, "the connector has turned the interval into microseconds, which loses any months in it").
			WithHint("Set the connector's interval.handling.mode to string, and take a new snapshot.")
	case isTimestamp && n >= timestampInfinity:
		column.Append[int64](dst, math.MaxInt64)
	case isTimestamp && n <= timestampMinusInfinity:
		column.Append[int64](dst, math.MinInt64)
	default:
		return Elapsed(dst, n, c.TimeUnit)
	}
	return nil
}

func (c *Converter) appendDate(dst *column.Vector, v wire.Value) error {
	days, ok := v.Int64()
	if !ok || !c.Connect {
		return c.appendFixedTime(dst, v)
	}
	switch days {
	case dateInfinity, olderDateInfinity, snapshotDateInfinity:
		column.Append[int32](dst, math.MaxInt32)
	case dateMinusInfinity, snapshotDateMinusInfinity:
		column.Append[int32](dst, math.MinInt32)
	default:
		return Days(dst, days)
	}
	return nil
}

// appendFixedTime reads a date or time that is spelled out. It refuses words such as "now", whose meaning would depend on
// when the topic is read.
func (c *Converter) appendFixedTime(dst *column.Vector, v wire.Value) error {
	if !v.IsString() {
		if v = c.asJSON(v); v.Kind == wire.Object {
			return codec.ParseText(dst, spellStructured(v), c.Zone)
		}
	}
	const shortestDate = len("2006-01-02")
	switch text := v.Content(); {
	case len(text) > 0 && text[0] > '9' && codec.DependsOnNow(dst.Type, view(text)):
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, "%s is not a fixed time", v)
	case len(text) < shortestDate || dst.Type.Kind == types.Interval || dst.Type.Kind == types.Time:
	case c.MySQL && string(text[:shortestDate]) == "0000-00-00":
		dst.AppendNull()
		return nil
	case text[0] == '+' || text[0] == '-' || string(text[:len("0000")]) == "0000":
		// ISO 8601 signs a year that has not four digits, and counts 1 BC as 0.
		end := 1 + bytes.IndexByte(text[1:], '-')
		if year, err := strconv.ParseInt(view(text[:end]), 10, 32); err == nil {
			return codec.ParseText(dst, spellYear(year, string(text[end:])), c.Zone)
		}
	}
	return c.appendParsed(dst, v)
}

func spellYear(year int64, rest string) string {
	if year < 1 {
		return fmt.Sprintf("%04d%s BC", 1-year, rest)
	}
	return fmt.Sprintf("%04d%s", year, rest)
}

// spellStructured returns the text of a value of Debezium's time.precision.mode=structured.
func spellStructured(v wire.Value) string {
	number := func(name string) int64 {
		n, _ := v.Member(name).Int64()
		return n
	}
	has := func(name string) bool { return v.Member(name).Kind == wire.Integer }
	if special := v.Member("specialValue"); special.IsString() {
		return javaInfinities[string(special.Content())]
	} else if has("seconds") {
		return fmt.Sprintf("%+d years %+d months %+d days %+d hours %+d minutes %+d seconds %+d microseconds",
			number("years"), number("months"), number("days"), number("hours"), number("minutes"), number("seconds"), number("nanos")/1000)
	}
	clock := ""
	if has("hour") {
		clock = fmt.Sprintf(" %02d:%02d:%02d.%09d", number("hour"), number("minute"), number("second"), number("nanos"))
	}
	if has("offsetSeconds") {
		clock += time.Time{}.In(time.FixedZone("", int(number("offsetSeconds")))).Format("-07:00:00")
	}
	switch {
	case has("year"):
		return spellYear(number("year"), fmt.Sprintf("-%02d-%02d%s", number("month"), number("day"), clock))
	case clock == "":
		return v.String()
	}
	return clock
}

// appendPeriod reads Avro's duration.
func (c *Converter) appendPeriod(dst *column.Vector, v wire.Value) error {
	data, err := c.decodeBytes(nil, v)
	if err != nil {
		return err
	} else if len(data) != 12 || data[3] > math.MaxInt8 || data[7] > math.MaxInt8 {
		return outOfRange(v, dst.Type)
	}
	count := binary.LittleEndian.Uint32
	return Interval(dst, types.IntervalValue{Months: int32(count(data)), Days: int32(count(data[4:])), Micros: 1000 * int64(count(data[8:]))})
}

// mayHaveMonths reports whether a duration is as long as Debezium reckons a month, so that it may stand for another interval.
func (c *Converter) mayHaveMonths(n int64) bool {
	const month = 365.25 / 12 * 24 * float64(time.Hour)
	return c.field != nil && c.field.Meaning == schema.Duration && math.Abs(float64(n))*float64(c.TimeUnit) >= month
}
