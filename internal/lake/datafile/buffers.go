package datafile

// leastReadAhead is what a reader may read ahead however many others there are.
const leastReadAhead = 128 << 10

// Buffers accounts for the memory that one reader of a column holds. The readers of a cache draw on its budget, and
// read ahead ever less as they together come to hold as much as the cache may. The zero value accounts for nothing.
type Buffers struct {
	cache *Cache
	held  int64
}

// Buffers returns an account of no bytes, which its reader must empty when it closes.
func (c *Cache) Buffers() Buffers { return Buffers{cache: c} }

// Add accounts for more bytes, or for fewer.
func (b *Buffers) Add(bytes int) {
	if b.cache != nil && bytes != 0 {
		b.held += int64(bytes)
		b.cache.buffered.Add(int64(bytes))
		b.cache.budget.Charge(int64(bytes))
	}
}

// Hold accounts for so many bytes in all.
func (b *Buffers) Hold(bytes int) { b.Add(bytes - int(b.held)) }

// ReadAhead returns how many of the bytes that it wants the reader may ask for at once.
func (b *Buffers) ReadAhead(wanted int64) int64 {
	// Each reader takes this part of what the others have left.
	const part = 16
	if b.cache == nil {
		return wanted
	}
	left := b.cache.limit - (b.cache.buffered.Load() - b.held)
	return min(wanted, max(left/part, leastReadAhead))
}
