// Package lakeinfo declares the system tables and the functions that describe external databases.
package lakeinfo

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/ddl"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/system"
)

func init() {
	register("hologres.hg_list_snapshots(text) (snapshot_id int8, schema_id int8, commit_user text, commit_identifier int8, commit_kind text, "+
		"commit_time timestamptz, base_manifest_list text, delta_manifest_list text, changelog_manifest_list text, total_record_count int8, "+
		"delta_record_count int8, changelog_record_count int8, watermark int8, next_row_id int8, operation text, writer_version text)", snapshots)
	register("tarn.lake_indexes(text) (partition text, bucket int4, index_type text, file_name text, file_size int8, row_count int8, dv_ranges text, "+
		"row_range_start int8, row_range_end int8, index_field_id int4, index_field_name text, mirror text)", indexes)
	register("tarn.lake_tables(text) (schema_name text, table_name text)", tables)
	register("tarn.lake_columns(text) (column_name text, data_type text, comment text)", columns)
}

// listing is a call of one of the functions.
type listing struct {
	*query.Scope
	row      *function.Row
	argument string
	out      []*column.Vector
	err      error
}

func register(signature string, list func(*listing) error) {
	function.RegisterSet(signature+" volatile", function.Expand(func(out []*column.Vector, r *function.Row) error {
		scope, ok := r.Env.Session.(*query.Scope)
		if !ok {
			return sqlerr.Unsupported("listing a lake outside a session")
		}
		l := &listing{Scope: scope, row: r, argument: strings.Clone(r.Str(0)), out: out}
		err := list(l)
		return cmp.Or(err, l.err)
	}))
}

// add adds a row, in which an empty string or a nil pointer is NULL.
func (l *listing) add(values ...any) {
	for i, value := range values {
		switch v := value.(type) {
		case *int64:
			value = pointed(v)
		case *int32:
			value = pointed(v)
		case string:
			if v == "" {
				value = nil
			}
		}
		l.err = cmp.Or(l.err, system.Append(l.out[i], value))
	}
}

func pointed[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func (l *listing) catalog() *catalog.Catalog { return l.Version().Catalog() }

func (l *listing) table() (*catalog.Table, error) {
	table, err := l.Table(l.argument)
	if err == nil && table.Kind != catalog.Lake {
		err = sqlerr.New(sqlerr.WrongObjectType, "%q is not a lake table", table.Name)
	}
	if err == nil {
		err = l.Authorize(table, catalog.Select)
	}
	return table, err
}

func snapshots(l *listing) error {
	table, err := l.table()
	if err != nil {
		return err
	}
	source, err := l.Lakes().Source(l.catalog(), table)
	if err != nil {
		return err
	}
	history, err := source.History(l.row.Env.Context)
	for _, c := range history {
		l.add(c.ID, c.SchemaID, c.User, c.Identifier, c.Kind, c.Time, c.BaseManifestList, c.DeltaManifestList, c.ChangelogManifestList,
			c.TotalRecords, c.DeltaRecords, c.ChangelogRecords, c.Watermark, c.NextRowID, c.Operation, c.WriterVersion)
	}
	return warehouse.Located(err, "lake table "+table.LakeName())
}

// indexes lists a lake table's own index files, or a stored table's indexes, and then the indexes of its mirrors.
func indexes(l *listing) error {
	table, err := l.Table(l.argument)
	if err != nil {
		return err
	}
	if err := l.Authorize(table, catalog.Select); err != nil {
		return err
	}
	if table.Kind != catalog.Lake {
		l.addIndexes(table, "")
	} else if err := l.addIndexFiles(table); err != nil {
		return err
	}
	for _, mirror := range l.catalog().Dependents(table.ID) {
		if mirror.Mirrors == table.ID && l.MayRead(mirror) {
			l.addIndexes(mirror, mirror.Schema+"."+mirror.Name)
		}
	}
	return nil
}

func (l *listing) addIndexFiles(table *catalog.Table) error {
	view, err := l.Lakes().Latest(l.row.Env.Context, l.catalog(), table)
	if err != nil {
		return err
	}
	files, err := view.Indexes(l.row.Env.Context)
	for _, f := range files {
		l.add(f.Partition, f.Bucket, f.Type, f.Name, f.Size, f.Rows, f.DeletionRanges, f.FirstRowID, f.LastRowID, f.FieldID, f.FieldName, nil)
	}
	return err
}

func (l *listing) addIndexes(table *catalog.Table, mirror string) {
	for _, index := range table.Indexes {
		if index.Owner == 0 {
			l.add(nil, nil, ddl.GlobalIndexType(index.Method), index.Name, nil, l.Version().Table(table.ID).Rows(), nil, nil, nil, nil,
				table.Column(index.Columns[0]).Name, mirror)
		}
	}
}

func tables(l *listing) error {
	database, err := l.Lakes().Catalog(l.catalog(), l.argument)
	if err != nil {
		return err
	}
	if err := l.MayBrowse(l.catalog(), l.argument); err != nil {
		return err
	}
	schemas, err := database.Schemas(l.row.Env.Context)
	for i := 0; i < len(schemas) && err == nil; i++ {
		var names []string
		names, err = database.Tables(l.row.Env.Context, schemas[i])
		for _, name := range names {
			l.add(schemas[i], name)
		}
	}
	return warehouse.Located(err, "external database "+l.argument)
}

func columns(l *listing) error {
	table, err := l.table()
	if err != nil {
		return err
	}
	for _, c := range table.Visible() {
		l.add(c.Name, c.Type.String(), c.Comment)
	}
	return nil
}

// Tables returns tarn.mirror_advice and tarn.external_databases.
func Tables() []system.Table {
	return []system.Table{adviceTable, {
		Schema: "tarn", Name: "external_databases", Columns: "name text, catalog_type text, options text[]",
		Fill: func(scope *query.Scope, rows *system.Rows) error {
			for _, d := range scope.Version().Catalog().Databases() {
				var options []string
				for _, name := range slices.Sorted(maps.Keys(d.Options)) {
					if scope.Access().Owns(scope.User(), d.Object()) {
						options = append(options, fmt.Sprintf("%s=%s", name, shown(name, d.Options[name])))
					}
				}
				rows.Add(d.Name, d.Options["catalog_type"], options)
			}
			return nil
		},
	}}
}

// shown returns an option's value without any credential.
func shown(name, value string) string {
	const hidden = "********"
	if warehouse.IsSecret(name) {
		return hidden
	}
	if address, err := url.Parse(value); err == nil && address.User != nil {
		return hidden
	}
	return value
}
