package vector

import (
	"math/rand/v2"

	"github.com/tarndb/tarn/internal/simd"
)

// rotation is an orthogonal map that spreads any vector evenly over its dimensions, at far less cost than a matrix.
// Each round flips signs at random and mixes blocks of dimensions; between rounds, every block is dealt out to all.
// Stored codes depend on it, so it is the same in every process.
type rotation struct {
	factors [3][]float32
}

func newRotation(length int) *rotation {
	r, random := &rotation{}, rand.NewPCG(uint64(length), 1)
	for round := range r.factors {
		r.factors[round] = make([]float32, length)
		for i := range length {
			r.factors[round][i] = (float32(random.Uint64()&1)*2 - 1) / 8
		}
	}
	return r
}

// apply rotates x in place. spare is as long as x.
func (r *rotation) apply(x, spare []float32) {
	simd.Hadamard(x, r.factors[0])
	deal(spare, x)
	simd.Hadamard(spare, r.factors[1])
	deal(x, spare)
	simd.Hadamard(x, r.factors[2])
}

// deal transposes src, as a matrix whose rows are blocks.
func deal(dst, src []float32) {
	blocks := len(src) / simd.HadamardBlock
	for block := range blocks {
		for i, v := range src[block*simd.HadamardBlock:][:simd.HadamardBlock] {
			dst[i*blocks+block] = v
		}
	}
}
