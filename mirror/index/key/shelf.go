package key

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// shelfTag follows the nonce in the names on a shelf, where the names of an Index have their format.
const shelfTag = 0xff

// errNotShelved is what Shelf.Get returns for a block that the vault does not have.
var errNotShelved = badger.ErrKeyNotFound

// Shelf is the place in the vault for the numbered blocks of another package's index of one segment. Each block is
// followed by a checksum of its name and its bytes.
type Shelf struct {
	vault *Vault
	name  []byte
}

// Shelf returns the shelf with a number, which is not 0, of the segment with the nonce.
func (v *Vault) Shelf(nonce, number uint64) *Shelf {
	name := append(binary.BigEndian.AppendUint64(nil, nonce), shelfTag)
	return &Shelf{vault: v, name: slices.Clip(binary.BigEndian.AppendUint64(name, number))}
}

// shelfOf returns the number of the shelf that a name is on, or 0.
func shelfOf(name []byte) uint64 {
	if len(name) < 17 || name[8] != shelfTag {
		return 0
	}
	return binary.BigEndian.Uint64(name[9:])
}

// Put stores blocks under their places in the list, the first of them last.
func (s *Shelf) Put(blocks [][]byte) error {
	size := 0
	for _, block := range blocks {
		size += len(block)
	}
	return s.vault.write(size, func(put func(name, value []byte) error) error {
		for number, block := range slices.Backward(blocks) {
			name := blockName(s.name, number)
			if err := put(name, binary.LittleEndian.AppendUint32(slices.Clip(block), markerSum(name, block))); err != nil {
				return err
			}
		}
		return nil
	})
}

// Get returns a copy of a block. It logs any failure but errNotShelved.
func (s *Shelf) Get(number int) (block []byte, err error) {
	name := blockName(s.name, number)
	err = s.vault.read(name, func(value []byte) error {
		block, err = unsealed(name, value)
		block = slices.Clone(block)
		return err
	})
	if err != nil && !errors.Is(err, errNotShelved) {
		s.vault.report(err)
	}
	return block, err
}

// Clear removes every block.
func (s *Shelf) Clear() error { return s.vault.remove(s.name, nil) }

// unsealed returns a value without the checksum that ends it.
func unsealed(name, value []byte) ([]byte, error) {
	end := len(value) - 4
	if end < 0 || markerSum(name, value[:end]) != binary.LittleEndian.Uint32(value[end:]) {
		return nil, errMismatch
	}
	return value[:end], nil
}
