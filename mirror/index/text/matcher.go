package text

// A query runs on a segment as a tree of matchers, which pass batches of rows upward to sinks. A sink tells the matcher
// under it what score a row needs in order to be of use, and the matcher passes over the blocks and the rows that
// cannot reach that. A matcher with several clauses takes its rows from one and looks them up in the others.

import (
	"math"
	"sort"
	"sync"
)

// matcher finds the rows of a segment that match a clause, live or not. Every such row scores more than 0.
type matcher interface {
	// search passes out each row that reaches its floor, once and with its score. It may pass other matches too.
	search(out sink)
	// probe sets the scores of a batch of rows, to 0 for those that do not match.
	probe(rows []uint32, scores []float32)
	// bound returns a score that no row from lo to hi exceeds.
	bound(lo, hi uint32) float32
}

// sink takes rows from a matcher.
type sink interface {
	// floor returns a score below which no row from lo to hi is wanted, now or later.
	floor(lo, hi uint32) float32
	// take is given a batch within the range of the last call of floor, and may overwrite it. A batch is from 1 to
	// blockRows rows in ascending order.
	take(rows []uint32, scores []float32)
}

// lastRow ends the range of all rows.
const lastRow = math.MaxUint32

// batch is room for one. scoreVectors knows its layout.
type batch struct {
	rows   [blockRows]uint32
	scores [blockRows]float32
}

// workspace lends memory to the matchers of one segment at a time.
type workspace struct {
	// ranking says that floors rise as good rows are found.
	ranking bool
	batches []*batch
	lent    int
	terms   []termMatcher
	tallies []*tally
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) batch() *batch {
	if w.lent == len(w.batches) {
		w.batches = append(w.batches, new(batch))
	}
	w.lent++
	return w.batches[w.lent-1]
}

// reclaim takes back all that was lent.
func (w *workspace) reclaim() {
	clear(w.terms)
	w.lent, w.terms = 0, w.terms[:0]
}

// keepWhere moves to the front the rows of a batch for which having a score in tested is as wanted, and counts them.
func keepWhere(wanted bool, tested []float32, rows []uint32, scores []float32) (n uint32) {
	for i, score := range tested[:len(rows)] {
		rows[n], scores[n] = rows[i], scores[i]
		n += countIf(score > 0 == wanted)
	}
	return n
}

// keepReaching moves to the front the rows of a batch that match and reach a floor, and counts them.
func keepReaching(floor float32, rows []uint32, scores []float32) (n uint32) {
	floor = max(floor, math.SmallestNonzeroFloat32)
	for i, score := range scores[:len(rows)] {
		rows[n], scores[n] = rows[i], score
		n += countIf(score >= floor)
	}
	return n
}

// splice is a term or a phrase in the pieces of an index, whose matchers know only their own rows.
type splice struct {
	pieces   []*piece
	matchers []matcher
}

func (m *splice) search(out sink) {
	for _, inPiece := range m.matchers {
		inPiece.search(out)
	}
}

func (m *splice) probe(rows []uint32, scores []float32) {
	clear(scores[:len(rows)])
	for i, p := range m.pieces {
		if lo, hi := p.within(rows); lo < hi {
			m.matchers[i].probe(rows[lo:hi], scores[lo:hi])
		}
	}
}

func (m *splice) bound(lo, hi uint32) (most float32) {
	for _, inPiece := range m.matchers {
		most = max(most, inPiece.bound(lo, hi))
	}
	return most
}

// within returns which of some ascending rows are in the piece.
func (p *piece) within(rows []uint32) (lo, hi int) {
	if rows[0] >= p.first && rows[len(rows)-1] < p.end {
		return 0, len(rows)
	}
	return sort.Search(len(rows), func(i int) bool { return rows[i] >= p.first }), sort.Search(len(rows), func(i int) bool { return rows[i] >= p.end })
}
