package segment

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tarndb/tarn/internal/memory"
)

// Cache keeps the blocks that models have lately decompressed, so that the columns of one scan or look-up share the work.
// It is safe for concurrent use.
type Cache struct {
	limit  int
	budget *memory.Budget // may be nil

	mu      sync.Mutex
	used    int
	entries *simplelru.LRU[cacheKey, cacheEntry]
}

type cacheKey struct {
	file  *file
	block uint64
}

type cacheEntry struct {
	value any
	size  int
}

// entryBytes is what an entry costs besides its value.
const entryBytes = 160

// spareCache serves the files that belong to no store, such as one that is being verified.
var spareCache = NewCache(4<<20, nil)

// NewCache returns a cache of about limit bytes, which it charges to the budget.
func NewCache(limit int, budget *memory.Budget) *Cache {
	c := &Cache{limit: limit, budget: budget}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, e cacheEntry) { // only a size below 1 is an error
		if c.used -= e.size; budget != nil {
			budget.Release(int64(e.size))
		}
	})
	return c
}

// UseCache makes the segment keep its blocks in c, unless it has used another.
func (s *Segment) UseCache(c *Cache) {
	if s.file != nil {
		s.file.cache.CompareAndSwap(nil, c)
	}
	if s.kept != nil {
		s.kept.UseCache(c)
	}
}

// cached returns what load gives for a block of a file, by whatever number its model likes. The value must not change, and
// load gives its size too.
func cached[T any](f *file, block uint64, load func() (value T, size int, err error)) (T, error) {
	if f.cache.Load() == nil {
		f.cache.CompareAndSwap(nil, spareCache)
	}
	c, key := f.cache.Load(), cacheKey{f, block}
	c.mu.Lock()
	entry, ok := c.entries.Get(key)
	c.mu.Unlock()
	if ok {
		return entry.value.(T), nil
	}
	value, size, err := load()
	if err == nil && size <= c.limit/2 {
		f.hasCached.Store(true)
		c.add(key, cacheEntry{value, size + entryBytes})
	}
	return value, err
}

func (c *Cache) add(key cacheKey, entry cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries.Contains(key) {
		return
	}
	c.entries.Add(key, entry)
	if c.used += entry.size; c.budget != nil {
		c.budget.Charge(int64(entry.size))
	}
	for c.used > c.limit {
		c.entries.RemoveOldest()
	}
}

// forgetBlocks drops what the cache has of the file.
func (f *file) forgetBlocks() {
	if !f.hasCached.Load() {
		return
	}
	c := f.cache.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range c.entries.Keys() {
		if key.file == f {
			c.entries.Remove(key)
		}
	}
}
