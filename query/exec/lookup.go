package exec

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/plan"
)

type indexLookup struct {
	*execution
	node   *plan.Lookup
	table  scan.Table
	keys   []int
	passed int // the leading columns of the input, which are yielded too
	out    sink
}

type lookupState struct {
	vectors      []*column.Vector
	present      []uint32
	keys, output assembler
	found        scan.Matches
}

func (e *execution) lookup(n *plan.Lookup, r request, out sink) (err error) {
	_, columns := split(r.columns, []*plan.Column{n.Position})
	l := &indexLookup{execution: e, node: n, passed: len(columns)}
	if l.table, err = e.open(n.Source); err != nil {
		return err
	}
	l.out = e.arrange(append(columns, n.Position), r.columns, out)
	l.keys = includeAll(&columns, n.Keys)
	states := make(local[lookupState], e.workers)
	return e.run(n.Input, request{columns: columns, hints: r.hints}, func(worker int, b *column.Batch) error {
		s := states.get(worker)
		if err := l.find(s, b); err != nil {
			return err
		}
		return l.push(worker, s, b)
	})
}

// find pairs the rows of b with the positions of their matches.
func (l *indexLookup) find(s *lookupState, b *column.Batch) error {
	s.vectors = pick(s.vectors, b, l.keys)
	rows := selection.All(b.Rows)
	if !l.node.NullsEqual && slices.ContainsFunc(s.vectors, (*column.Vector).HasNulls) {
		s.present = selection.Sized(s.present, b.Rows)
		for _, v := range s.vectors {
			rows = selection.Present(v, rows, s.present)
		}
	}
	s.found.Keys, s.found.Positions = s.found.Keys[:0], s.found.Positions[:0]
	if len(rows) == 0 {
		return nil
	}
	s.keys.begin(len(rows))
	s.keys.gather(s.vectors, rows)
	probe := scan.Probe{Index: l.node.Index, Keys: &s.keys.batch, Pick: l.node.Pick, Ranks: l.node.Ranks}
	err := l.table.Lookup(l.ctx, probe, &s.found)
	selection.Pick(rows, s.found.Keys, s.found.Keys)
	return err
}

func (l *indexLookup) push(worker int, s *lookupState, b *column.Batch) error {
	rows, positions := s.found.Keys, column.FromValues(l.node.Position.DataType, s.found.Positions, nil)
	if l.node.Outer {
		rows, positions = withUnmatched(b.Rows, rows, positions)
	}
	step := rowsOfWidth(widest(b.Columns[:l.passed]))
	for lo := 0; lo < len(rows); lo += step {
		hi := min(lo+step, len(rows))
		s.output.begin(hi - lo)
		s.output.gather(b.Columns[:l.passed], rows[lo:hi])
		if hi-lo == len(rows) {
			s.output.add(positions)
		} else {
			s.output.add(positions.Slice(lo, hi))
		}
		if err := cmp.Or(l.out(worker, &s.output.batch), l.check()); err != nil {
			return err
		}
	}
	return nil
}

// withUnmatched adds, in their places and with NULL positions, those of n rows that have no match.
func withUnmatched(n int, rows []uint32, positions *column.Vector) ([]uint32, *column.Vector) {
	all, padded := make([]uint32, 0, max(n, len(rows))), column.New(positions.Type)
	found, next := column.Values[int64](positions), 0
	for row := range uint32(n) {
		if next == len(rows) || rows[next] != row {
			all = append(all, row)
			padded.AppendNull()
		}
		for ; next < len(rows) && rows[next] == row; next++ {
			all = append(all, row)
			column.Append(padded, found[next])
		}
	}
	return all, padded
}
