package datetime

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// What can be wrong with a text. describe turns these into the errors that clients see.
var (
	errSyntax   = errors.New("bad syntax")
	errField    = errors.New("field out of range")
	errMonthDay = errors.New("month or day out of range")
	errOffset   = errors.New("zone offset out of range")
)

func describe(err error, typeName, text string) error {
	field := sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	switch {
	case errors.Is(err, errSyntax):
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, text)
	case errors.Is(err, errField) && typeName == "interval":
		return sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	case errors.Is(err, errField):
		return field
	case errors.Is(err, errMonthDay):
		return field.WithHint("Write dates as year-month-day or month/day/year.")
	case errors.Is(err, errOffset):
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	case errors.Is(err, ErrDateRange), errors.Is(err, ErrTimestampRange):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, `%s: "%s"`, err.Error(), text)
	}
	return err
}

type tokenKind uint8

const (
	numberToken   tokenKind = iota // 12, 1.5, 19990108
	clockToken                     // 04:05:06.7
	compoundToken                  // 1999-01-08, 8/jan/99, europe/paris
	signedToken                    // -08:00, +1.5
	wordToken                      // january, -infinity
)

type token struct {
	kind tokenKind
	text string // in lower case
}

const (
	maxTokens = 25
	maxLength = 256

	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyz"
	spaces  = " \t\n\r\v\f"
)

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c-'a' < 26 }

// span returns the position of the first byte from i on that is not in set.
func span(text string, i int, set string) int {
	for i < len(text) && strings.IndexByte(set, text[i]) >= 0 {
		i++
	}
	return i
}

func byteAt(text string, i int) byte {
	if i < len(text) {
		return text[i]
	}
	return 0
}

// tokenize cuts a date, time or interval where PostgreSQL does. Other punctuation only separates.
func tokenize(text string) ([]token, error) {
	if text = strings.Trim(text, spaces); len(text) > maxLength {
		return nil, errSyntax
	}
	text = strings.ToLower(text)
	tokens := make([]token, 0, 8)
	for text != "" {
		kind, end := numberToken, 0
		switch c := text[0]; {
		case isDigit(c):
			kind, end = scanNumeric(text)
		case c == '.':
			end = span(text, 1, digits)
		case isLetter(c):
			kind, end = scanWord(text)
		case c == '+' || c == '-':
			text = text[:1] + strings.TrimLeft(text[1:], spaces)
			if kind, end = signedToken, span(text, 1, digits+":.-"); !isDigit(byteAt(text, 1)) {
				kind, end = wordToken, span(text, 1, letters)
			}
		case c >= ' ' && c <= '~' || span(text, 0, spaces) > 0:
			text = text[1:]
			continue
		}
		if end == 0 || len(tokens) == maxTokens {
			return nil, errSyntax
		}
		tokens, text = append(tokens, token{kind, text[:end]}), text[end:]
	}
	return tokens, nil
}

func scanNumeric(text string) (kind tokenKind, end int) {
	end = span(text, 0, digits)
	separator := byteAt(text, end)
	switch {
	case separator == ':':
		return clockToken, span(text, end, digits+":.")
	case separator != '-' && separator != '/' && separator != '.':
		return numberToken, end
	case !isDigit(byteAt(text, end+1)):
		return compoundToken, span(text, end, digits+letters+string(separator))
	}
	if end = span(text, end+1, digits); separator == '.' && byteAt(text, end) != '.' {
		return numberToken, end
	}
	return compoundToken, span(text, end, digits+string(separator))
}

func scanWord(text string) (kind tokenKind, end int) {
	end = span(text, 0, letters)
	next := byteAt(text, end)
	if next == '-' || next == '/' || next == '.' || (next == '+' || isDigit(next)) && !isKeyword(text[:end]) {
		return compoundToken, span(text, end, digits+letters+"+-/_.:")
	}
	return wordToken, end
}

// cutInteger reads an optional sign and any digits, as an integer of the given size. No digits give 0.
func cutInteger(text string, bits int) (value int64, rest string, err error) {
	start := min(span(text, 0, "+-"), 1)
	end := span(text, start, digits)
	if end == start {
		return 0, text, nil
	}
	if value, err = strconv.ParseInt(text[:end], 10, bits); err != nil {
		return 0, "", errField
	}
	return value, text[end:], nil
}

// parseFraction reads nothing, or a point and any digits.
func parseFraction(text string) (float64, error) {
	if text == "" {
		return 0, nil
	}
	if text[0] != '.' || span(text, 1, digits) != len(text) {
		return 0, errSyntax
	}
	return strconv.ParseFloat(text+"0", 64)
}

func parseMicros(text string) (int64, error) {
	fraction, err := parseFraction(text)
	return int64(math.RoundToEven(fraction * 1e6)), err
}

// parseClock reads h:m, h:m:s or m:s.f, and returns the hours and the microseconds beyond them. Two bare
// numbers are m:s if minutesFirst.
func parseClock(text string, minutesFirst bool) (hours, micros int64, err error) {
	var parts [3]int64
	count := 0
	for more := true; more; count++ {
		if count == len(parts) {
			return 0, 0, errSyntax
		}
		if parts[count], text, err = cutInteger(text, 64); err != nil {
			return 0, 0, err
		}
		text, more = strings.CutPrefix(text, ":")
	}
	if micros, err = parseMicros(text); err != nil || count == 1 {
		return 0, 0, errSyntax
	}
	if count == 2 && (text != "" || minutesFirst) {
		parts = [3]int64{0, parts[0], parts[1]}
	}
	if uint64(parts[1]) > 59 || uint64(parts[2]) > 60 {
		return 0, 0, errField
	}
	return parts[0], parts[1]*Minute + parts[2]*Second + micros, nil
}

// parseOffset reads a sign and then h, h:m, h:m:s or hhmm.
func parseOffset(text string) (int64, error) {
	var parts [3]int64
	rest, more := text[1:], true
	for i := 0; i < len(parts) && more; i++ {
		var err error
		if parts[i], rest, err = cutInteger(rest, 32); err != nil {
			return 0, errOffset
		}
		if i == 0 && rest == "" && len(text) > 3 {
			parts[0], parts[1] = parts[0]/100, parts[0]%100
		}
		rest, more = strings.CutPrefix(rest, ":")
	}
	switch {
	case uint64(parts[0]) > 15 || uint64(parts[1]) > 59 || uint64(parts[2]) > 59:
		return 0, errOffset
	case rest != "" || more:
		return 0, errSyntax
	}
	offset := parts[0]*Hour + parts[1]*Minute + parts[2]*Second
	if text[0] == '-' {
		offset = -offset
	}
	return offset, nil
}
