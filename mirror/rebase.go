package mirror

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/index/key"
)

// rebase moves the overlay onto a later version, whose pin it takes over. No draft is open.
func (t *Txn) rebase(head *Version) error {
	if head == t.base {
		head.Release()
		return nil
	}
	base, ours := t.base, t.version
	t.base = head
	c, err := mergeCatalogs(base.catalog, ours.catalog, head.catalog)
	if err != nil {
		return err
	}
	next := head.withCatalog(c)
	for i, table := range ours.tables {
		if base.shares(i, table) {
			continue
		}
		id := table.id()
		m := tableMerge{base: base.state(id), ours: table.tableState, theirs: head.state(id), result: next.state(id)}
		if err := m.run(t.store); err != nil {
			return err
		}
		if m.result.snapshot != nil {
			next.put(m.result)
		}
		if m.superseded() {
			next.takePins(id, ours)
		}
	}
	t.version, t.owned = next, true
	return nil
}

// tableMerge joins what two transactions did to one table. The result starts as theirs, under the merged catalog.
type tableMerge struct{ base, ours, theirs, result tableState }

func (m *tableMerge) run(store *Store) error {
	name := m.ours.snapshot.def.Name
	if m.base.snapshot == nil {
		m.result = m.ours
		return nil
	}
	var (
		wrote      = m.ours.stamp() != m.base.stamp()
		progressed = m.ours.progressStamp != m.base.progressStamp
		followed   = m.ours.followStamp != m.base.followStamp
		pins       = slices.DeleteFunc(slices.Clone(m.ours.pins), func(p pin) bool { return m.base.pinOf(p.dependent) == p.snapshot })
	)
	if m.theirs.snapshot == nil {
		if wrote || progressed || followed || m.superseded() || len(pins) > 0 {
			return ddlConflict(name)
		}
		return nil
	}
	before := m.base.snapshot.def
	switch {
	case m.superseded():
		return m.supersede(pins)
	case wrote && !sameShape(before, m.theirs.snapshot.def),
		m.theirs.stamp() != m.base.stamp() && !sameShape(before, m.ours.snapshot.def):
		return ddlConflict(name)
	case progressed && m.theirs.progressStamp != m.base.progressStamp,
		followed && m.theirs.followStamp != m.base.followStamp:
		return conflict("could not serialize access due to a concurrent refresh of %q", name)
	}
	if progressed {
		m.result.progress, m.result.progressStamp = m.ours.progress, m.ours.progressStamp
	}
	if followed {
		m.result.followStamp = m.ours.followStamp
	}
	for _, p := range pins {
		m.result.setPin(p.dependent, carry(p.snapshot, m.theirs.snapshot.parts))
	}
	if wrote {
		return m.mergeRows(store)
	}
	return nil
}

// mergeRows applies our deletes and inserts to their rows.
func (m *tableMerge) mergeRows(store *Store) error {
	added, removed := diff(m.base.snapshot, m.ours.snapshot)
	parts, stamp := slices.Clone(m.theirs.snapshot.parts), m.ours.stamp()
	for i, p := range removed.parts {
		at, way := trace(p.segment, parts, i)
		if at < 0 {
			return rowConflict(removed)
		}
		live := parts[at].live.Minus(way.forward(p.live))
		if parts[at].live.Len()-live.Len() != p.live.Len() {
			return rowConflict(removed)
		}
		parts[at].live = live
	}
	if m.theirs.stamp() != m.base.stamp() {
		stamp = store.lastSerial.Add(1)
		theirs, _ := diff(m.base.snapshot, m.theirs.snapshot)
		if err := checkKeysApart(added, theirs); err != nil {
			return err
		}
		if err := checkUniquesApart(added, theirs); err != nil {
			return err
		}
	}
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.live.Len() == 0 })
	m.result.snapshot = &Snapshot{def: m.result.snapshot.def, parts: append(parts, added.parts...), stamp: stamp}
	return nil
}

// checkKeysApart fails if two sets of rows share a key. It costs what the smaller does.
func checkKeysApart(a, b *Snapshot) error {
	if len(a.def.Key) == 0 {
		return nil
	}
	if a.Rows() > b.Rows() {
		a, b = b, a
	}
	return a.eachBatch(a.def.Key, func(keys *column.Batch) error {
		probe := key.NewProbe(keys)
		defer probe.Close()
		return findUnique(b.def, b.parts, b.def.Key, probe, func(*part, *key.Hits) error { return rowConflict(a) })
	})
}

func rowConflict(s *Snapshot) error {
	return conflict("could not serialize access due to concurrent update").WithDetail("Another transaction wrote the same row of %q.", s.def.Name)
}

func conflict(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.SerializationFailure, format, args...).WithHint("The transaction might succeed if retried.")
}
