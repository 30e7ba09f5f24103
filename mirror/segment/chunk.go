package segment

import (
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/segment/packed"
	"github.com/tarndb/tarn/mirror/segment/symbols"
)

// chunk is a granule of a column in the columnar model, with its bytes at hand and its structure checked.
type chunk struct {
	// numbers are values, codes, or where each row's text starts and the last ends. Plain chunks have these sequences
	// too, unless their shape is shapeOther, so that gathering need not tell the two apart.
	numbers, nulls packed.Sequence
	// text is bytes if the chunk is plain, and otherwise the codes of symbols that coded describes.
	text  []byte
	coded *codedText
	// plain is nil if the chunk is packed.
	plain    *column.Vector
	hasNulls bool
}

type codedText struct {
	codes, bytes int
	// offsets are those of the decoded text, so that a scan need not decode row by row.
	offsets packed.Sequence
}

// chunkParser walks the description of a chunk, and hands out its buffers in step.
type chunkParser struct {
	*field.Reader
	data []byte
	at   int
}

// buffer returns the next buffer, which some padding follows, or nil.
func (p *chunkParser) buffer(size int) []byte {
	start := (p.at + alignment - 1) &^ (alignment - 1)
	if !p.Check(size <= len(p.data)-packed.Padding-start) {
		return nil
	}
	p.at = start + size
	return p.data[start:p.at:p.at]
}

// plain returns a view of a stored vector, which has codes if there is a dictionary. It is sound unless the parser fails.
func (p *chunkParser) plain(t types.Type, rows int, dictionary *column.Vector) *column.Vector {
	var nulls []bool
	if p.Flag() {
		nulls = cast[bool](p.buffer(rows))
	}
	fixed, width := p.Flag(), widthOf(t)
	switch {
	case dictionary != nil && p.Check(fixed && p.Int(0) == 0):
		return column.FromDict(t, cast[uint32](p.buffer(4*rows)), dictionary, nulls)
	case fixed && p.Check(width > 0):
		scale := int32(p.Int(math.MaxInt32))
		v := column.FromValues(t, cast[bool](p.buffer(width*rows)), nulls) // the type, not the slice, gives the width
		v.Scale = scale
		return v
	}
	offsets, size := cast[uint32](p.buffer(4*(rows+1))), p.Int(math.MaxUint32)
	if !p.Check(width == 0 || t.Layout() == types.LayoutNumeric) || !p.Check(rises(offsets, size)) {
		return column.New(t)
	}
	if t.IsArray {
		return column.FromList(t, offsets, p.plain(t.Elem(), size, nil), nulls)
	}
	return column.FromBytes(t, offsets, p.buffer(size), nulls)
}

// widthOf returns the bytes in a value of a type, taking numerics to share a scale, or 0 if they vary.
func widthOf(t types.Type) int { return column.FromValues[bool](t, nil, nil).Width() }

// rises reports whether offsets go from 0 to end and never fall.
func rises(offsets []uint32, end int) bool {
	return offsets[0] == 0 && int(offsets[len(offsets)-1]) == end && slices.IsSorted(offsets)
}

// parseChunk returns nil if the description does not fit the data or the column.
func (c *columnarReader) parseChunk(p *chunkParser, rows int, dictionary *column.Vector) *chunk {
	k := &chunk{nulls: packed.Zeros(rows)}
	if p.Flag() {
		c.parsePacked(p, k, rows)
	} else if k.plain = p.plain(c.stored, rows, dictionary); p.Check(c.describes(k.plain)) {
		k.viewPlain()
	}
	if p.Err() != nil || !c.file.trusted && !c.inRange(k, rows, dictionary) {
		return nil
	}
	return k
}

func (c *columnarReader) parsePacked(p *chunkParser, k *chunk, rows int) {
	p.Check(c.shape != shapeText && c.shape != shapeOther)
	if k.hasNulls = p.Flag(); k.hasNulls {
		k.nulls = packed.Read(p.Reader, rows, p.buffer)
	}
	if c.shape != shapeSymbols {
		k.numbers = packed.Read(p.Reader, rows, p.buffer)
		return
	}
	k.numbers = packed.Read(p.Reader, rows+1, p.buffer)
	k.coded = &codedText{offsets: packed.Read(p.Reader, rows+1, p.buffer), bytes: p.Int(mostCodedBytes), codes: p.Int(mostCodedBytes)}
	k.text = p.buffer(symbols.Size(k.coded.codes))
	p.Check(k.coded.bytes <= symbols.Longest*k.coded.codes)
}

// describes reports whether a plain chunk has the shape and scale of the column.
func (c *columnarReader) describes(v *column.Vector) bool {
	shape := shapeOf(v)
	return (shape == c.shape || shape == shapeText && c.shape == shapeSymbols) && (shape != shapeNumbers || v.Scale == c.scale)
}

func (k *chunk) viewPlain() {
	v := k.plain
	if k.hasNulls = v.HasNulls(); k.hasNulls {
		k.nulls = packed.Of(cast[int8](v.Nulls))
	}
	switch v.Width() {
	case 0:
		k.numbers, k.text = packed.Of(cast[int32](v.Offsets)), v.Data
	case 1:
		k.numbers = packed.Of(cast[int8](v.Data))
	case 4:
		k.numbers = packed.Of(cast[int32](v.Data))
	case 8:
		k.numbers = packed.Of(cast[int64](v.Data))
	}
}

// inRange reports whether a chunk's numbers point to what there is, if they point at all.
func (c *columnarReader) inRange(k *chunk, rows int, dictionary *column.Vector) bool {
	if c.shape != shapeCodes && (c.shape != shapeSymbols || k.plain != nil) {
		return true
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	numbers := cast[uint32](w.numbers[:])
	packed.Unpack(cast[int32](numbers), &k.numbers)
	if c.shape == shapeCodes {
		return int(slices.Max(numbers[:rows])) < dictionary.Len()
	}
	if !rises(numbers[:rows+1], k.coded.codes) {
		return false
	}
	packed.Unpack(cast[int32](numbers), &k.coded.offsets)
	return rises(numbers[:rows+1], k.coded.bytes)
}
