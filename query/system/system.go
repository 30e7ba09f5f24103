// Package system declares the tables that are computed when they are read. Any package can describe some, and the
// daemon puts them all in one Registry.
package system

import (
	"fmt"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
)

// firstFreeID is above every OID that PostgreSQL fixes, and below catalog.FirstUserID.
const firstFreeID catalog.ID = 12000

// Table declares a system table or view.
type Table struct {
	// ID is the table's OID. If it is 0, the registry gives it one.
	ID           catalog.ID
	Schema, Name string
	// Columns is a list like "id int8, names text[], kind text = r, note text = NULL", with pg_type's names for
	// the types. A column with a value, which cannot hold a comma, has it in every row.
	Columns string
	// Fill adds the rows that a statement sees. It may be called concurrently, and several times for one statement.
	// With neither Fill nor Query, the table is empty.
	Fill func(scope *query.Scope, rows *Rows) error
	// Query makes this a view of other system tables. It must give exactly the types of Columns.
	Query string
}

// Registry is a fixed set of system tables. It implements query.System.
type Registry struct {
	tables []*catalog.Table
	byName map[[2]string]*entry
}

type entry struct {
	table *catalog.Table
	fill  func(*query.Scope, *Rows) error
	// constants has the text of each column that has the same value in every row.
	constants map[int]string
}

// New returns a registry of the tables in the lists. It panics on a malformed one, which is a fault in the program.
func New(lists ...[]Table) *Registry {
	r := &Registry{byName: map[[2]string]*entry{}}
	for _, list := range lists {
		for _, declared := range list {
			if declared.ID == 0 {
				declared.ID = firstFreeID + catalog.ID(len(r.tables))
			}
			e := newEntry(declared)
			r.tables, r.byName[[2]string{declared.Schema, declared.Name}] = append(r.tables, e.table), e
		}
	}
	return r
}

func newEntry(declared Table) *entry {
	table := &catalog.Table{ID: declared.ID, Schema: declared.Schema, Name: declared.Name, Kind: catalog.System}
	if declared.Query != "" {
		table.Kind, table.Query = catalog.View, &catalog.Query{SQL: declared.Query}
	}
	e := &entry{table: table, fill: declared.Fill, constants: map[int]string{}}
	for i, text := range strings.Split(declared.Columns, ",") {
		text, constant, isConstant := strings.Cut(text, "=")
		if isConstant {
			e.constants[i] = strings.TrimSpace(constant)
		}
		name, typeName, _ := strings.Cut(strings.TrimSpace(text), " ")
		element, isArray := strings.CutSuffix(typeName, "[]")
		kind, known := types.ByName(element)
		if !known {
			panic(fmt.Sprintf("column %s of %s has the unknown type %q", name, declared.Name, typeName))
		}
		table.AddColumn(catalog.Column{Name: name, Type: types.Type{Kind: kind, IsArray: isArray}})
	}
	return e
}

// Tables returns the tables in the order declared. The caller must not change the list.
func (r *Registry) Tables() []*catalog.Table { return r.tables }

// Table returns the table or view with the name, or nil.
func (r *Registry) Table(schema, name string) *catalog.Table {
	if e := r.byName[[2]string{schema, name}]; e != nil {
		return e.table
	}
	return nil
}

// Open computes the rows that a statement sees in one of the registry's tables.
func (r *Registry) Open(table *catalog.Table, scope *query.Scope) (scan.Table, error) {
	e := r.byName[[2]string{table.Schema, table.Name}]
	rows := newRows(e)
	if e.fill != nil {
		if err := e.fill(scope, rows); err != nil {
			return nil, err
		}
	}
	batch, err := rows.finish()
	if err != nil {
		return nil, fmt.Errorf("compute %s.%s: %w", table.Schema, table.Name, err)
	}
	return scan.OfBatch(batch), nil
}
