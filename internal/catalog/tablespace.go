package catalog

import "slices"

// LocalTablespace is the data directory. It is not among a catalog's tablespaces, and a table that is in it names none.
var LocalTablespace = Tablespace{ID: 1663, Name: "pg_default"}

// Tablespace is a place in an object store, or a folder, for the segments of tables.
type Tablespace struct {
	ID       ID     `json:"id"`
	Name     string `json:"name"`
	Location string `json:"location"`
	// Options may hold credentials, and never changes.
	Options map[string]string `json:"options,omitempty"`
	// Default says that the database puts new tables here. At most one tablespace has it.
	Default bool `json:"default,omitempty"`
	// Paused says that nothing is written to the location, or removed from it.
	Paused bool `json:"paused,omitempty"`
}

// Object returns the tablespace as an object.
func (s Tablespace) Object() Object { return Object{Kind: TablespaceObject, ID: s.ID, Name: s.Name} }

// Stored returns what Storage.Tablespace is for a table in the tablespace.
func (s Tablespace) Stored() string {
	if s.ID == LocalTablespace.ID {
		return ""
	}
	return s.Name
}

// Tablespaces returns the tablespaces in order of ID. The caller must not change the list.
func (c *Catalog) Tablespaces() []Tablespace { return c.shared.Tablespaces }

// Tablespace returns the tablespace with the name.
func (c *Catalog) Tablespace(name string) (Tablespace, bool) {
	return c.findTablespace(func(s Tablespace) bool { return s.Name == name })
}

// DefaultTablespace returns the database's tablespace, unless that is the local one.
func (c *Catalog) DefaultTablespace() (Tablespace, bool) {
	return c.findTablespace(func(s Tablespace) bool { return s.Default })
}

func (c *Catalog) findTablespace(is func(Tablespace) bool) (Tablespace, bool) {
	if i := slices.IndexFunc(c.shared.Tablespaces, is); i >= 0 {
		return c.shared.Tablespaces[i], true
	}
	return Tablespace{}, false
}

// PutTablespace adds a tablespace, or replaces the one with its ID.
func (c *Catalog) PutTablespace(s Tablespace) *Catalog {
	shared := c.DropTablespace(s.ID).shared
	shared.Tablespaces = append(shared.Tablespaces, s)
	return Of(shared, c.tables)
}

// DropTablespace removes a tablespace, which no table names.
func (c *Catalog) DropTablespace(id ID) *Catalog {
	next := *c
	next.shared.Tablespaces = slices.DeleteFunc(slices.Clone(c.Tablespaces()), func(s Tablespace) bool { return s.ID == id })
	return &next
}
