package hashtable

import (
	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

const (
	// leastShortcutRows is the size from which a batch is worth examining for a shortcut.
	leastShortcutRows = 64
	// shortcutRest is the number of batches for which a shortcut that failed is not tried.
	shortcutRest = 16
)

// Grouper numbers the distinct keys that it is shown, from 0. It avoids hashing where it can:
//
//   - While a single integer key never falls, a key is new exactly when it differs from the one before.
//   - Dictionary codes and integers in small ranges address a cache of numbers directly.
//   - Of a run of equal keys, only the first is looked up.
type Grouper struct {
	table     table
	ascending bool
	cache     directCache
	runsRest  int

	numbers, rows, found []uint32
}

// NewGrouper returns a grouper for keys of one or more columns.
func NewGrouper(keyTypes []types.Type) *Grouper {
	return &Grouper{table: table{keys: column.NewBatch(keyTypes)}, ascending: len(keyTypes) == 1}
}

// Reset drops all groups, keeping buffers.
func (g *Grouper) Reset() {
	g.table.keys.Reset()
	clear(g.table.slots.words)
	g.table.indexed, g.ascending, g.cache.axes = 0, len(g.table.keys.Columns) == 1, nil
}

// Keys returns the key of each group.
func (g *Grouper) Keys() *column.Batch { return g.table.keys }

// Ascending reports whether the keys are integers that are not NULL, and were numbered in ascending order.
func (g *Grouper) Ascending() bool { return g.ascending }

// Size returns the bytes held.
func (g *Grouper) Size() int {
	return g.table.keys.Size()*5/4 + 8*len(g.table.slots.words) + 4*len(g.cache.numbers)
}

// Assign returns the number of the key in each of n rows. The result is valid until the next call.
func (g *Grouper) Assign(keys []*column.Vector, n int) []uint32 {
	g.numbers = selection.Sized(g.numbers, n)
	if g.ascending = g.ascending && g.assignAscending(keys[0]); g.ascending {
		return g.numbers
	}
	if n < leastShortcutRows || !g.assignDirectly(keys, n) && !g.assignRuns(keys, n) {
		g.table.insert(keys, selection.All(n), g.numbers)
	}
	return g.numbers
}

func (g *Grouper) assignAscending(v *column.Vector) bool {
	switch layout := v.Type.Layout(); {
	case v.HasNulls():
		return false
	case layout == types.LayoutInt32:
		return numberAscending(g, column.Values[int32](v))
	case layout == types.LayoutInt64:
		return numberAscending(g, column.Values[int64](v))
	}
	return false
}

func numberAscending[T integer](g *Grouper, values []T) bool {
	keys := g.table.keys
	known := keys.Rows
	if known == 0 {
		column.Append(keys.Columns[0], values[0])
	}
	column.Extend[T](keys.Columns[0], len(values))
	distinct, numbers := column.Values[T](keys.Columns[0]), g.numbers[:len(values)]
	last := max(known-1, 0)
	previous := distinct[last]
	for i, x := range values {
		if x < previous {
			keys.Truncate(known)
			return false
		}
		last += branchless.Bit(x != previous)
		distinct[last], numbers[i], previous = x, uint32(last), x
	}
	keys.Truncate(last + 1)
	return true
}

func (g *Grouper) assignDirectly(keys []*column.Vector, n int) bool {
	addresses := g.cache.addresses(keys, n)
	if addresses == nil {
		return false
	}
	cached, numbers, missed := g.cache.numbers, g.numbers[:len(addresses)], uint32(0)
	for i, address := range addresses {
		number := cached[address] - 1
		numbers[i] = number
		missed |= number
	}
	const absent = 1<<32 - 1
	if missed != absent {
		return true
	}
	g.rows = selection.Sized(g.rows, n)
	count := 0
	for i, number := range numbers {
		g.rows[count] = uint32(i)
		count += branchless.Bit(number == absent)
	}
	for i, number := range g.lookUp(keys, g.rows[:count]) {
		row := g.rows[i]
		numbers[row], cached[addresses[row]] = number, number+1
	}
	return true
}

func (g *Grouper) assignRuns(keys []*column.Vector, n int) bool {
	if g.runsRest > 0 {
		g.runsRest--
		return false
	}
	g.rows = selection.Sized(g.rows, n)
	g.rows[0], g.numbers[0] = 0, 0
	runs := 1
	for i, changed := range g.table.comparer.Changes(keys, n) {
		g.rows[runs] = uint32(i + 1)
		runs += int(changed)
		g.numbers[i+1] = uint32(runs - 1)
	}
	if runs > n*2/3 {
		g.runsRest = shortcutRest
		return false
	}
	selection.Pick(g.lookUp(keys, g.rows[:runs]), g.numbers, g.numbers)
	return true
}

func (g *Grouper) lookUp(keys []*column.Vector, rows []uint32) []uint32 {
	g.found = selection.Sized(g.found, len(rows))
	g.table.insert(keys, rows, g.found)
	return g.found
}
