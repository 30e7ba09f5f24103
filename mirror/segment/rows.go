package segment

// The row model keeps whole rows, in small blocks that are compressed one by one. A block starts with the place of each
// of its rows. A row has a bit for each column that has NULLs, its values of fixed width, where each other value ends, and
// those values. So any column is found without parsing the others.

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/field"
)

// blockBytes bounds a block of more than one row. No block has rows of two granules.
const blockBytes = 16 << 10

// rowField is the place of a column in a row.
type rowField struct {
	// nullBit is the number of the column's bit plus one, or 0 if it has none.
	nullBit int
	// width is 0 if the values vary. Then at counts the earlier such columns, and otherwise the bytes of the earlier others.
	width, at int
	scale     int32
}

// rowShape is what all the rows of a file have in common.
type rowShape struct {
	nullBits, fixedBytes, varying int
	// endBytes is the size of the numbers that say where values end, counting from the start of the row: 2 or 4.
	endBytes int
}

func (s rowShape) fixedAt() int { return (s.nullBits + 7) / 8 }
func (s rowShape) endsAt() int  { return s.fixedAt() + s.fixedBytes }
func (s rowShape) head() int    { return s.endsAt() + s.varying*s.endBytes }

type rowEncoder struct {
	out         *output
	compression catalog.Compression
	rows        int
	rowShape
	fields  []rowField
	columns []*column.Vector

	block, compressed []byte
	deflater          *zlib.Writer
}

func newRowEncoder(out *output, form Form, _ *catalog.Table, rows int) encoder {
	return &rowEncoder{out: out, compression: form.Compression, rows: rows}
}

func (e *rowEncoder) add(_ catalog.ColumnID, v *column.Vector, _ *Summary) ([]byte, error) {
	f := rowField{scale: v.Scale}
	if v.HasNulls() {
		e.nullBits++
		f.nullBit = e.nullBits
	}
	if v.Dict == nil && v.Width() != 0 {
		f.width, f.at = v.Width(), e.fixedBytes
		e.fixedBytes += f.width
	} else {
		f.at = e.varying
		e.varying++
	}
	e.fields, e.columns = append(e.fields, f), append(e.columns, copyForRows(v))
	var description field.Writer
	for _, n := range []int{f.nullBit, f.width, f.at, int(f.scale)} {
		description.Int(n)
	}
	return description.Data, nil
}

// copyForRows returns a copy of a column in which each value is bytes. An array is its elements, as a marshalled batch.
func copyForRows(v *column.Vector) *column.Vector {
	nulls := cast[bool](bytes.Clone(cast[byte](v.Nulls)))
	switch {
	case v.Dict != nil:
		return column.FromDict(v.Type, cast[uint32](bytes.Clone(v.Data)), v.Dict.Clone(), nulls)
	case v.Elems == nil:
		c := *v
		c.Data, c.Offsets, c.Nulls = bytes.Clone(v.Data), append([]uint32(nil), v.Offsets...), nulls
		return &c
	}
	arrays, elems := column.FromBytes(v.Type, []uint32{0}, nil, nil), column.BatchOf(column.New(v.Elems.Type))
	for row := range v.Len() {
		if lo, hi := v.Span(row); hi > lo && !v.IsNull(row) {
			elems.Rows = hi - lo
			elems.Columns[0].SetSlice(v.Elems, lo, hi)
			arrays.Data = elems.Marshal(arrays.Data)
		}
		arrays.EndValue()
	}
	arrays.Nulls = nulls
	return arrays
}

func (e *rowEncoder) finish(seal func([]byte) []byte) error {
	sizes, largest := e.varyingSizes()
	if e.endBytes = 2; e.head()+largest > math.MaxUint16 {
		e.endBytes = 4
	}
	if e.head()+largest > math.MaxInt32 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of a row-oriented table exceeds 2 GiB")
	}
	var layout field.Writer
	for _, n := range []int{e.nullBits, e.fixedBytes, e.varying, e.endBytes} {
		layout.Int(n)
	}
	for lo, hi := 0, 0; lo < e.rows; lo = hi {
		size := 0
		for ; hi < e.rows; hi++ {
			next := size + 2 + e.head() + sizes[hi]
			if hi > lo && (next > blockBytes || hi%column.BatchRows == 0) {
				break
			}
			size = next
		}
		e.fill(lo, sizes[lo:hi], size)
		stored, err := e.compress()
		if err != nil {
			return err
		}
		layout.Int(hi - lo)
		layout.Int(size)
		layout.Int(len(stored))
		e.out.write(stored)
	}
	writeTrailer(e.out, seal(layout.Data))
	return nil
}

// varyingSizes returns the bytes that each row has in values that vary, and the most.
func (e *rowEncoder) varyingSizes() (sizes []int, largest int) {
	sizes = make([]int, e.rows)
	for i, v := range e.columns {
		for row := 0; row < e.rows && e.fields[i].width == 0; row++ {
			if !v.IsNull(row) || v.Dict == nil {
				sizes[row] += len(v.Bytes(row))
				largest = max(largest, sizes[row])
			}
		}
	}
	return sizes, largest
}

// fill makes the block of some rows from first on.
func (e *rowEncoder) fill(first int, sizes []int, size int) {
	e.block = append(e.block[:0], make([]byte, size)...)
	start, head, fixedAt, endsAt := 2*len(sizes), e.head(), e.fixedAt(), e.endsAt()
	for i, varying := range sizes {
		binary.LittleEndian.PutUint16(e.block[2*i:], uint16(start))
		row, end := e.block[start:], head
		for c, v := range e.columns {
			f, null := &e.fields[c], v.IsNull(first+i)
			if null {
				row[(f.nullBit-1)/8] |= 1 << ((f.nullBit - 1) % 8)
			}
			if f.width != 0 {
				copy(row[fixedAt+f.at:], v.Data[(first+i)*f.width:][:f.width])
				continue
			}
			if !null || v.Dict == nil {
				end += copy(row[end:], v.Bytes(first+i))
			}
			if e.endBytes == 2 {
				binary.LittleEndian.PutUint16(row[endsAt+2*f.at:], uint16(end))
			} else {
				binary.LittleEndian.PutUint32(row[endsAt+4*f.at:], uint32(end))
			}
		}
		start += head + varying
	}
}

// compress returns the block as it is stored: as it is, unless compression makes it shorter.
func (e *rowEncoder) compress() ([]byte, error) {
	switch e.compression {
	case catalog.Snappy:
		e.compressed = snappy.Encode(e.compressed[:cap(e.compressed)], e.block)
	case catalog.Zlib:
		buffer := bytes.NewBuffer(e.compressed[:0])
		if e.deflater == nil {
			e.deflater = zlib.NewWriter(buffer)
		}
		e.deflater.Reset(buffer)
		if _, err := e.deflater.Write(e.block); err != nil {
			return nil, err
		}
		if err := e.deflater.Close(); err != nil {
			return nil, err
		}
		e.compressed = buffer.Bytes()
	default:
		return e.block, nil
	}
	if len(e.compressed) < len(e.block) {
		return e.compressed, nil
	}
	return e.block, nil
}

var (
	inflaters      sync.Pool
	errWrongLength = errors.New("wrong length")
)

// decompress fills all of block.
func decompress(block, stored []byte, compression catalog.Compression) error {
	if compression == catalog.Snappy {
		if n, err := snappy.DecodedLen(stored); err != nil || n != len(block) {
			return errWrongLength
		}
		_, err := snappy.Decode(block, stored)
		return err
	}
	var err error
	inflater, reused := inflaters.Get().(io.Reader)
	if reused {
		err = inflater.(zlib.Resetter).Reset(bytes.NewReader(stored), nil)
	} else {
		inflater, err = zlib.NewReader(bytes.NewReader(stored))
	}
	if err != nil {
		return err
	}
	defer inflaters.Put(inflater)
	_, err = io.ReadFull(inflater, block)
	return err
}
