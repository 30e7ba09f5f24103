package scan

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
)

// Streamed is a Table that is costly to open and is read front to back, as one in a lake is. The executor calls
// Splits in place of Parts.
type Streamed interface {
	Table
	// Splits returns runs of rows that between them hold, once, each row that need does not rule out. It opens
	// only what it must in order to keep the cores busy.
	Splits(ctx context.Context, need Need) ([]Split, error)
}

// Need is what a scan will ask of a Streamed table.
type Need struct {
	// Columns are all that will be read. Filtered are those among them that conditions read.
	Columns, Filtered []catalog.ColumnID
	// Prune returns those of n zones, such as files or pages, that may hold a wanted row, in ascending order. bounds
	// describes a column of Filtered in each zone, or returns nil. Prune is nil if all rows are wanted, and is safe
	// for concurrent use.
	Prune func(n int, bounds func(catalog.ColumnID) *Bounds) []uint32
}

// Split passes some rows to visit, a granule at a time. Different splits run concurrently.
type Split func(ctx context.Context, visit func(Granule) error) error

// Granule is at most column.BatchRows rows of a Split. It and its vectors are valid until the visit returns.
type Granule interface {
	// Live returns the number of rows stored, and which of them belong to the table: nil for all, or else their
	// numbers in ascending order.
	Live() (rows int, live []uint32)
	// Read returns a needed column for all the rows stored. It is called at most once for each column, and the work
	// for a column that is not asked for is saved.
	Read(id catalog.ColumnID) (*column.Vector, error)
}
