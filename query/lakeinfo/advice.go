package lakeinfo

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/system"
)

var adviceTable = system.Table{
	Schema: "tarn", Name: "mirror_advice", Fill: fillAdvice,
	Columns: "source_table text, columns text[], scans_saved int8, rows_scanned int8, query_time interval, last_scan timestamptz, statement text",
}

// fillAdvice proposes a mirror for each set of columns that scans have needed. It would also serve those of its subsets.
func fillAdvice(scope *query.Scope, rows *system.Rows) error {
	cat := scope.Version().Catalog()
	seen := slices.DeleteFunc(scope.LakeScans(), func(s query.LakeScans) bool {
		_, attached := cat.Database(s.Table.Database)
		recorded := cat.NamedIn(s.Table.Database, s.Table.Schema, s.Table.Name)
		return !attached || !scope.MayRead(cmp.Or(recorded, s.Table)) || recorded != nil && isMirrored(cat, recorded, s.Columns)
	})
	proposals := make([]query.LakeScans, len(seen))
	for i, s := range seen {
		p := query.LakeScans{Table: s.Table, Columns: s.Columns}
		for _, other := range seen {
			if other.Table.LakeName() == s.Table.LakeName() && holdsAll(s.Columns, other.Columns) {
				if p.Scans, p.Rows, p.Elapsed = p.Scans+other.Scans, p.Rows+other.Rows, p.Elapsed+other.Elapsed; other.Last.After(p.Last) {
					p.Last = other.Last
				}
			}
		}
		if proposals[i] = p; p.Columns == nil { // a count needs no column, but a mirror has at least one
			proposals[i].Columns = []string{s.Table.Visible()[0].Name}
		}
	}
	slices.SortFunc(proposals, func(a, b query.LakeScans) int {
		return cmp.Or(cmp.Compare(b.Elapsed, a.Elapsed), slices.Compare(a.Columns, b.Columns))
	})
	for _, p := range proposals {
		rows.Add(p.Table.LakeName(), p.Columns, p.Scans, p.Rows, p.Elapsed, p.Last, definition(scope, p))
	}
	return nil
}

func holdsAll(held, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(held, name) })
}

// isMirrored reports whether a mirror of all of a table's rows has columns of those names.
func isMirrored(cat *catalog.Catalog, table *catalog.Table, columns []string) bool {
	return slices.ContainsFunc(cat.Dependents(table.ID), func(m *catalog.Table) bool {
		if m.Mirrors != table.ID || slices.ContainsFunc(columns, func(name string) bool { return m.OrdinalOf(name) < 0 }) {
			return false
		}
		definition, err := parse.Query(m.Query.SQL)
		return err == nil && definition.WhereClause == nil
	})
}

func definition(scope *query.Scope, p query.LakeScans) string {
	quoted := func(separator string, names ...string) string {
		spelt := make([]string, len(names))
		for i, name := range names {
			spelt[i] = parse.QuoteName(name)
		}
		return strings.Join(spelt, separator)
	}
	name := p.Table.Name + "_mirror"
	taken := func(t *catalog.Table) bool { return t.Name == name }
	for n := 2; slices.ContainsFunc(scope.Version().Catalog().Tables(), taken); n++ {
		name = fmt.Sprint(p.Table.Name, "_mirror", n)
	}
	return fmt.Sprintf("CREATE DYNAMIC TABLE %s MIRRORS %s (%s) WITH (freshness = '1 minute')",
		parse.QuoteName(name), quoted(".", p.Table.Database, p.Table.Schema, p.Table.Name), quoted(", ", p.Columns...))
}
