package segment

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/column"
)

const sketchBits = 9

// Sketch counts distinct values to within about 5%. It is a HyperLogLog.
type Sketch [1 << sketchBits]uint8

// Merge adds the values that another sketch has seen.
func (s *Sketch) Merge(other *Sketch) {
	for i, rank := range other {
		s[i] = max(s[i], rank)
	}
}

// Estimate returns the number of distinct values.
func (s *Sketch) Estimate() float64 {
	const registers = float64(len(s))
	var sum, empty float64
	for _, rank := range s {
		sum += 1 / float64(uint64(1)<<rank)
		if rank == 0 {
			empty++
		}
	}
	estimate := 0.7213 / (1 + 1.079/registers) * registers * registers / sum
	if estimate < 2.5*registers && empty > 0 {
		return registers * math.Log(registers/empty)
	}
	return estimate
}

// add counts the values of v by their bytes, which is near enough, and much faster than by their meaning.
func (s *Sketch) add(v *column.Vector) {
	if v.Dict != nil {
		v = v.Dict
	}
	switch v.Width() {
	case 0:
		for row := range v.Len() {
			if !v.IsNull(row) {
				s.observe(xxh3.Hash(v.Data[v.Offsets[row]:v.Offsets[row+1]]))
			}
		}
	case 1:
		addWords(s, v.Data, v.Nulls)
	case 4:
		addWords(s, cast[uint32](v.Data), v.Nulls)
	case 8:
		addWords(s, cast[uint64](v.Data), v.Nulls)
	default:
		for row, halves := range cast[[2]uint64](v.Data) {
			if !v.IsNull(row) {
				s.observe(mix(mix(halves[0]) ^ halves[1]))
			}
		}
	}
}

func addWords[T uint8 | uint32 | uint64](s *Sketch, words []T, nulls []bool) {
	for row, word := range words {
		if len(nulls) == 0 || !nulls[row] {
			s.observe(mix(uint64(word)))
		}
	}
}

func (s *Sketch) observe(hash uint64) {
	rank := uint8(bits.TrailingZeros64(hash|1<<(63-sketchBits)) + 1)
	if register := &s[hash>>(64-sketchBits)]; rank > *register {
		*register = rank
	}
}
