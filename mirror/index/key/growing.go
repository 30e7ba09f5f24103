package key

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/column"
)

// Growing maps each key to the last row that has it, among rows that are still being appended.
// The zero value is empty.
type Growing struct {
	table  *hashTable
	hashes []uint64 // of every row
	room   int
	warmth byte
}

// Reset empties the map. If it was large, its next table starts out as large.
func (g *Growing) Reset() { g.table, g.room, g.hashes = nil, len(g.hashes), g.hashes[:0] }

// Prepare makes room for the keys of a probe. The columns hold the keys of all rows, those about to be
// added included.
func (g *Growing) Prepare(p *Probe, columns []*column.Vector) {
	if need := len(g.hashes) + p.rows; g.table == nil || need > g.room {
		if need > g.room {
			g.room = max(need, 2*g.room)
		}
		g.grow()
	}
	g.table.columns = columns
	p.words = g.table.loadHomes(p.words, p.hashes)
	g.warm(p)
}

// warm loads, for each key, the first slot that may have it and then that slot's key. Its loops do not branch on what they load,
// so their misses overlap.
func (g *Growing) warm(p *Probe) {
	const cachedRows = 1 << 15
	t, first := g.table, g.table.columns[0]
	if len(g.hashes) < cachedRows {
		return
	}
	for i, hash := range p.hashes {
		slot := min(bits.TrailingZeros64(matches(p.words[i], hash))/8, groupSlots-1)
		p.words[i] = uint64(t.slots[home(hash, len(t.words))*groupSlots+slot] & rowMask)
	}
	if width := uint64(first.Width()); width > 0 {
		for _, row := range p.words {
			g.warmth += first.Data[row*width]
		}
	}
}

func (g *Growing) grow() {
	old := g.table
	g.table = newHashTable(g.room)
	if old == nil {
		return
	}
	for group, word := range old.words {
		for used := zeroTags(word) ^ highBits; used != 0; used &= used - 1 {
			row := old.slots[group*groupSlots+bits.TrailingZeros64(used)/8] & rowMask
			g.table.insert(g.hashes[row], row)
		}
	}
}

// Get returns the last row that has key i of the probe.
func (g *Growing) Get(p *Probe, i int) (row uint32, found bool) {
	if slot := g.slot(p, i); slot != nil {
		return *slot & rowMask, true
	}
	return 0, false
}

// Add records that the next row has key i of the probe, and returns the last row that had it before.
func (g *Growing) Add(p *Probe, i int) (previous uint32, found bool) {
	row, hash := uint32(len(g.hashes)), p.hashes[i]
	g.hashes = append(g.hashes, hash)
	if slot := g.slot(p, i); slot != nil {
		previous, *slot = *slot&rowMask, slotCheck(hash)|row
		return previous, true
	}
	g.table.insert(hash, row)
	return 0, false
}

func (g *Growing) slot(p *Probe, i int) *uint32 {
	t, hash := g.table, p.hashes[i]
	for group, left := home(hash, len(t.words)), len(t.words); left > 0; group, left = t.next(group), left-1 {
		for m := matches(t.words[group], hash); m != 0; m &= m - 1 {
			slot := &t.slots[group*groupSlots+bits.TrailingZeros64(m)/8]
			if row := *slot ^ slotCheck(hash); row <= rowMask && equalRows(p.columns, i, t.columns, int(row)) {
				return slot
			}
		}
		if t.words[group]&overflowFlag(hash) == 0 {
			break
		}
	}
	return nil
}

func equalRows(a []*column.Vector, i int, b []*column.Vector, j int) bool {
	for c, v := range a {
		if column.Compare(v, i, b[c], j) != 0 {
			return false
		}
	}
	return true
}
