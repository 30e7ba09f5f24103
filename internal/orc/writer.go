package orc

// A file that tarn writes has one stripe. Its strides are short, and start new runs, and its chunks are small and all full
// but the last of a stream, so that a look-up decodes little. The indexes must come before the data, so the file is held
// in memory, compressed, until it is complete.

import (
	"io"
	"slices"
	"strconv"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/types"
)

const (
	writtenStride    = 1024
	writtenBlockSize = 16 << 10
	// unregisteredWriter is a code that the format has given to no library. Any but Java's starts at firstVersion.
	unregisteredWriter, firstVersion = 1000, 6
	prolepticCalendar                = 2
)

var compressionKinds = map[catalog.Compression]uint64{catalog.Uncompressed: 0, catalog.Snappy: 2, catalog.LZ4: 4, catalog.Zstd: 5}

var writtenKinds = map[types.Kind]kind{
	types.Bool: kindBoolean, types.Int2: kindShort, types.Int4: kindInt, types.Int8: kindLong, types.Time: kindLong,
	types.Float4: kindFloat, types.Float8: kindDouble, types.Text: kindString, types.Bytea: kindBinary, types.UUID: kindBinary,
	types.Numeric: kindDecimal, types.Date: kindDate, types.Timestamp: kindTimestamp, types.TimestampTZ: kindInstant,
}

type writer struct {
	out         io.Writer
	compression catalog.Compression
	rows        int
	// columns is the type tree in preorder.
	columns    []*writtenColumn
	stripe     builder
	statistics *outStream
	size       int
	stored     []byte
}

type writtenColumn struct {
	definition, statistics   builder
	encoding, dictionarySize int
	// streams are in the order in which an index entry has their positions.
	streams []*outStream
	index   *outStream
}

// NewWriter starts a file of so many rows, which are at least one. The compression is one that catalog.ORC takes.
func NewWriter(out io.Writer, rows int, compression catalog.Compression) datafile.Writer {
	w := &writer{out: out, rows: rows, compression: compression}
	root, starts := &writtenColumn{}, w.strideStarts()
	root.definition.unsigned(1, uint64(kindStruct))
	root.statistics = counts(rows, false)
	w.columns = []*writtenColumn{root}
	w.writeIndex(root, len(starts)-1, func(stride int) builder { return counts(starts[stride+1]-starts[stride], false) })
	return w
}

// strideStarts returns the first row of each stride, and then the number of rows.
func (w *writer) strideStarts() (starts []int) {
	for row := 0; row < w.rows; row += writtenStride {
		starts = append(starts, row)
	}
	return append(starts, w.rows)
}

func (w *writer) Add(label datafile.Label, v *column.Vector) error {
	root := &w.columns[0].definition
	root.unsigned(2, uint64(len(w.columns)))
	root.bytes(3, []byte(label.Name))
	w.addColumn(v, w.strideStarts(), label.ID, label.ElementID)
	return nil
}

// addColumn takes the row of v at which each stride starts, and then its length.
func (w *writer) addColumn(v *column.Vector, starts []int, id, elementID int32) {
	c := &writtenColumn{definition: definitionOf(v.Type, id, len(w.columns)), encoding: directV2Encoding}
	w.columns = append(w.columns, c)
	values, valueStarts := datafile.Present(v), starts
	if values.Len() < v.Len() {
		w.open(c, presentStream).writeBits(v.Nulls, false, starts)
		valueStarts = make([]int, len(starts))
		for i := 1; i < len(starts); i++ {
			valueStarts[i] = valueStarts[i-1]
			for _, isNull := range v.Nulls[starts[i-1]:starts[i]] {
				if !isNull {
					valueStarts[i]++
				}
			}
		}
	}
	w.encode(c, values, valueStarts)
	for _, s := range c.streams {
		s.finish()
	}
	var whole summary
	w.writeIndex(c, len(starts)-1, func(i int) builder {
		part := summarize(values.Slice(valueStarts[i], valueStarts[i+1]), starts[i+1]-starts[i])
		whole.add(part)
		return part.statistics(v.Type)
	})
	if c.statistics = whole.statistics(v.Type); v.Type.IsArray {
		elementStarts := make([]int, len(starts))
		for i, start := range valueStarts {
			elementStarts[i] = int(values.Offsets[start] - values.Offsets[0])
		}
		w.addColumn(datafile.Elements(values), elementStarts, elementID, 0)
	}
}

// definitionOf returns the Type message of the column with a number. The attributes are those that Iceberg defines.
func definitionOf(t types.Type, id int32, number int) (m builder) {
	attribute := func(key, value string) { m.bytes(7, pair(key, value)) }
	if t.IsArray {
		m.unsigned(1, uint64(kindList))
		m.unsigned(2, uint64(number+1))
	} else {
		m.unsigned(1, uint64(writtenKinds[t.Kind]))
	}
	switch {
	case t.Is(types.Numeric):
		m.unsigned(5, uint64(t.Precision))
		m.unsigned(6, uint64(t.Scale))
	case t.Is(types.Time):
		attribute("iceberg.long-type", "TIME")
	case t.Is(types.UUID):
		attribute("iceberg.binary-type", "UUID")
	}
	attribute("iceberg.id", strconv.Itoa(int(id)))
	return m
}

func pair(key, value string) (m builder) {
	m.bytes(1, []byte(key))
	m.bytes(2, []byte(value))
	return m
}

func (w *writer) writeIndex(c *writtenColumn, strides int, statistics func(stride int) builder) {
	var index builder
	for stride := range strides {
		var entry builder
		var positions []uint64
		for _, s := range c.streams {
			n := len(s.positions) / strides
			positions = append(positions, s.positions[stride*n:(stride+1)*n]...)
		}
		entry.packed(1, positions...)
		entry.bytes(2, statistics(stride))
		index.bytes(1, entry)
	}
	c.index = w.streamOf(indexStream, index)
}

func (w *writer) EndColumns() error {
	var footer, statistics, metadata builder
	pieces, size := [][]byte{[]byte(magic)}, 0
	list := func(number int, s *outStream) {
		var m builder
		m.unsigned(1, uint64(s.kind))
		m.unsigned(2, uint64(number))
		m.unsigned(3, uint64(s.size))
		footer.bytes(1, m)
		pieces, size = append(pieces, s.pieces...), size+s.size
	}
	for number, c := range w.columns {
		list(number, c.index)
	}
	indexSize := size
	for number, c := range w.columns {
		for _, s := range c.streams {
			list(number, s)
		}
	}
	for _, c := range w.columns {
		var m builder
		if m.unsigned(1, uint64(c.encoding)); c.dictionarySize > 0 {
			m.unsigned(2, uint64(c.dictionarySize))
		}
		footer.bytes(2, m)
		statistics.bytes(1, c.statistics)
	}
	footer.bytes(3, []byte("GMT"))
	stripeFooter := w.streamOf(0, footer)
	for i, value := range []int{len(magic), indexSize, size - indexSize, stripeFooter.size, w.rows} {
		w.stripe.unsigned(fieldNumber(i+1), uint64(value))
	}
	w.size = len(magic) + size + stripeFooter.size
	metadata.bytes(1, statistics)
	w.statistics = w.streamOf(0, metadata)
	for _, piece := range slices.Concat(pieces, stripeFooter.pieces, w.statistics.pieces) {
		if _, err := w.out.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) Footer(metadata ...[2]string) []byte {
	var footer, last, postscript builder
	footer.unsigned(1, uint64(len(magic)))
	footer.unsigned(2, uint64(w.size))
	footer.bytes(3, w.stripe)
	for _, c := range w.columns {
		footer.bytes(4, c.definition)
		footer.bytes(7, c.statistics)
	}
	footer.unsigned(6, uint64(w.rows))
	footer.unsigned(8, writtenStride)
	footer.unsigned(9, unregisteredWriter)
	footer.unsigned(11, prolepticCalendar)
	footer.bytes(12, []byte("tarn"))
	for _, item := range metadata {
		footer, last = append(footer, last...), nil
		last.bytes(5, pair(item[0], item[1]))
	}
	data := slices.Concat(w.streamOf(0, footer).pieces...)
	if w.compression != catalog.Uncompressed && last != nil {
		data = appendChunkHeader(data, len(last), true)
	}
	data = append(data, last...)

	postscript.unsigned(1, uint64(len(data)))
	postscript.unsigned(2, compressionKinds[w.compression])
	postscript.unsigned(3, writtenBlockSize)
	postscript.packed(4, 0, 12)
	postscript.unsigned(5, uint64(w.statistics.size))
	postscript.unsigned(6, firstVersion)
	postscript.bytes(8000, []byte(magic))
	return append(append(data, postscript...), byte(len(postscript)))
}
