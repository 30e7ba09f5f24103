package pgcatalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

var extensionTables = []system.Table{
	{ID: 3079, Name: "pg_extension", Fill: fillExtensions, Columns: `oid oid, extname name, extowner oid = 10, extnamespace oid,
		extrelocatable bool = f, extversion text, extconfig oid[] = NULL, extcondition text[] = NULL`},
	{
		Name: "pg_available_extensions", Columns: `name name, default_version text, installed_version text, comment text`,
		Query: `SELECT extname, extversion, extversion, 'built in'::text FROM pg_extension`,
	},
}

func fillExtensions(scope *query.Scope, rows *system.Rows) error {
	for _, name := range slices.Sorted(maps.Keys(object.Extensions)) {
		rows.Add(object.Extensions[name].OID, name, extensionSchema(scope), object.Extensions[name].Version)
	}
	return nil
}

// extensionSchema returns the OID of public, or of pg_catalog if that has been dropped.
func extensionSchema(scope *query.Scope) catalog.ID {
	return cmp.Or(scope.Objects().SchemaID(catalog.DefaultSchema), scope.Objects().SchemaID(object.CatalogSchema))
}
