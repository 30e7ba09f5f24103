package datafile

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Viewer is a Cursor that can return rows in the encoding that it holds them in, such as a dictionary.
type Viewer interface {
	// View is as the function View.
	View(scratch *column.Vector, first int64, n int) (*column.Vector, error)
}

// Prefetcher is a Cursor that gains by knowing what is to be read.
type Prefetcher interface {
	// Prefetch is as the function Prefetch.
	Prefetch(first, end int64)
}

// View returns n rows, starting at first, as a read-only vector that is valid until the cursor's next call. It may
// build them in scratch, a vector of the cursor's type.
func View(c Cursor, scratch *column.Vector, first int64, n int) (*column.Vector, error) {
	if viewer, ok := c.(Viewer); ok {
		return viewer.View(scratch, first, n)
	}
	scratch.Reset()
	return scratch, c.Read(scratch, first, n)
}

// Prefetch tells a cursor that the rows from first up to end are to be read next, and none just after them, so that
// it can ask for their bytes early and for no others.
func Prefetch(c Cursor, first, end int64) {
	if prefetcher, ok := c.(Prefetcher); ok {
		prefetcher.Prefetch(first, end)
	}
}

// Constant returns a cursor that repeats the one row of v, which may be NULL.
func Constant(v *column.Vector) Cursor { return constant{v} }

type constant struct{ value *column.Vector }

func (c constant) Read(dst *column.Vector, _ int64, n int) error {
	dst.AppendRepeat(c.value, 0, n)
	return nil
}

func (c constant) Gather(dst *column.Vector, rows []int64) error { return c.Read(dst, 0, len(rows)) }

func (constant) Close() {}

// Converted returns a cursor that yields the values of c, which have the type from, as Convert casts them.
func Converted(c Cursor, from, to types.Type) Cursor {
	if from == to {
		return c
	}
	return &mapped{source: c, scratch: column.New(from), convert: Convert, relabels: relabels(from, to)}
}

// Mapped returns a cursor that reads values of the type from out of c, and has convert append each batch to dst.
func Mapped(c Cursor, from types.Type, convert func(dst, src *column.Vector) error) Cursor {
	return &mapped{source: c, scratch: column.New(from), convert: convert}
}

type mapped struct {
	source   Cursor
	scratch  *column.Vector
	convert  func(dst, src *column.Vector) error
	relabels bool
}

func (m *mapped) Read(dst *column.Vector, first int64, n int) error {
	values, err := View(m.source, m.scratch, first, n)
	if err != nil {
		return err
	}
	return m.convert(dst, values)
}

func (m *mapped) View(scratch *column.Vector, first int64, n int) (*column.Vector, error) {
	if !m.relabels {
		scratch.Reset()
		return scratch, m.Read(scratch, first, n)
	}
	values, err := View(m.source, m.scratch, first, n)
	if err != nil {
		return nil, err
	}
	return values.As(scratch.Type), nil
}

func (m *mapped) Gather(dst *column.Vector, rows []int64) error {
	m.scratch.Reset()
	if err := m.source.Gather(m.scratch, rows); err != nil {
		return err
	}
	return m.convert(dst, m.scratch)
}

func (m *mapped) Prefetch(first, end int64) { Prefetch(m.source, first, end) }

func (m *mapped) Close() { m.source.Close() }

// CatchLimit is deferred to turn the panic by which a vector refuses to pass its greatest size into an error.
func CatchLimit(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *sqlerr.Error:
		*err = cause
	default:
		panic(cause)
	}
}
