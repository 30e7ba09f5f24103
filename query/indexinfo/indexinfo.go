// Package indexinfo declares Hologres's table and function that describe indexes and their building.
package indexinfo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/object"
	"github.com/tarndb/tarn/query/system"
)

func init() {
	for _, schema := range []string{"", "hologres."} {
		function.RegisterSet(schema+"hg_show_build_index_progress(text) (schema_name text, table_name text, index_name text, index_id int8, "+
			"am_name text, built_index_size int8, built_num_files int8, target_num_files int8, progress text, "+
			"estimated_remaining_time interval, built_rows int8, target_rows int8) volatile", function.Expand(progress))
	}
}

// Tables declares hologres.hg_index_properties.
func Tables() []system.Table {
	return []system.Table{{
		Schema: "hologres", Name: "hg_index_properties", Fill: fillProperties,
		Columns: "index_id int8, table_namespace text, table_name text, index_name text, property_key text, property_value text",
	}}
}

func fillProperties(scope *query.Scope, rows *system.Rows) error {
	for _, r := range scope.Objects().Relations {
		if r.Key == nil {
			continue
		}
		add := func(key, value string) { rows.Add(r.OID, r.Table.Schema, r.Table.Name, r.Name, key, value) }
		names := make([]string, len(r.Key))
		for i, id := range r.Key {
			names[i] = object.Quote(r.Table.Column(id).Name)
		}
		add("index_type", r.Index.Method.String())
		add("columns", strings.Join(names, ","))
		if r.Index.Class != "" {
			add("operator_class", r.Index.Class)
		}
		for _, name := range slices.Sorted(maps.Keys(r.Index.Options)) {
			add(name, r.Index.Options[name])
		}
	}
	return nil
}

// progress lists the indexes of a table, or of a lake table's mirrors.
func progress(out []*column.Vector, row *function.Row) error {
	scope, ok := row.Env.Session.(*query.Scope)
	if !ok {
		return sqlerr.Unsupported("reading the catalog outside a session")
	}
	table, err := scope.Table(strings.Clone(row.Str(0)))
	if err != nil {
		return err
	}
	for _, r := range scope.Objects().Relations {
		if r.Key == nil || r.Table.ID != table.ID && (table.Kind != catalog.Lake || r.Table.Mirrors != table.ID) || !scope.Monitors(r.Table) {
			continue
		}
		snapshot := scope.Version().Table(r.Table.ID)
		p, percent := snapshot.IndexProgress(r.Index), 100.0
		if p.Rows > 0 {
			percent = float64(p.BuiltRows*10000/p.Rows) / 100 // rounded down, so that only what is done reads 100
		}
		var remaining any
		if left, known := snapshot.IndexingTimeLeft(r.Index, p); known {
			remaining = left.Round(time.Millisecond)
		}
		for i, value := range []any{
			r.Table.Schema, r.Table.Name, r.Name, r.OID, r.Index.Using(), p.Bytes, p.BuiltSegments, p.Segments, fmt.Sprintf("%.2f%%", percent),
			remaining, p.BuiltRows, p.Rows,
		} {
			err = cmp.Or(err, system.Append(out[i], value))
		}
	}
	return err
}
