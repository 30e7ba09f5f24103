package formatting

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("to_timestamp(text, text) timestamptz zoned", templated(compileTime, func(out *column.Vector, r *function.Row, nodes []node) error {
		s := timeScanner{text: r.Str(0), zone: r.Env.Zone, precision: 6}
		days, clock, err := s.scan(nodes)
		if err != nil {
			return err
		}
		ts, err := datetime.Instant(days, clock, s.zone)
		column.Append(out, datetime.RoundTimestamp(ts, s.precision))
		return err
	}))
	function.Register("to_date(text, text) date", templated(compileTime, func(out *column.Vector, r *function.Row, nodes []node) error {
		s := timeScanner{text: r.Str(0)}
		days, _, err := s.scan(nodes)
		if column.Append(out, int32(days)); err == nil && !datetime.ValidDate(days) {
			return sqlerr.New(sqlerr.DatetimeFieldOverflow, `date out of range: "%s"`, s.text)
		}
		return err
	}))
}

// slot is something that a text can say. Zero means that it did not.
type slot uint8

const (
	ignored slot = iota
	year
	century
	beforeChrist
	month
	day
	dayOfYear
	weekday // from 1 for Sunday
	week
	weekOfMonth
	julianDay
	hour
	afternoon
	minute
	second
	secondOfDay
	millisecond
	microsecond
	offsetHour
	offsetMinute
	slotCount
)

// calendar says which way of naming a day a pattern belongs to.
type calendar uint8

const (
	gregorian calendar = 1 << iota
	isoWeeks
)

// scanRule says where a pattern's value goes. A word has no width.
type scanRule struct {
	slot     slot
	width    int
	calendar calendar
}

var scanRules = map[string]scanRule{
	"YYYY": {year, 4, gregorian}, "YYY": {year, 3, gregorian}, "YY": {year, 2, gregorian}, "Y": {year, 1, gregorian}, "Y,YYY": {year, 5, gregorian},
	"IYYY": {year, 4, isoWeeks}, "IYY": {year, 3, isoWeeks}, "IY": {year, 2, isoWeeks}, "I": {year, 1, isoWeeks},
	"AD": {slot: beforeChrist}, "BC": {slot: beforeChrist}, "A.D.": {slot: beforeChrist}, "B.C.": {slot: beforeChrist},
	"MM": {month, 2, gregorian}, "MONTH": {month, 0, gregorian}, "MON": {month, 0, gregorian}, "RM": {month, 0, gregorian},
	"DD": {day, 2, gregorian}, "DDD": {dayOfYear, 3, gregorian}, "IDDD": {dayOfYear, 3, isoWeeks},
	"D": {weekday, 1, gregorian}, "ID": {weekday, 1, isoWeeks}, "DAY": {slot: weekday}, "DY": {slot: weekday},
	"WW": {week, 2, gregorian}, "IW": {week, 2, isoWeeks}, "W": {weekOfMonth, 1, gregorian},
	"CC": {century, 2, 0}, "J": {julianDay, 1, 0}, "Q": {ignored, 1, 0},
	"HH": {hour, 2, 0}, "HH12": {hour, 2, 0}, "HH24": {hour, 2, 0}, "MI": {minute, 2, 0}, "SS": {second, 2, 0},
	"AM": {slot: afternoon}, "PM": {slot: afternoon}, "A.M.": {slot: afternoon}, "P.M.": {slot: afternoon},
	"SSSS": {secondOfDay, 4, 0}, "SSSSS": {secondOfDay, 5, 0}, "MS": {millisecond, 3, 0}, "US": {microsecond, 6, 0},
	"FF1": {microsecond, 1, 0}, "FF2": {microsecond, 2, 0}, "FF3": {microsecond, 3, 0},
	"FF4": {microsecond, 4, 0}, "FF5": {microsecond, 5, 0}, "FF6": {microsecond, 6, 0},
	"TZH": {offsetHour, 2, 0}, "TZM": {offsetMinute, 2, 0}, "OF": {offsetHour, 2, 0}, "TZ": {offsetHour, 0, 0},
}

// timeScanner reads a text by a template. Unless FX is on, it forgives spaces around fields, and lets any
// separator match any other.
type timeScanner struct {
	text, rest string
	exact      bool
	spare      int // spaces skipped that the template has not accounted for

	values     [slotCount]int64
	calendars  calendar
	shortYear  bool
	twelveHour bool
	offsetSign int64
	zone       *time.Location
	precision  int32
}

const spaces = " \t\n\r\v\f"

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, format, args...)
}

func (s *timeScanner) scan(nodes []node) (days, clock int64, err error) {
	s.rest = s.text
	for i := 0; i < len(nodes) && s.rest != ""; i++ {
		n := &nodes[i]
		if n.pattern == "FX" {
			s.exact = true
			continue
		}
		if i == 0 || n.pattern != "" {
			s.skipSpaces()
		}
		if n.pattern == "" {
			s.character(n)
			continue
		}
		if err := s.field(n, n.fill || n.ordinal != "" || i+1 == len(nodes) || !startsWithDigit(&nodes[i+1])); err != nil {
			return 0, 0, err
		}
		s.spare = 0
		s.skipSpaces()
	}
	clock, clockErr := s.clock()
	days, err = s.day()
	return days, clock, cmp.Or(clockErr, err)
}

func startsWithDigit(n *node) bool {
	return scanRules[n.pattern].width > 0 && n.pattern != "OF" && n.pattern != "TZH" || isDigit(n.written[0])
}

func (s *timeScanner) skipSpaces() {
	if rest := strings.TrimLeft(s.rest, spaces); !s.exact {
		s.spare, s.rest = s.spare+len(s.rest)-len(rest), rest
	}
}

func isSeparator(text string) bool {
	return text != "" && text[0] < 0x7f && !isDigit(text[0]) && !isLetter(text[0])
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func (s *timeScanner) character(n *node) {
	switch separator := !n.quoted && isSeparator(n.written); {
	case !s.exact && (separator && !isSeparator(s.rest) || !separator && s.spare > 0):
		s.spare--
	default:
		s.rest = skipCharacter(s.rest)
	}
}

// field reads a pattern's value. A number that no other follows at once is open: it takes all the digits.
func (s *timeScanner) field(n *node, open bool) error {
	rule := scanRules[n.pattern]
	if s.calendars |= rule.calendar; s.calendars == gregorian|isoWeeks {
		return badFormat("invalid combination of date conventions").WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	s.twelveHour = s.twelveHour || rule.slot == afternoon || rule.slot == hour && n.pattern != "HH24"
	switch {
	case rule.slot == offsetHour:
		return s.offset(n, open)
	case rule.width == 0:
		return s.word(n, rule.slot)
	}
	value, digits, err := s.number(n, rule.width, open || n.pattern == "Y,YYY")
	switch {
	case err != nil:
		return err
	case n.pattern == "Y,YYY":
		s.rest = strings.TrimPrefix(s.rest, ",")
		units, _, err := s.number(n, 3, false)
		if value = 1000*value + units; err != nil {
			return err
		}
	case rule.slot == year:
		if s.shortYear = rule.width <= 2; rule.width < 4 && digits < 4 {
			value = nearYear(value)
		}
	case rule.slot == millisecond || rule.slot == microsecond:
		if n.pattern[0] == 'F' {
			s.precision = int32(rule.width)
		}
		value *= decimal.Pow10[max(3*int(rule.slot-millisecond+1)-digits, 0)]
	case n.pattern == "ID":
		value = min(value, 7)%7 + 1
	case rule.slot == offsetMinute:
		s.offsetSign = cmp.Or(s.offsetSign, 1)
	}
	if n.ordinal != "" {
		s.rest = skipCharacter(skipCharacter(s.rest))
	}
	return s.set(n, rule.slot, value)
}

// nearYear completes a year of fewer than four digits to the nearest to 2020.
func nearYear(value int64) int64 {
	switch {
	case value < 70 || value >= 100 && value < 520:
		return value + 2000
	case value < 100:
		return value + 1900
	}
	return value + 1000
}

func (s *timeScanner) set(n *node, slot slot, value int64) error {
	if old := s.values[slot]; slot != ignored && old != 0 && old != value {
		return badFormat(`conflicting values for "%s" field in formatting string`, n.written)
	}
	s.values[slot] = value
	return nil
}

func (s *timeScanner) number(n *node, width int, open bool) (value int64, length int, err error) {
	text := strings.TrimLeft(s.rest, spaces)
	if !open && len(text) < width {
		return 0, 0, badFormat(`source string too short for "%s" formatting field`, n.written)
	}
	end := 0
	for end < len(text) && (open || end < width) && (isDigit(text[end]) || end == 0 && (text[0] == '-' || text[0] == '+')) {
		end++
	}
	value, err = strconv.ParseInt(text[:end], 10, 32)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, n.written)
	case err != nil || !open && end < width:
		return 0, 0, invalidValue(text[:min(width, len(text))], n).WithDetail("Value must be an integer of %d characters.", width)
	}
	length, s.rest = len(s.rest)-len(text)+end, text[end:]
	return value, length, nil
}

func invalidValue(text string, n *node) *sqlerr.Error {
	return badFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(text, ""), n.written)
}

// word takes the longest of the pattern's words that the text starts with.
func (s *timeScanner) word(n *node, slot slot) error {
	value, length := 0, 0
	for i, word := range choices(n.pattern) {
		if len(word) > length && len(word) <= len(s.rest) && strings.EqualFold(word, s.rest[:len(word)]) {
			value, length = i, len(word)
		}
	}
	if length == 0 {
		found, _, _ := strings.Cut(s.rest, " ")
		return invalidValue(found, n).WithDetail("The given value did not match any of the allowed values for this field.")
	}
	if s.rest = s.rest[length:]; slot == month || slot == weekday {
		value++
	}
	return s.set(n, slot, int64(value))
}

func (s *timeScanner) offset(n *node, open bool) error {
	const longestAbbreviation = 6
	if n.pattern == "TZ" && s.rest != "" && isLetter(s.rest[0]) {
		for length := min(longestAbbreviation, len(s.rest)); length > 0; length-- {
			if zone := datetime.Abbreviation(s.rest[:length]); zone != nil {
				s.zone, s.rest = zone, s.rest[length:]
				return nil
			}
		}
		return invalidValue(s.rest, n).WithDetail("Time zone abbreviation is not recognized.")
	}
	sign := byte('+')
	if s.rest != "" && strings.IndexByte("+- ", s.rest[0]) >= 0 {
		sign, s.rest = s.rest[0], s.rest[1:]
	} else if s.spare > 0 { // the sign was taken for a separator
		sign = s.text[len(s.text)-len(s.rest)-1]
	}
	if s.offsetSign = 1; sign == '-' {
		s.offsetSign = -1
	}
	var err error
	if s.values[offsetHour], _, err = s.number(n, 2, open); err == nil && n.pattern != "TZH" && strings.HasPrefix(s.rest, ":") {
		s.rest = s.rest[1:]
		s.values[offsetMinute], _, err = s.number(n, 2, open)
	}
	return err
}
