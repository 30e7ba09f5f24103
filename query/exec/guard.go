package exec

import (
	"cmp"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
)

// guarded returns a sink that passes on wide batches in parts, and each only if the heap has room for a copy or two.
// Operators reuse their buffers, so the heap is asked again only when the batches grow.
func (e *execution) guarded(out sink) sink {
	guards := make([]guard, e.workers)
	return func(worker int, b *column.Batch) error { return guards[worker].push(e, worker, b, out) }
}

// guard is what a guarded sink knows of one worker's batches.
type guard struct {
	gauge memory.Gauge
	// kept is the most memory that one of them has owned.
	kept int
}

func (g *guard) push(e *execution, worker int, b *column.Batch, out sink) error {
	size := expandedSize(b.Columns)
	if size < memory.Large/2 {
		return out(worker, b)
	}
	held := 0
	for _, v := range b.Columns {
		held += v.Held()
	}
	if held > g.kept {
		e.Keep(held - g.kept)
		g.kept = held
	}
	if half := b.Rows / 2; half > 0 && size > 2*maxBatchBytes {
		if err := cmp.Or(g.push(e, worker, b.Slice(0, half), out), e.check()); err != nil {
			return err
		}
		return g.push(e, worker, b.Slice(half, b.Rows), out)
	}
	if err := g.gauge.Reach(size, "a batch of rows"); err != nil {
		return err
	}
	return out(worker, b)
}

func expandedSize(vectors []*column.Vector) (size int) {
	for _, v := range vectors {
		size += v.ExpandedSize()
	}
	return size
}

// Keep charges the budget with some large buffers, until the operator that is running returns.
func (e *execution) Keep(bytes int) {
	e.kept.Add(int64(bytes))
	e.Memory.Charge(int64(bytes))
}

// releaseKept gives back what has been kept since there were mark bytes.
func (e *execution) releaseKept(mark int64) {
	if e.kept.Load() != mark {
		e.Memory.Release(e.kept.Swap(mark) - mark)
	}
}
