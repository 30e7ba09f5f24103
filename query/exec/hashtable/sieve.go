package hashtable

import (
	"math/bits"
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
)

// Sieve passes every value of a vector, and few others. It is a bitmap for integers that lie close
// together, and otherwise a Bloom filter that reads one word for a value. It is safe for concurrent use.
type Sieve struct {
	// Least and Greatest have one row each. They are nil unless the values are integers.
	Least, Greatest *column.Vector

	exact *bitmap
	bloom slots
}

// Sieve returns a sieve for key column k, which is to be shown about the given number of rows.
func (x *Index) Sieve(k int, shown int64) *Sieve {
	v := x.keys[k]
	s := &Sieve{exact: x.dense}
	if isInteger(v) {
		least, greatest := extremes(v)
		s.Least, s.Greatest = column.Of(v.Type, least), column.Of(v.Type, greatest)
		if v.Width() == 4 {
			s.Least, s.Greatest = column.Of(v.Type, int32(least)), column.Of(v.Type, int32(greatest))
		}
	}
	if s.exact != nil {
		return s
	}
	rows := selection.Present(v, selection.All(v.Len()), make([]uint32, len(v.Nulls)))
	if s.exact = newBitmap(v, rows, max(len(rows)/2, int(min(shown/16, 1<<18)))); s.exact != nil {
		return s
	}
	size := bits.Len(uint(max(len(rows)/4, int(min(shown/64, 1<<10)))))
	s.bloom = slots{words: make([]uint64, 2<<size), shift: uint8(63 - size)}
	var hasher Hasher
	for part := range slices.Chunk(rows, column.BatchRows) {
		for _, hash := range hasher.Hash([]*column.Vector{v}, part) {
			s.bloom.words[s.bloom.home(hash)] |= bloomBits(hash)
		}
	}
	return s
}

func bloomBits(hash uint64) uint64 { return 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63) }

// Select returns the listed rows of v that pass, in out. Integers need not have the sieve's own width.
func (s *Sieve) Select(hasher *Hasher, v *column.Vector, rows, out []uint32) []uint32 {
	rows = selection.Present(v, rows, out)
	if s.exact != nil {
		return s.exact.members(v, rows, out)
	}
	out = out[:len(rows)]
	bloom, kept := s.bloom, 0
	for i, hash := range hasher.Hash([]*column.Vector{v}, rows) {
		out[kept] = rows[i]
		kept += branchless.Bit(bloomBits(hash)&^bloom.words[bloom.home(hash)] == 0)
	}
	return out[:kept]
}
