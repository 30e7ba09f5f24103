// Package memory shares one limit among everything that holds anonymous memory for long.
package memory

import "sync/atomic"

// Budget counts reserved bytes against a limit. It is safe for concurrent use. A nil Budget is unlimited.
type Budget struct {
	limit int64
	used  atomic.Int64
	// whole is nil, unless this is the budget of a Share. Then used is only the share's part.
	whole *Budget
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
	if b.whole != nil {
		return b.whole.Used()
	}
	return b.used.Load()
}

// TryReserve takes n bytes if they are free. A caller that is refused spills, evicts or fails.
func (b *Budget) TryReserve(n int64) bool {
	if b.add(n) <= b.Limit() {
		return true
	}
	b.add(-n)
	return false
}

// Reserve takes n bytes, or fails with an error that names what they were for.
func (b *Budget) Reserve(n int64, purpose string) error {
	if b.TryReserve(n) {
		return nil
	}
	// An evicted client stops waiting a moment before its memory is free.
	for wait, evicting := (backoff{}), false; n <= b.limit; {
		if evicting = evictStalled() || evicting; !evicting || !wait.pause() {
			break
		}
		if b.TryReserve(n) {
			return nil
		}
	}
	return shortage(purpose).WithDetail("%d more bytes were needed, with %d of %d in use.", n, b.Used(), b.limit)
}

// Charge takes n bytes even past the limit, for memory that is already held. Others then spill sooner.
func (b *Budget) Charge(n int64) { b.add(n) }

// Release returns n bytes.
func (b *Budget) Release(n int64) { b.Charge(-n) }

// add returns the bytes that are then reserved in all.
func (b *Budget) add(n int64) int64 {
	if b == nil {
		return 0
	}
	used := b.used.Add(n)
	if b.whole != nil {
		return b.whole.add(n)
	}
	return used
}
