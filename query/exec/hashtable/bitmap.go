package hashtable

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

// bitmap is a set of integers that lie close together. With ranks it is a perfect hash: the rank of a
// member is the number of lesser ones.
type bitmap struct {
	least int64
	words []uint64
	ranks []uint32 // the members before each word
}

func isInteger(v *column.Vector) bool {
	return v.Type.Layout() == types.LayoutInt32 || v.Type.Layout() == types.LayoutInt64
}

// newBitmap returns the set of the listed rows, none of them NULL, or nil if it takes more than mostWords.
func newBitmap(v *column.Vector, rows []uint32, mostWords int) *bitmap {
	if !isInteger(v) || len(rows) == 0 {
		return nil
	}
	least, greatest := extremes(v)
	last := uint64(greatest-least) / 64
	if last >= uint64(mostWords) {
		return nil
	}
	b := &bitmap{least: least, words: make([]uint64, last+1)}
	if v.Width() == 4 {
		setBits(b, column.Values[int32](v), rows)
	} else {
		setBits(b, column.Values[int64](v), rows)
	}
	return b
}

func setBits[T integer](b *bitmap, values []T, rows []uint32) {
	for _, row := range rows {
		bit := uint64(int64(values[row]) - b.least)
		b.words[bit/64] |= 1 << (bit % 64)
	}
}

// count fills ranks, and returns the number of members.
func (b *bitmap) count() int {
	b.ranks = make([]uint32, len(b.words))
	members := 0
	for i, word := range b.words {
		b.ranks[i] = uint32(members)
		members += bits.OnesCount64(word)
	}
	return members
}

// members returns the listed rows, none of them NULL, whose values are in the set.
func (b *bitmap) members(v *column.Vector, rows, out []uint32) []uint32 {
	if v.Width() == 4 {
		return selectMembers(b, column.Values[int32](v), rows, out)
	}
	return selectMembers(b, column.Values[int64](v), rows, out)
}

func selectMembers[T integer](b *bitmap, values []T, rows, out []uint32) []uint32 {
	out = out[:len(rows)]
	words, least, kept := b.words, b.least, 0
	if len(rows) == len(values) {
		for row, x := range values {
			bit := uint64(int64(x) - least)
			if word := bit / 64; word < uint64(len(words)) {
				out[kept] = uint32(row)
				kept += branchless.Bit(words[word]&(1<<(bit%64)) != 0)
			}
		}
		return out[:kept]
	}
	for _, row := range rows {
		bit := uint64(int64(values[row]) - least)
		if word := bit / 64; word < uint64(len(words)) {
			out[kept] = row
			kept += branchless.Bit(words[word]&(1<<(bit%64)) != 0)
		}
	}
	return out[:kept]
}

// rank returns the ranks of listed rows whose values are members.
func (b *bitmap) rank(v *column.Vector, rows, scratch []uint32) []uint32 {
	ranks := selection.Sized(scratch, len(rows))
	if v.Width() == 4 {
		rankMembers(b, column.Values[int32](v), rows, ranks)
	} else {
		rankMembers(b, column.Values[int64](v), rows, ranks)
	}
	return ranks
}

func rankMembers[T integer](b *bitmap, values []T, rows, out []uint32) {
	out = out[:len(rows)]
	words, ranks, least := b.words, b.ranks[:len(b.words)], b.least
	for i, row := range rows {
		bit := uint64(int64(values[row]) - least)
		out[i] = ranks[bit/64] + uint32(bits.OnesCount64(words[bit/64]&(1<<(bit%64)-1)))
	}
}
