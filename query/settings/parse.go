package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// The functions here check the value of a setting, and return it as SHOW prints it.

func invalid(s *Setting, value string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for parameter %q: %q", s.Name, value)
}

func unsupported(s *Setting, value string) *sqlerr.Error {
	return sqlerr.Unsupported("setting %s to %q", s.Name, value)
}

func anyText(_ *Setting, value string) (string, error) { return value, nil }

// fixed accepts the default alone.
func fixed(s *Setting, value string) (string, error) {
	if !strings.EqualFold(value, s.Default) {
		return "", unsupported(s, value).WithHint("It is always %q.", s.Default)
	}
	return s.Default, nil
}

// ParseBool reads a boolean as PostgreSQL's settings and options spell it.
func ParseBool(text string) (value, ok bool) {
	text = strings.ToLower(text)
	abbreviates := func(word string) bool { return text != "" && strings.HasPrefix(word, text) }
	value = text == on || text == "1" || abbreviates("true") || abbreviates("yes")
	return value, value || text == off || text == "of" || text == "0" || abbreviates("false") || abbreviates("no")
}

func boolean(s *Setting, text string) (string, error) {
	switch value, ok := ParseBool(text); {
	case !ok:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "parameter %q requires a Boolean value", s.Name)
	case value:
		return on, nil
	}
	return off, nil
}

func fixedBool(s *Setting, value string) (string, error) {
	value, err := boolean(s, value)
	if err != nil {
		return "", err
	}
	return fixed(s, value)
}

func boolOr(words ...string) func(*Setting, string) (string, error) {
	return func(s *Setting, value string) (string, error) {
		if word := strings.ToLower(value); slices.Contains(words, word) {
			return word, nil
		}
		return boolean(s, value)
	}
}

// oneOf accepts the words in honoured. Those in refused are PostgreSQL's other values.
func oneOf(honoured []string, refused ...string) func(*Setting, string) (string, error) {
	return func(s *Setting, value string) (string, error) {
		word, failure := strings.ToLower(value), invalid
		if slices.Contains(honoured, word) {
			return word, nil
		}
		if slices.Contains(refused, word) {
			failure = unsupported
		}
		return "", failure(s, value).WithHint("Available values: %s.", strings.Join(honoured, ", "))
	}
}

// encoding accepts the two encodings that need no conversion from UTF-8.
func encoding(s *Setting, value string) (string, error) {
	letters := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, value)
	switch letters {
	case "utf8", "unicode":
		return "UTF8", nil
	case "sqlascii":
		return "SQL_ASCII", nil
	}
	return "", unsupported(s, value).WithHint("Use UTF8.")
}

func dateStyle(s *Setting, value string) (string, error) {
	for word := range strings.SplitSeq(strings.ToLower(value), ",") {
		switch strings.TrimSpace(word) {
		case "iso", "mdy", "us", "noneuro", "noneuropean", "default":
		case "sql", "postgres", "german", "dmy", "ymd", "euro", "european":
			return "", unsupported(s, value).WithHint("It is always %q.", s.Default)
		default:
			return "", invalid(s, value)
		}
	}
	return s.Default, nil
}

// floatDigits accepts the values that ask for the shortest exact form.
func floatDigits(s *Setting, value string) (string, error) {
	digits, err := strconv.Atoi(strings.TrimSpace(value))
	switch {
	case err != nil || digits < -15 || digits > 3:
		return "", invalid(s, value)
	case digits < 1:
		return "", unsupported(s, value).WithHint("Use 1, 2 or 3.")
	}
	return strconv.Itoa(digits), nil
}

var timeUnits = []struct {
	name string
	size time.Duration
}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"min", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}, {"us", time.Microsecond}}

func integerIn(least, most int) func(*Setting, string) (string, error) {
	return func(s *Setting, value string) (string, error) {
		n, err := strconv.Atoi(strings.TrimSpace(value))
		switch {
		case err != nil:
			return "", invalid(s, value)
		case n < least || n > most:
			return "", sqlerr.New(sqlerr.InvalidParameterValue, "%d is outside the valid range for parameter %q (%d .. %d)", n, s.Name, least, most)
		}
		return strconv.Itoa(n), nil
	}
}

func timeout(s *Setting, value string) (string, error) {
	duration, ok := parseMilliseconds(value)
	if !ok {
		return "", invalid(s, value).WithHint(`Give 0 to %d ms, in the units "us", "ms", "s", "min", "h" or "d".`, math.MaxInt32)
	}
	for _, unit := range timeUnits {
		if duration != 0 && duration%unit.size == 0 {
			return fmt.Sprintf("%d%s", duration/unit.size, unit.name), nil
		}
	}
	return "0", nil
}

// staleness is timeout, but also takes an interval, which is how a freshness is written.
func staleness(s *Setting, value string) (string, error) {
	if _, ok := parseMilliseconds(value); !ok {
		if interval, err := datetime.ParseInterval(value); err == nil && interval.Months == 0 {
			value = fmt.Sprint(int64(interval.Days)*(datetime.Day/1000) + interval.Micros/1000)
		}
	}
	return timeout(s, value)
}

// parseMilliseconds reads a number with an optional unit, and rounds it to a millisecond.
func parseMilliseconds(text string) (time.Duration, bool) {
	text, size := strings.TrimSpace(text), time.Millisecond
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	for _, unit := range timeUnits {
		if text[len(number):] == unit.name {
			text, size = number, unit.size
		}
	}
	count, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	milliseconds := math.RoundToEven(count * float64(size) / float64(time.Millisecond))
	return time.Duration(milliseconds) * time.Millisecond, err == nil && milliseconds >= 0 && milliseconds <= math.MaxInt32
}

func timeZone(s *Setting, value string) (string, error) {
	_, name, err := loadZone(value)
	if err != nil {
		return "", invalid(s, value)
	}
	return name, nil
}

// loadZone returns a zone and its proper name. A bare number counts hours east of Greenwich.
func loadZone(name string) (*time.Location, string, error) {
	if hours, err := strconv.ParseFloat(name, 64); err == nil && math.Abs(hours) < 168 {
		east, west, minutes := "+", "-", int(math.Round(math.Abs(hours)*60))
		if hours < 0 {
			east, west = west, east
		}
		offset := fmt.Sprintf("%02d", minutes/60)
		if minutes%60 != 0 {
			offset += fmt.Sprintf(":%02d", minutes%60)
		}
		name = "<" + east + offset + ">" + west + offset
	}
	zone, err := datetime.LoadZone(name)
	if err != nil {
		return nil, "", err
	}
	return zone, zone.String(), nil
}

func nameList(s *Setting, value string) (string, error) {
	if _, ok := SplitNames(value, ","); !ok {
		return "", invalid(s, value).WithDetail("List syntax is invalid.")
	}
	return value, nil
}

// SplitNames reads identifiers, quoted or not, that have a separator between them.
func SplitNames(list, separator string) (names []string, ok bool) {
	for rest := strings.TrimSpace(list); rest != ""; {
		var name string
		if name, rest, ok = cutName(rest, separator); !ok {
			return nil, false
		}
		names = append(names, name)
		if rest = strings.TrimSpace(rest); rest == "" {
			break
		}
		if rest, ok = strings.CutPrefix(rest, separator); !ok || rest == "" {
			return nil, false
		}
		rest = strings.TrimSpace(rest)
	}
	return names, true
}

func cutName(text, separator string) (name, rest string, ok bool) {
	if text[0] != '"' {
		end := strings.IndexAny(text+separator, separator+" \t\r\n")
		return strings.Map(lowerASCII, text[:end]), text[end:], end > 0
	}
	for rest = text; strings.HasPrefix(rest, `"`); {
		var part string
		if part, rest, ok = strings.Cut(rest[1:], `"`); !ok {
			return "", "", false
		}
		name += `"` + part
	}
	return name[1:], rest, true
}

func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}
