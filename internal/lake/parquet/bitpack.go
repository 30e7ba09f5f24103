package parquet

import (
	"encoding/binary"
	"unsafe"
)

// slack is the spare capacity of every buffer, which lets loops work in whole words and groups of 8 values.
const slack = 64

// resize returns n elements of any content, in buffer if that has room.
func resize[T any](buffer []T, n int) []T {
	if cap(buffer) >= n+slack {
		return buffer[:n]
	}
	if cap(buffer) > 0 {
		return make([]T, n, n+n/8+slack)
	}
	return make([]T, n, n+slack)
}

// spreadBits has, for each byte, its bits as 8 bytes.
var spreadBits = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

func load(base unsafe.Pointer, offset uint) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(base, offset))[:])
}

// unpack fills dst with values of width bits, packed from the lowest bit up. Bits past the end of src are 0.
func unpack[T uint8 | uint32 | uint64](dst []T, src []byte, width uint) {
	const maxWordWidth = 56 // with any shift, such a value lies within one word
	if width == 0 {
		clear(dst)
		return
	}
	mask := uint64(1)<<width - 1
	for ; len(dst) >= 8 && len(src) >= int(width)+8 && width <= maxWordWidth; dst, src = dst[8:], src[width:] {
		group, base := (*[8]T)(dst), unsafe.Pointer(&src[0])
		switch {
		case width == 1 && unsafe.Sizeof(group[0]) == 1:
			*(*uint64)(unsafe.Pointer(group)) = spreadBits[src[0]]
		case width <= 14:
			low, high, shift := load(base, 0), load(base, width/2)>>(width%2*4), width&63
			group[0], group[4], low, high = T(low&mask), T(high&mask), low>>shift, high>>shift
			group[1], group[5], low, high = T(low&mask), T(high&mask), low>>shift, high>>shift
			group[2], group[6] = T(low&mask), T(high&mask)
			group[3], group[7] = T(low>>shift&mask), T(high>>shift&mask)
		default:
			for i, bit := 0, uint(0); i < len(group); i, bit = i+1, bit+width {
				group[i] = T(load(base, bit/8) >> (bit % 8) & mask)
			}
		}
	}
	for i := range dst {
		bit := uint(i) * width
		var word [9]byte
		copy(word[:], src[min(int(bit/8), len(src)):])
		dst[i] = T((binary.LittleEndian.Uint64(word[:])>>(bit%8) | uint64(word[8])<<(64-bit%8)) & mask)
	}
}

func fill[T any](dst []T, value T) {
	const byLoop = 32
	filled := min(len(dst), byLoop)
	for i := range dst[:filled] {
		dst[i] = value
	}
	for filled < len(dst) {
		filled += copy(dst[filled:], dst[:filled])
	}
}

// decodeRuns fills dst from the hybrid of repeated and bit-packed runs, and reports whether src held enough.
func decodeRuns[T uint8 | uint32](dst []T, src []byte, width uint) bool {
	for len(dst) > 0 {
		header, n := binary.Uvarint(src)
		if n <= 0 || header>>1 == 0 || header>>32 != 0 {
			return false
		}
		src = src[n:]
		count, size := min(int(header>>1), len(dst)), int(width+7)/8
		if header&1 == 0 {
			if size > len(src) {
				return false
			}
			var value [4]byte
			copy(value[:], src[:size])
			fill(dst[:count], T(binary.LittleEndian.Uint32(value[:])))
		} else {
			count, size = min(8*int(header>>1), len(dst)), min(int(header>>1)*int(width), len(src))
			if count*int(width) > 8*size {
				return false
			}
			unpack(dst[:count], src, width)
		}
		dst, src = dst[count:], src[size:]
	}
	return true
}

// isOneRun reports whether levels in the hybrid encoding start with n repeats of one level.
func isOneRun(src []byte, n int, level uint8) bool {
	header, size := binary.Uvarint(src)
	return size > 0 && size < len(src) && header&1 == 0 && header>>1 >= uint64(n) && src[size] == level
}

// unpackFromHighest is unpack for the deprecated encoding of levels. src holds enough.
func unpackFromHighest(dst, src []byte, width uint) {
	for i := range dst {
		dst[i] = 0
		for bit := uint(i) * width; bit < uint(i+1)*width; bit++ {
			dst[i] = dst[i]<<1 | src[bit/8]>>(7-bit%8)&1
		}
	}
}

// decodeDeltas fills dst from DELTA_BINARY_PACKED, and returns the rest of src.
func decodeDeltas[T uint32 | uint64](dst []T, src []byte) (rest []byte, ok bool) {
	const maxBlockSize = 1 << 24
	t := thrift{rest: src}
	blockSize, parts, total, last := t.uvarint(), t.uvarint(), t.uvarint(), T(t.varint())
	if len(dst) == 0 {
		return t.rest, true
	}
	if t.failed || total != uint64(len(dst)) || blockSize > maxBlockSize || parts == 0 || parts > blockSize || blockSize%(8*parts) != 0 {
		return nil, false
	}
	partSize := int(blockSize / parts)
	for dst[0], dst = last, dst[1:]; len(dst) > 0 && !t.failed; {
		least := T(t.varint())
		for _, width := range t.raw(parts) {
			part := dst[:min(partSize, len(dst))]
			if len(part) == 0 {
				break
			}
			if width > 64 || len(part)*int(width) > 8*len(t.rest) {
				return nil, false
			}
			unpack(part, t.rest, uint(width))
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
			dst, t.rest = dst[len(part):], t.rest[min(partSize/8*int(width), len(t.rest)):]
		}
	}
	return t.rest, !t.failed
}
