package segment

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/segment/packed"
	"github.com/tarndb/tarn/mirror/segment/symbols"
)

type columnarDecoder struct{ file *file }

func newColumnarDecoder(_ context.Context, f *file, _ []byte) (decoder, error) {
	return columnarDecoder{f}, nil
}

// columnarReader reads one column. It keeps the chunks of a mapped file once they have been used.
type columnarReader struct {
	file   *file
	stored types.Type
	shape  shape
	scale  int32
	// places has the chunk that the granules share, and then one for each.
	places []place
	shared atomic.Pointer[shared]

	kept chunkTable
	// missing counts the granules that are not in kept.
	missing atomic.Int32
}

// place says where a chunk is, and how to parse it.
type place struct {
	offset      int64
	length      int
	description []byte
}

// shared is what the chunks of a column refer to.
type shared struct {
	dictionary *column.Vector
	// noCodes is an empty vector with that dictionary.
	noCodes *column.Vector
	symbols *symbols.Table
}

// chunkTable finds chunks and their sequences by granule.
type chunkTable struct {
	chunks         []atomic.Pointer[chunk]
	numbers, nulls packed.Table
	// hasNulls is set once any of them has a NULL.
	hasNulls atomic.Bool
}

func (t *chunkTable) init(granules int) {
	t.chunks, t.numbers, t.nulls = make([]atomic.Pointer[chunk], granules), make(packed.Table, granules), make(packed.Table, granules)
}

// put reports whether the table had no chunk for the granule.
func (t *chunkTable) put(granule int, k *chunk) bool {
	t.numbers[granule].Store(&k.numbers)
	t.nulls[granule].Store(&k.nulls)
	if k.hasNulls {
		t.hasNulls.Store(true)
	}
	return t.chunks[granule].Swap(k) == nil
}

// workspace is the memory for one read or gather.
type workspace struct {
	numbers [column.BatchRows + 1]int64
	nulls   [column.BatchRows]int8
	rows    [column.BatchRows]uint32
	vector  column.Vector
	// touched keeps the compiler from dropping loads that only warm the cache.
	touched byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (d columnarDecoder) column(_ int, t types.Type, description []byte) (columnReader, error) {
	r, granules := field.NewReader(description), granules(d.file.rows)
	c := &columnarReader{file: d.file, stored: t, places: make([]place, 1+granules)}
	c.shape, c.scale = shape(r.Int(int(shapeOther))), int32(r.Int(math.MaxInt32))
	offset := r.Int(int(d.file.covered))
	for i := range c.places {
		r.Check(offset%alignment == 0)
		c.places[i] = place{int64(offset), r.Int(int(d.file.covered) - offset), r.Bytes()}
		offset += c.places[i].length
	}
	switch c.shape {
	case shapeNumbers:
		r.Check(widthOf(t) > 0 && widthOf(t) <= 8)
	case shapeCodes, shapeText, shapeSymbols:
		r.Check(isText(t))
	case shapeOther:
	}
	if r.Err() != nil {
		return nil, d.file.damage("the layout of a column is malformed")
	}
	if d.file.view != nil {
		c.kept.init(granules)
		c.missing.Store(int32(granules))
	}
	return c, nil
}

func (c *columnarReader) parser(ctx context.Context, at place) (*chunkParser, error) {
	data, err := c.file.bytes(ctx, at.offset, at.length, nil)
	return &chunkParser{Reader: field.NewReader(at.description), data: data}, err
}

func (c *columnarReader) loadShared(ctx context.Context) (*shared, error) {
	if s := c.shared.Load(); s != nil {
		return s, nil
	}
	s := new(shared)
	if c.shape == shapeCodes || c.shape == shapeSymbols {
		p, err := c.parser(ctx, c.places[0])
		if err != nil {
			return nil, err
		}
		if c.shape == shapeCodes {
			s.dictionary = p.plain(c.stored, p.Int(maxEntries), nil)
			s.noCodes = column.FromDict(c.stored, nil, s.dictionary, nil)
		} else {
			s.symbols = symbols.View(p.buffer(symbols.TableBytes))
			p.Check(s.symbols != nil)
		}
		if p.Err() != nil {
			return nil, c.file.damage("the dictionary at byte %d is malformed", c.places[0].offset)
		}
	}
	c.shared.CompareAndSwap(nil, s)
	return c.shared.Load(), nil
}

// load returns a chunk. After that, c.shared is set.
func (c *columnarReader) load(ctx context.Context, granule int) (*chunk, error) {
	if c.kept.chunks != nil {
		if k := c.kept.chunks[granule].Load(); k != nil {
			return k, nil
		}
	}
	s, err := c.loadShared(ctx)
	if err != nil {
		return nil, err
	}
	p, err := c.parser(ctx, c.places[1+granule])
	if err != nil {
		return nil, err
	}
	lo, hi := span(granule, c.file.rows)
	k := c.parseChunk(p, hi-lo, s.dictionary)
	if k == nil {
		return nil, c.file.damage("the values at byte %d are malformed", c.places[1+granule].offset)
	}
	if c.kept.chunks != nil && c.kept.put(granule, k) {
		c.missing.Add(-1)
	}
	return k, nil
}

func (c *columnarReader) read(ctx context.Context, granule int, scratch *column.Vector) error {
	k, err := c.load(ctx, granule)
	if err != nil {
		return err
	}
	lo, hi := span(granule, c.file.rows)
	return c.unpack(scratch, k, hi-lo)
}

// unpack replaces the content of dst with a whole chunk.
func (c *columnarReader) unpack(dst *column.Vector, k *chunk, rows int) error {
	switch {
	case k.plain != nil:
		dst.SetSlice(k.plain, 0, rows)
		return nil
	case c.shape == shapeSymbols:
		if err := c.unpackText(dst, k, rows); err != nil {
			return err
		}
	default:
		switch data := c.resetNumbers(dst, rows); len(data) / rows {
		case 1:
			packed.Unpack(cast[int8](data), &k.numbers)
		case 4:
			packed.Unpack(cast[int32](data), &k.numbers)
		default:
			packed.Unpack(cast[int64](data), &k.numbers)
		}
	}
	if k.hasNulls {
		packed.Unpack(cast[int8](dst.NullFlags()), &k.nulls)
	}
	return nil
}

// resetNumbers makes dst some rows of numbers or codes, and returns their bytes for the caller to fill.
func (c *columnarReader) resetNumbers(dst *column.Vector, rows int) []byte {
	switch {
	case c.shape == shapeCodes:
		dst.Gather(c.shared.Load().noCodes, nil)
	case c.stored.Kind == types.Numeric:
		dst.ResetScaled(0, c.scale)
	default:
		dst.Reset()
	}
	return cast[byte](column.Extend[bool](dst, rows))
}

func (c *columnarReader) unpackText(dst *column.Vector, k *chunk, rows int) (err error) {
	dst.Reset()
	if dst.Data, err = memory.Grow(dst.Data, symbols.Longest*k.coded.codes, "a batch of text"); err != nil {
		return err
	}
	if dst.Data = c.shared.Load().symbols.Append(dst.Data, k.text, 0, k.coded.codes); len(dst.Data) != k.coded.bytes {
		dst.Reset()
		return c.file.damage("some text does not have the length that is recorded")
	}
	dst.Offsets = slices.Grow(dst.Offsets, rows)[:rows+1]
	packed.Unpack(cast[int32](dst.Offsets), &k.coded.offsets)
	return nil
}
