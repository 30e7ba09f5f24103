package pgcatalog

import (
	"maps"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

// propertyTables are Hologres's list of each table's options.
var propertyTables = []system.Table{{
	Name: "hg_table_properties", Fill: fillTableProperties,
	Columns: `table_namespace name, table_name name, property_key text, property_value text`,
}}

func fillTableProperties(scope *query.Scope, rows *system.Rows) error {
	for _, table := range scope.Version().Catalog().Tables() {
		if !table.Kind.Stored() || table.Kind == catalog.State {
			continue
		}
		properties := table.Properties()
		properties["orientation"] = table.Storage.Model.String()
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			rows.Add(table.Schema, table.Name, key, properties[key])
		}
	}
	return nil
}
