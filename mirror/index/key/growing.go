package key

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// Growing maps each key to the last row that has it, among rows that are still being appended.
// The zero value is empty.
type Growing struct {
	table  *hashTable
	hashes []uint64 // of every row
	room   int
	warmth byte
	// sought and held are the keys of the probe and of the rows, if they are plain integers.
	sought, held []int64
}

// Reset empties the map. If it was large, its next table starts out as large.
func (g *Growing) Reset() { *g = Growing{room: len(g.hashes), hashes: g.hashes[:0]} }

// Prepare makes room for the keys of a probe. The columns hold the keys of all rows, those about to be
// added included.
func (g *Growing) Prepare(p *Probe, columns []*column.Vector) {
	if need := len(g.hashes) + p.rows; g.table == nil || need > g.room {
		if need > g.room {
			g.room = max(need, 2*g.room)
		}
		g.grow()
	}
	g.table.columns, g.sought, g.held = columns, nil, nil
	if key := p.columns[0]; len(columns) == 1 && key.Type.Layout() == types.LayoutInt64 && !key.HasNulls() && !columns[0].HasNulls() {
		g.sought, g.held = column.Values[int64](key), column.Values[int64](columns[0])
	}
}

const (
	// cachedRows is the size up to which the table stays in a core's cache.
	cachedRows = 1 << 15
	// warmKeys is how many keys of a larger one are brought there at a time.
	warmKeys = 256
)

// warm loads, for each of some keys, its group, the first slot that may have it and then that slot's key. Its loops do not branch on
// what they load, so their misses overlap.
func (g *Growing) warm(p *Probe, hashes []uint64) {
	t, first := g.table, g.table.columns[0]
	p.words = t.loadHomes(p.words, hashes)
	for i, hash := range hashes {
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
	const step = 256
	var (
		rows   [step * groupSlots]uint32
		hashes [step * groupSlots]uint64
	)
	for first := 0; first < len(old.words); first += step {
		n := 0
		for group := first; group < min(first+step, len(old.words)); group++ {
			// A group's slots fill from the first on.
			*(*[groupSlots]uint32)(rows[n:]) = [groupSlots]uint32(old.slots[group*groupSlots:])
			n += groupSlots - bits.OnesCount64(zeroTags(old.words[group]))
		}
		for i, row := range rows[:n] {
			hashes[i] = g.hashes[row&rowMask]
		}
		for i, row := range rows[:n] {
			g.table.insert(hashes[i], row&rowMask)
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
	if i%warmKeys == 0 && len(g.hashes) >= cachedRows {
		g.warm(p, p.hashes[i:min(i+warmKeys, p.rows)])
	}
	t, hash := g.table, p.hashes[i]
	for group, left := home(hash, len(t.words)), len(t.words); left > 0; group, left = t.next(group), left-1 {
		for m := matches(t.words[group], hash); m != 0; m &= m - 1 {
			slot := &t.slots[group*groupSlots+bits.TrailingZeros64(m)/8]
			if row := *slot ^ slotCheck(hash); row <= rowMask && (g.sought != nil && g.sought[i] == g.held[row] || equalRows(p.columns, i, t.columns, int(row))) {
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
