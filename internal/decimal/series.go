package decimal

import (
	"math"
	"math/big"
)

// The functions here work in binary floating point, at the precision of their argument. Each shrinks
// its argument until a power series converges fast, which costs about reductions guard bits.
const (
	guardBits  = 128
	reductions = 8
)

// precisionFor returns the bits with which to compute the given number of decimal digits.
func precisionFor(digits int32) uint {
	return uint(float64(max(digits, 0))*math.Ln10/math.Ln2) + guardBits
}

func newFloat(precision uint, value int64) *big.Float {
	return new(big.Float).SetPrec(precision).SetInt64(value)
}

func (d Decimal) bigFloat(precision uint) *big.Float {
	return newFloat(precision, 0).Quo(new(big.Float).SetInt(d.Big()), new(big.Float).SetInt(bigPow10(d.scale)))
}

// roundFloat rounds x, which it overwrites, at the given scale.
func roundFloat(x *big.Float, scale int32) (Decimal, error) {
	coefficient, _ := x.Mul(x, new(big.Float).SetInt(bigPow10(scale+1))).Int(nil)
	return NewBig(coefficient, scale+1).Round(scale)
}

func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(sum.Prec())
}

// expFloat uses exp(x) = exp(x/2)², and Taylor's series.
func expFloat(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+reductions, 0)
	x = new(big.Float).SetMantExp(x, -halvings)
	sum, term, n := newFloat(x.Prec(), 1), newFloat(x.Prec(), 1), newFloat(64, 0)
	for i := int64(1); !negligible(term, sum); i++ {
		sum.Add(sum, term.Quo(term.Mul(term, x), n.SetInt64(i)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// lnFloat uses ln(x) = 2 ln(√x), and ln(x) = 2 atanh((x-1)/(x+1)). It overwrites x.
func lnFloat(x *big.Float) *big.Float {
	unit, z := newFloat(64, 1), newFloat(x.Prec(), 0)
	doublings := 1
	for ; z.Sub(x, unit).Sign() != 0 && z.MantExp(nil) > -reductions; doublings++ {
		x.Sqrt(x)
	}
	z.Quo(z, x.Add(x, unit))
	square, sum, term, n := new(big.Float).Mul(z, z), new(big.Float).Copy(z), new(big.Float).Copy(z), newFloat(64, 0)
	for i := int64(3); !negligible(term, sum); i += 2 {
		sum.Add(sum, term.Quo(z.Mul(z, square), n.SetInt64(i)))
	}
	return sum.SetMantExp(sum, doublings)
}

// powFloat squares and multiplies. It overwrites x.
func powFloat(x *big.Float, n int64) *big.Float {
	result := newFloat(x.Prec(), 1)
	for rest := magnitude(n); rest > 0; rest >>= 1 {
		if rest&1 == 1 {
			result.Mul(result, x)
		}
		x.Mul(x, x)
	}
	if n < 0 {
		result.Quo(newFloat(64, 1), result)
	}
	return result
}
