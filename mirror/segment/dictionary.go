package segment

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// A column of byte strings gets a dictionary if each value is used by minRepeats rows on average. One
// whose first values hardly repeat is given up early.
const (
	minRepeats     = 8
	maxEntries     = 1 << 15
	trialRows      = column.BatchRows
	maxTrialValues = trialRows * 7 / 8
)

// dictionaryEncoder turns byte strings into codes, reusing its memory from one column to the next.
type dictionaryEncoder struct {
	slots []uint32 // open addressing; 16 bits of hash above a code plus one
	codes []uint32
}

// encode returns v with a dictionary, valid until the next call, or else v itself.
func (e *dictionaryEncoder) encode(v *column.Vector) *column.Vector {
	if v.Type.Layout() != types.LayoutBytes {
		return v
	}
	rows, limit := v.Len(), min(v.Len()/minRepeats, maxEntries)
	e.slots = append(e.slots[:0], make([]uint32, 2*maxEntries)...)
	e.codes = slices.Grow(e.codes[:0], rows)[:rows]
	dictionary := column.New(v.Type)
	for row := range rows {
		if v.IsNull(row) {
			e.codes[row] = 0
			continue
		}
		e.codes[row] = e.code(dictionary, v.Data[v.Offsets[row]:v.Offsets[row+1]])
		if entries := len(dictionary.Offsets) - 1; entries > limit || row <= trialRows && entries > maxTrialValues {
			return v
		}
	}
	if dictionary.Len() == 0 {
		return v
	}
	return column.FromDict(v.Type, e.codes, dictionary, v.Nulls)
}

func (e *dictionaryEncoder) code(dictionary *column.Vector, value []byte) uint32 {
	const codeMask = 2*maxEntries - 1
	hash := uint32(xxh3.Hash(value))
	for at := hash & codeMask; ; at = (at + 1) & codeMask {
		slot := e.slots[at]
		if slot == 0 {
			dictionary.AppendBytes(value)
			e.slots[at] = hash&^codeMask | uint32(dictionary.Len())
			return uint32(dictionary.Len() - 1)
		}
		code := slot&codeMask - 1
		if (slot^hash)&^codeMask == 0 && bytes.Equal(dictionary.Data[dictionary.Offsets[code]:dictionary.Offsets[code+1]], value) {
			return code
		}
	}
}
