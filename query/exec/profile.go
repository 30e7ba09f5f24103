package exec

import (
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/plan"
)

// clock says which node a worker's time belongs to.
type clock struct {
	node  *plan.Measures
	since time.Time
}

// measures returns the record for a node, or nil when not profiling.
func (e *execution) measures(n plan.Node) *plan.Measures {
	if e.clocks != nil && e.Profile[n] == nil {
		e.Profile[n] = new(plan.Measures)
	}
	return e.Profile[n]
}

// charge gives a worker's time to node from now on, and returns the node that had it.
func (e *execution) charge(worker int, node *plan.Measures) *plan.Measures {
	if e.clocks == nil {
		return nil
	}
	now, before := time.Now(), e.clocks[worker]
	if before.node != nil {
		atomic.AddInt64((*int64)(&before.node.Time), int64(now.Sub(before.since)))
	}
	e.clocks[worker] = clock{node, now}
	return before.node
}

// measured counts the rows that n pushes to out, and gives the time that out takes to the parent of n.
func (e *execution) measured(n plan.Node, parent *plan.Measures, out sink) sink {
	measures := e.measures(n)
	return func(worker int, b *column.Batch) error {
		atomic.AddInt64(&measures.Rows, int64(b.Rows))
		defer e.charge(worker, e.charge(worker, parent))
		return out(worker, b)
	}
}
