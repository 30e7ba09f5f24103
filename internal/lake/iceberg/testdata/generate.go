//go:build ignore

// This program writes the warehouse iceberg-go/ with iceberg-go's Hadoop catalog, for the deletes that pyiceberg cannot
// write, and what iceberg-go reads from it as iceberg-go.json, in the form that generate.py describes. It needs
// packages that tarn does not link, so run it in a module of its own that requires iceberg-go v0.7.0.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/hadoop"
	"github.com/apache/iceberg-go/table"
)

var ctx = context.Background()

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

type writer struct{ *table.Table }

func create(warehouse *hadoop.Catalog, name string, properties iceberg.Properties) *writer {
	schema := iceberg.NewSchema(0,
		iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int32},
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String},
		iceberg.NestedField{ID: 3, Name: "note", Type: iceberg.PrimitiveTypes.String})
	properties["write.delete.mode"] = "merge-on-read"
	return &writer{must(warehouse.CreateTable(ctx, []string{"shop", name}, schema, catalog.WithProperties(properties)))}
}

func (w *writer) commit(change func(*table.Transaction) error) {
	transaction := w.NewTransaction()
	check(change(transaction))
	w.Table = must(transaction.Commit(ctx))
}

func records(schema *iceberg.Schema, rows string) (*arrow.Schema, iter.Seq2[arrow.RecordBatch, error]) {
	converted := must(table.SchemaToArrowSchema(schema, nil, true, false))
	return converted, func(yield func(arrow.RecordBatch, error) bool) {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, converted, strings.NewReader(rows))
		yield(batch, err)
	}
}

func (w *writer) dataFiles(rows string) (files []iceberg.DataFile) {
	schema, batches := records(w.Schema(), rows)
	for file, err := range table.WriteRecords(ctx, w.Table, schema, batches) {
		files = append(files, must(file, err))
	}
	return files
}

func (w *writer) equalityDeletes(ids []int, rows string, columns ...string) []iceberg.DataFile {
	_, batches := records(must(w.Schema().Select(true, columns...)), rows)
	return must(w.NewTransaction().WriteEqualityDeletes(ctx, ids, batches))
}

// positionDeletes writes one file that deletes a position from several data files, as Flink does.
func (w *writer) positionDeletes(position int, targets ...iceberg.DataFile) iceberg.DataFile {
	var rows []string
	for _, target := range targets {
		rows = append(rows, fmt.Sprintf(`{"file_path": %q, "pos": %d}`, target.FilePath(), position))
	}
	slices.Sort(rows)
	schema, batches := records(iceberg.PositionalDeleteSchema, "["+strings.Join(rows, ",")+"]")
	var content bytes.Buffer
	out := must(pqarrow.NewFileWriter(schema, &content, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps()))
	for batch, err := range batches {
		check(out.Write(must(batch, err)))
	}
	check(out.Close())
	path := w.Location() + "/data/positions.parquet"
	check(os.WriteFile(strings.TrimPrefix(path, "file://"), content.Bytes(), 0o644))
	return must(iceberg.NewDataFileBuilder(w.Spec(), iceberg.EntryContentPosDeletes, path, iceberg.ParquetFile,
		nil, nil, nil, int64(len(rows)), int64(content.Len()))).Build()
}

func (w *writer) delta(data []iceberg.DataFile, deletes ...iceberg.DataFile) {
	w.commit(func(t *table.Transaction) error {
		return t.NewRowDelta(nil).AddRows(data...).AddDeletes(deletes...).Commit(ctx)
	})
}

func (w *writer) deleteID(id int32) {
	w.commit(func(t *table.Transaction) error {
		return t.Delete(ctx, iceberg.EqualTo(iceberg.Reference("id"), id), nil)
	})
}

// writeUpserts mixes position and equality deletes, within and across commits and partitions.
func writeUpserts(w *writer) {
	first := w.dataFiles(`[{"id": 1, "region": "east", "note": "a"}, {"id": 2, "region": "east", "note": "b"},
		{"id": 3, "region": "west"}, {"region": "west", "note": "d"}, {"id": 5, "region": "west", "note": "e"}, {"id": 6, "region": "east"}]`)
	w.delta(first)
	second := w.dataFiles(`[{"id": 2, "region": "east", "note": "lost"}, {"id": 2, "region": "east", "note": "kept"}]`)
	w.delta(second, append(w.equalityDeletes([]int{1}, `[{"id": 2}]`, "id"), w.positionDeletes(0, first[0], second[0]))...)
	w.delta(nil, w.equalityDeletes([]int{1}, `[{}]`, "id")...)
	w.delta(nil, w.equalityDeletes([]int{2, 3}, `[{"region": "west"}, {"region": "east", "note": "e"}]`, "region", "note")...)
	w.commit(func(t *table.Transaction) error { return t.UpdateSpec(true).AddIdentity("region").Commit() })
	w.delta(w.dataFiles(`[{"id": 5, "region": "west", "note": "f"}, {"id": 5, "region": "east", "note": "g"},
		{"id": 7, "region": "east", "note": "h"}, {"id": 8, "region": "east", "note": "i"}, {"id": 9, "region": "west", "note": "j"}]`))
	w.delta(nil, w.equalityDeletes([]int{1}, `[{"id": 5, "region": "west"}]`, "id", "region")...)
	w.deleteID(7)
	w.commit(func(t *table.Transaction) error { return t.UpdateSpec(true).RemoveField("region").Commit() })
	w.delta(nil, w.equalityDeletes([]int{1}, `[{"id": 8}]`, "id")...)
}

// writeVectors upgrades a table that has position deletes, replaces a vector, rolls back, and adds defaults.
func writeVectors(w *writer) {
	w.delta(w.dataFiles(`[{"id": 1}, {"id": 2}, {"id": 3}, {"id": 4}]`))
	w.delta(w.dataFiles(`[{"id": 2}, {"id": 5}, {"id": 6}]`))
	w.delta(w.dataFiles(`[{"id": 7}, {"id": 8}]`))
	w.deleteID(7)
	w.commit(func(t *table.Transaction) error { return t.UpgradeFormatVersion(3) })
	w.deleteID(2)
	kept := w.CurrentSnapshot().SnapshotID
	w.deleteID(4)
	w.commit(func(t *table.Transaction) error { return t.RollbackToSnapshot(kept) })
	w.commit(func(t *table.Transaction) error {
		return t.UpdateSchema(true, false).
			AddColumn([]string{"stock"}, iceberg.PrimitiveTypes.Int64, "", true, iceberg.Int64Literal(42)).
			AddColumn([]string{"since"}, iceberg.PrimitiveTypes.Date, "", false, iceberg.DateLiteral(-1)).
			AddColumn([]string{"label"}, iceberg.PrimitiveTypes.String, "", false, iceberg.StringLiteral(`a "b"`)).Commit()
	})
	w.delta(w.dataFiles(`[{"id": 9, "stock": 1}]`))
}

func read(scan *table.Scan) []string {
	_, batches, err := scan.ToArrowRecords(ctx)
	check(err)
	rows := []string{}
	for batch, err := range batches {
		for row := range int(must(batch, err).NumRows()) {
			var values []string
			for i, column := range batch.Columns() {
				values = append(values, batch.ColumnName(i)+"="+strings.ReplaceAll(column.ValueStr(row), array.NullValueStr, "NULL"))
			}
			rows = append(rows, strings.Join(values, " "))
		}
	}
	slices.Sort(rows)
	return rows
}

func main() {
	folder := must(os.MkdirTemp("", "warehouse"))
	defer os.RemoveAll(folder)
	warehouse := must(hadoop.NewCatalog("test", folder, nil))
	check(warehouse.CreateNamespace(ctx, []string{"shop"}, nil))
	expected := map[string]map[string][]string{}
	for name, write := range map[string]func(*writer){"upserts": writeUpserts, "vectors": writeVectors} {
		w := create(warehouse, name, iceberg.Properties{"format-version": "2"})
		write(w)
		expected[name] = map[string][]string{"latest": read(w.Scan())}
		for _, snapshot := range w.Metadata().Snapshots() {
			expected[name][fmt.Sprint(snapshot.SnapshotID)] = read(w.Scan(table.WithSnapshotID(snapshot.SnapshotID)))
		}
	}
	check(os.RemoveAll("iceberg-go"))
	check(os.CopyFS("iceberg-go", os.DirFS(folder)))
	check(os.WriteFile("iceberg-go.json", must(json.MarshalIndent(expected, "", " ")), 0o644))
}
