// Package datafile is what the readers of Parquet and ORC files have in common.
package datafile

import (
	"context"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// File is the parsed footer of a file of columns. It holds no descriptor, so it can be cached, and it is safe for
// concurrent use. Rows are numbered from 0 through the whole file.
type File interface {
	Rows() int64
	// Fields describes the top-level columns.
	Fields() []Field
	// Groups returns the first row of each row group or stripe.
	Groups() []int64
	// Zones describes a field, in its own type, in each row group or stripe, or with fine in each page or index
	// stride. It returns nil if the file does not say. Only fine zones need I/O.
	Zones(ctx context.Context, field int, fine bool) (*Zones, error)
	// Open returns a cursor over a field, which yields the field's own type. It does no I/O.
	Open(ctx context.Context, field int) (Cursor, error)
	// IsJulian reports whether the file says that its writer counts early days in the Julian calendar.
	IsJulian() bool
	// Size is about the bytes of memory that the File holds.
	Size() int
}

// Field is a column of a file, or a member of a nested one.
type Field struct {
	Name string
	// ID is the field id that the file records, or -1.
	ID int32
	// Type is an array for a list of scalars, and jsonb for any other nested type.
	Type types.Type
	// Shape and Members describe a nested type: a list's element, a map's key and value, or a row's fields.
	Shape   Shape
	Members []Field
	// Unsupported names the type of a field that cannot be read, and is otherwise empty.
	Unsupported string
}

// Shape says how a field is nested.
type Shape uint8

// The shapes.
const (
	Scalar Shape = iota
	List
	Map
	Row
)

// Zones has bounds for consecutive runs of rows.
type Zones struct {
	// Starts has the first row of each run.
	Starts []int64
	Bounds scan.Bounds
}

// Cursor reads one column, for one goroutine. Each call starts at or after the end of the last, and passes over the
// rows between as cheaply as the file allows.
type Cursor interface {
	// Read appends n rows, starting at first, to dst.
	Read(dst *column.Vector, first int64, n int) error
	// Gather appends the rows with the given numbers, which ascend and do not repeat, and fetches only their pages.
	Gather(dst *column.Vector, rows []int64) error
	Close()
}
