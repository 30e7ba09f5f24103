package temporal

import (
	"cmp"
	"math"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	const date, clock = "year int4, month int4, mday int4", "hour int4, min int4, sec float8"
	function.Register("make_date(year int4, month int4, day int4) date", function.Map3(makeDate))
	function.Register("make_time("+clock+") time", function.Map3(makeTime))
	function.Register("make_timestamp("+date+", "+clock+") timestamp", makingTimestamp(func(*function.Row) (*time.Location, error) {
		return nil, nil
	}))
	function.Register("make_timestamptz("+date+", "+clock+") timestamptz zoned", makingTimestamp(func(r *function.Row) (*time.Location, error) {
		return r.Env.Zone, nil
	}))
	function.Register("make_timestamptz("+date+", "+clock+", timezone text) timestamptz", makingTimestamp(func(r *function.Row) (*time.Location, error) {
		return datetime.ParseZone(r.Str(6))
	}))
	function.Register("make_interval(years int4 = 0, months int4 = 0, weeks int4 = 0, days int4 = 0, "+
		"hours int4 = 0, mins int4 = 0, secs float8 = 0) interval", function.Rows(makeInterval))
	function.Register("to_timestamp(float8) timestamptz", function.Map1(fromEpoch))
}

// makeDate takes a negative year to be BC.
func makeDate(year, month, day int32) (int32, error) {
	astronomical := int(year - year>>31)
	if year == 0 || month < 1 || month > 12 || day < 1 || int(day) > datetime.DaysInMonth(astronomical, int(month)) {
		return 0, outOfRange("date field value out of range: %d-%02d-%02d", year, month, day)
	}
	days := datetime.Days(astronomical, int(month), int(day))
	if !datetime.ValidDate(days) {
		return 0, outOfRange("date out of range: %d-%02d-%02d", year, month, day)
	}
	return int32(days), nil
}

func makeTime(hour, minute int32, second float64) (int64, error) {
	micros := math.RoundToEven(second * 1e6)
	clock := int64(hour)*datetime.Hour + int64(minute)*datetime.Minute + int64(micros)
	if uint32(hour) <= 24 && uint32(minute) < 60 && micros >= 0 && micros <= float64(datetime.Minute) && clock <= datetime.Day {
		return clock, nil
	}
	return 0, outOfRange("time field value out of range: %d:%02d:%02g", hour, minute, second)
}

func makingTimestamp(findZone func(*function.Row) (*time.Location, error)) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		date, dateErr := makeDate(int32(r.Int(0)), int32(r.Int(1)), int32(r.Int(2)))
		clock, clockErr := makeTime(int32(r.Int(3)), int32(r.Int(4)), function.Arg[float64](r, 5))
		zone, zoneErr := findZone(r)
		ts, err := datetime.Instant(int64(date), clock, zone)
		column.Append(out, ts)
		return cmp.Or(dateErr, clockErr, zoneErr, err)
	})
}

func makeInterval(out *column.Vector, r *function.Row) error {
	s := datetime.Sum{
		Months: 12*int64(r.Int(0)) + int64(r.Int(1)),
		Days:   7*int64(r.Int(2)) + int64(r.Int(3)),
		Micros: int64(r.Int(4))*datetime.Hour + int64(r.Int(5))*datetime.Minute,
	}
	seconds := function.Arg[float64](r, 6)
	if _, err := (&datetime.Sum{Months: s.Months, Days: s.Days}).Interval(); err != nil {
		return err
	}
	if math.IsInf(seconds*1e6, 0) && !math.IsInf(seconds, 0) {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	}
	s.AddFloat(&s.Micros, math.RoundToEven(seconds*1e6))
	v, err := s.Interval()
	column.Append(out, v)
	return err
}

// fromEpoch rounds seconds counted from the year 2000, as PostgreSQL does.
func fromEpoch(seconds float64) (int64, error) {
	const shift = datetime.PostgresEpoch * datetime.Day
	switch {
	case math.IsNaN(seconds):
		return 0, outOfRange("timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return datetime.TimestampInfinity, nil
	case math.IsInf(seconds, -1):
		return datetime.TimestampNegativeInfinity, nil
	}
	micros := math.RoundToEven((seconds - float64(shift/datetime.Second)) * 1e6)
	if ts := int64(micros) + shift; math.Abs(micros) < math.MaxInt64 && datetime.ValidTimestamp(ts) {
		return ts, nil
	}
	return 0, outOfRange(`timestamp out of range: "%g"`, seconds)
}
