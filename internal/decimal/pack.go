package decimal

import (
	"bytes"
	"encoding/binary"
	"math/big"
)

// A packed decimal is a tag, then for finite numbers a 2-byte scale and the coefficient: 8 bytes little
// endian, or a big-endian magnitude of any length.
const (
	tagSmall = iota
	tagPositive
	tagNegative
	tagNegativeInfinity
	tagInfinity
	tagNaN

	packedHeader = 3
)

// AppendPacked appends the form in which vectors and files hold d.
func (d Decimal) AppendPacked(dst []byte) []byte {
	switch {
	case d.class == NegativeInfinity:
		return append(dst, tagNegativeInfinity)
	case d.class == Infinity:
		return append(dst, tagInfinity)
	case d.class == NaN:
		return append(dst, tagNaN)
	case d.big == nil:
		dst = binary.LittleEndian.AppendUint16(append(dst, tagSmall), uint16(d.scale))
		return binary.LittleEndian.AppendUint64(dst, uint64(d.small))
	}
	tag := byte(tagPositive)
	if d.big.Sign() < 0 {
		tag = tagNegative
	}
	dst = binary.LittleEndian.AppendUint16(append(dst, tag), uint16(d.scale))
	start := len(dst)
	dst = append(dst, make([]byte, (d.big.BitLen()+7)/8)...)
	d.big.FillBytes(dst[start:])
	return dst
}

// Unpack is the inverse of AppendPacked. No bytes, which is what a NULL holds, give 0, and too few give NaN.
func Unpack(b []byte) Decimal {
	switch {
	case len(b) == 0:
		return Decimal{}
	case b[0] == tagNegativeInfinity:
		return Special(NegativeInfinity)
	case b[0] == tagInfinity:
		return Special(Infinity)
	case b[0] == tagNaN || len(b) < packedHeader || b[0] == tagSmall && len(b) < packedHeader+8:
		return Special(NaN)
	}
	scale := int32(binary.LittleEndian.Uint16(b[1:]))
	if b[0] == tagSmall {
		return New(int64(binary.LittleEndian.Uint64(b[packedHeader:])), scale)
	}
	return fromMagnitude(b[packedHeader:], b[0] == tagNegative, scale)
}

// fromMagnitude reads big-endian bytes. The integer and its first words share one allocation.
func fromMagnitude(b []byte, negative bool, scale int32) Decimal {
	space := new(struct {
		integer big.Int
		words   [4]big.Word
	})
	coefficient := space.integer.SetBits(space.words[:0]).SetBytes(b)
	if negative {
		coefficient.Neg(coefficient)
	}
	return NewBig(coefficient, scale)
}

// AppendKey appends bytes that compare as Cmp does, and are never a prefix of another number's: a byte
// for class and sign, the position of the leading digit, and the digits without trailing zeros. A
// negative number has the last two inverted.
func (d Decimal) AppendKey(dst []byte) []byte {
	sign := d.Sign()
	dst = append(dst, byte(2+sign+int(d.class)))
	if d.class != Finite || sign == 0 {
		return dst
	}
	var buffer [20]byte
	digits := d.appendDigits(buffer[:0])
	start := len(dst)
	dst = binary.BigEndian.AppendUint32(dst, uint32(int32(len(digits))-d.scale)^1<<31)
	dst = append(append(dst, bytes.TrimRight(digits, "0")...), 0)
	if sign < 0 {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}
