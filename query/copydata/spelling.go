package copydata

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Dates and numbers are each written in two ways: with the day or the month first, and with a decimal comma or point. The
// way of a column is the one that all its values allow, or else the one that the file's other columns show. If there is no
// telling, and it matters, that is an error.

// ways is a set of them.
type ways uint8

const (
	dayFirst, monthFirst       ways = 1, 2
	decimalComma, decimalPoint ways = 1, 2
	eitherWay                  ways = 3
)

// convention is a kind of value with two ways.
type convention struct {
	// allows returns the ways that a value can be read in, which are none if it is of another kind. It is plain if it needs no
	// rewriting to be read as most would expect.
	allows  func(value string) (_ ways, plain bool)
	rewrite func(value string, way ways) string
	// names has a phrase for each way, and hint says how to choose.
	names [3]string
	hint  string
}

var conventions = [2]convention{
	{dateWays, rewriteDate, [3]string{"", "the day first", "the month first"}, "COPY's option DATE_ORDER or --date-order says which: dmy or mdy."},
	{numberWays, rewriteNumber, [3]string{"", "a decimal comma", "a decimal point"}, "COPY's option DECIMAL_MARK or --decimal-mark says which: comma or point."},
}

const dates, numbers = 0, 1

var (
	localDate = regexp.MustCompile(`^(\d\d?)([./-])(\d\d?)[./-](\d{4}|\d\d)(,? \d\d?:\d\d.*)?$`)
	hanDate   = regexp.MustCompile(`^(\d{4})年(\d\d?)月(\d\d?)日( .*)?$`)
	isoDate   = regexp.MustCompile(`^\d{4}[-/.]\d\d?[-/.]\d\d?([ T].*)?$`)

	withComma = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([. \x{a0}\x{202f}']\d{3})+)(,\d+)?$`)
	withPoint = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([, \x{a0}\x{202f}']\d{3})+)(\.\d*)?([eE][-+]?\d+)?$`)
)

func dateWays(value string) (allowed ways, plain bool) {
	if len(value) >= len("2006-01-02") && value[4] == '-' && value[7] == '-' || isoDate.MatchString(value) {
		return eitherWay, true
	}
	parts := localDate.FindStringSubmatch(value)
	if parts == nil {
		if hanDate.MatchString(value) {
			return eitherWay, false
		}
		return 0, true
	}
	first, _ := strconv.Atoi(parts[1])
	second, _ := strconv.Atoi(parts[3])
	// Nobody puts the month first with dots, and 1.2.24 is more likely a version.
	if min(first, second) < 1 || max(first, second) > 31 || len(parts[4]) == 2 && parts[2] == "-" || len(parts[1]+parts[3]+parts[4]) < 6 && parts[2] == "." {
		return 0, true
	}
	if second <= 12 {
		allowed |= dayFirst
	}
	if first <= 12 && (parts[2] != "." || second > 12) {
		allowed |= monthFirst
	}
	return allowed, false
}

func rewriteDate(value string, way ways) string {
	if parts := hanDate.FindStringSubmatch(value); parts != nil {
		return fmt.Sprintf("%s-%02s-%02s%s", parts[1], parts[2], parts[3], parts[4])
	}
	parts := localDate.FindStringSubmatch(value)
	if parts == nil {
		return value
	}
	year, month, day := parts[4], parts[1], parts[3]
	if way == dayFirst {
		month, day = day, month
	}
	// PostgreSQL takes two digits for the year nearest to 2020.
	if len(year) == 2 && year < "70" {
		year = "20" + year
	} else if len(year) == 2 {
		year = "19" + year
	}
	return fmt.Sprintf("%s-%02s-%02s%s", year, month, day, strings.TrimPrefix(parts[5], ","))
}

func numberWays(value string) (allowed ways, plain bool) {
	if strings.Trim(value, "0123456789") == "" {
		return eitherWay, true
	}
	if withComma.MatchString(value) {
		allowed |= decimalComma
	}
	if withPoint.MatchString(value) {
		allowed |= decimalPoint
	}
	return allowed, rewriteNumber(value, decimalPoint) == value && allowed&decimalPoint != 0
}

func rewriteNumber(value string, way ways) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ',' && way == decimalComma:
			return '.'
		case r == ',' || r == '.' && way == decimalComma || r == ' ' || r == '\u00a0' || r == '\u202f' || r == '\'':
			return -1
		}
		return r
	}, value)
}

// spelling is what the values of one field show of one convention.
type spelling struct {
	name string
	// wanted is false once the field is known to be of another kind, which it cannot be if it is declared.
	wanted, declared bool
	allowed          ways
	// found outlasts wanted, and says that the field is of the kind.
	found bool
	// special says that some value is not plain, and doubt is one that the two ways read differently.
	special bool
	doubt   string
}

// spellings has those of each field, by convention.
type spellings struct {
	fields [][2]spelling
	given  [2]ways
}

func newSpellings(l *layout) *spellings {
	return &spellings{fields: make([][2]spelling, l.width), given: l.format.ways}
}

// expect says what column a field is for. With an unknown type, it is a date or a number if all its values are.
func (s *spellings) expect(field int, name string, t types.Type) {
	for kind, suits := range [2]bool{dates: t.Is(types.Date) || assign.IsTimestamp(t), numbers: assign.IsNumber(t)} {
		s.fields[field][kind] = spelling{name: name, wanted: suits || t.Kind == types.Unknown, declared: suits, allowed: eitherWay}
	}
}

func (s *spellings) observe(texts *column.Batch) error {
	for field, v := range texts.Columns {
		for kind, c := range conventions {
			for row, spelled := 0, &s.fields[field][kind]; row < texts.Rows && spelled.wanted; row++ {
				value := strings.TrimSpace(view(v.Bytes(row)))
				if v.IsNull(row) || value == "" {
					continue
				}
				allowed, plain := c.allows(value)
				if allowed == 0 {
					spelled.wanted = spelled.declared
					continue
				}
				spelled.allowed, spelled.special = spelled.allowed&allowed, spelled.special || !plain
				if spelled.doubt == "" && allowed == eitherWay && (!plain || kind == numbers) && c.rewrite(value, 1) != c.rewrite(value, 2) {
					spelled.doubt = strings.Clone(value)
				}
			}
		}
	}
	return nil
}

// settle leaves wanted only the spellings that are to be rewritten, each with one way.
func (s *spellings) settle(f *rowFile) error {
	for kind, c := range conventions {
		shown := eitherWay
		for _, field := range s.fields {
			if field[kind].wanted && field[kind].allowed != 0 {
				shown &= field[kind].allowed
			}
		}
		for i := range s.fields {
			spelled := &s.fields[i][kind]
			spelled.found = spelled.wanted
			if s.given[kind] != 0 {
				spelled.allowed &= s.given[kind]
			} else if spelled.allowed == eitherWay {
				spelled.allowed = cmp.Or(shown, eitherWay)
			}
			switch spelled.wanted = spelled.wanted && (spelled.special || spelled.doubt != "" && spelled.allowed == decimalComma); {
			case !spelled.wanted:
			case spelled.allowed == 0 && s.given[kind] != 0:
				return sqlerr.New(sqlerr.InvalidTextRepresentation, "column %q has values that are not written with %s", spelled.name, c.names[s.given[kind]])
			case spelled.allowed == 0:
				return sqlerr.New(sqlerr.InvalidTextRepresentation, "column %q has some values with %s, and some with %s", spelled.name, c.names[1], c.names[2])
			case spelled.allowed == eitherWay && spelled.doubt != "":
				return sqlerr.New(sqlerr.InvalidTextRepresentation, "column %q is ambiguous: %q could have %s or %s", spelled.name, spelled.doubt, c.names[1], c.names[2]).
					WithHint("%s", c.hint)
			case spelled.allowed != eitherWay:
				f.note("column %q is read with %s", spelled.name, c.names[spelled.allowed])
			}
		}
	}
	return nil
}

// rewrite reports whether any value is to be rewritten.
func (s *spellings) rewrite() bool {
	return !all(s.fields, func(field [2]spelling) bool { return !field[dates].wanted && !field[numbers].wanted })
}

// respell returns a value of a field as PostgreSQL writes it.
func (s *spellings) respell(field int, value string) string {
	for kind := range conventions {
		if spelled := &s.fields[field][kind]; spelled.wanted {
			if allowed, _ := conventions[kind].allows(strings.TrimSpace(value)); allowed != 0 {
				return conventions[kind].rewrite(strings.TrimSpace(value), spelled.allowed)
			}
		}
	}
	return value
}

// hasValues reports whether a field holds dates or numbers, among which an empty text is NULL.
func (s *spellings) hasValues(field int) bool {
	return s.fields[field][dates].found || s.fields[field][numbers].found
}
