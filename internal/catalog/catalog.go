// Package catalog describes schemas, tables and views. A Catalog is immutable and part of a version of
// the store, so a query sees definitions and rows that belong together.
package catalog

import (
	"cmp"
	"maps"
	"slices"
)

// DefaultSchema exists in a new database.
const DefaultSchema = "public"

const defaultSchemaID ID = 2200

// Schema is a namespace of tables.
type Schema struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
}

// Shared is what a catalog has besides its tables. The lists are in order of ID.
type Shared struct {
	Schemas     []Schema     `json:"schemas"`
	Databases   []Database   `json:"databases,omitempty"`
	Tablespaces []Tablespace `json:"tablespaces,omitempty"`
	Access      *Access      `json:"access,omitempty"`
}

// Catalog is a set of schemas and tables. Its methods that change it return a new Catalog, which shares
// the unchanged *Table values, so comparing addresses tells what changed.
type Catalog struct {
	shared Shared
	tables []*Table // by ID
	byName map[qualifiedName]*Table
}

type qualifiedName struct{ database, schema, name string }

func nameOf(t *Table) qualifiedName { return qualifiedName{t.Database, t.Schema, t.Name} }

// New returns the catalog of a new database.
func New() *Catalog {
	return Of(Shared{Schemas: []Schema{{ID: defaultSchemaID, Name: DefaultSchema}}}, nil)
}

// Of returns a catalog of exactly the given objects.
func Of(shared Shared, tables []*Table) *Catalog {
	shared = Shared{slices.Clone(shared.Schemas), slices.Clone(shared.Databases), slices.Clone(shared.Tablespaces), cmp.Or(shared.Access, new(Access))}
	c := &Catalog{shared: shared, tables: slices.Clone(tables), byName: map[qualifiedName]*Table{}}
	slices.SortFunc(c.shared.Databases, func(a, b Database) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(c.shared.Tablespaces, func(a, b Tablespace) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(c.shared.Schemas, func(a, b Schema) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(c.tables, func(a, b *Table) int { return cmp.Compare(a.ID, b.ID) })
	for _, t := range tables {
		c.name(t)
	}
	return c
}

// Shared returns all but the tables. The caller must not change it.
func (c *Catalog) Shared() Shared { return c.shared }

// Schemas returns the schemas in order of ID. The caller must not change the list.
func (c *Catalog) Schemas() []Schema { return c.shared.Schemas }

// Schema returns the schema with the name.
func (c *Catalog) Schema(name string) (Schema, bool) {
	i := slices.IndexFunc(c.shared.Schemas, func(s Schema) bool { return s.Name == name })
	if i < 0 {
		return Schema{}, false
	}
	return c.shared.Schemas[i], true
}

// Tables returns the tables in order of ID. The caller must not change the list.
func (c *Catalog) Tables() []*Table { return c.tables }

// Table returns the table with the ID, or nil.
func (c *Catalog) Table(id ID) *Table {
	if i, found := c.find(id); found {
		return c.tables[i]
	}
	return nil
}

// Named returns the table with the name, or nil. State tables cannot be found by name.
func (c *Catalog) Named(schema, name string) *Table { return c.NamedIn("", schema, name) }

// NamedIn is Named for a table of an external database, or of tarn's own if that is empty.
func (c *Catalog) NamedIn(database, schema, name string) *Table {
	return c.byName[qualifiedName{database, schema, name}]
}

// Dependents returns the views and dynamic tables whose queries name the table.
func (c *Catalog) Dependents(id ID) []*Table {
	var dependents []*Table
	for _, t := range c.tables {
		if t.Uses(id) {
			dependents = append(dependents, t)
		}
	}
	return dependents
}

// Put adds a table, or replaces the one with its ID. The caller has checked that the name is free.
func (c *Catalog) Put(t *Table) *Catalog {
	next := c.Drop(t.ID)
	i, _ := next.find(t.ID)
	next.tables = slices.Insert(next.tables, i, t)
	next.name(t)
	return next
}

// Drop removes a table, if it is there.
func (c *Catalog) Drop(id ID) *Catalog {
	next := &Catalog{shared: c.shared, tables: slices.Clone(c.tables), byName: maps.Clone(c.byName)}
	if i, found := c.find(id); found {
		if t := c.tables[i]; c.byName[nameOf(t)] == t {
			delete(next.byName, nameOf(t))
		}
		next.tables = slices.Delete(next.tables, i, i+1)
	}
	return next
}

// PutSchema adds a schema.
func (c *Catalog) PutSchema(s Schema) *Catalog {
	return Of(Shared{append(slices.Clip(c.Schemas()), s), c.Databases(), c.Tablespaces(), c.Access()}, c.tables)
}

// DropSchema removes a schema, which holds no tables.
func (c *Catalog) DropSchema(name string) *Catalog {
	schemas := slices.DeleteFunc(slices.Clone(c.Schemas()), func(s Schema) bool { return s.Name == name })
	return Of(Shared{schemas, c.Databases(), c.Tablespaces(), c.Access()}, c.tables)
}

func (c *Catalog) find(id ID) (int, bool) {
	return slices.BinarySearchFunc(c.tables, id, func(t *Table, id ID) int { return cmp.Compare(t.ID, id) })
}

func (c *Catalog) name(t *Table) {
	if t.Kind != State {
		c.byName[nameOf(t)] = t
	}
}

// DropOwned removes the state tables and indexes that belong to a dynamic table.
func (c *Catalog) DropOwned(owner ID) *Catalog {
	owned := func(index Index) bool { return index.Owner == owner }
	var tables []*Table
	for _, t := range c.tables {
		if slices.ContainsFunc(t.Indexes, owned) {
			t = t.Clone()
			t.Indexes = slices.DeleteFunc(t.Indexes, owned)
		}
		if t.Owner != owner {
			tables = append(tables, t)
		}
	}
	return Of(c.shared, tables)
}
