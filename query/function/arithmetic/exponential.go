package arithmetic

import "math"

// Package math can be off in the last digit: its Log10(1000) is below 3. PostgreSQL's C library nearly
// always rounds correctly, so exp, ln, log and power are computed here with some 15 bits to spare.

// wide is the sum of two floats, of which lo is too small to change hi.
type wide struct{ hi, lo float64 }

// Go's constants are exact, so each lo is what rounding to hi left over.
const (
	ln2Hi      = 0x1.62e42fefa39efp-1
	log10OfEHi = 0x1.bcb7b1526e50ep-2
)

var (
	ln2      = wide{ln2Hi, math.Ln2 - ln2Hi}
	log10OfE = wide{log10OfEHi, math.Log10E - log10OfEHi}
)

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) times(b wide) wide {
	product := float64(a.hi * b.hi)
	return exactSum(product, math.FMA(a.hi, b.hi, -product)+a.hi*b.lo+a.lo*b.hi)
}

const stepsPerDoubling = 256

// steps[i] is 2^(i/stepsPerDoubling).
var steps = func() (table [stepsPerDoubling]wide) {
	step := wide{hi: 2}
	for n := 1; n < stepsPerDoubling; n *= 2 {
		root := math.Sqrt(step.hi)
		step = exactSum(root, (math.FMA(-root, root, step.hi)+step.lo)/(2*root))
	}
	table[0] = wide{hi: 1}
	for i := 1; i < len(table); i++ {
		table[i] = table[i-1].times(step)
	}
	return table
}()

// expParts returns e^x as fraction * 2^exponent.
func expParts(x wide) (fraction wide, exponent int) {
	count := math.RoundToEven(x.hi * (stepsPerDoubling / math.Ln2))
	rest := x.plus(ln2.times(wide{hi: -count / stepsPerDoubling}))
	r := rest.hi
	tail := r * r * (1.0/2 + r*(1.0/6+r*(1.0/24+r*(1.0/120+r/720))))
	series := exactSum(1, r).plus(wide{hi: rest.lo + r*rest.lo + tail})
	step := int(count) & (stepsPerDoubling - 1)
	return series.times(steps[step]), (int(count) - step) / stepsPerDoubling
}

func exp(x wide) float64 {
	const beyondRange = 800
	if math.IsNaN(x.hi) || math.Abs(x.hi) > beyondRange {
		return math.Exp(x.hi)
	}
	fraction, exponent := expParts(x)
	return math.Ldexp(fraction.hi, exponent)
}

// ln improves package math's answer, for a finite x above 0, by one step of Newton's method.
func ln(x float64) wide {
	mantissa, doublings := math.Frexp(x)
	if mantissa < math.Sqrt2/2 {
		mantissa, doublings = 2*mantissa, doublings-1
	}
	guess := math.Log(mantissa)
	fraction, exponent := expParts(wide{hi: guess})
	target := math.Ldexp(mantissa, -exponent)
	return exactSum(guess, (target-fraction.hi-fraction.lo)/target).plus(ln2.times(wide{hi: float64(doublings)}))
}
