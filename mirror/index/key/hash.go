package key

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// A hash table is groups of seven slots. Each group has a word that holds a byte of hash for each slot,
// 0 if it is free, and a byte of flags for the entries that overflowed to the next group. Most probes for
// an absent key read that word alone, and the words take under two bytes a row, so they stay in cache.
// Without its slots, the table is still a filter.
const (
	groupSlots = 7
	// entriesPerTwoGroups is the load of a full table: 9 entries in 2 groups.
	entriesPerTwoGroups = 9

	everyTag = 0x0001010101010101
	lowBits  = 0x7f * everyTag
	highBits = 0x80 * everyTag
	rowMask  = segment.MaxRows - 1
)

type hashTable struct {
	words []uint64
	slots []uint32 // a row, below one more byte of hash
	// columns are the keys of the rows, or nil if the segment is as quick to ask. copied is their size if they are copies.
	columns []*column.Vector
	copied  int
}

func groupsFor(entries int) int { return 2*entries/entriesPerTwoGroups + 1 }

func newHashTable(entries int) *hashTable {
	groups := groupsFor(entries)
	return &hashTable{words: make([]uint64, groups), slots: make([]uint32, groups*groupSlots)}
}

// buildHash indexes the listed rows of the columns.
func buildHash(columns []*column.Vector, rows rowset.Set) *hashTable {
	t := newHashTable(rows.Len())
	var (
		hashes, homes []uint64
		numbers       []uint32
	)
	all := column.BatchOf(columns...)
	for lo := 0; lo < all.Rows; lo += column.BatchRows {
		hashes = hashColumns(hashes, all.Slice(lo, min(lo+column.BatchRows, all.Rows)))
		numbers = rows.AppendIn(numbers[:0], lo/column.BatchRows, 0)
		homes = t.loadHomes(homes, hashes) // only to bring them into cache
		for _, i := range numbers {
			t.insert(hashes[i], uint32(lo)+i)
		}
	}
	return t
}

func (t *hashTable) size() int { return 8*len(t.words) + 4*len(t.slots) + t.copied }

// keep holds on to copies of the keys.
func (t *hashTable) keep(columns []*column.Vector) {
	t.columns, t.copied = columns, column.BatchOf(columns...).Size()
}

func home(hash uint64, groups int) int { return int((hash >> 32) * uint64(groups) >> 32) }

func (t *hashTable) next(group int) int {
	if group++; group < len(t.words) {
		return group
	}
	return 0
}

func tag(hash uint64) uint64 { return hash & 0xff }

func overflowFlag(hash uint64) uint64 { return 1 << (hash>>8&7 | 56) }

func slotCheck(hash uint64) uint32 { return uint32(hash) &^ rowMask }

// zeroTags returns the top bit of each of the seven low bytes that is 0.
func zeroTags(word uint64) uint64 { return ^(word&lowBits + lowBits | word) & highBits }

func matches(word, hash uint64) uint64 { return zeroTags(word ^ tag(hash)*everyTag) }

func (t *hashTable) insert(hash uint64, row uint32) {
	for group := home(hash, len(t.words)); ; group = t.next(group) {
		if free := zeroTags(t.words[group]); free != 0 {
			slot := bits.TrailingZeros64(free) / 8
			t.words[group] |= tag(hash) << (8 * slot & 63)
			t.slots[group*groupSlots+slot] = slotCheck(hash) | row
			return
		}
		t.words[group] |= overflowFlag(hash)
	}
}

// loadHomes returns the word of each hash's own group. Here and below, scattered loads get a loop to
// themselves, with no branch or store that depends on them, so that the processor overlaps their cache misses.
func (t *hashTable) loadHomes(dst, hashes []uint64) []uint64 {
	words := t.words
	dst = resize(dst, len(hashes))
	for i, hash := range hashes {
		dst[i] = words[home(hash, len(words))]
	}
	return dst
}

// screen sets the probe's hits to its pending keys and the slots whose tags match them.
func (t *hashTable) screen(p *Probe) {
	p.words = t.loadHomes(p.words, p.pendingHashes)
	p.candidates = resize(p.candidates, len(p.pending))
	words := t.words
	for _, i := range keepCandidates(p.candidates, p.words, p.pendingHashes) {
		hash := p.pendingHashes[i]
		for group, left := home(hash, len(words)), len(words); left > 0; group, left = t.next(group), left-1 {
			for m := matches(words[group], hash); m != 0; m &= m - 1 {
				p.hits.add(p.pending[i], uint32(group*groupSlots+bits.TrailingZeros64(m)/8))
			}
			if words[group]&overflowFlag(hash) == 0 {
				break
			}
		}
	}
}

// keepCandidates lists in dst the hashes that their own group does not rule out.
func keepCandidates(dst []uint32, homes, hashes []uint64) []uint32 {
	n := 0
	for i, word := range homes[:len(hashes)] {
		dst[n] = uint32(i)
		n += branchless.Bit(matches(word, hashes[i])|word&overflowFlag(hashes[i]) != 0)
	}
	return dst[:n]
}

// find sets the probe's hits to the live rows whose hashes match its pending keys.
func (t *hashTable) find(p *Probe, live rowset.Set) {
	t.screen(p)
	keys, rows := p.hits.Keys, p.hits.Rows
	for i, slot := range rows {
		rows[i] = t.slots[slot]
	}
	n := 0
	for i, key := range keys {
		row := rows[i] ^ slotCheck(p.hashes[key])
		keys[n], rows[n] = key, row
		n += branchless.Bit(row <= rowMask)
	}
	p.hits.truncate(n)
	p.keepLive(live)
}
