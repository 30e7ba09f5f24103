// Package scalar answers conditions on the rows of a segment from its btree, bitmap and multivalue indexes.
//
// Postings is the index behind the last two: for each key, in order, the rows that have it. A Step says which
// indexes serve a condition, and Price and Find combine what they hold as Roaring bitmaps. Nothing here fails a
// query: where an index is missing or damaged, the caller reads the rows.
package scalar

import (
	"bytes"
	"context"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/key"
	"github.com/tarndb/tarn/mirror/rowset"
)

// A block is a batch with a row for each key: the key, and its rows either as a list or as a Roaring bitmap.
const (
	keyColumn = iota
	listColumn
	bitmapColumn
)

func newBlock() *column.Batch {
	return column.NewBatch([]types.Type{types.Bytea.Type(), types.Int4.Array(), types.Bytea.Type()})
}

// The directory is a batch with a row for each block: its last key, and its size. It is stored
// before the blocks, behind the format.
const (
	sizeColumn = 1
	format     = 1
)

func newDirectory() *column.Batch {
	return column.NewBatch([]types.Type{types.Bytea.Type(), types.Int8.Type()})
}

// Source is what Postings are made from, and where they are kept.
type Source struct {
	// Read returns the column, and Visible the rows to index.
	Read    func() (*column.Vector, error)
	Visible rowset.Set
	// Rows is the size of the segment.
	Rows int
	// Elements indexes the elements of arrays in place of whole values.
	Elements bool
	// Shelf is nil for postings that live in memory alone. Recovered says that an earlier process may have filled it.
	Shelf     *key.Shelf
	Recovered bool
	Cache     *key.Cache
	Memory    *memory.Budget
	// Lost is called when what was stored turns out to be damaged.
	Lost func()
}

// Postings is a bitmap or multivalue index of one segment. It is safe for concurrent use.
type Postings struct {
	source   Source
	recall   sync.Once
	building sync.Mutex
	content  atomic.Pointer[content] // nil until built
}

type content struct {
	directory *column.Batch
	bytes     int64
	// The blocks are all held, or else are on the shelf with slots in front.
	held  []*column.Batch
	slots []key.Slot
}

// New returns postings that are not yet built.
func New(source Source) *Postings { return &Postings{source: source} }

// Built reports whether the postings can be searched, and their size.
func (p *Postings) Built() (bytes int64, ok bool) {
	p.recall.Do(p.readDirectory)
	if c := p.content.Load(); c != nil {
		return c.bytes, true
	}
	return 0, false
}

func (p *Postings) readDirectory() {
	if p.source.Shelf == nil || !p.source.Recovered {
		return
	}
	data, err := p.source.Shelf.Get(0)
	if err != nil || len(data) == 0 || data[0] != format {
		return
	}
	directory := newDirectory()
	if _, err := directory.Unmarshal(data[1:]); err == nil {
		p.content.Store(p.contentOf(directory))
	}
}

func (p *Postings) contentOf(directory *column.Batch) *content {
	c := &content{directory: directory}
	for _, size := range column.Values[int64](directory.Columns[sizeColumn]) {
		c.bytes += size
	}
	if p.source.Shelf != nil {
		c.slots = p.source.Cache.Slots(directory.Rows)
	}
	return c
}

// Build makes the postings, and stores them if they have a shelf.
func (p *Postings) Build(ctx context.Context) error {
	p.building.Lock()
	defer p.building.Unlock()
	if _, built := p.Built(); built {
		return nil
	}
	blocks, err := invert(ctx, p.source)
	if err != nil {
		return err
	}
	directory := newDirectory()
	for _, block := range blocks {
		directory.Columns[keyColumn].AppendRow(block.Columns[keyColumn], block.Rows-1)
		column.Append(directory.Columns[sizeColumn], int64(block.Size()))
		directory.Rows++
	}
	c := p.contentOf(directory)
	if p.source.Shelf == nil {
		c.held = blocks
	} else {
		stored := [][]byte{directory.Marshal([]byte{format})}
		for i, block := range blocks {
			stored, blocks[i] = append(stored, block.Marshal(nil)), nil
		}
		if err := p.source.Shelf.Put(stored); err != nil {
			return err
		}
	}
	p.content.Store(c)
	return nil
}

// Close gives the cache its memory back.
func (p *Postings) Close() { p.forget(p.content.Load()) }

func (p *Postings) forget(c *content) {
	if c != nil && p.content.CompareAndSwap(c, nil) {
		for i := range c.slots {
			c.slots[i].Clear()
		}
	}
}

// block returns nil if the block is lost, and the postings are then no longer built.
func (p *Postings) block(c *content, number int) *column.Batch {
	if c.held != nil {
		return c.held[number]
	}
	block := c.slots[number].Get()
	if block != nil {
		return block
	}
	block = newBlock()
	data, err := p.source.Shelf.Get(1 + number)
	if err == nil {
		_, err = block.Unmarshal(data)
	}
	if err != nil || block.Rows == 0 || column.Compare(block.Columns[keyColumn], block.Rows-1, c.directory.Columns[keyColumn], number) != 0 {
		p.forget(c)
		p.source.Lost()
		return nil
	}
	c.slots[number].Offer(block)
	return block
}

// seek returns the first row of a block or directory whose key is not below a bound.
func seek(b *column.Batch, bound []byte) int {
	keys := b.Columns[keyColumn]
	return sort.Search(b.Rows, func(i int) bool { return bytes.Compare(keys.Bytes(i), bound) >= 0 })
}

// visit passes to each the keys of the spans, a block at a time, unless whole takes a block that they cover. It
// reports whether it has seen them all.
func (p *Postings) visit(spans scan.Spans, whole func(size int64) bool, each func(block *column.Batch, lo, hi int)) bool {
	if _, built := p.Built(); !built {
		return false
	}
	c := p.content.Load()
	if c == nil {
		return false
	}
	var block *column.Batch
	loaded := -1
	for _, span := range spans {
		first, last := seek(c.directory, span.Lo), min(seek(c.directory, span.Hi), c.directory.Rows-1)
		if span.Point {
			last = min(first, last)
		}
		for number := first; number <= last; number++ {
			if first < number && number < last && whole(column.Values[int64](c.directory.Columns[sizeColumn])[number]) {
				continue
			}
			if number != loaded {
				if block, loaded = p.block(c, number), number; block == nil {
					return false
				}
			}
			each(block, seek(block, span.Lo), seek(block, span.Hi))
		}
	}
	return true
}

// Cost implements Searcher.
func (p *Postings) Cost(spans scan.Spans) (float64, bool) {
	const listedRowCost, bitmapCost = 10, 100
	var cost int64
	ok := p.visit(spans, func(size int64) bool {
		cost += 2 * size
		return true
	}, func(block *column.Batch, lo, hi int) {
		lists, bitmaps := block.Columns[listColumn].Offsets, block.Columns[bitmapColumn].Offsets
		cost += bitmapCost*int64(hi-lo) + listedRowCost*int64(lists[hi]-lists[lo]) + int64(bitmaps[hi]-bitmaps[lo])
	})
	return float64(cost), ok
}

// Find implements Searcher.
func (p *Postings) Find(spans scan.Spans) (*roaring.Bitmap, bool) {
	var listed []uint32
	var bitmaps []*roaring.Bitmap
	sound := true
	ok := p.visit(spans, func(int64) bool { return false }, func(block *column.Batch, lo, hi int) {
		lists := block.Columns[listColumn]
		listed = append(listed, column.Values[uint32](lists.Elems)[lists.Offsets[lo]:lists.Offsets[hi]]...)
		for i := lo; i < hi; i++ {
			if data := block.Columns[bitmapColumn].Bytes(i); len(data) > 0 {
				bitmap := roaring.New()
				_, err := bitmap.FromBuffer(data)
				bitmaps, sound = append(bitmaps, bitmap), sound && err == nil
			}
		}
	})
	if !ok || !sound {
		return nil, false
	}
	if len(listed) > 0 {
		bitmaps = append(bitmaps, rowset.BitmapOf(listed, p.source.Rows))
	}
	return union(bitmaps), true
}

func union(bitmaps []*roaring.Bitmap) *roaring.Bitmap {
	if len(bitmaps) == 1 {
		return bitmaps[0]
	}
	return roaring.FastOr(bitmaps...)
}
