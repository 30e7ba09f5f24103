package datafile

import (
	"container/list"
	"context"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/memory"
)

// entryOverhead is about the memory that an entry takes besides its value.
const entryOverhead = 256

// Cache keeps values that never change, up to a number of bytes that it draws from a budget, and drops those that
// have gone unused longest. It is safe for concurrent use. A nil Cache keeps nothing.
type Cache struct {
	budget *memory.Budget
	limit  int64
	// buffered is the sum of all its Buffers.
	buffered atomic.Int64

	mutex   sync.Mutex
	used    int64
	entries map[any]*entry
	order   list.List // of the entries that are loaded, last used first
}

type entry struct {
	key, value any
	size       int64
	place      *list.Element
	done       chan struct{}
	loaded     bool
}

// NewCache returns a cache of at most limit bytes.
func NewCache(budget *memory.Budget, limit int64) *Cache {
	return &Cache{budget: budget, limit: limit, entries: map[any]*entry{}}
}

// Load returns the value for a comparable key, calling load, which also says how many bytes it holds, if the cache
// lacks it. Callers that want the same value meanwhile wait for it. Errors are not kept.
func Load[T any](ctx context.Context, c *Cache, key any, load func() (T, int, error)) (value T, err error) {
	if c == nil {
		value, _, err = load()
		return value, err
	}
	for {
		e, isNew := c.claim(key)
		if isNew {
			defer c.settle(e)
			var size int
			value, size, err = load()
			e.value, e.size, e.loaded = value, int64(size)+entryOverhead, err == nil
			return value, err
		}
		select {
		case <-e.done:
			if e.loaded {
				value, _ = e.value.(T)
				return value, nil
			}
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}

// Cached returns the value for a key if the cache holds it now.
func Cached[T any](c *Cache, key any) (value T, ok bool) {
	if c == nil {
		return value, false
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if e := c.entries[key]; e != nil && e.place != nil {
		c.order.MoveToFront(e.place)
		value, ok = e.value.(T)
	}
	return value, ok
}

// Clear drops every value, and returns its memory to the budget.
func (c *Cache) Clear() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for c.order.Len() > 0 {
		c.evictLocked()
	}
}

func (c *Cache) claim(key any) (e *entry, isNew bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if e = c.entries[key]; e == nil {
		e = &entry{key: key, done: make(chan struct{})}
		c.entries[key] = e
		return e, true
	}
	if e.place != nil {
		c.order.MoveToFront(e.place)
	}
	return e, false
}

func (c *Cache) settle(e *entry) {
	defer close(e.done)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for e.loaded && e.size <= c.limit {
		if c.used+e.size <= c.limit && c.budget.TryReserve(e.size) {
			c.used += e.size
			e.place = c.order.PushFront(e)
			return
		}
		if c.order.Len() == 0 {
			break
		}
		c.evictLocked()
	}
	delete(c.entries, e.key)
}

func (c *Cache) evictLocked() {
	e := c.order.Remove(c.order.Back()).(*entry)
	delete(c.entries, e.key)
	c.used -= e.size
	c.budget.Release(e.size)
}
