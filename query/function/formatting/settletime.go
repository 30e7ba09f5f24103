package formatting

import (
	"cmp"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The methods here turn what a timeScanner has read into a day and a time. What the text left out is the
// least that it can be.

func (s *timeScanner) outOfRange() error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, s.text)
}

func (s *timeScanner) clock() (int64, error) {
	v := &s.values
	hours := cmp.Or(v[hour], v[secondOfDay]/3600)
	minutes := cmp.Or(v[minute], v[secondOfDay]/60%60)
	seconds := cmp.Or(v[second], v[secondOfDay]%60)
	micros := v[millisecond]*datetime.Millisecond + v[microsecond]
	if s.twelveHour {
		if hours < 1 || hours > 12 {
			return 0, badFormat(`hour "%d" is invalid for the 12-hour clock`, hours).WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hours = hours%12 + 12*v[afternoon]
	}
	if uint64(hours) > 23 || uint64(minutes) > 59 || uint64(seconds) > 59 || uint64(micros) >= uint64(datetime.Second) {
		return 0, s.outOfRange()
	}
	clock := hours*datetime.Hour + minutes*datetime.Minute + seconds*datetime.Second + micros
	if s.offsetSign != 0 {
		if uint64(v[offsetHour]) > 15 || uint64(v[offsetMinute]) > 59 {
			return 0, sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, s.text)
		}
		s.zone, clock = nil, clock-s.offsetSign*(v[offsetHour]*datetime.Hour+v[offsetMinute]*datetime.Minute)
	}
	return clock, nil
}

func (s *timeScanner) year() int64 {
	sign := 1 - 2*s.values[beforeChrist]
	years, centuries := s.values[year], sign*s.values[century]
	switch {
	case centuries == 0 || years != 0 && !s.shortYear:
		years *= sign
	case years == 0 && centuries < 0:
		years = centuries * 100
	case years == 0:
		years = centuries*100 - 99
	case centuries < 0:
		years = (centuries+1)*100 - cmp.Or(years%100, 100)
	default:
		years = (centuries-1)*100 + cmp.Or(years%100, 100)
	}
	return years - years>>63 // 1 BC is year 0
}

func (s *timeScanner) day() (int64, error) {
	const lastYear = 1 << 24
	v := &s.values
	y, m, d, ordinal := int(min(max(s.year(), -lastYear), lastYear)), 1, 1, v[dayOfYear]
	weekOne := datetime.Monday(datetime.Days(y, 1, 4))
	switch {
	case v[julianDay] != 0:
		y, m, d = datetime.Civil(v[julianDay] + datetime.JulianEpoch)
	case v[week] != 0 && s.calendars == isoWeeks:
		y, m, d = datetime.Civil(weekOne + 7*(v[week]-1) + (cmp.Or(v[weekday], 2)+5)%7)
	case v[week] != 0:
		ordinal = 7*v[week] - 6
	}
	if ordinal != 0 && (v[month] <= 1 || v[day] <= 1) {
		switch {
		case y == 0 && v[beforeChrist] == 0:
			return 0, badFormat("cannot calculate day of year without year information")
		case s.calendars == isoWeeks:
			return weekOne + ordinal - 1, nil
		case ordinal < 0 || datetime.Days(y, 1, int(ordinal)) >= datetime.Days(y+1, 1, 1):
			return 0, s.outOfRange()
		}
		_, m, d = datetime.Civil(datetime.Days(y, 1, int(ordinal)))
	}
	if m, d = cmp.Or(int(v[month]), m), cmp.Or(int(v[day]), d); v[weekOfMonth] != 0 {
		d = int(7*v[weekOfMonth] - 6)
	}
	if m < 1 || m > 12 || d < 1 || d > datetime.DaysInMonth(y, m) {
		return 0, s.outOfRange()
	}
	return datetime.Days(y, m, d), nil
}
