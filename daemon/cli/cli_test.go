package cli

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

func run(ctx context.Context, stdin string, args ...string) (string, error) {
	var out strings.Builder
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&out)
	err := root.ExecuteContext(ctx)
	return out.String(), err
}

func TestSQLFindsTheDaemonThroughItsDataDirectory(t *testing.T) {
	t.Setenv("TARN_PASSWORD", "")
	var dataDir string
	embedded.New(t, func(c *daemon.Config) { dataDir = c.DataDir })
	file := filepath.Join(t.TempDir(), "script.sql")
	if err := os.WriteFile(file, []byte("INSERT INTO t VALUES (3, 'c');\n\nSELECT * FROM absent;\nDROP TABLE t;"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args                 []string
		stdin, want, failure string
	}{
		{args: []string{"-c", "CREATE TABLE t (id int, name text) -- a comment", "-c", "COPY t FROM STDIN"}, stdin: "1\ta\n", want: "CREATE TABLE\nCOPY 1\n"},
		{stdin: "COPY t FROM STDIN;\n20\tb\n\\.\nSELECT * FROM t ORDER BY id", want: "COPY 1\n id | name\n----+------\n  1 | a\n 20 | b\n(2 rows)\n\n"},
		{args: []string{"-f", file}, want: "INSERT 0 1\n", failure: "script.sql:3: ERROR:  42P01"},
		{args: []string{"-c", "SELECT id FROM t WHERE false; COPY (SELECT count(*) FROM t) TO STDOUT"}, want: " id\n----\n(0 rows)\n\n3\n"},
		{args: []string{"-c", `\dt`}, failure: "a command of psql"},
	} {
		got, err := run(t.Context(), c.stdin, append([]string{"sql", "--data-dir", dataDir}, c.args...)...)
		if got != c.want || (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%q: got %q, %v; want %q, %s", c.args, got, err, c.want, c.failure)
		}
	}
}

func TestServeRunsUntilItIsToldToStop(t *testing.T) {
	dataDir, done := t.TempDir(), make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		_, err := run(ctx, "", "serve", "--data-dir", dataDir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--log-level", "error")
		done <- err
	}()
	for tick := time.Tick(10 * time.Millisecond); ; {
		if _, err := os.Stat(filepath.Join(dataDir, "address")); err == nil {
			break
		}
		select {
		case err := <-done:
			t.Fatalf("serve ended early: %v", err)
		case <-tick:
		}
	}
	if _, err := run(ctx, "", "sql", "--data-dir", dataDir, "-c", "SELECT 1"); err != nil {
		t.Error(err)
	}
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

func TestDemoSearchesALakeAndShowsAViewThatMoves(t *testing.T) {
	out, err := run(t.Context(), "", "demo", "--duration", "3.5s")
	rows := regexp.MustCompile(`(?m)^ Lisbon .*`).FindAllString(out, -1)
	found := regexp.MustCompile(`(?m)^ My kettle is late +\| Follow the parcel`).FindAllString(out, -1)
	if err != nil || len(found) != 3 || !strings.Contains(out, "psql 'postgres://tarn:") || !strings.Contains(out, "  http://127.0.0.1:") ||
		len(rows) < 2 || rows[0] == rows[len(rows)-1] {
		t.Errorf("error %v, and output:\n%s", err, out)
	}
}

func TestPublishAnnouncesTheTablesOfALake(t *testing.T) {
	const warehouse = "../../internal/lake/iceberg/testdata/pyiceberg"
	server := embedded.New(t)
	conn := server.Connect(t)
	tables, err := filepath.Glob(warehouse + "/*/*/metadata")
	if err != nil || len(tables) == 0 {
		t.Fatal("there are no tables in", warehouse, err)
	}
	to := []string{"publish", "--once", "--brokers", server.Brokers()[0], "--topic", "commits", "--catalog-type", "iceberg"}
	if out, err := run(t.Context(), "", append(to, "--warehouse", warehouse)...); err != nil || strings.Count(out, ": snapshot ") != len(tables) {
		t.Fatalf("got %q, %v; want %d events", out, err, len(tables))
	}
	var events int
	_, err = conn.Exec(t.Context(), `CREATE TABLE events ("table" text, snapshot_id bigint) WITH (topic = 'commits', format = 'json'); REFRESH TABLE events`)
	if err == nil {
		err = conn.QueryRow(t.Context(), `SELECT count(DISTINCT "table") FROM events WHERE "table" LIKE '%.%' AND snapshot_id IS NOT NULL`).Scan(&events)
	}
	if err != nil || events != len(tables) {
		t.Errorf("the topic names %d tables, want %d: %v", events, len(tables), err)
	}
	for failure, args := range map[string][]string{
		"needs a file or --warehouse": nil,
		"schema.table":                {"--warehouse", warehouse, "--table", "t"},
		"no.such":                     {"--warehouse", warehouse, "--table", "no.such"},
		"unrecognized parameter":      {"--warehouse", warehouse, "--option", "colour=red"},
	} {
		if _, err := run(t.Context(), "", append(to, args...)...); err == nil || !strings.Contains(err.Error(), failure) {
			t.Errorf("%q: got %v, want %s", args, err, failure)
		}
	}
}
