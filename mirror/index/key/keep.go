package key

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror/field"
)

// In the vault, an index is named by its segment's nonce, the format, and its columns. Block n is under the
// name followed by n. The marker, under the name alone, is written last. It holds the fences and each
// block's checksum, so a block that is missing, damaged or from another build is never used.
const format = 1

var errMismatch = errors.New("an index block fails its checksum")

// Kept reports whether the vault is known to hold the index, or there is no vault for it.
func (x *Index) Kept() bool { return x.vault == nil || x.kept.Load() }

// InVault reports whether the vault may hold some of the index.
func (x *Index) InVault() bool { return x.maybeKept.Load() }

// Keep makes sure that the vault holds the index.
func (x *Index) Keep() error {
	if x.Kept() {
		return nil
	}
	x.building.Lock()
	s := x.recallLocked()
	x.building.Unlock()
	if x.Kept() {
		return nil
	}
	if s == nil || s.fences.numbers.Len() > 0 {
		columns, err := x.read()
		if err != nil {
			return err
		}
		s = buildSorted(columns, x.visible)
	}
	_, err := x.deposit(s)
	return err
}

// Discard forgets the blocks, and removes them from the vault. A search that needs them builds them again.
func (x *Index) Discard() error {
	x.building.Lock()
	defer x.building.Unlock()
	x.Close()
	x.ranged.Store(false)
	x.kept.Store(false)
	if !x.maybeKept.Swap(false) {
		return nil
	}
	return x.vault.remove(x.name(), nil)
}

// deposit writes an index that is all in memory to the vault, and returns one that reads from there.
func (x *Index) deposit(s *sortedIndex) (*sortedIndex, error) {
	fences, name := newBlock(), x.name()
	fences.entries = s.fences.entries
	x.maybeKept.Store(true)
	err := x.vault.write(s.size(), func(put func(name, value []byte) error) error {
		for number := range s.blocks {
			b := s.blocks[number].Load()
			value := b.batch().Marshal(make([]byte, 0, b.size()+4*b.len()+64))
			column.Append(fences.numbers, field.Checksum(0, value))
			if err := put(blockName(name, number), value); err != nil {
				return err
			}
		}
		marker := fences.batch().Marshal(nil)
		return put(name, binary.LittleEndian.AppendUint32(marker, markerSum(name, marker)))
	})
	if err != nil {
		return nil, fmt.Errorf("keep an index of %s: %w", x.segment.Path(), err)
	}
	x.kept.Store(true)
	return unloaded(fences), nil
}

// recallLocked returns the sorted index if it is in memory or in the vault, and otherwise nil.
func (x *Index) recallLocked() *sortedIndex {
	if s := x.sorted.get(); s != nil || !x.maybeKept.Load() {
		return s
	}
	fences, name := newBlock(), x.name()
	err := x.vault.read(name, func(value []byte) error {
		marker, err := unsealed(name, value)
		if err == nil {
			_, err = fences.batch().Unmarshal(marker)
		}
		return err
	})
	x.kept.Store(err == nil)
	if err != nil {
		if !errors.Is(err, badger.ErrKeyNotFound) {
			x.vault.report(err)
		}
		x.maybeKept.Store(false)
		return nil
	}
	s := unloaded(fences)
	x.sorted.set(s, s.size())
	return s
}

func unloaded(fences *block) *sortedIndex {
	return &sortedIndex{fences: fences, blocks: make([]atomic.Pointer[block], fences.entries.Len())}
}

func (x *Index) loadBlock(s *sortedIndex, number int) (*block, error) {
	b := newBlock()
	err := x.vault.read(blockName(x.name(), number), func(value []byte) error {
		if field.Checksum(0, value) != column.Values[uint32](s.fences.numbers)[number] {
			return errMismatch
		}
		b.entries.Reserve(blockEntries, 0)
		_, err := b.batch().Unmarshal(value)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read an index of %s: %w", x.segment.Path(), err)
	}
	if b.pack(); x.sorted.grow(s, b.size()) {
		s.blocks[number].Store(b)
	}
	return b, nil
}

// loadAll brings the blocks into memory while there is room. One that is lost is left for a search to deal with.
func (x *Index) loadAll(s *sortedIndex) {
	for number := range s.blocks {
		if s.blocks[number].Load() == nil {
			if _, err := x.loadBlock(s, number); err != nil || s.blocks[number].Load() == nil {
				return
			}
		}
	}
}

func (x *Index) name() []byte {
	w := field.Writer{Data: binary.BigEndian.AppendUint64(nil, x.segment.Nonce())}
	w.Int(format)
	w.Uint(x.supplied)
	w.Int(len(x.columns))
	for _, id := range x.columns {
		w.Int(int(id) + 1)
	}
	return slices.Clip(w.Data)
}

func blockName(name []byte, number int) []byte {
	return binary.BigEndian.AppendUint32(name, uint32(number))
}

func markerSum(name, marker []byte) uint32 { return field.Checksum(field.Checksum(0, name), marker) }
