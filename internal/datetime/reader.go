package datetime

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// part is a set of the things that a text may say, each at most once.
type part uint16

const (
	yearPart part = 1 << iota
	monthPart
	dayPart
	clockPart
	zonePart
	eraPart
	meridiemPart
	weekdayPart

	dateParts = yearPart | monthPart | dayPart
)

// reader gives each token its meaning from what came before it, by PostgreSQL's rules under the
// month-day-year order.
type reader struct {
	moment
	sessionZone *time.Location
	now         int64
	clockOnly   bool // the text is a time of day, so bare numbers are not dates

	seen                        part
	repeated                    bool
	year, month, day, dayOfYear int
	hour                        int64 // until finish, clock lacks the hours
	shortYear, namedMonth       bool
	computed                    bool   // days is set, and year, month and day are not
	era, meridiem               string // as written
	prefix                      string // t or j, which says what the next token is
}

func (r *reader) mark(p part) {
	r.repeated = r.repeated || r.seen&p != 0
	r.seen |= p
}

func (r *reader) has(p part) bool { return r.seen&p == p }

func (r *reader) read(text string) error {
	tokens, err := tokenize(text)
	if err != nil {
		return err
	}
	for i, t := range tokens {
		switch t.kind {
		case numberToken:
			err = r.number(t.text)
		case clockToken:
			err = r.timeOfDay(t.text)
		case signedToken:
			err = r.zoneOffset(t.text)
		case wordToken:
			err = r.word(t.text)
		case compoundToken:
			startsWithDate := i == 0 && len(tokens) > 1 && (tokens[1].kind == clockToken || tokens[len(tokens)-1].kind == compoundToken)
			err = r.compound(t.text, !r.clockOnly || startsWithDate)
		}
		if err != nil {
			return err
		}
		if r.repeated {
			return errSyntax
		}
	}
	return r.finish()
}

func (r *reader) timeOfDay(text string) (err error) {
	if r.prefix == "t" {
		r.prefix = ""
	}
	r.mark(clockPart)
	r.hour, r.clock, err = parseClock(text, false)
	if r.hour = min(r.hour, 25); !r.clockOnly && r.hour*Hour+r.clock > Day {
		return errField
	}
	return err
}

func (r *reader) zoneOffset(text string) (err error) {
	r.mark(zonePart)
	r.zone = nil
	r.offset, err = parseOffset(text)
	return err
}

func (r *reader) compound(text string, mayBeDate bool) (err error) {
	switch {
	case mayBeDate && r.prefix == "" && !r.has(monthPart|dayPart):
		return r.date(text)
	case r.prefix == "" && !isDigit(text[0]):
		r.mark(zonePart)
		r.zone, err = namedZone(text)
		return err
	}
	sign := strings.IndexByte(text, '-')
	if sign < 0 {
		return errSyntax
	}
	if err := r.zoneOffset(text[sign:]); err != nil {
		return err
	}
	if r.prefix != "" {
		return r.number(text[:sign])
	}
	return r.packed(text[:sign], false)
}

// date reads a whole date with separators. A month's name counts first, wherever it stands.
func (r *reader) date(text string) error {
	var numbers []string
	for field := range strings.FieldsFuncSeq(text, func(c rune) bool { return !isDigit(byte(c)) && !isLetter(byte(c)) }) {
		name := field[:span(field, 0, letters)]
		if number := field[len(name):]; number != "" {
			numbers = append(numbers, number)
		}
		if name != "" {
			if r.month, r.namedMonth = monthNumber(name), true; r.month == 0 {
				return errSyntax
			}
			r.mark(monthPart)
		}
	}
	for _, number := range numbers {
		if err := r.dateField(number); err != nil {
			return err
		}
	}
	if r.seen&^zonePart != dateParts {
		return errSyntax
	}
	return nil
}

func (r *reader) number(text string) error {
	prefix, point := r.prefix, strings.IndexByte(text, '.')
	r.prefix = ""
	switch {
	case prefix == "j":
		return r.julian(text)
	case prefix == "t" || r.clockOnly:
		return r.packed(text, false)
	case point >= 0 && r.seen&dateParts == 0:
		return r.date(text)
	case point > 2 || len(text) >= 6 && (r.seen&dateParts == 0 || !r.has(clockPart)):
		return r.packed(text, !r.has(dateParts))
	}
	return r.dateField(text)
}

func (r *reader) julian(text string) error {
	day, rest, err := cutInteger(text, 32)
	if err != nil {
		return err
	}
	r.setDays(day + JulianEpoch)
	fraction, err := parseFraction(rest)
	if rest != "" {
		r.setClock(int64(fraction * float64(Day)))
	}
	return err
}

func (r *reader) setDays(days int64) {
	r.mark(dateParts)
	r.days, r.computed = days, true
}

func (r *reader) setClock(clock int64) {
	r.mark(clockPart)
	r.hour, r.clock = clock/Hour, clock%Hour
}

// packed reads yymmdd, yyyymmdd, hhmm or hhmmss.
func (r *reader) packed(text string, mayBeDate bool) error {
	value, rest, err := cutInteger(text, 64)
	length := len(text) - len(rest)
	if err == nil && mayBeDate && rest == "" && length >= 6 {
		r.mark(dateParts)
		r.year, r.month, r.day, r.shortYear = int(min(value/1e4, 1e8)), int(value/100%100), int(value%100), length == 6
		return nil
	}
	micros, err := parseMicros(rest)
	if err != nil || length != 4 && length != 6 {
		return errSyntax
	}
	if length == 4 {
		value *= 100
	}
	r.mark(clockPart)
	r.hour, r.clock = value/1e4, value/100%100*Minute+value%100*Second+micros
	if r.clockOnly && (value/100%100 > 59 || value%100 > 60) {
		return errField
	}
	return nil
}

// dateField reads a number as the next missing field of the date.
func (r *reader) dateField(text string) error {
	number, rest, err := cutInteger(text, 32)
	if err != nil {
		return err
	}
	value, long := int(number), len(text) >= 3
	switch known := r.seen & dateParts; {
	case known == dateParts:
		return r.packed(text, false)
	case rest != "":
		return errSyntax
	case known == yearPart && len(text) == 3 && value >= 1 && value <= 366:
		r.mark(monthPart | dayPart)
		r.dayOfYear = value
	case long && (known == 0 || known == monthPart && r.namedMonth), known == monthPart|dayPart:
		r.mark(yearPart)
		r.year, r.shortYear = value, !long
	case known&monthPart == 0:
		r.mark(monthPart)
		r.month = value
	default:
		r.mark(dayPart)
		r.day = value
	}
	return nil
}

var relativeDays = map[string]int64{"yesterday": -1, "today": 0, "tomorrow": 1}

func (r *reader) word(word string) error {
	shift, relative := relativeDays[word]
	switch {
	case word == "at" || word == "on":
	case word == "t" && r.prefix == "" && (r.clockOnly || r.has(dateParts)):
		r.prefix = word
	case (word == "j" || word == "jd" || word == "julian") && r.prefix == "":
		r.prefix = "j"
	case word == "am" || word == "pm":
		r.mark(meridiemPart)
		r.meridiem = word
	case word == "ad" || word == "bc":
		r.mark(eraPart)
		r.era = word
	case word == "allballs":
		r.setInstant(0, 0)
	case word == "now":
		r.setDays(int64(DateOf(r.now, r.sessionZone)))
		r.setInstant(FloorMod(Local(r.now, r.sessionZone), Day), Offset(r.now, r.sessionZone))
	case r.clockOnly:
		return r.zoneWord(word)
	case relative:
		r.setDays(int64(DateOf(r.now, r.sessionZone)) + shift)
	case word == "epoch", word == "infinity", word == "+infinity", word == "-infinity":
		r.setDays(0)
		if r.setInstant(0, 0); word != "epoch" {
			r.infinite = cmp.Or(-strings.Count(word, "-"), 1)
		}
	case monthNumber(word) != 0:
		r.monthName(word)
	case isWeekday(word):
		r.mark(weekdayPart)
	default:
		return r.zoneWord(word)
	}
	return nil
}

func (r *reader) setInstant(clock, offset int64) {
	r.setClock(clock)
	r.mark(zonePart)
	r.zone, r.offset = nil, offset
}

// monthName shows that a number taken for the month was the day.
func (r *reader) monthName(name string) {
	if r.seen&(monthPart|dayPart) == monthPart && !r.namedMonth && r.month >= 1 && r.month <= 31 {
		r.mark(dayPart)
		r.day = r.month
	} else {
		r.mark(monthPart)
	}
	r.month, r.namedMonth = monthNumber(name), true
}

func (r *reader) zoneWord(word string) (err error) {
	r.mark(zonePart)
	if r.zone, err = FindZone(word); err != nil {
		return errSyntax
	}
	return nil
}

func (r *reader) finish() error {
	if r.prefix != "" {
		return errSyntax
	}
	if !r.computed {
		if err := r.finishDate(); err != nil {
			return err
		}
	}
	if r.meridiem != "" {
		if r.hour > 12 {
			return errField
		}
		if r.hour %= 12; r.meridiem == "pm" {
			r.hour += 12
		}
	}
	r.clock += r.hour * Hour
	switch {
	case r.clockOnly && r.clock > Day:
		return errField
	case r.clockOnly && !r.has(clockPart), !r.clockOnly && !r.has(dateParts):
		return errSyntax
	}
	return nil
}

func (r *reader) finishDate() error {
	switch {
	case !r.has(yearPart):
	case r.shortYear && r.era != "bc":
		r.year = 1970 + (r.year+30)%100
	case r.year == 0:
		return errField
	case r.era == "bc":
		r.year = 1 - r.year
	}
	switch {
	case r.dayOfYear != 0:
		r.month, r.day = 1, r.dayOfYear
	case r.has(monthPart) && (r.month < 1 || r.month > 12), r.has(dayPart) && (r.day < 1 || r.day > 31):
		return errMonthDay
	case r.has(dateParts) && r.day > DaysInMonth(r.year, r.month):
		return errField
	}
	r.days = Days(r.year, r.month, r.day)
	return nil
}

// monthNumber returns 1 to 12 for the name of a month, and otherwise 0.
func monthNumber(word string) int {
	for month := time.January; month <= time.December; month++ {
		if isName(word, month.String()) || word == "sept" && month == time.September {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if isName(word, day.String()) {
			return true
		}
	}
	return slices.Contains([]string{"tues", "weds", "thur", "thurs"}, word)
}

func isName(word, name string) bool {
	return strings.EqualFold(word, name) || strings.EqualFold(word, name[:3])
}

// isKeyword reports whether a word ends where digits begin, instead of starting a zone such as utc+3.
func isKeyword(word string) bool {
	_, relative := relativeDays[word]
	return relative || monthNumber(word) != 0 || isWeekday(word) ||
		slices.Contains(keywords, word)
}

var keywords = strings.Fields("t j jd julian am pm ad bc at on y m d h mm s now epoch allballs")
