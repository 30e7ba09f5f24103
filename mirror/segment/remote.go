package segment

// A segment that is read by range from far away has two things near: the bytes that opening it takes, which Outline
// finds, and a file with some of its columns, which Extract writes.

import (
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
)

// Within returns the segment for a reader who stops waiting for its source when ctx ends. The result is never closed.
func (s *Segment) Within(ctx context.Context) *Segment {
	if s.file == nil || s.file.view != nil || ctx == nil {
		return s
	}
	bound := *s
	bound.ctx = ctx
	return &bound
}

func (s *Segment) context() context.Context {
	if s.ctx == nil {
		return context.Background()
	}
	return s.ctx
}

// Unreadable returns a damaged segment whose reads all fail with err.
func Unreadable(name string, form Form, rows int, nonce uint64, err error) *Segment {
	s := &Segment{rows: rows, file: &file{name: name, form: form}, nonce: nonce, err: err}
	s.file.damaged.Store(true)
	return s
}

// Range is some bytes of a file.
type Range struct {
	Offset int64
	Data   []byte
}

// tracer is a source that keeps a copy of all that it gives.
type tracer struct {
	Source
	ranges []Range
}

func (t *tracer) Bytes(ctx context.Context, offset int64, length int, scratch []byte) ([]byte, error) {
	data, err := t.Source.Bytes(ctx, offset, length, scratch)
	t.ranges = append(t.ranges, Range{offset, slices.Clone(data)})
	return data, err
}

// Outline is OpenSource, and also returns the ranges that it read.
func Outline(ctx context.Context, source Source, name string, form Form, rows int) (*Segment, []Range, error) {
	t := &tracer{Source: source}
	s, err := OpenSource(ctx, t, name, form, rows)
	if err != nil {
		return nil, nil, err
	}
	s.file.source = source
	return s, t.ranges, nil
}

// Source returns the bytes of the segment's file, for as long as the segment is open. Closing it does nothing.
func (s *Segment) Source() Source { return borrowed{s.file.source} }

type borrowed struct{ Source }

func (borrowed) Close() error { return nil }

// Extract writes the row ids and some columns, in their stored types, to a columnar file. The file is synced, and its
// directory is not.
func (s *Segment) Extract(fs vfs.FS, path string, table *catalog.Table, ids []catalog.ColumnID) error {
	w, err := Create(fs, path, Form{Hasty: true}, table, s.rows)
	if err != nil {
		return err
	}
	for _, id := range append(slices.Clip(ids), catalog.RowID) {
		v, err := s.storedColumn(table, id)
		if err == nil {
			err = w.Add(id, v)
		}
		if err != nil {
			w.Abort()
			return err
		}
	}
	written, makeDurable, err := w.Finish()
	if err != nil {
		return err
	}
	return errors.Join(makeDurable(), written.Close())
}

func (s *Segment) storedColumn(table *catalog.Table, id catalog.ColumnID) (*column.Vector, error) {
	c, err := s.stripe(id)
	if err != nil || c == nil || id == catalog.RowID {
		return s.Column(table, id)
	}
	return s.Column(&catalog.Table{Columns: []catalog.Column{{ID: id, Type: c.stored}}}, id)
}

// ColumnBytes returns the size of the values of a column that the segment stores, with any dictionary expanded.
func (s *Segment) ColumnBytes(id catalog.ColumnID) int { return s.stripes[s.ordinal(id)].size }

// Keep makes the segment read some columns from an extract of it, which it then owns. No one uses the segment yet.
func (s *Segment) Keep(extract *Segment) { s.kept = extract }

// Keeps reports whether reading a column needs nothing of the segment's source.
func (s *Segment) Keeps(id catalog.ColumnID) bool { return s.ordinal(id) < 0 || s.holder(id) != s }

// holder returns the segment from which a column is read.
func (s *Segment) holder(id catalog.ColumnID) *Segment {
	if s.kept != nil && s.kept.ordinal(id) >= 0 && !s.kept.Damaged() {
		return s.kept
	}
	return s
}
