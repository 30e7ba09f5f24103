package decimal

import (
	"math"
	"strconv"
)

// Int64 rounds d to an integer, halves away from zero, and reports whether that is finite and fits.
func (d Decimal) Int64() (int64, bool) { return d.rescale(0, halfAway).Small() }

// Float64 returns the nearest float, which is infinite or 0 if d is beyond the range of floats.
func (d Decimal) Float64() float64 {
	const exact = 1 << 53
	if c, ok := d.Small(); ok && magnitude(c) <= exact && d.scale <= MaxPow10 {
		return float64(c) / float64(Pow10[d.scale])
	}
	return d.parseFloat(64)
}

// Float32 is Float64 for single precision.
func (d Decimal) Float32() float32 { return float32(d.parseFloat(32)) }

func (d Decimal) parseFloat(bits int) float64 {
	var buffer [32]byte
	f, _ := strconv.ParseFloat(string(d.Append(buffer[:0])), bits) // out of range gives an infinity
	return f
}

// FromFloat64 keeps 15 significant digits, as PostgreSQL's cast does.
func FromFloat64(f float64) Decimal { return fromFloat(f, 15) }

// FromFloat32 keeps 6 significant digits, as PostgreSQL's cast does.
func FromFloat32(f float32) Decimal { return fromFloat(float64(f), 6) }

func fromFloat(f float64, digits int) Decimal {
	switch {
	case math.IsNaN(f):
		return Special(NaN)
	case math.IsInf(f, 0):
		return infinity(int(math.Copysign(1, f)))
	}
	var buffer [32]byte
	d, _ := Parse(string(strconv.AppendFloat(buffer[:0], f, 'g', digits, 64))) // every float is in range
	return d
}
