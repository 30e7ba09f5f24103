package text

import (
	"math"
	"math/bits"
)

// termMatcher scores the rows of a piece that hold a term.
type termMatcher struct {
	*postings
	workspace *workspace
	weight    float32
	scale     scale
	// discount turns a stored cost into one that holds under the table's mean length.
	discount float32
	most     float32
	room     *batch
}

func (w *workspace) term(l *postings, weight, meanLength float32) *termMatcher {
	w.terms = append(w.terms, termMatcher{
		postings: l, workspace: w, weight: weight, scale: scaleOf(meanLength), discount: min(1, l.meanLength/meanLength),
	})
	m := &w.terms[len(w.terms)-1]
	m.most = m.boundOf(l.leastCost)
	return m
}

func (m *termMatcher) boundOf(cost float32) float32 {
	return m.weight * (1 + slack) / (1 + cost*m.discount)
}

// costLimit returns the greatest cost of a block that may reach a floor.
func (m *termMatcher) costLimit(floor float32) float32 {
	if floor <= 0 {
		return math.MaxFloat32
	}
	return (m.weight*(1+slack)/floor - 1) / m.discount
}

// seedBlocks is how many of its best blocks a term reads first, so that the floor soon rules out the others.
const seedBlocks = 8

func (m *termMatcher) search(out sink) {
	limit := m.costLimit(out.floor(0, lastRow))
	if m.leastCost > limit {
		return
	}
	if m.room == nil {
		m.room = m.workspace.batch()
	}
	var seeded float32
	if m.workspace.ranking && m.blocks > 2*seedBlocks {
		seeded = m.seedCost()
		limit = m.searchBlocks(out, 0, seeded, limit)
	}
	m.searchBlocks(out, seeded, math.MaxFloat32, limit)
}

// seedCost returns the greatest cost among the best blocks.
func (m *termMatcher) seedCost() float32 {
	var best [seedBlocks]float32
	for i := range best {
		best[i] = math.MaxFloat32
	}
	for number := range m.blocks {
		if cost := m.costs.float32(number); cost < best[seedBlocks-1] {
			at := seedBlocks - 1
			for ; at > 0 && best[at-1] > cost; at-- {
				best[at] = best[at-1]
			}
			best[at] = cost
		}
	}
	return best[seedBlocks-1]
}

// searchBlocks reads the blocks whose cost is over above, and within both upTo and a limit that it keeps up to date.
func (m *termMatcher) searchBlocks(out sink, above, upTo, limit float32) float32 {
	var k block
	for number := range m.blocks {
		cost := m.costs.float32(number)
		if cost > limit || cost > upTo || cost <= above {
			continue
		}
		floor := out.floor(m.span(number))
		if m.boundOf(cost) < floor {
			continue
		}
		m.open(number, &k)
		if n := m.scoreBlock(&k, floor, m.room); n > 0 {
			out.take(m.room.rows[:n], m.room.scores[:n])
			limit = m.costLimit(out.floor(0, lastRow))
		}
	}
	return limit
}

// scoreBlock writes the rows of a block that reach a floor, and counts them.
func (m *termMatcher) scoreBlock(k *block, floor float32, to *batch) (n uint32) {
	m.unpackRows(k, &to.rows)
	if k.size == blockRows && k.repeats.fitsVectors() {
		var repeats [blockRows + 8]uint32
		unpackVectors(k.repeats.address, k.repeats.width, 0, &repeats[0], len(repeats))
		for kept := scoreVectors(to, &repeats[0], m.lengths, m.first, m.weight, m.scale, leastNorm, floor); kept != 0; kept &= kept - 1 {
			i := bits.TrailingZeros64(kept) % blockRows
			to.rows[n%blockRows], to.scores[n%blockRows] = to.rows[i], to.scores[i]
			n++
		}
		return n
	}
	lengths, first, repeats, weight, scale := m.lengths, m.first, k.repeats, m.weight, m.scale
	var before uint32
	for i := range k.size {
		row, after := to.rows[i%blockRows], repeats.at(i+1)
		score := scale.score(weight, after-before+1, lengths.uint16(row-first))
		to.rows[n%blockRows], to.scores[n%blockRows], before = row, score, after
		n += countIf(score >= floor)
	}
	return n
}

func (m *termMatcher) probe(rows []uint32, scores []float32) {
	clear(scores[:len(rows)])
	lo, hi := m.within(rows)
	rows, scores = rows[lo:hi], scores[lo:hi]
	var places, ordinals [blockRows]uint32
	var k block
	opened := uint32(math.MaxUint32)
	for i := range m.locate(rows, &places, &ordinals) {
		place, ordinal := places[i%blockRows], ordinals[i%blockRows]
		if number := ordinal / blockRows; number != opened {
			m.open(number, &k)
			opened = number
		}
		scores[place] = m.scale.score(m.weight, k.frequency(ordinal%blockRows), m.length(rows[place]))
	}
}

// boundedBlocks is the most blocks that a bound is worth reading the costs of.
const boundedBlocks = 8

func (m *termMatcher) bound(lo, hi uint32) float32 {
	switch {
	case lo >= m.end || hi < m.first:
		return 0
	case m.blocks == 1 || uint64(hi-lo)*uint64(m.blocks) > boundedBlocks*uint64(m.end-m.first):
		return m.most
	}
	var number uint32
	if m.dense() {
		rank, _ := m.rank(max(lo, m.first))
		number = min(rank/blockRows, m.blocks-1)
	} else {
		number = m.blockOf(lo, 0)
	}
	cost := m.costs.float32(number)
	for ; number+1 < m.blocks && m.lasts.uint32(number) < hi; number++ {
		if next := m.costs.float32(number + 1); next < cost {
			cost = next
		}
	}
	return m.boundOf(cost)
}
