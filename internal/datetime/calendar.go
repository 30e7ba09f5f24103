// Package datetime is PostgreSQL's dates, times, timestamps and intervals: their spellings, their
// arithmetic and their time zones.
//
// A date counts days from 1970-01-01 and a timestamp counts microseconds from its start, in the proleptic
// Gregorian calendar, where year 0 is 1 BC. The least and greatest integers are the infinities. Where a
// function takes a zone, nil means a timestamp without time zone, which behaves as one in UTC.
package datetime

import (
	"math"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Lengths of time, in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// DaysPerMonth is the length of a month wherever an interval must be measured.
const DaysPerMonth = 30

// The infinities.
const (
	DateInfinity              int32 = math.MaxInt32
	DateNegativeInfinity      int32 = math.MinInt32
	TimestampInfinity         int64 = math.MaxInt64
	TimestampNegativeInfinity int64 = math.MinInt64
)

// Days that other counts start from.
const (
	JulianEpoch   = -2440588 // 4714-11-24 BC, also the first date and timestamp
	PostgresEpoch = 10957    // 2000-01-01
)

const (
	endDate      = 2145042906      // 5874898-01-01
	endTimestamp = 106751982 * Day // 294247-01-01, the last new year that an int64 holds
)

// The errors of arithmetic whose result has no value of its type.
var (
	ErrDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// ValidDate reports whether days is a finite date.
func ValidDate(days int64) bool { return days >= JulianEpoch && days < endDate }

// ValidTimestamp reports whether micros is a finite timestamp.
func ValidTimestamp(micros int64) bool { return micros >= JulianEpoch*Day && micros < endTimestamp }

// DateSign returns -1 or 1 for the infinite dates, and 0 for the rest.
func DateSign(date int32) int { return infiniteSign(date, DateNegativeInfinity, DateInfinity) }

// TimestampSign returns -1 or 1 for the infinite timestamps, and 0 for the rest.
func TimestampSign(ts int64) int {
	return infiniteSign(ts, TimestampNegativeInfinity, TimestampInfinity)
}

func infiniteSign[T comparable](value, negative, positive T) int {
	switch value {
	case negative:
		return -1
	case positive:
		return 1
	}
	return 0
}

func withSign[T any](sign int, negative, positive T) T {
	if sign < 0 {
		return negative
	}
	return positive
}

// The conversions count years from a March long before any date, so that leap days end their years and
// all division is unsigned.
const (
	daysPer400Years = 146097
	erasBeforeZero  = 1 << 24
	daysBeforeEpoch = erasBeforeZero*daysPer400Years + 719468
)

// Civil returns the calendar date of a day.
func Civil(days int64) (year, month, day int) {
	quarters := 4*uint64(days+daysBeforeEpoch) + 3
	century, inCentury := quarters/daysPer400Years, uint32(quarters%daysPer400Years)|3
	years, dayOfYear := inCentury/1461, inCentury%1461/4
	months := (5*dayOfYear + 2) / 153
	year, month, day = int(century*100)+int(years)-erasBeforeZero*400, int(months)+3, int(dayOfYear-(153*months+2)/5)+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// Days is the inverse of Civil. The day may lie outside its month.
func Days(year, month, day int) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	years := uint64(year + erasBeforeZero*400)
	return int64(years*365+years/4-years/100+years/400) + int64((153*(month-3)+2)/5+day-1) - daysBeforeEpoch
}

// DaysInMonth returns the length of a month.
func DaysInMonth(year, month int) int { return int(Days(year, month+1, 1) - Days(year, month, 1)) }

// Weekday returns 0 for a Sunday through 6 for a Saturday.
func Weekday(days int64) int { return int(FloorMod(days+4, 7)) }

// Monday returns the first day of the ISO week that holds a day.
func Monday(days int64) int64 { return days - FloorMod(days+3, 7) }

// ISOWeek returns the ISO 8601 year and week of a day, which are those of its week's Thursday.
func ISOWeek(days int64) (year, week int) {
	thursday := Monday(days) + 3
	year, _, _ = Civil(thursday)
	return year, int(thursday-Days(year, 1, 1))/7 + 1
}

// FloorMod returns the remainder of a / b that is not negative, for a positive b.
func FloorMod(a, b int64) int64 {
	remainder := a % b
	return remainder + b&(remainder>>63)
}

// FloorDiv returns a / b rounded down, for a positive b.
func FloorDiv(a, b int64) int64 { return a/b + (a%b)>>63 }

// Split returns the day and the time of day of a finite timestamp.
func Split(ts int64) (days, clock int64) {
	days = FloorDiv(ts, Day)
	return days, ts - days*Day
}

// SplitClock breaks microseconds into hours, minutes, and microseconds within the minute.
func SplitClock(clock int64) (hour, minute, micros int64) {
	return clock / Hour, clock % Hour / Minute, clock % Minute
}

// RoundMicros keeps precision digits of a second. Halves go away from zero.
func RoundMicros(micros int64, precision int32) int64 {
	unit := int64(1)
	for range 6 - precision {
		unit *= 10
	}
	remainder := micros % unit
	return micros - remainder + 2*remainder/unit*unit
}

// RoundTimestamp keeps precision digits of a second. Halves go away from the year 2000, as in PostgreSQL.
func RoundTimestamp(ts int64, precision int32) int64 {
	if TimestampSign(ts) != 0 {
		return ts
	}
	return RoundMicros(ts-PostgresEpoch*Day, precision) + PostgresEpoch*Day
}
