package storageinfo

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

// Tablespaces declares tarn.tablespaces, which shows a store's as they are now. A role sees those that it may use or monitor.
func Tablespaces(store *mirror.Store) []system.Table {
	fill := func(scope *query.Scope, rows *system.Rows) error {
		access, role := scope.Access(), scope.User()
		for _, s := range store.Tablespaces() {
			if !s.Default && !access.Has(role, s.Object(), catalog.Create) && !access.ActsAs(role, catalog.Monitor) {
				continue
			}
			var failure any
			if s.Failure != nil {
				failure = s.Failure.Error()
			}
			rows.Add(s.Name, s.Location, s.Prefix, s.Default, conditionOf(s), failure, s.Since, s.Segments, s.Bytes, s.Arriving, s.Leaving, s.Unused)
		}
		return nil
	}
	return []system.Table{{
		Schema: "tarn", Name: "tablespaces", Fill: fill,
		Columns: "tablespace_name text, location text, prefix text, is_default bool, state text, error text, failing_since timestamptz, " +
			"segments int8, bytes int8, arriving_bytes int8, leaving_bytes int8, unused_objects int8",
	}}
}

func conditionOf(s mirror.TablespaceState) string {
	switch {
	case s.Failure != nil:
		return "failing"
	case s.Paused:
		return "paused"
	}
	return "ready"
}
