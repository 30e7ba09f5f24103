package incremental

import (
	"context"

	"github.com/tarndb/tarn/incremental/publish"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

// awaitPublication ends a REFRESH of a table that is published.
func (e *Engine) awaitPublication(ctx context.Context, statement query.RefreshRequest) error {
	switch table := e.latestViews().catalog.Table(statement.Table); {
	case table == nil || table.Storage.Publish == "":
	case !table.Storage.Publication.Paused:
		return e.publications.Publish(ctx, table.ID)
	case statement.Notice != nil:
		statement.Notice(sqlerr.New(sqlerr.SuccessfulCompletion, "table %q was not published, because it has publish_paused", table.Name))
	}
	return nil
}

func (e *Engine) publicationsTable() system.Table {
	return system.Table{
		Schema: "tarn", Name: "published_tables",
		Columns: "schema_name text, table_name text, location text, publish_interval interval, publish_retention interval, paused bool, behind bool, " +
			"published_commit int8, snapshot_id int8, published_at timestamptz, metadata_location text, snapshots int8, rows int8, " +
			"data_files int8, delete_files int8, message text, sqlstate text, hint text",
		Fill: func(scope *query.Scope, rows *system.Rows) error {
			for _, table := range scope.Version().Catalog().Tables() {
				if table.Storage.Publish == "" || !scope.Monitors(table) {
					continue
				}
				s, wish := e.publications.Status(scope.Version(), table), table.Storage.Publication
				row := []any{table.Schema, table.Name, wish.Location, publish.Interval(table), publish.Retention(table), wish.Paused, s.Behind}
				if s.Commit == 0 {
					row = append(row, make([]any, 8)...)
				} else {
					row = append(row, int64(s.Commit), s.SnapshotID, s.Committed, s.MetadataLocation, int64(s.Snapshots), s.Rows, s.DataFiles, s.DeleteFiles)
				}
				if s.Failure == nil {
					rows.Add(append(row, nil, nil, nil)...)
				} else {
					failure := sqlerr.From(s.Failure)
					rows.Add(append(row, failure.Message, string(failure.Code), orNull(failure.Hint))...)
				}
			}
			return nil
		},
	}
}
