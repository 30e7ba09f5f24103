package orc

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxRun is the most values in a run of any encoding.
const maxRun = 512

// runs yields the values of a run-length encoded stream.
type runs[T any] struct {
	*stream
	// decode reads a run, of at least one value, into the start of dst, which has room for maxRun.
	decode func(s *stream, dst []T) int
	run    [maxRun]T
	left   []T
}

func (r *runs[T]) read(dst []T) {
	n := copy(dst, r.left)
	r.left, dst = r.left[n:], dst[n:]
	for len(dst) >= maxRun {
		dst = dst[r.decode(r.stream, dst):]
	}
	for len(dst) > 0 {
		run := r.run[:r.decode(r.stream, r.run[:])]
		n = copy(dst, run)
		r.left, dst = run[n:], dst[n:]
	}
}

func (r *runs[T]) skip(n int) {
	for n > len(r.left) {
		n -= len(r.left)
		r.left = r.run[:r.decode(r.stream, r.run[:])]
	}
	r.left = r.left[n:]
}

func (r *runs[T]) seek(p *positions) {
	r.stream.seek(p)
	r.left = nil
	// A writer notes how many values it is holding back, which may become several runs.
	r.skip(int(p.take(1 << 16)))
}

func byteRuns(s *stream) *runs[byte] { return &runs[byte]{stream: s, decode: decodeByteRun} }

func decodeByteRun(s *stream, dst []byte) int {
	header := int(int8(s.readByte()))
	if header < 0 {
		return copy(dst, s.take(-header))
	}
	fill(dst[:header+3], s.readByte())
	return header + 3
}

func fill[T any](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}

// bits yields booleans, which are packed into runs of bytes from the top bit down.
type bits struct {
	bytes *runs[byte]
	// current has left unread bits, at its top.
	current byte
	left    int
	packed  []byte
}

// read fills dst with whether each bit equals the lowest of want, and returns how many do.
func (b *bits) read(dst []bool, want byte) int {
	b.packed = sized(b.packed, (max(len(dst)-b.left, 0)+7)/8)
	b.bytes.read(b.packed)
	current, left, packed, count := b.current, b.left, b.packed, 0
	for i := range dst {
		if left == 0 {
			current, left, packed = packed[0], 8, packed[1:]
		}
		equal := current>>7 ^ want ^ 1
		dst[i] = equal != 0
		count += int(equal)
		current, left = current<<1, left-1
	}
	b.current, b.left = current, left
	return count
}

func (b *bits) seek(p *positions) {
	b.bytes.seek(p)
	b.left = 0
	var passed [8]bool
	b.read(passed[:p.take(8)], 0)
}

// sized returns n values of any content, in the memory of s if it has room.
func sized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}

// signedness says whether a stream's integers are zigzag encoded.
type signedness bool

const (
	signed   signedness = true
	unsigned signedness = false
)

func (sign signedness) value(stored uint64) int64 {
	if sign {
		return protowire.DecodeZigZag(stored)
	}
	return int64(stored)
}

// decodeV1 reads a run in version 1 of the integer encoding: literals, or a start and a step.
func (sign signedness) decodeV1(s *stream, dst []int64) int {
	header := int(int8(s.readByte()))
	if header < 0 {
		for i := range -header {
			dst[i] = sign.value(s.varint())
		}
		return -header
	}
	step := int64(int8(s.readByte()))
	progression(dst[:header+3], sign.value(s.varint()), step)
	return header + 3
}

func progression(dst []int64, value, step int64) {
	for i := range dst {
		dst[i] = value
		value += step
	}
}

// The kinds of run in version 2 of the integer encoding.
const (
	shortRepeatRun = iota
	directRun
	patchedBaseRun
	deltaRun
)

// bitWidths decodes the five bits that give a width.
var bitWidths = [32]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64}

func (sign signedness) decodeV2(s *stream, dst []int64) int {
	header := s.readByte()
	if header>>6 == shortRepeatRun {
		n := int(header&7) + 3
		fill(dst[:n], sign.value(bigEndian(s.take(int(header>>3&7)+1))))
		return n
	}
	dst = dst[:(int(header&1)<<8|int(s.readByte()))+1]
	widthCode := header >> 1 & 31
	switch header >> 6 {
	case directRun:
		unpack(s, dst, bitWidths[widthCode])
		if sign {
			for i, stored := range dst {
				dst[i] = protowire.DecodeZigZag(uint64(stored))
			}
		}
	case patchedBaseRun:
		decodePatched(s, dst, bitWidths[widthCode])
	case deltaRun:
		first := sign.value(s.varint())
		step := signed.value(s.varint())
		if widthCode == 0 || len(dst) < 2 {
			progression(dst, first, step)
		} else {
			decodeDeltas(s, dst, first, step, bitWidths[widthCode])
		}
	}
	return len(dst)
}

// decodeDeltas reads the sizes of the steps after the first, whose direction they share.
func decodeDeltas(s *stream, dst []int64, first, step int64, width int) {
	value, direction := first+step, step>>63|1
	dst[0], dst[1] = first, value
	dst = dst[2:]
	unpack(s, dst, width)
	for i, size := range dst {
		value += direction * size
		dst[i] = value
	}
}

// decodePatched reads offsets from a base, and then the high bits of the few offsets that are wider than the rest.
func decodePatched(s *stream, dst []int64, width int) {
	third, fourth := s.readByte(), s.readByte()
	baseBytes, patchWidth, gapWidth := int(third>>5)+1, bitWidths[third&31], int(fourth>>5)+1
	base := int64(bigEndian(s.take(baseBytes)))
	if negative := int64(1) << (8*baseBytes - 1); base&negative != 0 {
		base = -(base &^ negative)
	}
	unpack(s, dst, width)
	var room [31]int64
	patches := room[:fourth&31]
	code := 0
	for code < len(bitWidths)-1 && bitWidths[code] < patchWidth+gapWidth {
		code++
	}
	unpack(s, patches, bitWidths[code])
	at := uint64(0)
	for _, patch := range patches {
		if at += uint64(patch) >> patchWidth; at >= uint64(len(dst)) {
			s.damaged("a patch lies outside its run")
			return
		}
		dst[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range dst {
		dst[i] += base
	}
}

func bigEndian(data []byte) (value uint64) {
	for _, b := range data {
		value = value<<8 | uint64(b)
	}
	return value
}

// unpack reads integers of one of bitWidths, each of which lies within the eight bytes from its first.
func unpack(s *stream, dst []int64, width int) {
	packed := s.take((len(dst)*width + 7) / 8)
	// Bytes past the end are loaded where they exist, and shifted out.
	packed = packed[:cap(packed)]
	drop, bit, i := uint(64-width)&63, 0, 0
	for ; i < len(dst) && bit>>3+8 <= len(packed); i, bit = i+1, bit+width {
		dst[i] = int64(binary.BigEndian.Uint64(packed[bit>>3:]) << (bit & 7) >> drop)
	}
	for ; i < len(dst); i, bit = i+1, bit+width {
		var word [8]byte
		copy(word[:], packed[bit>>3:])
		dst[i] = int64(binary.BigEndian.Uint64(word[:]) << (bit & 7) >> drop)
	}
}
