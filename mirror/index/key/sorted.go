package key

import (
	"sync/atomic"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/rowset"
)

// A block ends at whichever of these comes first.
const (
	blockEntries = 2048
	blockBytes   = 256 << 10
)

// block is ordered byte strings with a number for each: index entries with their rows.
type block struct {
	entries, numbers *column.Vector
	// width is the size of every entry, once the block is packed, and otherwise 0.
	width int
}

func newBlock() *block {
	return &block{entries: column.New(types.Bytea.Type()), numbers: column.New(types.Int4.Type())}
}

func (b *block) len() int {
	if b.width > 0 {
		return b.numbers.Len()
	}
	return b.entries.Len()
}

func (b *block) entry(i int) []byte {
	if b.width > 0 {
		return b.entries.Data[i*b.width:][:b.width]
	}
	return b.entries.Bytes(i)
}

// pack drops the offsets of a complete block whose entries are all of one size.
func (b *block) pack() {
	offsets := b.entries.Offsets
	for i := range offsets {
		if offsets[i] != uint32(i)*offsets[1] {
			return
		}
	}
	b.width, b.entries.Offsets = int(offsets[1]), nil
}

func (b *block) batch() *column.Batch {
	if b.width == 0 {
		return column.BatchOf(b.entries, b.numbers)
	}
	offsets := make([]uint32, b.len()+1)
	for i := range offsets {
		offsets[i] = uint32(i * b.width)
	}
	return column.BatchOf(column.FromBytes(b.entries.Type, offsets, b.entries.Data, nil), b.numbers)
}

func (b *block) size() int {
	return cap(b.entries.Data) + 4*cap(b.entries.Offsets) + cap(b.numbers.Data)
}

// sortedIndex is the entries of a segment in order, in blocks that need not all be in memory.
type sortedIndex struct {
	// fences has the last entry of each block and, once the blocks are in the vault, their checksums.
	fences *block
	blocks []atomic.Pointer[block]
}

func buildSorted(columns []*column.Vector, visible rowset.Set) *sortedIndex {
	rows, keys := visible.Rows(), column.BatchOf(columns...)
	gathered, entries := column.NewBatch(keys.Types()), column.New(types.Bytea.Type())
	if len(rows) < keys.Rows {
		keys = column.NewBatch(keys.Types())
		keys.Gather(column.BatchOf(columns...), rows)
	}
	var blocks []*block
	s, step := &sortedIndex{fences: newBlock()}, min(blockEntries, 1+blockBytes*len(rows)/(1+keys.Size()))
	for sorted := new(order.Sorter).InOrder(keys); len(sorted) > 0; {
		gathered.Gather(keys, sorted[:min(len(sorted), step)])
		entries.Reset()
		n := 0
		for ; n < gathered.Rows && len(entries.Data) < blockBytes; n++ {
			appendEntry(entries, gathered.Columns, n)
		}
		b := newBlock()
		b.entries.AppendRange(entries, 0, n)
		selection.Pick(rows, sorted[:n], column.Extend[uint32](b.numbers, n))
		s.fences.entries.AppendRow(b.entries, n-1)
		b.pack()
		blocks, sorted = append(blocks, b), sorted[n:]
	}
	s.blocks = make([]atomic.Pointer[block], len(blocks))
	for i, b := range blocks {
		s.blocks[i].Store(b)
	}
	return s
}

func (s *sortedIndex) size() int {
	size := s.fences.size()
	for i := range s.blocks {
		if b := s.blocks[i].Load(); b != nil {
			size += b.size()
		}
	}
	return size
}
