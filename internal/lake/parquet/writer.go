package parquet

// A file that tarn writes has one row group. Its pages are small, each with a checksum, and none spans two granules, so
// that a look-up decodes little. arrow-go's writer gives pages no checksum, and needs every column's type before the
// first is written, whereas here a type can depend on the values.

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/bits"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// pageSize is about the most bytes in a page before compression, unless one row has more.
const pageSize = 16 << 10

var codecs = map[catalog.Compression]int{catalog.Uncompressed: codecNone, catalog.Snappy: codecSnappy, catalog.Gzip: codecGzip, catalog.Zstd: codecZstd}

// Writer implements datafile.Writer.
type Writer struct {
	out         io.Writer
	compression catalog.Compression
	rows        int
	size        int64
	err         error
	chunks      []*writtenChunk

	header                   thriftWriter
	plain, stored            []byte
	definitions, repetitions []uint8
}

// Statistics describes the values of a column or a page, or the elements of its arrays.
type Statistics struct {
	// Entries counts the values and the Nulls. Empty and NULL arrays are among those.
	Entries, Nulls int64
	// Extremes has the least and the greatest value, or is nil if there is none or any is NaN.
	Extremes *column.Vector
	// Size is the bytes in the file.
	Size int64
}

type writtenChunk struct {
	Statistics
	leaf                     writtenLeaf
	start, dataStart         int64
	plainSize                int64
	pages                    []writtenPage
	columnIndex, offsetIndex extent
}

type writtenPage struct {
	Statistics
	start int64
	first int
}

// NewWriter starts a file of so many rows, which are at least one. The compression is one that catalog.Parquet takes.
func NewWriter(out io.Writer, rows int, compression catalog.Compression) *Writer {
	w := &Writer{out: out, rows: rows, compression: compression}
	w.write([]byte(magic))
	return w
}

func (w *Writer) write(data []byte) {
	if w.size += int64(len(data)); w.err == nil {
		_, w.err = w.out.Write(data)
	}
}

// shredded is a column as its pages take it: how far they have come in its rows, in its arrays that are not NULL, and in
// its values that are not NULL.
type shredded struct {
	rows, arrays, values *column.Vector
	row, array, value    int
	// codes stand for the values if there is a dictionary.
	codes     []uint32
	codeWidth uint
}

// Add writes a column.
func (w *Writer) Add(label datafile.Label, v *column.Vector) error {
	c := &writtenChunk{leaf: newWrittenLeaf(label, v.Type), start: w.size}
	s := &shredded{rows: v, values: datafile.Present(v)}
	if v.Type.IsArray {
		s.arrays, s.values = s.values, datafile.Present(datafile.Elements(s.values))
	}
	dictionary, codes := datafile.Distinct(s.values)
	if dictionary != nil {
		s.codes, s.codeWidth = codes, uint(max(bits.Len(uint(dictionary.Len()-1)), 1))
		w.plain = c.leaf.appendPlain(w.plain[:0], dictionary)
		w.writePage(c, dictionaryPage, dictionary.Len(), encodingPlain)
	}
	c.dataStart = w.size
	extremes, isBounded := column.New(s.values.Type), true
	for s.row < w.rows && w.err == nil {
		p := w.addPage(c, s)
		c.pages, c.Entries, c.Nulls = append(c.pages, p), c.Entries+p.Entries, c.Nulls+p.Nulls
		if isBounded = isBounded && p.isDescribed(); p.Extremes != nil {
			extremes.AppendVector(p.Extremes)
		}
	}
	if c.Size = w.size - c.start; isBounded {
		c.Extremes = datafile.Extremes(extremes)
	}
	w.chunks = append(w.chunks, c)
	return w.err
}

// Statistics describes the column that was added last.
func (w *Writer) Statistics() Statistics { return w.chunks[len(w.chunks)-1].Statistics }

// isDescribed is false only for floats with a NaN.
func (s *Statistics) isDescribed() bool { return s.Extremes != nil || s.Nulls == s.Entries }

func (w *Writer) addPage(c *writtenChunk, s *shredded) writtenPage {
	p, firstValue := writtenPage{start: w.size, first: s.row}, s.value
	w.takeRows(s, c.leaf.width)
	w.plain = w.plain[:0]
	if s.arrays != nil {
		w.plain = appendSizedRuns(appendSizedRuns(w.plain, w.repetitions, 1), w.definitions, 2)
	} else if !c.leaf.Required {
		w.plain = appendSizedRuns(w.plain, w.definitions, 1)
	}
	values, encoding := s.values.Slice(firstValue, s.value), encodingPlain
	if s.codes != nil {
		w.plain, encoding = appendRuns(append(w.plain, byte(s.codeWidth)), s.codes[firstValue:s.value], s.codeWidth), encodingDictionary
	} else {
		w.plain = c.leaf.appendPlain(w.plain, values)
	}
	w.writePage(c, dataPage, len(w.definitions), encoding)
	p.Statistics = Statistics{
		Entries: int64(len(w.definitions)), Nulls: int64(len(w.definitions) - values.Len()), Extremes: datafile.Extremes(values), Size: w.size - p.start,
	}
	return p
}

// The definition levels of an array's entries.
const (
	nullArray = iota
	emptyArray
	nullElement
	presentElement
)

// takeRows sets the levels of the next page, whose values have a width or 0, and moves past its rows.
func (w *Writer) takeRows(s *shredded, width int) {
	const codeSize, lengthSize = 2, 4
	if s.codes != nil {
		width = codeSize
	}
	end := min((s.row/column.BatchRows+1)*column.BatchRows, w.rows)
	w.definitions, w.repetitions = w.definitions[:0], w.repetitions[:0]
	if s.arrays == nil && width > 0 && !s.rows.HasNulls() {
		n := min(end-s.row, pageSize/width)
		w.definitions, s.row, s.value = resize(w.definitions, n), s.row+n, s.value+n
		fill(w.definitions, 1)
		return
	}
	for size := 0; s.row < end && size < pageSize; s.row++ {
		from := s.value
		switch {
		case s.arrays != nil:
			w.takeArray(s)
		case s.rows.IsNull(s.row):
			w.definitions = append(w.definitions, 0)
		default:
			w.definitions, s.value = append(w.definitions, 1), s.value+1
		}
		for size += width * (s.value - from); width == 0 && from < s.value; from++ {
			size += lengthSize + len(s.values.Bytes(from))
		}
	}
}

func (w *Writer) takeArray(s *shredded) {
	if w.repetitions = append(w.repetitions, 0); s.rows.IsNull(s.row) {
		w.definitions = append(w.definitions, nullArray)
		return
	}
	lo, hi := s.arrays.Span(s.array)
	if s.array++; lo == hi {
		w.definitions = append(w.definitions, emptyArray)
	}
	for i := lo; i < hi; i++ {
		if i > lo {
			w.repetitions = append(w.repetitions, 1)
		}
		if s.arrays.Elems.IsNull(i) {
			w.definitions = append(w.definitions, nullElement)
		} else {
			w.definitions, s.value = append(w.definitions, presentElement), s.value+1
		}
	}
}

// writePage writes plain as a page.
func (w *Writer) writePage(c *writtenChunk, kind, entries, encoding int) {
	const room = 1 << 28 // for what compression can add
	if len(w.plain) > maxPageSize-room || entries > maxPageValues {
		w.err = sqlerr.New(sqlerr.ProgramLimitExceeded, "a value of column %q is too large for a Parquet page", c.leaf.Name)
		return
	}
	stored := w.plain
	if w.compression != catalog.Uncompressed {
		w.stored = datafile.Compress(w.compression, w.stored, w.plain)
		stored = w.stored
	}
	t := &w.header
	t.data = t.data[:0]
	t.record(0, func() {
		t.int32(1, kind)
		t.int32(2, len(w.plain))
		t.int32(3, len(stored))
		t.int32(4, int(int32(crc32.ChecksumIEEE(stored))))
		detail := 5
		if kind == dictionaryPage {
			detail = 7
		}
		t.record(detail, func() {
			t.int32(1, entries)
			if t.int32(2, encoding); kind == dataPage {
				t.int32(3, encodingRuns)
				t.int32(4, encodingRuns)
			}
		})
	})
	w.write(t.data)
	w.write(stored)
	c.plainSize += int64(len(t.data) + len(w.plain))
}

func appendSizedRuns(dst []byte, levels []uint8, width uint) []byte {
	start := len(dst)
	dst = appendRuns(append(dst, 0, 0, 0, 0), levels, width)
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// appendRuns appends the hybrid of repeated values and of packed groups of eight.
func appendRuns[T uint8 | uint32](dst []byte, values []T, width uint) []byte {
	const group, leastRun = 8, 24
	packed := 0
	for at := 0; at < len(values); {
		end := at + 1
		for end < len(values) && values[end] == values[at] {
			end++
		}
		if end-at < leastRun && end < len(values) {
			at += group
			continue
		}
		dst = binary.AppendUvarint(appendPacked(dst, values[packed:at], width), uint64(end-at)<<1)
		for shift := uint(0); shift < width; shift += 8 {
			dst = append(dst, byte(values[at]>>shift))
		}
		packed, at = end, end
	}
	return appendPacked(dst, values[packed:], width)
}

func appendPacked[T uint8 | uint32](dst []byte, values []T, width uint) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + 7) / 8
	dst = binary.AppendUvarint(dst, uint64(groups)<<1|1)
	end := len(dst) + groups*int(width)
	dst = appendBits(dst, values, width)
	return append(dst, make([]byte, end-len(dst))...)
}

// appendBits packs values from the lowest bit up.
func appendBits[T uint8 | uint32](dst []byte, values []T, width uint) []byte {
	word, used := uint64(0), uint(0)
	for _, value := range values {
		word |= uint64(value) << used
		if used += width; used >= 32 {
			dst, word, used = binary.LittleEndian.AppendUint32(dst, uint32(word)), word>>32, used-32
		}
	}
	for n := (used + 7) / 8; n > 0; n-- {
		dst, word = append(dst, byte(word)), word>>8
	}
	return dst
}
