package text

// A boolean clause scores the sum of those of its clauses that match. With required clauses, its rows come from the
// rarest. Without, each clause in turn, weightiest first, leads for the rows that no earlier one matches. What the later
// clauses can add shrinks with every turn while the floor rises, so common terms seldom lead for more than a few blocks.

import (
	"math"
	"math/bits"
)

type booleanMatcher struct {
	// clauses are added in this order. The first of them are required.
	clauses  []matcher
	required int
	excluded []matcher
	room     *batch

	// These describe the turn of one lead.
	out  sink
	lead int
	// needs has for each later clause the score that a row needs before that one is added, and then out's floor.
	needs []float32
}

func (m *booleanMatcher) search(out sink) {
	m.out, m.needs = out, make([]float32, len(m.clauses)+1)
	for m.lead = range m.clauses {
		if m.lead == 0 || m.required == 0 {
			m.clauses[m.lead].search(m)
		}
	}
}

func (m *booleanMatcher) floor(lo, hi uint32) float32 {
	need := m.out.floor(lo, hi)
	if need <= 0 {
		clear(m.needs)
		return 0
	}
	m.needs[len(m.clauses)] = need
	need *= 1 - slack
	for i := len(m.clauses) - 1; i > m.lead; i-- {
		need -= m.clauses[i].bound(lo, hi)
		m.needs[i] = need
	}
	return need
}

func (m *booleanMatcher) take(rows []uint32, scores []float32) {
	added := m.room.scores[:]
	for i := m.lead + 1; i < len(m.clauses); i++ {
		m.clauses[i].probe(rows, added)
		addScores(scores[:len(rows)], added, i < m.required)
		if rows = rows[:keepReaching(m.needs[i+1], rows, scores)]; len(rows) == 0 {
			return
		}
	}
	for _, unwanted := range [][]matcher{m.clauses[:m.lead], m.excluded} {
		for _, clause := range unwanted {
			clause.probe(rows, added)
			if rows = rows[:keepWhere(false, added, rows, scores)]; len(rows) == 0 {
				return
			}
		}
	}
	m.out.take(rows, scores[:len(rows)])
}

// addScores makes a sum less than 0 for good where a required clause does not match.
func addScores(sums, added []float32, required bool) {
	penalties := [2]float32{}
	if required {
		penalties[1] = float32(math.Inf(-1))
	}
	for i, score := range added[:len(sums)] {
		sums[i] += score + penalties[countIf(score <= 0)%2]
	}
}

func (m *booleanMatcher) probe(rows []uint32, scores []float32) {
	scores = scores[:len(rows)]
	clear(scores)
	added := m.room.scores[:]
	for i, clause := range m.clauses {
		clause.probe(rows, added)
		addScores(scores, added, i < m.required)
	}
	for _, clause := range m.excluded {
		clause.probe(rows, added)
		for i := range scores {
			if added[i] > 0 {
				scores[i] = 0
			}
		}
	}
	for i, score := range scores {
		scores[i] = max(score, 0)
	}
}

func (m *booleanMatcher) bound(lo, hi uint32) (most float32) {
	for _, clause := range m.clauses {
		most += clause.bound(lo, hi)
	}
	return most
}

// tallyMatcher is a boolean clause of many alternatives, for which looking each row up in every one would cost too
// much. It adds up all their scores by row.
type tallyMatcher struct {
	booleanMatcher
	workspace *workspace
	rows      int
}

// tally is all zeros between uses.
type tally struct {
	scores  []float32
	touched []uint64
}

func (*tally) floor(uint32, uint32) float32 { return 0 }

func (t *tally) take(rows []uint32, scores []float32) {
	for i, row := range rows {
		t.scores[row] += scores[i]
		t.touched[row/64] |= 1 << (row % 64)
	}
}

func (w *workspace) takeTally(rows int) *tally {
	t := new(tally)
	if n := len(w.tallies); n > 0 {
		t, w.tallies = w.tallies[n-1], w.tallies[:n-1]
	}
	if len(t.scores) < rows {
		*t = tally{make([]float32, rows), make([]uint64, (rows+63)/64)}
	}
	return t
}

func (m *tallyMatcher) search(out sink) {
	if m.bound(0, lastRow) < out.floor(0, lastRow) {
		return
	}
	t := m.workspace.takeTally(m.rows)
	for _, clause := range m.clauses {
		clause.search(t)
	}
	rows, scores := m.room.rows[:0], m.room.scores[:0]
	flush := func() {
		if n := keepReaching(out.floor(rows[0], rows[len(rows)-1]), rows, scores); n > 0 {
			out.take(rows[:n], scores[:n])
		}
		rows, scores = rows[:0], scores[:0]
	}
	for at, word := range t.touched[:(m.rows+63)/64] {
		for t.touched[at] = 0; word != 0; word &= word - 1 {
			row := at*64 + bits.TrailingZeros64(word)
			rows, scores, t.scores[row] = append(rows, uint32(row)), append(scores, t.scores[row]), 0
			if len(rows) == blockRows {
				flush()
			}
		}
	}
	if len(rows) > 0 {
		flush()
	}
	m.workspace.tallies = append(m.workspace.tallies, t)
}

// demotion is a clause whose score is multiplied by a factor of at most 1 in the rows that match another.
type demotion struct {
	matcher
	negative matcher
	factor   float32
	room     *batch
	sink
}

func (m *demotion) search(out sink) {
	m.sink = out
	m.matcher.search(m)
}

func (m *demotion) take(rows []uint32, scores []float32) {
	m.demote(rows, scores)
	m.sink.take(rows, scores)
}

func (m *demotion) probe(rows []uint32, scores []float32) {
	m.matcher.probe(rows, scores)
	m.demote(rows, scores)
}

func (m *demotion) demote(rows []uint32, scores []float32) {
	m.negative.probe(rows, m.room.scores[:])
	for i := range rows {
		if m.room.scores[i] > 0 && scores[i] > 0 {
			scores[i] = max(scores[i]*m.factor, math.SmallestNonzeroFloat32)
		}
	}
}
