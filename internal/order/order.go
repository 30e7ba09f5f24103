// Package order sorts the rows of a batch.
//
// Rows are sorted by radix on one word at a time: a number, or seven bytes of a string, mapped so that the
// words order as the values do. Numbers whose ranges are narrow share a word. Only the rows that tie go on to the next
// word or the next key.
package order

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

// BytesPerRow is the memory that sorting takes, besides the rows.
const BytesPerRow = 36

const (
	// A string's word holds wordBytes of it, and then how many bytes were left, up to one more.
	wordBytes = 7
	// longestPrefix is the length of common prefix from which strings are compared whole.
	longestPrefix = 9 * wordBytes
	// leastPackedRows is the number of rows from which keys are worth packing into one word.
	leastPackedRows = 64
)

// Key is one column of an ordering.
type Key struct {
	Column int
	column.Order
}

// Compare orders row i of a against row j of b.
func Compare(keys []Key, a *column.Batch, i int, b *column.Batch, j int) int {
	for _, key := range keys {
		if c := CompareValues(key.Order, a.Columns[key.Column], i, b.Columns[key.Column], j); c != 0 {
			return c
		}
	}
	return 0
}

// CompareValues orders row i of a against row j of b.
func CompareValues(order column.Order, a *column.Vector, i int, b *column.Vector, j int) int {
	reversed := order.Descending
	if a.IsNull(i) || b.IsNull(j) {
		reversed = order.NullsFirst
	}
	if reversed {
		return column.Compare(b, j, a, i)
	}
	return column.Compare(a, i, b, j)
}

// Sorter holds the scratch space for sorting.
type Sorter struct {
	entries, spare []entry
	rows           []uint32
	ascending      []Key

	ctx     context.Context
	keys    []Key
	vectors []*column.Vector // for each key
}

// Sort returns the rows of b in order. Those that tie stay as they were. The result is valid until the
// next call.
func (s *Sorter) Sort(ctx context.Context, b *column.Batch, keys []Key) ([]uint32, error) {
	s.ctx, s.keys, s.vectors = ctx, keys, s.vectors[:0]
	for _, key := range keys {
		s.vectors = append(s.vectors, b.Columns[key.Column])
	}
	s.entries, s.spare, s.rows = selection.Sized(s.entries, b.Rows), selection.Sized(s.spare, b.Rows), selection.Sized(s.rows, b.Rows)
	for i := range s.entries {
		s.entries[i].row = uint32(i)
	}
	s.byKey(s.entries, 0)
	for i, e := range s.entries {
		s.rows[i] = e.row
	}
	clear(s.vectors)
	return s.rows, context.Cause(ctx)
}

// InOrder is Sort by all the columns of b, ascending, for work that is not cancelled.
func (s *Sorter) InOrder(b *column.Batch) []uint32 {
	for i := len(s.ascending); i < len(b.Columns); i++ {
		s.ascending = append(s.ascending, Key{Column: i})
	}
	rows, _ := s.Sort(context.Background(), b, s.ascending[:len(b.Columns)])
	return rows
}

// byKey sorts entries that tie on the keys before k.
func (s *Sorter) byKey(entries []entry, k int) {
	if len(entries) < 2 || k == len(s.keys) || s.ctx.Err() != nil {
		return
	}
	v := s.sortable(k)
	if v.HasNulls() {
		var nulls []entry
		entries, nulls = s.separateNulls(entries, v.Nulls, s.keys[k].NullsFirst)
		s.byKey(nulls, k+1)
	}
	s.byWord(entries, k, 0)
}

// sortable returns the vector of key k, first replacing values that have no words by their byte keys.
func (s *Sorter) sortable(k int) *column.Vector {
	v := s.vectors[k]
	if column.Bytewise(v.Type) || fitsWord(v) {
		return v
	}
	keys := column.New(types.Bytea.Type())
	for i := range v.Len() {
		if s.ctx.Err() == nil {
			keys.Data = v.AppendKey(keys.Data, i, column.Order{})
		}
		keys.EndValue()
	}
	keys.Nulls, s.vectors[k] = v.Nulls, keys
	return keys
}

func fitsWord(v *column.Vector) bool { return v.Dict == nil && v.Width() != 0 && v.Width() <= 8 }

// flip returns the bits to invert in the words of key k.
func (s *Sorter) flip(k int) uint64 { return -uint64(branchless.Bit(s.keys[k].Descending)) }

// pack adds to the words of key k those of the keys after it, while they fit, and returns the last key that is in them.
func (s *Sorter) pack(entries []entry, k int) int {
	for ; len(entries) >= leastPackedRows && k+1 < len(s.keys) && fitsWord(s.vectors[k+1]) && !s.vectors[k+1].HasNulls(); k++ {
		least, width, _ := spanOf(entries)
		if width > 56 {
			break
		}
		next := s.spare[:copy(s.spare, entries)]
		loadWords(next, s.vectors[k+1], 0, s.flip(k+1))
		nextLeast, nextWidth, sorted := spanOf(next)
		if sorted && k+2 == len(s.keys) {
			return k + 1 // The sort keeps ties in order.
		}
		if width+nextWidth > 64 {
			break
		}
		for i, e := range entries {
			entries[i].word = (e.word-least)<<nextWidth | (next[i].word - nextLeast)
		}
	}
	return k
}

func (s *Sorter) separateNulls(entries []entry, isNull []bool, nullsFirst bool) (values, nulls []entry) {
	front, back := entries[:0], s.spare[:0]
	for _, e := range entries {
		if isNull[e.row] == nullsFirst {
			front = append(front, e)
		} else {
			back = append(back, e)
		}
	}
	back = entries[len(front):][:copy(entries[len(front):], back)]
	if nullsFirst {
		return back, front
	}
	return front, back
}

// byWord sorts entries that are not NULL in key k, and tie on its bytes before offset.
func (s *Sorter) byWord(entries []entry, k, offset int) {
	v, flip := s.vectors[k], s.flip(k)
	loadWords(entries, v, offset, flip)
	isString := v.Type.Layout() == types.LayoutBytes
	if !isString {
		k = s.pack(entries, k)
	}
	radixSort(entries, s.spare)
	if !isString && k+1 == len(s.keys) {
		return
	}
	for len(entries) > 0 {
		ties := 1
		for ties < len(entries) && entries[ties].word == entries[0].word {
			ties++
		}
		switch run := entries[:ties]; {
		case ties == 1:
		case !isString || byte(run[0].word^flip) <= wordBytes:
			s.byKey(run, k+1)
		case s.ctx.Err() != nil:
			return
		case offset < longestPrefix:
			s.byWord(run, k, offset+wordBytes)
		default:
			s.bySuffix(run, k, offset+wordBytes)
		}
		entries = entries[ties:]
	}
}

func (s *Sorter) bySuffix(entries []entry, k, offset int) {
	v, sign := s.vectors[k], 1-2*branchless.Bit(s.keys[k].Descending)
	compare := func(a, b entry) int {
		return sign * bytes.Compare(v.Bytes(int(a.row))[offset:], v.Bytes(int(b.row))[offset:])
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if s.ctx.Err() == nil {
			if c := compare(a, b); c != 0 {
				return c
			}
		}
		return int(a.row) - int(b.row)
	})
	for len(entries) > 0 {
		ties := 1
		for ties < len(entries) && compare(entries[0], entries[ties]) == 0 {
			ties++
		}
		s.byKey(entries[:ties], k+1)
		entries = entries[ties:]
	}
}

func loadWords(entries []entry, v *column.Vector, offset int, flip uint64) {
	switch v.Type.Layout() {
	case types.LayoutBool:
		loadIntegers(entries, v.Data, flip)
	case types.LayoutInt32:
		loadIntegers(entries, column.Values[int32](v), flip)
	case types.LayoutFloat32:
		loadFloats(entries, column.Values[float32](v), flip)
	case types.LayoutFloat64:
		loadFloats(entries, column.Values[float64](v), flip)
	case types.LayoutBytes:
		for i, e := range entries {
			entries[i].word = stringWord(v.Bytes(int(e.row))[offset:]) ^ flip
		}
	default:
		loadIntegers(entries, column.Values[int64](v), flip)
	}
}

func loadIntegers[T byte | int32 | int64](entries []entry, values []T, flip uint64) {
	for i, e := range entries {
		entries[i].word = uint64(values[e.row]) ^ 1<<63 ^ flip
	}
}

func loadFloats[T float32 | float64](entries []entry, values []T, flip uint64) {
	for i, e := range entries {
		entries[i].word = column.FloatKey(float64(values[e.row])) ^ flip
	}
}

func stringWord(b []byte) uint64 {
	if len(b) > wordBytes {
		return binary.BigEndian.Uint64(b)&^0xff | (wordBytes + 1)
	}
	word := uint64(len(b))
	for i, c := range b {
		word |= uint64(c) << (56 - 8*i)
	}
	return word
}
