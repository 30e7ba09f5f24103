package ingest

import (
	"maps"

	"github.com/tarndb/tarn/internal/catalog"
)

// ResetGroups returns a catalog in which no table names its consumer group, and the tables that did.
func ResetGroups(cat *catalog.Catalog) (_ *catalog.Catalog, reset []*catalog.Table) {
	for _, t := range cat.Tables() {
		if t.Options[groupOption] != "" {
			t = t.Clone()
			t.Options = maps.Clone(t.Options)
			delete(t.Options, groupOption)
			cat, reset = cat.Put(t), append(reset, t)
		}
	}
	return cat, reset
}
