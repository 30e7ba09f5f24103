package pgcatalog

import (
	"maps"
	"slices"

	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

var extensionTables = []system.Table{
	{
		ID: 3079, Name: "pg_extension", Fill: eachExtension(func(name string, x object.Extension) []any { return []any{x.OID, name, x.Version} }),
		Columns: `oid oid, extname name, extowner oid = 10, extnamespace oid = 11, extrelocatable bool = f, extversion text,
			extconfig oid[] = NULL, extcondition text[] = NULL`,
	},
	{
		Name: "pg_available_extensions", Fill: eachExtension(func(name string, x object.Extension) []any { return []any{name, x.Version, x.Version, x.Comment} }),
		Columns: `name name, default_version text, installed_version text, comment text`,
	},
}

func eachExtension(row func(name string, x object.Extension) []any) func(*query.Scope, *system.Rows) error {
	return func(_ *query.Scope, rows *system.Rows) error {
		for _, name := range slices.Sorted(maps.Keys(object.Extensions)) {
			rows.Add(row(name, object.Extensions[name])...)
		}
		return nil
	}
}
