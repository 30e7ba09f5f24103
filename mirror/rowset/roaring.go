package rowset

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/mirror/field"
)

// Write stores the set as a string: empty, or a bitmap in Roaring's portable format.
func (s Set) Write(w *field.Writer) {
	if s.count == 0 {
		w.Bytes(nil)
		return
	}
	bitmap := s.Bitmap()
	bitmap.RunOptimize()
	data, _ := bitmap.ToBytes() // writing to memory cannot fail
	w.Bytes(data)
}

// Bitmap returns the set as a Roaring bitmap.
func (s Set) Bitmap() *roaring.Bitmap {
	if s.count < len(s.pages)*pageWords {
		return roaring.BitmapOf(s.Rows()...)
	}
	words := make([]uint64, len(s.pages)*pageWords)
	for g, p := range s.pages {
		if p != nil {
			copy(words[g*pageWords:], p.words[:])
		}
	}
	return roaring.FromDense(words, false)
}

// Read is the inverse of Write, for a set of rows below limit.
func Read(r *field.Reader, limit int) Set {
	var s Set
	data, bitmap := r.Bytes(), roaring.New()
	if len(data) == 0 || !r.Check(bitmap.UnmarshalBinary(data) == nil && !bitmap.IsEmpty() && int(bitmap.Maximum()) < limit) {
		return s
	}
	owner := NewOwner()
	bitmap.Iterate(func(row uint32) bool {
		s.addWord(int(row/64), 1<<(row%64), owner)
		return true
	})
	return s
}

// Among returns the rows of the set that are in a bitmap.
func (s Set) Among(bitmap *roaring.Bitmap) Set {
	if bitmap.GetCardinality() < uint64(len(s.pages)*pageWords) {
		among, owner := Set{}, NewOwner()
		for _, row := range bitmap.ToArray() {
			if s.Has(row) {
				among.addWord(int(row/64), 1<<(row%64), owner)
			}
		}
		return among
	}
	words := bitmap.ToDense()
	return combine(len(s.pages), func(granule int) *page {
		live := s.page(granule)
		if live == nil || granule*pageWords >= len(words) {
			return nil
		}
		var p page
		for i := range copy(p.words[:], words[granule*pageWords:]) {
			p.words[i] &= live.words[i]
		}
		return p.settle()
	})
}

// BitmapOf returns a bitmap of rows that are below a limit, and in any order. It may reorder them.
func BitmapOf(rows []uint32, limit int) *roaring.Bitmap {
	// Sorting a row costs about as much as clearing and reading this many bits.
	const bitsPerRow = 1024
	if len(rows)*bitsPerRow < limit {
		slices.Sort(rows)
		return roaring.BitmapOf(rows...)
	}
	words := make([]uint64, (limit+63)/64)
	for _, row := range rows {
		words[row/64] |= 1 << (row % 64)
	}
	return roaring.FromDense(words, false)
}
