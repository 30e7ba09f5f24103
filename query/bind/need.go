package bind

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
)

// Need is a privilege that a statement takes on a table.
type Need struct {
	Table     *catalog.Table
	Privilege catalog.Privileges
	// Definer is the view or dynamic table whose owner must hold it, or nil for the statement's own role.
	Definer *catalog.Table
	// Whole says that it must be held on the table. Otherwise it must be held on each of Columns that is Read, and if
	// none is, on any one column where Always says so.
	Whole, Always bool
	Columns       []catalog.UsedColumn
}

// need records a privilege on the columns among used that turn out to be read.
func (t *text) need(table *catalog.Table, privilege catalog.Privileges, used []catalog.UsedColumn, always bool) {
	t.needs = append(t.needs, Need{Table: table, Privilege: privilege, Definer: t.definer, Always: always, Columns: used})
}

func (t *text) needColumns(table *catalog.Table, privilege catalog.Privileges, ids ...catalog.ColumnID) {
	t.need(table, privilege, mapped(ids, func(id catalog.ColumnID) catalog.UsedColumn { return catalog.UsedColumn{ID: id, Read: true} }), true)
}

// Authorize requires that each need is met, where the statement's own are those of a role.
func Authorize(cat *catalog.Catalog, role catalog.ID, needs ...Need) error {
	access := cat.Access()
	for _, n := range needs {
		holder := role
		if n.Definer != nil {
			holder = access.Security(n.Definer.Object()).Owner
		}
		if access.IsSuper(holder) {
			continue
		}
		if schema, own := cat.Schema(n.Table.Schema); own && n.Definer == nil && n.Table.Kind != catalog.Lake && !IsTemporary(schema.Name) {
			if err := access.Check(role, schema.Object(), catalog.Usage); err != nil {
				return err
			}
		}
		if object := cat.ObjectOf(n.Table); !n.isMet(access, holder, object) {
			return object.Denied()
		}
	}
	return nil
}

func (n Need) isMet(access *catalog.Access, role catalog.ID, object catalog.Object) bool {
	holds := func(column catalog.ColumnID) bool {
		held, _ := access.Held(role, object, column)
		return held&n.Privilege != 0
	}
	// A table that belongs to another has none of that one's columns.
	if whole := holds(0); whole || n.Whole || n.Table.Owner != 0 {
		return whole
	}
	lacks := func(c catalog.UsedColumn) bool { return c.Read && !holds(c.ID) }
	return !slices.ContainsFunc(n.Columns, lacks) && (!n.Always || holds(catalog.AnyColumn))
}

// AuthorizeStored requires that the owner of a dynamic table may read all that its query does.
func AuthorizeStored(cat *catalog.Catalog, table *catalog.Table) error {
	if len(cat.Access().Securities) == 0 {
		return nil
	}
	for _, use := range table.Query.Uses {
		used := cat.Table(use.Table)
		err := Authorize(cat, catalog.Public, Need{Table: used, Privilege: catalog.Select, Definer: table, Always: true, Columns: use.Columns})
		if err == nil && used.Kind == catalog.View {
			err = AuthorizeStored(cat, used)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
