package mirror

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
)

// mergeCatalogs joins what two transactions did to the same catalog. They may change different tables, or
// the indexes of one, so long as every name stays unique and nothing loses what it stands on.
func mergeCatalogs(base, ours, theirs *catalog.Catalog) (*catalog.Catalog, error) {
	switch base {
	case ours:
		return theirs, nil
	case theirs:
		return ours, nil
	}
	var ids []catalog.ID
	for _, t := range slices.Concat(ours.Tables(), theirs.Tables()) {
		ids = append(ids, t.ID)
	}
	slices.Sort(ids)
	var tables []*catalog.Table
	for _, id := range slices.Compact(ids) {
		t, ok := mergeTables(base.Table(id), ours.Table(id), theirs.Table(id))
		if !ok {
			return nil, ddlConflict(cmp.Or(ours.Table(id), theirs.Table(id)).Name)
		}
		if t != nil {
			tables = append(tables, t)
		}
	}
	schemas := mergeLists(base.Schemas(), ours.Schemas(), theirs.Schemas())
	databases := mergeLists(base.Databases(), ours.Databases(), theirs.Databases())
	for i, d := range databases {
		if slices.ContainsFunc(databases[:i], func(o catalog.Database) bool { return o.Name == d.Name }) {
			return nil, ddlConflict(d.Name)
		}
	}
	tablespaces := mergeLists(base.Tablespaces(), ours.Tablespaces(), theirs.Tablespaces())
	for i, s := range tablespaces {
		clashes := func(o catalog.Tablespace) bool { return o.ID == s.ID || o.Name == s.Name || o.Default && s.Default }
		if slices.ContainsFunc(tablespaces[:i], clashes) {
			return nil, ddlConflict(s.Name)
		}
	}
	access := mergeAccess(base.Access(), ours.Access(), theirs.Access())
	if !access.Sound() {
		return nil, conflict("could not serialize access due to a concurrent change to roles or privileges")
	}
	merged := catalog.Of(catalog.Shared{Schemas: schemas, Databases: databases, Tablespaces: tablespaces, Access: access}, tables)
	for _, s := range schemas {
		if slices.ContainsFunc(schemas, func(o catalog.Schema) bool { return (o.ID == s.ID) != (o.Name == s.Name) }) {
			return nil, ddlConflict(s.Name)
		}
	}
	for _, t := range tables {
		if !stands(t, merged) && !preexisting(t, ours) && !preexisting(t, theirs) {
			return nil, ddlConflict(t.Name)
		}
	}
	return merged, checkNamesApart(tables)
}

func mergeAccess(base, ours, theirs *catalog.Access) *catalog.Access {
	switch base {
	case ours:
		return theirs
	case theirs:
		return ours
	}
	return &catalog.Access{
		Roles: mergeLists(base.Roles, ours.Roles, theirs.Roles), Memberships: mergeLists(base.Memberships, ours.Memberships, theirs.Memberships),
		Securities: mergeLists(base.Securities, ours.Securities, theirs.Securities), Defaults: mergeLists(base.Defaults, ours.Defaults, theirs.Defaults),
	}
}

func checkNamesApart(tables []*catalog.Table) error {
	taken := map[[2]string]bool{}
	for _, t := range tables {
		for _, name := range t.RelationNames() {
			if taken[[2]string{t.Schema, name}] {
				return ddlConflict(name)
			}
			taken[[2]string{t.Schema, name}] = true
		}
	}
	return nil
}

// preexisting reports whether a table already failed to stand in one side's catalog, so not by the merge.
func preexisting(t *catalog.Table, side *catalog.Catalog) bool {
	return side.Table(t.ID) == t && !stands(t, side)
}

// mergeTables returns what becomes of one table. Nil is a table that is not there.
func mergeTables(base, ours, theirs *catalog.Table) (merged *catalog.Table, ok bool) {
	switch {
	case ours == base:
		return theirs, true
	case theirs == base:
		return ours, true
	case base == nil || ours == nil || theirs == nil:
		return nil, false
	case sameButIndexes(ours, base):
		merged = theirs.Clone()
	case sameButIndexes(theirs, base):
		merged = ours.Clone()
	default:
		return nil, false
	}
	merged.Indexes = mergeLists(base.Indexes, ours.Indexes, theirs.Indexes)
	return merged, true
}

func sameButIndexes(a, b *catalog.Table) bool {
	x, y := *a, *b
	x.Indexes, y.Indexes = nil, nil
	return reflect.DeepEqual(x, y)
}

// mergeLists returns theirs, less what we took from base, plus what we added.
func mergeLists[T any](base, ours, theirs []T) (merged []T) {
	has := func(list []T, item T) bool {
		return slices.ContainsFunc(list, func(other T) bool { return reflect.DeepEqual(item, other) })
	}
	for _, item := range theirs {
		if has(ours, item) || !has(base, item) {
			merged = append(merged, item)
		}
	}
	for _, item := range ours {
		if !has(base, item) && !has(merged, item) {
			merged = append(merged, item)
		}
	}
	return merged
}

// stands reports whether a table has its name to itself, and everything that it refers to is there.
func stands(t *catalog.Table, c *catalog.Catalog) bool {
	exists := func(id catalog.ID) bool { return id < catalog.FirstUserID || c.Table(id) != nil }
	_, housed := c.Schema(t.Schema)
	if t.Kind == catalog.Lake {
		_, housed = c.Database(t.Database)
	}
	if t.Kind != catalog.State && (!housed || c.NamedIn(t.Database, t.Schema, t.Name) != t) {
		return false
	}
	if _, placed := c.Tablespace(t.Storage.Tablespace); !placed && t.Storage.Tablespace != "" {
		return false
	}
	for _, x := range t.Indexes {
		lacksColumn := slices.ContainsFunc(x.Columns, func(id catalog.ColumnID) bool { return id > 0 && t.Ordinal(id) < 0 })
		if lacksColumn || !exists(x.Owner) {
			return false
		}
	}
	return exists(t.Owner) && exists(t.Mirrors) && (t.Query == nil || !slices.ContainsFunc(t.Query.Uses, func(u catalog.Use) bool {
		used := c.Table(u.Table)
		return !exists(u.Table) || used != nil && slices.ContainsFunc(u.Columns, func(c catalog.UsedColumn) bool { return c.Read && used.Ordinal(c.ID) < 0 })
	}))
}

func ddlConflict(name string) error {
	return conflict("could not serialize access due to a concurrent change to the definition of %q", name)
}
