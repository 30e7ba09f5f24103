package bind

import (
	"reflect"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
)

// Comparison tells which stored queries bind alike in two catalogs, so that DDL need not have them all bound again.
type Comparison struct {
	earlier, later *catalog.Catalog
	known          map[catalog.ID]bool
}

// Compare returns the comparison of two catalogs.
func Compare(earlier, later *catalog.Catalog) Comparison {
	return Comparison{earlier, later, map[catalog.ID]bool{}}
}

// Query reports whether a view or dynamic table of the later catalog was just the same in the earlier, and so was all
// that it names, but for new indexes.
func (c Comparison) Query(t *catalog.Table) bool {
	return c.earlier.Table(t.ID) == t && !slices.ContainsFunc(t.Query.Uses, func(use catalog.Use) bool { return !c.used(use.Table) })
}

func (c Comparison) used(id catalog.ID) bool {
	same, known := c.known[id]
	if was, is := c.earlier.Table(id), c.later.Table(id); !known && was != nil && is != nil {
		if same = was == is; !same && len(was.Indexes) < len(is.Indexes) {
			trimmed := *is
			if trimmed.Indexes = nil; was.Indexes != nil {
				trimmed.Indexes = is.Indexes[:len(was.Indexes)]
			}
			same = reflect.DeepEqual(was, &trimmed)
		}
		same = same && (is.Kind != catalog.View || c.Query(is))
		c.known[id] = same
	}
	return same
}
