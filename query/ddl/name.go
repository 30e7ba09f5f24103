package ddl

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/option"
	"github.com/tarndb/tarn/query/settings"
)

// maxName is the longest name, in bytes.
const maxName = 63

func isSystemSchema(name string) bool {
	return strings.HasPrefix(name, "pg_") || name == "information_schema"
}

// newTable returns an empty table under a name that is free, or nil if it is taken and that may be skipped.
func (e *Env) newTable(name *pg.RangeVar, kind catalog.Kind, ifNotExists bool) (*catalog.Table, error) {
	schema, err := e.creationSchema(name)
	if err != nil {
		return nil, err
	}
	if err := e.checkFree(schema, name.Relname); err != nil {
		return nil, e.skip(ifNotExists, err)
	}
	return &catalog.Table{ID: e.Txn.NewID(), Schema: schema, Name: name.Relname, Kind: kind}, nil
}

// creationSchema returns the schema in which a name would be created.
func (e *Env) creationSchema(name *pg.RangeVar) (string, error) {
	switch {
	case name.Relpersistence == "u":
		return "", sqlerr.Unsupported("UNLOGGED").At(name.Location)
	case checkDatabase(name) != nil:
		return "", checkDatabase(name)
	case name.Relpersistence == temporaryPersistence || e.isTemporary(name.Schemaname):
		return e.temporarySchema(name)
	case name.Schemaname != "":
		if err := e.checkSchema(name.Schemaname); err != nil {
			return "", err.At(name.Location)
		}
		return name.Schemaname, e.checkOnSchema(name.Schemaname, catalog.Create)
	}
	for _, schema := range e.Names.SearchPath {
		if e.isTemporary(schema) {
			return e.temporarySchema(name)
		}
		if err := e.checkSchema(schema); err == nil {
			return schema, e.checkOnSchema(schema, catalog.Create)
		} else if schema == "pg_catalog" {
			return "", err
		}
	}
	return "", sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected to create in").At(name.Location)
}

// path returns the schemas in which to look for an index or a sequence.
func (e *Env) path(name *pg.RangeVar) []string {
	return slices.DeleteFunc(bind.Path(name.Schemaname, e.Names.SearchPath, e.Names.Temporary), func(schema string) bool {
		return e.Names.CheckReachable(schema) != nil
	})
}

// checkSchema requires a schema that can hold a user's tables.
func (e *Env) checkSchema(name string) *sqlerr.Error {
	switch _, exists := e.catalog().Schema(name); {
	case exists:
		return e.Names.CheckReachable(name)
	case name == "pg_catalog" || name == "information_schema":
		return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: schema %q belongs to the system", name)
	}
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
}

// relationName reads the dotted name of a table or index.
func relationName(list []*pg.Node) (*pg.RangeVar, error) {
	parts := option.Names(list)
	if len(parts) > 3 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "improper relation name (too many dotted names): %s", strings.Join(parts, "."))
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return &pg.RangeVar{Catalogname: parts[0], Schemaname: parts[1], Relname: parts[2], Location: -1}, nil
}

func checkDatabase(name *pg.RangeVar) error {
	if name.Catalogname != "" && name.Catalogname != settings.Database {
		return sqlerr.Unsupported("a name in another database").WithHint("tarn only reads external databases. Mirror a lake table in order to index it.").At(name.Location)
	}
	return nil
}

// holder returns the table of a schema that has a name, or whose index or sequence has it, or nil.
func (e *Env) holder(schema, name string) *catalog.Table {
	for _, table := range e.catalog().Tables() {
		if table.Schema == schema && slices.Contains(table.RelationNames(), name) {
			return table
		}
	}
	return nil
}

func relationExists(name string) *sqlerr.Error {
	return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name)
}

// checkFree requires that no table, view, index or sequence of the schema has the name.
func (e *Env) checkFree(schema, name string) *sqlerr.Error {
	if e.holder(schema, name) != nil {
		return relationExists(name)
	}
	return nil
}

// checkFreeBeside is checkFree for a part of a table that is being made or changed.
func (e *Env) checkFreeBeside(table *catalog.Table, name string) *sqlerr.Error {
	if other := e.holder(table.Schema, name); other != nil && other.ID != table.ID || slices.Contains(table.RelationNames(), name) {
		return relationExists(name)
	}
	return nil
}

// chooseRelationName returns a free name for an index or sequence of a table.
func (e *Env) chooseRelationName(table *catalog.Table, column, label string) string {
	return chooseName(table.Name, column, label, func(name string) bool { return hasConstraint(table, name) || e.checkFreeBeside(table, name) != nil })
}

// existing returns the table that a statement names, which its role must own, or nil if there is none and
// that may be skipped.
func (e *Env) existing(name *pg.RangeVar, missingOK bool) (*catalog.Table, error) {
	table, err := e.lookUp(name, missingOK, "relation")
	if table != nil {
		if err := e.checkOwner(table); err != nil {
			return nil, err
		}
	}
	return table, err
}

func (e *Env) lookUp(name *pg.RangeVar, missingOK bool, noun string) (*catalog.Table, error) {
	if err := checkDatabase(name); err != nil {
		return nil, err
	}
	table, err := bind.Table(e.names(), name)
	switch {
	case sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.InvalidSchemaName):
		if name.Schemaname != "" && !isSystemSchema(name.Schemaname) && e.checkSchema(name.Schemaname) != nil {
			return nil, e.skip(missingOK, e.checkSchema(name.Schemaname))
		}
		return nil, e.skip(missingOK, sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", noun, name.Relname))
	case err != nil:
		return nil, err
	case table.Kind == catalog.DeadLetters:
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q belongs to %q, and is changed only with it", table.Name, e.catalog().Table(table.Owner).Name)
	case e.catalog().Table(table.ID) != table:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system catalog", table.Name)
	}
	return table, nil
}

func wrongKind(table *catalog.Table, noun string) *sqlerr.Error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", table.Name, noun)
}

// chooseName makes a name as PostgreSQL does, such as orders_total_check, with a number if that is taken.
func chooseName(table, column, label string, taken func(string) bool) string {
	for attempt := 0; ; attempt++ {
		suffix := "_" + label
		if attempt > 0 {
			suffix += strconv.Itoa(attempt)
		}
		first, second := table, ""
		if column != "" {
			second = "_" + column
		}
		for len(first)+len(second)+len(suffix) > maxName {
			if len(first) >= len(second) {
				first = strings.ToValidUTF8(first[:len(first)-1], "")
			} else {
				second = strings.ToValidUTF8(second[:len(second)-1], "")
			}
		}
		if name := first + second + suffix; !taken(name) {
			return name
		}
	}
}

func ordinalOf(table *catalog.Table, name string) (int, *sqlerr.Error) {
	if i := table.OrdinalOf(name); i >= 0 {
		return i, nil
	}
	return 0, sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", name, table.Name)
}
