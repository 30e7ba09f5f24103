package mirror

import (
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Txn is a private overlay on a version. It is for one goroutine at a time, while its views are for any.
// After a write fails, the transaction can only be rolled back, whole or to a savepoint.
type Txn struct {
	store *Store
	// base is the version under the overlay: origin, until Commit rebases. Both are pinned.
	origin, base *Version
	// version is base with the writes that the drafts have handed in. Others may hold it unless it is owned.
	version *Version
	owned   bool
	drafts  map[catalog.ID]*draft
	// err is why the transaction cannot go on.
	err   error
	ended bool

	// segments are those that the transaction made, and holds.
	segments []*storedSegment
	// lane is nil unless the transaction is a borrower's.
	lane *laneIDs
	// The bytes in the drafts' buffers, and in the segments that are in memory.
	buffered, inlined int
	syncs             *errgroup.Group // nil unless files are not yet durable
}

// Buffered returns what the rows that the transaction holds in memory may take of the budget. A buffer is charged for
// itself, and again for the segment through which a view reads it.
func (t *Txn) Buffered() int { return 2*t.buffered + t.inlined }

// Savepoint marks a state of a transaction.
type Savepoint struct {
	version *Version
	err     error
}

var errEnded = sqlerr.New(sqlerr.InternalError, "the transaction has ended")

// Begin starts a transaction on the latest durable version.
func (s *Store) Begin() *Txn {
	v := s.Pin()
	return &Txn{store: s, origin: v, base: v, version: v}
}

// View returns the base version plus the writes so far. It never changes, and lasts until the transaction
// ends, as do the positions read from it. The caller does not release it.
func (t *Txn) View() *Version {
	t.handIn()
	t.owned = false
	return t.version
}

// handIn brings version up to date with the drafts.
func (t *Txn) handIn() {
	for id, d := range t.drafts {
		if d.dirty {
			state := t.version.state(id)
			state.snapshot = d.freeze()
			t.put(state)
		}
	}
}

func (t *Txn) put(state tableState) {
	if !t.owned {
		t.version, t.owned = t.version.clone(), true
	}
	t.version.put(state)
}

// NewID returns an ID that nothing has had.
func (t *Txn) NewID() catalog.ID { return catalog.ID(t.store.lastID.Add(1)) }

// SetProgress stores a table's source position with its rows. Transactions that both do so conflict.
func (t *Txn) SetProgress(id catalog.ID, progress []byte) {
	if state, ok := t.stateOf(id); ok {
		state.progress, state.progressStamp = slices.Clone(progress), t.store.lastSerial.Add(1)
		t.put(state)
	}
}

// Follow durably pins source, as View now has it, for a stored table that depends on it. Transactions that
// follow for the same dependent conflict.
func (t *Txn) Follow(dependent, source catalog.ID) {
	if d := t.drafts[source]; d != nil {
		_ = t.fail(d.seal()) // the error stays with the transaction
	}
	t.handIn()
	if state, ok := t.stateOf(dependent); ok {
		state.followStamp = t.store.lastSerial.Add(1)
		t.put(state)
	}
	if state, ok := t.stateOf(source); ok {
		state.setPin(dependent, state.snapshot)
		t.put(state)
	}
}

// stateOf returns a stored table, or else fails the transaction.
func (t *Txn) stateOf(id catalog.ID) (tableState, bool) {
	state := t.version.state(id)
	if state.snapshot == nil && t.err == nil {
		t.err = notStored(id)
	}
	return state, t.err == nil
}

// Written returns the tables whose rows the transaction has changed, in order of ID.
func (t *Txn) Written() []catalog.ID {
	t.handIn()
	var ids []catalog.ID
	for i, ours := range t.version.tables {
		if !t.base.shares(i, ours) && ours.snapshot.stamp != t.base.state(ours.id()).stamp() {
			ids = append(ids, ours.id())
		}
	}
	return ids
}

// stamp returns the stamp of the rows, which is 0 until a table is made and written.
func (t tableState) stamp() uint64 {
	if t.snapshot == nil {
		return 0
	}
	return t.snapshot.stamp
}

// Savepoint marks the present state. One made before Commit cannot be used in its stage.
func (t *Txn) Savepoint() Savepoint { return Savepoint{version: t.View(), err: t.err} }

// RollbackTo undoes everything since the savepoint, which stays usable.
func (t *Txn) RollbackTo(s Savepoint) {
	if !t.ended {
		t.dropDrafts()
		t.version, t.owned, t.err = s.version, false, s.err
	}
}

// Rollback ends the transaction. After Commit it does nothing.
func (t *Txn) Rollback() {
	if t.ended {
		return
	}
	t.ended, t.err = true, errEnded
	t.dropDrafts()
	if t.syncs != nil {
		_ = t.syncs.Wait() // the files are about to be removed
	}
	for _, g := range t.segments {
		t.store.release(g)
	}
	if t.base != t.origin {
		t.base.Release()
	}
	t.origin.Release()
}

func (t *Txn) dropDrafts() {
	for _, d := range t.drafts {
		d.dropBuffer()
	}
	clear(t.drafts)
}

// fail records the first error, and returns err.
func (t *Txn) fail(err error) error {
	if t.err == nil {
		t.err = err
	}
	return err
}
