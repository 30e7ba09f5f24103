package key

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/memory"
)

// Cache is what the indexes of a store share: bounded memory, and the vault behind it.
type Cache struct {
	vault                   *Vault
	hashes, filters, blocks pool
}

// NewCache returns a cache of about limit bytes, which it charges to the budget. With no vault, an index
// that is in use stays in memory even past the limit.
func NewCache(limit int64, budget *memory.Budget, vault *Vault) *Cache {
	c, eighth := &Cache{vault: vault}, limit/8
	for p, eighths := range map[*pool]int64{&c.hashes: 3, &c.filters: 6, &c.blocks: 4} {
		p.limit, p.budget, p.members = eighth*eighths, budget, map[member]int64{}
	}
	// A segment with no filter is searched for every key. So filters that outgrow their own eighth take from the others,
	// until those have an eighth each.
	lent := func(fifths int64) func() int64 {
		return func() int64 { return max(c.filters.used.Load()-eighth, 0) / 5 * fifths }
	}
	c.hashes.lent, c.filters.lent, c.blocks.lent = lent(2), lent(0), lent(3)
	return c
}

// sweepInterval is how long a member must go unused before it gives way. What is in use is evicted only for
// filters, so a working set that is too large does not thrash.
const sweepInterval = time.Second

type pool struct {
	limit int64
	// lent returns how much of the limit filters have taken.
	lent   func() int64
	budget *memory.Budget

	mu      sync.Mutex
	used    atomic.Int64
	members map[member]int64 // and their sizes
	swept   time.Time
}

type member interface {
	// idle reports whether the member has gone unused since the last call.
	idle() bool
	evict()
}

// hasRoom reports whether n more bytes fit, evicting idle members if need be.
func (p *pool) hasRoom(n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	lent := p.lent()
	room := func() int64 { return p.limit - lent - p.used.Load() }
	if room() < int64(n) && time.Since(p.swept) > sweepInterval {
		p.swept = time.Now()
		p.evictLocked(member.idle)
		p.evictLocked(func(member) bool { return lent > 0 && room() < 0 })
	}
	return room() >= int64(n)
}

func (p *pool) evictLocked(chosen func(member) bool) {
	for m := range p.members {
		if chosen(m) {
			m.evict()
			p.removeLocked(m)
		}
	}
}

func (p *pool) addLocked(m member, n int) {
	p.members[m] += int64(n)
	p.used.Add(int64(n))
	p.budget.Charge(int64(n))
}

func (p *pool) removeLocked(m member) {
	p.used.Add(-p.members[m])
	p.budget.Release(p.members[m])
	delete(p.members, m)
}

// cached holds a value that its pool may evict. With no pool, the value lasts as long as its holder.
type cached[T any] struct {
	pool  *pool
	value atomic.Pointer[T]
	used  atomic.Bool
}

func (c *cached[T]) get() *T {
	value := c.value.Load()
	if value != nil && !c.used.Load() {
		c.used.Store(true)
	}
	return value
}

// set replaces the value, whether or not there is room. Nil removes it.
func (c *cached[T]) set(value *T, size int) {
	if c.pool != nil {
		c.pool.mu.Lock()
		defer c.pool.mu.Unlock()
		if c.pool.removeLocked(c); value != nil {
			c.pool.addLocked(c, size)
		}
	}
	c.value.Store(value)
	c.used.Store(true)
}

// grow reports whether value, if it is still the one held, may take n more bytes.
func (c *cached[T]) grow(value *T, n int) bool {
	if !c.pool.hasRoom(n) {
		return false
	}
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	held := c.value.Load() == value
	if held {
		c.pool.addLocked(c, n)
	}
	return held
}

func (c *cached[T]) idle() bool { return !c.used.Swap(false) }

func (c *cached[T]) evict() { c.value.Store(nil) }
