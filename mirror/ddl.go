package mirror

import (
	"bytes"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// SetCatalog replaces the catalog, making and dropping storage to match. Columns are matched by ID, and
// change their types only as types.Converts allows, which touches no row. A table that gets a new key is rewritten, which fails with 23505 on a duplicate.
func (t *Txn) SetCatalog(c *catalog.Catalog) error {
	if t.err != nil {
		return t.err
	}
	var rekeyed []catalog.ID
	for _, def := range c.Tables() {
		old := t.version.Table(def.ID)
		if old == nil || old.def == def {
			continue
		}
		if err := checkTypes(old.def, def); err != nil {
			return err
		}
		if len(def.Key) > 0 && !slices.Equal(old.def.Key, def.Key) {
			rekeyed = append(rekeyed, def.ID)
		}
	}
	if err := t.closeDrafts(func(d *draft) bool { return c.Table(d.def.ID) != d.def }); err != nil {
		return err
	}
	t.version, t.owned = t.version.withCatalog(c), true
	t.store.reserveIDs(c)
	for _, id := range rekeyed {
		if err := t.rewrite(id); err != nil {
			return err
		}
	}
	return nil
}

func checkTypes(old, def *catalog.Table) error {
	for _, c := range def.Columns {
		if i := old.Ordinal(c.ID); i >= 0 && !types.Converts(old.Columns[i].Type, c.Type) {
			return sqlerr.Unsupported("changing column %q of %q from type %s to %s", c.Name, def.Name, old.Columns[i].Type, c.Type).
				WithHint("A column can change to a type that holds all its values, or to text.")
		}
	}
	return nil
}

// reserveIDs keeps NewID clear of any ID in the catalog.
func (s *Store) reserveIDs(c *catalog.Catalog) {
	greatest := catalog.FirstUserID - 1
	if tables := c.Tables(); len(tables) > 0 {
		greatest = max(greatest, tables[len(tables)-1].ID)
	}
	if schemas := c.Schemas(); len(schemas) > 0 {
		greatest = max(greatest, schemas[len(schemas)-1].ID)
	}
	for _, d := range c.Databases() {
		greatest = max(greatest, d.ID)
	}
	for _, space := range c.Tablespaces() {
		greatest = max(greatest, space.ID)
	}
	for _, r := range c.Access().Roles {
		greatest = max(greatest, r.ID)
	}
	raise(&s.lastID, uint64(greatest))
}

// rewrite puts every row through the table's key again.
func (t *Txn) rewrite(id catalog.ID) error {
	old := t.version.Table(id)
	return t.edit(id, func(d *draft) error {
		d.truncate()
		return old.eachBatch(storedColumns(old.def), func(b *column.Batch) error {
			last := len(b.Columns) - 1
			return d.write(write{batch: &column.Batch{Columns: b.Columns[:last], Rows: b.Rows}, ids: column.Values[int64](b.Columns[last])})
		})
	})
}

// sameShape reports whether rows that were written for one definition are sure to suit the other.
func sameShape(a, b *catalog.Table) bool {
	return a == b || slices.Equal(a.Key, b.Key) &&
		slices.EqualFunc(a.Uniques(), b.Uniques(), func(x, y catalog.Index) bool { return slices.Equal(x.Columns, y.Columns) }) &&
		slices.EqualFunc(a.Sequences(), b.Sequences(), func(x, y *catalog.Sequence) bool { return x.Counter == y.Counter }) &&
		slices.EqualFunc(a.Checks, b.Checks, func(x, y catalog.Check) bool { return x.Expr == y.Expr }) &&
		slices.EqualFunc(a.Columns, b.Columns, func(x, y catalog.Column) bool {
			return x.ID == y.ID && x.Type == y.Type && x.NotNull == y.NotNull && bytes.Equal(x.Missing, y.Missing)
		})
}
