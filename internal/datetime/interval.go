package datetime

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/types"
)

// Fields is the qualifier of an interval literal, such as DAY TO HOUR, as PostgreSQL's grammar encodes it.
type Fields int32

// The bits of Fields.
const (
	monthField  Fields = 1 << 1
	yearField   Fields = 1 << 2
	dayField    Fields = 1 << 3
	hourField   Fields = 1 << 10
	minuteField Fields = 1 << 11
	secondField Fields = 1 << 12

	AllFields Fields = 0x7fff
)

// last returns the shortest unit among the fields.
func (f Fields) last() Unit {
	for i, field := range [...]Fields{secondField, minuteField, hourField, dayField, monthField, yearField} {
		if f&field != 0 {
			return [...]Unit{Seconds, Minutes, Hours, CalendarDays, Months, Years}[i]
		}
	}
	return Seconds
}

// ParseInterval reads an interval in PostgreSQL's, the SQL standard's or ISO 8601's notation.
func ParseInterval(text string) (types.IntervalValue, error) {
	return ParseIntervalFields(text, AllFields)
}

// ParseIntervalFields reads a qualified literal. The last field is the unit of a bare number, and anything
// shorter is dropped.
func ParseIntervalFields(text string, fields Fields) (types.IntervalValue, error) {
	v, err := parseInterval(text, fields)
	if err != nil {
		return v, describe(err, "interval", text)
	}
	if last := fields.last(); last != Seconds {
		v = TruncateInterval(v, last)
	}
	return v, nil
}

// TruncateInterval drops what is shorter than a unit other than Weeks.
func TruncateInterval(v types.IntervalValue, unit Unit) types.IntervalValue {
	switch {
	case IntervalSign(v) != 0:
	case unit >= Months:
		return types.IntervalValue{Months: v.Months - v.Months%int32(unit.Months())}
	case unit == CalendarDays:
		v.Micros = 0
	default:
		v.Micros -= v.Micros % unit.Micros()
	}
	return v
}

func parseInterval(text string, fields Fields) (types.IntervalValue, error) {
	var r intervalReader
	tokens, err := tokenize(text)
	switch {
	case strings.HasPrefix(text, "P"):
		err = r.readISO(text[1:])
	case err != nil:
	case len(tokens) == 1 && slices.Contains([]string{"infinity", "+infinity"}, tokens[0].text):
		return intervalInfinity, nil
	case len(tokens) == 1 && tokens[0].text == "-infinity":
		return intervalNegativeInfinity, nil
	default:
		err = r.read(tokens, fields)
	}
	if err != nil {
		return types.IntervalValue{}, err
	}
	if r.tooLarge() {
		return types.IntervalValue{}, errField
	}
	return r.Interval()
}

type intervalReader struct {
	Sum
	seen uint16 // a bit for each Unit
}

func (r *intervalReader) tooLarge() bool { return r.overflow || r.Days != int64(int32(r.Days)) }

// mark notes that the units from first to last have been given, which may happen once.
func (r *intervalReader) mark(first, last Unit) error {
	bits := uint16(2<<last - 1<<first)
	switch {
	case r.tooLarge():
		return errField
	case r.seen&bits != 0:
		return errSyntax
	}
	r.seen |= bits
	return nil
}

// read goes from right to left, so that it meets each unit before its number.
func (r *intervalReader) read(tokens []token, fields Fields) (err error) {
	ago := len(tokens) > 0 && tokens[len(tokens)-1].text == "ago"
	unit, needsNumber := fields.last(), false
	if ago {
		tokens, unit = tokens[:len(tokens)-1], NoUnit
	}
	for _, t := range slices.Backward(tokens) {
		switch {
		case t.kind == wordToken:
			if unit = FindUnit(t.text); needsNumber || unit == NoUnit || unit == Quarters {
				return errSyntax
			}
		case strings.Contains(t.text, ":"):
			unit, err = CalendarDays, r.clock(t, fields == minuteField|secondField)
		default:
			if unit, err = r.quantity(t.text, unit); unit == Hours {
				unit = CalendarDays
			}
		}
		if needsNumber = t.kind == wordToken; err != nil {
			return err
		}
	}
	if needsNumber || r.seen == 0 {
		return errSyntax
	}
	if ago {
		r.overflow = r.overflow || r.Micros == math.MinInt64
		r.Months, r.Days, r.Micros = -r.Months, -r.Days, -r.Micros
	}
	return nil
}

func (r *intervalReader) clock(t token, minutesFirst bool) error {
	hours, micros, err := parseClock(strings.TrimLeft(t.text, "+-"), minutesFirst)
	if errors.Is(err, errField) && t.kind == signedToken {
		return errSyntax
	} else if err != nil {
		return err
	}
	sign := int64(1)
	if t.text[0] == '-' {
		sign = -1
	}
	r.Add(&r.Micros, hours, sign*Hour)
	r.Add(&r.Micros, micros, sign)
	return r.mark(Microseconds, Hours)
}

// quantity reads a number of the unit, or years-months, and returns the unit that it used.
func (r *intervalReader) quantity(text string, unit Unit) (Unit, error) {
	whole, rest, err := cutInteger(text, 64)
	if err != nil {
		return unit, err
	}
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
	}
	if strings.HasPrefix(rest, "-") {
		months, rest, err := cutInteger(rest[1:], 32)
		switch {
		case err != nil || uint64(months) > 11:
			return unit, errField
		case rest != "":
			return unit, errSyntax
		}
		r.Add(&months, whole, sign*12)
		r.add(sign*months, 0, Months)
		return Months, r.mark(Months, Months)
	}
	fraction, err := parseFraction(rest)
	if err != nil || unit == NoUnit {
		return unit, errSyntax
	}
	if r.add(whole, float64(sign)*fraction, unit); unit == Seconds && fraction != 0 {
		return unit, r.mark(Microseconds, Seconds)
	}
	return unit, r.mark(unit, unit)
}

// add spreads a fraction of years over months, and any other over days and time.
func (r *intervalReader) add(whole int64, fraction float64, unit Unit) {
	size := units[unit]
	r.Add(&r.Months, whole, size.months)
	r.Add(&r.Days, whole, size.days)
	r.Add(&r.Micros, whole, size.micros)
	if count := whole * max(size.months/12, 1); unit >= Months && count != int64(int32(count)) {
		r.overflow = true
	}
	if unit >= Years {
		r.AddFloat(&r.Months, math.RoundToEven(fraction*float64(size.months/12)*12))
		return
	}
	if unit >= CalendarDays {
		days := fraction * float64(size.days+size.months*DaysPerMonth)
		r.AddFloat(&r.Days, days)
		fraction, size.micros = days-math.Trunc(days), Day
	}
	micros := fraction * float64(size.micros)
	r.AddFloat(&r.Micros, math.Copysign(math.Ceil(math.Abs(micros)-0.5), micros))
}

var (
	isoQuantity  = regexp.MustCompile(`^(-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)([YMWDHS])`)
	isoDateParts = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)$|^(\d+)(?:-(\d+)(?:-(\d+))?)?$`)
	isoTimeParts = regexp.MustCompile(`^(\d\d)(\d\d)(\d\d)$|^(\d+)(?::(\d+)(?::(\d+\.?\d*))?)?$`)
)

// readISO reads what follows the P of 1Y2M3DT4H5M6S or of 0001-02-03T04:05:06.
func (r *intervalReader) readISO(text string) error {
	if text == "" {
		return errSyntax
	}
	date, clock, _ := strings.Cut(text, "T")
	if err := r.readISOHalf(date, isoDateParts, "YMDW", []Unit{Years, Months, CalendarDays, Weeks}); err != nil {
		return err
	}
	return r.readISOHalf(clock, isoTimeParts, "HMS", []Unit{Hours, Minutes, Seconds})
}

func (r *intervalReader) readISOHalf(text string, positional *regexp.Regexp, designators string, units []Unit) error {
	if match := positional.FindStringSubmatch(text); match != nil {
		for i, number := range match[1:] {
			r.addISO(number, units[i%3])
		}
		return nil
	}
	for text != "" {
		match := isoQuantity.FindStringSubmatch(text)
		if match == nil || !strings.Contains(designators, match[2]) {
			return errSyntax
		}
		r.addISO(match[1], units[strings.Index(designators, match[2])])
		text = text[len(match[0]):]
	}
	return nil
}

func (r *intervalReader) addISO(number string, unit Unit) {
	value, _ := strconv.ParseFloat(number, 64) // nothing is 0, and too much is an infinity
	if math.Abs(value) > 1e15 {
		r.overflow = true
		return
	}
	whole, fraction := math.Modf(value)
	r.add(int64(whole), fraction, unit)
}
