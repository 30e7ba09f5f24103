// Package scan is how the executor reads a table, wherever its rows are kept.
//
// A table is parts, a part is granules, and a granule is read one column at a time. The executor
// therefore decides alone what to skip and what to read late, once for every kind of table.
package scan

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
)

// Table is an unchanging set of rows. Its methods are safe for concurrent use. Vectors that it returns
// are read-only, and stay valid for as long as the table's version is pinned.
type Table interface {
	// Rows returns the number of rows.
	Rows() int64
	// Stats describes a column. It is cheap enough to call while planning.
	Stats(id catalog.ColumnID) Stats
	// Parts returns the parts, which between them hold each row once.
	Parts(ctx context.Context) ([]Part, error)
	// Fetch appends to dst.Columns[i] the column columns[i] of the rows at the positions, in the order
	// given, and adds to dst.Rows. Positions are values of catalog.Position, and may repeat.
	Fetch(ctx context.Context, positions []int64, columns []catalog.ColumnID, dst *column.Batch) error
	// Lookup finds rows by index, and appends to found.
	Lookup(ctx context.Context, probe Probe, found *Matches) error
}

// Part is a run of granules, each of at most column.BatchRows rows.
type Part interface {
	Granules() int
	// Live returns the number of rows stored in a granule, and which of them belong to the table: nil
	// for all, or else their numbers in ascending order, built in buffer.
	Live(granule int, buffer []uint32) (rows int, live []uint32)
	// Bounds describes a column in each granule, or returns nil.
	Bounds(id catalog.ColumnID) *Bounds
	// Read returns a column for all the rows stored in a granule. It may build the result in scratch, a
	// vector of the column's type.
	Read(granule int, id catalog.ColumnID, scratch *column.Vector) (*column.Vector, error)
}

// Bounds has a row for each granule of a part. No value in the granule is less than Min or greater than
// Max, though neither need occur. A NULL bound says nothing.
type Bounds struct {
	Min, Max *column.Vector
	// HasNulls says that the granule may hold a NULL.
	HasNulls []bool
}

// Stats is an estimate for the optimiser. A zero or nil field is unknown.
type Stats struct {
	Distinct     float64
	NullFraction float64
	// Width is the mean size of a value in bytes.
	Width float64
	// Min and Max have one row each.
	Min, Max *column.Vector
}

// Pick says which of the rows that match a key are wanted.
type Pick uint8

// The picks. First and Last go by the index's remaining columns, ascending with NULLs last.
// Last passes over rows whose next column is NULL, as max does.
const (
	All Pick = iota
	First
	Last
)

// Probe asks for the rows whose leading index columns equal each row of Keys. NULL equals NULL here.
type Probe struct {
	// Index is the table's Key, the Columns of one of its Indexes, or catalog.RowID alone.
	Index []catalog.ColumnID
	// Keys has the layouts of the first len(Keys.Columns) columns of Index. With none, every row matches.
	Keys *column.Batch
	Pick Pick
	// Ranks, if not 0, makes First and Last pick every row that holds one of that many least or greatest
	// distinct values of the next column, NULL aside.
	Ranks int
}

// Matches pairs rows of a probe's Keys, in ascending order, with the positions of their matches.
type Matches struct {
	Keys      []uint32
	Positions []int64
}
