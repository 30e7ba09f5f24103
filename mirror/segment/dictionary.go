package segment

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/column"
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
	slots   [2 * maxEntries]uint16 // open addressing; a code plus one
	entries []fingerprint          // by code
	codes   []uint32
}

// fingerprint is a string of up to 16 bytes itself, and the hash of a longer one.
type fingerprint struct {
	low, high uint64
	length    uint32
}

const shortBytes = 16

// fingerprintAt describes data[from:to]. It reads a short string as two words, whatever its length.
func fingerprintAt(data []byte, from, to uint32) fingerprint {
	n, window := to-from, data[from:]
	if n > shortBytes {
		return fingerprint{low: xxh3.Hash(window[:n]), length: n}
	}
	if len(window) < shortBytes {
		var padded [shortBytes]byte
		copy(padded[:], window)
		window = padded[:]
	}
	mask := &shortMasks[n]
	return fingerprint{binary.LittleEndian.Uint64(window) & mask[0], binary.LittleEndian.Uint64(window[8:]) & mask[1], n}
}

var shortMasks = func() (masks [shortBytes + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (f fingerprint) hash() uint64 {
	return mix(f.low ^ bits.RotateLeft64(f.high*0x9e3779b97f4a7c15, 31))
}

// encode returns v with a dictionary, valid until the next call, or else v itself.
func (e *dictionaryEncoder) encode(v *column.Vector) *column.Vector {
	if !isText(v.Type) {
		return v
	}
	rows, limit := v.Len(), min(v.Len()/minRepeats, maxEntries)
	clear(e.slots[:])
	e.entries, e.codes = e.entries[:0], slices.Grow(e.codes[:0], rows)[:rows]
	dictionary := column.New(v.Type)
	for row := range e.codes {
		if v.IsNull(row) {
			e.codes[row] = 0
			continue
		}
		from, to := v.Offsets[row], v.Offsets[row+1]
		f := fingerprintAt(v.Data, from, to)
		at := uint16(f.hash())
		for ; e.slots[at] != 0; at++ {
			if code := int(e.slots[at] - 1); e.entries[code] == f && (f.length <= shortBytes || bytes.Equal(dictionary.Bytes(code), v.Data[from:to])) {
				break
			}
		}
		if e.slots[at] == 0 {
			if len(e.entries) == limit || row < trialRows && len(e.entries) == maxTrialValues {
				return v
			}
			dictionary.AppendBytes(v.Data[from:to])
			e.entries = append(e.entries, f)
			e.slots[at] = uint16(len(e.entries))
		}
		e.codes[row] = uint32(e.slots[at] - 1)
	}
	if len(e.entries) == 0 {
		return v
	}
	return column.FromDict(v.Type, e.codes, dictionary, v.Nulls)
}
