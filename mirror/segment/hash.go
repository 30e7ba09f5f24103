package segment

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

const nullHash = 0x6c6c756e

// Hash folds row i of v into hashes[i]. Values that column.Compare finds equal hash alike in every
// encoding.
func Hash(hashes []uint64, v *column.Vector) {
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutInt32:
		hashIntegers(hashes, column.Values[int32](v), v.Nulls)
	case layout == types.LayoutInt64:
		hashIntegers(hashes, column.Values[int64](v), v.Nulls)
	case layout == types.LayoutBool:
		hashIntegers(hashes, v.Data, v.Nulls)
	case layout == types.LayoutFloat64:
		values := column.Values[float64](v)
		hashEach(hashes, v, func(i int) uint64 { return column.FloatKey(values[i]) })
	case layout == types.LayoutFloat32:
		values := column.Values[float32](v)
		hashEach(hashes, v, func(i int) uint64 { return column.FloatKey(float64(values[i])) })
	case column.Bytewise(v.Type):
		hashEach(hashes, v, func(i int) uint64 { return xxh3.Hash(v.Bytes(i)) })
	default:
		var key []byte
		hashEach(hashes, v, func(i int) uint64 {
			key = v.AppendKey(key[:0], i, column.Order{})
			return xxh3.Hash(key)
		})
	}
}

func hashIntegers[T byte | int32 | int64](hashes []uint64, values []T, nulls []bool) {
	for i, value := range values[:len(hashes)] {
		word := uint64(value)
		if len(nulls) != 0 && nulls[i] {
			word = nullHash
		}
		hashes[i] = mix(hashes[i] ^ word)
	}
}

func hashEach(hashes []uint64, v *column.Vector, wordOf func(row int) uint64) {
	for i := range hashes {
		word := uint64(nullHash)
		if !v.IsNull(i) {
			word = wordOf(i)
		}
		hashes[i] = mix(hashes[i] ^ word)
	}
}

// mix scatters the bits of a word. Stored sketches depend on it.
func mix(word uint64) uint64 {
	hi, lo := bits.Mul64(word^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	hi, lo = bits.Mul64(hi^lo, 0xd6e8feb86659fd93)
	return hi ^ lo
}
