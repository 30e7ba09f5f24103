package key

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/segment"
)

// Keys are sorted five bytes at a time. An item is one word: five bytes of a key above its row number.
// Bytes that all the keys of a run share are skipped, and runs that tie go on to their next five.
const (
	chunkBytes = (64 - segment.RowBits) / 8
	// radixItems is the length from which a radix sort beats comparisons.
	radixItems = 256
)

// SortedOrder appends the rows of a vector of prefix-free byte strings, by value and then by row.
func SortedOrder(order []uint32, keys *column.Vector) []uint32 {
	if keys.Len() == 1 {
		return append(order, 0)
	}
	items, spare := make([]uint64, keys.Len()), make([]uint64, keys.Len())
	for row := range items {
		items[row] = uint64(row)
	}
	type run struct{ lo, hi, depth int }
	for runs := []run{{0, len(items), 0}}; len(runs) > 0; {
		r := runs[len(runs)-1]
		runs = runs[:len(runs)-1]
		depth, differ := loadChunks(items[r.lo:r.hi], keys, r.depth)
		if !differ {
			continue
		}
		sortItems(items[r.lo:r.hi], spare[r.lo:r.hi])
		for lo, hi := r.lo, r.lo; lo < r.hi; lo = hi {
			for hi < r.hi && items[hi]>>segment.RowBits == items[lo]>>segment.RowBits {
				hi++
			}
			if hi-lo > 1 {
				runs = append(runs, run{lo, hi, depth + chunkBytes})
			}
		}
	}
	order = slices.Grow(order, len(items))
	for _, item := range items {
		order = append(order, uint32(item&rowMask))
	}
	return order
}

// loadChunks finds the first byte from depth on at which any keys differ, and loads the items from there.
func loadChunks(items []uint64, keys *column.Vector, depth int) (at int, differ bool) {
	if len(items) == 0 {
		return 0, false
	}
	first := keys.Bytes(int(items[0] & rowMask))
	at = len(first)
	for i := 1; i < len(items) && at > depth; i++ {
		key, same := keys.Bytes(int(items[i]&rowMask)), depth
		for same < at && key[same] == first[same] {
			same++
		}
		at = same
	}
	if at == len(first) {
		return at, false
	}
	for i, item := range items {
		key, chunk := keys.Bytes(int(item&rowMask)), uint64(0)
		for k := at; k < at+chunkBytes; k++ {
			chunk <<= 8
			if k < len(key) {
				chunk |= uint64(key[k])
			}
		}
		items[i] = chunk<<segment.RowBits | item&rowMask
	}
	return at, true
}

// sortItems sorts items that are in order of row.
func sortItems(items, spare []uint64) {
	if len(items) < radixItems || slices.IsSorted(items) {
		slices.Sort(items)
		return
	}
	from, to := items, spare
	for shift := segment.RowBits; shift < 64; shift += 8 {
		var starts [256]int
		for _, item := range from {
			starts[uint8(item>>shift)]++
		}
		if starts[uint8(from[0]>>shift)] == len(from) {
			continue
		}
		at := 0
		for digit, count := range starts {
			starts[digit], at = at, at+count
		}
		for _, item := range from {
			to[starts[uint8(item>>shift)]] = item
			starts[uint8(item>>shift)]++
		}
		from, to = to, from
	}
	copy(items, from)
}
