package rowset

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/mirror/field"
)

// Write stores the set as a string: empty, or a bitmap in Roaring's portable format.
func (s Set) Write(w *field.Writer) {
	if s.count == 0 {
		w.Bytes(nil)
		return
	}
	bitmap := s.bitmap()
	bitmap.RunOptimize()
	data, _ := bitmap.ToBytes() // writing to memory cannot fail
	w.Bytes(data)
}

func (s Set) bitmap() *roaring.Bitmap {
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
