package pgcatalog

import (
	"maps"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

func init() {
	register("pg_tablespace_location(oid) text", func(c call) (any, error) {
		space, _ := tablespaceOf(c, 0)
		return space.Location, nil
	})
	register("pg_tablespace_size(oid) int8", tablespaceSize)
	register("pg_tablespace_size(name) int8", tablespaceSize)
}

// shownOptions are those that hold no credential.
var shownOptions = []string{"endpoint", "region", "path_style", "instance_role"}

func allTablespaces(scope *query.Scope) []catalog.Tablespace {
	return append([]catalog.Tablespace{catalog.LocalTablespace}, scope.Version().Catalog().Tablespaces()...)
}

func fillTablespaces(scope *query.Scope, rows *system.Rows) error {
	for _, space := range allTablespaces(scope) {
		shown := map[string]string{}
		maps.Copy(shown, space.Options)
		maps.DeleteFunc(shown, func(name, _ string) bool { return !slices.Contains(shownOptions, name) })
		if space.Paused {
			shown["paused"] = "true"
		}
		rows.Add(space.ID, space.Name, ownerOf(scope, space.Object()), aclOf(scope, space.Object(), 0), options(shown))
	}
	return nil
}

// tablespaceID returns the OID of the tablespace that a table's storage names.
func tablespaceID(cat *catalog.Catalog, name string) catalog.ID {
	if space, made := cat.Tablespace(name); made {
		return space.ID
	}
	return catalog.LocalTablespace.ID
}

func databaseTablespace(cat *catalog.Catalog) catalog.ID {
	space, _ := cat.DefaultTablespace()
	return tablespaceID(cat, space.Name)
}

// relationTablespace returns pg_class.reltablespace, which is 0 for the database's default.
func relationTablespace(cat *catalog.Catalog, table *catalog.Table) catalog.ID {
	if id := tablespaceID(cat, table.Storage.Tablespace); id != databaseTablespace(cat) && cat.Table(table.ID) != nil {
		return id
	}
	return 0
}

// tablespaceOf finds the tablespace that an argument names. An OID that there is none with is no error.
func tablespaceOf(c call, arg int) (found catalog.Tablespace, _ error) {
	byOID := c.isOID(arg)
	for _, space := range allTablespaces(c.scope) {
		if byOID && int64(space.ID) == c.oid(arg) || !byOID && space.Name == c.Str(arg) {
			return space, nil
		}
	}
	if byOID {
		return found, nil
	}
	return found, sqlerr.New(sqlerr.UndefinedObject, `tablespace "%s" does not exist`, c.Str(arg))
}

func findTablespace(c call, arg int) (holds, error) {
	space, err := tablespaceOf(c, arg)
	if space.ID == 0 {
		return nil, err
	}
	granted := c.on(space.Object(), 0)
	return func(role catalog.ID, privilege string, option bool) bool {
		return granted(role, privilege, option) || !option && (space.Default || space.ID == catalog.LocalTablespace.ID)
	}, nil
}

// tablespaceSize adds up the files of the tables' segments that are in a tablespace now.
func tablespaceSize(c call) (any, error) {
	space, err := tablespaceOf(c, 0)
	if space.ID == 0 {
		return nil, err
	}
	var size int64
	version := c.scope.Version()
	for _, table := range version.Catalog().Tables() {
		if !table.Kind.Stored() {
			continue
		}
		for _, segment := range version.Table(table.ID).Segments() {
			if segment.Tablespace.ID == space.ID {
				size += segment.Bytes
			}
		}
	}
	return size, nil
}
