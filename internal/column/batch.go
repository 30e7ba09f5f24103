package column

import "github.com/tarndb/tarn/internal/types"

// BatchRows is the number of rows in a full batch, and in a granule of a segment.
const BatchRows = 4096

// Batch is some rows, held by column. It may have rows and no columns.
//
// A batch handed to a callee is valid only until the callee returns, and the callee does not change it.
type Batch struct {
	Columns []*Vector
	Rows    int
}

// NewBatch returns an empty batch with columns of the given types.
func NewBatch(columnTypes []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.Columns[i] = New(t)
	}
	return b
}

// BatchOf returns a batch of one or more columns of equal length.
func BatchOf(columns ...*Vector) *Batch { return &Batch{Columns: columns, Rows: columns[0].Len()} }

// Types returns the type of each column.
func (b *Batch) Types() []types.Type {
	columnTypes := make([]types.Type, len(b.Columns))
	for i, v := range b.Columns {
		columnTypes[i] = v.Type
	}
	return columnTypes
}

// Reset empties the batch, keeping its buffers.
func (b *Batch) Reset() {
	for _, v := range b.Columns {
		v.Reset()
	}
	b.Rows = 0
}

// Clone returns a copy that shares no memory with b.
func (b *Batch) Clone() *Batch {
	c := NewBatch(b.Types())
	c.AppendBatch(b)
	return c
}

// AppendBatch adds all of src.
func (b *Batch) AppendBatch(src *Batch) { b.AppendRange(src, 0, src.Rows) }

// AppendRange adds rows lo to hi of src.
func (b *Batch) AppendRange(src *Batch, lo, hi int) {
	for i, v := range b.Columns {
		v.AppendRange(src.Columns[i], lo, hi)
	}
	b.Rows += hi - lo
}

// AppendRows adds the listed rows of src.
func (b *Batch) AppendRows(src *Batch, rows []uint32) {
	for i, v := range b.Columns {
		v.AppendRows(src.Columns[i], rows)
	}
	b.Rows += len(rows)
}

// Gather replaces the content of b with the listed rows of src, as Vector.Gather does.
func (b *Batch) Gather(src *Batch, rows []uint32) {
	for i, v := range b.Columns {
		v.Gather(src.Columns[i], rows)
	}
	b.Rows = len(rows)
}

// Truncate keeps the first n rows, and drops any part of a row that was begun.
func (b *Batch) Truncate(n int) {
	for _, v := range b.Columns {
		v.Truncate(n)
	}
	b.Rows = n
}

// Slice returns a read-only view of rows lo to hi.
func (b *Batch) Slice(lo, hi int) *Batch {
	view := &Batch{Columns: make([]*Vector, len(b.Columns)), Rows: hi - lo}
	vectors := make([]Vector, len(b.Columns))
	for i, v := range b.Columns {
		vectors[i].SetSlice(v, lo, hi)
		view.Columns[i] = &vectors[i]
	}
	return view
}

// Size returns the bytes that the rows take.
func (b *Batch) Size() int {
	size := 0
	for _, v := range b.Columns {
		size += v.Size()
	}
	return size
}
