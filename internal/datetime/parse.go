package datetime

import (
	"slices"
	"time"
)

// The parsers take the session's zone and the current timestamp, which words such as 'today' need.

// ParseDate reads a date. A time of day and a zone may follow, and are dropped.
func ParseDate(text string, zone *time.Location, now int64) (int32, error) {
	m, err := read(text, zone, now)
	switch {
	case err != nil:
		return 0, describe(err, "date", text)
	case m.infinite != 0:
		return withSign(m.infinite, DateNegativeInfinity, DateInfinity), nil
	case !ValidDate(m.days):
		return 0, describe(ErrDateRange, "date", text)
	}
	return int32(m.days), nil
}

// ParseTime reads a time of day. A date and a zone are dropped.
func ParseTime(text string, zone *time.Location, now int64) (int64, error) {
	if clock, rest, ok := cutISOClock(text); ok && rest == "" {
		return clock, nil
	}
	r := reader{sessionZone: zone, now: now, clockOnly: true}
	if err := r.read(text); err != nil {
		return 0, describe(err, "time", text)
	}
	return r.clock, nil
}

// ParseTimestamp reads a timestamp without time zone. A zone in the text is dropped.
func ParseTimestamp(text string, zone *time.Location, now int64) (int64, error) {
	m, err := read(text, zone, now)
	m.zone, m.offset = nil, 0
	return m.timestamp(err, "timestamp", text)
}

// ParseTimestampTZ reads a timestamp with time zone, in the given zone unless the text has its own.
func ParseTimestampTZ(text string, zone *time.Location, now int64) (int64, error) {
	m, err := read(text, zone, now)
	return m.timestamp(err, "timestamp with time zone", text)
}

// MentionsNow reports whether the meaning of a date, time or timestamp depends on when it is read.
func MentionsNow(text string) bool {
	tokens, _ := tokenize(text) // what cannot be read means nothing at any time
	return slices.ContainsFunc(tokens, func(t token) bool {
		_, relative := relativeDays[t.text]
		return relative || t.text == "now"
	})
}

// moment is what a text says: a reading of the clocks of a zone, or of clocks at an offset from UTC.
type moment struct {
	days, clock int64
	zone        *time.Location
	offset      int64
	infinite    int
}

func (m moment) timestamp(err error, typeName, text string) (ts int64, _ error) {
	if err == nil && m.infinite != 0 {
		return withSign(m.infinite, TimestampNegativeInfinity, TimestampInfinity), nil
	}
	if err == nil {
		ts, err = Instant(m.days, m.clock-m.offset, m.zone)
	}
	if err != nil {
		return 0, describe(err, typeName, text)
	}
	return ts, nil
}

func read(text string, zone *time.Location, now int64) (moment, error) {
	if m, ok := readISO(text, zone); ok {
		return m, nil
	}
	r := reader{moment: moment{zone: zone}, sessionZone: zone, now: now}
	err := r.read(text)
	return r.moment, err
}

// readISO reads what programs write, 2006-01-02[ 15:04:05[.999999][Z|-07[:00]]], without allocating. It
// leaves all else, and every error, to the general reader.
func readISO(text string, zone *time.Location) (m moment, ok bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' {
		return m, false
	}
	century, year, month, day := pair(text, 0), pair(text, 2), pair(text, 5), pair(text, 8)
	if century|year < 0 || century|year == 0 || month < 1 || month > 12 || day < 1 {
		return m, false
	}
	if year += 100 * century; day > 28 && day > DaysInMonth(year, month) {
		return m, false
	}
	m.days, m.zone = Days(year, month, day), zone
	rest := text[len(time.DateOnly):]
	if rest == "" || rest[0] != ' ' && rest[0] != 'T' {
		return m, rest == ""
	}
	if m.clock, rest, ok = cutISOClock(rest[1:]); !ok || rest == "" {
		return m, ok
	}
	if m.zone = nil; len(rest) < 2 || rest[0] != '+' && rest[0] != '-' || !isDigit(rest[1]) {
		return m, rest == "Z"
	}
	if rest == "+00" {
		return m, true
	}
	var err error
	m.offset, err = parseOffset(rest)
	return m, err == nil
}

func cutISOClock(text string) (clock int64, rest string, ok bool) {
	if len(text) < len(time.TimeOnly) || text[2] != ':' || text[5] != ':' {
		return 0, "", false
	}
	hour, minute, second := pair(text, 0), pair(text, 3), pair(text, 6)
	clock, end := int64(hour)*Hour+int64(minute)*Minute+int64(second)*Second, len(time.TimeOnly)
	if byteAt(text, end) == '.' {
		end++
		for unit := Second / 10; unit > 0 && isDigit(byteAt(text, end)); unit, end = unit/10, end+1 {
			clock += unit * int64(text[end]-'0')
		}
	}
	return clock, text[end:], uint(hour) < 24 && uint(minute) < 60 && uint(second) < 60
}

// pair returns the two digits at i, or -1.
func pair(text string, i int) int {
	if !isDigit(text[i]) || !isDigit(text[i+1]) {
		return -1
	}
	return int(text[i]-'0')*10 + int(text[i+1]-'0')
}
