package vector

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/column"
)

// eachBatch passes to visit, in ascending order, the live rows lo to hi of a view that are in the filter's selection.
func (s *searcher) eachBatch(ctx context.Context, v *view, lo, hi int, visit func(rows []uint32) error) error {
	if lo >= hi {
		return nil
	}
	emit := func(rows []uint32) error {
		from, _ := slices.BinarySearch(rows, uint32(lo))
		to, _ := slices.BinarySearch(rows, uint32(hi))
		if err := ctx.Err(); err != nil || from == to {
			return err
		}
		return visit(rows[from:to])
	}
	s.rows = resize(s.rows, column.BatchRows)
	if s.filter.Rows == nil {
		for granule := lo / column.BatchRows; granule*column.BatchRows < hi; granule++ {
			if err := emit(v.Live.AppendIn(s.rows[:0], granule, uint32(granule*column.BatchRows))); err != nil {
				return err
			}
		}
		return nil
	}
	whole := v.Live.Len() == v.Segment.Rows()
	for selected := s.filter.Rows.Rows(v.Serial).ManyIterator(); ; {
		rows := s.rows[:selected.NextMany(s.rows)]
		if len(rows) == 0 {
			return nil
		}
		if !whole {
			rows = slices.DeleteFunc(rows, func(row uint32) bool { return !v.Live.Has(row) })
		}
		if err := emit(rows); err != nil {
			return err
		}
	}
}

// rankUnmapped ranks the rows that have no node, or else all rows, by their full vectors.
func (s *searcher) rankUnmapped(ctx context.Context, all bool) error {
	for i := range s.views {
		v, from := &s.views[i], 0
		if !all {
			from, s.candidates = len(v.nodes), s.candidates[:0]
			for _, row := range v.loose {
				s.admit(0, positionOf(v.Serial, row))
			}
			if err := s.rankPassing(); err != nil {
				return err
			}
		}
		err := s.eachBatch(ctx, v, from, v.Segment.Rows(), func(rows []uint32) error {
			s.candidates = s.candidates[:0]
			for _, row := range rows {
				s.candidates = append(s.candidates, candidate{view: int32(i), row: row})
			}
			return s.rankPassing()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *searcher) rankPassing() error {
	passed, err := s.test(s.candidates)
	for wave := range slices.Chunk(passed, waveSize) {
		err = cmp.Or(err, s.rank(wave))
	}
	return err
}

// scan scores the code of every mapped row in the filter's selection, and ranks those that might be among the best.
func (s *searcher) scan(ctx context.Context) error {
	s.candidates = s.candidates[:0]
	// k rows are sure to be within bound, and no row whose score is above cut can be.
	bound, cut, crowd := infinity, infinity, 2*s.k+32
	for i := range s.views {
		v := &s.views[i]
		err := s.eachBatch(ctx, v, 0, len(v.nodes), func(rows []uint32) error {
			rows = s.scoreRows(v, rows)
			for j, score := range s.estimates {
				if score > cut || s.least(leadOf(score, s.batch[j]), scanMargin) > bound {
					continue
				}
				if s.candidates = append(s.candidates, candidate{leadOf(score, s.batch[j]), int32(i), rows[j]}); len(s.candidates) >= crowd {
					bound = min(bound, s.thin())
					cut = bound + scanMargin*s.deviation(max(s.reach, abs(bound)), s.nodes.worst)
					crowd = max(crowd, 2*len(s.candidates))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.sortCandidates()
	return s.rankCandidates(scanMargin)
}

// scoreRows returns those of the rows that have nodes, and sets batch to the nodes and estimates to their scores.
func (s *searcher) scoreRows(v *view, rows []uint32) []uint32 {
	nodes, n := resize(s.batch, len(rows)), 0
	for _, row := range rows {
		node := v.nodes[row]
		if nodes[n], rows[n] = node, row; node < loose && node != s.avoided {
			n++
		}
	}
	s.batch, s.estimates = nodes[:n], resize(s.estimates, n)
	s.score(s.estimates, s.batch)
	return rows[:n]
}

func (s *searcher) sortCandidates() {
	slices.SortFunc(s.candidates, func(a, b candidate) int { return cmp.Compare(a.lead, b.lead) })
}

// thin drops the candidates that k others are sure to beat, and returns a distance that those k are within.
func (s *searcher) thin() float32 {
	s.sortCandidates()
	bound := -infinity
	for _, c := range s.candidates[:s.k] {
		bound = max(bound, s.least(c.lead, -scanMargin))
	}
	kept := s.candidates[:s.k]
	for _, c := range s.candidates[s.k:] {
		// Of the rows that share a vector, k are as good as all.
		if s.least(c.lead, scanMargin) <= bound && c.lead != kept[len(kept)-s.k].lead {
			kept = append(kept, c)
		}
	}
	s.candidates = kept
	return bound
}
