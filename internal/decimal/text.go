package decimal

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

var errSyntax = errors.New("not a number")

// Parse reads a number as PostgreSQL does: with an optional exponent, underscores between digits, a
// 0x, 0o or 0b prefix on an integer, or as NaN or Infinity.
func Parse(text string) (Decimal, error) {
	if d, ok := parsePlain(text); ok {
		return d, nil
	}
	d, err := parse(strings.ToLower(strings.Trim(text, " \t\n\r\v\f")))
	if errors.Is(err, errSyntax) {
		err = sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, text)
	}
	return d, err
}

// parsePlain reads a short number that has only a minus sign, digits and a point.
func parsePlain(text string) (Decimal, bool) {
	digits, negative := strings.CutPrefix(text, "-")
	if len(digits) == 0 || len(digits) > MaxPow10 || digits == "." {
		return Decimal{}, false
	}
	var d Decimal
	pointSeen := false
	for i := range len(digits) {
		switch c := digits[i]; {
		case c-'0' <= 9:
			d.small = d.small*10 + int64(c-'0')
		case c == '.' && !pointSeen:
			pointSeen, d.scale = true, int32(len(digits)-i-1)
		default:
			return Decimal{}, false
		}
	}
	if negative {
		d.small = -d.small
	}
	return d, true
}

func parse(text string) (Decimal, error) {
	if text == "nan" {
		return Special(NaN), nil
	}
	text, negative := cutSign(text)
	d, err := parseUnsigned(text)
	if negative {
		d = d.Neg()
	}
	return d, err
}

func cutSign(text string) (rest string, negative bool) {
	if rest, negative = strings.CutPrefix(text, "-"); negative {
		return rest, true
	}
	return strings.TrimPrefix(text, "+"), false
}

func parseUnsigned(text string) (Decimal, error) {
	if text == "inf" || text == "infinity" {
		return Special(Infinity), nil
	}
	if len(text) > 2 && text[0] == '0' && strings.IndexByte("xob", text[1]) >= 0 {
		if len(text) > 4*MaxDigits {
			return Decimal{}, errOverflow
		}
		coefficient, ok := new(big.Int).SetString(text, 0)
		if !ok {
			return Decimal{}, errSyntax
		}
		return NewBig(coefficient, 0).checked()
	}
	mantissa, exponentText, hasExponent := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponentText, negativeExponent := cutSign(exponentText)
	for _, part := range []*string{&whole, &fraction, &exponentText} {
		if !isDigits(*part) {
			return Decimal{}, errSyntax
		}
		*part = strings.ReplaceAll(*part, "_", "")
	}
	if whole == "" && fraction == "" || hasExponent && exponentText == "" {
		return Decimal{}, errSyntax
	}
	exponent := 0
	if hasExponent {
		var err error
		if exponent, err = strconv.Atoi(exponentText); err != nil || exponent > math.MaxInt32/2 {
			return Decimal{}, errOverflow
		}
	}
	if negativeExponent {
		exponent = -exponent
	}
	return fromDigits(whole+fraction, len(fraction)-exponent)
}

// isDigits reports whether text is digits, with single underscores between them.
func isDigits(text string) bool {
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && (c != '_' || i == 0 || i == len(text)-1 || text[i-1] == '_') {
			return false
		}
	}
	return true
}

// fromDigits returns digits / 10^scale, where scale may be negative.
func fromDigits(digits string, scale int) (Decimal, error) {
	digits = strings.TrimLeft(digits, "0")
	switch {
	case scale > MaxScale || digits != "" && len(digits)-scale > MaxDigits:
		return Decimal{}, errOverflow
	case digits == "":
		return New(0, int32(max(scale, 0))), nil
	case scale < 0:
		digits, scale = digits+strings.Repeat("0", -scale), 0
	}
	if len(digits) <= MaxPow10 {
		d, _ := parsePlain(digits)
		return New(d.small, int32(scale)), nil
	}
	coefficient, _ := new(big.Int).SetString(digits, 10)
	return NewBig(coefficient, int32(scale)), nil
}

// Append appends d as PostgreSQL prints it.
func (d Decimal) Append(dst []byte) []byte {
	switch d.class {
	case NaN:
		return append(dst, "NaN"...)
	case Infinity:
		return append(dst, "Infinity"...)
	case NegativeInfinity:
		return append(dst, "-Infinity"...)
	}
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	var buffer [20]byte
	digits := d.appendDigits(buffer[:0])
	whole := len(digits) - int(d.scale)
	switch {
	case d.scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(dst, "0."...)
	for range -whole {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

func (d Decimal) String() string { return string(d.Append(nil)) }
