package exec

// A streamed table, such as one in a lake, is told what the scan needs, and prunes by itself. Its granules then pass
// through the same filter as any others.

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/plan"
)

func (t *tableScan) stream(table scan.Streamed, hints []hint) error {
	t.adopt(hints, table.Rows())
	need, err := t.need()
	if err != nil {
		return err
	}
	splits, err := table.Splits(t.ctx, need)
	if err != nil {
		return err
	}
	return t.parallel(len(splits), func(worker, task int) error {
		var part passingPart
		return splits[task](t.ctx, func(g scan.Granule) error {
			if err := t.check(); err != nil {
				return err
			}
			part.Granule = g
			return t.read(worker, granule{part: &part})
		})
	})
}

func (t *tableScan) need() (need scan.Need, err error) {
	filtered := plan.Reads(t.conds...)
	for _, sieve := range t.sieves {
		filtered.Add(t.node.Cols[sieve.position])
	}
	if t.cutoff.cutoff != nil {
		filtered.Add(t.node.Cols[t.cutoff.position])
	}
	for i, c := range t.node.Cols {
		if filtered.Has(c) {
			need.Filtered = append(need.Filtered, t.node.IDs[i])
		}
		if filtered.Has(c) || slices.Contains(t.outputs, i) {
			need.Columns = append(need.Columns, t.node.IDs[i])
		}
	}
	if need.Filtered == nil {
		return need, nil
	}
	filter, err := t.newFilter()
	var mutex sync.Mutex
	need.Prune = func(n int, bounds func(catalog.ColumnID) *scan.Bounds) []uint32 {
		// Bounds may cost I/O, so they are read before the filter, which serves one goroutine, is taken.
		read := make([]*scan.Bounds, len(t.node.IDs))
		for _, id := range need.Filtered {
			read[slices.Index(t.node.IDs, id)] = bounds(id)
		}
		mutex.Lock()
		defer mutex.Unlock()
		kept := slices.Clone(filter.Prune(func(i int) *scan.Bounds { return read[i] }, selection.All(n)))
		if t.counts != nil {
			atomic.AddInt64(&t.counts.GranulesSkipped, int64(n-len(kept)))
		}
		return kept
	}
	return need, err
}

// newFilter compiles the conditions and the hints for one goroutine.
func (t *tableScan) newFilter() (*eval.Filter, error) {
	filter, err := eval.CompileFilter(t.conds, t.node.Cols, t.Functions, t.Params)
	for _, sieve := range t.sieves {
		filter.AddHint(&sieve)
	}
	if t.cutoff.cutoff != nil {
		filter.AddHint(t.cutoff)
	}
	return filter, err
}

// passingPart is the granule that a split is visiting, as a part.
type passingPart struct{ scan.Granule }

func (*passingPart) Granules() int { return 1 }

func (p *passingPart) Live(_ int, buffer []uint32) (int, []uint32) {
	rows, live := p.Granule.Live()
	if live == nil {
		return rows, nil
	}
	return rows, append(buffer, live...)
}

func (*passingPart) Bounds(catalog.ColumnID) *scan.Bounds { return nil }

func (p *passingPart) Read(_ int, id catalog.ColumnID, _ *column.Vector) (*column.Vector, error) {
	return p.Granule.Read(id)
}
