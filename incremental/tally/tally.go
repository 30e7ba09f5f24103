// Package tally keeps sums from which values can be taken out again, exactly. After any additions and removals
// a tally is what adding only the remaining values would have made it: floats do not drift, a NaN leaves no trace,
// and a numeric sum shows the scale of the values that are still in it.
//
// A tally is a few cells, each holding a 128-bit integer that stands for sum × 2^shift / 10^scale. It is stored as
// its cells in a bytea.
package tally

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/tarndb/tarn/internal/decimal"
)

// place says which cell a value goes to. NaN and the infinities have the scale special, and their class as shift.
type place struct{ scale, shift int32 }

const special = -1

// negativeZero is the place of the float -0, which is the sum only if there is no other value.
var negativeZero = place{scale: 1}

type cell struct {
	place
	// count is the number of values whose lowest part is here.
	count int64
	low   uint64
	high  int64
}

// cellBytes is the size of a stored cell: its fields in order, little endian.
const cellBytes = 32

func (c *cell) add(other cell) {
	var carry uint64
	c.low, carry = bits.Add64(c.low, other.low, 0)
	c.high += other.high + int64(carry)
	c.count += other.count
}

func (c *cell) empty() bool { return c.count == 0 && c.low == 0 && c.high == 0 }

func (c *cell) append(dst []byte) []byte {
	if c.empty() {
		return dst
	}
	dst = binary.LittleEndian.AppendUint32(dst, uint32(c.scale))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(c.shift))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(c.count))
	dst = binary.LittleEndian.AppendUint64(dst, c.low)
	return binary.LittleEndian.AppendUint64(dst, uint64(c.high))
}

// cells is a decoded tally.
type cells []cell

// with adds a stored tally.
func (t cells) with(stored []byte) cells {
next:
	for ; len(stored) >= cellBytes; stored = stored[cellBytes:] {
		c := cell{
			place: place{int32(binary.LittleEndian.Uint32(stored)), int32(binary.LittleEndian.Uint32(stored[4:]))},
			count: int64(binary.LittleEndian.Uint64(stored[8:])),
			low:   binary.LittleEndian.Uint64(stored[16:]),
			high:  int64(binary.LittleEndian.Uint64(stored[24:])),
		}
		for i := range t {
			if t[i].place == c.place {
				t[i].add(c)
				continue next
			}
		}
		t = append(t, c)
	}
	return t
}

// weighted returns the cell for a coefficient that is added (weight 1) or removed (weight -1).
func weighted(at place, coefficient int64, weight int32) cell {
	return signed(cell{place: at, count: 1, low: uint64(coefficient), high: coefficient >> 63}, weight < 0)
}

func signed(c cell, negate bool) cell {
	if negate {
		c.count, c.low, c.high = -c.count, -c.low, ^c.high
		if c.low == 0 {
			c.high++
		}
	}
	return c
}

// ofFloat spreads a finite float's 53 bits over a cell whose shift is a multiple of 32, which leaves room for 2^42
// of them.
func ofFloat(f float64, weight int32) cell {
	switch {
	case math.IsNaN(f):
		return weighted(place{special, int32(decimal.NaN)}, 0, weight)
	case math.IsInf(f, 0):
		return weighted(place{special, int32(math.Copysign(float64(decimal.Infinity), f))}, 0, weight)
	case f == 0 && math.Signbit(f):
		return weighted(negativeZero, 0, weight)
	}
	fraction, exponent := math.Frexp(f)
	mantissa, shift := int64(fraction*(1<<53)), int32(exponent-53)
	within := uint(shift & 31)
	c := cell{place: place{0, shift &^ 31}, count: 1, low: uint64(mantissa) << within, high: mantissa >> 1 >> (63 - within)}
	return signed(c, weight < 0)
}

// ofDecimal passes the cells of a number to add: one, or one for every 62 bits of a large coefficient.
func ofDecimal(d decimal.Decimal, weight int32, add func(cell)) {
	const limbBits = 62
	if d.Class() != decimal.Finite {
		add(weighted(place{special, int32(d.Class())}, 0, weight))
		return
	}
	if coefficient, ok := d.Small(); ok {
		add(weighted(place{d.Scale(), 0}, coefficient, weight))
		return
	}
	rest, limb, mask := new(big.Int).Abs(d.Big()), new(big.Int), big.NewInt(1<<limbBits-1)
	for shift := int32(0); rest.Sign() != 0; shift += limbBits {
		c := weighted(place{d.Scale(), shift}, limb.And(rest, mask).Int64()*int64(d.Sign()), weight)
		if shift > 0 {
			c.count = 0
		}
		add(c)
		rest.Rsh(rest, limbBits)
	}
}

func (t cells) count() int64 {
	var n int64
	for _, c := range t {
		n += c.count
	}
	return n
}

// class says whether the sum is finite.
func (t cells) class() decimal.Class {
	class := decimal.Finite
	for _, c := range t {
		switch {
		case c.scale != special:
		case class == decimal.Finite:
			class = decimal.Class(c.shift)
		default:
			return decimal.NaN
		}
	}
	return class
}

func (c *cell) small() (int64, bool) { return int64(c.low), c.high == int64(c.low)>>63 }

// shifted returns the cell's integer times 2^(shift - base).
func (c *cell) shifted(base int32) *big.Int {
	n := big.NewInt(c.high)
	n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(c.low))
	return n.Lsh(n, uint(c.shift-base))
}

// decimal returns the sum of integers or numerics.
func (t cells) decimal() (sum decimal.Decimal, err error) {
	if class := t.class(); class != decimal.Finite {
		return decimal.Special(class), nil
	}
	for i := range t {
		coefficient, ok := t[i].small()
		part := decimal.New(coefficient, t[i].scale)
		if !ok || t[i].shift != 0 {
			part = decimal.NewBig(t[i].shifted(0), t[i].scale)
		}
		if sum, err = sum.Add(part); err != nil {
			return sum, err
		}
	}
	return sum, nil
}

// float returns the sum of floats, rounded once, and whether it is in range.
func (t cells) float() (float64, bool) {
	if class := t.class(); class != decimal.Finite {
		return decimal.Special(class).Float64(), true
	}
	if len(t) == 1 && t[0].place == negativeZero {
		return math.Copysign(0, -1), true
	}
	base := int32(0)
	for _, c := range t {
		base = min(base, c.shift)
	}
	sum := new(big.Int)
	for i := range t {
		sum.Add(sum, t[i].shifted(base))
	}
	exact := new(big.Float).SetInt(sum)
	f, _ := exact.SetMantExp(exact, int(base)).Float64()
	return f, !math.IsInf(f, 0)
}
