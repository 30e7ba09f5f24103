// Package temporal registers the operators, casts and functions of dates, times, timestamps and intervals.
package temporal

import (
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

type interval = types.IntervalValue

// zoneOf gives the zone that a function works in: the session's, or nil for a timestamp without one.
type zoneOf func() *time.Location

func noZone() *time.Location { return nil }

// registerTimestamps registers an overload for each timestamp type, which the signature writes as $T.
func registerTimestamps(signature string, build func(zoneOf) function.Impl) {
	function.Register(strings.ReplaceAll(signature, "$T", "timestamp"), build(noZone))
	function.Register(strings.ReplaceAll(signature, "$T", "timestamptz")+" zoned", inSessionZone(build))
}

func inSessionZone(build func(zoneOf) function.Impl) function.Impl {
	return function.WithEnv(func(env *function.Env) function.Impl {
		return build(func() *time.Location { return env.Zone })
	})
}

// lastLookup remembers what the last name meant, since a unit or a zone seldom changes from row to row.
type lastLookup[T any] struct {
	find  func(name string) (T, error)
	name  string
	value T
	known bool
}

func (l *lastLookup[T]) get(name string) (_ T, err error) {
	if !l.known || name != l.name {
		l.name = strings.Clone(name)
		l.value, err = l.find(l.name)
		l.known = err == nil
	}
	return l.value, err
}

// withNamedZone builds a function whose last argument names a zone.
func withNamedZone[A, B function.Value](fn func(A, B, *time.Location) (int64, error)) function.Impl {
	return function.WithEnv(func(*function.Env) function.Impl {
		zones := lastLookup[*time.Location]{find: datetime.FindZone}
		return function.Map3(func(a A, b B, name string) (int64, error) {
			zone, err := zones.get(name)
			if err != nil {
				return 0, err
			}
			return fn(a, b, zone)
		})
	})
}

func init() {
	registerAtTimeZone("timestamptz", "timestamp", toLocal)
	registerAtTimeZone("timestamp", "timestamptz", datetime.FromLocal)
}

func registerAtTimeZone(from, to string, convert func(int64, *time.Location) (int64, error)) {
	function.Register("timezone("+from+") "+to+" zoned", conversion(convert))
	function.Register("timezone(text, "+from+") "+to, function.WithEnv(func(*function.Env) function.Impl {
		zones := lastLookup[*time.Location]{find: datetime.FindZone}
		return function.Map2(func(name string, ts int64) (int64, error) {
			zone, err := zones.get(name)
			if err != nil {
				return 0, err
			}
			return convert(ts, zone)
		})
	}))
	shift := datetime.Add
	if to == "timestamptz" {
		shift = datetime.Subtract
	}
	function.Register("timezone(interval, "+from+") "+to, function.Map2(func(offset interval, ts int64) (int64, error) {
		if offset.Months != 0 || offset.Days != 0 {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" must not include months or days`, datetime.AppendInterval(nil, offset))
		}
		return shift(ts, datetime.TruncateInterval(offset, datetime.Seconds), nil)
	}))
}

func toLocal(ts int64, zone *time.Location) (int64, error) {
	local := datetime.Local(ts, zone)
	if local != ts && !datetime.ValidTimestamp(local) {
		return 0, datetime.ErrTimestampRange
	}
	return local, nil
}

// conversion builds a function of one argument and the session's zone.
func conversion[A, R function.Value](convert func(A, *time.Location) (R, error)) function.Impl {
	return function.WithEnv(func(env *function.Env) function.Impl {
		return function.Map1(func(a A) (R, error) { return convert(a, env.Zone) })
	})
}

// isUniform reports whether the zone's clocks always show UTC.
func isUniform(zone *time.Location) bool { return zone == nil || zone == time.UTC }
