package scan

import (
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
)

// RowBits is how many low bits of a position number a row within its segment. The others name the segment.
const RowBits = 24

const rowMask = 1<<RowBits - 1

// Selection is a set of the positions of one snapshot, held as a Roaring bitmap of rows for each segment. It never
// changes, and is safe for concurrent use. The zero value is empty. NOT is Minus from the selection of all rows.
type Selection struct {
	segments []uint64 // ascending
	rows     []*roaring.Bitmap
	count    int64

	expand sync.Once
	words  [][]uint64 // rows as plain bits, for Contains
}

// NewSelection returns the selection of some rows of each segment. The bitmaps must not change afterwards.
func NewSelection(rows map[uint64]*roaring.Bitmap) *Selection {
	s := &Selection{}
	for _, segment := range slices.Sorted(maps.Keys(rows)) {
		s.add(segment, rows[segment])
	}
	return s
}

// SelectionOf returns the selection of some positions, which may be in any order and may repeat.
func SelectionOf(positions []int64) *Selection {
	rows := map[uint64]*roaring.Bitmap{}
	for len(positions) > 0 {
		segment, length, last := uint64(positions[0])>>RowBits, 0, int64(0)
		for ; length < len(positions) && uint64(positions[length])>>RowBits == segment; length++ {
			last = max(last, positions[length]&rowMask)
		}
		if rows[segment] == nil {
			rows[segment] = roaring.New()
		}
		addRows(rows[segment], positions[:length], last)
		positions = positions[length:]
	}
	return NewSelection(rows)
}

// addRows adds the rows of positions in one segment, of which none is beyond last. Many are quicker set as plain bits.
func addRows(rows *roaring.Bitmap, positions []int64, last int64) {
	const sparsest = 128
	if int64(len(positions))*sparsest < last {
		for _, position := range positions {
			rows.Add(uint32(position & rowMask))
		}
		return
	}
	words := make([]uint64, last/64+1)
	for _, position := range positions {
		words[position&rowMask/64] |= 1 << (position & 63)
	}
	rows.Or(roaring.FromDense(words, false))
}

func (s *Selection) add(segment uint64, rows *roaring.Bitmap) {
	if !rows.IsEmpty() {
		s.segments, s.rows, s.count = append(s.segments, segment), append(s.rows, rows), s.count+int64(rows.GetCardinality())
	}
}

// Len returns the number of positions.
func (s *Selection) Len() int64 { return s.count }

// Contains reports whether the selection has a position. The first call spends a bit for each row of the segments.
func (s *Selection) Contains(position int64) bool {
	i, found := slices.BinarySearch(s.segments, uint64(position)>>RowBits)
	if !found {
		return false
	}
	s.expand.Do(s.expandRows)
	words, row := s.words[i], int(position&rowMask)
	return row/64 < len(words) && words[row/64]>>(row%64)&1 != 0
}

func (s *Selection) expandRows() {
	for _, rows := range s.rows {
		s.words = append(s.words, rows.ToDense())
	}
}

// Rows returns the selected rows of a segment, which the caller must not change.
func (s *Selection) Rows(segment uint64) *roaring.Bitmap {
	if i, found := slices.BinarySearch(s.segments, segment); found {
		return s.rows[i]
	}
	return roaring.New()
}

// Segments yields, in ascending order, each segment that has selected rows, with those rows.
func (s *Selection) Segments() iter.Seq2[uint64, *roaring.Bitmap] {
	return func(yield func(uint64, *roaring.Bitmap) bool) {
		for i, segment := range s.segments {
			if !yield(segment, s.rows[i]) {
				return
			}
		}
	}
}

// Positions returns every position in ascending order.
func (s *Selection) Positions() []int64 {
	positions := make([]int64, 0, s.count)
	for segment, rows := range s.Segments() {
		for _, row := range rows.ToArray() {
			positions = append(positions, int64(segment<<RowBits)|int64(row))
		}
	}
	return positions
}

// And returns the positions that both selections have.
func (s *Selection) And(t *Selection) *Selection { return s.combine(t, s.segments, roaring.And) }

// Minus returns the positions of s that t lacks.
func (s *Selection) Minus(t *Selection) *Selection { return s.combine(t, s.segments, roaring.AndNot) }

// Or returns the positions that either selection has.
func (s *Selection) Or(t *Selection) *Selection {
	segments := slices.Concat(s.segments, t.segments)
	slices.Sort(segments)
	return s.combine(t, slices.Compact(segments), roaring.Or)
}

func (s *Selection) combine(t *Selection, segments []uint64, operation func(a, b *roaring.Bitmap) *roaring.Bitmap) *Selection {
	result := &Selection{}
	for _, segment := range segments {
		result.add(segment, operation(s.Rows(segment), t.Rows(segment)))
	}
	return result
}
