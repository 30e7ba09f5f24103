// Package bucket says which bucket of a distributed table a row belongs to.
//
// A row's hash, taken as a fraction of one, is multiplied by the number of buckets. So if m divides n, each of m buckets
// is a run of n/m of n buckets, and two tables line up on any common divisor of their numbers.
//
// Equal values hash alike in every encoding and in every type of number. Stored segments depend on the hash.
package bucket

import (
	"context"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// Table is a table whose rows may be stored by bucket. Its methods are given the distribution key, and a number of
// buckets that need not be the table's own. They are right for any, and fast for those by which the rows are stored.
type Table interface {
	scan.Table
	// Rereads returns how many more rows are read for each bucket that the table is divided into. Buckets share the
	// granules at their ends, and all those of loose rows, which are not stored by bucket.
	Rereads(key []catalog.ColumnID, buckets int) int64
	// Divide returns a table for each bucket, with its rows at their positions here.
	Divide(ctx context.Context, key []catalog.ColumnID, buckets int) ([]scan.Table, error)
	// Within returns a table that has the rows of the wanted buckets, which ascend, and all the loose rows.
	Within(key []catalog.ColumnID, buckets int, wanted []int32) scan.Table
}

const nullWord = 0x6e756c6c6e756c6c

// Hasher holds the scratch space for finding buckets.
type Hasher struct {
	hashes []uint64
	key    []byte
}

// Assign sets dst[i] to the bucket of row i of the key's vectors.
func (h *Hasher) Assign(dst []int32, key []*column.Vector, buckets int) {
	h.hashes = append(h.hashes[:0], make([]uint64, len(dst))...)
	for _, v := range key {
		h.fold(v)
	}
	for i, hash := range h.hashes {
		bucket, _ := bits.Mul64(hash, uint64(buckets))
		dst[i] = int32(bucket)
	}
}

func (h *Hasher) fold(v *column.Vector) {
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutInt32:
		foldIntegers(h.hashes, column.Values[int32](v), v.Nulls)
	case layout == types.LayoutInt64, layout == types.LayoutNumeric && v.IsScaled() && v.Scale == 0:
		foldIntegers(h.hashes, column.Values[int64](v), v.Nulls)
	default:
		word := h.wordOf(v)
		for i, hash := range h.hashes {
			if v.IsNull(i) {
				h.hashes[i] = mix(hash ^ nullWord)
			} else {
				h.hashes[i] = mix(hash ^ word(i))
			}
		}
	}
}

func foldIntegers[T int32 | int64](hashes []uint64, values []T, nulls []bool) {
	for i, value := range values[:len(hashes)] {
		word := uint64(value)
		if len(nulls) != 0 && nulls[i] {
			word = nullWord
		}
		hashes[i] = mix(hashes[i] ^ word)
	}
}

// wordOf returns a function that condenses a value that is not NULL. A whole number that fits a bigint is its own word.
func (h *Hasher) wordOf(v *column.Vector) func(row int) uint64 {
	byKey := func(row int) uint64 {
		h.key = v.AppendKey(h.key[:0], row, column.Order{})
		return xxh3.Hash(h.key)
	}
	switch layout := v.Type.Layout(); {
	case layout == types.LayoutFloat32:
		return func(row int) uint64 { return floatWord(float64(column.Values[float32](v)[row])) }
	case layout == types.LayoutFloat64:
		return func(row int) uint64 { return floatWord(column.Values[float64](v)[row]) }
	case layout == types.LayoutNumeric:
		return func(row int) uint64 {
			if d := v.Decimal(row); d.Class() == decimal.Finite {
				if whole, fits := d.Int64(); fits && d.Cmp(decimal.New(whole, 0)) == 0 {
					return uint64(whole)
				}
			}
			return byKey(row)
		}
	case column.Bytewise(v.Type):
		return func(row int) uint64 { return xxh3.Hash(v.Bytes(row)) }
	}
	return byKey
}

func floatWord(f float64) uint64 {
	if f == math.Trunc(f) && f >= math.MinInt64 && f < math.MaxInt64 {
		return uint64(int64(f))
	}
	return column.FloatKey(f)
}

// mix is the last step of SplitMix64. The executor's hash tables use another, so the keys of one bucket still fill them evenly.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Keeps reports whether a cast leaves every value in its bucket.
func Keeps(from, to types.Type) bool {
	whole := func(t types.Type) bool { return t.Is(types.Int2) || t.Is(types.Int4) || t.Is(types.Int8) }
	text := func(t types.Type) bool { return t.Is(types.Text) || t.Is(types.Varchar) }
	switch {
	case to.HasMod:
		return false
	case to.Is(types.Float8):
		return from.Is(types.Int2) || from.Is(types.Int4) || from.Is(types.Float4)
	case to.Is(types.Numeric):
		return whole(from) || from.Is(types.Numeric)
	}
	return whole(from) && whole(to) || text(from) && text(to)
}
