package text

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"unsafe"
)

var errMalformed = errors.New("a full-text index is malformed")

// Verify checks that a search would stay within the index, and within a segment of so many rows. Searches test no bounds,
// so an index that this process did not build must pass first.
func (x *Index) Verify(rows int) error {
	var end uint32
	for i := range x.pieces {
		p := &x.pieces[i]
		if p.first < end || p.first%64 != 0 || p.end <= p.first || int(p.end) > rows || !p.isSound() {
			return errMalformed
		}
		end = p.end
	}
	if end == 0 {
		return errMalformed
	}
	return nil
}

func (p *piece) isSound() bool {
	started, next, previous := make(marks, len(p.entries)/64+1), uint32(1), ""
	for i := range uint32(p.terms) {
		size, n := binary.Uvarint(p.entries[next:])
		if p.starts.uint32(i) != next || n <= 0 || size > uint64(len(p.entries)) || !p.has(uint64(next)+uint64(n)+size) {
			return false
		}
		started.take([]uint32{next}, nil)
		term, offset := p.term(next)
		if next = p.endOfPostings(offset); next == 0 || term <= previous {
			return false
		}
		previous = term
	}
	filled := 0
	for i := range p.slotMask + 1 {
		if entry := p.slots.uint32(i); entry != 0 {
			if filled++; entry >= next || started[entry/64]>>(entry%64)&1 == 0 {
				return false
			}
		}
	}
	return filled == p.terms && p.terms <= int(p.slotMask) && p.slotMask&(p.slotMask+1) == 0
}

// has reports whether an offset is in the entries, before their padding.
func (p *piece) has(offset uint64) bool { return offset <= uint64(len(p.entries)-padding) }

func (p *piece) offsetOf(a address) uint64 {
	return uint64(uintptr(a.pointer) - uintptr(unsafe.Pointer(&p.entries[0])))
}

// endOfPostings returns the offset after those of a term, or 0 if they are malformed.
func (p *piece) endOfPostings(offset uint32) uint32 {
	count, n := binary.Uvarint(p.entries[offset:])
	if n <= 0 || count == 0 || count > uint64(p.end-p.first) {
		return 0
	}
	at := uint64(offset) + uint64(n) + 4
	if count > blockRows {
		at += 12 * ((count + blockRows - 1) / blockRows)
	}
	if isDense(uint32(count), p.end-p.first) {
		at += 12 * uint64(p.words())
	}
	if !p.has(at) {
		return 0
	}
	l := p.postings(offset)
	if !(l.leastCost > 0) || l.dense() && !l.hasSoundBitmap() {
		return 0
	}
	for number := range l.blocks {
		if number > 0 && p.offsetOf(l.body)+uint64(l.offsets.uint32(number)) != at {
			return 0
		}
		if at = l.endOfBlock(number, at); at == 0 {
			return 0
		}
	}
	return uint32(at)
}

func (l *postings) hasSoundBitmap() bool {
	var rank, end uint32
	for i := range l.words() {
		if l.ranks.uint32(i) != rank {
			return false
		}
		if word := l.bitmap.uint64(i); word != 0 {
			rank, end = rank+uint32(bits.OnesCount64(word)), l.first+64*i+uint32(bits.Len64(word))
		}
	}
	return rank == l.count && end <= l.end
}

// endOfBlock returns the offset after the block that is at the given one, or 0 if it is malformed.
func (l *postings) endOfBlock(number uint32, at uint64) uint64 {
	const widest = 31
	size, widths := uint64(min(l.count-number*blockRows, blockRows)), l.entries[at:][:3]
	at += 3 + (size*uint64(widths[0])+7)/8 + ((size+1)*uint64(widths[1])+7)/8
	if max(widths[0], widths[1], widths[2]) > widest || !l.has(at) {
		return 0
	}
	var k block
	var rows [blockRows]uint32
	l.open(number, &k)
	l.unpackRows(&k, &rows)
	next, last := l.span(number)
	sound := last < l.end && (l.blocks == 1 || rows[size-1] == last && l.costs.float32(number) >= l.leastCost)
	for _, row := range rows[:size] {
		sound, next = sound && next <= row && row <= last, row+1
	}
	var repeats uint32
	for i := uint32(0); i <= k.size && k.repeats.width > 0; i++ {
		before := repeats
		repeats = k.repeats.at(i)
		sound = sound && repeats >= before
	}
	if at += ((uint64(repeats)+size)*uint64(widths[2]) + 7) / 8; !sound || !l.has(at) {
		return 0
	}
	return at
}
