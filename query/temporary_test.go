package query_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv"
)

func TestTemporaryTablesArePrivateAndEndWithTheirSessionOrACrash(t *testing.T) {
	ctx := t.Context()
	open := func(dir string) (connect func() *pgx.Conn) {
		config := daemon.DefaultConfig()
		config.DataDir, config.Listen, config.HTTP, config.LogLevel = dir, "127.0.0.1:0", "127.0.0.1:0", "error"
		d, err := daemon.Open(ctx, config)
		testenv.Require(t, err)
		t.Cleanup(func() { testenv.Require(t, d.Close()) })
		return func() *pgx.Conn {
			conn, err := pgx.Connect(ctx, d.URL())
			testenv.Require(t, err)
			return conn
		}
	}
	left := func(conn *pgx.Conn) (count int) {
		testenv.Require(t, conn.QueryRow(ctx, `SELECT (SELECT count(*) FROM pg_class WHERE relname = 'scratch') +
			(SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'pg_temp%')`).Scan(&count))
		return count
	}
	dir, crashed := t.TempDir(), t.TempDir()
	connect := open(dir)
	owner, other := connect(), connect()
	_, err := owner.Exec(ctx, "CREATE TEMP TABLE scratch (a int)")
	testenv.Require(t, err)
	var schema string
	testenv.Require(t, owner.QueryRow(ctx, "SELECT pg_my_temp_schema()::regnamespace::text").Scan(&schema))
	for _, sql := range []string{"TABLE " + schema + ".scratch", "DROP TABLE " + schema + ".scratch", "CREATE TABLE " + schema + ".more ()"} {
		var refusal *pgconn.PgError
		if _, err := other.Exec(ctx, sql); !errors.As(err, &refusal) || refusal.Code != "0A000" {
			t.Errorf("%s in another session: %v", sql, err)
		}
	}
	if count := left(other); count != 2 {
		t.Fatalf("the catalog lists %d of the table and its schema", count)
	}

	testenv.Require(t, os.CopyFS(crashed, os.DirFS(dir)))
	if left(open(crashed)()) != 0 {
		t.Error("the table outlived a crash")
	}
	testenv.Require(t, owner.Close(ctx))
	for deadline := time.Now().Add(20 * time.Second); left(other) != 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the table outlived its session")
		}
	}
}
