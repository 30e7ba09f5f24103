package flight

import (
	"math"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	sqlcodec "github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	heap "github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
)

const (
	// batchSize is the most bytes of values in one message of several rows. Many clients refuse a message of 4 MiB.
	batchSize = 1 << 20
	// smallBatch is the size under which joining batches costs less than a client spends on each message.
	smallBatch = 192 << 10
)

// encoder turns the batches of one result into messages. A vector's buffers are used as they are where Arrow has the same
// layout and no row is NULL. What lies under a NULL is never sent, since it may be a value that a view hides.
type encoder struct {
	fields []query.Field
	schema *arrow.Schema
	text   func(types.Type) sqlcodec.Encoder
	// pending has the rows of small batches, whose expanded size is pendingSize.
	pending     *column.Batch
	pendingSize int
	// scratch holds the buffers that one batch needs converted, in its first used words.
	scratch []uint64
	used    int
	gauge   heap.Gauge
}

// add encodes a batch, or keeps its rows for a later message.
func (e *encoder) add(batch *column.Batch, send func(message) error) error {
	size := e.sizeOf(batch)
	if size >= smallBatch || e.pendingSize+size > batchSize-smallBatch {
		if err := e.flush(send); err != nil {
			return err
		}
	}
	if size >= smallBatch {
		return e.encode(batch, send)
	}
	if e.pending == nil {
		e.pending = column.NewBatch(batch.Types())
	}
	e.pending.AppendBatch(batch)
	e.pendingSize += size
	return nil
}

// flush encodes the rows that add has kept.
func (e *encoder) flush(send func(message) error) error {
	if e.pending == nil || e.pending.Rows == 0 {
		return nil
	}
	defer e.pending.Reset()
	e.pendingSize = 0
	return e.encode(e.pending, send)
}

func (e *encoder) sizeOf(batch *column.Batch) (size int) {
	for i, field := range e.fields {
		size += expandedSize(batch.Columns[i], field.Type)
	}
	return size
}

// encode passes a batch to send as one message or more.
func (e *encoder) encode(batch *column.Batch, send func(message) error) error {
	if half := batch.Rows / 2; half > 0 && e.sizeOf(batch) > batchSize {
		if err := e.encode(batch.Slice(0, half), send); err != nil {
			return err
		}
		return e.encode(batch.Slice(half, batch.Rows), send)
	}
	if err := e.gauge.Reach(2*e.sizeOf(batch), "a row of the result"); err != nil {
		return err
	}
	e.used = 0
	arrays := make([]arrow.Array, len(e.fields))
	for i, field := range e.fields {
		data, err := e.convert(batch.Columns[i], field.Type, e.schema.Field(i).Type)
		if err != nil {
			return sqlerr.Prefix(err, "column %q", field.Name)
		}
		arrays[i] = array.MakeFromData(data)
	}
	payload, err := ipc.GetRecordBatchPayload(array.NewRecordBatch(e.schema, arrays, int64(batch.Rows)))
	if err != nil {
		return err
	}
	m, err := messageOf(payload)
	if err != nil {
		return err
	}
	return send(m)
}

// expandedSize estimates the bytes of a vector with no dictionary.
func expandedSize(v *column.Vector, t types.Type) int {
	size := v.Size()
	switch {
	case v.Elems != nil:
		return 4*v.Len() + expandedSize(v.Elems.Slice(int(v.Offsets[0]), int(v.Offsets[v.Len()])), t.Elem())
	case t.Kind == types.Vector && t.HasMod:
		return 4 * int(t.Precision) * v.Len()
	case t.Kind == types.Char:
		size += int(t.Precision) * v.Len()
	}
	if v.Dict != nil {
		for _, code := range column.Values[uint32](v) {
			size += int(v.Dict.Offsets[code+1] - v.Dict.Offsets[code])
		}
	}
	return size
}

// take returns room for values that are valid until the next batch. It is not cleared.
func take[T any](e *encoder, n int) []T {
	var zero T
	width := int(unsafe.Sizeof(zero))
	words := (n*width+7)/8 + 1
	if e.used+words > len(e.scratch) {
		e.scratch, e.used = make([]uint64, 2*len(e.scratch)+words), 0
	}
	e.used += words
	return simd.Cast[T](simd.Cast[byte](e.scratch[e.used-words : e.used])[:n*width])
}

func (e *encoder) convert(v *column.Vector, t types.Type, to arrow.DataType) (_ arrow.ArrayData, err error) {
	var values [][]byte
	var child arrow.ArrayData
	switch to := to.(type) {
	case *arrow.BooleanType:
		values = append(values, e.bitmap(simd.Cast[bool](e.fixed(v)), 0))
	case *arrow.Int16Type:
		values = append(values, narrow[int16](e, simd.Cast[int32](e.fixed(v))))
	case *arrow.Uint32Type:
		values = append(values, narrow[uint32](e, simd.Cast[int64](e.fixed(v))))
	case *arrow.Decimal128Type:
		values = make([][]byte, 1)
		values[0], err = e.decimals(v, to)
	case *arrow.MonthDayNanoIntervalType:
		values = make([][]byte, 1)
		values[0], err = e.intervals(v)
	case *arrow.FixedSizeBinaryType:
		values = append(values, e.sized(v, to.ByteWidth))
	case *arrow.FixedSizeListType:
		child = floats(e.sized(v, 4*int(to.Len())))
	case *arrow.ListType:
		var offsets []uint32
		offsets, child, err = e.lists(v, t, to)
		values = append(values, simd.Cast[byte](offsets))
	case *arrow.StringType, *arrow.BinaryType:
		if t.Layout() != types.LayoutBytes || t.Kind == types.Char || t.Kind == types.InternalChar {
			v = e.spell(v, t)
		}
		offsets, data := e.bytes(v)
		values = append(values, simd.Cast[byte](offsets), data)
	default:
		values = append(values, e.fixed(v))
	}
	if err != nil {
		return nil, err
	}
	return e.assemble(v, to, values, child), nil
}

func (e *encoder) assemble(v *column.Vector, to arrow.DataType, values [][]byte, child arrow.ArrayData) arrow.ArrayData {
	buffers, nulls := make([]*memory.Buffer, 1, 3), 0
	for _, null := range simd.Cast[byte](v.Nulls) {
		nulls += int(null)
	}
	if nulls > 0 {
		buffers[0] = memory.NewBufferBytes(e.bitmap(v.Nulls, 0xff))
	}
	for _, data := range values {
		buffers = append(buffers, memory.NewBufferBytes(data))
	}
	var children []arrow.ArrayData
	if child != nil {
		children = append(children, child)
	}
	return array.NewData(to, v.Len(), buffers, children, nulls, 0)
}

// bitmap packs flags, and inverts the bits of flip in each byte.
func (e *encoder) bitmap(flags []bool, flip byte) []byte {
	bits, rest := take[byte](e, (len(flags)+7)/8), simd.Cast[byte](flags)
	for i := range bits {
		var packed byte
		for bit, flag := range rest[8*i : min(8*i+8, len(rest))] {
			packed |= flag << (bit & 7)
		}
		bits[i] = packed ^ flip
	}
	return bits
}

// fixed returns the values of a fixed-width vector, with zeros under NULLs.
func (e *encoder) fixed(v *column.Vector) []byte {
	if !v.HasNulls() {
		return v.Data
	}
	data, width := take[byte](e, len(v.Data)), v.Width()
	copy(data, v.Data)
	for i, null := range v.Nulls {
		if null {
			clear(data[i*width:][:width])
		}
	}
	return data
}

func narrow[To int16 | uint32, From int32 | int64](e *encoder, values []From) []byte {
	narrowed := take[To](e, len(values))
	for i, value := range values {
		narrowed[i] = To(value)
	}
	return simd.Cast[byte](narrowed)
}

func (e *encoder) decimals(v *column.Vector, to *arrow.Decimal128Type) ([]byte, error) {
	values := take[decimal128.Num](e, v.Len())
	if v.IsScaled() && v.Scale == to.Scale {
		for i, coefficient := range simd.Cast[int64](e.fixed(v)) {
			values[i] = decimal128.New(coefficient>>63, uint64(coefficient))
		}
		return simd.Cast[byte](values), nil
	}
	for i := range values {
		if values[i] = (decimal128.Num{}); v.IsNull(i) {
			continue
		}
		d := v.Decimal(i)
		if d.Class() != decimal.Finite {
			return nil, sqlerr.New(sqlerr.NumericValueOutOfRange, "an Arrow decimal cannot hold %s", d).WithHint("Cast the column to text or float8.")
		}
		if coefficient, small := d.SmallAt(to.Scale); small {
			values[i] = decimal128.FromI64(coefficient)
		} else {
			values[i] = decimal128.FromBigInt(d.BigAt(to.Scale))
		}
	}
	return simd.Cast[byte](values), nil
}

func (e *encoder) intervals(v *column.Vector) ([]byte, error) {
	const nanos = int64(time.Microsecond)
	values := take[arrow.MonthDayNanoInterval](e, v.Len())
	for i, value := range simd.Cast[types.IntervalValue](e.fixed(v)) {
		if value.Micros > math.MaxInt64/nanos || value.Micros < math.MinInt64/nanos {
			return nil, sqlerr.New(sqlerr.DatetimeFieldOverflow, "an Arrow interval cannot hold so many hours").WithHint("Use justify_hours, or cast the column to text.")
		}
		values[i] = arrow.MonthDayNanoInterval{Months: value.Months, Days: value.Days, Nanoseconds: value.Micros * nanos}
	}
	return simd.Cast[byte](values), nil
}

// spell returns a vector's values as text.
func (e *encoder) spell(v *column.Vector, t types.Type) *column.Vector {
	text, encode := column.New(types.Text.Type()), e.text(t)
	for i := range v.Len() {
		if v.IsNull(i) {
			text.AppendNull()
		} else {
			text.Data = encode(text.Data, v, i)
			text.EndValue()
		}
	}
	return text
}

// rebased returns the offsets of a vector that has them, starting at 0.
func (e *encoder) rebased(v *column.Vector) []uint32 {
	offsets, first := take[uint32](e, len(v.Offsets)), v.Offsets[0]
	for i, offset := range v.Offsets {
		offsets[i] = offset - first
	}
	return offsets
}

// bytes returns the offsets and the data of byte strings.
func (e *encoder) bytes(v *column.Vector) (offsets []uint32, data []byte) {
	n := v.Len()
	if v.Dict == nil && !v.HasNulls() {
		return e.rebased(v), v.Data[v.Offsets[0]:v.Offsets[n]]
	}
	const word = 16
	entries, codes := v, []uint32(nil)
	if v.Dict != nil {
		entries, codes = v.Dict, column.Values[uint32](v)
	}
	offsets, data = take[uint32](e, n+1), take[byte](e, expandedSize(v, v.Type.Base())+word)
	offsets[0] = 0
	from, bounds, end := entries.Data, entries.Offsets, uint32(0)
	for i := range n {
		entry := uint32(i)
		if codes != nil {
			entry = codes[i]
		}
		if lo, hi := bounds[entry], bounds[entry+1]; !v.IsNull(i) {
			// Moving a whole word is quicker than a call, and the next value overwrites the excess.
			if hi-lo <= word && int(lo)+word <= len(from) {
				*(*[word]byte)(data[end:]) = [word]byte(from[lo:])
			} else {
				copy(data[end:], from[lo:hi])
			}
			end += hi - lo
		}
		offsets[i+1] = end
	}
	return offsets, data[:end]
}

// sized returns byte strings that all have one size, with zeros for NULLs.
func (e *encoder) sized(v *column.Vector, size int) []byte {
	if v.Dict == nil && !v.HasNulls() {
		return v.Data[v.Offsets[0]:v.Offsets[v.Len()]]
	}
	data := take[byte](e, v.Len()*size)
	clear(data)
	for i := range v.Len() {
		if !v.IsNull(i) {
			copy(data[i*size:][:size], v.Bytes(i))
		}
	}
	return data
}

func floats(data []byte) arrow.ArrayData {
	return array.NewData(arrow.PrimitiveTypes.Float32, len(data)/4, []*memory.Buffer{nil, memory.NewBufferBytes(data)}, nil, 0, 0)
}

// lists returns the offsets and the items of arrays, or of vectors.
func (e *encoder) lists(v *column.Vector, t types.Type, to *arrow.ListType) ([]uint32, arrow.ArrayData, error) {
	if !t.IsArray {
		offsets, data := e.bytes(v)
		for i := range offsets {
			offsets[i] /= 4
		}
		return offsets, floats(data), nil
	}
	if v.HasNulls() {
		dense := column.New(v.Type)
		for i, null := range v.Nulls {
			if !null {
				lo, hi := v.Span(i)
				dense.Elems.AppendRange(v.Elems, lo, hi)
			}
			dense.EndList()
		}
		v = dense
	}
	items, err := e.convert(v.Elems.Slice(int(v.Offsets[0]), int(v.Offsets[v.Len()])), t.Elem(), to.Elem())
	return e.rebased(v), items, err
}
