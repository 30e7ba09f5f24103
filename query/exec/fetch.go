package exec

// Rows that have an order are few and scattered over their table, and all come from one worker. They are
// gathered into slabs, as large as memory allows, so that the table can visit each page once for many rows,
// and the columns of a slab are shared among the cores. Rows that are fetched from a lake are gathered too, from
// all workers. Other rows are fetched as they come, by their worker.

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/plan"
)

const (
	longestSlab  = 1 << 18
	maxSlabBytes = 128 << 20
	// leastSharedFetch is the number of values from which fetching is worth sharing among cores.
	leastSharedFetch = 1 << 12
)

type tableFetch struct {
	*execution
	table    scan.Table
	ids      []catalog.ColumnID
	types    []types.Type
	passed   int // the leading columns of the input, which are yielded too
	position int
	counts   *plan.Measures
	out      sink
}

// fetcher fetches for one worker.
type fetcher struct {
	fetched   *column.Batch
	width     int // of the rows fetched last, or 0
	positions []int64
	rows      []uint32
	output    assembler
}

func (e *execution) fetch(n *plan.Fetch, r request, out sink) (err error) {
	own, columns := split(r.columns, n.Cols)
	if len(own) == 0 {
		return e.run(n.Input, r, out)
	}
	t := &tableFetch{execution: e, types: plan.Types(own), passed: len(columns), counts: e.measures(n)}
	t.ids = make([]catalog.ColumnID, len(own))
	for i, c := range own {
		t.ids[i] = n.IDs[position(n.Cols, c)]
	}
	if t.table, err = e.open(n.Source); err != nil {
		return err
	}
	t.out = e.arrange(slices.Concat(columns, own), r.columns, out)
	t.position = include(&columns, n.Position)
	if r.columns = columns; isOrdered(n.Input) || n.Via != nil {
		return t.inSlabs(n, r)
	}
	fetchers := make(local[fetcher], e.workers)
	return e.run(n.Input, r, func(worker int, b *column.Batch) error {
		f := fetchers.get(worker)
		for lo := 0; lo < b.Rows; {
			part := b
			if step := f.rowsIn(maxBatchBytes); lo > 0 || b.Rows > step {
				part = b.Slice(lo, min(lo+step, b.Rows))
			}
			if err := cmp.Or(t.push(worker, f, part, 1), e.check()); err != nil {
				return err
			}
			lo += part.Rows
		}
		return nil
	})
}

// isOrdered reports whether a node's rows have an order, and so all come from one worker.
func isOrdered(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Sort:
		return true
	case *plan.Limit:
		return isOrdered(n.Input)
	case *plan.Project:
		return isOrdered(n.Input)
	case *plan.Filter:
		return isOrdered(n.Input)
	case *plan.Fetch:
		return isOrdered(n.Input)
	}
	return false
}

// rowsIn returns how many rows should take the given bytes once fetched.
func (f *fetcher) rowsIn(bytes int) int {
	if f.width == 0 {
		return firstSliceRows
	}
	return min(max(bytes/f.width, 1), longestSlab)
}

// slab is ordered rows that wait to be fetched.
type slab struct {
	*tableFetch
	// remote says that the table is a lake's or a cold one, which shares the work among the cores by itself.
	remote bool

	mutex   sync.Mutex
	fetcher fetcher
	rows    *column.Batch
	hold    spill.Hold
}

func (t *tableFetch) inSlabs(n *plan.Fetch, r request) error {
	space := t.newSpace("fetching rows")
	defer t.closeSpace(n, space)
	s := &slab{tableFetch: t, remote: n.Via != nil, rows: column.NewBatch(plan.Types(r.columns)), hold: space.Hold()}
	if err := t.run(n.Input, r, s.add); err != nil {
		return err
	}
	return s.flush(0)
}

func (s *slab) add(worker int, b *column.Batch) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for lo := 0; lo < b.Rows; {
		full := s.fetcher.rowsIn(maxSlabBytes)
		hi := min(lo+min(full-s.rows.Rows, s.fetcher.rowsIn(maxBatchBytes)), b.Rows)
		s.rows.AppendRange(b, lo, hi)
		lo = hi
		if s.rows.Rows == full || s.rows.Size() > maxSlabBytes || !s.hold.Try(s.rows.Size()+s.rows.Rows*s.fetcher.width) {
			if err := s.flush(worker); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *slab) flush(worker int) error {
	if s.rows.Rows == 0 {
		return nil
	}
	shares := 1
	if s.rows.Rows*len(s.ids) >= leastSharedFetch && !s.remote {
		shares = min(s.workers, len(s.ids))
	}
	defer s.rows.Reset()
	return s.push(worker, &s.fetcher, s.rows, shares)
}

// push pushes b with the fetched columns, which are split into shares that run in parallel.
func (t *tableFetch) push(worker int, f *fetcher, b *column.Batch, shares int) error {
	at := b.Columns[t.position]
	positions := column.Values[int64](at)
	if at.HasNulls() {
		f.rows = selection.Present(at, selection.All(b.Rows), selection.Sized(f.rows, b.Rows))
		f.positions = selection.Pick(positions, f.rows, selection.Sized(f.positions, len(f.rows)))
		positions = f.positions
	}
	if err := t.read(f, positions, shares); err != nil {
		return err
	}
	f.output.begin(b.Rows)
	f.output.add(b.Columns[:t.passed]...)
	if len(positions) == b.Rows {
		f.output.add(f.fetched.Columns...)
	} else {
		f.output.gather(f.fetched.Columns, f.withNulls(at.Nulls))
	}
	return t.pushSliced(worker, &f.output.batch, rowsOfWidth(f.output.batch.Size()/b.Rows), t.out)
}

func (t *tableFetch) read(f *fetcher, positions []int64, shares int) (err error) {
	if f.fetched == nil {
		f.fetched = column.NewBatch(t.types)
	}
	switch f.fetched.Reset(); {
	case len(positions) == 0:
		return nil
	case shares == 1:
		err = t.table.Fetch(t.ctx, positions, t.ids, f.fetched)
	default:
		f.fetched.Rows = len(positions)
		err = t.parallel(shares, func(_, share int) error {
			lo, hi := len(t.ids)*share/shares, len(t.ids)*(share+1)/shares
			return t.table.Fetch(t.ctx, positions, t.ids[lo:hi], &column.Batch{Columns: f.fetched.Columns[lo:hi]})
		})
	}
	size := f.fetched.Size()
	if f.width = 1 + size/len(positions); t.counts != nil {
		atomic.AddInt64(&t.counts.BytesRead, int64(size))
	}
	return err
}

// withNulls adds a row of NULLs to what was fetched, and returns the row there for each row of the input.
func (f *fetcher) withNulls(missing []bool) []uint32 {
	for _, v := range f.fetched.Columns {
		v.AppendNull()
	}
	f.rows = f.rows[:len(missing)]
	next := uint32(0)
	for i, isMissing := range missing {
		if f.rows[i] = uint32(f.fetched.Rows); !isMissing {
			f.rows[i] = next
			next++
		}
	}
	return f.rows
}
