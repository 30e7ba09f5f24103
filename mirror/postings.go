package mirror

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/scalar"
)

// postingsKind is the kind of bitmap or multivalue indexes. A busy table's young segments go without, since scanning
// them costs less than indexing what will soon be merged.
func postingsKind(method catalog.IndexMethod) indexKind {
	return indexKind{check: checkPostings, start: perSegment(segmentKind{method: method, open: openPostings})}
}

func checkPostings(def *catalog.Table, index catalog.Index) error {
	c := def.Column(index.Columns[0])
	switch {
	case index.Method == catalog.Multivalue && c.Type.Is(types.JSONB):
		return sqlerr.Unsupported("an index using %s on jsonb", index.Using())
	case index.Method == catalog.Multivalue && !c.Type.IsArray:
		return sqlerr.New(sqlerr.UndefinedObject, "access method %q indexes arrays, and column %q is of type %s", index.Using(), c.Name, c.Type).
			WithHint("Use bitmap or btree for single values, and fulltext for the words of a text.")
	case index.Method == catalog.Bitmap && c.Type.IsArray:
		return sqlerr.New(sqlerr.UndefinedObject, "access method %q indexes single values, and column %q is an array", index.Using(), c.Name).
			WithHint("Use multivalue.")
	}
	if err := checkIndexClass(def, index); err != nil {
		return err
	}
	return checkIndexOptions(index)
}

func openPostings(site indexSite) segmentIndex {
	g := site.segment
	return scalar.New(scalar.Source{
		Read:    func() (*column.Vector, error) { return g.Column(site.def, site.index.Columns[0]) },
		Visible: g.visible, Rows: g.Rows(), Elements: site.index.Method == catalog.Multivalue,
		Shelf: site.shelf, Recovered: g.recovered, Cache: g.store.cache, Memory: g.store.memory,
		Lost: func() { g.store.rouse(site.index.Method) },
	})
}
