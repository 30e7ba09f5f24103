package decimal

import (
	"math/big"
	"strconv"

	"github.com/tarndb/tarn/internal/sqlerr"
)

type rounding uint8

const (
	halfAway rounding = iota
	towardZero
	towardPositive
	towardNegative
)

// movesAway reports whether an inexact quotient of the given sign steps away from zero.
func (r rounding) movesAway(sign int, halfOrMore bool) bool {
	return r == halfAway && halfOrMore || r == towardPositive && sign > 0 || r == towardNegative && sign < 0
}

// Round keeps the given number of fraction digits, which may be negative. Halves go away from zero.
func (d Decimal) Round(scale int32) (Decimal, error) {
	return d.rescale(clampScale(scale), halfAway).checked()
}

// Trunc is Round toward zero.
func (d Decimal) Trunc(scale int32) Decimal { return d.rescale(clampScale(scale), towardZero) }

// Ceil returns the least integer that is no less than d.
func (d Decimal) Ceil() Decimal { return d.rescale(0, towardPositive) }

// Floor returns the greatest integer that is no greater than d.
func (d Decimal) Floor() Decimal { return d.rescale(0, towardNegative) }

func clampScale(scale int32) int32 { return min(max(scale, -MaxDigits-1), MaxScale) }

// rescale rounds d to a multiple of 10^-scale, and shows max(scale, 0) fraction digits.
func (d Decimal) rescale(scale int32, mode rounding) Decimal {
	if d.class != Finite || scale == d.scale {
		return d
	}
	if scale > d.scale {
		if c, ok := d.SmallAt(scale); ok {
			return New(c, scale)
		}
		return NewBig(d.BigAt(scale), scale)
	}
	var rounded Decimal
	if drop := d.scale - scale; d.big == nil && drop <= MaxPow10 {
		unit := Pow10[drop]
		quotient, remainder := d.small/unit, d.small%unit
		if remainder != 0 && mode.movesAway(d.Sign(), 2*magnitude(remainder) >= uint64(unit)) {
			quotient += int64(d.Sign())
		}
		rounded = New(quotient, scale)
	} else {
		rounded = NewBig(divideBig(d.Big(), bigPow10(drop), mode), scale)
	}
	return rounded.rescale(max(scale, 0), mode)
}

func divideBig(a, b *big.Int, mode rounding) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	sign := a.Sign() * b.Sign()
	if remainder.Sign() != 0 && mode.movesAway(sign, remainder.Lsh(remainder, 1).CmpAbs(b) >= 0) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

// TrimScale drops the trailing zeros of the fraction.
func (d Decimal) TrimScale() Decimal {
	if d.Sign() == 0 {
		return Decimal{}
	}
	var buffer [20]byte
	digits, scale := d.appendDigits(buffer[:0]), d.scale
	for last := len(digits) - 1; scale > 0 && digits[last] == '0'; last-- {
		scale--
	}
	return d.rescale(scale, towardZero)
}

// Fit makes d a value of numeric(precision, scale).
func (d Decimal) Fit(precision, scale int32) (Decimal, error) {
	fitted := d.rescale(scale, halfAway)
	switch {
	case d.class == NaN:
		return d, nil
	case d.class != Finite:
		return Decimal{}, fieldOverflow(precision, scale, "cannot hold an infinite value")
	case fitted.Sign() == 0 || fitted.Digits() <= precision-scale:
		return fitted, nil
	}
	limit := "1"
	if precision != scale {
		limit = "10^" + strconv.Itoa(int(precision-scale))
	}
	return Decimal{}, fieldOverflow(precision, scale, "must round to an absolute value less than "+limit)
}

func fieldOverflow(precision, scale int32, rule string) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", precision, scale, rule)
}
