package formatting

import (
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("to_number(text, text) numeric", templated(compilePicture, scanNumber))
}

// numberScanner takes at most one character of the number for each position of the picture.
type numberScanner struct {
	*picture
	rest           string
	number         []byte // starts with the sign, or a space until there is one
	count, decimal int    // digits read in all, and after the point
	afterPoint     bool
}

func scanNumber(out *column.Vector, r *function.Row, p *picture) error {
	switch {
	case r.Str(1) == "":
		return function.ErrNull
	case p.scientific:
		return sqlerr.Unsupported(`"EEEE" for input`)
	case p.roman:
		return sqlerr.Unsupported(`"RN" for input`)
	}
	s := numberScanner{picture: p, rest: r.Str(0), number: append(make([]byte, 0, 32), ' ')}
	for i := 0; i < len(p.nodes) && s.rest != ""; i++ {
		s.match(p.nodes[i].pattern)
	}
	d, err := decimal.Parse(string(s.number))
	if err == nil {
		d, err = d.Fit(int32(p.whole+p.shift+s.decimal), int32(s.decimal))
	}
	if err == nil && p.scaled {
		unit, _ := decimal.New(10, 0).Pow(decimal.New(-int64(p.shift), 0)) // a small power cannot overflow
		d, err = d.Mul(unit)
	}
	out.AppendDecimal(d)
	return err
}

func (s *numberScanner) match(pattern string) {
	switch pattern {
	case "":
		s.rest = skipCharacter(s.rest)
	case "9", "0", ".", "D":
		s.position(pattern == "9" || pattern == "0")
	case ",", "G":
		if !s.fill {
			s.rest = strings.TrimPrefix(s.rest, ",")
		}
	case "L":
		s.skipSymbol()
	case "TH":
		if !s.point {
			s.skipSymbol()
			s.skipSymbol()
		}
	case "MI", "PL", "SG":
		if !s.takeSign(map[string]string{"MI": "-", "PL": "+", "SG": "+-"}[pattern]) {
			s.skipSymbol()
		}
	}
}

// skipSymbol skips a character that cannot be part of a number.
func (s *numberScanner) skipSymbol() {
	if s.rest != "" && strings.IndexByte("0123456789.,+-", s.rest[0]) < 0 {
		s.rest = skipCharacter(s.rest)
	}
}

func (s *numberScanner) takeSign(signs string) bool {
	if s.rest == "" || strings.IndexByte(signs, s.rest[0]) < 0 {
		return false
	}
	if s.number[0] = '-'; s.rest[0] == '+' {
		s.number[0] = '+'
	}
	s.rest = s.rest[1:]
	return true
}

func (s *numberScanner) position(forDigit bool) {
	unsigned := s.number[0] == ' '
	if s.rest = strings.TrimPrefix(s.rest, " "); unsigned && forDigit && s.count == 0 {
		unsigned = !s.takeSign("+-") && (!s.brackets || !s.takeSign("<"))
	}
	if s.rest == "" {
		return
	}
	switch c := s.rest[0]; {
	case isDigit(c) && (!s.afterPoint || s.decimal < s.fraction):
		if s.number, s.count = append(s.number, c), s.count+1; s.afterPoint {
			s.decimal++
		}
	case c == '.' && s.point && !s.afterPoint:
		s.number, s.afterPoint = append(s.number, c), true
	default:
		if !unsigned || s.count == 0 || !s.plus && !s.minus || !s.takeSign("+-") {
			s.rest = s.rest[1:]
		}
		return
	}
	if s.rest = s.rest[1:]; unsigned && s.count > 0 && s.anchoredSign {
		s.takeSign("+-")
	}
}
