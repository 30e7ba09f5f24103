package query_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv/embedded"
)

func TestConcurrentInsertsGetTheirOwnNumbersAndShareNoUniqueValue(t *testing.T) {
	const clients, values = 4, 40
	server := embedded.New(t)
	mustExec(t, server.Connect(t), "CREATE TABLE numbered (id serial PRIMARY KEY); CREATE TABLE claimed (v int UNIQUE)")
	together(t, server, clients, func(_ int, conn *pgx.Conn) error {
		for v := range values {
			// A block is not tried again, so a conflict would show.
			if _, err := conn.Exec(t.Context(), "BEGIN; INSERT INTO numbered DEFAULT VALUES; COMMIT"); err != nil {
				return err
			}
			if _, err := conn.Exec(t.Context(), "INSERT INTO claimed VALUES ($1)", v); err != nil && codeOf(err) != "23505" {
				return err
			}
		}
		return nil
	})
	server.Restart(t)
	conn := server.Connect(t)
	if got := number(t, conn, "INSERT INTO numbered DEFAULT VALUES RETURNING id"); got != clients*values+1 {
		t.Errorf("the first number after a restart is %d, want %d", got, clients*values+1)
	}
	if got := number(t, conn, "SELECT count(*) FROM claimed"); got != values {
		t.Errorf("%d rows hold %d unique values", got, values)
	}
	if _, err := conn.Exec(t.Context(), "INSERT INTO claimed VALUES (0)"); codeOf(err) != "23505" {
		t.Errorf("a duplicate after a restart gave %v", err)
	}
}

func TestIndexesOfMaintainedTablesOutliveNewLayoutsAndRestarts(t *testing.T) {
	server := embedded.New(t)
	conn := server.Connect(t)
	server.Produce(t, "events", `{"a": 1, "b": 7}`)
	for _, sql := range []string{
		"CREATE TABLE events (a int PRIMARY KEY, b int) WITH (topic = 'events', format = 'json')",
		"CREATE INDEX ON events (b)",
		"CREATE TABLE t AS SELECT g AS a, g * 2 AS b, 'v' || g AS c FROM generate_series(1, 5000) g",
		"CREATE DYNAMIC TABLE d WITH (freshness = '0 seconds') AS SELECT a, max(b) AS b FROM t GROUP BY a",
		"CREATE INDEX by_b ON d (b); CREATE INDEX by_c ON t (c); COMMENT ON COLUMN d.b IS 'twice a'",
		"ALTER DYNAMIC TABLE d SET (auto_refresh_mode = 'full')",
		"ALTER DYNAMIC TABLE d SET (auto_refresh_mode = 'incremental')",
		"UPDATE t SET b = -1 WHERE a = 9",
	} {
		mustExec(t, conn, sql)
	}
	server.Restart(t)
	conn = server.Connect(t)
	server.Produce(t, "events", `{"a": 2, "b": 7}`)
	mustExec(t, conn, "REFRESH TABLE events")
	for sql, want := range map[string]int{
		"SELECT count(*) FROM pg_indexes WHERE schemaname = 'public'": 4,
		"SELECT count(*) FROM pg_description":                         1,
		"SELECT sum(a) FROM events WHERE b = 7":                       3,
		"SELECT a FROM d WHERE b = -1":                                9,
	} {
		if got := number(t, conn, sql); got != want {
			t.Errorf("%s gave %d, want %d", sql, got, want)
		}
	}
	for _, sql := range []string{"SELECT a FROM d WHERE b = -1", "SELECT a FROM t WHERE c = 'v7'"} {
		rows, _ := conn.Query(t.Context(), "EXPLAIN "+sql)
		lines, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil || !strings.Contains(strings.Join(lines, "\n"), "Index") {
			t.Errorf("%s uses no index: %q, %v", sql, lines, err)
		}
	}
	mustExec(t, conn, "DROP INDEX by_b; UPDATE t SET b = -2 WHERE a = 9")
	if got := number(t, conn, "SELECT b FROM d WHERE a = 9"); got != -2 {
		t.Errorf("after DROP INDEX the dynamic table has %d, want -2", got)
	}
}
