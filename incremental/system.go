package incremental

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/incremental/ingest"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/plan"
	sessionsettings "github.com/tarndb/tarn/query/settings"
	"github.com/tarndb/tarn/query/system"
)

// The tables of the schema hologres have Hologres's columns, and then tarn's own. Those about serverless computing
// are NULL for a refresh that the daemon runs.

const (
	databaseColumn    = "datname text = " + sessionsettings.Database
	serverlessColumns = "serverless_allocated_cores int8, serverless_allocated_workers int8, serverless_resource_used_time_ms int8"
	placeColumns      = ", computing_resource text, workers text"
)

// SystemTables returns the tables that describe dynamic tables, their refreshes, and source tables.
func (e *Engine) SystemTables() []system.Table {
	table := func(name, columns string, fill func(*query.Scope, *system.Rows) error) system.Table {
		return system.Table{Schema: "hologres", Name: "hg_dynamic_table_" + name, Columns: columns, Fill: fill}
	}
	return []system.Table{
		table("refresh_history", databaseColumn+", schema_name text, dynamic_table_name text, query_id text, refresh_start timestamptz, "+
			"refresh_end timestamptz, duration int8, refresh_latency int8, refresh_type text, refresh_mode text, status text, message text, "+
			"queue_time_ms int8, "+serverlessColumns+", rows int8, sqlstate text, data_as_of timestamptz"+placeColumns, e.eachDynamic(e.fillHistory)),
		table("refresh_activity", "pid int4, "+databaseColumn+", query_id text, usename text = "+sessionsettings.User+", query text, "+
			"refresh_mode text, refresh_start timestamptz, duration interval, serverless_queue_time_ms int8, "+serverlessColumns+
			", table_write text, refresh_type text, lake_progress float8, lake_rows int8"+placeColumns, e.fillActivity),
		table("dependencies", "table_namespace text, table_name text, dynamic_table_namespace text, dynamic_table_name text, dependency text",
			e.eachDynamic(e.fillDependencies)),
		table("properties", "dynamic_table_namespace text, dynamic_table_name text, property_key text, property_value text",
			e.eachDynamic(e.fillProperties)),
		table("status", "schema_name text, dynamic_table_name text, last_refresh_status text, freshness text, last_refresh_start_time timestamptz, "+
			"lag interval, auto_refresh_enable bool, data_as_of timestamptz, refresh_mode text, rows int8, message text", e.eachDynamic(e.fillStatus)),
		table("partitions", "schema_name text, dynamic_table_name text, partition_value text, status text, rows int8", e.eachDynamic(e.fillPartitions)),
		e.sinksTable(),
		e.publicationsTable(),
		{
			Schema: "tarn", Name: "sources", Fill: e.fillSources,
			Columns: "schema_name text, table_name text, topic text, status text, records int8, lag int8, data_as_of timestamptz, message text, " +
				"sqlstate text, hint text, offsets text, end_offsets text, consumer_group text, last_heartbeat timestamptz",
		},
	}
}

func (e *Engine) eachDynamic(fill func(*query.Scope, *catalog.Table, *system.Rows) error) func(*query.Scope, *system.Rows) error {
	return func(scope *query.Scope, rows *system.Rows) error {
		for _, t := range e.views.of(scope.Version().Catalog()).dynamic {
			if !scope.Monitors(t) {
				continue
			}
			if err := fill(scope, t, rows); err != nil {
				return err
			}
		}
		return nil
	}
}

// viewIn returns nil for a table that does not compile, which its refreshes report.
func (e *Engine) viewIn(scope *query.Scope, t *catalog.Table) *view {
	v, _ := e.views.of(scope.Version().Catalog()).view(t.ID)
	return v
}

// orNull is NULL in place of the zero value.
func orNull[T comparable](value T) any {
	if value == *new(T) {
		return nil
	}
	return value
}

func messageOf(err error) any {
	if err == nil {
		return nil
	}
	return err.Error()
}

func refreshType(manual bool) string {
	if manual {
		return "manual"
	}
	return "auto"
}

func qualifiedName(t *catalog.Table) string {
	name := parse.QuoteName(t.Schema) + "." + parse.QuoteName(t.Name)
	if t.Kind == catalog.Lake {
		return parse.QuoteName(t.Database) + "." + name
	}
	return name
}

// usageCells are the values of the columns that say where a refresh ran.
type usageCells struct{ queued, cores, count, used, resource, names any }

func (u *usage) cells() usageCells {
	if u == nil {
		return usageCells{resource: resourceLocal}
	}
	return usageCells{u.Queued.Milliseconds(), u.Cores, len(u.Workers), u.Used.Milliseconds(), resourceServerless, orNull(strings.Join(u.Workers, ", "))}
}

func (e *Engine) fillHistory(_ *query.Scope, t *catalog.Table, rows *system.Rows) error {
	for _, r := range e.status.of(t.ID).history.records() {
		var latency any
		if !r.AsOf.IsZero() {
			latency = r.End.Sub(r.AsOf).Milliseconds()
		}
		u := r.Usage.cells()
		rows.Add(t.Schema, t.Name, orNull(r.ID), r.Start, r.End, r.End.Sub(r.Start).Milliseconds(), latency, refreshType(r.Manual), orNull(r.Mode),
			r.Status, orNull(r.Message), u.queued, u.cores, u.count, u.used, r.Rows, orNull(string(r.Code)), r.AsOf, u.resource, u.names)
	}
	return nil
}

func (e *Engine) fillActivity(scope *query.Scope, rows *system.Rows) error {
	for _, j := range e.jobs.list() {
		if !scope.Monitors(j.table) {
			continue
		}
		name := qualifiedName(j.table)
		var share, copied any
		if done, ok := j.share(); ok {
			share, copied = done, j.meter.Rows.Load()
		}
		u := j.errand.usage().cells()
		rows.Add(j.processID(), j.id, "REFRESH DYNAMIC TABLE "+name, j.mode, j.start, time.Since(j.start), u.queued, u.cores, u.count, u.used,
			name, refreshType(j.manual), share, copied, u.resource, u.names)
	}
	return nil
}

func (e *Engine) fillDependencies(scope *query.Scope, t *catalog.Table, rows *system.Rows) error {
	cat := scope.Version().Catalog()
	if v := e.viewIn(scope, t); v != nil {
		for _, id := range v.reads {
			read, kind := cat.Table(id), "base_table"
			schema := read.Schema
			if read.Kind == catalog.Lake {
				schema = read.Database + "." + schema
			} else if !slices.Contains(v.inputs, id) {
				kind = "base_dimension_table"
			}
			rows.Add(schema, read.Name, t.Schema, t.Name, kind)
		}
	}
	for _, state := range stateTables(cat, t.ID) {
		rows.Add(state.Schema, state.Name, t.Schema, t.Name, "internal_table")
	}
	return nil
}

// refreshMode says how a table is ordinarily refreshed. The view may be nil.
func (v *view) refreshMode() string {
	if v == nil || v.program == nil && (!v.mirrorsLake || v.mode == modeFull) {
		return modeFull
	}
	return modeIncremental
}

func (e *Engine) fillProperties(scope *query.Scope, t *catalog.Table, rows *system.Rows) error {
	properties := maps.Clone(defaultOptions)
	maps.Copy(properties, t.Properties())
	mode := e.viewIn(scope, t).refreshMode()
	maps.Copy(properties, map[string]string{
		optionRefreshMode: mode, "execution_mode": mode, optionZone: t.Query.TimeZone,
		"task_definition": t.Query.SQL, "task_definition_search_path": strings.Join(t.Query.SearchPath, ", "),
	})
	if t.PartitionKey != 0 {
		properties["partition_key"] = t.Column(t.PartitionKey).Name
	}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		rows.Add(t.Schema, t.Name, key, properties[key])
	}
	return nil
}

func (e *Engine) fillStatus(scope *query.Scope, t *catalog.Table, rows *system.Rows) error {
	s, asOf, version := e.status.of(t.ID), scope.DataAsOf(t.ID), scope.Version()
	var lag any
	if !asOf.IsZero() {
		lag = scope.Started().Sub(asOf)
	}
	message := messageOf(s.failure)
	if paused := e.views.of(version.Catalog()).obstructs(version, t.ID); paused != nil && message == nil {
		message = "waiting for " + qualifiedName(paused) + ", which is paused"
	}
	if _, filled := progressOf(version, t.ID); !filled && message == nil {
		message = orNull(e.fillMessage(t.ID))
	}
	last := s.history.last()
	rows.Add(t.Schema, t.Name, orNull(last.Status), t.Options[optionFreshness], last.Start, lag, t.Flag(optionEnable, true), asOf,
		e.viewIn(scope, t).refreshMode(), version.Table(t.ID).Rows(), message)
	return nil
}

// fillPartitions lists the partitions that have rows, and the stale ones that would have.
func (e *Engine) fillPartitions(scope *query.Scope, t *catalog.Table, rows *system.Rows) (err error) {
	v := e.viewIn(scope, t)
	if t.PartitionKey == 0 || v == nil {
		return nil
	}
	var stale map[string]int64
	if v.freezes() {
		if stale, err = v.readDrift(scope.Run); err != nil {
			return err
		}
	}
	p, _ := progressOf(scope.Version(), t.ID)
	frozenUpTo := max(p.FrozenUpTo, scope.Started().Add(-v.activeTime).UnixMicro())
	keys := plan.NewScan(plan.Source{Table: t}, t.Name, []catalog.ColumnID{t.PartitionKey})
	groups := &plan.Aggregate{Input: keys, Keys: keys.Cols}
	encode := codec.TextEncoder(keys.Cols[0].Type(), v.zone)
	err = scope.Run(plan.Query{Root: groups, Output: []*plan.Column{keys.Cols[0], groups.Add("count")}}, func(batch *column.Batch) error {
		for row, count := range column.Values[int64](batch.Columns[1]) {
			if batch.Columns[0].IsNull(row) {
				rows.Add(t.Schema, t.Name, nil, "active", count)
				continue
			}
			key, status := string(encode(nil, batch.Columns[0], row)), "active"
			if stale[key] != 0 {
				status = "stale"
			} else if v.isFrozen(key, frozenUpTo) {
				status = "frozen"
			}
			delete(stale, key)
			rows.Add(t.Schema, t.Name, key, status, count)
		}
		return nil
	})
	for _, key := range slices.Sorted(maps.Keys(stale)) {
		rows.Add(t.Schema, t.Name, key, "stale", 0)
	}
	return err
}

func offsetsOf(offsets []int64) any {
	if len(offsets) == 0 {
		return nil
	}
	return changelog.FormatOffsets(offsets)
}

func (e *Engine) fillSources(scope *query.Scope, rows *system.Rows) error {
	sources := e.Sources()
	slices.SortFunc(sources, func(a, b ingest.Status) int { return cmp.Compare(a.ID, b.ID) })
	for _, s := range sources {
		if !scope.Monitors(scope.Version().Catalog().Table(s.ID)) {
			continue
		}
		cause := new(sqlerr.Error)
		if s.Cause != nil {
			cause = sqlerr.From(s.Cause)
		}
		rows.Add(s.Schema, s.Name, s.Topic, s.State, s.Records, s.Lag, scope.DataAsOf(s.ID), orNull(cause.Message), orNull(string(cause.Code)),
			orNull(cause.Hint), offsetsOf(s.Offsets), offsetsOf(s.Ends), orNull(s.Group), s.Heartbeat)
	}
	return nil
}
