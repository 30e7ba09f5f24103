package parquet

import (
	"encoding/binary"
	"slices"
)

// EndColumns writes the page indexes. A column with a NaN has only its pages' places.
func (w *Writer) EndColumns() error {
	write := func(fields func(t *thriftWriter)) extent {
		t, start := &thriftWriter{}, w.size
		t.record(0, func() { fields(t) })
		w.write(t.data)
		return extent{start, w.size}
	}
	for _, c := range w.chunks {
		if c.isDescribed() {
			c.columnIndex = write(c.writeColumnIndex)
		}
	}
	for _, c := range w.chunks {
		c.offsetIndex = write(c.writeOffsetIndex)
	}
	return w.err
}

func (c *writtenChunk) writeColumnIndex(t *thriftWriter) {
	const unordered = 0
	lowers, uppers := make([][]byte, len(c.pages)), make([][]byte, len(c.pages))
	for i, p := range c.pages {
		lowers[i], uppers[i] = c.leaf.bounds(p.Extremes)
	}
	writeList(t, 1, thriftTrue, c.pages, func(p writtenPage) { t.bool(0, p.Extremes == nil) })
	writeList(t, 2, thriftBinary, lowers, func(bound []byte) { t.bytes(0, bound) })
	writeList(t, 3, thriftBinary, uppers, func(bound []byte) { t.bytes(0, bound) })
	t.int32(4, unordered)
	writeList(t, 5, thriftInt64, c.pages, func(p writtenPage) { t.int64(0, p.Nulls) })
}

func (c *writtenChunk) writeOffsetIndex(t *thriftWriter) {
	writeList(t, 1, thriftRecord, c.pages, func(p writtenPage) {
		t.record(0, func() {
			t.int64(1, p.start)
			t.int32(2, int(p.Size))
			t.int64(3, int64(p.first))
		})
	})
}

// Footer implements datafile.Writer.
func (w *Writer) Footer(metadata ...[2]string) []byte {
	t := &thriftWriter{}
	t.record(0, func() {
		t.int32(1, 1)
		w.writeSchema(t)
		t.int64(3, int64(w.rows))
		t.beginList(4, thriftRecord, 1)
		t.record(0, func() { w.writeGroup(t) })
		writeList(t, 5, thriftRecord, metadata, func(pair [2]string) {
			t.record(0, func() {
				t.string(1, pair[0])
				t.string(2, pair[1])
			})
		})
		// Readers in Java believe statistics on byte strings only if they can parse a version out of this.
		t.string(6, "tarn version 1.0.0 (build 0)")
		writeList(t, 7, thriftRecord, w.chunks, func(*writtenChunk) { t.record(0, func() { t.record(1, nil) }) })
	})
	return slices.Concat(t.data, binary.LittleEndian.AppendUint32(nil, uint32(len(t.data))), []byte(magic))
}

func (w *Writer) writeSchema(t *thriftWriter) {
	elements := 1
	for _, c := range w.chunks {
		elements += len(c.leaf.path())
	}
	t.beginList(2, thriftRecord, elements)
	t.record(0, func() {
		t.string(4, "table")
		t.int32(5, len(w.chunks))
	})
	for _, c := range w.chunks {
		c.leaf.writeElements(t)
	}
}

func (w *Writer) writeGroup(t *thriftWriter) {
	var plainSize, size int64
	writeList(t, 1, thriftRecord, w.chunks, func(c *writtenChunk) {
		plainSize, size = plainSize+c.plainSize, size+c.Size
		t.record(0, func() {
			t.int64(2, 0)
			t.record(3, func() { c.writeMetadata(t, codecs[w.compression]) })
			for i, index := range []extent{c.offsetIndex, c.columnIndex} {
				if index.end > 0 {
					t.int64(4+2*i, index.start)
					t.int32(5+2*i, int(index.end-index.start))
				}
			}
		})
	})
	t.int64(2, plainSize)
	t.int64(3, int64(w.rows))
	t.int64(5, int64(len(magic)))
	t.int64(6, size)
}

func (c *writtenChunk) writeMetadata(t *thriftWriter, codec int) {
	encodings, hasDictionary := []int{encodingPlain, encodingRuns}, c.dataStart > c.start
	if hasDictionary {
		encodings = append(encodings, encodingDictionary)
	}
	t.int32(1, c.leaf.physical)
	writeList(t, 2, thriftInt32, encodings, func(encoding int) { t.int32(0, encoding) })
	writeList(t, 3, thriftBinary, c.leaf.path(), func(name string) { t.string(0, name) })
	t.int32(4, codec)
	t.int64(5, c.Entries)
	t.int64(6, c.plainSize)
	t.int64(7, c.Size)
	if t.int64(9, c.dataStart); hasDictionary {
		t.int64(11, c.start)
	}
	t.record(12, func() {
		if t.int64(3, c.Nulls); c.Extremes != nil {
			lower, upper := c.leaf.bounds(c.Extremes)
			t.bytes(5, upper)
			t.bytes(6, lower)
		}
	})
}
