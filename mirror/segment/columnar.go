package segment

// The columnar model keeps each column together, as a chunk for each granule. A chunk is plain, which is a vector that is
// read in place, or packed. A packed chunk has a sequence of NULL flags, and one of numbers, of codes into the column's
// dictionary, or of the places where each row's symbols start. In all of them a row is found in constant time.

import (
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/segment/packed"
	"github.com/tarndb/tarn/mirror/segment/symbols"
)

// shape is what the chunks of a column hold.
type shape uint8

const (
	shapeNumbers shape = iota // values of 1, 4 or 8 bytes
	shapeCodes                // codes into a dictionary
	shapeText                 // byte strings
	shapeSymbols              // byte strings, with a table of symbols for the packed chunks
	shapeOther                // arrays, vectors, intervals and numerics that share no scale, which are always plain
)

const (
	// alignment is that of every buffer in a chunk.
	alignment = 64
	// leastCodedBytes is the size of a column from which a table of symbols pays for itself.
	leastCodedBytes = 8 * symbols.TableBytes
	// mostCodedBytes is the size of a granule past which it stays plain, so that reading it takes no memory.
	mostCodedBytes = 16 << 20
	// leastSymbolBytes is the mean length of symbols from which decoding costs no more than reading plain text.
	leastSymbolBytes = 3.2
	// A file is hasty if text that was not coded makes up at least one part in hastyShare.
	hastyShare = 5
)

type columnarEncoder struct {
	out   *output
	hasty bool
	// passedOver is the bytes of text that might have been coded but for haste.
	passedOver int
	*encoderMemory
}

type encoderMemory struct {
	symbols *symbols.Encoder
	data    []byte
	codes   []uint16
	// starts and offsets say where each row begins, in codes and in bytes. The first of each stays 0.
	starts, offsets [column.BatchRows + 1]int32
	filled          [column.BatchRows]int64
}

var encoderMemories = sync.Pool{New: func() any { return new(encoderMemory) }}

func newColumnarEncoder(out *output, form Form, _ *catalog.Table, _ int) encoder {
	return &columnarEncoder{out: out, hasty: form.Hasty, encoderMemory: encoderMemories.Get().(*encoderMemory)}
}

func (e *columnarEncoder) add(_ catalog.ColumnID, v *column.Vector, summary *Summary) ([]byte, error) {
	var description, chunk field.Writer
	shape := shapeOf(v)
	if shape == shapeText && e.learnSymbols(v) {
		shape = shapeSymbols
	}
	description.Int(int(shape))
	description.Int(int(v.Scale))
	end := func(start int64) {
		var padding [packed.Padding]byte
		e.out.write(padding[:])
		e.out.align(alignment)
		description.Int(int(e.out.size - start))
		description.Bytes(chunk.Data)
		chunk.Data = chunk.Data[:0]
	}
	// The first chunk holds what the granules share.
	start := e.out.size
	description.Int(int(start))
	switch shape {
	case shapeCodes:
		chunk.Int(v.Dict.Len())
		e.writePlain(&chunk, v.Dict)
	case shapeSymbols:
		e.out.write(e.symbols.Bytes())
	}
	end(start)
	var part column.Vector
	for granule := range granules(v.Len()) {
		lo, hi := span(granule, v.Len())
		if part.SetSlice(v, lo, hi); !summary.HasNulls[granule] {
			part.Nulls = nil
		}
		start = e.out.size
		if !e.writePacked(&chunk, shape, &part) {
			chunk.Flag(false)
			e.writePlain(&chunk, &part)
		}
		end(start)
	}
	return description.Data, nil
}

func (e *columnarEncoder) finish(seal func([]byte) []byte) error {
	e.out.hasty = e.passedOver > 0 && int64(e.passedOver)*hastyShare >= e.out.size
	writeTrailer(e.out, seal(nil))
	encoderMemories.Put(e.encoderMemory)
	return nil
}

func shapeOf(v *column.Vector) shape {
	switch width := v.Width(); {
	case v.Dict != nil:
		return shapeCodes
	case width > 0 && width <= 8:
		return shapeNumbers
	case isText(v.Type):
		return shapeText
	}
	return shapeOther
}

// isText reports whether a type's values are byte strings that need not be readable in place, as vectors must.
func isText(t types.Type) bool { return t.Layout() == types.LayoutBytes && t.Kind != types.Vector }

// learnSymbols makes a table for a column of text, and reports whether it is worth using.
func (e *columnarEncoder) learnSymbols(v *column.Vector) bool {
	const piece = 256 // the most that one value adds to the sample
	text := v.Data[v.Offsets[0]:v.Offsets[v.Len()]]
	if len(text) < leastCodedBytes || len(text)/granules(v.Len()) > mostCodedBytes {
		return false
	}
	if e.hasty {
		e.passedOver += len(text)
		return false
	}
	var sample [][]byte
	wanted := min(len(text)/8, symbols.MaxSample-piece)
	for draw, size := uint64(0), 0; size < wanted && draw < symbols.MaxSample; draw++ {
		random := mix(draw)
		value := v.Bytes(int(random >> 32 % uint64(v.Len())))
		if len(value) > piece {
			value = value[int(uint32(random))%(len(value)-piece):][:piece]
		}
		if len(value) > 0 {
			sample, size = append(sample, value), size+len(value)
		}
	}
	if e.symbols == nil {
		e.symbols = new(symbols.Encoder)
	}
	return e.symbols.Learn(sample) >= leastSymbolBytes
}

// writePacked writes a granule as a packed chunk, unless that would save too little.
func (e *columnarEncoder) writePacked(chunk *field.Writer, shape shape, v *column.Vector) bool {
	switch width := v.Width(); {
	case shape == shapeSymbols:
		return e.writeSymbols(chunk, v)
	case shape == shapeText, shape == shapeOther:
		return false
	case width == 1:
		return writeNumbers(e, chunk, v, cast[int8](v.Data))
	case width == 4:
		return writeNumbers(e, chunk, v, cast[int32](v.Data))
	}
	return writeNumbers(e, chunk, v, cast[int64](v.Data))
}

func writeNumbers[T packed.Integer](e *columnarEncoder, chunk *field.Writer, v *column.Vector, values []T) bool {
	if v.HasNulls() {
		values = fillNulls(cast[T](e.filled[:]), values, v.Nulls)
	}
	planned, ok := packed.Plan(values)
	if !ok {
		return false
	}
	e.beginPacked(chunk, v.Nulls)
	writeSequence(e, chunk, &planned, values)
	return true
}

func (e *columnarEncoder) beginPacked(chunk *field.Writer, nulls []bool) {
	if chunk.Flag(true); chunk.Flag(len(nulls) > 0) {
		planned, _ := packed.Plan(cast[int8](nulls))
		writeSequence(e, chunk, &planned, cast[int8](nulls))
	}
}

// fillNulls copies values to dst, and gives each NULL the value of a neighbour, which costs no bits.
func fillNulls[T packed.Integer](dst, values []T, nulls []bool) []T {
	var last T
	for i, null := range nulls {
		if !null {
			last = values[i]
			break
		}
	}
	for i, value := range values {
		if !nulls[i] {
			last = value
		}
		dst[i] = last
	}
	return dst[:len(values)]
}

func writeSequence[T packed.Integer](e *columnarEncoder, chunk *field.Writer, planned *packed.Sequence, values []T) {
	planned.Write(chunk)
	e.data = packed.Append(e.data[:0], planned, values)
	e.writeBuffer(e.data)
}

func (e *columnarEncoder) writeSymbols(chunk *field.Writer, v *column.Vector) bool {
	size := int(v.Offsets[v.Len()] - v.Offsets[0])
	if size >= mostCodedBytes {
		return false
	}
	starts, offsets := e.starts[:v.Len()+1], e.offsets[:v.Len()+1]
	e.codes = e.codes[:0]
	for row := range v.Len() {
		e.codes = e.symbols.Append(e.codes, v.Bytes(row))
		starts[row+1], offsets[row+1] = int32(len(e.codes)), int32(v.Offsets[row+1]-v.Offsets[0])
	}
	packedStarts, _ := packed.Plan(starts) // both are below 2²⁴, so they save a quarter
	packedOffsets, _ := packed.Plan(offsets)
	if 2*len(e.codes) > size {
		return false
	}
	e.beginPacked(chunk, v.Nulls)
	writeSequence(e, chunk, &packedStarts, starts)
	writeSequence(e, chunk, &packedOffsets, offsets)
	chunk.Int(size)
	chunk.Int(len(e.codes))
	e.data = symbols.Pack(e.data[:0], e.codes)
	e.writeBuffer(e.data)
	return true
}

// writePlain writes a vector's buffers as they are, but for offsets, which are made to start at 0.
func (e *columnarEncoder) writePlain(chunk *field.Writer, v *column.Vector) {
	if chunk.Flag(v.HasNulls()) {
		e.writeBuffer(cast[byte](v.Nulls))
	}
	if chunk.Flag(v.Width() != 0) {
		chunk.Int(int(v.Scale))
		e.writeBuffer(v.Data)
		return
	}
	from, to := v.Offsets[0], v.Offsets[v.Len()]
	e.data = append(e.data[:0], cast[byte](v.Offsets)...)
	for i, offsets := 0, cast[uint32](e.data); i < len(offsets); i++ {
		offsets[i] -= from
	}
	e.writeBuffer(e.data)
	if chunk.Int(int(to - from)); v.Elems != nil {
		e.writePlain(chunk, v.Elems.Slice(int(from), int(to)))
	} else {
		e.writeBuffer(v.Data[from:to])
	}
}

func (e *columnarEncoder) writeBuffer(buffer []byte) {
	e.out.align(alignment)
	e.out.write(buffer)
}
