package decimal

import (
	"math"
	"math/big"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Roots, logarithms and powers take their scale from PostgreSQL's estimate of the result's size, and are
// then computed with guard digits and rounded once.

// maxExponent bounds the argument of exp.
const maxExponent = 6000

var one = New(1, 0)

// Sqrt returns the square root.
func (d Decimal) Sqrt() (Decimal, error) {
	return d.SqrtAt(inexactScale(d.weight()*groupDigits/2+1, d))
}

// SqrtAt returns the square root, rounded at the given scale.
func (d Decimal) SqrtAt(scale int32) (Decimal, error) {
	switch {
	case d.Sign() < 0:
		return Decimal{}, sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	case d.class != Finite:
		return d, nil
	}
	root := new(big.Int).Sqrt(d.rescale(2*(scale+1), towardZero).Big())
	return NewBig(root, scale+1).Round(scale)
}

// Exp returns e^d.
func (d Decimal) Exp() (Decimal, error) {
	switch x := d.Float64(); {
	case d.class == NegativeInfinity:
		return Decimal{}, nil
	case d.class != Finite:
		return d, nil
	case x >= maxExponent:
		return Decimal{}, errOverflow
	case x <= -maxExponent:
		return New(0, maxInexactScale), nil
	default:
		size := int32(x * math.Log10E)
		scale := inexactScale(size, d)
		return roundFloat(expFloat(d.bigFloat(precisionFor(size+scale))), scale)
	}
}

// Ln returns the natural logarithm.
func (d Decimal) Ln() (Decimal, error) {
	if err := d.checkLogarithm(); err != nil || d.class != Finite {
		return d, err
	}
	size := d.lnSize()
	scale := inexactScale(size, d)
	return roundFloat(d.ln(size+scale), scale)
}

// Log returns the logarithm of d to the given base.
func (d Decimal) Log(base Decimal) (Decimal, error) {
	if d.class == NaN || base.class == NaN {
		return Special(NaN), nil
	}
	for _, operand := range []Decimal{base, d} {
		if err := operand.checkLogarithm(); err != nil {
			return Decimal{}, err
		}
	}
	switch {
	case d.class != Finite || base.class != Finite:
		return d.Div(base)
	case base.Cmp(one) == 0:
		return Decimal{}, errDivisionByZero
	}
	size := d.lnSize() - base.lnSize()
	scale := inexactScale(size, d, base)
	quotient := d.ln(size + scale)
	return roundFloat(quotient.Quo(quotient, base.ln(size+scale)), scale)
}

func (d Decimal) checkLogarithm() error {
	switch d.Sign() {
	case -1:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	case 0:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	}
	return nil
}

// lnSize estimates log10(|ln(d)|) for a positive d.
func (d Decimal) lnSize() int32 {
	if d.Cmp(New(9, 1)) < 0 || d.Cmp(New(11, 1)) > 0 {
		return int32(math.Log10(math.Abs(d.log10() * math.Ln10)))
	}
	if distance, _ := d.Sub(one); distance.Sign() != 0 {
		return distance.Digits() - 1
	}
	return 0
}

// log10 estimates log10(|d|) for a d that is not 0. It is exact for a power of ten.
func (d Decimal) log10() float64 {
	exponent := d.Digits() - 1
	d.scale += exponent
	return math.Log10(math.Abs(d.rescale(significantDigits, towardZero).Float64())) + float64(exponent)
}

// ln returns the logarithm of a positive d to the given number of significant digits. What is near 1
// loses as many digits as its logarithm has leading zeros.
func (d Decimal) ln(digits int32) *big.Float {
	return lnFloat(d.bigFloat(precisionFor(max(digits, 0) + max(-d.lnSize(), 0))))
}

// Pow returns d^e.
func (d Decimal) Pow(e Decimal) (Decimal, error) {
	whole := e.Trunc(0)
	isInteger := whole.Cmp(e) == 0
	switch {
	case d.class == NaN && e.Sign() == 0, e.class == NaN && d.Cmp(one) == 0:
		return one, nil
	case d.class == NaN || e.class == NaN:
		return Special(NaN), nil
	case d.Sign() == 0 && e.Sign() < 0:
		return Decimal{}, sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	case d.Sign() < 0 && !isInteger:
		return Decimal{}, sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	}
	var result Decimal
	var err error
	switch n, small := whole.Small(); {
	case d.class != Finite || e.class != Finite:
		result = d.Abs().powInfinite(e)
	case isInteger && small && n == int64(int32(n)):
		result, err = d.Abs().powInteger(n, e)
	default:
		result, err = d.Abs().powReal(e)
	}
	if d.Sign() < 0 && e.class == Finite && whole.Big().Bit(0) == 1 {
		result = result.Neg()
	}
	return result, err
}

func (d Decimal) powInfinite(e Decimal) Decimal {
	switch d.Cmp(one) * e.Sign() {
	case 0:
		return one
	case 1:
		return Special(Infinity)
	}
	return Decimal{}
}

func (d Decimal) powInteger(n int64, e Decimal) (Decimal, error) {
	const exactBits = 1 << 14
	size := 0.0
	if d.Sign() != 0 {
		size = float64(n) * d.log10()
	}
	switch {
	case size > MaxDigits:
		return Decimal{}, errOverflow
	case size+1 < -maxInexactScale:
		return New(0, maxInexactScale), nil
	}
	scale, count := inexactScale(int32(size), d, e), int64(magnitude(n))
	if count*(int64(d.Big().BitLen())+int64(d.scale)) > exactBits {
		return roundFloat(powFloat(d.bigFloat(precisionFor(int32(size)+scale)), n), scale)
	}
	power := NewBig(new(big.Int).Exp(d.Big(), big.NewInt(count), nil), d.scale*int32(count))
	if n < 0 {
		return one.DivAt(power, scale)
	}
	return power.Round(scale)
}

func (d Decimal) powReal(e Decimal) (Decimal, error) {
	const limit, roughDigits = maxExponent + 20, 8
	if d.Sign() == 0 {
		return New(0, significantDigits), nil
	}
	roughScale := max(roughDigits-d.lnSize(), 0)
	rough, _ := roundFloat(d.ln(roughDigits), roughScale) // a logarithm is far within range
	rough, err := rough.Mul(e)
	if err != nil {
		return Decimal{}, err
	}
	estimate := rough.rescale(roughScale, halfAway).Float64()
	switch {
	case estimate > limit:
		return Decimal{}, errOverflow
	case estimate < -limit:
		return New(0, maxInexactScale), nil
	}
	size := int32(estimate * math.Log10E)
	scale := inexactScale(size, d, e)
	exponent := d.ln(size + scale)
	return roundFloat(expFloat(exponent.Mul(exponent, e.bigFloat(exponent.Prec()))), scale)
}
