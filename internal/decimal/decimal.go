// Package decimal is PostgreSQL's numeric: an exact number that remembers how many fraction digits it
// shows. Values that fit in an int64 never allocate.
package decimal

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The limits are PostgreSQL's.
const (
	MaxDigits = 131072 // digits before the point
	MaxScale  = 16383  // digits after it
)

var (
	errOverflow       = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	errDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")
)

// Class tells finite numbers from the special values. Classes are numbered in sort order, with Finite
// as the zero value.
type Class int8

// The classes.
const (
	NegativeInfinity Class = iota - 1
	Finite
	Infinity
	NaN
)

// Decimal is an immutable number, coefficient / 10^scale, with scale >= 0. The zero value is 0.
type Decimal struct {
	small int64    // the coefficient, when big is nil
	big   *big.Int // the coefficient, only when it does not fit small
	scale int32
	class Class
}

// MaxPow10 is the greatest exponent in Pow10.
const MaxPow10 = 18

// Pow10 holds the powers of ten that fit in an int64.
var Pow10 = [MaxPow10 + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// New returns coefficient / 10^scale.
func New(coefficient int64, scale int32) Decimal { return Decimal{small: coefficient, scale: scale} }

// NewBig returns coefficient / 10^scale, and keeps coefficient, which must not change afterwards.
func NewBig(coefficient *big.Int, scale int32) Decimal {
	if coefficient.IsInt64() {
		return New(coefficient.Int64(), scale)
	}
	return Decimal{big: coefficient, scale: scale}
}

// Special returns NaN or an infinity.
func Special(class Class) Decimal { return Decimal{class: class} }

// Class says whether d is finite.
func (d Decimal) Class() Class { return d.class }

// Scale returns the number of fraction digits that d shows.
func (d Decimal) Scale() int32 { return d.scale }

// Small returns the coefficient, if d is finite and it fits in an int64.
func (d Decimal) Small() (int64, bool) { return d.small, d.big == nil && d.class == Finite }

// Big returns the coefficient of a finite number. The caller must not change it.
func (d Decimal) Big() *big.Int {
	if d.big != nil {
		return d.big
	}
	return big.NewInt(d.small)
}

// Sign returns -1, 0 or 1. NaN, which sorts last, is positive.
func (d Decimal) Sign() int {
	switch {
	case d.class != Finite:
		return cmp.Compare(d.class, Finite)
	case d.big != nil:
		return d.big.Sign()
	}
	return cmp.Compare(d.small, 0)
}

// Cmp orders numbers by value, so 1.0 equals 1.00. NaN equals itself and exceeds all else.
func (d Decimal) Cmp(e Decimal) int {
	if d.class != Finite || e.class != Finite {
		return cmp.Compare(d.class, e.class)
	}
	scale := max(d.scale, e.scale)
	if a, ok := d.SmallAt(scale); ok {
		if b, ok := e.SmallAt(scale); ok {
			return cmp.Compare(a, b)
		}
	}
	return d.BigAt(scale).Cmp(e.BigAt(scale))
}

// SmallAt returns the coefficient that d has at the given scale, if that is no less than d's own and
// the result fits in an int64.
func (d Decimal) SmallAt(scale int32) (int64, bool) {
	c, ok := d.Small()
	shift := scale - d.scale
	if !ok || shift < 0 || shift > MaxPow10 {
		return 0, false
	}
	if shift == 0 {
		return c, true
	}
	scaled := c * Pow10[shift]
	return scaled, scaled/Pow10[shift] == c
}

// BigAt returns the coefficient that a finite d has at a scale no less than its own. The caller must
// not change it.
func (d Decimal) BigAt(scale int32) *big.Int {
	if scale == d.scale {
		return d.Big()
	}
	return new(big.Int).Mul(bigPow10(scale-d.scale), d.Big())
}

// bigPowers holds the powers of ten that everyday arithmetic meets.
var bigPowers = func() (powers [64]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

// bigPow10 returns 10^n, which the caller must not change.
func bigPow10(n int32) *big.Int {
	if int(n) < len(bigPowers) {
		return bigPowers[n]
	}
	return new(big.Int).Exp(bigPowers[1], big.NewInt(int64(n)), nil)
}

func magnitude(c int64) uint64 {
	if c < 0 {
		return -uint64(c)
	}
	return uint64(c)
}

// appendDigits appends the digits of the coefficient, without a sign.
func (d Decimal) appendDigits(dst []byte) []byte {
	if d.big != nil {
		return append(dst, strings.TrimPrefix(d.big.String(), "-")...)
	}
	return appendMagnitude(dst, magnitude(d.small))
}

// Digits returns how many digits a finite d has before its point: 2 for 12.5, -1 for 0.05, 0 for 0.
func (d Decimal) Digits() int32 {
	if d.big == nil {
		if d.small == 0 {
			return 0
		}
		return countDigits(int32(bits.Len64(magnitude(d.small))), func(n int32) bool {
			return n <= MaxPow10 && magnitude(d.small) >= uint64(Pow10[n])
		}) - d.scale
	}
	return countDigits(int32(d.big.BitLen()), func(n int32) bool { return d.big.CmpAbs(bigPow10(n)) >= 0 }) - d.scale
}

// countDigits settles which of two lengths an integer with the given number of bits has.
func countDigits(bitLength int32, reachesPow10 func(n int32) bool) int32 {
	n := leastDigits(bitLength)
	if reachesPow10(n) {
		n++
	}
	return n
}

// leastDigits is the number of digits of an integer with the given number of bits, or one less.
func leastDigits(bitLength int32) int32 { return int32(float64(bitLength) * (math.Ln2 / math.Ln10)) }

// checked refuses a number beyond MaxDigits. An exact count takes a huge power of ten, so it is made only at the limit.
func (d Decimal) checked() (Decimal, error) {
	if d.big != nil && leastDigits(int32(d.big.BitLen()))-d.scale >= MaxDigits && d.Digits() > MaxDigits {
		return Decimal{}, errOverflow
	}
	return d, nil
}
