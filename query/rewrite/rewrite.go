// Package rewrite answers queries on tables from the mirrors of those tables. It never changes an answer: a
// mirror is used only in versions in which it is current.
package rewrite

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// Result is a query after rewriting, which may have left it as it was.
type Result struct {
	Query plan.Query
	// considered lists the mirrors whose being current decided the plan.
	considered []choice
}

type choice struct {
	mirror  *catalog.Table
	current bool
}

// Valid reports whether the rewrite holds, and is still the one that would be made, in another version of the same
// catalog.
func (r *Result) Valid(version *mirror.Version) bool {
	for _, c := range r.considered {
		if isCurrent(version, c.mirror) != c.current {
			return false
		}
	}
	return true
}

// Query moves each scan of a bound query onto the narrowest current mirror that has all the columns it needs.
func Query(q plan.Query, version *mirror.Version) (*Result, error) {
	r := &Result{Query: q}
	mirrors := mirrorsOf(q, version.Catalog())
	if len(mirrors) == 0 {
		return r, nil
	}
	q, err := optimize.Normalize(q)
	if err != nil {
		return nil, err
	}
	// A scan by primary key stays on its table, which has the index.
	byKey := map[*plan.Column]bool{}
	plan.Walk(q.Root, func(n plan.Node) {
		if table := optimize.PinnedByKey(n); table != nil {
			byKey[table.Cols[0]] = true
		}
	})
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		if table, ok := n.(*plan.Scan); ok && (len(table.Cols) == 0 || !byKey[table.Cols[0]]) {
			return r.cover(table, mirrors[table.Table.ID], version)
		}
		return n
	})
	r.Query = q
	return r, nil
}

// mirrorsOf returns, narrowest first, the mirrors that allow rewriting of each table that the query scans.
func mirrorsOf(q plan.Query, c *catalog.Catalog) map[catalog.ID][]*catalog.Table {
	mirrors := map[catalog.ID][]*catalog.Table{}
	var usable []*catalog.Table
	for _, t := range c.Tables() {
		if t.Mirrors != 0 && t.Copies != nil && t.Flag("allowed_to_rewrite_query", true) {
			usable = append(usable, t)
		}
	}
	if len(usable) == 0 {
		return nil
	}
	slices.SortStableFunc(usable, func(a, b *catalog.Table) int { return len(a.Columns) - len(b.Columns) })
	plan.Walk(q.Root, func(n plan.Node) {
		if table, ok := n.(*plan.Scan); ok && mirrors[table.Table.ID] == nil {
			for _, m := range usable {
				if m.Mirrors == table.Table.ID {
					mirrors[m.Mirrors] = append(mirrors[m.Mirrors], m)
				}
			}
		}
	})
	return mirrors
}

func (r *Result) cover(table *plan.Scan, mirrors []*catalog.Table, version *mirror.Version) plan.Node {
next:
	for _, m := range mirrors {
		ids := make([]catalog.ColumnID, len(table.IDs))
		for i, id := range table.IDs {
			if ids[i] = m.Copies[id]; ids[i] == 0 {
				continue next
			}
		}
		current := isCurrent(version, m)
		r.considered = append(r.considered, choice{m, current})
		if current {
			alias := table.Alias
			if alias == table.Table.Name {
				alias = m.Name
			}
			return &plan.Scan{Source: plan.Source{Table: m}, Alias: alias, IDs: ids, Cols: table.Cols}
		}
	}
	return table
}

// isCurrent is false before a mirror's first fill too, since it then follows nothing.
func isCurrent(version *mirror.Version, m *catalog.Table) bool {
	return !version.Pending(m.ID, m.Mirrors)
}
