package hashtable

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
)

const (
	tagMask = 0xffffffff << 32
	// cachedSlots is the number of slots that stay in a core's own cache.
	cachedSlots = 1 << 15
)

// slots is an open-addressed array, at most five eighths full. A slot holds a tag and a number plus 1, or 0.
type slots struct {
	words []uint64
	shift uint8
}

func newSlots(keys int) slots {
	size := bits.Len(uint(max(keys*8/5, 4)))
	return slots{words: make([]uint64, 1<<size), shift: uint8(64 - size)}
}

func (s slots) home(hash uint64) uint64 { return hash >> (s.shift & 63) }

func (s slots) after(place uint64) uint64 { return (place + 1) & uint64(len(s.words)-1) }

// warm loads the home slots of a large table in a loop with no branches, so that the misses overlap. The
// caller stores the result to keep the loads alive.
func (s slots) warm(hashes []uint64) (sum uint64) {
	if len(s.words) > cachedSlots {
		for _, hash := range hashes {
			sum += s.words[s.home(hash)]
		}
	}
	return sum
}

// place puts a slot's word in the first free slot from its home.
func (s slots) place(word uint64) {
	at := s.home(word)
	for s.words[at] != 0 {
		at = s.after(at)
	}
	s.words[at] = word
}

// claim sets each number to that in the slot with its hash's tag, and gives the next number after known where there is none. It
// lists those rows in fresh, and returns how many they are. Whether a key is new is as good as random, so nothing branches on it.
func (s slots) claim(hashes []uint64, rows, numbers, fresh []uint32, known int) (n int) {
	rows, numbers = rows[:len(hashes)], numbers[:len(hashes)]
	for i, hash := range hashes {
		at := s.home(hash)
		word := s.words[at]
		for branchless.Bit(word != 0)&branchless.Bit((word^hash)>>32 != 0) != 0 {
			at = s.after(at)
			word = s.words[at]
		}
		isNew := branchless.Bit(word == 0)
		fresh[n] = rows[i]
		n += isNew
		word |= (hash&tagMask | uint64(known+n)) & -uint64(isNew)
		s.words[at], numbers[i] = word, uint32(word)-1
	}
	return n
}

// table numbers distinct keys from 0.
type table struct {
	keys    *column.Batch
	slots   slots
	indexed int // the keys beyond were appended directly, and have no slots yet

	hasher   Hasher
	comparer Comparer
	fresh    []uint32
	warmth   uint64
}

// insert sets numbers[i] to the number of the key in rows[i], adding the keys that are new.
func (t *table) insert(keys []*column.Vector, rows, numbers []uint32) {
	t.makeRoom(len(rows))
	hashes := t.hasher.Hash(keys, rows)
	t.warmth = t.slots.warm(hashes)
	t.fresh = selection.Sized(t.fresh, len(rows))
	fresh := t.fresh[:t.slots.claim(hashes, rows, numbers, t.fresh, t.keys.Rows)]
	t.keys.AppendRows(&column.Batch{Columns: keys}, fresh)
	if len(fresh) < len(rows) {
		if flags, found := t.comparer.Differences(keys, rows, t.keys.Columns, numbers); found {
			for i, flag := range flags {
				if flag != 0 {
					numbers[i] = t.insertColliding(keys, int(rows[i]), hashes[i])
				}
			}
		}
	}
	t.indexed = t.keys.Rows
}

// insertColliding is insert for one key whose tag another key has too.
func (t *table) insertColliding(keys []*column.Vector, row int, hash uint64) uint32 {
	at := t.slots.home(hash)
	for ; t.slots.words[at] != 0; at = t.slots.after(at) {
		word := t.slots.words[at]
		if number := uint32(word) - 1; (word^hash)&tagMask == 0 && equalRows(keys, row, t.keys.Columns, int(number)) {
			return number
		}
	}
	t.keys.AppendRange(&column.Batch{Columns: keys}, row, row+1)
	t.slots.words[at] = hash&tagMask | uint64(t.keys.Rows)
	return uint32(t.keys.Rows - 1)
}

// makeRoom gives every key a slot, and leaves room for more.
func (t *table) makeRoom(more int) {
	if wanted := t.keys.Rows + more; wanted*8 > len(t.slots.words)*5 {
		old := t.slots.words
		t.slots = newSlots(wanted)
		for _, word := range old {
			if word != 0 {
				t.slots.place(word)
			}
		}
	}
	for t.indexed < t.keys.Rows {
		part := t.keys.Slice(t.indexed, min(t.indexed+column.BatchRows, t.keys.Rows))
		hashes := t.hasher.Hash(part.Columns, selection.All(part.Rows))
		t.warmth = t.slots.warm(hashes)
		for _, hash := range hashes {
			t.indexed++
			t.slots.place(hash&tagMask | uint64(t.indexed))
		}
	}
}
