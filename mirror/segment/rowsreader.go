package segment

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

// mostExpansion bounds how much larger a block is than its stored form. Deflate cannot reach it.
const mostExpansion = 1100

type rowDecoder struct {
	file *file
	rowShape
	// blocks parses the list of blocks when it is first needed.
	blocks func() ([]rowBlock, error)
}

type rowBlock struct {
	offset       int64
	lo, hi       uint32 // its rows
	size, stored uint32
}

func newRowDecoder(_ context.Context, f *file, layout []byte) (decoder, error) {
	r := field.NewReader(layout)
	d := &rowDecoder{file: f, rowShape: rowShape{r.Int(math.MaxInt32), r.Int(math.MaxInt32), r.Int(math.MaxInt32), r.Int(4)}}
	if !r.Check(d.endBytes == 2 || d.endBytes == 4) {
		return nil, f.damage("the layout of its rows is malformed")
	}
	d.blocks = sync.OnceValues(func() (blocks []rowBlock, _ error) {
		var b rowBlock
		for int(b.hi) < f.rows {
			rows, size := r.Int(f.rows-int(b.hi)), r.Int(math.MaxUint32)
			stored := r.Int(size)
			b = rowBlock{b.offset + int64(b.stored), b.hi, b.hi + uint32(rows), uint32(size), uint32(stored)}
			r.Check(stored == size || f.form.Compression != catalog.Uncompressed && size <= mostExpansion*stored)
			if !r.Check(rows > 0 && rows*(2+d.head()) <= size && b.lo/column.BatchRows == (b.hi-1)/column.BatchRows) {
				return nil, f.damage("its list of blocks is malformed")
			}
			blocks = append(blocks, b)
		}
		return blocks, nil
	})
	return d, nil
}

func (d *rowDecoder) column(_ int, t types.Type, description []byte) (columnReader, error) {
	r := field.NewReader(description)
	c := &rowReader{d, t, rowField{r.Int(d.nullBits), r.Int(d.fixedBytes), r.Int(math.MaxInt32), int32(r.Int(math.MaxInt32))}}
	if c.width == 0 {
		r.Check(c.at < d.varying && (widthOf(t) == 0 || t.Layout() == types.LayoutNumeric))
	} else {
		r.Check(c.at+c.width <= d.fixedBytes && c.width == widthOf(t))
	}
	if r.Err() != nil {
		return nil, d.file.damage("the layout of a column is malformed")
	}
	return c, nil
}

// open returns the block that has a row, and its bytes.
func (d *rowDecoder) open(ctx context.Context, row uint32) (rowBlock, []byte, error) {
	blocks, err := d.blocks()
	if err != nil {
		return rowBlock{}, nil, err
	}
	number := sort.Search(len(blocks), func(i int) bool { return blocks[i].hi > row })
	b, f := blocks[number], d.file
	if b.stored == b.size && f.view != nil {
		data, err := f.bytes(ctx, b.offset, int(b.size), nil)
		return b, data, err
	}
	data, err := cached(f, uint64(number), func() ([]byte, int, error) {
		if err := memory.Admit(int(b.size), "a block of rows"); err != nil {
			return nil, 0, err
		}
		stored, err := f.bytes(ctx, b.offset, int(b.stored), nil)
		if err != nil || b.stored == b.size {
			return stored, len(stored) + 2*pageBytes, err
		}
		data := make([]byte, b.size)
		if err := decompress(data, stored, f.form.Compression); err != nil {
			return nil, 0, f.damage("the block at byte %d cannot be decompressed: %v", b.offset, err)
		}
		return data, len(data), nil
	})
	return b, data, err
}

type rowReader struct {
	*rowDecoder
	stored types.Type
	rowField
}

// extracted is the values that one block has for a column.
type extracted struct {
	data    []byte
	offsets []uint32
	nulls   []bool
}

var extracts = sync.Pool{New: func() any { return new(extracted) }}

func (c *rowReader) read(ctx context.Context, granule int, scratch *column.Vector) error {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	lo, hi := span(granule, c.file.rows)
	rows := w.rows[:hi-lo]
	for i := range rows {
		rows[i] = uint32(lo + i)
	}
	scratch.Reset()
	return c.gather(ctx, scratch, rows)
}

func (c *rowReader) gather(ctx context.Context, dst *column.Vector, rows []uint32) error {
	x := extracts.Get().(*extracted)
	defer extracts.Put(x)
	return gatherByBlock(dst, c.stored, rows, func(dst *column.Vector, ascending []uint32) (int, error) {
		b, data, err := c.open(ctx, ascending[0])
		if err != nil {
			return 0, err
		}
		n, _ := slices.BinarySearch(ascending, b.hi)
		if !c.extract(x, data, b.lo, ascending[:n]) || !c.appendExtracted(dst, x) {
			return 0, c.file.damage("the block at byte %d is malformed", b.offset)
		}
		return n, nil
	})
}

// extract copies the column out of some rows of a block that starts with the row first. It reports whether they are sound.
func (c *rowReader) extract(x *extracted, block []byte, first uint32, rows []uint32) bool {
	head, fixedAt, endAt := c.head(), c.fixedAt()+c.at, c.endsAt()+c.at*c.endBytes
	data, offsets, nulls := slices.Grow(x.data[:0], c.width*len(rows)), x.offsets[:0], x.nulls[:0]
	offsets = append(offsets, 0)
	for _, number := range rows {
		start := int(binary.LittleEndian.Uint16(block[2*(number-first):]))
		if start+head > len(block) {
			return false
		}
		row := block[start:]
		if bit := c.nullBit - 1; bit >= 0 {
			nulls = append(nulls, row[bit/8]>>(bit%8)&1 == 1)
		}
		switch c.width {
		case 0:
			from, to := head, c.endOf(row[endAt:])
			if c.at > 0 {
				from = c.endOf(row[endAt-c.endBytes:])
			}
			if from > to || to > len(row) {
				return false
			}
			data = append(data, row[from:to]...)
			offsets = append(offsets, uint32(len(data)))
		case 4:
			data = binary.LittleEndian.AppendUint32(data, binary.LittleEndian.Uint32(row[fixedAt:]))
		case 8:
			data = binary.LittleEndian.AppendUint64(data, binary.LittleEndian.Uint64(row[fixedAt:]))
		default:
			data = append(data, row[fixedAt:][:c.width]...)
		}
	}
	x.data, x.offsets, x.nulls = data, offsets, nulls
	return true
}

func (c *rowReader) endOf(at []byte) int {
	if c.endBytes == 2 {
		return int(binary.LittleEndian.Uint16(at))
	}
	return int(binary.LittleEndian.Uint32(at))
}

func (c *rowReader) appendExtracted(dst *column.Vector, x *extracted) bool {
	if c.width != 0 {
		v := column.FromValues(c.stored, cast[bool](x.data), x.nulls) // the type, not the slice, gives the width
		v.Scale = c.scale
		dst.AppendVector(v)
		return true
	}
	v := column.FromBytes(c.stored, x.offsets, x.data, x.nulls)
	if !c.stored.IsArray {
		dst.AppendVector(v)
		return true
	}
	elems := column.BatchOf(column.New(c.stored.Elem()))
	for row := range v.Len() {
		if v.IsNull(row) {
			dst.AppendNull()
			continue
		}
		if array := v.Bytes(row); len(array) > 0 {
			if _, err := elems.Unmarshal(array); err != nil {
				return false
			}
			dst.Elems.AppendVector(elems.Columns[0])
		}
		dst.EndList()
	}
	return true
}
