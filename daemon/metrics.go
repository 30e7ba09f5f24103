package daemon

import (
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/tarndb/tarn/incremental"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/bind"
)

// metricSink takes the samples of one scrape.
type metricSink chan<- prometheus.Metric

func (s metricSink) add(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
	s <- prometheus.MustNewConstMetric(prometheus.NewDesc("tarn_"+name, help, nil, labels), kind, value)
}

func (s metricSink) counter(name, help string, value int64, labels prometheus.Labels) {
	s.add(prometheus.CounterValue, name+"_total", help, float64(value), labels)
}

func (s metricSink) gauge(name, help string, value int64, labels prometheus.Labels) {
	s.add(prometheus.GaugeValue, name, help, float64(value), labels)
}

func (s metricSink) flag(name, help string, set bool, labels prometheus.Labels) {
	var value int64
	if set {
		value = 1
	}
	s.gauge(name, help, value, labels)
}

func (s metricSink) durations(stats query.Stats) {
	var count uint64
	buckets := map[float64]uint64{}
	for i, statements := range stats.Durations {
		if count += uint64(statements); i < len(query.DurationBounds) {
			buckets[query.DurationBounds[i].Seconds()] = count
		}
	}
	description := prometheus.NewDesc("tarn_statement_duration_seconds", "The time that statements took.", nil, nil)
	s <- prometheus.MustNewConstHistogram(description, count, stats.Elapsed.Seconds(), buckets)
}

// collectMetrics reads every metric at the time of the scrape, so nothing is counted twice.
func (d *Daemon) collectMetrics(samples chan<- prometheus.Metric) {
	sink := metricSink(samples)
	stats := d.engine.Stats()
	sink.gauge("sessions", "Sessions now open.", stats.Sessions, nil)
	sink.counter("statements", "Statements that ran.", stats.Statements, nil)
	sink.counter("statement_failures", "Statements that ended in an error.", stats.Failures, nil)

	sink.durations(stats)
	for path, name := range map[query.Path]string{query.FromDynamicTable: "dynamic_table", query.FetchedBack: "fetch_back", query.FromLake: "lake_scan"} {
		sink.counter("query_paths", "Queries answered from a dynamic table, with fetch-back, or by scanning a lake.", stats.Paths[path], prometheus.Labels{"path": name})
	}
	if disk, err := vfs.Default.GetDiskUsage(d.config.DataDir); err == nil {
		sink.gauge("disk_size_bytes", "The size of the data directory's file system.", int64(disk.TotalBytes), nil)
		sink.gauge("disk_free_bytes", "The space left on it.", int64(disk.AvailBytes), nil)
	}

	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	sink.gauge("memory_limit_bytes", "The memory_limit setting.", int64(d.config.MemoryLimit), nil)
	sink.gauge("memory_reserved_bytes", "Memory held by queries, indexes and buffers.", d.memory.Used(), nil)
	sink.gauge("memory_heap_bytes", "Live Go heap at the last collection.", int64(heap[0].Value.Uint64()), nil)
	sink.gauge("goroutines", "Goroutines in the process.", int64(runtime.NumGoroutine()), nil)

	d.collectTables(sink)
	d.collectTablespaces(sink)
	d.collectReplication(sink)
	for _, source := range d.maintainer.Sources() {
		labels := prometheus.Labels{"schema": source.Schema, "table": source.Name, "topic": source.Topic}
		sink.counter("source_records", "Kafka records applied since the table was altered or the daemon started.", source.Records, labels)
		sink.gauge("source_lag_offsets", "Offsets known to be in the topic and not yet applied.", source.Lag, labels)
		sink.flag("source_stalled", "Whether a transaction is incomplete, or the heartbeats have ceased.", source.State == "stalled" || source.State == "silent", labels)
		sink.flag("source_connected", "Whether the topic can be read.", source.Connected, labels)
	}
}

func (d *Daemon) collectTables(sink metricSink) {
	now, version := time.Now(), d.store.Pin()
	defer version.Release()
	sink.counter("commits", "Commits since the data directory was made.", int64(version.Number()), nil)
	for _, table := range version.Catalog().Tables() {
		if !table.Kind.Stored() || table.Kind == catalog.State || bind.IsTemporary(table.Schema) {
			continue
		}
		labels := prometheus.Labels{"schema": table.Schema, "table": table.Name}
		sink.gauge("table_rows", "Rows in the table.", version.Table(table.ID).Rows(), labels)
		sink.flag("table_failing", "Whether the table is stopped or its refreshes fail.", d.maintainer.Failure(table.ID) != nil, labels)
		if incremental.IsPublished(table) {
			sink.flag("publishing_failing", "Whether the table's sink or Iceberg table cannot be written.", d.maintainer.SinkFailure(table.ID) != nil, labels)
		}
		if table.Kind == catalog.Plain {
			continue
		}
		if asOf := d.maintainer.DataAsOf(version, table.ID, now); !asOf.IsZero() {
			sink.gauge("table_staleness_milliseconds", "The age of the table's data.", now.Sub(asOf).Milliseconds(), labels)
		}
		if table.Kind == catalog.Dynamic {
			d.collectRefreshes(sink, table, labels)
		}
	}
	sink.gauge("refreshes_running", "Refreshes under way.", int64(d.maintainer.Running()), nil)
}

func (d *Daemon) collectTablespaces(sink metricSink) {
	cache := d.store.CacheStats()
	sink.gauge("cache_bytes", "The disk taken by what was read from tablespaces.", cache.Bytes, nil)
	sink.counter("cache_hits", "Blocks that reads found in the cache.", cache.Hits, nil)
	sink.counter("cache_misses", "Blocks that reads waited for.", cache.Misses, nil)
	sink.counter("cache_downloaded_bytes", "Bytes that were downloaded into the cache.", cache.Downloaded, nil)
	for _, space := range d.store.Tablespaces() {
		labels := prometheus.Labels{"tablespace": space.Name}
		sink.flag("tablespace_failing", "Whether requests to the tablespace, or moves, fail.", space.Failure != nil, labels)
		sink.counter("tablespace_failures", "Requests that failed.", space.Failures, labels)
		sink.gauge("tablespace_bytes", "The size of the segments in the tablespace.", space.Bytes, labels)
		sink.gauge("tablespace_arriving_bytes", "The size of the segments that are yet to be moved there.", space.Arriving, labels)
		sink.gauge("tablespace_unused_objects", "Objects that are yet to be deleted.", int64(space.Unused), labels)
		sink.counter("tablespace_uploaded_bytes", "Bytes that were moved there.", space.Uploaded, labels)
	}
}

func (d *Daemon) collectRefreshes(sink metricSink, table *catalog.Table, labels prometheus.Labels) {
	counts := d.maintainer.Refreshes(table.ID)
	sink.counter("refresh_failures", "Refreshes that failed.", counts.Failed, labels)
	sink.counter("serverless_refreshes", "Committed refreshes that workers ran.", counts.Serverless, labels)
	sink.add(prometheus.CounterValue, "refresh_seconds_total", "The time of the refreshes that were committed.", counts.Elapsed.Seconds(), labels)
	if freshness, scheduled := incremental.Freshness(table); scheduled {
		sink.gauge("table_freshness_milliseconds", "The freshness that the table is refreshed for.", freshness.Milliseconds(), labels)
	}
	for mode, count := range map[string]int64{"incremental": counts.Incremental, "full": counts.Full} {
		sink.counter("refreshes", "Refreshes that were committed.", count, prometheus.Labels{"schema": table.Schema, "table": table.Name, "mode": mode})
	}
}
