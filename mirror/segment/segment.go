// Package segment holds runs of rows that never change, in memory or in a file.
//
// A file is in one of several models, and is mapped or read by range from a Source. No byte of it is served before
// its checksum has been verified.
package segment

import (
	"context"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// MaxRows bounds the rows of a segment, so that a row number fits in RowBits bits.
const (
	RowBits = scan.RowBits
	MaxRows = 1 << RowBits
)

// Segment is some rows of one table. It is safe for concurrent use.
//
// It has the columns that the table had when the rows were written. Its methods take the table's present
// definition, from which they supply any column added since, and convert any whose type has changed.
type Segment struct {
	rows    int
	stripes []stripe
	// firstRowID is not 0 when the row ids count up from it, and then they are not stored.
	firstRowID int64

	file      *file // nil for a segment in memory
	fileBytes int64
	decoder   decoder
	nonce     uint64
	err       error // why the file cannot be read at all

	// kept, if not nil, has some of the columns. ctx is nil unless the segment is a result of Within.
	kept *Segment
	ctx  context.Context
}

// stripe is one column of a segment.
type stripe struct {
	id   catalog.ColumnID
	size int // of the values, with any dictionary expanded
	// vector holds the values of a segment in memory.
	vector *column.Vector

	// In a file, the fields below are decoded from description on first use.
	description []byte
	once        sync.Once
	stored      types.Type
	reader      columnReader
	summary     *Summary
	err         error
}

// InMemory returns a segment of the batch, which must not change. One of its columns is catalog.RowID.
func InMemory(ids []catalog.ColumnID, batch *column.Batch) *Segment {
	s := &Segment{rows: batch.Rows, stripes: make([]stripe, len(ids))}
	for i, v := range batch.Columns {
		c := &s.stripes[i]
		c.id, c.vector, c.stored, c.size = ids[i], v, v.Type, v.Size()
	}
	return s
}

// Rows returns the number of rows.
func (s *Segment) Rows() int { return s.rows }

// Granules returns the number of granules.
func (s *Segment) Granules() int { return granules(s.rows) }

// Span returns the rows that make up a granule.
func (s *Segment) Span(granule int) (lo, hi int) { return span(granule, s.rows) }

// Size returns the bytes of all values, and of the largest column, with dictionaries expanded.
func (s *Segment) Size() (total, widest int) {
	for i := range s.stripes {
		total, widest = total+s.stripes[i].size, max(widest, s.stripes[i].size)
	}
	return total, widest
}

// Path returns the segment's file, or "" if it is in memory.
func (s *Segment) Path() string {
	if s.file == nil {
		return ""
	}
	return s.file.name
}

// Form returns the form of the segment's file, or the zero Form if it is in memory.
func (s *Segment) Form() Form {
	if s.file == nil {
		return Form{}
	}
	return s.file.form
}

// FileBytes returns the size of the segment's file, or 0 if it is in memory.
func (s *Segment) FileBytes() int64 { return s.fileBytes }

// Nonce returns a random number that tells the segment's file from every other.
func (s *Segment) Nonce() uint64 { return s.nonce }

// Damaged reports whether a read has found the file damaged.
func (s *Segment) Damaged() bool { return s.file != nil && s.file.damaged.Load() }

// FirstRowID returns the id of the first row, if the ids of the others are known to count up from it.
func (s *Segment) FirstRowID() (int64, bool) { return s.firstRowID, s.firstRowID != 0 }

// Stores reports whether the segment has values of its own for a column.
func (s *Segment) Stores(id catalog.ColumnID) bool { return id == catalog.RowID || s.ordinal(id) >= 0 }

// Converts reports whether the segment stores a column in a type that the column no longer has.
func (s *Segment) Converts(table *catalog.Table, id catalog.ColumnID) bool {
	c, err := s.stripe(id)
	return c != nil && err == nil && c.isOutdated(table)
}

func (c *stripe) isOutdated(table *catalog.Table) bool {
	i := table.Ordinal(c.id)
	return i >= 0 && table.Columns[i].Type != c.stored
}

// Read returns a granule of a column in scratch, as a view where the segment has the values ready.
func (s *Segment) Read(table *catalog.Table, id catalog.ColumnID, granule int, scratch *column.Vector) (*column.Vector, error) {
	s = s.holder(id)
	c, err := s.stripe(id)
	if err != nil {
		return nil, err
	}
	if c == nil {
		lo, hi := s.Span(granule)
		scratch.Reset()
		return scratch, s.supplyRange(scratch, table, id, lo, hi)
	}
	if !c.isOutdated(table) {
		return scratch, s.readStored(s.context(), c, granule, scratch)
	}
	stored := column.New(c.stored)
	if err := s.readStored(s.context(), c, granule, stored); err != nil {
		return nil, err
	}
	*scratch = *column.New(table.Column(id).Type)
	return scratch, datafile.Convert(scratch, stored)
}

func (s *Segment) readStored(ctx context.Context, c *stripe, granule int, scratch *column.Vector) error {
	if c.vector != nil {
		lo, hi := s.Span(granule)
		scratch.SetSlice(c.vector, lo, hi)
		return nil
	}
	if scratch.Type != c.stored {
		*scratch = *column.New(c.stored)
	}
	err := c.reader.read(ctx, granule, scratch)
	if !c.summary.HasNulls[granule] {
		scratch.Nulls = scratch.Nulls[:0]
	}
	return err
}

// Column returns all of a column. Unless the segment is in memory, that is a copy.
func (s *Segment) Column(table *catalog.Table, id catalog.ColumnID) (*column.Vector, error) {
	c, err := s.stripe(id)
	if err != nil {
		return nil, err
	}
	if c != nil && c.vector != nil && !c.isOutdated(table) {
		return c.vector, nil
	}
	t := table.Column(id).Type
	all, scratch := column.New(t), column.New(t)
	all.Reserve(s.rows, 0)
	for granule := range s.Granules() {
		v, err := s.Read(table, id, granule, scratch)
		if err != nil {
			return nil, err
		}
		all.AppendVector(v)
	}
	return all, nil
}

// Gather appends the listed rows of a column to dst.
func (s *Segment) Gather(dst *column.Vector, table *catalog.Table, id catalog.ColumnID, rows []uint32) error {
	s = s.holder(id)
	c, err := s.stripe(id)
	switch {
	case err != nil:
		return err
	case c == nil && id == catalog.RowID:
		ids := column.Extend[int64](dst, len(rows))
		for i, row := range rows {
			ids[i] = s.firstRowID + int64(row)
		}
		return nil
	case c == nil:
		return appendMissing(dst, table.Column(id), len(rows))
	}
	if !c.isOutdated(table) {
		return c.gather(s.context(), dst, rows)
	}
	stored := column.New(c.stored)
	if err := c.gather(s.context(), stored, rows); err != nil {
		return err
	}
	return datafile.Convert(dst, stored)
}

func (c *stripe) gather(ctx context.Context, dst *column.Vector, rows []uint32) error {
	if c.vector == nil && len(rows) > 0 {
		return c.reader.gather(ctx, dst, rows)
	}
	dst.AppendRows(c.vector, rows)
	return nil
}

// Summary describes a column. It returns nil if the segment does not store it in its present type, or is damaged.
func (s *Segment) Summary(table *catalog.Table, id catalog.ColumnID) *Summary {
	c, err := s.stripe(id)
	if c == nil || err != nil || c.isOutdated(table) {
		return nil
	}
	if s.file == nil {
		c.once.Do(func() { c.summary = summarize(c.vector) })
	}
	return c.summary
}

// stripe returns a column ready for use, or nil if the segment does not store it.
func (s *Segment) stripe(id catalog.ColumnID) (*stripe, error) {
	i := s.ordinal(id)
	if i < 0 {
		return nil, s.err
	}
	c := &s.stripes[i]
	if s.file != nil {
		c.once.Do(func() { c.err = s.describe(i) })
	}
	return c, c.err
}

func (s *Segment) ordinal(id catalog.ColumnID) int {
	if i := int(id) - 1; i >= 0 && i < len(s.stripes) && s.stripes[i].id == id {
		return i
	}
	for i := len(s.stripes) - 1; i >= 0; i-- {
		if s.stripes[i].id == id {
			return i
		}
	}
	return -1
}

// supplyRange appends rows lo to hi of a column that the segment does not store.
func (s *Segment) supplyRange(dst *column.Vector, table *catalog.Table, id catalog.ColumnID, lo, hi int) error {
	if id != catalog.RowID {
		return appendMissing(dst, table.Column(id), hi-lo)
	}
	ids := column.Extend[int64](dst, hi-lo)
	for i := range ids {
		ids[i] = s.firstRowID + int64(lo+i)
	}
	return nil
}

func appendMissing(dst *column.Vector, c catalog.Column, n int) error {
	value := column.BatchOf(column.Null(c.Type))
	if len(c.Missing) > 0 {
		if _, err := value.Unmarshal(c.Missing); err != nil || value.Rows != 1 {
			return sqlerr.New(sqlerr.InternalError, "column %q has a malformed value for older rows", c.Name)
		}
	}
	dst.AppendRepeat(value.Columns[0], 0, n)
	return nil
}

func granules(rows int) int { return (rows + column.BatchRows - 1) / column.BatchRows }

func span(granule, rows int) (lo, hi int) {
	lo = granule * column.BatchRows
	return lo, min(lo+column.BatchRows, rows)
}
