package mirror

import (
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func TestASupersededTableTakesNothingFromConcurrentRefreshes(t *testing.T) {
	dir, number := t.TempDir(), types.Int8.Type()
	s := open(t, dir, Options{})
	kept, left, view := create(t, s, "kept", 1, number), create(t, s, "left", 1, number), create(t, s, "view", 1, number)
	refresh := func(txn *Txn, row string, sources ...*catalog.Table) error {
		for _, source := range sources {
			txn.Follow(view.ID, source.ID)
		}
		txn.SetProgress(view.ID, []byte(row))
		return txn.Insert(view.ID, batchOf(view.Types(), row))
	}
	upsert(t, s, kept, "1")
	upsert(t, s, left, "1")
	transact(t, s, func(txn *Txn) error { return refresh(txn, "10", kept, left) })

	rebuild := s.Begin()
	rebuild.Supersede(view.ID)
	check(t, rebuild.Truncate(view.ID))
	check(t, refresh(rebuild, "20", kept))
	upsert(t, s, kept, "2")
	transact(t, s, func(txn *Txn) error { return refresh(txn, "11", kept, left) })
	check(t, s.Compact(t.Context(), kept.ID))
	late := s.Begin()
	check(t, refresh(late, "12", kept, left))
	check(t, rebuild.Commit(t.Context(), nil))
	wantCode(t, late.Commit(t.Context(), nil), sqlerr.SerializationFailure)

	check(t, s.Close())
	v := open(t, dir, Options{}).Pin()
	defer v.Release()
	wantRows(t, "the table", scanRows(t, v.Table(view.ID), view), "20")
	wantRows(t, "its progress", []string{string(v.Progress(view.ID))}, "20")
	changes, err := v.Changes(view.ID, kept.ID)
	check(t, err)
	wantRows(t, "the rows that it has yet to take in", scanRows(t, changes.Added, kept), "2")
	if pins := v.state(left.ID).pins; len(pins) > 0 {
		t.Errorf("the input that it left still has %d pins", len(pins))
	}
}
