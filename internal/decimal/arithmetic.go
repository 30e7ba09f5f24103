package decimal

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// A result that cannot be exact shows at least significantDigits digits, no fewer fraction digits than
// its operands, and at most maxInexactScale fraction digits.
const (
	significantDigits = 16
	maxInexactScale   = 1000
)

// inexactScale returns the scale of a result that is expected to have about 10^magnitude.
func inexactScale(magnitude int32, operands ...Decimal) int32 {
	scale := max(significantDigits-magnitude, 0)
	for _, d := range operands {
		scale = max(scale, d.scale)
	}
	return min(scale, maxInexactScale)
}

// infinity returns the infinity of the given sign, or NaN for 0.
func infinity(sign int) Decimal {
	if sign == 0 {
		return Special(NaN)
	}
	return Special(Class(sign))
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	switch {
	case d.class == NaN:
		return d
	case d.class != Finite:
		return Special(-d.class)
	case d.big == nil && d.small != math.MinInt64:
		return New(-d.small, d.scale)
	}
	return NewBig(new(big.Int).Neg(d.Big()), d.scale)
}

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Add returns d + e, at the greater of their scales.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	switch {
	case d.class == Finite && e.class == Finite:
	case d.class == NaN || e.class == NaN:
		return Special(NaN), nil
	default:
		return infinity(max(-1, min(1, int(d.class+e.class)))), nil
	}
	scale := max(d.scale, e.scale)
	a, aOK := d.SmallAt(scale)
	b, bOK := e.SmallAt(scale)
	if sum := a + b; aOK && bOK && (sum^a)&(sum^b) >= 0 {
		return New(sum, scale), nil
	}
	return NewBig(new(big.Int).Add(d.BigAt(scale), e.BigAt(scale)), scale).checked()
}

// Sub returns d - e.
func (d Decimal) Sub(e Decimal) (Decimal, error) { return d.Add(e.Neg()) }

// Mul returns d * e, at the sum of their scales.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	switch {
	case d.class == NaN || e.class == NaN:
		return Special(NaN), nil
	case d.class != Finite || e.class != Finite:
		return infinity(d.Sign() * e.Sign()), nil
	}
	scale := d.scale + e.scale
	if d.big == nil && e.big == nil && scale <= MaxScale {
		high, low := bits.Mul64(magnitude(d.small), magnitude(e.small))
		return fromWords(high, low, d.small^e.small < 0, scale), nil
	}
	return NewBig(new(big.Int).Mul(d.Big(), e.Big()), scale).Round(scale)
}

// Div returns d / e, rounded at divScale.
func (d Decimal) Div(e Decimal) (Decimal, error) { return d.divide(e, d.divScale(e), halfAway) }

// DivAt returns d / e, rounded at the given scale.
func (d Decimal) DivAt(e Decimal, scale int32) (Decimal, error) { return d.divide(e, scale, halfAway) }

// DivTrunc returns the integer part of d / e.
func (d Decimal) DivTrunc(e Decimal) (Decimal, error) { return d.divide(e, 0, towardZero) }

// divScale returns the scale that PostgreSQL gives d / e. It estimates the quotient from the operands'
// first groups of four digits.
func (d Decimal) divScale(e Decimal) int32 {
	dWeight, eWeight := d.weight(), e.weight()
	weight := dWeight - eWeight
	if d.group(dWeight) <= e.group(eWeight) {
		weight--
	}
	return inexactScale(weight*groupDigits, d, e)
}

// group returns the integer part of |d| / groupBase^weight.
func (d Decimal) group(weight int32) uint64 {
	d.scale += weight * groupDigits
	return magnitude(d.rescale(0, towardZero).small)
}

func (d Decimal) divide(e Decimal, scale int32, mode rounding) (Decimal, error) {
	switch {
	case d.class == NaN || e.class == NaN || d.class != Finite && e.class != Finite:
		return Special(NaN), nil
	case e.Sign() == 0:
		return Decimal{}, errDivisionByZero
	case d.class != Finite:
		return infinity(d.Sign() * e.Sign()), nil
	case e.class != Finite:
		return Decimal{}, nil
	}
	shift := scale + e.scale - d.scale
	if high, low, ok := divideSmall(d, e, shift, mode); ok {
		return fromWords(high, low, d.Sign() != e.Sign(), scale), nil
	}
	return NewBig(divideBig(d.BigAt(d.scale+max(shift, 0)), e.BigAt(e.scale+max(-shift, 0)), mode), scale).checked()
}

// divideSmall divides the magnitudes of the coefficients, the first times 10^shift, if 128 bits are enough.
func divideSmall(d, e Decimal, shift int32, mode rounding) (high, low uint64, ok bool) {
	last := min(shift, MaxPow10)
	a, aOK := d.SmallAt(d.scale + shift - last)
	b, bOK := e.Small()
	if !aOK || !bOK || shift < 0 {
		return 0, 0, false
	}
	divisor := magnitude(b)
	high, low = bits.Mul64(magnitude(a), uint64(Pow10[last]))
	low, remainder := bits.Div64(high%divisor, low, divisor)
	var carry uint64
	if remainder != 0 && mode.movesAway(d.Sign()*e.Sign(), 2*remainder >= divisor) {
		low, carry = bits.Add64(low, 1, 0)
	}
	return high/divisor + carry, low, true
}

// fromWords returns the number whose coefficient has a magnitude of 128 bits.
func fromWords(high, low uint64, negative bool, scale int32) Decimal {
	if high != 0 || low > math.MaxInt64 {
		var buffer [16]byte
		return fromMagnitude(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(buffer[:0], high), low), negative, scale)
	}
	if negative {
		low = -low
	}
	return New(int64(low), scale)
}

// Mod returns the remainder of DivTrunc, which has the sign of d.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	switch {
	case d.class == NaN || e.class == NaN:
		return Special(NaN), nil
	case e.Sign() == 0:
		return Decimal{}, errDivisionByZero
	case d.class != Finite:
		return Special(NaN), nil
	case e.class != Finite:
		return d, nil
	}
	scale := max(d.scale, e.scale)
	a, aOK := d.SmallAt(scale)
	if b, bOK := e.SmallAt(scale); aOK && bOK {
		return New(a%b, scale), nil
	}
	return NewBig(new(big.Int).Rem(d.BigAt(scale), e.BigAt(scale)), scale), nil
}
