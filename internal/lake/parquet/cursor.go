package parquet

import (
	"context"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// cursor reads a top-level field, from all the leaves beneath it.
type cursor struct {
	file    *file
	node    *node
	readers []*leafReader

	// The result of View, and its buffers.
	view  column.Vector
	codes []uint32
	nulls []bool

	assembly *assembly // of a field that is read as jsonb
}

func (f *file) Open(ctx context.Context, field int) (datafile.Cursor, error) {
	n := f.columns[field]
	if n.field.Unsupported != "" {
		return nil, f.blame(n.field.Name, sqlerr.Unsupported("%s", n.field.Unsupported))
	}
	c := &cursor{file: f, node: n}
	for _, l := range n.leaves(nil) {
		c.readers = append(c.readers, newLeafReader(ctx, f, l))
	}
	if n.leaf == nil && !n.field.Type.IsArray {
		c.assembly = newAssembly(n)
	}
	return c, nil
}

func (c *cursor) Close() {
	for _, r := range c.readers {
		r.close()
	}
}

func (c *cursor) Prefetch(first, end int64) {
	for _, r := range c.readers {
		r.prefetch(first, end)
	}
}

// within runs a call that reads from the row first up to end.
func (c *cursor) within(first, end int64, read func() error) (err error) {
	defer func() {
		if err != nil {
			err = c.file.blame(c.node.field.Name, err)
		}
	}()
	defer datafile.CatchLimit(&err)
	if first < 0 || end > c.file.rows {
		return damaged("row %d is wanted, and it has %d rows", end-1, c.file.rows)
	}
	return read()
}

func (c *cursor) Read(dst *column.Vector, first int64, n int) error {
	return c.within(first, first+int64(n), func() error {
		if err := c.read(dst, first, n); err != nil {
			return err
		}
		return c.flush(dst)
	})
}

// read appends rows to dst, or to the assembly that flush then appends to it.
func (c *cursor) read(dst *column.Vector, first int64, n int) error {
	switch {
	case c.assembly != nil:
		return c.assembly.collect(c.readers, first, n)
	case c.node.leaf != nil:
		return c.readers[0].visit(first, n, func(p *page, lo, hi int) { dst.AppendRange(&p.values, lo, hi) })
	}
	want := dst.Len() + n
	err := c.readers[0].visit(first, n, func(p *page, lo, hi int) { appendArrays(dst, c.node, p, lo, hi) })
	if err == nil && dst.Len() != want {
		return errLevels
	}
	return err
}

func (c *cursor) flush(dst *column.Vector) error {
	if c.assembly == nil {
		return nil
	}
	return c.assembly.flush(dst)
}

// appendArrays appends the segments of a list of scalars.
func appendArrays(dst *column.Vector, list *node, p *page, lo, hi int) {
	from, to := p.slotsOf(lo, hi)
	base := uint32(dst.Elems.Len() - from)
	dst.Elems.AppendRange(&p.values, from, to)
	for segment := lo; segment < hi; segment++ {
		end := base + p.slotStarts[segment+1]
		if segment < p.continued {
			dst.Offsets[len(dst.Offsets)-1] = end
			continue
		}
		dst.Offsets = append(dst.Offsets, end)
		if isNull := len(p.definitions) > 0 && p.definitions[p.entryStarts[segment]] < list.defined; isNull || dst.HasNulls() {
			dst.NullFlags()[dst.Len()-1] = isNull
		}
	}
}

func (c *cursor) View(scratch *column.Vector, first int64, n int) (view *column.Vector, err error) {
	if scratch.Reset(); c.node.leaf == nil || n == 0 {
		return scratch, c.Read(scratch, first, n)
	}
	err = c.within(first, first+int64(n), func() (err error) {
		view, err = c.viewScalars(scratch, first, n)
		return err
	})
	return view, err
}

// viewScalars copies nothing if one page holds the rows, and only codes if all their pages use one dictionary.
func (c *cursor) viewScalars(scratch *column.Vector, first int64, n int) (*column.Vector, error) {
	r := c.readers[0]
	if err := r.seek(first); err != nil {
		return nil, err
	}
	shared := r.page.dictionary
	if shared != nil && !shared.isDistinct() {
		return scratch, c.read(scratch, first, n)
	}
	if lo := int(first - r.first); lo+n <= r.page.rows {
		c.view.SetSlice(&r.page.values, lo, lo+n)
		return &c.view, nil
	}
	c.codes, c.nulls = c.codes[:0], c.nulls[:0]
	err := r.visit(first, n, func(p *page, lo, hi int) {
		if shared != nil && p.dictionary == shared {
			if c.codes = append(c.codes, column.Values[uint32](&p.values)[lo:hi]...); p.values.HasNulls() {
				copy(c.paddedNulls()[len(c.codes)-(hi-lo):], p.values.Nulls[lo:hi])
			}
			return
		}
		if shared != nil {
			scratch.AppendVector(c.encoded(shared))
			shared = nil
		}
		scratch.AppendRange(&p.values, lo, hi)
	})
	if shared != nil {
		return c.encoded(shared), err
	}
	return scratch, err
}

func (c *cursor) paddedNulls() []bool {
	c.nulls = append(c.nulls, make([]bool, len(c.codes)-len(c.nulls))...)
	return c.nulls
}

func (c *cursor) encoded(d *dictionary) *column.Vector {
	if len(c.nulls) > 0 {
		c.paddedNulls()
	}
	return column.FromDict(d.values.Type, c.codes, d.values, c.nulls)
}

func (c *cursor) Gather(dst *column.Vector, rows []int64) error {
	if len(rows) == 0 {
		return nil
	}
	return c.within(rows[0], rows[len(rows)-1]+1, func() error {
		for _, r := range c.readers {
			defer func() { r.gathered = nil }()
			if err := r.mapPages(rows); err != nil {
				return err
			}
		}
		for len(rows) > 0 {
			served := len(rows)
			for _, r := range c.readers {
				var err error
				if served, err = r.preload(rows[:served]); err != nil {
					return err
				}
			}
			if err := c.readRuns(dst, rows[:served]); err != nil {
				return err
			}
			rows = rows[served:]
		}
		return c.flush(dst)
	})
}

func (c *cursor) readRuns(dst *column.Vector, rows []int64) error {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && rows[n] == rows[0]+int64(n) {
			n++
		}
		if err := c.read(dst, rows[0], n); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
}
