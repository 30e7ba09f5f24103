package incremental

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/system"
)

func init() {
	for _, table := range []string{"(text) ", "(regclass) "} {
		function.Register("hg_dump_script"+table+"text stable", function.Rows(dumpFunction))
		function.Register("hologres.hg_dump_script"+table+"text stable", function.Rows(dumpFunction))
		function.Register("hologres.hg_dynamic_table_state_size"+table+"int8 stable", function.Rows(stateSize))
		function.RegisterSet("hologres.hg_dynamic_table_refresh_log"+table+"(query_job_id int8, status text, refresh_type text, refresh_mode text, "+
			"refresh_start timestamptz, refresh_end timestamptz, message text) volatile", function.Expand(refreshLog))
		function.RegisterSet("hologres.hg_get_mirror_table_snapshot_info"+table+"(snapshot_name text, source_table_name text, source_snapshot_id int8, "+
			"source_snapshot_time timestamptz) volatile", function.Expand(mirrorSnapshot))
	}
	function.Register("hologres.hg_internal_cancel_query_job(int8) bool volatile", function.Rows(cancelJob))
	function.Register("hologres.hg_internal_cancel_query_job(text) bool volatile", function.Rows(cancelJob))
}

// caller returns the statement that calls a function, and its engine.
func caller(r *function.Row) (*query.Scope, *Engine, error) {
	if scope, ok := r.Env.Session.(*query.Scope); ok {
		if e, ok := scope.Maintainer().(*Engine); ok {
			return scope, e, nil
		}
	}
	return nil, nil, sqlerr.Unsupported("calling a function of the catalog outside a session")
}

// tableArgument returns the table that the first argument names or numbers.
func tableArgument(r *function.Row, dynamic bool) (t *catalog.Table, cat *catalog.Catalog, err error) {
	scope, _, err := caller(r)
	if err != nil {
		return nil, nil, err
	}
	if cat = scope.Version().Catalog(); r.Args[0].Type.Is(types.Text) {
		t, err = scope.Table(strings.Clone(r.Str(0)))
	} else if t = cat.Table(catalog.ID(function.Arg[int64](r, 0))); t == nil {
		err = sqlerr.New(sqlerr.UndefinedTable, "there is no user table with OID %d", function.Arg[int64](r, 0))
	}
	if err == nil && !scope.Monitors(t) {
		err = t.Object().Denied()
	}
	if err == nil && dynamic && t.Kind != catalog.Dynamic {
		err = sqlerr.New(sqlerr.WrongObjectType, "%q is not a dynamic table", t.Name)
	}
	return t, cat, err
}

func dumpFunction(out *column.Vector, r *function.Row) error {
	t, cat, err := tableArgument(r, false)
	if err != nil {
		return err
	}
	script, err := dumpScript(cat, t)
	if err == nil {
		out.AppendString(script)
	}
	return err
}

// stateSize estimates the bytes in a dynamic table's state tables and hidden columns.
func stateSize(out *column.Vector, r *function.Row) error {
	t, cat, err := tableArgument(r, true)
	if err != nil {
		return err
	}
	scope, _, _ := caller(r)
	var size float64
	for _, table := range append(stateTables(cat, t.ID), t) {
		snapshot := scope.Version().Table(table.ID)
		for _, c := range table.Columns {
			if c.Hidden || table != t {
				size += snapshot.Stats(c.ID).Width * float64(snapshot.Rows())
			}
		}
	}
	column.Append(out, int64(size))
	return nil
}

// refreshLog lists a table's past and running refreshes, with statuses as Hologres spells them here.
func refreshLog(out []*column.Vector, r *function.Row) error {
	t, _, err := tableArgument(r, true)
	if err != nil {
		return err
	}
	_, e, _ := caller(r)
	add := func(values ...any) {
		for i, value := range values {
			err = cmp.Or(err, system.Append(out[i], value))
		}
	}
	for _, past := range e.status.of(t.ID).history.records() {
		status := past.Status[:1] + strings.ToLower(past.Status[1:])
		add(orNull(past.ID), status, refreshType(past.Manual), orNull(past.Mode), past.Start, past.End, orNull(past.Message))
	}
	for _, j := range e.jobs.list() {
		if j.table.ID == t.ID {
			add(j.id, "Running", refreshType(j.manual), j.mode, j.start, time.Time{}, nil)
		}
	}
	return err
}

// mirrorSnapshot describes what a mirror holds, in no row before its first fill. A tarn table's snapshots have no IDs.
func mirrorSnapshot(out []*column.Vector, r *function.Row) error {
	t, cat, err := tableArgument(r, false)
	if err != nil {
		return err
	} else if t.Mirrors == 0 {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a mirror", t.Name)
	}
	scope, _, _ := caller(r)
	p, filled := progressOf(scope.Version(), t.ID)
	if !filled {
		return nil
	}
	values := []any{t.Name + "_" + strconv.FormatInt(p.Time, 10), qualifiedName(cat.Table(t.Mirrors)), nil, time.UnixMicro(p.AsOf)}
	if isLakeMirror(cat, t) {
		mark, _ := warehouse.ParseMark(scope.Version().Progress(t.ID))
		if values[2], values[3] = orNull(mark.Ref.ID), nil; mark.Ref.Time != 0 {
			values[3] = time.UnixMicro(mark.Ref.Time)
		}
	}
	for i, value := range values {
		err = cmp.Or(err, system.Append(out[i], value))
	}
	return err
}

func cancelJob(out *column.Vector, r *function.Row) error {
	scope, e, err := caller(r)
	if err != nil {
		return err
	}
	var id int64
	if r.Args[0].Type.Is(types.Int8) {
		id = function.Arg[int64](r, 0)
	} else if id, err = strconv.ParseInt(r.Str(0), 10, 64); err != nil {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%q is not the ID of a refresh", r.Str(0))
	}
	found, err := e.jobs.cancelIfAllowed(func(j job) bool { return j.id == id }, scope.MayMaintain)
	if err == nil {
		column.Append(out, found)
	}
	return err
}
