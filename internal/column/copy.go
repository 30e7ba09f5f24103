package column

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
)

// The methods here copy rows between vectors of one layout, whatever their encodings. Except after
// Gather, the destination shares no memory with the source.

// Clone returns a copy of v.
func (v *Vector) Clone() *Vector {
	c := New(v.Type)
	c.AppendVector(v)
	return c
}

// AppendVector adds all of src.
func (v *Vector) AppendVector(src *Vector) { v.AppendRange(src, 0, src.Len()) }

// AppendRow adds row i of src.
func (v *Vector) AppendRow(src *Vector, i int) {
	switch layout := v.Type.Layout(); {
	case src.IsNull(i):
		v.AppendNull()
	case layout == types.LayoutBytes:
		v.AppendBytes(src.Bytes(i))
	case layout == types.LayoutNumeric:
		v.AppendDecimal(src.Decimal(i))
	case layout == types.LayoutList:
		lo, hi := src.Span(i)
		v.Elems.AppendRange(src.Elems, lo, hi)
		v.EndList()
	default:
		copy(v.growData(1<<v.shift), src.Data[i<<v.shift:])
		v.markPresent()
	}
}

// AppendRepeat adds row i of src n times.
func (v *Vector) AppendRepeat(src *Vector, i, n int) {
	if n > 0 && v.shift != varying && src.IsNull(i) {
		start := v.Len()
		clear(v.growData(n << v.shift))
		for row, nulls := start, v.NullFlags(); row < len(nulls); row++ {
			nulls[row] = true
		}
		return
	}
	if n == 0 || v.shift == varying || !v.takesBuffersOf(src) {
		for range n {
			v.AppendRow(src, i)
		}
		return
	}
	data := v.growData(n << v.shift)
	for filled := copy(data, src.Data[i<<v.shift:(i+1)<<v.shift]); filled < len(data); {
		filled += copy(data[filled:], data[:filled])
	}
	v.padNulls()
}

// AppendRange adds rows lo to hi of src.
func (v *Vector) AppendRange(src *Vector, lo, hi int) {
	start := v.Len()
	switch {
	case lo == hi:
		return
	case src.Dict != nil:
		v.appendByteRows(src.Dict, Values[uint32](src)[lo:hi])
	case !v.takesBuffersOf(src):
		for ; lo < hi && !v.bothPacked(src); lo++ {
			v.AppendRow(src, lo)
		}
		v.AppendRange(src, lo, hi)
		return
	case v.shift != varying:
		copy(v.growData((hi-lo)<<v.shift), src.Data[lo<<v.shift:])
	default:
		v.appendVaryingRange(src, lo, hi)
	}
	if src.HasNulls() && slices.Contains(src.Nulls[lo:hi], true) {
		copy(v.NullFlags()[start:], src.Nulls[lo:hi])
	}
	v.padNulls()
}

func (v *Vector) appendVaryingRange(src *Vector, lo, hi int) {
	from, to := src.Offsets[lo], src.Offsets[hi]
	var end uint32
	if v.Elems != nil {
		v.Elems.AppendRange(src.Elems, int(from), int(to))
		end = offset(v.Elems.Len())
	} else {
		copy(v.growData(int(to-from)), src.Data[from:to])
		end = offset(len(v.Data))
	}
	start := len(v.Offsets)
	v.Offsets = append(v.Offsets, src.Offsets[lo+1:hi+1]...)
	added := v.Offsets[start:]
	for i := range added {
		added[i] += end - to
	}
}

// AppendRows adds the listed rows of src, in the order given.
func (v *Vector) AppendRows(src *Vector, rows []uint32) {
	start := v.Len()
	switch {
	case len(rows) == 0:
		return
	case src.Dict != nil:
		var codes [256]uint32
		for chunk := range slices.Chunk(rows, len(codes)) {
			gather(codes[:], Values[uint32](src), chunk)
			v.appendByteRows(src.Dict, codes[:len(chunk)])
		}
	case src.Elems != nil || !v.takesBuffersOf(src):
		for ; len(rows) > 0 && !v.bothPacked(src); rows = rows[1:] {
			v.AppendRow(src, int(rows[0]))
		}
		v.AppendRows(src, rows)
		return
	case v.shift == varying:
		v.appendByteRows(src, rows)
	default:
		v.appendFixedRows(src, rows)
	}
	v.gatherNulls(src, rows, start)
}

// Gather replaces the content of v with the listed rows of src. A dictionary is shared, not expanded,
// so v must be Reset before anything is appended to it.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	v.Reset()
	if src.Dict == nil {
		v.AppendRows(src, rows)
		return
	}
	v.Dict, v.shift, v.Offsets = src.Dict, src.shift, v.Offsets[:0]
	v.appendFixedRows(src, rows)
	v.gatherNulls(src, rows, 0)
}

// bothPacked reports whether v, which stays scaled while it can, has joined src in the packed encoding.
func (v *Vector) bothPacked(src *Vector) bool {
	return v.shift == varying && src.shift == varying && v.Elems == nil
}

// takesBuffersOf reports whether v has, or can take on, the encoding of src.
func (v *Vector) takesBuffersOf(src *Vector) bool {
	switch {
	case !v.IsScaled():
		return v.shift == src.shift
	case src.shift == varying:
		return false
	}
	return !src.scaleSet || v.adoptScale(src.Scale)
}

func (v *Vector) gatherNulls(src *Vector, rows []uint32, start int) {
	if src.HasNulls() {
		gather(v.NullFlags()[start:], src.Nulls, rows)
	}
	v.padNulls()
}

func (v *Vector) appendFixedRows(src *Vector, rows []uint32) {
	data := v.growData(len(rows) << v.shift)
	switch v.Width() {
	case 1:
		gather(data, src.Data, rows)
	case 4:
		gather(fromBytes[uint32](data), Values[uint32](src), rows)
	case 8:
		gather(fromBytes[int64](data), Values[int64](src), rows)
	default:
		gather(fromBytes[types.IntervalValue](data), Values[types.IntervalValue](src), rows)
	}
}

// appendByteRows sizes the rows first and copies them second. The first pass has no dependent loads, so
// its cache misses overlap, and short values are then moved in two halves, with no call.
func (v *Vector) appendByteRows(src *Vector, rows []uint32) {
	const half, short, cachedBytes = 16, 32, 256 << 10
	first, at := len(v.Offsets), len(v.Data)
	v.Offsets = slices.Grow(v.Offsets, len(rows))[:first+len(rows)]
	ends, offsets, end := v.Offsets[first:], src.Offsets, at
	for i, row := range rows {
		end += int(offsets[row+1] - offsets[row])
		ends[i] = uint32(end)
	}
	v.growData(int(offset(end)) - at + short)
	to, from := v.Data, src.Data
	if end-at > half*len(rows) && len(from) > cachedBytes {
		// Longer values may be copied by a call, which would wait for each miss in turn.
		for i, row := range rows {
			to[ends[i]] = from[min(int(offsets[row]), len(from)-1)]
		}
	}
	for i, row := range rows {
		start, next := int(offsets[row]), int(ends[i])
		if next-at <= short && start+short <= len(from) {
			dst, value := (*[short]byte)(to[at:]), (*[short]byte)(from[start:])
			*(*[half]byte)(dst[:]), *(*[half]byte)(dst[half:]) = [half]byte(value[:]), [half]byte(value[half:])
		} else {
			copy(to[at:next], from[start:])
		}
		at = next
	}
	v.Data = to[:end]
}

func gather[T any](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}
