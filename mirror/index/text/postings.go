package text

// The rows that hold a term are in blocks, each with a running count of occurrences and their positions. A term that
// many rows hold has a bitmap in place of its blocks' rows, with the number of bits before each word.

import (
	"encoding/binary"
	"math"
	"math/bits"
)

const (
	blockRows = 64
	// A term has a bitmap if at least one row in denseShare holds it.
	denseShare = 32
)

// postings reads the rows of a piece that hold one term. A row's ordinal is its place among them.
type postings struct {
	*piece
	offset        uint32 // in the piece's entries
	count, blocks uint32
	leastCost     float32
	// Each block has its least cost, its last row and its offset in body. A lone block has only the cost.
	costs, lasts, offsets address
	bitmap, ranks         address
	body                  address
}

func isDense(count, rows uint32) bool { return count > blockRows && count*denseShare >= rows }

func (p *piece) words() uint32 { return (p.end - p.first + 63) / 64 }

func (p *piece) postings(offset uint32) postings {
	count, n := binary.Uvarint(p.entries[offset:])
	at := addressOf(p.entries).plus(offset + uint32(n))
	l := postings{piece: p, offset: offset, count: uint32(count), blocks: uint32(count+blockRows-1) / blockRows}
	l.leastCost, l.costs, l.body = at.float32(0), at, at.plus(4)
	if l.blocks > 1 {
		l.costs, l.lasts, l.offsets, l.body = l.body, l.body.plus(4*l.blocks), l.body.plus(8*l.blocks), l.body.plus(12*l.blocks)
	}
	if isDense(l.count, p.end-p.first) {
		l.bitmap, l.ranks, l.body = l.body, l.body.plus(8*p.words()), l.body.plus(12*p.words())
	}
	return l
}

func (l *postings) dense() bool { return l.bitmap.pointer != nil }

// block is up to blockRows postings.
type block struct {
	size uint32
	// rows are counted from base.
	base uint32
	rows packed
	// repeats has, before each row and after the last, the occurrences so far that were not the first in their row.
	repeats       packed
	positionWidth uint8
}

// span returns the least and the greatest row that a block may hold.
func (l *postings) span(i uint32) (lo, hi uint32) {
	switch {
	case l.blocks == 1:
		return l.first, l.end - 1
	case i == 0:
		return l.first, l.lasts.uint32(0)
	}
	return l.lasts.uint32(i-1) + 1, l.lasts.uint32(i)
}

func (l *postings) open(i uint32, k *block) {
	at := l.body
	k.size, k.base = min(l.count-i*blockRows, blockRows), l.first
	if i > 0 {
		at, k.base = at.plus(l.offsets.uint32(i)), l.lasts.uint32(i-1)+1
	}
	widths := at.uint32(0)
	k.rows = packedAt(at.plus(3), uint8(widths))
	k.repeats, k.positionWidth = packedAt(k.rows.after(k.size), uint8(widths>>8)), uint8(widths>>16)
}

func (k *block) frequency(i uint32) uint32 { return k.repeats.at(i+1) - k.repeats.at(i) + 1 }

// positions returns those of the block, and which of them belong to its i-th row.
func (k *block) positions(i uint32) (all packed, lo, hi uint32) {
	return packedAt(k.repeats.after(k.size+1), k.positionWidth), k.repeats.at(i) + i, k.repeats.at(i+1) + i + 1
}

// blockOf returns the first block from the given one that may hold the row or a later one, or else the last.
func (l *postings) blockOf(row, from uint32) uint32 {
	n := l.blocks - from
	if n > 4 && l.lasts.uint32(from+3) >= row {
		n = 4
	}
	for n > 1 {
		half := n / 2
		from += half & -countIf(l.lasts.uint32(from+half-1) < row)
		n -= half
	}
	return from
}

// rank returns the number of rows before the given one in a bitmap, and whether it holds that one.
func (l *postings) rank(row uint32) (uint32, bool) {
	at := (row - l.first) / 64
	word := l.bitmap.uint64(at) << (63 - row%64)
	return l.ranks.uint32(at) + uint32(bits.OnesCount64(word<<1)), int64(word) < 0
}

// locate finds some ascending rows of the piece. For each one that holds the term it notes its place among the rows
// and its ordinal. It returns how many do.
func (l *postings) locate(rows []uint32, places, ordinals *[blockRows]uint32) (found uint32) {
	if l.dense() {
		for i, row := range rows {
			ordinal, holds := l.rank(row)
			places[found%blockRows], ordinals[found%blockRows] = uint32(i), ordinal
			found += countIf(holds)
		}
		return found
	}
	var k block
	var held, ranks [blockRows]uint32
	for i, number := 0, uint32(0); i < len(rows) && number < l.blocks; number++ {
		number = l.blockOf(rows[i], number)
		l.open(number, &k)
		end := i
		for _, last := l.span(number); end < len(rows) && rows[end] <= last; {
			end++
		}
		if end-i > 1 && k.rows.fitsVectors() {
			k.unpack(&held)
			rankVectors(&held, &rows[i], end-i, &ranks[i])
			for ; i < end; i++ {
				at := ranks[i%blockRows] % blockRows
				places[found%blockRows], ordinals[found%blockRows] = uint32(i), number*blockRows+at
				found += countIf(held[at] == rows[i])
			}
		}
		for ; i < end; i++ {
			at, holds := k.search(rows[i])
			places[found%blockRows], ordinals[found%blockRows] = uint32(i), number*blockRows+at
			found += countIf(holds)
		}
	}
	return found
}

// unpack writes the rows of a block that has no bitmap, and then a number greater than any row.
func (k *block) unpack(rows *[blockRows]uint32) {
	if k.rows.fitsVectors() {
		unpackVectors(k.rows.address, k.rows.width, k.base, &rows[0], int(k.size+7)&^7)
	} else {
		for i := range k.size {
			rows[i%blockRows] = k.base + k.rows.at(i)
		}
	}
	for i := k.size; i < blockRows; i++ {
		rows[i] = math.MaxInt32
	}
}

func (k *block) search(row uint32) (at uint32, found bool) {
	row -= k.base
	for n := k.size; n > 1; {
		half := n / 2
		at += half & -countIf(k.rows.at(at+half-1) < row)
		n -= half
	}
	return at, k.rows.at(at) == row
}

// unpackRows writes the rows of a block.
func (l *postings) unpackRows(k *block, rows *[blockRows]uint32) {
	if !l.dense() {
		k.unpack(rows)
		return
	}
	at := (k.base - l.first) / 64
	word := l.bitmap.uint64(at) >> (k.base % 64) << (k.base % 64)
	for i := range k.size {
		for word == 0 {
			at++
			word = l.bitmap.uint64(at)
		}
		rows[i%blockRows] = l.first + at*64 + uint32(bits.TrailingZeros64(word))
		word &= word - 1
	}
}
