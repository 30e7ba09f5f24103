package temporal

import (
	"time"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	registerCommutative("+", "date", "int4", "date", func(date, days int32) (int32, error) { return addDays(date, int64(days)) })
	function.Register("-(date, int4) date", function.Map2(func(date, days int32) (int32, error) { return addDays(date, -int64(days)) }))
	function.Register("-(date, date) int4", function.Map2(subtractDates))
	registerCommutative("+", "date", "time", "timestamp", func(date int32, clock int64) (int64, error) {
		return fromDate(datetime.Add)(date, interval{Micros: clock})
	})
	registerCommutative("+", "date", "interval", "timestamp", fromDate(datetime.Add))
	function.Register("-(date, interval) timestamp", function.Map2(fromDate(datetime.Subtract)))

	registerCommutative("+", "time", "interval", "time", func(clock int64, v interval) (int64, error) { return moveClock(clock, v, 1) })
	function.Register("-(time, interval) time", function.Map2(func(clock int64, v interval) (int64, error) { return moveClock(clock, v, -1) }))
	function.Register("-(time, time) interval total", function.Pure2(func(a, b int64) interval { return interval{Micros: a - b} }))

	registerTimestamps("+($T, interval) $T", shifting(datetime.Add))
	registerTimestamps("+(interval, $T) $T", func(zone zoneOf) function.Impl {
		return function.Map2(func(v interval, ts int64) (int64, error) { return datetime.Add(ts, v, zone()) })
	})
	registerTimestamps("-($T, interval) $T", shifting(datetime.Subtract))
	function.Register("-(timestamp, timestamp) interval", function.Map2(datetime.Difference))
	function.Register("-(timestamptz, timestamptz) interval", function.Map2(datetime.Difference))
	for name, move := range map[string]shift{"date_add": datetime.Add, "date_subtract": datetime.Subtract} {
		function.Register(name+"(timestamptz, interval) timestamptz zoned", inSessionZone(shifting(move)))
		function.Register(name+"(timestamptz, interval, text) timestamptz", withNamedZone(move))
	}

	function.Register("+(interval, interval) interval", function.Map2(datetime.AddIntervals))
	function.Register("-(interval, interval) interval", function.Map2(datetime.SubtractIntervals))
	function.Register("-(interval) interval", function.Map1(datetime.NegateInterval))
	registerCommutative("*", "interval", "float8", "interval", datetime.MultiplyInterval)
	function.Register("/(interval, float8) interval", function.Map2(datetime.DivideInterval))

	function.Register("isfinite(date) bool total", function.Pure1(func(date int32) bool { return datetime.DateSign(date) == 0 }))
	function.Register("isfinite(interval) bool total", function.Pure1(func(v interval) bool { return datetime.IntervalSign(v) == 0 }))
	for _, kind := range []string{"timestamp", "timestamptz"} {
		function.Register("isfinite("+kind+") bool total", function.Pure1(func(ts int64) bool { return datetime.TimestampSign(ts) == 0 }))
	}
}

func registerCommutative[A, B, R function.Value](symbol, a, b, result string, fn func(A, B) (R, error)) {
	function.Register(symbol+"("+a+", "+b+") "+result, function.Map2(fn))
	function.Register(symbol+"("+b+", "+a+") "+result, function.Map2(func(b B, a A) (R, error) { return fn(a, b) }))
}

// shift moves a timestamp by an interval.
type shift = func(int64, interval, *time.Location) (int64, error)

func shifting(move shift) func(zoneOf) function.Impl {
	return func(zone zoneOf) function.Impl {
		return function.Map2(func(ts int64, v interval) (int64, error) { return move(ts, v, zone()) })
	}
}

func fromDate(move shift) func(int32, interval) (int64, error) {
	return func(date int32, v interval) (int64, error) {
		ts, err := datetime.Midnight(date, nil)
		if err != nil {
			return 0, err
		}
		return move(ts, v, nil)
	}
}

func addDays(date int32, days int64) (int32, error) {
	switch {
	case datetime.DateSign(date) != 0:
		return date, nil
	case !datetime.ValidDate(int64(date) + days):
		return 0, datetime.ErrDateRange
	}
	return date + int32(days), nil
}

func subtractDates(a, b int32) (int32, error) {
	if datetime.DateSign(a) != 0 || datetime.DateSign(b) != 0 {
		return 0, outOfRange("cannot subtract infinite dates")
	}
	return a - b, nil
}

func moveClock(clock int64, v interval, sign int64) (int64, error) {
	if datetime.IntervalSign(v) != 0 {
		return 0, outOfRange("cannot move a time by an infinite interval")
	}
	return datetime.FloorMod(clock+sign*(v.Micros%datetime.Day), datetime.Day), nil
}
