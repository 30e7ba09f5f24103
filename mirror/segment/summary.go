package segment

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

// boundBytes is where a bound on byte strings is cut short.
const boundBytes = 48

// Summary describes a column of a segment. Arrays and jsonb have NULL bounds and an empty sketch; otherwise a bound
// is NULL only where every value is.
type Summary struct {
	scan.Bounds
	// Least and Greatest are the rows of Min and Max that bound the whole column, or -1 if all are NULL.
	Least, Greatest int
	Nulls           int
	// Bytes is the size of the values.
	Bytes  int
	Sketch Sketch
}

func summarize(v *column.Vector) *Summary {
	s := &Summary{Bounds: scan.Bounds{Min: column.New(v.Type), Max: column.New(v.Type)}, Bytes: v.Size()}
	extremes, described := Extremes, !v.Type.IsArray && v.Type.Kind != types.JSONB && v.Type.Kind != types.Vector
	if v.Dict != nil {
		extremes = newRanker(v.Dict).extremes
		s.Bytes = v.Len() * v.Dict.Size() / v.Dict.Len()
	}
	var part column.Vector
	for granule := range granules(v.Len()) {
		lo, hi := span(granule, v.Len())
		part.SetSlice(v, lo, hi)
		nulls := bytes.Count(cast[byte](part.Nulls), []byte{1})
		s.Nulls, s.HasNulls = s.Nulls+nulls, append(s.HasNulls, nulls > 0)
		if !described || nulls == hi-lo {
			s.Min.AppendNull()
			s.Max.AppendNull()
			continue
		}
		least, greatest := extremes(&part)
		s.appendBounds(v, lo+least, lo+greatest)
	}
	if described {
		s.Sketch.add(v)
	}
	s.findExtremes()
	return s
}

// ranker finds the extremes of dictionary codes by the order of their values.
type ranker struct {
	rankOf []int32
	ranks  [column.BatchRows]int32
}

func newRanker(dictionary *column.Vector) *ranker {
	codes := make([]int, dictionary.Len())
	for code := range codes {
		codes[code] = code
	}
	slices.SortFunc(codes, func(a, b int) int { return bytes.Compare(dictionary.Bytes(a), dictionary.Bytes(b)) })
	r := &ranker{rankOf: make([]int32, len(codes))}
	for rank, code := range codes {
		r.rankOf[code] = int32(rank)
	}
	return r
}

func (r *ranker) extremes(granule *column.Vector) (least, greatest int) {
	ranks := r.ranks[:granule.Len()]
	for row, code := range column.Values[uint32](granule) {
		ranks[row] = r.rankOf[code]
	}
	return Extremes(column.FromValues(types.Int4.Type(), ranks, granule.Nulls))
}

func (s *Summary) appendBounds(v *column.Vector, least, greatest int) {
	if v.Type.Layout() != types.LayoutBytes {
		s.Min.AppendRow(v, least)
		s.Max.AppendRow(v, greatest)
		return
	}
	low := v.Bytes(least)
	s.Min.AppendBytes(low[:min(len(low), boundBytes)])
	s.Max.AppendBytes(shortUpperBound(v.Bytes(greatest)))
}

func shortUpperBound(value []byte) []byte {
	for i := boundBytes; i < len(value); i++ {
		if value[i] != 0xff {
			return append(value[:i:i], value[i]+1)
		}
	}
	return value
}

func (s *Summary) findExtremes() {
	s.Least, _ = Extremes(s.Min)
	_, s.Greatest = Extremes(s.Max)
}

func (s *Summary) write(w *field.Writer) {
	w.Int(s.Nulls)
	w.Int(s.Bytes)
	w.Bytes(s.Sketch[:])
	w.Bytes(column.BatchOf(s.Min, s.Max, column.FromValues(types.Bool.Type(), s.HasNulls, nil)).Marshal(nil))
}

func readSummary(r *field.Reader, t types.Type, granules int) *Summary {
	s := &Summary{Nulls: r.Int(MaxRows), Bytes: int(r.Uint())}
	copy(s.Sketch[:], r.Bytes())
	bounds := column.NewBatch([]types.Type{t, t, types.Bool.Type()})
	readBatch(r, bounds)
	r.Check(bounds.Rows == granules)
	s.Min, s.Max, s.HasNulls = bounds.Columns[0], bounds.Columns[1], column.Values[bool](bounds.Columns[2])
	s.findExtremes()
	return s
}

// Extremes returns the rows of the least and the greatest value that is not NULL, or -1 for both.
func Extremes(v *column.Vector) (least, greatest int) {
	first := 0
	for first < v.Len() && v.IsNull(first) {
		first++
	}
	switch layout := v.Type.Layout(); {
	case first == v.Len():
		return -1, -1
	case layout == types.LayoutBool:
		return numberExtremes(v.Data, v.Nulls, first)
	case layout == types.LayoutInt32:
		return numberExtremes(column.Values[int32](v), v.Nulls, first)
	case layout == types.LayoutInt64, layout == types.LayoutNumeric && v.IsScaled():
		return numberExtremes(column.Values[int64](v), v.Nulls, first)
	case layout == types.LayoutFloat32:
		return numberExtremes(column.Values[float32](v), v.Nulls, first)
	case layout == types.LayoutFloat64:
		return numberExtremes(column.Values[float64](v), v.Nulls, first)
	case column.Bytewise(v.Type):
		return bytesExtremes(v, first)
	}
	least, greatest = first, first
	for row := first + 1; row < v.Len(); row++ {
		switch {
		case v.IsNull(row):
		case column.Compare(v, row, v, least) < 0:
			least = row
		case column.Compare(v, row, v, greatest) > 0:
			greatest = row
		}
	}
	return least, greatest
}

// numberExtremes takes NaN, which is unequal to itself, to exceed every number.
func numberExtremes[T byte | int32 | int64 | float32 | float64](values []T, nulls []bool, first int) (least, greatest int) {
	least, greatest = first, first
	low, high := values[first], values[first]
	for row := first + 1; row < len(values); row++ {
		value := values[row]
		if value >= low && value <= high || len(nulls) != 0 && nulls[row] {
			continue
		}
		if value < low || isNaN(low) {
			least, low = row, value
		}
		if value > high || isNaN(value) {
			greatest, high = row, value
		}
	}
	return least, greatest
}

func isNaN[T comparable](value T) bool {
	same := value
	return value != same
}

// bytesExtremes decides on the first word of a value when it can.
func bytesExtremes(v *column.Vector, first int) (least, greatest int) {
	least, greatest = first, first
	low, high := v.Bytes(first), v.Bytes(first)
	lowWord, highWord := firstWord(low), firstWord(high)
	for row, rows := first+1, v.Len(); row < rows; row++ {
		value := v.Bytes(row)
		switch word := firstWord(value); {
		case word > lowWord && word < highWord, v.IsNull(row):
		case bytes.Compare(value, low) < 0:
			least, low, lowWord = row, value, word
		case bytes.Compare(value, high) > 0:
			greatest, high, highWord = row, value, word
		}
	}
	return least, greatest
}

func firstWord(value []byte) uint64 {
	if len(value) >= 8 {
		return binary.BigEndian.Uint64(value)
	}
	var padded [8]byte
	copy(padded[:], value)
	return binary.BigEndian.Uint64(padded[:])
}
