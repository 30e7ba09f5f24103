package temporal

import (
	"cmp"
	"strings"
	"sync"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/types"
)

// field is something that extract reads. It has a reader for each source that it applies to, which gives a
// coefficient at the field's scale.
type field struct {
	ofDay    func(days int64) int64
	ofClock  func(micros int64) int64 // of a time of day, or of an interval's time
	ofOffset func(seconds int64) int64
	ofSpan   func(months, days int64) int64 // of an interval
	scale    int32
	// monotonic says that the field of an infinite timestamp is infinite; the others are NULL.
	monotonic bool

	tabulate sync.Once
	byDay    *[tabulatedDays]int16
}

// tabulatedDays covers the years 1970 to 2059, in which most data lies.
const tabulatedDays = 1 << 15

// table returns ofDay of the first days, which is quicker to look up than to compute.
func (f *field) table() *[tabulatedDays]int16 {
	f.tabulate.Do(func() {
		f.byDay = new([tabulatedDays]int16)
		for day := range f.byDay {
			f.byDay[day] = int16(f.ofDay(int64(day)))
		}
	})
	return f.byDay
}

// These two span both the day and the time, so the extractor works them out itself.
var (
	epochField  = &field{monotonic: true}
	julianField = &field{monotonic: true, ofDay: func(days int64) int64 { return days - datetime.JulianEpoch }}
)

func withinMinute(micros int64) int64 { return micros % datetime.Minute }

var unitFields = [...]*field{
	datetime.Microseconds: {ofClock: withinMinute},
	datetime.Milliseconds: {ofClock: withinMinute, scale: 3},
	datetime.Seconds:      {ofClock: withinMinute, scale: 6},
	datetime.Minutes:      {ofClock: func(micros int64) int64 { return micros / datetime.Minute % 60 }},
	datetime.Hours:        {ofClock: func(micros int64) int64 { return micros / datetime.Hour }},
	datetime.CalendarDays: {
		ofDay:  func(days int64) int64 { _, _, day := datetime.Civil(days); return int64(day) },
		ofSpan: func(_, days int64) int64 { return days },
	},
	datetime.Weeks:     {ofDay: func(days int64) int64 { _, week := datetime.ISOWeek(days); return int64(week) }},
	datetime.Months:    {ofDay: monthOf, ofSpan: func(months, _ int64) int64 { return months % 12 }},
	datetime.Quarters:  {ofDay: func(days int64) int64 { return (monthOf(days) + 2) / 3 }, ofSpan: func(months, _ int64) int64 { return months%12/3 + 1 }},
	datetime.Years:     yearsField(1, func(days int64) int64 { return skipZero(yearOf(days)) }),
	datetime.Decades:   yearsField(10, func(days int64) int64 { return datetime.FloorDiv(yearOf(days), 10) }),
	datetime.Centuries: yearsField(100, func(days int64) int64 { return skipZero(datetime.FloorDiv(yearOf(days)+99, 100)) }),
	datetime.Millennia: yearsField(1000, func(days int64) int64 { return skipZero(datetime.FloorDiv(yearOf(days)+999, 1000)) }),
}

var otherFields = map[string]*field{
	"epoch":   epochField,
	"julian":  julianField,
	"dow":     {ofDay: func(days int64) int64 { return int64(datetime.Weekday(days)) }},
	"isodow":  {ofDay: func(days int64) int64 { return days - datetime.Monday(days) + 1 }},
	"doy":     {ofDay: func(days int64) int64 { return days - datetime.Days(int(yearOf(days)), 1, 0) }},
	"isoyear": {ofDay: func(days int64) int64 { year, _ := datetime.ISOWeek(days); return skipZero(int64(year)) }, monotonic: true},

	"timezone":        {ofOffset: func(seconds int64) int64 { return seconds }},
	"timezone_hour":   {ofOffset: func(seconds int64) int64 { return seconds / 3600 }},
	"timezone_minute": {ofOffset: func(seconds int64) int64 { return seconds / 60 % 60 }},
}

func yearsField(years int64, ofDay func(int64) int64) *field {
	return &field{ofDay: ofDay, ofSpan: func(months, _ int64) int64 { return months / 12 / years }, monotonic: true}
}

func yearOf(days int64) int64 {
	year, _, _ := datetime.Civil(days)
	return int64(year)
}

func monthOf(days int64) int64 {
	_, month, _ := datetime.Civil(days)
	return int64(month)
}

// skipZero numbers what comes before 1 from -1.
func skipZero(n int64) int64 { return n + (n-1)>>63 }

// findField returns the field of a type that a name stands for.
func findField(name string, kind types.Kind) (*field, error) {
	name = strings.ToLower(name)
	f := cmp.Or(unitFields[datetime.FindUnit(name)], otherFields[name])
	if f == nil {
		return nil, unknownUnit(name, kind)
	}
	applies := true
	switch kind {
	case types.Date:
		applies = f.ofDay != nil
	case types.Time:
		applies = f.ofClock != nil
	case types.Timestamp:
		applies = f.ofOffset == nil
	case types.Interval:
		applies = f.ofClock != nil || f.ofSpan != nil
	}
	if !applies && f != epochField {
		return nil, unsupportedUnit(name, kind)
	}
	return f, nil
}
