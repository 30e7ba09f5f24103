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
	digits, scale, err := parseDigits(text)
	if err != nil {
		return Decimal{}, err
	}
	return fromDigits(digits, scale)
}

// parseDigits reads an unsigned number in base ten as digits / 10^scale.
func parseDigits(text string) (digits string, scale int, err error) {
	mantissa, exponentText, hasExponent := strings.Cut(text, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponentText, negativeExponent := cutSign(exponentText)
	for _, part := range []*string{&whole, &fraction, &exponentText} {
		if !isDigits(*part) {
			return "", 0, errSyntax
		}
		*part = strings.ReplaceAll(*part, "_", "")
	}
	if whole == "" && fraction == "" || hasExponent && exponentText == "" {
		return "", 0, errSyntax
	}
	exponent := 0
	if hasExponent {
		if exponent, err = strconv.Atoi(exponentText); err != nil || exponent > math.MaxInt32/2 {
			return "", 0, errOverflow
		}
	}
	if negativeExponent {
		exponent = -exponent
	}
	return whole + fraction, len(fraction) - exponent, nil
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

// coefficientOf returns the coefficient and scale of digits / 10^scale, where scale may be negative.
func coefficientOf(digits string, scale int) (string, int32, error) {
	digits = strings.TrimLeft(digits, "0")
	switch {
	case scale > MaxScale || digits != "" && len(digits)-scale > MaxDigits:
		return "", 0, errOverflow
	case digits == "":
		return "0", int32(max(scale, 0)), nil
	}
	return digits + strings.Repeat("0", max(-scale, 0)), int32(max(scale, 0)), nil
}

// fromDigits returns digits / 10^scale, where scale may be negative.
func fromDigits(digits string, scale int) (Decimal, error) {
	digits, shown, err := coefficientOf(digits, scale)
	if err != nil {
		return Decimal{}, err
	}
	if len(digits) <= MaxPow10 {
		d, _ := parsePlain(digits)
		return New(d.small, shown), nil
	}
	// Reading digits takes quadratic time, so the zeros that end a huge number are multiplied in.
	leading := strings.TrimRight(digits, "0")
	coefficient, _ := new(big.Int).SetString(leading, 10)
	return NewBig(coefficient.Mul(coefficient, bigPow10(int32(len(digits)-len(leading)))), shown), nil
}

// AppendRespelled appends a finite number in base ten as Parse and Append would, in time that is linear in its length.
func AppendRespelled(dst []byte, text string) ([]byte, error) {
	text, negative := cutSign(strings.ToLower(text))
	digits, scale, err := parseDigits(text)
	if err != nil {
		return dst, err
	}
	digits, shown, err := coefficientOf(digits, scale)
	if err != nil {
		return dst, err
	}
	return appendPointed(dst, negative && digits != "0", digits, shown), nil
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
	var buffer [20]byte
	return appendPointed(dst, d.Sign() < 0, d.appendDigits(buffer[:0]), d.scale)
}

func appendPointed[T string | []byte](dst []byte, negative bool, digits T, scale int32) []byte {
	if negative {
		dst = append(dst, '-')
	}
	whole := len(digits) - int(scale)
	switch {
	case scale == 0:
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
