package hashtable

import (
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
)

// IndexBytesPerRow bounds the memory that building an Index takes.
const IndexBytesPerRow = 32

// End ends a chain.
const End = 1<<32 - 1

// Index finds the rows that have a key. It links rows in chains: all those with one key are in the same
// chain, which only by rare chance holds another key as well. It is safe for concurrent use.
//
// With no key columns, all rows are in one chain.
type Index struct {
	keys       []*column.Vector
	nullsEqual []bool
	// Next gives the row after each row in its chain. It is nil if no chain has two rows.
	Next []uint32

	slots slots    // the first row of each chain, by hash
	dense *bitmap  // or else, by rank in this,
	heads []uint32 // from here
}

// Runner calls do for each task below tasks, perhaps concurrently, unless it is cancelled.
type Runner func(tasks int, do func(task int)) error

// indexTaskRows is the number of rows that one task links.
const indexTaskRows = 16 * column.BatchRows

// NewIndex indexes the listed rows. A NULL matches nothing, except in the columns where nullsEqual is set.
func NewIndex(keys []*column.Vector, nullsEqual []bool, rows []uint32, run Runner) (*Index, error) {
	x := &Index{keys: keys, nullsEqual: nullsEqual}
	if slices.ContainsFunc(keys, (*column.Vector).HasNulls) {
		rows = x.matchable(keys, rows, make([]uint32, len(rows)))
	}
	if len(keys) == 0 || len(rows) == 0 {
		x.linkAll(rows)
		return x, nil
	}
	if len(keys) == 1 && (!nullsEqual[0] || !keys[0].HasNulls()) {
		x.dense = newBitmap(keys[0], rows, max(len(rows), min(16*len(rows), 1<<18)))
	}
	if x.dense != nil {
		return x, x.linkByRank(rows, run)
	}
	return x, x.linkByHash(rows, run)
}

func (x *Index) matchable(keys []*column.Vector, rows, out []uint32) []uint32 {
	for k, v := range keys {
		if !x.nullsEqual[k] {
			rows = selection.Present(v, rows, out)
		}
	}
	return rows
}

func (x *Index) linkAll(rows []uint32) {
	if len(rows) == 0 {
		return
	}
	x.heads = rows[:1]
	if last := rows[len(rows)-1]; len(rows) > 1 {
		x.Next = make([]uint32, last+1)
		for i, row := range rows[1:] {
			x.Next[rows[i]] = row
		}
		x.Next[last] = End
	}
}

// eachBatch visits the rows of a task from the last batch to the first. Rows join a chain at its head, so
// the chains of a small index ascend.
func eachBatch(rows []uint32, task int, visit func(rows []uint32)) {
	rows = rows[task*indexTaskRows : min((task+1)*indexTaskRows, len(rows))]
	for end := len(rows); end > 0; end -= column.BatchRows {
		visit(rows[max(end-column.BatchRows, 0):end])
	}
}

func taskCount(rows []uint32) int { return (len(rows) + indexTaskRows - 1) / indexTaskRows }

func (x *Index) linkByRank(rows []uint32, run Runner) error {
	x.heads = make([]uint32, x.dense.count())
	if len(x.heads) < len(rows) {
		x.Next = make([]uint32, x.keys[0].Len())
		for i := range x.heads {
			x.heads[i] = End
		}
	}
	return run(taskCount(rows), func(task int) {
		var ranks []uint32
		eachBatch(rows, task, func(rows []uint32) {
			ranks = x.dense.rank(x.keys[0], rows, ranks)
			for i, rank := range slices.Backward(ranks) {
				if x.Next == nil {
					x.heads[rank] = rows[i]
				} else {
					x.Next[rows[i]] = atomic.SwapUint32(&x.heads[rank], rows[i])
				}
			}
		})
	})
}

func (x *Index) linkByHash(rows []uint32, run Runner) error {
	x.slots, x.Next = newSlots(len(rows)), make([]uint32, x.keys[0].Len())
	var chained atomic.Bool
	err := run(taskCount(rows), func(task int) {
		var hasher Hasher
		eachBatch(rows, task, func(rows []uint32) {
			hashes := hasher.Hash(x.keys, rows)
			for _, hash := range hashes {
				atomic.LoadUint64(&x.slots.words[x.slots.home(hash)])
			}
			for i, hash := range slices.Backward(hashes) {
				if x.Next[rows[i]] = x.push(hash, rows[i]); x.Next[rows[i]] != End && !chained.Load() {
					chained.Store(true)
				}
			}
		})
	})
	if !chained.Load() {
		x.Next = nil
	}
	return err
}

// push makes row the head of the chain for its tag, and returns the head before.
func (x *Index) push(hash uint64, row uint32) uint32 {
	for at := x.slots.home(hash); ; {
		word := atomic.LoadUint64(&x.slots.words[at])
		if word != 0 && (word^hash)&tagMask != 0 {
			at = x.slots.after(at)
		} else if atomic.CompareAndSwapUint64(&x.slots.words[at], word, hash&tagMask|uint64(row+1)) {
			return uint32(word) - 1
		}
	}
}

// Exact reports whether every row in a chain that Find gives has the key that was sought.
func (x *Index) Exact() bool { return x.slots.words == nil }

// Probe holds the scratch space for searching indexes.
type Probe struct {
	hasher      Hasher
	comparer    Comparer
	rows, heads []uint32
	warmth      uint64
}

// Find returns those of the listed rows whose key may be in the index, and the first row of each one's
// chain. The caller may change both lists, which are valid until the next Find.
func (p *Probe) Find(x *Index, keys []*column.Vector, rows []uint32) (found, heads []uint32) {
	p.rows, p.heads = selection.Sized(p.rows, len(rows)), selection.Sized(p.heads, len(rows))
	switch {
	case x.dense != nil:
		found = x.dense.members(keys[0], selection.Present(keys[0], rows, p.rows), p.rows)
		return found, selection.Pick(x.heads, x.dense.rank(keys[0], found, p.heads), p.heads)
	case x.slots.words != nil:
		return p.findByHash(x.slots, keys, x.matchable(keys, rows, p.rows))
	case x.heads == nil:
		return nil, nil
	}
	for i, row := range rows {
		p.rows[i], p.heads[i] = row, x.heads[0]
	}
	return p.rows, p.heads
}

func (p *Probe) findByHash(s slots, keys []*column.Vector, rows []uint32) (found, heads []uint32) {
	hashes := p.hasher.Hash(keys, rows)
	p.warmth = s.warm(hashes)
	found, heads = p.rows, p.heads
	kept := 0
	for i, hash := range hashes {
		at := s.home(hash)
		word := s.words[at]
		for branchless.Bit(word != 0)&branchless.Bit((word^hash)&tagMask != 0) != 0 {
			at = s.after(at)
			word = s.words[at]
		}
		found[kept], heads[kept] = rows[i], uint32(word)-1
		kept += branchless.Bit(word != 0)
	}
	return found[:kept], heads[:kept]
}

// Mismatches flags the pairs of a sought row and an indexed row whose keys differ, or returns nil for none.
func (p *Probe) Mismatches(x *Index, keys []*column.Vector, sought, indexed []uint32) []byte {
	if x.Exact() {
		return nil
	}
	if flags, found := p.comparer.Differences(keys, sought, x.keys, indexed); found {
		return flags
	}
	return nil
}
