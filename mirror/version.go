package mirror

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Version is an immutable state of the catalog and of every table. It is safe for concurrent use.
//
// A committed version counts its users. It holds its tables, and they hold their segments.
type Version struct {
	store   *Store
	number  uint64
	catalog *catalog.Catalog
	tables  []*table // the stored ones, by ID
	// marks are the moves of sequences that a version is made for, until it is committed.
	marks []mark
	// exported says that the version is for a backup, in which no segment is cold.
	exported bool

	committed bool
	refs      atomic.Int64
}

// table is one stored table in a version. Versions that agree on it share it.
type table struct {
	tableState
	refs atomic.Int64
}

type tableState struct {
	snapshot *Snapshot
	progress []byte
	// pins are the snapshots of this table that its dependents last followed.
	pins []pin
	// These are stamped when the table's progress is set, and when it follows any source.
	progressStamp, followStamp uint64
	// supersedeStamp is stamped when the table is superseded.
	supersedeStamp uint64
}

type pin struct {
	dependent catalog.ID
	snapshot  *Snapshot
}

func (s *Store) emptyVersion() *Version { return &Version{store: s, catalog: catalog.New()} }

// Release unpins the version.
func (v *Version) Release() {
	if !v.committed || v.refs.Add(-1) > 0 {
		return
	}
	for _, t := range v.tables {
		if t.refs.Add(-1) == 0 {
			t.eachPart(func(p part) { v.store.release(p.segment) })
		}
	}
}

// Number counts the commits that the version reflects, compactions included.
func (v *Version) Number() uint64 { return v.number }

// Catalog returns the catalog, at the same address until DDL changes it.
func (v *Version) Catalog() *catalog.Catalog { return v.catalog }

// Table returns the rows of a stored table, or nil if there is none.
func (v *Version) Table(id catalog.ID) *Snapshot { return v.state(id).snapshot }

// Progress returns what SetProgress last stored for the table, or nil. The caller must not change it.
func (v *Version) Progress(id catalog.ID) []byte { return v.state(id).progress }

// Pending reports whether source has been written since dependent last followed it, or was never followed.
func (v *Version) Pending(dependent, source catalog.ID) bool {
	t := v.state(source)
	pinned := t.pinOf(dependent)
	return pinned == nil || pinned.stamp != t.snapshot.stamp
}

// Changes returns what has happened to source since dependent last followed it. If it never did, Previous
// is empty.
func (v *Version) Changes(dependent, source catalog.ID) (*Changes, error) {
	t := v.table(source)
	if t == nil {
		return nil, notStored(source)
	}
	return Diff(cmp.Or(t.pinOf(dependent), &Snapshot{def: t.snapshot.def}), t.snapshot)
}

// Differing returns the stored tables whose rows or progress differ from those in an earlier version.
func (v *Version) Differing(earlier *Version) []catalog.ID {
	var ids []catalog.ID
	for i, t := range v.tables {
		if earlier.shares(i, t) {
			continue
		}
		if was := earlier.state(t.id()); was.stamp() != t.stamp() || was.progressStamp != t.progressStamp {
			ids = append(ids, t.id())
		}
	}
	return ids
}

// hold makes a copy of v the committed version with the given number, held once.
func (v *Version) hold(number uint64) *Version {
	held := &Version{store: v.store, number: number, catalog: v.catalog, tables: v.tables, committed: true}
	held.refs.Store(1)
	for _, t := range held.tables {
		if t.refs.Add(1) == 1 {
			t.eachPart(func(p part) { v.store.retain(p.segment) })
		}
	}
	return held
}

// clone returns a copy that the caller may put tables in, until it is shared.
func (v *Version) clone() *Version {
	return &Version{store: v.store, number: v.number, catalog: v.catalog, tables: slices.Clone(v.tables)}
}

func (v *Version) find(id catalog.ID) (int, bool) {
	return slices.BinarySearchFunc(v.tables, id, func(t *table, id catalog.ID) int { return cmp.Compare(t.id(), id) })
}

// table returns a stored table, or nil.
func (v *Version) table(id catalog.ID) *table {
	if i, found := v.find(id); found {
		return v.tables[i]
	}
	return nil
}

// shares reports whether the version has the very table that another has at an index. Unless DDL has come between, the
// index is the same, which spares a search.
func (v *Version) shares(i int, t *table) bool {
	return i < len(v.tables) && v.tables[i] == t || v.table(t.id()) == t
}

// state returns a copy of a stored table, or the zero state.
func (v *Version) state(id catalog.ID) tableState {
	if t := v.table(id); t != nil {
		return t.tableState
	}
	return tableState{}
}

// put replaces a table that the version has.
func (v *Version) put(state tableState) {
	i, _ := v.find(state.id())
	v.tables[i] = &table{tableState: state}
}

// withCatalog returns a copy of v under another catalog. New tables are empty; dropped ones go, with their pins.
func (v *Version) withCatalog(c *catalog.Catalog) *Version {
	if c == v.catalog {
		return v.clone()
	}
	next := &Version{store: v.store, number: v.number, catalog: c}
	orphaned := func(p pin) bool { return c.Table(p.dependent) == nil }
	for _, def := range c.Tables() {
		if !def.Kind.Stored() {
			continue
		}
		t := v.table(def.ID)
		if t == nil || t.snapshot.def != def || slices.ContainsFunc(t.pins, orphaned) {
			state := v.state(def.ID)
			state.snapshot = cmp.Or(state.snapshot, &Snapshot{}).under(def)
			state.pins = slices.DeleteFunc(slices.Clone(state.pins), orphaned)
			t = &table{tableState: state}
		}
		next.tables = append(next.tables, t)
	}
	return next
}

func (t *tableState) id() catalog.ID { return t.snapshot.def.ID }

func (t *tableState) pinOf(dependent catalog.ID) *Snapshot {
	for _, p := range t.pins {
		if p.dependent == dependent {
			return p.snapshot
		}
	}
	return nil
}

func (t *tableState) setPin(dependent catalog.ID, snapshot *Snapshot) {
	t.dropPin(dependent)
	t.pins = append(t.pins, pin{dependent, snapshot})
}

func (t *tableState) dropPin(dependent catalog.ID) {
	t.pins = slices.DeleteFunc(slices.Clone(t.pins), func(p pin) bool { return p.dependent == dependent })
}

// eachPart visits the parts of the table and of its pins, so it may come to a segment several times.
func (t *tableState) eachPart(visit func(part)) {
	for _, p := range t.snapshot.parts {
		visit(p)
	}
	for _, pinned := range t.pins {
		for _, p := range pinned.snapshot.parts {
			visit(p)
		}
	}
}

func notStored(id catalog.ID) error {
	return sqlerr.New(sqlerr.UndefinedTable, "there is no stored table with ID %d", id)
}
