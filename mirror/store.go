// Package mirror is the table store: versions, snapshots, transactions and compaction.
package mirror

import (
	"context"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

var errUnbuilt = sqlerr.Unsupported("the store")

// Options configures a Store. The zero value is ready to use.
type Options struct {
	// FS holds the store's files. Nil means the operating system's; vfs.NewMem() suits tests.
	FS     vfs.FS
	Logger *zap.Logger
	Memory *memory.Budget
}

// Store holds every table of one data directory.
type Store struct{}

// Open opens the store in dir, making it if need be.
func Open(dir string, options Options) (*Store, error) { return nil, errUnbuilt }

// Pin returns the latest durable version, which the caller releases.
func (s *Store) Pin() *Version { return nil }

// Begin starts a transaction on the latest durable version.
func (s *Store) Begin() *Txn { return nil }

// Changed returns a channel that is closed at the next commit. Call it before Pin.
func (s *Store) Changed() <-chan struct{} { return nil }

// Compact merges a table's segments and returns when every row is indexed.
func (s *Store) Compact(ctx context.Context, id catalog.ID) error { return errUnbuilt }

// Close stops the store. Versions and transactions must have ended.
func (s *Store) Close() error { return nil }

// Version is an immutable state of the catalog and of every table.
type Version struct{}

// Release unpins the version.
func (v *Version) Release() {}

// Number counts the commits that the version reflects.
func (v *Version) Number() uint64 { return 0 }

// Catalog returns the catalog, at the same address until DDL changes it.
func (v *Version) Catalog() *catalog.Catalog { return nil }

// Table returns the rows of a stored table, or nil if there is none.
func (v *Version) Table(id catalog.ID) *Snapshot { return nil }

// Progress returns what SetProgress last stored for the table, or nil.
func (v *Version) Progress(id catalog.ID) []byte { return nil }

// Pending reports whether source has been written since dependent last followed it, or was never followed.
func (v *Version) Pending(dependent, source catalog.ID) bool { return false }

// Changes returns what happened to source since dependent last followed it.
func (v *Version) Changes(dependent, source catalog.ID) (*Changes, error) { return nil, errUnbuilt }

// Snapshot is the rows of one table in one version.
type Snapshot struct{ scan.Table }

// Changes is the difference between two snapshots. An updated row is in both Removed and Added, under one
// row id. Added and Removed can be scanned and fetched from, but have no indexes.
type Changes struct{ Previous, Added, Removed scan.Table }

// Diff returns the changes between two snapshots of one table.
func Diff(from, to *Snapshot) (*Changes, error) { return nil, errUnbuilt }

// Txn is a private overlay on a version. It is for one goroutine at a time, while its views are for any.
// After a write fails, the caller rolls back, whole or to a savepoint.
type Txn struct{}

// Savepoint marks a state of a transaction.
type Savepoint struct{}

// View returns the base version plus the writes so far. It lasts until the transaction ends.
func (t *Txn) View() *Version { return nil }

// NewID returns an ID that nothing has had.
func (t *Txn) NewID() catalog.ID { return 0 }

// SetCatalog replaces the catalog, making and dropping storage to match.
func (t *Txn) SetCatalog(c *catalog.Catalog) error { return errUnbuilt }

// Insert adds rows. It checks the key, and no other constraint.
func (t *Txn) Insert(id catalog.ID, batch *column.Batch) error { return errUnbuilt }

// Update replaces rows, keeping their ids. A row that the transaction has already replaced or deleted is skipped.
func (t *Txn) Update(id catalog.ID, positions []int64, batch *column.Batch) error { return errUnbuilt }

// Delete removes rows, skipping any that are already gone.
func (t *Txn) Delete(id catalog.ID, positions []int64) error { return errUnbuilt }

// Truncate removes every row.
func (t *Txn) Truncate(id catalog.ID) error { return errUnbuilt }

// Upsert writes rows by key, the last for each key winning. A row flagged in deletes, which may be nil, removes its key.
func (t *Txn) Upsert(id catalog.ID, batch *column.Batch, deletes []bool) error { return errUnbuilt }

// SetProgress stores a table's source position with its rows.
func (t *Txn) SetProgress(id catalog.ID, progress []byte) {}

// Follow durably pins source for dependent, as View now has it.
func (t *Txn) Follow(dependent, source catalog.ID) {}

// Written returns the tables whose rows the transaction has changed.
func (t *Txn) Written() []catalog.ID { return nil }

// Savepoint marks the present state.
func (t *Txn) Savepoint() Savepoint { return Savepoint{} }

// RollbackTo undoes everything since the savepoint, which stays usable.
func (t *Txn) RollbackTo(s Savepoint) {}

// Rollback ends the transaction. After Commit it does nothing.
func (t *Txn) Rollback() {}

// Commit rebases on the latest version, calls stage if it is not nil, and returns when the result is
// durable and visible. It ends the transaction, whatever the outcome. Stage must take a new View.
func (t *Txn) Commit(ctx context.Context, stage func(*Txn) error) error { return errUnbuilt }
