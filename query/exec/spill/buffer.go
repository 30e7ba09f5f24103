package spill

import (
	"sync"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
)

// Chunk is at most a batch of rows, in memory or in the file.
type Chunk struct {
	Rows, Bytes int

	space *Space
	types []types.Type
	batch *column.Batch // nil if the rows are in the file
	at    extent
}

// Chunks is rows in order.
type Chunks []*Chunk

// Size returns the number of rows, and the bytes that they take in memory.
func (chunks Chunks) Size() (rows, bytes int) {
	for _, c := range chunks {
		rows, bytes = rows+c.Rows, bytes+c.Bytes
	}
	return rows, bytes
}

// Release gives back the memory of chunks that will not be read again.
func (chunks Chunks) Release() {
	for _, c := range chunks {
		if c.batch != nil {
			c.space.take(&c.space.chunks, -int64(c.Bytes))
			c.batch = nil
		}
	}
}

// Reader reads chunks of one layout. It serves one goroutine.
type Reader struct {
	batch *column.Batch
	gauge memory.Gauge
}

var encodings = sync.Pool{New: func() any { return new([]byte) }}

// Read returns the rows of a chunk, which are valid until the next call.
func (r *Reader) Read(c *Chunk) (*column.Batch, error) {
	if c.batch != nil {
		return c.batch, nil
	}
	if err := r.gauge.Reach(c.Bytes, c.space.purpose); err != nil {
		return nil, err
	}
	if r.batch == nil {
		r.batch = column.NewBatch(c.types)
	}
	data := encodings.Get().(*[]byte)
	defer encodings.Put(data)
	*data = selection.Sized(*data, c.at.length)
	if err := c.space.read(c.at, *data); err != nil {
		return nil, err
	}
	_, err := r.batch.Unmarshal(*data)
	return r.batch, err
}

// Buffer collects rows into chunks. It serves one goroutine.
type Buffer struct {
	space  *Space
	types  []types.Type
	chunks Chunks
	open   *column.Batch
}

// Buffer returns an empty buffer.
func (s *Space) Buffer(columnTypes []types.Type) *Buffer {
	return &Buffer{space: s, types: columnTypes}
}

// Append adds all of src.
func (b *Buffer) Append(src *column.Batch) error { return b.AppendRange(src, 0, src.Rows) }

// AppendRange adds rows lo to hi of src.
func (b *Buffer) AppendRange(src *column.Batch, lo, hi int) error {
	return b.fill(src, hi-lo, func(from, to int) { b.open.AppendRange(src, lo+from, lo+to) })
}

// AppendRows adds the listed rows of src.
func (b *Buffer) AppendRows(src *column.Batch, rows []uint32) error {
	return b.fill(src, len(rows), func(from, to int) { b.open.AppendRows(src, rows[from:to]) })
}

// fill has add put n rows of src in the open chunk, as many at a time as fit.
func (b *Buffer) fill(src *column.Batch, n int, add func(from, to int)) error {
	width := 1
	for _, v := range src.Columns {
		width += v.ExpandedSize() / max(src.Rows, 1)
	}
	for from := 0; from < n; {
		if b.open == nil {
			b.start()
		}
		room := min(column.BatchRows-b.open.Rows, 1+(b.space.chunkBytes-b.open.Size())/width)
		to := min(n, from+max(room, 1))
		add(from, to)
		from = to
		if b.open.Rows == column.BatchRows || b.open.Size() >= b.space.chunkBytes {
			if err := b.seal(); err != nil {
				return err
			}
		}
	}
	return nil
}

// start opens a chunk with room for what the last one held.
func (b *Buffer) start() {
	b.open = column.NewBatch(b.types)
	if len(b.chunks) == 0 {
		return
	}
	if last := b.chunks[len(b.chunks)-1].batch; last != nil {
		for i, v := range last.Columns {
			b.open.Columns[i].Reserve(last.Rows, len(v.Data)+len(v.Data)/16)
		}
	}
}

func (b *Buffer) seal() (err error) {
	c := &Chunk{Rows: b.open.Rows, Bytes: b.open.Size(), space: b.space, types: b.types}
	b.chunks = append(b.chunks, c)
	if b.space.take(&b.space.chunks, int64(c.Bytes)) {
		c.batch, b.open = b.open, nil
		return nil
	}
	data := encodings.Get().(*[]byte)
	defer encodings.Put(data)
	if *data, err = memory.Grow((*data)[:0], c.Bytes, b.space.purpose); err != nil {
		return err
	}
	*data = b.open.Marshal(*data)
	if b.open.Reset(); c.Bytes > 2*b.space.chunkBytes {
		b.open = nil // It has grown for a wide row.
	}
	c.at, err = b.space.write(*data)
	return err
}

// Finish returns the rows, and leaves the buffer empty.
func (b *Buffer) Finish() (chunks Chunks, err error) {
	if b.open != nil && b.open.Rows > 0 {
		err = b.seal()
	}
	chunks, b.chunks, b.open = b.chunks, nil, nil
	return chunks, err
}

// Join releases the chunks and returns their rows as one batch, which the caller owns and has accounted
// for. It calls check between chunks.
func (chunks Chunks) Join(columnTypes []types.Type, check func() error) (*column.Batch, error) {
	if len(chunks) == 1 && chunks[0].batch != nil {
		defer chunks.Release()
		return chunks[0].batch, nil
	}
	all := column.NewBatch(columnTypes)
	rows, size := chunks.Size()
	if err := memory.Admit(size, "a join"); err != nil {
		return nil, err
	}
	for i, v := range all.Columns {
		bytes := 0
		for _, c := range chunks {
			if c.batch != nil {
				bytes += len(c.batch.Columns[i].Data)
			}
		}
		v.Reserve(rows+1, bytes)
	}
	var reader Reader
	for i, c := range chunks {
		b, err := reader.Read(c)
		if err == nil {
			err = check()
		}
		if err != nil {
			return nil, err
		}
		all.AppendBatch(b)
		chunks[i : i+1].Release()
	}
	return all, nil
}
