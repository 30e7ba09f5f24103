package codec

import (
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// ParseBool reads true, yes, on, 1 or their opposites, in any case and cut to any unambiguous prefix.
func ParseBool(text string) (bool, error) {
	word := strings.ToLower(strings.Trim(text, spaces))
	for i, full := range [...]string{"true", "false", "yes", "no", "on", "off", "1", "0"} {
		if word != "" && word != "o" && strings.HasPrefix(full, word) {
			return i%2 == 0, nil
		}
	}
	return false, syntaxError(types.Bool, text)
}

func parseInteger(text string, kind types.Kind) (int64, error) {
	size := 8 * int(kind.Info().Size)
	value, ok := parsePlainInteger(text)
	if ok && value<<(64-size)>>(64-size) == value {
		return value, nil
	}
	digits, negative := strings.CutPrefix(strings.Trim(text, spaces), "-")
	limit := uint64(1) << (size - 1)
	if !negative {
		digits, limit = strings.TrimPrefix(digits, "+"), limit-1
	}
	magnitude, err := parseMagnitude(strings.ToLower(digits), limit)
	if negative {
		magnitude = -magnitude
	}
	return int64(magnitude), integerError(err, kind, text)
}

// parseMagnitude allows a 0x, 0o or 0b prefix, and an underscore before any digit but a leading one.
func parseMagnitude(digits string, limit uint64) (value uint64, err error) {
	base := uint64(10)
	if len(digits) >= 2 && digits[0] == '0' {
		if prefix := strings.IndexByte("xob", digits[1]); prefix >= 0 {
			base, digits = [...]uint64{16, 8, 2}[prefix], strings.TrimPrefix(digits[2:], "_")
		}
	}
	for {
		if digits == "" {
			return 0, strconv.ErrSyntax
		}
		digit := strings.IndexByte("0123456789abcdef"[:base], digits[0])
		switch {
		case digit < 0:
			return 0, strconv.ErrSyntax
		case value > (limit+1)/base:
			return 0, strconv.ErrRange
		}
		if value = value*base + uint64(digit); len(digits) > 1 {
			digits = strings.TrimPrefix(digits[1:], "_")
		} else if value > limit {
			return 0, strconv.ErrRange
		} else {
			return value, nil
		}
	}
}

func parsePlainInteger(text string) (value int64, ok bool) {
	const safeDigits = 18
	digits, negative := strings.CutPrefix(text, "-")
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return 0, false
		}
		value = value*10 + int64(digits[i]-'0')
	}
	if negative {
		value = -value
	}
	return value, digits != "" && len(digits) <= safeDigits
}

func integerError(err error, kind types.Kind, text string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, kind.Info().SQLName)
	}
	return syntaxError(kind, text)
}

// parseOID reads the number of an object. As in PostgreSQL, a leading 0 means octal and a negative wraps around.
func parseOID(text string, kind types.Kind) (int64, error) {
	value, err := strconv.ParseInt(strings.Trim(text, spaces), 0, 64)
	if value < math.MinInt32 || value > math.MaxUint32 {
		err = strconv.ErrRange
	}
	return int64(uint32(value)), integerError(err, kind, text)
}

// quietNaN is the NaN that PostgreSQL sends, which is not the one that Go makes.
const quietNaN = 0x7ff8 << 48

func parseFloat(text string, kind types.Kind) (float64, error) {
	size := 8 * int(kind.Info().Size)
	value, err := strconv.ParseFloat(text, size)
	if err == nil && !math.IsNaN(value) && (value != 0 || len(text) <= len("0.00")) && strings.IndexByte(text, '_') < 0 {
		return value, nil
	}
	number := strings.ToLower(strings.Trim(text, spaces))
	exponent := "e"
	if strings.Contains(number, "x") {
		if exponent = "p"; !strings.Contains(number, exponent) {
			number += "p0"
		}
	}
	if number == "nan" || number == "+nan" || number == "-nan" {
		return math.Float64frombits(quietNaN | uint64(strings.Count(number, "-"))<<63), nil
	}
	value, err = strconv.ParseFloat(number, size)
	mantissa, _, _ := strings.Cut(number, exponent)
	switch {
	case errors.Is(err, strconv.ErrSyntax) || strings.Contains(number, "_"):
		return 0, syntaxError(kind, text)
	case err != nil || value == 0 && strings.Trim(mantissa, "+-0.x") != "":
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, text, kind.Info().SQLName)
	}
	return value, nil
}

// AppendFloat appends the shortest text that reads back as f, a float of 32 or 64 bits.
func AppendFloat(dst []byte, f float64, size int) []byte {
	plainFrom, plainBelow, exactBelow := 1e-4, 1e15, float64(1<<53)
	if size == 32 {
		plainFrom, plainBelow, exactBelow = float64(float32(1e-4)), 1e6, 1<<24
	}
	switch abs := math.Abs(f); {
	case abs >= plainFrom && abs < plainBelow || abs == 0:
		return strconv.AppendFloat(dst, f, 'f', -1, size)
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs >= exactBelow:
		return appendLargeFloat(dst, f, size)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, size)
}

// appendLargeFloat adds digits while the shortest text lies exactly halfway to the next float. Go accepts
// such a text, relying on the reader's rounding to even; PostgreSQL does not.
func appendLargeFloat(dst []byte, f float64, size int) []byte {
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, size)
	for {
		mantissa, exponent, _ := strings.Cut(asString(dst[start:]), "e")
		whole, fraction, _ := strings.Cut(strings.TrimPrefix(mantissa, "-"), ".")
		digits, _ := parsePlainInteger(whole + fraction)
		power, _ := strconv.Atoi(exponent)
		if !isHalfway(uint64(digits), power-len(fraction), size) {
			return dst
		}
		dst = strconv.AppendFloat(dst[:start], f, 'e', len(fraction)+1, size)
	}
}

// isHalfway reports whether the odd part of digits * 10^power has one bit more than a float holds.
func isHalfway(digits uint64, power, size int) bool {
	precision := 53
	if size == 32 {
		precision = 24
	}
	odd := digits >> bits.TrailingZeros64(digits)
	for ; power > 0 && odd>>precision == 0; power-- {
		odd *= 5
	}
	return power == 0 && odd>>precision == 1
}
