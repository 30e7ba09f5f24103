package temporal

import (
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	registerTimestamps("date_trunc(text, $T) $T", truncating)
	function.Register("date_trunc(text, timestamptz, text) timestamptz", withNamedZone(func(name string, ts int64, zone *time.Location) (int64, error) {
		unit, err := findUnit(name, types.TimestampTZ)
		if err != nil {
			return 0, err
		}
		return truncate(ts, unit, zone)
	}))
	function.Register("date_trunc(text, interval) interval", function.Map2(func(name string, v interval) (interval, error) {
		unit, err := findUnit(name, types.Interval)
		if err != nil {
			return v, err
		}
		return datetime.TruncateInterval(v, unit), nil
	}))
	function.Register("date_bin(interval, timestamp, timestamp) timestamp", function.Map3(bin))
	function.Register("date_bin(interval, timestamptz, timestamptz) timestamptz", function.Map3(bin))
}

func findUnit(name string, kind types.Kind) (datetime.Unit, error) {
	name = strings.ToLower(name)
	unit := datetime.FindUnit(name)
	switch {
	case unit == datetime.Weeks && kind == types.Interval, strings.HasPrefix(name, "timezone"):
		return unit, unsupportedUnit(name, kind)
	case unit == datetime.NoUnit:
		return unit, unknownUnit(name, kind)
	}
	return unit, nil
}

func unknownUnit(name string, kind types.Kind) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unit "%s" not recognized for type %s`, name, kind.Type())
}

func unsupportedUnit(name string, kind types.Kind) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, name, kind.Type())
}

func truncating(zone zoneOf) function.Impl {
	return func(f *function.Function) function.Kernel {
		units := lastLookup[datetime.Unit]{find: func(name string) (datetime.Unit, error) { return findUnit(name, f.Result.Kind) }}
		return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
			unit, err := units.get(args[0].Str(0))
			return err == nil && args[0].Len() == 1 && isUniform(zone()) &&
				truncateAll(column.Extend[int64](out, n), column.Values[int64](args[1]), unit)
		}, function.Map2(func(name string, ts int64) (int64, error) {
			unit, err := units.get(name)
			if err != nil {
				return 0, err
			}
			return truncate(ts, unit, zone())
		}))(f)
	}
}

// truncateAll works in UTC, and declines timestamps that are thousands of years from now. Its divisors
// are constants, which cost a multiplication.
func truncateAll(out, in []int64, unit datetime.Unit) bool {
	const near = 1 << 57
	magnitudes := int64(0)
	for _, ts := range in {
		magnitudes |= ts ^ ts>>63
	}
	switch out = out[:len(in)]; unit {
	case datetime.Seconds:
		floorAll(out, in, datetime.Second)
	case datetime.Minutes:
		floorAll(out, in, datetime.Minute)
	case datetime.Hours:
		floorAll(out, in, datetime.Hour)
	case datetime.CalendarDays:
		floorAll(out, in, datetime.Day)
	case datetime.Microseconds, datetime.Milliseconds:
		floorAll(out, in, unit.Micros())
	default:
		for i, ts := range in {
			out[i] = firstDay(datetime.FloorDiv(ts, datetime.Day), unit) * datetime.Day
		}
	}
	return magnitudes < near
}

func floorAll(out, in []int64, unit int64) {
	for i, ts := range in {
		out[i] = ts - datetime.FloorMod(ts, unit)
	}
}

// truncate keeps the zone's offset for units shorter than a day, so a repeated hour stays two hours.
func truncate(ts int64, unit datetime.Unit, zone *time.Location) (int64, error) {
	if datetime.TimestampSign(ts) != 0 {
		return ts, nil
	}
	days, clock := datetime.Split(datetime.Local(ts, zone))
	if unit < datetime.CalendarDays {
		return ts - clock%unit.Micros(), nil
	}
	return datetime.Instant(firstDay(days, unit), 0, zone)
}

func firstDay(days int64, unit datetime.Unit) int64 {
	year, month, day := datetime.Civil(days)
	switch unit {
	case datetime.CalendarDays:
		return days
	case datetime.Weeks:
		return datetime.Monday(days)
	case datetime.Months:
		return days - int64(day-1)
	case datetime.Quarters:
		return datetime.Days(year, month-(month-1)%3, 1)
	case datetime.Decades:
		year -= int(datetime.FloorMod(int64(year), 10))
	case datetime.Centuries, datetime.Millennia:
		year -= int(datetime.FloorMod(int64(year)-1, unit.Months()/12))
	}
	return datetime.Days(year, 1, 1)
}

func bin(stride interval, ts, origin int64) (int64, error) {
	switch {
	case datetime.TimestampSign(ts) != 0:
		return ts, nil
	case datetime.TimestampSign(origin) != 0:
		return 0, outOfRange("origin out of range")
	case datetime.IntervalSign(stride) != 0:
		return 0, outOfRange("timestamps cannot be binned into infinite intervals")
	case stride.Months != 0:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	}
	s := datetime.Sum{Micros: stride.Micros}
	s.Add(&s.Micros, int64(stride.Days), datetime.Day)
	distance := ts
	s.Add(&distance, origin, -1)
	switch width, err := s.Interval(); {
	case err != nil:
		return 0, err
	case width.Micros <= 0:
		return 0, outOfRange("stride must be greater than zero")
	default:
		return datetime.Add(ts, interval{Micros: -datetime.FloorMod(distance, width.Micros)}, nil)
	}
}
