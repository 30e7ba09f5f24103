// Package hashtable finds equal keys, a batch at a time.
//
// Keys stay in their vectors. A table's slot is one word: the upper half of a key's hash, and the key's
// number. So an operation is three tight passes, in each of which the cache misses of different rows overlap:
// hash the rows, find their slots, and compare the keys. The upper bits of a hash also choose the slot, so a
// table grows without reading a key; the lower half is left for partitioning.
//
// Equality is that of column.Compare, whatever the encodings, and NULL equals NULL.
package hashtable

import (
	"math/big"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

const (
	golden   = 0x9e3779b97f4a7c15
	seed     = 0x243f6a8885a308d3
	nullWord = 0x13198a2e03707344
	// A numeric is hashed as its value modulo a prime, so that its scale does not matter.
	prime        = 1<<61 - 1
	inverseOfTen = (9*prime + 1) / 10
)

// Hasher holds the scratch space for hashing.
type Hasher struct {
	hashes, words []uint64
	key           []byte
	// entryWords condenses each entry of dict.
	dict       *column.Vector
	entryWords []uint64
}

// Hash returns a hash of each of the listed rows. The result is valid until the next call.
func (h *Hasher) Hash(keys []*column.Vector, rows []uint32) []uint64 {
	h.hashes = selection.Sized(h.hashes, len(rows))
	hashes := h.hashes
	for i := range hashes {
		hashes[i] = seed
	}
	for _, v := range keys {
		switch layout := v.Type.Layout(); {
		case layout == types.LayoutInt32 && !v.HasNulls():
			mixIntegers(hashes, column.Values[int32](v), rows)
		case layout == types.LayoutInt64 && !v.HasNulls():
			mixIntegers(hashes, column.Values[int64](v), rows)
		default:
			for i, word := range h.condense(v, rows) {
				hashes[i] = mix(hashes[i] ^ word)
			}
		}
	}
	return hashes
}

func mix(x uint64) uint64 {
	high, low := bits.Mul64(x, golden)
	return high ^ low
}

func mixIntegers[T integer](hashes []uint64, values []T, rows []uint32) {
	hashes = hashes[:len(rows)]
	for i, row := range rows {
		hashes[i] = mix(hashes[i] ^ uint64(values[row]))
	}
}

// condense returns a word for each row, the same for equal values.
func (h *Hasher) condense(v *column.Vector, rows []uint32) []uint64 {
	h.words = selection.Sized(h.words, len(rows))
	words := h.words
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutBool:
		widen(words, v.Data, rows)
	case layout == types.LayoutInt32:
		widen(words, column.Values[int32](v), rows)
	case layout == types.LayoutInt64:
		widen(words, column.Values[int64](v), rows)
	case layout == types.LayoutFloat64:
		values := column.Values[float64](v)
		for i, row := range rows {
			words[i] = bits.RotateLeft64(column.FloatKey(values[row]), 32)
		}
	case layout == types.LayoutNumeric:
		condenseNumerics(words, v, rows)
	case v.Dict != nil && (v.Dict == h.dict || v.Dict.Len() <= len(rows)):
		if v.Dict != h.dict {
			h.dict, h.entryWords = v.Dict, new(Hasher).condense(v.Dict.As(v.Type), selection.All(v.Dict.Len()))
		}
		codes := column.Values[uint32](v)
		for i, row := range rows {
			words[i] = h.entryWords[codes[row]]
		}
	case column.Bytewise(v.Type):
		for i, row := range rows {
			words[i] = xxh3.Hash(v.Bytes(int(row)))
		}
	case v.Type.Is(types.JSONB):
		for i, row := range rows {
			h.key = jsonb.Value(v.Bytes(int(row))).AppendUnscaled(h.key[:0])
			words[i] = xxh3.Hash(h.key)
		}
	default:
		for i, row := range rows {
			h.key = v.AppendKey(h.key[:0], int(row), column.Order{})
			words[i] = xxh3.Hash(h.key)
		}
	}
	if v.HasNulls() {
		for i, row := range rows {
			if v.Nulls[row] {
				words[i] = nullWord
			}
		}
	}
	return words
}

func widen[T integer | byte](words []uint64, values []T, rows []uint32) {
	for i, row := range rows {
		words[i] = uint64(values[row])
	}
}

func condenseNumerics(words []uint64, v *column.Vector, rows []uint32) {
	if v.IsScaled() {
		coefficients, unit := column.Values[int64](v), unitAt(v.Scale)
		for i, row := range rows {
			words[i] = multiply(residue(coefficients[row]), unit)
		}
		return
	}
	for i, row := range rows {
		d := v.Decimal(int(row))
		coefficient, small := d.Small()
		switch {
		case d.Class() != decimal.Finite:
			coefficient = int64(d.Class())
		case !small:
			coefficient = new(big.Int).Mod(d.Big(), big.NewInt(prime)).Int64()
		}
		words[i] = multiply(residue(coefficient), unitAt(d.Scale()))
	}
}

func residue(x int64) uint64 {
	x %= prime
	return uint64(x + prime&(x>>63))
}

// unitAt returns 10^-scale modulo the prime.
func unitAt(scale int32) uint64 {
	unit := uint64(1)
	for power := uint64(inverseOfTen); scale > 0; scale, power = scale>>1, multiply(power, power) {
		if scale&1 != 0 {
			unit = multiply(unit, power)
		}
	}
	return unit
}

func multiply(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	sum := (high<<3 | low>>61) + low&prime
	if sum >= prime {
		sum -= prime
	}
	return sum
}
