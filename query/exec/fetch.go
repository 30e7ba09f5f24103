package exec

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/selection"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// fetchJobValues is the most values that one core fetches at a time for ordered rows.
	fetchJobValues = 1 << 17
	// leastSharedFetch is the number of values from which fetching is worth sharing among cores.
	leastSharedFetch = 1 << 12
)

type tableFetch struct {
	*execution
	node     *plan.Fetch
	table    scan.Table
	ids      []catalog.ColumnID
	types    []types.Type
	passed   int // the leading columns of the input, which are yielded too
	position int
	step     atomic.Int64 // the rows that make a batch, going by those fetched last
	counts   *plan.Measures
}

// fetcher fetches for one batch at a time.
type fetcher struct {
	input, fetched *column.Batch
	positions      []int64
	rows           []uint32
	output         assembler
}

func (e *execution) fetch(n *plan.Fetch, r request, out sink) (err error) {
	own, columns := split(r.columns, n.Cols)
	if len(own) == 0 {
		return e.run(n.Input, r, out)
	}
	t := &tableFetch{execution: e, node: n, types: plan.Types(own), passed: len(columns), counts: e.measures(n)}
	t.ids = make([]catalog.ColumnID, len(own))
	for i, c := range own {
		t.ids[i] = n.IDs[position(n.Cols, c)]
	}
	if t.table, err = e.open(n.Source); err != nil {
		return err
	}
	out = e.arrange(slices.Concat(columns, own), r.columns, out)
	t.position = include(&columns, n.Position)
	t.step.Store(firstSliceRows)
	r.columns = columns
	if e.workers > 1 && isOrdered(n.Input) {
		return t.inOrder(r, out)
	}
	fetchers := make(local[fetcher], e.workers)
	return e.run(n.Input, r, func(worker int, b *column.Batch) error {
		return t.slices(b, column.BatchRows, func(part *column.Batch) error {
			result, err := t.complete(fetchers.get(worker), part)
			if err != nil {
				return err
			}
			return out(worker, result)
		})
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

// inOrder fetches on other cores while this one pushes what they have fetched.
func (t *tableFetch) inOrder(r request, out sink) error {
	jobs := newRelay(t.execution, out, func(f *fetcher) (*column.Batch, error) { return t.complete(f, f.input) })
	defer jobs.close()
	sized := false
	err := t.run(t.node.Input, r, func(_ int, b *column.Batch) error {
		share := max(b.Rows/t.workers, leastSharedFetch/len(t.ids))
		return t.slices(b, max(min(share, fetchJobValues/len(t.ids)), 1), func(part *column.Batch) error {
			f, err := jobs.next()
			if err != nil {
				return err
			}
			f.input = part.Clone()
			small := !sized || part.Rows*len(t.ids) < leastSharedFetch/2
			sized = true
			return jobs.start(small)
		})
	})
	if err != nil {
		return err
	}
	return jobs.drain()
}

// slices visits parts of b that have at most longest rows, and whose fetched values should fit in a batch.
func (t *tableFetch) slices(b *column.Batch, longest int, visit func(*column.Batch) error) error {
	for lo := 0; lo < b.Rows; {
		part := b
		if step := min(int(t.step.Load()), longest); lo > 0 || b.Rows > step {
			part = b.Slice(lo, min(lo+step, b.Rows))
		}
		if err := cmp.Or(visit(part), t.check()); err != nil {
			return err
		}
		lo += part.Rows
	}
	return nil
}

// complete returns b with the fetched columns.
func (t *tableFetch) complete(f *fetcher, b *column.Batch) (*column.Batch, error) {
	if f.fetched == nil {
		f.fetched = column.NewBatch(t.types)
	}
	f.fetched.Reset()
	at := b.Columns[t.position]
	positions := column.Values[int64](at)
	if at.HasNulls() {
		f.rows = selection.Present(at, selection.All(b.Rows), selection.Sized(f.rows, b.Rows))
		f.positions = selection.Pick(positions, f.rows, selection.Sized(f.positions, len(f.rows)))
		positions = f.positions
	}
	if len(positions) > 0 {
		if err := t.table.Fetch(t.ctx, positions, t.ids, f.fetched); err != nil {
			return nil, err
		}
		size := f.fetched.Size()
		if t.step.Store(int64(rowsOfWidth(size / len(positions)))); t.counts != nil {
			atomic.AddInt64(&t.counts.BytesRead, int64(size))
		}
	}
	f.output.begin(b.Rows)
	f.output.add(b.Columns[:t.passed]...)
	if len(positions) == b.Rows {
		f.output.add(f.fetched.Columns...)
	} else {
		f.output.gather(f.fetched.Columns, f.withNulls(at.Nulls))
	}
	return &f.output.batch, nil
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
