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
	var words []uint64
	var rows []uint32
	if bitmap.GetCardinality() < uint64(len(s.pages)*pageWords) {
		rows = bitmap.ToArray()
	} else {
		words = bitmap.ToDense()
	}
	return combine(len(s.pages), func(granule int) *page {
		var p page
		if granule*pageWords < len(words) {
			copy(p.words[:], words[granule*pageWords:])
		} else if len(rows) == 0 || int(rows[0]/pageRows) != granule {
			return nil
		}
		rows = rows[p.setLeading(rows, granule):]
		live := s.page(granule)
		if live == nil {
			return nil
		}
		if live.count < pageRows {
			for i := range p.words {
				p.words[i] &= live.words[i]
			}
		}
		return p.settle()
	})
}

// setLeading sets the bits of those ascending rows that are in the granule, with which they start, and returns how many they are.
func (p *page) setLeading(rows []uint32, granule int) int {
	for i, row := range rows {
		if int(row/pageRows) != granule {
			return i
		}
		p.words[row/64%pageWords] |= 1 << (row % 64)
	}
	return len(rows)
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
