//go:build integration && unix

package integration

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// The first writer is frozen while its replica takes over, and wakes up believing that it is still the writer.
func TestPromotedReplicaFencesAFrozenWriter(t *testing.T) {
	broker, shared, ctx := use(t, sharedBroker), t.TempDir(), t.Context()
	as := func(flags ...string) []string {
		return append(flags, "--brokers", broker.Address, "--shared", shared, "--topic-prefix", "promotion.")
	}
	const load = "INSERT INTO t SELECT i, md5(i::text) FROM generate_series((SELECT count(*) + 1 FROM t), (SELECT count(*) + 30000 FROM t)) i;"
	const summary = "SELECT count(DISTINCT pad), max(id), pg_is_in_recovery() FROM t"
	old := tarn.New(t, as("--ship", "--checkpoint-interval", "50ms")...)
	psql(t, old.URL(), "CREATE TABLE t (id int8 PRIMARY KEY, pad text); CREATE INDEX ON t (pad);"+load)
	heir, bystander := tarn.New(t, as("--follow")...), tarn.New(t, as("--follow")...)
	wantRows(t, heir.URL(), summary, "30000|30000|t")
	wantRows(t, heir.URL(), "SELECT id FROM t WHERE pad = md5('77')", "77")
	wantError(t, heir.URL(), "DELETE FROM t", "read-only", "Connect to the writer")
	testenv.Require(t, broker.Await(ctx, "the writer sees two leases", func(context.Context) error {
		return expect(psql(t, old.URL(), "SELECT count(*) FROM tarn.replication WHERE role = 'replica'") == "2")
	}))

	// The replica is dead when the last commit is acknowledged, so it must fetch that as it takes over.
	heir.Kill()
	psql(t, old.URL(), "INSERT INTO t VALUES (30001, 'last')")
	stale := old.Connect(t)
	testenv.Require(t, syscall.Kill(old.PID(), syscall.SIGSTOP))
	testenv.Require(t, heir.Restart(ctx, as("--ship")...))
	psql(t, heir.URL(), load)
	segments := segmentFiles(t, shared)

	stale.PgConn().Frontend().Send(&pgproto3.Query{String: "DELETE FROM t WHERE id = 1"})
	testenv.Require(t, stale.PgConn().Frontend().Flush())
	testenv.Require(t, syscall.Kill(old.PID(), syscall.SIGCONT))
	for message, err := stale.PgConn().ReceiveMessage(ctx); err == nil; message, err = stale.PgConn().ReceiveMessage(ctx) {
		if _, acknowledged := message.(*pgproto3.CommandComplete); acknowledged {
			t.Fatal("the fenced writer acknowledged a write")
		}
	}
	testenv.Require(t, broker.Await(ctx, "the fenced writer exits", func(context.Context) error { return expect(old.Exited()) }))
	if old.ExitCode() != 1 || !strings.Contains(old.Log(), "this writer is fenced") {
		t.Errorf("the fenced writer exits with status %d, and should with 1, saying why", old.ExitCode())
	}
	for _, path := range segments {
		if _, err := os.Stat(path); err != nil {
			t.Errorf("the fenced writer deleted a file: %v", err)
		}
	}
	if err := old.Restart(ctx, as("--ship")...); err == nil || !strings.Contains(err.Error(), "has taken over since this one ran") {
		t.Errorf("the fenced writer's next start gives %v", err)
	}

	psql(t, heir.URL(), "INSERT INTO t VALUES (60002, 'still the writer')")
	wantRows(t, heir.URL(), summary, "60002|60002|f")
	psql(t, bystander.URL(), "REFRESH TABLE t")
	wantRows(t, bystander.URL(), summary, "60002|60002|t")
	testenv.Require(t, os.RemoveAll(old.DataDir()))
	testenv.Require(t, old.Restart(ctx, as("--follow")...))
	wantRows(t, old.URL(), summary, "60002|60002|t")
}

func segmentFiles(t *testing.T, shared string) []string {
	paths, err := filepath.Glob(filepath.Join(shared, "segments", "*", "*.segment"))
	if testenv.Require(t, err); len(paths) < 2 {
		t.Fatalf("the shared location has %d segment files, and should have one from each writer", len(paths))
	}
	return paths
}

// expect turns a condition into what Await takes.
func expect(holds bool) error {
	if holds {
		return nil
	}
	return errors.New("not yet")
}
