package text

// A phrase occurs where its terms, each moved back by its offset in the phrase, lie within slop positions of each
// other. So a word in between costs 1, and two words that change places cost 2. No occurrence of a term serves twice
// at one place of the phrase, and thus a phrase is no more frequent in a row than any of its terms.

import "math"

// phraseMatcher scores the rows of a piece that hold a phrase.
type phraseMatcher struct {
	// terms are rarest first. Each has the weight of the whole phrase, which makes its score a bound on the phrase's.
	terms []*termMatcher
	words []phraseWord
	slop  int64
	out   sink
	least float32 // out's last floor
	room  *batch
}

// phraseWord is one place of a phrase, and how far the positions of its term in a row have been read.
type phraseWord struct {
	term   int
	offset int64
	// repeats is the latest earlier word with the same term, or -1.
	repeats int

	positions packed
	next, end uint32
}

func (m *phraseMatcher) search(out sink) {
	m.out = out
	m.terms[0].search(m)
}

func (m *phraseMatcher) floor(lo, hi uint32) float32 {
	m.least = m.out.floor(lo, hi)
	for _, t := range m.terms[1:] {
		if t.bound(lo, hi) < m.least {
			return math.MaxFloat32
		}
	}
	return m.least
}

func (m *phraseMatcher) take(rows []uint32, scores []float32) {
	if n := m.narrow(m.terms[1:], m.least, rows, scores); n > 0 {
		m.out.take(rows[:n], scores[:n])
	}
}

// narrow keeps the rows that may reach a floor by each of some terms, and then those that do by the phrase.
func (m *phraseMatcher) narrow(terms []*termMatcher, floor float32, rows []uint32, scores []float32) uint32 {
	for _, t := range terms {
		t.probe(rows, scores)
		if rows = rows[:keepReaching(floor*(1-slack), rows, scores)]; len(rows) == 0 {
			return 0
		}
	}
	lead := m.terms[0]
	for i, row := range rows {
		scores[i] = lead.scale.score(lead.weight, m.frequency(row), lead.length(row))
	}
	return keepReaching(floor, rows, scores)
}

func (m *phraseMatcher) probe(rows []uint32, scores []float32) {
	kept, keptScores := m.room.rows[:copy(m.room.rows[:], rows)], m.room.scores[:]
	kept = kept[:m.narrow(m.terms, 0, kept, keptScores)]
	for i, row := range rows {
		if scores[i] = 0; len(kept) > 0 && kept[0] == row {
			scores[i], kept, keptScores = keptScores[0], kept[1:], keptScores[1:]
		}
	}
}

func (m *phraseMatcher) bound(lo, hi uint32) float32 {
	most := float32(math.MaxFloat32)
	for _, t := range m.terms {
		most = min(most, t.bound(lo, hi))
	}
	return most
}

// frequency counts the occurrences of the phrase in a row that holds all its terms.
func (m *phraseMatcher) frequency(row uint32) (count uint32) {
	for i := range m.words {
		w := &m.words[i]
		w.positions, w.next, w.end = m.terms[w.term].positionsIn(row)
	}
	for {
		least, most, hindmost := int64(math.MaxInt64), int64(math.MinInt64), 0
		for i := range m.words {
			w := &m.words[i]
			if w.repeats >= 0 {
				w.next = max(w.next, m.words[w.repeats].next+1)
			}
			if w.next >= w.end {
				return count
			}
			start := int64(w.positions.at(w.next)) - w.offset
			if most = max(most, start); start < least {
				least, hindmost = start, i
			}
		}
		if most-least > m.slop {
			w := &m.words[hindmost]
			for w.next++; w.next < w.end && int64(w.positions.at(w.next))-w.offset < most-m.slop; {
				w.next++
			}
			continue
		}
		count++
		for i := range m.words {
			m.words[i].next++
		}
	}
}

// positionsIn returns those of the term in a row that holds it.
func (l *postings) positionsIn(row uint32) (all packed, lo, hi uint32) {
	var k block
	if l.dense() {
		ordinal, _ := l.rank(row)
		l.open(ordinal/blockRows, &k)
		return k.positions(ordinal % blockRows)
	}
	l.open(l.blockOf(row, 0), &k)
	at, _ := k.search(row)
	return k.positions(at)
}
