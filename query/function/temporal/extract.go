package temporal

import (
	"math"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for name, result := range map[string]string{"extract": "numeric", "date_part": "float8"} {
		registerTimestamps(name+"(text, $T) "+result, extracting)
		for _, kind := range []string{"date", "time", "interval"} {
			function.Register(name+"(text, "+kind+") "+result, extracting(noZone))
		}
	}
}

// extractor computes extract, which is exact, and date_part, which gives floats and reads a date as a
// timestamp.
type extractor struct {
	kind   types.Kind
	exact  bool
	zone   zoneOf
	fields lastLookup[*field]
}

func extracting(zone zoneOf) function.Impl {
	return func(f *function.Function) function.Kernel {
		e := &extractor{kind: f.Args[1].Kind, exact: f.Result.Kind == types.Numeric, zone: zone}
		e.fields.find = func(name string) (*field, error) {
			if e.kind == types.Date && !e.exact {
				return findField(name, types.Timestamp)
			}
			return findField(name, e.kind)
		}
		return function.Fast(e.loop, function.Rows(e.row))(f)
	}
}

// loop handles one plain field of finite dates and timestamps.
func (e *extractor) loop(out *column.Vector, args []*column.Vector, n int) bool {
	f, err := e.fields.get(args[0].Str(0))
	isTimestamp := e.kind == types.Timestamp || e.kind == types.TimestampTZ
	switch {
	case err != nil || args[0].Len() != 1 || f == julianField || f.scale != 0 && !e.exact:
		return false
	case f == epochField && isTimestamp && e.exact:
		timestamps := column.Values[int64](args[1])
		copy(out.ResetScaled(n, 6), timestamps)
		return !slices.ContainsFunc(timestamps, func(ts int64) bool { return !datetime.ValidTimestamp(ts) })
	}
	values, ok := column.Extend[int64](out, n), false
	if e.exact {
		values = out.ResetScaled(n, f.scale)
	}
	switch {
	case e.kind == types.Date && f.ofDay != nil:
		ok = f.readDates(values, column.Values[int32](args[1]))
	case isTimestamp && (f.ofDay != nil || f.ofClock != nil):
		ok = f.readTimestamps(values, column.Values[int64](args[1]), e.zone())
	}
	if ok && !e.exact {
		floats := column.Values[float64](out)
		for i, value := range values {
			floats[i] = float64(value)
		}
	}
	return ok
}

func (f *field) readDates(out []int64, dates []int32) bool {
	table := f.table()
	for i, date := range dates {
		switch {
		case uint32(date) < tabulatedDays:
			out[i] = int64(table[date])
		case datetime.ValidDate(int64(date)):
			out[i] = f.ofDay(int64(date))
		default:
			return false
		}
	}
	return true
}

func (f *field) readTimestamps(out, timestamps []int64, zone *time.Location) bool {
	var table *[tabulatedDays]int16
	if f.ofDay != nil {
		table = f.table()
	}
	for i, ts := range timestamps {
		if !datetime.ValidTimestamp(ts) {
			return false
		}
		if days, clock := datetime.Split(ts + datetime.Offset(ts, zone)); f.ofDay == nil {
			out[i] = f.ofClock(clock)
		} else if uint64(days) < tabulatedDays {
			out[i] = int64(table[days])
		} else {
			out[i] = f.ofDay(days)
		}
	}
	return true
}

func (e *extractor) row(out *column.Vector, r *function.Row) error {
	f, err := e.fields.get(r.Str(0))
	if err != nil {
		return err
	}
	switch e.kind {
	case types.Date:
		return e.date(out, f, function.Arg[int32](r, 1))
	case types.Interval:
		return e.interval(out, f, function.Arg[interval](r, 1))
	default: // a time is read as one on the first day of 1970
		return e.timestamp(out, f, function.Arg[int64](r, 1))
	}
}

func (e *extractor) date(out *column.Vector, f *field, date int32) error {
	switch sign := datetime.DateSign(date); {
	case sign != 0:
		return e.addInfinity(out, sign, f.monotonic)
	case f.ofDay != nil:
		e.add(out, f.ofDay(int64(date)), 0)
	case f == epochField:
		e.add(out, int64(date)*(datetime.Day/datetime.Second), 0)
	default:
		e.add(out, 0, 0)
	}
	return nil
}

func (e *extractor) timestamp(out *column.Vector, f *field, ts int64) error {
	if sign := datetime.TimestampSign(ts); sign != 0 {
		return e.addInfinity(out, sign, f.monotonic)
	}
	offset := datetime.Offset(ts, e.zone())
	days, clock := datetime.Split(ts + offset)
	switch {
	case f == epochField && e.exact:
		e.add(out, ts, 6)
	case f == epochField:
		column.Append(out, float64(ts)/1e6)
	case f == julianField && e.exact:
		fraction, _ := decimal.New(clock, 0).Div(decimal.New(datetime.Day, 0)) // neither step can fail
		day, _ := fraction.Add(decimal.New(f.ofDay(days), 0))
		out.AppendDecimal(day)
	case f == julianField:
		column.Append(out, float64(f.ofDay(days))+toFloat(clock, 6)/float64(datetime.Day/datetime.Second))
	case f.ofDay != nil:
		e.add(out, f.ofDay(days), 0)
	case f.ofOffset != nil:
		e.add(out, f.ofOffset(offset/datetime.Second), 0)
	case e.kind == types.Time: // which may be 24:00
		e.add(out, f.ofClock(ts), f.scale)
	default:
		e.add(out, f.ofClock(clock), f.scale)
	}
	return nil
}

func (e *extractor) interval(out *column.Vector, f *field, v interval) error {
	const day = datetime.Day / datetime.Second
	months, days := int64(v.Months), int64(v.Days)
	seconds := [...]int64{months / 12 * (365*day + day/4), months % 12 * datetime.DaysPerMonth * day, days * day}
	switch sign := datetime.IntervalSign(v); {
	case sign != 0:
		return e.addInfinity(out, sign, f.monotonic || f == unitFields[datetime.Hours] || f == unitFields[datetime.CalendarDays])
	case f.ofClock != nil:
		e.add(out, f.ofClock(v.Micros), f.scale)
	case f.ofSpan != nil:
		e.add(out, f.ofSpan(months, days), 0)
	case e.exact:
		epoch, _ := decimal.New(seconds[0]+seconds[1]+seconds[2], 0).Add(decimal.New(v.Micros, 6)) // far within range
		out.AppendDecimal(epoch)
	default:
		column.Append(out, float64(v.Micros)/1e6+float64(seconds[0])+float64(seconds[1])+float64(seconds[2]))
	}
	return nil
}

func (e *extractor) add(out *column.Vector, coefficient int64, scale int32) {
	if e.exact {
		out.AppendDecimal(decimal.New(coefficient, scale))
	} else {
		column.Append(out, toFloat(coefficient, scale))
	}
}

// toFloat adds whole seconds and their fraction, which rounds as PostgreSQL does.
func toFloat(coefficient int64, scale int32) float64 {
	if scale == 0 {
		return float64(coefficient)
	}
	fraction, unit := coefficient%datetime.Second, decimal.Pow10[scale]
	return float64((coefficient-fraction)/unit) + float64(fraction)/float64(unit)
}

func (e *extractor) addInfinity(out *column.Vector, sign int, monotonic bool) error {
	switch {
	case !monotonic:
		return function.ErrNull
	case e.exact:
		out.AppendDecimal(decimal.Special(decimal.Class(sign)))
	default:
		column.Append(out, math.Inf(sign))
	}
	return nil
}
