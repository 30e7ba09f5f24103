package formatting

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("to_char(timestamp, text) text", templated(compileTime, printTimestamp))
	function.Register("to_char(timestamptz, text) text zoned", templated(compileTime, printTimestamp))
	function.Register("to_char(interval, text) text", templated(compileTime, printInterval))
}

// timePatterns has each pattern before its prefixes.
var timePatterns = strings.Fields(`A.D. A.M. AD AM B.C. BC CC Day DDD DD Dy D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH
	IDDD ID IW IYYY IYY IY I J MI MM Month Mon MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`)

func compileTime(template string) (nodes []node, _ error) {
	cut := func(affixes ...string) string {
		for _, affix := range affixes {
			if rest, ok := strings.CutPrefix(template, affix); ok {
				template = rest
				return affix
			}
		}
		return ""
	}
	for template != "" {
		prefix, at := cut("FM", "fm", "TM", "tm"), len(nodes)
		if nodes, template = cutNodes(nodes, template, timePatterns); at < len(nodes) && nodes[at].pattern != "" {
			n := &nodes[at]
			n.fill = strings.EqualFold(prefix, "FM") || prefix != "" && (n.pattern == "DAY" || n.pattern == "MONTH")
			if n.ordinal = cut("TH", "th"); n.ordinal == "" {
				cut("SP")
			}
		}
	}
	return nodes, nil
}

// fields is a timestamp or an interval, taken apart.
type fields struct {
	isInterval                  bool
	year, month, day, dayOfYear int64
	days, clock                 int64
	ts, offset                  int64
	zone                        *time.Location
}

func printTimestamp(out *column.Vector, r *function.Row, nodes []node) error {
	f := fields{ts: function.Arg[int64](r, 0)}
	if datetime.TimestampSign(f.ts) != 0 || r.Str(1) == "" {
		return function.ErrNull
	}
	if r.Args[0].Type.Kind == types.TimestampTZ {
		f.zone, f.offset = r.Env.Zone, datetime.Offset(f.ts, r.Env.Zone)
	}
	f.days, f.clock = datetime.Split(f.ts + f.offset)
	year, month, day := datetime.Civil(f.days)
	f.year, f.month, f.day, f.dayOfYear = int64(year), int64(month), int64(day), f.days-datetime.Days(year, 1, 0)
	return f.print(out, nodes)
}

func printInterval(out *column.Vector, r *function.Row, nodes []node) error {
	v := function.Arg[types.IntervalValue](r, 0)
	if datetime.IntervalSign(v) != 0 || r.Str(1) == "" {
		return function.ErrNull
	}
	f := fields{isInterval: true, year: int64(v.Months / 12), month: int64(v.Months % 12), day: int64(v.Days), clock: v.Micros}
	f.days, f.dayOfYear = datetime.Days(int(f.year), int(f.month), int(f.day)), int64(v.Months)*datetime.DaysPerMonth+f.day
	return f.print(out, nodes)
}

// calendarPatterns mean nothing for an interval.
var calendarPatterns = strings.Fields("A.D. AD B.C. BC DAY DY D ID MONTH MON OF TZ TZH TZM")

func (f *fields) print(out *column.Vector, nodes []node) error {
	for i := range nodes {
		n := &nodes[i]
		if n.pattern == "" {
			out.Data = append(out.Data, n.written...)
			continue
		}
		if f.isInterval && slices.Contains(calendarPatterns, n.pattern) {
			return sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
		start := len(out.Data)
		if out.Data = f.appendNumber(out.Data, n); len(out.Data) == start {
			out.Data = f.appendWord(out.Data, n)
		} else if n.ordinal != "" {
			out.Data = appendOrdinal(out.Data, out.Data[start:], n.ordinal)
		}
	}
	out.EndValue()
	return nil
}

// appendNumber appends nothing unless the pattern stands for a number.
func (f *fields) appendNumber(dst []byte, n *node) []byte {
	padded := func(value int64, digits int) []byte {
		if n.fill {
			digits = 0
		}
		return appendDigits(dst, value, digits)
	}
	hour, minute, micros := datetime.SplitClock(f.clock)
	switch p := n.pattern; p {
	case "YYYY":
		return padded(f.inEra(f.year), 4)
	case "YYY", "YY", "Y":
		return padded(f.inEra(f.year)%decimal.Pow10[len(p)], len(p))
	case "Y,YYY":
		return fmt.Appendf(dst, "%d,%03d", f.inEra(f.year)/1000, f.inEra(f.year)%1000)
	case "MM":
		return padded(f.month, 2)
	case "DD":
		return padded(f.day, withSign(f.day, 2))
	case "HH24":
		return padded(hour, 2)
	case "HH", "HH12":
		if hour%12 == 0 {
			return padded(12, 2-int(hour>>63)) // a 0 takes the place of the sign
		}
		return padded(hour%12, 2)
	case "MI":
		return padded(minute, 2)
	case "SS":
		return padded(micros/datetime.Second, 2)
	case "SSSS", "SSSSS":
		return padded(f.clock/datetime.Second, 0)
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		digits := fractionDigits(p)
		fraction := micros % datetime.Second / decimal.Pow10[6-digits]
		return appendDigits(dst, fraction, withSign(fraction, digits))
	case "DDD":
		return padded(f.dayOfYear, withSign(f.dayOfYear, 3))
	case "D":
		return padded(int64(datetime.Weekday(f.days))+1, 0)
	case "WW":
		return padded((f.dayOfYear-1)/7+1, withSign((f.dayOfYear-1)/7+1, 2))
	case "W":
		return padded((f.day-1)/7+1, 0)
	case "Q":
		if f.month != 0 {
			return padded((f.month-1)/3+1, 0)
		}
	case "CC":
		return padded(f.century(), 2)
	case "J":
		return padded(f.days-datetime.JulianEpoch, 0)
	case "IYYY", "IYY", "IY", "I", "IW", "ID", "IDDD":
		return padded(f.iso(p))
	}
	return dst
}

// withSign returns how many digits fill a width that the sign counts toward.
func withSign(value int64, width int) int { return width + int(value>>63) }

func fractionDigits(pattern string) int {
	switch pattern {
	case "MS":
		return 3
	case "US":
		return 6
	}
	return int(pattern[2] - '0')
}

func appendDigits(dst []byte, value int64, digits int) []byte {
	if value < 0 {
		dst, value = append(dst, '-'), -value
	}
	for ; digits > 1 && value < decimal.Pow10[digits-1]; digits-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, value, 10)
}

func (f *fields) inEra(year int64) int64 {
	if year <= 0 && !f.isInterval {
		return 1 - year
	}
	return year
}

func (f *fields) century() int64 {
	switch {
	case f.isInterval:
		return f.year / 100
	case f.year > 0:
		return (f.year + 99) / 100
	}
	return f.year/100 - 1
}

func (f *fields) iso(pattern string) (value int64, digits int) {
	year, week := datetime.ISOWeek(f.days)
	switch weekday := f.days - datetime.Monday(f.days) + 1; pattern {
	case "IW":
		return int64(week), 2
	case "ID":
		return weekday, 0
	case "IDDD":
		return int64(week-1)*7 + weekday, 3
	case "IYYY":
		return f.inEra(int64(year)), 4
	}
	return f.inEra(int64(year)) % decimal.Pow10[len(pattern)], len(pattern)
}

func (f *fields) appendWord(dst []byte, n *node) []byte {
	const longestName, longestNumeral = 9, 4
	word, width := "", 0
	switch p := n.pattern; p {
	case "AM", "PM", "A.M.", "P.M.":
		word = choices(p)[min(max(f.clock%datetime.Day/(12*datetime.Hour), 0), 1)]
	case "AD", "BC", "A.D.", "B.C.":
		word = choices(p)[1-min(max(f.year, 0), 1)]
	case "MONTH":
		word, width = time.Month(f.month).String(), longestName
	case "MON":
		word = time.Month(f.month).String()[:3]
	case "DAY":
		word, width = time.Weekday(datetime.Weekday(f.days)).String(), longestName
	case "DY":
		word = time.Weekday(datetime.Weekday(f.days)).String()[:3]
	case "RM":
		if month := cmp.Or(f.month, 12*min(max(f.year, -1), 1)); month != 0 {
			word, width = roman(int(month+13&(month>>63))), longestNumeral
		}
	case "TZ":
		if f.zone != nil {
			word, _ = time.UnixMicro(f.ts).In(f.zone).Zone()
		}
	case "OF", "TZH", "TZM":
		return f.appendOffset(dst, n)
	}
	if dst = appendCased(dst, word, n.written+" "); n.fill {
		return dst
	}
	return appendSpaces(dst, width-len(word))
}

func (f *fields) appendOffset(dst []byte, n *node) []byte {
	sign, digits := byte('+'), 2
	if f.offset < 0 {
		sign = '-'
	}
	hour, minute, _ := datetime.SplitClock(max(f.offset, -f.offset))
	if n.pattern == "TZM" {
		return appendDigits(dst, minute, 2)
	}
	if n.pattern == "OF" && n.fill {
		digits = 0
	}
	if dst = appendDigits(append(dst, sign), hour, digits); n.pattern == "OF" && f.offset%datetime.Hour != 0 {
		return appendDigits(append(dst, ':'), minute, 2)
	}
	return dst
}

// choices lists the words that a pattern stands for.
func choices(pattern string) []string { return wordsByPattern[pattern] }

var wordsByPattern = func() map[string][]string {
	words := map[string][]string{}
	for _, pair := range [][]string{{"AM", "PM"}, {"A.M.", "P.M."}, {"AD", "BC"}, {"A.D.", "B.C."}} {
		words[pair[0]], words[pair[1]] = pair, pair
	}
	for month := time.January; month <= time.December; month++ {
		words["MONTH"], words["MON"] = append(words["MONTH"], month.String()), append(words["MON"], month.String()[:3])
		words["RM"] = append(words["RM"], roman(int(month)))
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		words["DAY"], words["DY"] = append(words["DAY"], day.String()), append(words["DY"], day.String()[:3])
	}
	return words
}()
