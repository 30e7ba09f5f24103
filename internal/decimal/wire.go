package decimal

import (
	"encoding/binary"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// PostgreSQL sends a numeric as 16-bit words: the number of groups, the weight of the first, the sign,
// the scale, and then groups of four decimal digits aligned on the point.
const (
	groupDigits = 4
	groupBase   = 10000
	wireHeader  = 8

	wirePositive         = 0x0000
	wireNegative         = 0x4000
	wireNaN              = 0xc000
	wireInfinity         = 0xd000
	wireNegativeInfinity = 0xf000
	wireInfinityScale    = 32 // what PostgreSQL happens to send as the scale of an infinity
)

// weight returns the power of groupBase in which the first digit of a finite d lies.
func (d Decimal) weight() int32 {
	if d.Sign() == 0 {
		return 0
	}
	return (d.Digits() - 1) >> 2
}

// AppendWire appends d in PostgreSQL's binary format.
func (d Decimal) AppendWire(dst []byte) []byte {
	switch {
	case d.class == NaN:
		return appendWireHeader(dst, 0, wireNaN, 0)
	case d.class == Infinity:
		return appendWireHeader(dst, 0, wireInfinity, wireInfinityScale)
	case d.class == NegativeInfinity:
		return appendWireHeader(dst, 0, wireNegativeInfinity, wireInfinityScale)
	case d.Sign() == 0:
		return appendWireHeader(dst, 0, wirePositive, d.scale)
	}
	var buffer [20]byte
	digits := d.appendDigits(buffer[:0])
	place := int32(len(digits)) - d.scale - 1 // the power of ten of the next digit
	sign, start := uint16(wirePositive), len(dst)
	if d.Sign() < 0 {
		sign = wireNegative
	}
	dst = appendWireHeader(dst, place>>2, sign, d.scale)
	end, group := len(dst), int64(0)
	for i, digit := range digits {
		group += int64(digit-'0') * Pow10[place&3]
		if place&3 == 0 || i == len(digits)-1 {
			if dst = binary.BigEndian.AppendUint16(dst, uint16(group)); group != 0 {
				end = len(dst)
			}
			group = 0
		}
		place--
	}
	binary.BigEndian.PutUint16(dst[start:], uint16((end-start-wireHeader)/2))
	return dst[:end]
}

func appendWireHeader(dst []byte, weight int32, sign uint16, scale int32) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
}

// ParseWire is the inverse of AppendWire.
func ParseWire(data []byte) (Decimal, error) {
	word := func(i int) uint16 { return binary.BigEndian.Uint16(data[2*i:]) }
	if len(data) < wireHeader || len(data) != wireHeader+2*int(word(0)) {
		return Decimal{}, wireError("length")
	}
	groups, weight, sign, scale := int(word(0)), int(int16(word(1))), word(2), int32(word(3))
	switch {
	case sign == wireNaN:
		return Special(NaN), nil
	case sign == wireInfinity:
		return Special(Infinity), nil
	case sign == wireNegativeInfinity:
		return Special(NegativeInfinity), nil
	case sign != wirePositive && sign != wireNegative:
		return Decimal{}, wireError("sign")
	case scale > MaxScale:
		return Decimal{}, wireError("scale")
	}
	digits := make([]byte, 0, 32)
	for i := range groups {
		group := word(wireHeader/2 + i)
		if group >= groupBase {
			return Decimal{}, wireError("digit")
		}
		digits = append(digits, '0'+byte(group/1000), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
	}
	fraction := (groups - weight - 1) * groupDigits
	hidden := max(fraction-int(scale), 0)
	d, err := fromDigits(string(digits[:max(len(digits)-hidden, 0)]), fraction-hidden)
	if sign == wireNegative {
		d = d.Neg()
	}
	return d.rescale(scale, towardZero), err
}

func wireError(part string) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, part)
}
