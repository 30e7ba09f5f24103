package segment

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

// The encodings of a stored vector.
const (
	encodingFixed = iota
	encodingBytes
	encodingDictionary
	encodingList
)

type columnarEncoder struct{ out *output }

func newColumnarEncoder(out *output, _ Form, _ *catalog.Table, _ int) encoder {
	return columnarEncoder{out}
}

func (e columnarEncoder) add(_ catalog.ColumnID, v *column.Vector, _ *Summary) ([]byte, error) {
	var description field.Writer
	e.writeVector(&description, v)
	return description.Data, nil
}

func (e columnarEncoder) finish(seal func([]byte) []byte) error {
	writeTrailer(e.out, seal(nil))
	return nil
}

func (e columnarEncoder) writeVector(description *field.Writer, v *column.Vector) {
	e.writeBuffer(description, cast[byte](v.Nulls))
	switch {
	case v.Dict != nil:
		description.Int(encodingDictionary)
		e.writeBuffer(description, v.Data)
		e.writeVector(description, v.Dict)
	case v.Elems != nil:
		description.Int(encodingList)
		e.writeBuffer(description, cast[byte](v.Offsets))
		e.writeVector(description, v.Elems)
	case v.Width() == 0:
		description.Int(encodingBytes)
		e.writeBuffer(description, cast[byte](v.Offsets))
		e.writeBuffer(description, v.Data)
	default:
		description.Int(encodingFixed)
		e.writeBuffer(description, v.Data)
		description.Int(int(v.Scale))
	}
}

func (e columnarEncoder) writeBuffer(description *field.Writer, buffer []byte) {
	e.out.align(64)
	description.Int(int(e.out.size))
	description.Int(len(buffer))
	e.out.write(buffer)
}

type columnarDecoder struct{ file *file }

func newColumnarDecoder(_ context.Context, f *file, _ []byte) (decoder, error) {
	return columnarDecoder{f}, nil
}

func (d columnarDecoder) column(_ int, t types.Type, description []byte) (columnReader, error) {
	return &columnarReader{file: d.file, stored: t, description: description}, nil
}

type columnarReader struct {
	file        *file
	stored      types.Type
	description []byte
	vector      atomic.Pointer[column.Vector]
}

func (c *columnarReader) read(ctx context.Context, granule int, scratch *column.Vector) error {
	v, err := c.load(ctx)
	if err == nil {
		lo, hi := span(granule, c.file.rows)
		scratch.SetSlice(v, lo, hi)
	}
	return err
}

func (c *columnarReader) gather(ctx context.Context, dst *column.Vector, rows []uint32) error {
	v, err := c.load(ctx)
	if err == nil {
		dst.AppendRows(v, rows)
	}
	return err
}

func (c *columnarReader) load(ctx context.Context) (v *column.Vector, err error) {
	if v = c.vector.Load(); v != nil {
		return v, nil
	}
	r := field.NewReader(c.description)
	v = readVector(r, c.stored, func() (data []byte) {
		if offset, length := r.Int(math.MaxInt), r.Int(math.MaxInt); err == nil {
			data, err = c.file.bytes(ctx, int64(offset), length, nil)
		}
		return data
	})
	if err == nil && c.file.view != nil {
		c.vector.CompareAndSwap(nil, v)
		v = c.vector.Load()
	}
	return v, err
}

func readVector(r *field.Reader, t types.Type, buffer func() []byte) *column.Vector {
	nulls, encoding, first := cast[bool](buffer()), r.Int(encodingList), buffer()
	switch encoding {
	case encodingDictionary:
		return column.FromDict(t, cast[uint32](first), readVector(r, t, buffer), nulls)
	case encodingList:
		return column.FromList(t, cast[uint32](first), readVector(r, t.Elem(), buffer), nulls)
	case encodingBytes:
		return column.FromBytes(t, cast[uint32](first), buffer(), nulls)
	}
	v := column.FromValues(t, cast[bool](first), nulls) // the type, not the slice, gives the width
	v.Scale = int32(r.Int(math.MaxInt32))
	return v
}
