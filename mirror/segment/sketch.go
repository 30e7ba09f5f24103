package segment

import (
	"math"
	"math/bits"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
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

// add counts the values of v. Numerics of one scale count by their coefficients, which is much the faster.
func (s *Sketch) add(v *column.Vector) {
	switch {
	case v.Dict != nil:
		v = v.Dict
	case v.IsScaled():
		v = column.FromValues(types.Int8.Type(), column.Values[int64](v), v.Nulls)
	}
	var (
		buffer [512]uint64
		part   column.Vector
	)
	for lo := 0; lo < v.Len(); lo += len(buffer) {
		hashes := buffer[:min(len(buffer), v.Len()-lo)]
		clear(hashes)
		part.SetSlice(v, lo, lo+len(hashes))
		Hash(hashes, &part)
		for i, hash := range hashes {
			rank := uint8(bits.TrailingZeros64(hash|1<<(63-sketchBits)) + 1)
			if register := &s[hash>>(64-sketchBits)]; rank > *register && !part.IsNull(i) {
				*register = rank
			}
		}
	}
}
