package orc

import (
	"context"
	"slices"
	"sort"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// cursor reads a top-level column, with a reader for one stripe at a time.
type cursor struct {
	source
	node   *node
	reader *reader
	stripe *stripe
	// The stripe has the rows from start up to end, and the reader is at row.
	start, end, row int64
	// sought says that the reader has used the row index since it was made.
	sought bool
	values *datafile.Nested
}

func (f *file) Open(ctx context.Context, field int) (datafile.Cursor, error) {
	n := f.top[field]
	if n.field.Unsupported != "" {
		return nil, sqlerr.Unsupported("column %q of %s, which holds an %s,", n.field.Name, f.object.Location, n.field.Unsupported)
	}
	return f.cursor(ctx, n), nil
}

func (f *file) cursor(ctx context.Context, n *node) *cursor {
	return &cursor{source: source{ctx: ctx, file: f, buffers: f.cache.Buffers()}, node: n, values: datafile.NewNested(n.field)}
}

func (c *cursor) Read(dst *column.Vector, first int64, n int) error {
	c.sparse = false
	return c.fill(dst, n, func(values *datafile.Nested) { c.readRange(values, first, int64(n)) })
}

func (c *cursor) Gather(dst *column.Vector, rows []int64) error {
	c.sparse = true
	return c.fill(dst, len(rows), func(values *datafile.Nested) {
		for len(rows) > 0 {
			n := 1
			for n < len(rows) && rows[n] == rows[0]+int64(n) {
				n++
			}
			c.readRange(values, rows[0], int64(n))
			rows = rows[n:]
		}
	})
}

func (c *cursor) Close() {
	c.release()
	c.reader, c.end = nil, 0
}

// fill has read append n values, and puts them in dst. Scalars, and the elements of arrays, go straight there.
func (c *cursor) fill(dst *column.Vector, n int, read func(*datafile.Nested)) error {
	values, first := c.values, dst.Len()
	switch {
	case c.node.field.Shape == datafile.Scalar:
		values.Values = dst
		read(values)
	case dst.Type.IsArray:
		values.Nulls, values.Offsets, values.Members[0].Values = values.Nulls[:0], dst.Offsets, dst.Elems
		read(values)
		dst.Offsets = values.Offsets
		if c.err == nil && (dst.HasNulls() || slices.Contains(values.Nulls, true)) {
			copy(dst.NullFlags()[first:], values.Nulls)
		}
	default:
		values.Reset()
		if read(values); c.err == nil {
			return datafile.AppendJSON(dst, c.node.field, values, n)
		}
	}
	return c.err
}

func (c *cursor) readRange(values *datafile.Nested, first, n int64) {
	if first < 0 || first+n > c.file.rows {
		c.damaged("it has no row %d", first+n-1)
	}
	for n > 0 && c.err == nil {
		if c.moveTo(first); c.err != nil {
			return
		}
		part := min(n, c.end-first)
		c.reader.read(values, int(part))
		first, n, c.row = first+part, n-part, first+part
	}
}

func (c *cursor) moveTo(row int64) {
	if c.file.bytes != nil && c.reader != nil && row < c.row {
		stride := row / c.file.stride
		c.reader.seek(c.stripe, int(stride))
		c.row = stride * c.file.stride
	}
	if row >= c.end || row < c.row {
		if c.enter(row); c.err != nil {
			return
		}
	}
	// The first stride needs no index, but in a gather the index says how little to read.
	if stride := c.file.stride; stride > 0 && c.stripe.rows > stride && (row > c.row || c.sparse && !c.sought) {
		target := (row - c.start) / stride
		targetRow := c.start + target*stride
		if (targetRow > c.row || targetRow == c.row && c.sparse) && c.reader.index(c.stripe) != nil {
			c.reader.seek(c.stripe, int(target))
			c.row, c.sought = targetRow, true
		}
	}
	c.reader.skip(row - c.row)
	c.row = row
}

// enter starts on the stripe that holds a row.
func (c *cursor) enter(row int64) {
	c.Close()
	starts := c.file.starts
	i := sort.Search(len(starts), func(i int) bool { return starts[i] > row }) - 1
	c.stripe = &c.file.stripes[i]
	l, err := c.file.layout(c.ctx, c.stripe)
	if err != nil {
		c.fail(err)
		return
	}
	c.reader = newReader(&c.source, l, c.node)
	c.start, c.end, c.row, c.sought = starts[i], starts[i]+c.stripe.rows, starts[i], false
}
