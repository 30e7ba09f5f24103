package rewrite

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
)

// losesVectorIndex reports whether a dynamic table has no vector index, though a stored table that it reads has, or
// another dynamic table on that which might answer. The mirrors of a lake table are compared by cost instead.
func (p *problem) losesVectorIndex(d *definition) bool {
	indexed := func(table *catalog.Table) bool {
		return slices.ContainsFunc(table.Indexes, func(index catalog.Index) bool { return index.Method.OfVectors() })
	}
	return !d.ofLake && !indexed(d.table) && slices.ContainsFunc(d.inputs, func(id catalog.ID) bool {
		return indexed(p.version.Catalog().Table(id)) ||
			slices.ContainsFunc(p.candidates, func(other *definition) bool { return slices.Contains(other.inputs, id) && indexed(other.table) })
	})
}
