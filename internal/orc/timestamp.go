package orc

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// A timestamp is stored as the seconds since 2015 began in the writer's time zone, and nanoseconds. Its value is what
// the writer's clocks showed then. An instant is the same in UTC. Digits past the microsecond are dropped.
const (
	// maxSeconds is about the most seconds from 1970 whose microseconds fit an int64.
	maxSeconds = math.MaxInt64/1_000_000 - 1_000_000
	// javaZonesBegin is 1900, before which Java gives every zone its present standard offset.
	javaZonesBegin = -2_208_988_800
)

type timestampDecoder struct {
	seconds, nanos *runs[int64]
	fractions      []int64
	epoch          int64
	// zone is nil for UTC. It has the given offset from the second from until the second until.
	zone                *time.Location
	offset, from, until int64
}

func newTimestampDecoder(seconds, nanos *runs[int64], zoneName string) *timestampDecoder {
	d := &timestampDecoder{seconds: seconds, nanos: nanos}
	zone := time.UTC
	if !isUTC(zoneName) {
		if d.zone = findZone(zoneName); d.zone == nil {
			seconds.fail(sqlerr.Unsupported("time zone %q, in which %s was written,", zoneName, seconds.file.object.Location))
		} else {
			zone = d.zone
		}
	}
	d.epoch = time.Date(2015, time.January, 1, 0, 0, 0, 0, zone).Unix()
	return d
}

func isUTC(zone string) bool {
	switch strings.TrimPrefix(zone, "Etc/") {
	case "", "UTC", "GMT":
		return true
	}
	return false
}

// findZone knows the IANA names, and Java's GMT+08:00.
func findZone(name string) *time.Location {
	if offset, found := strings.CutPrefix(name, "GMT"); found {
		if t, err := time.Parse("-07:00", offset); err == nil {
			_, seconds := t.Zone()
			return time.FixedZone(name, seconds)
		}
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

func (d *timestampDecoder) read(dst *column.Vector, n int) {
	values := column.Extend[int64](dst, n)
	d.fractions = sized(d.fractions, n)
	d.seconds.read(values)
	d.nanos.read(d.fractions)
	for i, stored := range d.fractions {
		seconds, nanos := values[i]+d.epoch, nanosOf(stored)
		if seconds < -maxSeconds || seconds > maxSeconds {
			d.seconds.fail(d.seconds.file.outOfRange("timestamp"))
			return
		}
		// Before 1970, writers round the milliseconds toward zero to get the seconds.
		if seconds < 0 && nanos > 999_999 {
			seconds--
		}
		if d.zone != nil {
			if seconds < d.from || seconds >= d.until {
				d.findOffset(seconds)
			}
			seconds += d.offset
		}
		if values[i] = seconds*1_000_000 + datetime.FloorDiv(nanos, 1000); !datetime.ValidTimestamp(values[i]) {
			d.seconds.fail(d.seconds.file.outOfRange("timestamp"))
			return
		}
	}
}

// nanosOf decodes nanoseconds, whose low three bits count the trailing zeros that were removed, less one.
func nanosOf(stored int64) int64 {
	if zeros := stored & 7; zeros != 0 {
		return stored >> 3 * decimal.Pow10[zeros+1]
	}
	return stored >> 3
}

func (d *timestampDecoder) findOffset(seconds int64) {
	d.from, d.until = math.MinInt64, math.MaxInt64
	if d.seconds.file.writer == javaWriter {
		if seconds < javaZonesBegin {
			_, winter := time.Date(2037, time.January, 1, 0, 0, 0, 0, d.zone).Zone()
			_, summer := time.Date(2037, time.July, 1, 0, 0, 0, 0, d.zone).Zone()
			d.offset, d.until = int64(min(winter, summer)), javaZonesBegin
			return
		}
		d.from = javaZonesBegin
	}
	t := time.Unix(seconds, 0).In(d.zone)
	_, offset := t.Zone()
	d.offset = int64(offset)
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		d.from = max(d.from, start.Unix())
	}
	if !end.IsZero() {
		d.until = end.Unix()
	}
}

func (d *timestampDecoder) skip(n int) {
	d.seconds.skip(n)
	d.nanos.skip(n)
}

func (d *timestampDecoder) seek(p *positions) {
	d.seconds.seek(p)
	d.nanos.seek(p)
}

// OpenNanos returns a cursor over the digits that Open drops from a field of timestamps, as integers from 0 to 999.
func (f *file) OpenNanos(ctx context.Context, field int) (datafile.Cursor, error) {
	n := *f.top[field]
	if n.kind != kindTimestamp && n.kind != kindInstant {
		return datafile.Constant(column.Of[int32](types.Int4.Type(), 0)), nil
	}
	n.field.Type = types.Int4.Type()
	return f.cursor(ctx, &n), nil
}

type nanosDecoder struct{ *timestampDecoder }

func (d nanosDecoder) read(dst *column.Vector, n int) {
	d.fractions = sized(d.fractions, n)
	d.seconds.skip(n)
	d.nanos.read(d.fractions)
	values := column.Extend[int32](dst, n)
	for i, stored := range d.fractions {
		values[i] = int32(datetime.FloorMod(nanosOf(stored), 1000))
	}
}

func (f *file) outOfRange(what string) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "a %s in %s is out of range", what, f.object.Location)
}
