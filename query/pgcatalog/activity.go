package pgcatalog

import (
	"time"

	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/system"
)

var activityTables = []system.Table{{
	Name: "pg_stat_activity", Fill: fillActivity,
	Columns: `datid oid = 5, datname name = tarn, pid int4, leader_pid int4 = NULL, usesysid oid, usename name, application_name text,
		client_addr text = NULL, client_hostname text = NULL, client_port int4 = NULL, backend_start timestamptz, xact_start timestamptz,
		query_start timestamptz, state_change timestamptz, wait_event_type text = NULL, wait_event text = NULL, state text,
		backend_xid oid = NULL, backend_xmin oid = NULL, query_id int8 = NULL, query text, backend_type text = client backend`,
}}

var idleStates = map[query.Status]string{query.Idle: "idle", query.InBlock: "idle in transaction", query.Failed: "idle in transaction (aborted)"}

func fillActivity(scope *query.Scope, rows *system.Rows) error {
	at := func(micros int64) any { return when(micros != 0, time.UnixMicro(micros)) }
	for _, a := range scope.Activities() {
		hidden := a.Opened == 0
		rows.Add(a.ID, a.User, scope.Access().RoleName(a.User), a.Application, at(a.Opened), when(a.Running || a.Status != query.Idle, at(a.TransactionStarted)),
			at(a.StatementStarted), at(a.Changed), when(!hidden, choose(a.Running, "active", idleStates[a.Status])), choose(hidden, "<insufficient privilege>", a.Statement))
	}
	return nil
}
