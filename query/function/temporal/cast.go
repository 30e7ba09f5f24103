package temporal

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for kind, zone := range map[string]func(func(zoneOf) function.Impl) function.Impl{
		"timestamp":   func(build func(zoneOf) function.Impl) function.Impl { return build(noZone) },
		"timestamptz": inSessionZone,
	} {
		attribute := ""
		if kind == "timestamptz" {
			attribute = " zoned"
		}
		function.RegisterCast("date -> "+kind+" implicit"+attribute, zone(dateToTimestamp))
		function.RegisterCast(kind+" -> date assignment total"+attribute, zone(timestampToDate))
		function.RegisterCast(kind+" -> time assignment total"+attribute, zone(timestampToTime))
		function.RegisterCast(kind+" -> "+kind+" implicit total", rounding(datetime.RoundTimestamp))
	}
	function.RegisterCast("timestamp -> timestamptz implicit zoned", conversion(datetime.FromLocal))
	function.RegisterCast("timestamptz -> timestamp assignment zoned", conversion(toLocal))
	function.RegisterCast("time -> time implicit total", rounding(datetime.RoundMicros))
	function.RegisterCast("time -> interval implicit total", function.Pure1(func(clock int64) interval { return interval{Micros: clock} }))
	function.RegisterCast("interval -> time assignment", function.Map1(func(v interval) (int64, error) {
		if datetime.IntervalSign(v) != 0 {
			return 0, outOfRange("cannot convert infinite interval to time")
		}
		return datetime.FloorMod(v.Micros, datetime.Day), nil
	}))
	function.RegisterCast("interval -> interval implicit", func(f *function.Function) function.Kernel {
		return function.Map1(func(v interval) (interval, error) { return datetime.RoundInterval(v, f.Result.Precision) })(f)
	})
}

func rounding(round func(int64, int32) int64) function.Impl {
	return func(f *function.Function) function.Kernel {
		return function.Pure1(func(micros int64) int64 { return round(micros, f.Result.Precision) })(f)
	}
}

func dateToTimestamp(zone zoneOf) function.Impl {
	return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		timestamps, magnitudes := column.Extend[int64](out, n), int32(0)
		for i, date := range column.Values[int32](args[0])[:n] {
			timestamps[i] = int64(date) * datetime.Day
			magnitudes |= date ^ date>>31
		}
		return isUniform(zone()) && magnitudes < -datetime.JulianEpoch
	}, function.Map1(func(date int32) (int64, error) { return datetime.Midnight(date, zone()) }))
}

func timestampToDate(zone zoneOf) function.Impl {
	return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		dates, zone := column.Extend[int32](out, n), zone()
		for i, ts := range column.Values[int64](args[0])[:n] {
			if dates[i] = int32(datetime.FloorDiv(ts, datetime.Day)); !isUniform(zone) || !datetime.ValidTimestamp(ts) {
				dates[i] = datetime.DateOf(ts, zone)
			}
		}
		return true
	}, nil)
}

func timestampToTime(zone zoneOf) function.Impl {
	return function.Map1(func(ts int64) (int64, error) {
		if datetime.TimestampSign(ts) != 0 {
			return 0, function.ErrNull
		}
		return datetime.FloorMod(datetime.Local(ts, zone()), datetime.Day), nil
	})
}

func outOfRange(format string, args ...any) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, format, args...)
}
