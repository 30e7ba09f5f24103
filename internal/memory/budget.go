// Package memory shares one limit among everything that holds anonymous memory for long.
package memory

import (
	"sync/atomic"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Budget counts reserved bytes against a limit. It is safe for concurrent use. A nil Budget is unlimited.
type Budget struct {
	limit int64
	used  atomic.Int64
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the size of the budget.
func (b *Budget) Limit() int64 {
	if b == nil {
		return 1 << 50
	}
	return b.limit
}

// Used returns the bytes now reserved.
func (b *Budget) Used() int64 {
	if b == nil {
		return 0
	}
	return b.used.Load()
}

// TryReserve takes n bytes if they are free. A caller that is refused spills, evicts or fails.
func (b *Budget) TryReserve(n int64) bool {
	if b == nil || b.used.Add(n) <= b.limit {
		return true
	}
	b.used.Add(-n)
	return false
}

// Reserve takes n bytes, or fails with an error that names what they were for.
func (b *Budget) Reserve(n int64, purpose string) error {
	if b.TryReserve(n) {
		return nil
	}
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory for %s", purpose).
		WithDetail("%d more bytes were needed, with %d of %d in use.", n, b.Used(), b.limit).
		WithHint("Raise --memory-limit.")
}

// Charge takes n bytes even past the limit, for memory that is already held. Others then spill sooner.
func (b *Budget) Charge(n int64) {
	if b != nil {
		b.used.Add(n)
	}
}

// Release returns n bytes.
func (b *Budget) Release(n int64) { b.Charge(-n) }
