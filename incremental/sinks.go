package incremental

import (
	"cmp"

	"github.com/tarndb/tarn/incremental/sink"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

// IsPublished reports whether a table has a sink_topic, or is published as an Iceberg table.
func IsPublished(table *catalog.Table) bool {
	return table.Options[sink.TopicOption] != "" || table.Storage.Publish != ""
}

// SinkFailure says why a table's changes are not being published, to its sink_topic or as an Iceberg table, or returns nil.
func (e *Engine) SinkFailure(id catalog.ID) error {
	return cmp.Or(e.sinks.Failure(id), e.publications.Failure(id))
}

func (e *Engine) sinksTable() system.Table {
	return system.Table{
		Schema: "tarn", Name: "sinks", Columns: "schema_name text, table_name text, topic text, published_commit int8, behind bool, paused bool, message text",
		Fill: func(scope *query.Scope, rows *system.Rows) error {
			for _, s := range e.sinks.Statuses(scope.Version()) {
				if !scope.Monitors(s.Table) {
					continue
				}
				rows.Add(s.Table.Schema, s.Table.Name, s.Table.Options[sink.TopicOption], orNull(int64(s.Commit)), s.Behind, sink.Paused(s.Table), messageOf(s.Failure))
			}
			return nil
		},
	}
}
