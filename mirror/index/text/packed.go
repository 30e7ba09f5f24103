package text

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// padding follows the last entry of a piece, so that a load may run past the last packed number.
const padding = 64

// address is a place in an index, which this process has built or verified. Its methods read the i-th little-endian number
// from there, with no test of bounds.
type address struct{ pointer unsafe.Pointer }

func addressOf(data []byte) address { return address{unsafe.Pointer(unsafe.SliceData(data))} }

func (a address) plus(bytes uint32) address { return address{unsafe.Add(a.pointer, bytes)} }

func (a address) uint16(i uint32) uint16 {
	return binary.LittleEndian.Uint16((*[2]byte)(unsafe.Add(a.pointer, 2*uintptr(i)))[:])
}

func (a address) uint32(i uint32) uint32 {
	return binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(a.pointer, 4*uintptr(i)))[:])
}

func (a address) uint64(i uint32) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(a.pointer, 8*uintptr(i)))[:])
}

func (a address) float32(i uint32) float32 { return math.Float32frombits(a.uint32(i)) }

// packed is numbers of one width in bits, the first in the lowest bits.
type packed struct {
	address
	width, mask uint32
}

func packedAt(a address, width uint8) packed {
	return packed{a, uint32(width), uint32(1<<(width&63) - uint64(1))}
}

func (p packed) at(i uint32) uint32 {
	bit := uintptr(i) * uintptr(p.width)
	return uint32(binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(p.pointer, bit/8))[:])>>(bit%8)) & p.mask
}

// fitsVectors reports whether unpackVectors can read the numbers, each of which must lie within four bytes.
func (p packed) fitsVectors() bool { return hasVectors && p.width <= 25 }

// after returns the first byte after n numbers.
func (p packed) after(n uint32) address { return p.plus((n*p.width + 7) / 8) }

// appendPacked appends numbers in the least width that holds them all, and returns that too.
func appendPacked(dst []byte, numbers []uint32) (_ []byte, width uint8) {
	var all uint32
	for _, n := range numbers {
		all |= n
	}
	width = uint8(bits.Len32(all))
	var held uint64
	var filled uint8
	for _, n := range numbers {
		held |= uint64(n) << (filled & 63)
		if filled += width; filled >= 32 {
			dst, held, filled = binary.LittleEndian.AppendUint32(dst, uint32(held)), held>>32, filled-32
		}
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(held))[:len(dst)+int(filled+7)/8], width
}

// countIf is 1 or 0, and compiles to no branch.
func countIf(condition bool) (n uint32) {
	if condition {
		n = 1
	}
	return n
}
