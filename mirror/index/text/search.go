package text

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/rowset"
)

// Part is the rows that a table has in one segment.
type Part struct {
	// Segment is the upper bits of the rows' positions.
	Segment uint64
	// Indexes has one for each of the query's Columns. Every live row was added to each.
	Indexes []*Index
	Live    rowset.Set
}

// end returns a number that is greater than that of any row in the part's indexes.
func (p *Part) end() (end int) {
	for _, x := range p.Indexes {
		end = max(end, int(x.pieces[len(x.pieces)-1].end))
	}
	return end
}

// table is what a query is weighed against.
type table struct {
	ctx   context.Context
	parts []Part
	rows  int
	// meanLengths are by column, and censuses by column and then part.
	meanLengths []float32
	censuses    []*census
	// surveyed is nil unless the parts are only a sample of the table. Then it has how many rows hold each term.
	surveyed   map[string]int
	expansions int
}

// find looks a term up in every part.
func (t *table) find(column int, term string) *weighedTerm {
	found := &weighedTerm{meanLength: t.meanLengths[column]}
	for part, p := range t.parts {
		x := p.Indexes[column]
		for i := range x.pieces {
			if offset := x.pieces[i].find(term); offset != 0 {
				found.lists = append(slices.Grow(found.lists, len(t.parts)-part), partPostings{part, x.pieces[i].postings(offset)})
				found.holding += t.censuses[column*len(t.parts)+part].holding(&found.lists[len(found.lists)-1].postings)
			}
		}
	}
	if t.surveyed != nil {
		found.holding = t.surveyed[term]
	}
	found.weight = weightOf(found.holding, t.rows)
	return found
}

// Search is a query of one table. It implements scan.TextSearch.
type Search struct {
	table
	root weighed // nil if no row matches
}

// Search weighs the query against a table, whose parts each have some live rows.
func (q *Query) Search(ctx context.Context, parts []Part) (_ *Search, err error) {
	s := &Search{table: table{ctx: ctx, parts: parts, censuses: make([]*census, 0, len(q.Columns)*len(parts))}}
	for _, p := range parts {
		s.rows += p.Live.Len()
	}
	for column := range q.Columns {
		tokens := 0
		for _, p := range parts {
			c := p.Indexes[column].censusOf(p.Live)
			if s.censuses = append(s.censuses, c); c == nil {
				tokens += p.Indexes[column].tokens
			} else {
				tokens += c.tokens
			}
		}
		s.meanLengths = append(s.meanLengths, meanLength(tokens, s.rows))
	}
	s.root, err = weigh(q.root, &s.table)
	return s, err
}

// eachMatcher visits the matcher of each part that has one.
func (s *Search) eachMatcher(ranking bool, visit func(*Part, matcher) error) error {
	for part := range s.parts {
		if err := s.withMatcher(part, ranking, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Search) withMatcher(part int, ranking bool, visit func(*Part, matcher) error) (err error) {
	if s.root == nil {
		return nil
	}
	w := workspaces.Get().(*workspace)
	w.ranking = ranking
	if m := s.root.matcher(w, part); m != nil {
		err = visit(&s.parts[part], m)
	}
	w.reclaim()
	workspaces.Put(w)
	return err
}

// Matches returns the rows whose score is above 0.
func (s *Search) Matches(ctx context.Context) (*scan.Selection, error) {
	rows := map[uint64]*roaring.Bitmap{}
	err := s.eachMatcher(false, func(p *Part, m matcher) error {
		found := make(marks, (p.end()+63)/64)
		found.mark(m)
		for i, live := range p.Live.Words(p.end()) {
			found[i] &= live
		}
		rows[p.Segment] = roaring.FromDense(found, false)
		return ctx.Err()
	})
	return scan.NewSelection(rows), err
}

// marks is a sink that notes which rows it was given.
type marks []uint64

func (marks) floor(uint32, uint32) float32 { return 0 }

func (words marks) take(rows []uint32, _ []float32) {
	for _, row := range rows {
		words[row/64] |= 1 << (row % 64)
	}
}

// mark notes the rows of a matcher. It spares the scoring, and the care that a row comes once, where it can.
func (words marks) mark(m matcher) {
	switch m := m.(type) {
	case *tallyMatcher:
		words.mark(&m.booleanMatcher)
		return
	case *booleanMatcher:
		if m.required == 0 && len(m.excluded) == 0 {
			for _, clause := range m.clauses {
				words.mark(clause)
			}
			return
		}
	case *termMatcher:
		if m.dense() {
			for i := range m.words() {
				words[m.first/64+i] |= m.bitmap.uint64(i)
			}
			return
		}
	}
	m.search(words)
}

// Score sets the score of the row at each position.
func (s *Search) Score(ctx context.Context, positions []int64, scores []float32) error {
	clear(scores[:len(positions)])
	order := make([]int32, len(positions))
	for i := range order {
		order[i] = int32(i)
	}
	if !slices.IsSorted(positions) {
		slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(positions[a], positions[b]) })
	}
	for len(order) > 0 {
		segment, n := uint64(positions[order[0]])>>scan.RowBits, 1
		for n < len(order) && uint64(positions[order[n]])>>scan.RowBits == segment {
			n++
		}
		if part := slices.IndexFunc(s.parts, func(p Part) bool { return p.Segment == segment }); part >= 0 {
			err := s.withMatcher(part, false, func(_ *Part, m matcher) error {
				probeAt(m, positions, order[:n], scores)
				return ctx.Err()
			})
			if err != nil {
				return err
			}
		}
		order = order[n:]
	}
	return nil
}

// probeAt scores the chosen positions, which ascend but may repeat.
func probeAt(m matcher, positions []int64, chosen []int32, scores []float32) {
	room := new(batch)
	var slots [blockRows]int
	for some := range slices.Chunk(chosen, blockRows) {
		rows := room.rows[:0]
		for i, at := range some {
			if i == 0 || positions[at] != positions[some[i-1]] {
				rows = append(rows, uint32(positions[at])&(1<<scan.RowBits-1))
			}
			slots[i] = len(rows) - 1
		}
		m.probe(rows, room.scores[:])
		for i, at := range some {
			scores[at] = room.scores[slots[i]]
		}
	}
}
