//go:build integration

package integration

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/tarn"
)

const kills = 20

// pgbench_history has no key, so a change applied twice shows there as a row too many.
const pgbenchTables = `
CREATE TABLE pgbench_accounts (aid integer PRIMARY KEY, bid integer, abalance integer, filler char(84))
WITH (topic = 'bank.public.pgbench_accounts', format = 'debezium');
CREATE TABLE pgbench_history (tid integer, bid integer, aid integer, delta integer, mtime timestamp, filler char(22))
WITH (topic = 'bank.public.pgbench_history', format = 'debezium', time_unit = 'microseconds');
`

// pgbenchViews gives each dynamic table's definition, and the query by which PostgreSQL computes the same rows.
var pgbenchViews = []struct{ name, definition, query, order string }{
	{
		"balances", "MIRRORS pgbench_accounts (aid, abalance) WITH (freshness = '200 milliseconds')",
		"SELECT aid, abalance FROM pgbench_accounts", "1",
	},
	{
		"movements", "MIRRORS pgbench_history (aid, delta, mtime) WITH (freshness = '0 seconds')",
		"SELECT aid, delta, mtime FROM pgbench_history", "1, 2, 3",
	},
	{
		"by_bucket", "WITH (freshness = '200 milliseconds', auto_refresh_mode = 'incremental') AS ?",
		`SELECT aid % 50 AS bucket, count(*), sum(abalance), avg(abalance), min(abalance), max(abalance)
		FROM pgbench_accounts GROUP BY aid % 50`, "1",
	},
	{
		"by_teller", "WITH (freshness = '0 seconds', auto_refresh_mode = 'incremental') AS ?",
		"SELECT tid, count(*), sum(delta), avg(delta), min(delta), max(mtime) FROM pgbench_history GROUP BY tid", "1",
	},
}

// closeAccount runs beside pgbench's own script, and takes away a bucket's maximum.
const closeAccount = `\set bucket random(0, 49)
DELETE FROM pgbench_accounts
WHERE aid = (SELECT aid FROM pgbench_accounts WHERE abalance > 0 AND aid % 50 = :bucket ORDER BY abalance DESC LIMIT 1)
`

func TestViewsOfPgbenchEqualPostgresThroughTwentyKills(t *testing.T) {
	source := newDatabase(t, "bank")
	_, err := testenv.Output(postgres.Command(t.Context(), "pgbench", "--initialize", source))
	testenv.Require(t, err)
	psql(t, source, "CREATE INDEX ON pgbench_accounts (abalance)")
	broker := use(t, sharedBroker)
	testenv.Require(t, broker.CreateTopic(t.Context(), "bank.public.pgbench_accounts", 3, nil))
	testenv.Require(t, broker.CreateTopic(t.Context(), "bank.public.pgbench_history", 1, nil))
	capture(t, "bank", map[string]string{"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"})

	server := tarn.New(t, "--brokers", broker.Address)
	psql(t, server.URL(), pgbenchTables)
	for _, view := range pgbenchViews {
		psql(t, server.URL(), "CREATE DYNAMIC TABLE "+view.name+" "+strings.Replace(view.definition, "?", view.query, 1))
	}
	stop := runPgbench(t, source)
	killRepeatedly(t, server, "--brokers", broker.Address)
	stop()

	// Rewriting thirty accounts marks the end of all three partitions. Only the first rewrite in each has to arrive,
	// since filler is not compared.
	psql(t, source, `UPDATE pgbench_accounts SET filler = 'the end' WHERE aid <= 30;
		INSERT INTO pgbench_history VALUES (1, 1, 1, 0, now(), 'the end')`)
	awaitMarker(t, "bank.public.pgbench_accounts", "the end")
	awaitMarker(t, "bank.public.pgbench_history", "the end")
	for _, view := range pgbenchViews {
		want := psql(t, source, view.query+" ORDER BY "+view.order)
		wantRows(t, server.URL(), fmt.Sprintf("REFRESH TABLE %s; SELECT * FROM %[1]s ORDER BY %s", view.name, view.order), want)
	}
	for _, query := range []string{"SELECT aid, bid, abalance FROM pgbench_accounts ORDER BY 1", "SELECT * FROM pgbench_history ORDER BY 5, 1, 3, 4"} {
		wantRows(t, server.URL(), query, psql(t, source, query))
	}
	if plan := psql(t, server.URL(), "EXPLAIN SELECT aid FROM pgbench_accounts WHERE abalance > 0"); !strings.Contains(plan, "on balances") {
		t.Errorf("a query on the source does not use its mirror:\n%s", plan)
	}
}

// runPgbench starts pgbench, and returns a function that ends it and its sessions.
func runPgbench(t *testing.T, url string) (stop func()) {
	t.Helper()
	dir := t.TempDir()
	script := filepath.Join(dir, "close.sql")
	testenv.Require(t, os.WriteFile(script, []byte(closeAccount), 0o600))
	cmd := postgres.Command(context.Background(), "pgbench", "--no-vacuum", "--builtin=tpcb-like@9", "--file="+script+"@1",
		"--client=2", "--rate=400", "--time=900", url)
	process, err := testenv.StartProcess(cmd, filepath.Join(dir, "log"), os.Kill)
	testenv.Require(t, err)
	t.Cleanup(process.Kill)
	return func() {
		if process.Exited() {
			t.Fatalf("pgbench ended early:\n%s", process.Log())
		}
		process.Kill()
		psql(t, url, "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'pgbench'")
	}
}

// killRepeatedly kills the server while changes flow, and in some rounds again while it recovers. What a reader saw
// before a kill must be there after it.
func killRepeatedly(t *testing.T, server *tarn.Server, flags ...string) {
	t.Helper()
	movements := func() int {
		count, err := strconv.Atoi(psql(t, server.URL(), "SELECT count(*) FROM pgbench_history"))
		testenv.Require(t, err)
		return count
	}
	random := rand.New(rand.NewPCG(1, 2))
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	recovered := 0
	for round := range kills {
		var seen int
		testenv.Require(t, testenv.Await(t.Context(), "tarn", server, func(context.Context) error {
			pause(500 * time.Millisecond)
			if seen = movements(); seen == recovered {
				return fmt.Errorf("it has stayed at %d rows", seen)
			}
			return nil
		}))
		if round%4 == 3 {
			testenv.Require(t, server.Relaunch(flags...))
			pause(300 * time.Millisecond)
		}
		testenv.Require(t, server.Restart(t.Context(), flags...))
		if recovered = movements(); recovered < seen {
			t.Fatalf("pgbench_history had %d rows before kill %d and %d after it", seen, round+1, recovered)
		}
	}
	t.Logf("killed %d times while %d transactions arrived", kills, recovered)
}
