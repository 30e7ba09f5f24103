package vector

import (
	"cmp"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/simd"
)

// ranking keeps the k rows that are nearest to a query by their full vectors.
type ranking struct {
	reader rowReader
	query  []float32
	// factor is what the query was multiplied by for its probe.
	factor float64
	k      int
	// best is a heap once it is full, with the farthest row first.
	best []hit
}

type hit struct {
	distance float64
	position int64
}

func (a hit) compare(b hit) int {
	return cmp.Or(cmp.Compare(a.distance, b.distance), cmp.Compare(a.position, b.position))
}

// distance returns the exact value of what codes estimate. It is not finite for a row that no search returns.
func (r *ranking) distance(x []float32) float64 {
	switch r.reader.config.Metric {
	case Cosine:
		return 2 - 2*simd.Cosine(r.query, x)
	case InnerProduct:
		product := float64(simd.Dot(r.query, x))
		if !finite(product) {
			product = simd.WideDot(r.query, x)
		}
		return -2 * r.factor * product
	}
	square := float64(simd.SquaredL2(r.query, x))
	if !finite(square) {
		square = simd.WideDot(x, x) - 2*simd.WideDot(r.query, x) + simd.WideDot(r.query, r.query)
	}
	return square
}

// limit returns the distance that a row must not exceed in order to be kept.
func (r *ranking) limit() float64 {
	if len(r.best) < r.k {
		return math.MaxFloat64
	}
	return r.best[0].distance
}

func (r *ranking) keep(h hit) {
	if len(r.best) < r.k {
		if r.best = append(r.best, h); len(r.best) == r.k {
			slices.SortFunc(r.best, func(a, b hit) int { return b.compare(a) })
		}
		return
	}
	if h.compare(r.best[0]) > 0 {
		return
	}
	at := 0
	for child := 1; child < r.k; at, child = child, 2*child+1 {
		if child+1 < r.k && r.best[child+1].compare(r.best[child]) > 0 {
			child++
		}
		if h.compare(r.best[child]) > 0 {
			break
		}
		r.best[at] = r.best[child]
	}
	r.best[at] = h
}

// hits returns the first k rows.
func (r *ranking) hits(k int) scan.Hits {
	slices.SortFunc(r.best, hit.compare)
	k = min(k, len(r.best))
	hits := scan.Hits{Positions: make([]int64, k), Scores: make([]float32, k)}
	for i, h := range r.best[:k] {
		hits.Positions[i], hits.Scores[i] = h.position, float32(h.distance/2)
	}
	return hits
}

// waveSize is how many full vectors are on their way from memory at once.
const waveSize = 8

// rank reads the vectors of up to waveSize candidates, and keeps those that are near enough.
func (s *searcher) rank(wave []candidate) (err error) {
	const head = 128 // values, after which the processor sees that the rest is wanted
	var vectors [waveSize][]float32
	for i, c := range wave {
		if vectors[i], err = s.reader.read(s.views[c.view].Segment, c.row); err != nil {
			return err
		}
	}
	for _, x := range vectors[:len(wave)] {
		simd.Prefetch(x[:min(len(x), head)])
	}
	for i, c := range wave {
		if vectors[i] == nil {
			continue
		}
		if distance := s.distance(vectors[i]); finite(distance) && distance <= s.limit() {
			s.keep(hit{distance, positionOf(s.views[c.view].Serial, c.row)})
		}
	}
	return nil
}

// least returns a lead's score less so many of its standard deviations.
func (s *searcher) least(l lead, margin float32) float32 {
	return l.score() - margin*s.deviation(l.score(), s.nodes.errorOf(l.node()))
}

// rankCandidates ranks those of the candidates, which are in order, that might be kept.
func (s *searcher) rankCandidates(margin float32) error {
	wave := make([]candidate, 0, waveSize)
	for _, c := range s.candidates {
		if float64(s.least(c.lead, margin)) > s.limit() {
			continue
		}
		if wave = append(wave, c); len(wave) == waveSize || len(s.best) < s.k && len(s.best)+len(wave) == s.k {
			if err := s.rank(wave); err != nil {
				return err
			}
			wave = wave[:0]
		}
	}
	return s.rank(wave)
}
