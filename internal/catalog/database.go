package catalog

import "slices"

// Database is an external database: a lake whose tables are named database.schema.table.
type Database struct {
	ID   ID     `json:"id"`
	Name string `json:"name"`
	// Options may hold credentials, and never changes.
	Options map[string]string `json:"options"`
}

// Databases returns the external databases in order of ID. The caller must not change the list.
func (c *Catalog) Databases() []Database { return c.shared.Databases }

// Database returns the external database with the name.
func (c *Catalog) Database(name string) (Database, bool) {
	i := slices.IndexFunc(c.shared.Databases, func(d Database) bool { return d.Name == name })
	if i < 0 {
		return Database{}, false
	}
	return c.shared.Databases[i], true
}

// PutDatabase adds an external database, or replaces the one with its name.
func (c *Catalog) PutDatabase(d Database) *Catalog {
	return Of(Shared{c.Schemas(), append(c.otherDatabases(d.Name), d), c.Tablespaces(), c.Access()}, c.tables)
}

// DropDatabase removes an external database, none of whose tables is in use.
func (c *Catalog) DropDatabase(name string) *Catalog {
	return Of(Shared{c.Schemas(), c.otherDatabases(name), c.Tablespaces(), c.Access()}, c.tables)
}

func (c *Catalog) otherDatabases(name string) []Database {
	return slices.DeleteFunc(slices.Clone(c.shared.Databases), func(d Database) bool { return d.Name == name })
}

// DropUnusedLakeTables removes the lake tables that no stored query names, and nothing is granted on.
func (c *Catalog) DropUnusedLakeTables() *Catalog {
	for _, t := range c.tables {
		if t.Kind == Lake && c.Dependents(t.ID) == nil && c.Access().place(t.ID) < 0 {
			c = c.Drop(t.ID)
		}
	}
	return c
}

// LakeName returns a lake table's three names, as messages and plans show them.
func (t *Table) LakeName() string { return t.Database + "." + t.Schema + "." + t.Name }
