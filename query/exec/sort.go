package exec

// Each worker sorts what it is given into runs, which spill when memory is short, and the runs are merged.
//
// When only the first k rows are wanted, a worker that has 2k sorts them and keeps k. The last of those is a
// cutoff: no row after it can be wanted, by any worker, and scans are told.

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// A run is bounded so that sorting it stays near the cache, and does not delay a cancellation.
	longestRun  = 1 << 19
	maxRunBytes = 64 << 20
	// leastTrimmedRows keeps a sort for a few rows from trimming too often.
	leastTrimmedRows = 512
)

func (e *execution) sort(n *plan.Sort, r request, out sink) error {
	space := e.newSpace("a sort")
	defer e.closeSpace(n, space)
	input := request{columns: slices.Clip(r.columns), hints: keyHints(r.hints)}
	s := e.newSorter(space, includeKeys(&input.columns, n.Keys))
	if r.first != nil && len(n.Keys) > 0 && (len(r.first.ties) == 0 || slices.Equal(r.first.ties, n.Keys)) {
		s.cutoff = &cutoff{keys: s.keys, rows: int(r.first.rows), ties: len(r.first.ties) > 0}
		input.hints = []hint{{column: n.Keys[0].Column, cutoff: s.cutoff}}
	}
	if err := e.run(n.Input, input, s.add); err != nil {
		return err
	}
	return s.finish(e.arrange(input.columns, r.columns, out))
}

// cutoff is what the workers of a top-K sort know of its last row.
type cutoff struct {
	keys []order.Key
	rows int
	ties bool
	last atomic.Pointer[lastRow]
}

type lastRow struct {
	row *column.Batch
	// leading holds the values of the first key with which a row may still be wanted.
	leading eval.Range
}

// propose makes a row the cutoff if it comes before the present one.
func (c *cutoff) propose(b *column.Batch, row int) {
	next := &lastRow{row: b.Slice(row, row+1).Clone()}
	key, open := c.keys[0], len(c.keys) == 1 && !c.ties
	switch v := next.row.Columns[key.Column]; {
	case v.IsNull(0):
		next.leading = eval.Range{Empty: key.NullsFirst, Nulls: !open}
	case key.Descending:
		next.leading = eval.Range{Low: v, LowOpen: open, Nulls: key.NullsFirst}
	default:
		next.leading = eval.Range{High: v, HighOpen: open, Nulls: key.NullsFirst}
	}
	for {
		last := c.last.Load()
		if last != nil && order.Compare(c.keys, last.row, 0, next.row, 0) <= 0 || c.last.CompareAndSwap(last, next) {
			return
		}
	}
}

// admit returns the rows of b that may be wanted, perhaps in out.
func (c *cutoff) admit(b *column.Batch, out []uint32) []uint32 {
	rows, last := selection.All(b.Rows), c.last.Load()
	if last == nil {
		return rows
	}
	if rows = last.leading.Select(b.Columns[c.keys[0].Column], rows, out); len(c.keys) == 1 {
		return rows
	}
	kept := 0
	for _, row := range rows {
		out[kept] = row
		kept += branchless.Bit(order.Compare(c.keys, b, int(row), last.row, 0) < branchless.Bit(c.ties))
	}
	return out[:kept]
}

// trim returns the wanted part of the sorted rows of b.
func (c *cutoff) trim(b *column.Batch, sorted []uint32) []uint32 {
	if c == nil || len(sorted) < c.rows {
		return sorted
	}
	last, end := int(sorted[c.rows-1]), c.rows
	c.propose(b, last)
	for c.ties && end < len(sorted) && order.Compare(c.keys, b, int(sorted[end]), b, last) == 0 {
		end++
	}
	return sorted[:end]
}

// sorter sorts any number of rows. One worker's rows that tie stay in order if they fit in a run.
type sorter struct {
	*execution
	space    *spill.Space
	keys     []order.Key
	cutoff   *cutoff // nil if all rows are wanted
	builders local[runBuilder]
}

type runBuilder struct {
	rows, spare *column.Batch
	trimAt      int
	hold        spill.Hold
	sorter      order.Sorter
	admitted    []uint32
	runs        []spill.Chunks
}

func (e *execution) newSorter(space *spill.Space, keys []order.Key) *sorter {
	return &sorter{execution: e, space: space, keys: keys, builders: make(local[runBuilder], e.workers)}
}

func (s *sorter) add(worker int, b *column.Batch) error {
	r := s.builders.get(worker)
	if r.rows == nil {
		r.rows, r.hold = column.NewBatch(b.Types()), s.space.Hold()
	}
	if s.cutoff == nil {
		r.rows.AppendBatch(b)
	} else if err := s.addWanted(r, b); err != nil {
		return err
	}
	size := r.rows.Size()
	if r.rows.Rows >= longestRun || size >= maxRunBytes || !r.hold.Try(2*size+order.BytesPerRow*r.rows.Rows) {
		return s.endRun(r)
	}
	return nil
}

func (s *sorter) addWanted(r *runBuilder, b *column.Batch) error {
	r.admitted = selection.Sized(r.admitted, b.Rows)
	r.rows.AppendRows(b, s.cutoff.admit(b, r.admitted))
	if r.rows.Rows < max(r.trimAt, 2*s.cutoff.rows, leastTrimmedRows) {
		return nil
	}
	sorted, err := s.sorted(r)
	if err != nil {
		return err
	}
	if r.spare == nil {
		r.spare = column.NewBatch(b.Types())
	}
	r.spare.Reset()
	r.spare.AppendRows(r.rows, sorted)
	r.rows, r.spare, r.trimAt = r.spare, r.rows, 2*len(sorted)
	return nil
}

func (s *sorter) sorted(r *runBuilder) ([]uint32, error) {
	sorted, err := r.sorter.Sort(s.ctx, r.rows, s.keys)
	if err != nil {
		return nil, err
	}
	return s.cutoff.trim(r.rows, sorted), nil
}

func (s *sorter) endRun(r *runBuilder) error {
	sorted, err := s.sorted(r)
	if err != nil || len(sorted) == 0 {
		return err
	}
	buffer := s.space.Buffer(r.rows.Types())
	for rows := range slices.Chunk(sorted, column.BatchRows) {
		if err := cmp.Or(buffer.AppendRows(r.rows, rows), s.check()); err != nil {
			return err
		}
	}
	run, err := buffer.Finish()
	r.runs = append(r.runs, run)
	r.rows.Reset()
	return err
}

// finish pushes the rows in order.
func (s *sorter) finish(out sink) error {
	builders := s.builders.started()
	rows, hasRuns := 0, false
	for _, r := range builders {
		rows, hasRuns = rows+r.rows.Rows, hasRuns || r.runs != nil
	}
	if len(builders) == 0 {
		return nil
	}
	if !hasRuns && (len(builders) == 1 || rows <= serialRows) {
		for _, r := range builders[1:] {
			builders[0].rows.AppendBatch(r.rows)
		}
		return s.pushSorted(builders[0], out)
	}
	if err := s.parallel(len(builders), func(_, task int) error { return s.endRun(builders[task]) }); err != nil {
		return err
	}
	var runs []spill.Chunks
	for _, r := range builders {
		runs = append(runs, r.runs...)
	}
	s.release()
	return s.mergeAll(runs, out)
}

func (s *sorter) pushSorted(r *runBuilder, out sink) error {
	sorted, err := s.sorted(r)
	if err != nil {
		return err
	}
	var output assembler
	for rows := range slices.Chunk(sorted, rowsOfWidth(r.rows.Size()/max(r.rows.Rows, 1))) {
		output.begin(len(rows))
		output.gather(r.rows.Columns, rows)
		if err := cmp.Or(out(0, &output.batch), s.check()); err != nil {
			return err
		}
	}
	return nil
}

// release gives back the memory of the rows that are not in runs.
func (s *sorter) release() {
	for _, r := range s.builders.started() {
		r.hold.Release()
		*r = runBuilder{}
	}
	clear(s.builders)
}
