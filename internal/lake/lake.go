// Package lake is what tarn knows of a table in a lake, whatever its format.
//
// A table has snapshots, and a snapshot's rows are divided into units: a data file with its deletes, a group of files
// that hold different columns of the same rows, or a bucket whose files are merged by key. A unit's name and a row's
// locator in it address the row for as long as the unit lasts. So two snapshots are compared unit by unit, which needs
// nothing of the older one but a few bytes of state for each, and ends right whatever happened between them.
//
// An error that wraps objstore.ErrGone says that a snapshot or one of its files has been removed.
package lake

import (
	"context"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// Catalog is an external database. It and all that it returns are safe for concurrent use.
type Catalog interface {
	Schemas(ctx context.Context) ([]string, error)
	Tables(ctx context.Context, schema string) ([]string, error)
	// Table does no I/O. Its result is kept, and may cache what never changes.
	Table(schema, name string) Table
}

// Table is a name in a catalog. Its methods fail with 42P01 while no table has the name.
type Table interface {
	// Latest returns the newest snapshot, under the newest schema, and one with no units if nothing has been
	// committed. It always asks the lake, with as few requests as it can, and returns the same *Snapshot for as long
	// as nothing has changed.
	Latest(ctx context.Context) (*Snapshot, error)
	// At returns an earlier snapshot, and fails with objstore.ErrGone if an expiry or a rollback has removed it, or
	// the table has been created again. A Ref with only an ID takes whatever snapshot has that ID. A snapshot that
	// was read lately costs no request, so the loss of its files may show only when they are read.
	At(ctx context.Context, ref Ref) (*Snapshot, error)
	// History lists the snapshots that exist, oldest first.
	History(ctx context.Context) ([]Commit, error)
}

// Pinner is a Table whose snapshots can be kept from expiring, by writing to the lake.
type Pinner interface {
	// Pin keeps a snapshot, in place of the one that the holder kept before.
	Pin(ctx context.Context, holder string, ref Ref) error
	Unpin(ctx context.Context, holder string) error
}

// Ref names a snapshot for good, even where a rollback lets its ID be used again. Refs compare with ==.
type Ref struct {
	// ID is 0 before the first commit.
	ID int64 `json:"id"`
	// Token is whatever else the format needs in order to find the snapshot and its schema, and to be sure of them.
	Token string `json:"token,omitempty"`
	// Time is that of the commit, in microseconds from 1970.
	Time int64 `json:"time,omitempty"`
}

// Snapshot is a table as of one commit.
type Snapshot struct {
	Ref Ref
	// Identity differs once the table has been dropped and created again, and field ids have lost their meaning.
	Identity string
	Fields   []Field
	// Units lists the units. It reads the table's metadata at the first call that succeeds, and no data.
	Units func(ctx context.Context) ([]Unit, error)
	// Indexes lists the lake's own index files. It may be nil.
	Indexes func(ctx context.Context) ([]IndexFile, error)
}

// Field is a column of a snapshot.
type Field struct {
	// ID is positive, and stays with the column through renames. Units know their columns by it.
	ID      catalog.ColumnID
	Name    string
	Type    types.Type
	NotNull bool
	Comment string
	// Unsupported names the type of a column that cannot be read, and is otherwise empty.
	Unsupported string
}

// Unit is some rows of a snapshot. Vectors have the types of the snapshot's Fields.
type Unit interface {
	// Name is unique in its snapshot. Locators of rows are comparable between units of the same name.
	Name() string
	// Rows estimates the rows, and Bytes the size of the files.
	Rows() int64
	Bytes() int64
	// Bounds returns what the table's metadata says of a column, as one zone, or nil. It does no I/O.
	Bounds(id catalog.ColumnID) *scan.Bounds
	// Splits divides the unit for a scan, into about parts splits if it is large enough. With parts = 1 it does no I/O.
	Splits(ctx context.Context, need scan.Need, parts int) ([]scan.Split, error)
	// Changes tells sink what turns a copy of some columns, made when an earlier call for the same columns and unit
	// name returned state, into the unit's rows. For a nil state there is no copy yet. It returns the new state,
	// which is never empty. If nothing has changed in those columns it does no I/O and returns an equal state. With a nil state, no row
	// is Put twice unless something is removed in between.
	Changes(ctx context.Context, state []byte, columns []catalog.ColumnID, sink Sink) ([]byte, error)
	// Fetch appends the columns of the rows with the given locators to dst, in that order. Locators may repeat.
	Fetch(ctx context.Context, locators [][]byte, columns []catalog.ColumnID, dst *column.Batch) error
}

// Sink takes the changes to a copy of a unit, in order. Locators are bytea vectors. Arguments are valid until the
// call returns.
type Sink interface {
	// Clear removes all the unit's rows.
	Clear() error
	// Remove removes rows, which need not be there.
	Remove(locators *column.Vector) error
	// Put adds rows, or replaces those with the same locators.
	Put(locators *column.Vector, rows *column.Batch) error
}

// Commit is a row of a table's history. What a format does not record is zero or nil.
type Commit struct {
	ID, SchemaID                                               int64
	Time                                                       time.Time
	User, Kind, Operation, WriterVersion                       string
	BaseManifestList, DeltaManifestList, ChangelogManifestList string
	Identifier, TotalRecords, DeltaRecords, ChangelogRecords   *int64
	Watermark, NextRowID                                       *int64
}

// IndexFile is an index that the lake holds. What a format does not record is zero or nil.
type IndexFile struct {
	Partition, Type, Name, DeletionRanges, FieldName string
	Bucket                                           int32
	Size, Rows                                       int64
	FirstRowID, LastRowID                            *int64
	FieldID                                          *int32
}

// Run is a unit whose rows have fixed positions, from 0, as in a data file. UnitOf does the rest.
type Run interface {
	Name() string
	Bytes() int64
	Bounds(id catalog.ColumnID) *scan.Bounds
	// Stored is the number of positions, deleted ones included, or -1 if only Open can tell.
	Stored() int64
	// Content names the sources of some columns' values: where it is equal for runs of the same name, so are they.
	Content(columns []catalog.ColumnID) string
	// Deletes names the deleted positions in the same way, and is empty if there are none.
	Deletes() string
	// Open prepares to read.
	Open(ctx context.Context) (RunReader, error)
}

// RunReader reads a Run. It needs no closing, and is safe for concurrent use.
type RunReader interface {
	Stored() int64
	// Type returns the type of a field of the snapshot.
	Type(id catalog.ColumnID) types.Type
	// Groups returns the positions at which a scan is best divided, starting with 0.
	Groups() []int64
	// Deleted returns the deleted positions, or nil. The caller does not change them.
	Deleted(ctx context.Context) (*Positions, error)
	// Zones and Column are as for a datafile.File, but in the type of the snapshot's field. Zones may return nil.
	Zones(ctx context.Context, id catalog.ColumnID, fine bool) (*datafile.Zones, error)
	Column(ctx context.Context, id catalog.ColumnID) (datafile.Cursor, error)
}
