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

// Catalog is a set of schemas and tables. Its methods that change it return a new Catalog, which shares
// the unchanged *Table values, so comparing addresses tells what changed.
type Catalog struct {
	schemas   []Schema   // by ID
	databases []Database // by ID
	tables    []*Table   // by ID
	byName    map[qualifiedName]*Table
}

type qualifiedName struct{ database, schema, name string }

func nameOf(t *Table) qualifiedName { return qualifiedName{t.Database, t.Schema, t.Name} }

// New returns the catalog of a new database.
func New() *Catalog { return Of([]Schema{{ID: defaultSchemaID, Name: DefaultSchema}}, nil, nil) }

// Of returns a catalog of exactly the given objects.
func Of(schemas []Schema, databases []Database, tables []*Table) *Catalog {
	c := &Catalog{schemas: slices.Clone(schemas), databases: slices.Clone(databases), tables: slices.Clone(tables), byName: map[qualifiedName]*Table{}}
	slices.SortFunc(c.databases, func(a, b Database) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(c.schemas, func(a, b Schema) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(c.tables, func(a, b *Table) int { return cmp.Compare(a.ID, b.ID) })
	for _, t := range tables {
		c.name(t)
	}
	return c
}

// Schemas returns the schemas in order of ID. The caller must not change the list.
func (c *Catalog) Schemas() []Schema { return c.schemas }

// Schema returns the schema with the name.
func (c *Catalog) Schema(name string) (Schema, bool) {
	i := slices.IndexFunc(c.schemas, func(s Schema) bool { return s.Name == name })
	if i < 0 {
		return Schema{}, false
	}
	return c.schemas[i], true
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
	next := &Catalog{schemas: c.schemas, databases: c.databases, tables: slices.Clone(c.tables), byName: maps.Clone(c.byName)}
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
	return Of(append(slices.Clip(c.schemas), s), c.databases, c.tables)
}

// DropSchema removes a schema, which holds no tables.
func (c *Catalog) DropSchema(name string) *Catalog {
	return Of(slices.DeleteFunc(slices.Clone(c.schemas), func(s Schema) bool { return s.Name == name }), c.databases, c.tables)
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
	return Of(c.schemas, c.databases, tables)
}
