package key

import "github.com/tarndb/tarn/internal/column"

// Slot holds a block of a Shelf in memory, for as long as it is used or the cache has room.
type Slot struct{ block cached[column.Batch] }

// Slots returns n empty slots. The caller clears them when it is done.
func (c *Cache) Slots(n int) []Slot {
	slots := make([]Slot, n)
	for i := range slots {
		slots[i].block.pool = &c.blocks
	}
	return slots
}

// Get returns the block, or nil.
func (s *Slot) Get() *column.Batch { return s.block.get() }

// Offer puts a block in the slot if there is room.
func (s *Slot) Offer(block *column.Batch) {
	if s.block.pool.hasRoom(block.Size()) {
		s.block.set(block, block.Size())
	}
}

// Clear empties the slot.
func (s *Slot) Clear() { s.block.set(nil, 0) }
