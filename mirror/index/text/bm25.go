package text

// A term that n of a table's N rows hold, f times in a row of l tokens, scores
//
//	weight × f / (f + k1 × (1 − b + b × l / mean length))    where weight = (k1 + 1) × ln(1 + (N − n + ½) / (n + ½))
//
// which is weight / (1 + cost) for a cost that does not depend on the term. A block of postings stores its least cost
// under its piece's mean length. Under a mean that is r > 1 times as great, no cost is less than that divided by r.

import "math"

const (
	k1 = 1.2
	b  = 0.75
	// leastNorm is what a row of no tokens adds to the divisor.
	leastNorm = k1 * (1 - b)
	// longestText is the length that longer texts count as.
	longestText = math.MaxUint16
	// slack covers the rounding by which a bound may fall short of a score.
	slack = 1e-4
)

func meanLength(tokens, rows int) float32 {
	return float32(float64(max(tokens, 1)) / float64(max(rows, 1)))
}

func weightOf(holding, rows int) float32 {
	return float32((k1 + 1) * math.Log1p((float64(rows-holding)+0.5)/(float64(holding)+0.5)))
}

// scale is what each token of a row adds to the divisor.
type scale float32

func scaleOf(meanLength float32) scale { return scale(k1 * b / meanLength) }

// norm's conversion keeps the compiler from fusing the operations in some places and not in others.
func (s scale) norm(length uint16) float32 { return float32(float32(s)*float32(length)) + leastNorm }

func (s scale) score(weight float32, frequency uint32, length uint16) float32 {
	f := float32(frequency)
	return weight * f / (f + s.norm(length))
}

func (s scale) cost(frequency uint32, length uint16) float32 {
	return s.norm(length) / float32(frequency)
}
