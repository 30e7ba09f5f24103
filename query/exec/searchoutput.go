package exec

// The rows that a search yields beyond its ranked hits can be as many as the table has. They stay in their selections,
// and become positions a batch at a time.

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

// push pushes what was found for a batch, in full batches. Padding has a score of 0.
func (s *searcher) push(b *queryBatch) error {
	for row, f := range b.found {
		if err := s.add(b.input, row, f.Hits); err != nil {
			return err
		}
		if f.matches != nil {
			if err := s.addSelected(b.input, row, f.matches, f.matches.Len(), f.text); err != nil {
				return err
			}
		}
		if f.padding != nil {
			hits := cmp.Or(f.matches, scan.SelectionOf(f.Positions))
			if err := s.addSelected(b.input, row, f.padding.Minus(hits), int64(f.enough)-hits.Len(), nil); err != nil {
				return err
			}
		}
	}
	return s.flush(b.input)
}

// addSelected adds up to so many rows of a selection, with their scores if text is not nil.
func (s *searcher) addSelected(input *column.Batch, row int, rows *scan.Selection, most int64, text scan.TextSearch) error {
	scores := make([]float32, min(rows.Len(), column.BatchRows))
	for positions := range batchesOf(rows) {
		if most <= 0 {
			break
		}
		n := min(int64(len(positions)), most)
		hits := scan.Hits{Positions: positions[:n], Scores: scores[:n]}
		if most -= n; text != nil && s.node.Score != nil {
			if err := text.Score(s.ctx, hits.Positions, hits.Scores); err != nil {
				return err
			}
		}
		if err := s.add(input, row, hits); err != nil {
			return err
		}
	}
	return nil
}

// add adds hits for a row of the input.
func (s *searcher) add(input *column.Batch, row int, hits scan.Hits) error {
	w := &s.waiting
	w.Positions, w.Scores = append(w.Positions, hits.Positions...), append(w.Scores, hits.Scores...)
	for s.rows = slices.Grow(s.rows, len(hits.Positions)); len(s.rows) < len(w.Positions); {
		s.rows = append(s.rows, uint32(row))
	}
	if len(s.rows) < column.BatchRows {
		return nil
	}
	return s.flush(input)
}

// flush pushes each waiting hit beside its row of the input.
func (s *searcher) flush(input *column.Batch) error {
	all, rows, passed := s.waiting, s.rows, input.Columns[:s.passed]
	s.waiting, s.rows = scan.Hits{Positions: all.Positions[:0], Scores: all.Scores[:0]}, rows[:0]
	for lo, step := 0, rowsOfWidth(widest(passed)); lo < len(rows); lo += step {
		hi := min(lo+step, len(rows))
		if s.output.begin(hi - lo); s.passed > 0 {
			s.output.gather(passed, rows[lo:hi])
		}
		if s.output.add(column.FromValues(s.node.Position.DataType, all.Positions[lo:hi], nil)); s.node.Score != nil {
			s.output.add(column.FromValues(s.node.Score.DataType, all.Scores[lo:hi], nil))
		}
		if err := cmp.Or(s.out(0, &s.output.batch), s.check()); err != nil {
			return err
		}
	}
	return nil
}
