// Package storageinfo declares the system tables that show how tables are stored.
package storageinfo

import (
	"iter"
	"path"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

// Tables declares tarn.segments and tarn.storage.
func Tables() []system.Table {
	return []system.Table{
		{
			Schema: "tarn", Name: "segments", Fill: fillSegments,
			Columns: "schema_name text, table_name text, segment int8, file text, model text, compression text, rows int8, " +
				"deleted_rows int8, bytes int8, buckets int4, clustered bool, tablespace text, state text",
		},
		{
			Schema: "tarn", Name: "storage", Fill: fillStorage,
			Columns: "schema_name text, table_name text, model text, compression text, distribution_key text, buckets int4, " +
				"clustering_key text, time_to_live interval, segments int8, rows int8, bytes int8, rows_to_rewrite int8, progress float8",
		},
	}
}

// stored yields the tables that the role may monitor, each with its segments.
func stored(scope *query.Scope) iter.Seq2[*catalog.Table, []mirror.SegmentReport] {
	return func(yield func(*catalog.Table, []mirror.SegmentReport) bool) {
		for _, t := range scope.Version().Catalog().Tables() {
			if t.Kind.Stored() && t.Kind != catalog.State && scope.Monitors(t) && !yield(t, scope.Version().Table(t.ID).Segments()) {
				return
			}
		}
	}
}

func fillSegments(scope *query.Scope, rows *system.Rows) error {
	for t, segments := range stored(scope) {
		for _, g := range segments {
			var file any
			if g.Location != "" {
				file = path.Base(g.Location)
			}
			rows.Add(t.Schema, t.Name, int64(g.Serial), file, g.Form.Model.String(), g.Form.Compression.String(), g.Rows,
				g.Deleted, g.Bytes, orNull(g.Buckets), g.Clustered, g.Tablespace.Name, stateOf(g))
		}
	}
	return nil
}

func stateOf(g mirror.SegmentReport) string {
	switch {
	case g.Merging:
		return "rewriting"
	case !g.Fits:
		return "waiting"
	}
	return "settled"
}

func fillStorage(scope *query.Scope, rows *system.Rows) error {
	for t, segments := range stored(scope) {
		var count, left, bytes int64
		for _, g := range segments {
			if count, bytes = count+int64(g.Rows), bytes+g.Bytes; !g.Fits {
				left += int64(g.Rows)
			}
		}
		percent := 100.0
		if left > 0 {
			percent = float64((count-left)*10000/count) / 100 // rounded down, so that only what is done reads 100
		}
		s, properties := t.Storage, t.Properties()
		rows.Add(t.Schema, t.Name, s.Model.String(), s.Compression.String(), orNull(properties["distribution_key"]), orNull(s.Buckets),
			orNull(properties["clustering_key"]), orNull(s.TimeToLive), len(segments), count, bytes, left, percent)
	}
	return nil
}

func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}
