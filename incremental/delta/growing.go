package delta

// A table that follows plain JSON with no key and no time-to-live only ever gains rows. An extreme or a top-N over such tables never has to
// find the next best row, so it keeps no copy of its input and no index.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/plan"
)

// Grows reports whether programs count on a table never losing a row. If it does lose one, they must fill anew.
func Grows(t *catalog.Table) bool {
	return t.Kind == catalog.Source && len(t.Key) == 0 && t.Options["format"] == "json" && t.Storage.TimeToLive == 0
}

// grows reports whether r never has rows removed.
func grows(r relation) bool {
	switch r := r.(type) {
	case *table:
		return Grows(r.source.Table)
	case constant:
		return true
	case *rowwise:
		return grows(r.input)
	case *innerJoin:
		return allGrow(r.members)
	case *concatenation:
		return allGrow(r.branches)
	}
	return false
}

func allGrow(relations []relation) bool {
	return !slices.ContainsFunc(relations, func(r relation) bool { return !grows(r) })
}

// contenders has as its change those rows added to a growing relation that are the top of the added rows.
type contenders struct {
	relation
	top  func(d *derivation, rows plan.Node) plan.Node
	cols []*plan.Column
}

func (c *contenders) columns() []*plan.Column { return c.cols }

func (c *contenders) change(d *derivation, at moment) plan.Node {
	added := d.change(c.relation, at)
	if added == nil {
		return nil
	}
	return plan.Keep(c.top(d, added), c.cols...)
}
