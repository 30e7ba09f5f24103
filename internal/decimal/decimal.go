// Package decimal is PostgreSQL's numeric: an exact number that remembers how many fraction digits it
// shows. Values that fit in an int64 never allocate.
package decimal

import (
	"cmp"
	"math/big"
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
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale-d.scale)), nil)
	return power.Mul(power, d.Big())
}
