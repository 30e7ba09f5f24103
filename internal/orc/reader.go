package orc

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// maxElements bounds the elements of the lists or maps in one batch.
	maxElements = 1 << 28
	// maxPositions is the most numbers in a row index entry: four for the NULL flags, and three for each of two streams.
	maxPositions = 10
)

// reader reads a column of the type tree in one stripe. A column stores nothing for a value whose parent is NULL, and
// only a bit for one that is NULL itself.
type reader struct {
	*source
	layout *columnLayout
	// present is nil if no value is NULL.
	present *bits
	// values is set for a scalar, and lengths for a list or a map.
	values   decoder
	lengths  *runs[int64]
	children []*reader

	nulls   []bool
	scratch []int64
}

func newReader(s *source, l *layout, n *node) *reader {
	r := &reader{source: s, layout: &l.columns[n.column]}
	streams := columnStreams{s, r.layout}
	if r.layout.encoding > dictionaryV2Encoding {
		s.fail(sqlerr.Unsupported("ORC encoding %d, in %s,", r.layout.encoding, s.file.object.Location))
	}
	if r.layout.hasPresent {
		r.present = &bits{bytes: byteRuns(streams.stream(presentStream))}
	}
	switch n.field.Shape {
	case datafile.Scalar:
		r.values = streams.decoder(n, l.zone)
	case datafile.List, datafile.Map:
		r.lengths = streams.integers(lengthStream, unsigned)
	}
	for _, child := range n.children {
		r.children = append(r.children, newReader(s, l, child))
	}
	return r
}

// readNulls returns which of n values are NULL, or nil for none, and how many are not. Those flagged in absent are
// the members of NULL rows.
func (r *reader) readNulls(n int, absent []bool, stored int) (nulls []bool, count int) {
	if r.present == nil {
		return absent, stored
	}
	r.nulls = sized(r.nulls, n)
	count = stored - r.present.read(r.nulls[:stored], 0)
	if count == n {
		return nil, n
	}
	if absent != nil {
		spread(r.nulls, stored, absent, true)
	}
	return r.nulls, count
}

// spread moves the first count values to the places that are not flagged, and puts filler in the others.
func spread[T any](values []T, count int, flags []bool, filler T) {
	for i := len(flags) - 1; i >= count; i-- {
		if flags[i] {
			values[i] = filler
		} else {
			count--
			values[i] = values[count]
		}
	}
}

// spreadOffsets is spread for the ends of values, where offsets[0] is the start of the first.
func spreadOffsets(offsets []uint32, count int, nulls []bool) {
	for i := len(nulls); i > count; i-- {
		offsets[i] = offsets[count]
		if !nulls[i-1] {
			count--
		}
	}
}

// insertNulls turns the count rows at the end of v into one row for each flag.
func insertNulls(v *column.Vector, count int, nulls []bool) {
	first, missing := v.Len()-count, len(nulls)-count
	if v.Width() == 0 {
		v.Offsets = append(v.Offsets, make([]uint32, missing)...)
		spreadOffsets(v.Offsets[first:], count, nulls)
	} else {
		v.Data = append(v.Data, make([]byte, missing*v.Width())...)
	}
	switch v.Width() {
	case 1:
		spread(v.Data[first:], count, nulls, 0)
	case 4:
		spread(column.Values[int32](v)[first:], count, nulls, 0)
	case 8:
		spread(column.Values[int64](v)[first:], count, nulls, 0)
	}
	copy(v.NullFlags()[first:], nulls)
}

// read appends n values.
func (r *reader) read(dst *datafile.Nested, n int) {
	for ; n > 0 && r.err == nil; n -= column.BatchRows {
		batch := min(n, column.BatchRows)
		r.readBatch(dst, batch, nil, batch)
	}
}

func (r *reader) readBatch(dst *datafile.Nested, n int, absent []bool, stored int) {
	nulls, count := r.readNulls(n, absent, stored)
	if r.values != nil {
		if r.values.read(dst.Values, count); nulls != nil && r.err == nil {
			insertNulls(dst.Values, count, nulls)
		}
		return
	}
	dst.Nulls = append(dst.Nulls, make([]bool, n)...)
	copy(dst.Nulls[len(dst.Nulls)-n:], nulls)
	if r.lengths == nil {
		for i, child := range r.children {
			child.readBatch(dst.Members[i], n, nulls, count)
		}
		return
	}
	var total int64
	r.scratch, total = readLengths(r.lengths, r.scratch, count)
	first := len(dst.Offsets) - 1
	end := dst.Offsets[first]
	if int64(end)+total > maxElements {
		r.fail(sqlerr.New(sqlerr.ProgramLimitExceeded, "a batch of lists in %s has more than %d elements", r.file.object.Location, maxElements))
		return
	}
	for _, length := range r.scratch {
		end += uint32(length)
		dst.Offsets = append(dst.Offsets, end)
	}
	dst.Offsets = append(dst.Offsets, make([]uint32, n-count)...)
	spreadOffsets(dst.Offsets[first:], count, nulls)
	for i, child := range r.children {
		child.read(dst.Members[i], int(total))
	}
}

// skip passes over n values.
func (r *reader) skip(n int64) {
	for ; n > 0 && r.err == nil; n -= column.BatchRows {
		batch := int(min(n, column.BatchRows))
		_, count := r.readNulls(batch, nil, batch)
		members := int64(count)
		if r.values != nil {
			r.values.skip(count)
		} else if r.lengths != nil {
			if r.scratch, members = readLengths(r.lengths, r.scratch, count); members > math.MaxUint32 {
				r.damaged("a list has an impossible length")
			}
		}
		for _, child := range r.children {
			child.skip(members)
		}
	}
}

// index returns the column's row index, or nothing.
func (r *reader) index(s *stripe) []indexEntry {
	entries, err := r.file.index(r.ctx, s, r.layout)
	if err != nil {
		r.fail(err)
	}
	return entries
}

// seek moves to the start of a stride.
func (r *reader) seek(s *stripe, stride int) {
	entries := r.index(s)
	p := &positions{source: r.source}
	if stride == 0 {
		// Some versions of the Java writer leave the first entry's positions out.
		p.at = make([]uint64, maxPositions)
	} else if stride < len(entries) {
		p.at = entries[stride].positions
	}
	if stride+1 < len(entries) {
		p.after = entries[stride+1].positions
	}
	if r.present != nil {
		r.present.seek(p)
	}
	if r.values != nil {
		r.values.seek(p)
	} else if r.lengths != nil {
		r.lengths.seek(p)
	}
	for _, child := range r.children {
		child.seek(s, stride)
	}
}
