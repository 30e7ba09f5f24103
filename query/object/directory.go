// Package object gives an OID to everything that PostgreSQL would, and turns OIDs into names and back, as regclass
// and its kin do. State tables, hidden columns and the indexes that refreshes need are no objects.
package object

import (
	"fmt"
	"hash/fnv"
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/parse"
)

// The schema of the built-in types and functions.
const (
	CatalogSchema              = "pg_catalog"
	CatalogSchemaID catalog.ID = 11
)

const (
	// firstSystemSchemaID numbers the other schemas of system tables.
	firstSystemSchemaID catalog.ID = 13000
	// The catalog keeps no ID for a part of a table, so its OID is a hash in the range from firstPartID to twice that.
	firstPartID catalog.ID = 1 << 30
)

// Relation is a table, a view, an index or a sequence.
type Relation struct {
	OID  catalog.ID
	Name string
	// Table is the relation itself, or the table that it is an index or sequence of.
	Table *catalog.Table
	// Key lists the columns of an index, and is nil for any other relation.
	Key []catalog.ColumnID
	// Index defines an index, and is a btree for a primary key.
	Index           catalog.Index
	Primary, Unique bool
	// Numbered is the column that owns a sequence, and is nil for any other relation.
	Numbered *catalog.Column
	// Indexed says that a table has an index.
	Indexed bool
}

// IsTable reports whether the relation is a table or a view.
func (r *Relation) IsTable() bool { return r.Key == nil && r.Numbered == nil }

// Constraint is a primary key or UNIQUE, which has an Index, or a CHECK, which has an Expr.
type Constraint struct {
	OID   catalog.ID
	Name  string
	Table *catalog.Table
	Index *Relation
	Expr  string
	// Columns returns those of the key, or those that the CHECK reads.
	Columns func() ([]catalog.ColumnID, error)
}

// Default is the DEFAULT of a column.
type Default struct {
	OID    catalog.ID
	Table  *catalog.Table
	Column catalog.Column
}

// Directory lists the objects of one catalog and of the system tables. It is immutable.
type Directory struct {
	Catalog     *catalog.Catalog
	Schemas     []catalog.Schema
	Relations   []*Relation
	Constraints []*Constraint
	Defaults    []*Default

	byOID     map[catalog.ID]any
	byName    map[[2]string]*Relation
	schemaIDs map[string]catalog.ID
}

// NewDirectory lists the objects of a catalog, after those of the system tables.
func NewDirectory(cat *catalog.Catalog, system []*catalog.Table) *Directory {
	d := &Directory{Catalog: cat, byOID: map[catalog.ID]any{}, byName: map[[2]string]*Relation{}, schemaIDs: map[string]catalog.ID{}}
	d.addSchema(catalog.Schema{ID: CatalogSchemaID, Name: CatalogSchema})
	for _, schema := range cat.Schemas() {
		d.addSchema(schema)
	}
	var systemSchemas []string
	for _, table := range system {
		if !slices.Contains(systemSchemas, table.Schema) {
			d.addSchema(catalog.Schema{ID: firstSystemSchemaID + catalog.ID(len(systemSchemas)), Name: table.Schema})
			systemSchemas = append(systemSchemas, table.Schema)
		}
	}
	for _, table := range slices.Concat(system, cat.Tables()) {
		if table.Kind != catalog.State && table.Kind != catalog.Lake {
			d.addTable(table)
		}
	}
	return d
}

func (d *Directory) addSchema(schema catalog.Schema) {
	if d.schemaIDs[schema.Name] == 0 {
		d.Schemas, d.schemaIDs[schema.Name], d.byOID[schema.ID] = append(d.Schemas, schema), schema.ID, &schema
	}
}

func (d *Directory) addTable(table *catalog.Table) {
	relation := d.addRelation(&Relation{OID: table.ID, Name: table.Name, Table: table})
	// A key with no name is one that tarn made in order to maintain the table.
	if table.KeyName != "" {
		relation.Indexed = true
		index := d.addRelation(&Relation{OID: d.partID(table, "key index", ""), Name: table.KeyName, Table: table, Key: table.Key, Primary: true, Unique: true})
		index.Index = catalog.Index{Name: table.KeyName, Columns: table.Key, Unique: true}
		d.addConstraint(&Constraint{OID: d.partID(table, "key", ""), Name: table.KeyName, Table: table, Index: index})
	}
	for _, index := range table.Indexes {
		if index.Owner != 0 {
			continue
		}
		relation.Indexed = true
		added := d.addRelation(&Relation{
			OID: d.partID(table, "index", index.Name), Name: index.Name, Table: table, Key: index.Columns, Index: index, Unique: index.Unique,
		})
		if index.Constraint {
			d.addConstraint(&Constraint{OID: d.partID(table, "unique", index.Name), Name: index.Name, Table: table, Index: added})
		}
	}
	for _, check := range table.Checks {
		d.addConstraint(&Constraint{OID: d.partID(table, "check", check.Name), Name: check.Name, Table: table, Expr: check.Expr})
	}
	for i, c := range table.Visible() {
		if c.Sequence != nil {
			d.addRelation(&Relation{OID: c.Sequence.ID, Name: c.Sequence.Name, Table: table, Numbered: &table.Columns[i]})
		}
		if c.HasDefault() {
			added := &Default{OID: d.partID(table, "default", fmt.Sprint(c.ID)), Table: table, Column: c}
			d.Defaults, d.byOID[added.OID] = append(d.Defaults, added), added
		}
	}
}

func (d *Directory) addRelation(r *Relation) *Relation {
	d.Relations, d.byOID[r.OID] = append(d.Relations, r), r
	if name := [2]string{r.Table.Schema, r.Name}; d.byName[name] == nil {
		d.byName[name] = r
	}
	return r
}

func (d *Directory) addConstraint(c *Constraint) {
	c.Columns = sync.OnceValues(func() ([]catalog.ColumnID, error) { return d.constrained(c) })
	d.Constraints, d.byOID[c.OID] = append(d.Constraints, c), c
}

func (d *Directory) constrained(c *Constraint) ([]catalog.ColumnID, error) {
	if c.Index != nil {
		return c.Index.Key, nil
	}
	expr, err := parse.Expr(c.Expr)
	if err != nil {
		return nil, err
	}
	_, read, err := bind.Check(&bind.Env{Catalog: d.Catalog, NoParams: true}, c.Table, expr)
	return read, err
}

// partID returns a free OID that other DDL does not change, unless two hashes collide.
func (d *Directory) partID(table *catalog.Table, kind, name string) catalog.ID {
	hash := fnv.New32a()
	fmt.Fprint(hash, table.ID, kind, " ", name)
	for id := catalog.ID(hash.Sum32()); ; id++ {
		if oid := firstPartID + id%firstPartID; d.byOID[oid] == nil {
			return oid
		}
	}
}

// SchemaID returns the OID of the schema with the name, or 0.
func (d *Directory) SchemaID(name string) catalog.ID { return d.schemaIDs[name] }

// Find returns the object of one sort that has an OID, or nil.
func Find[T catalog.Schema | Relation | Constraint](d *Directory, oid int64) *T {
	found, _ := d.byOID[catalog.ID(oid)].(*T)
	return found
}
