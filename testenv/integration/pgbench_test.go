//go:build integration

package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/kafka"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/tarn"
)

var rounds = flag.Int("pgbench.rounds", 1, "how often to kill tarn twelve times, Kafka Connect twice and the broker once")

// pgbench_history has no key, so a change applied twice shows there as a row too many.
var pgbenchTables = map[string]string{
	"pgbench_accounts": "aid integer PRIMARY KEY, bid integer, abalance integer, filler char(84)",
	"pgbench_tellers":  "tid integer PRIMARY KEY, tbalance integer",
	"pgbench_branches": "bid integer PRIMARY KEY, bbalance integer",
	"pgbench_history":  "tid integer, bid integer, aid integer, delta integer, mtime timestamp, filler char(22)",
}

// audit gives the number of transactions, and then five sums that each of them changes alike.
const audit = `SELECT count(*), coalesce(sum(delta), 0), (SELECT coalesce(sum(abalance), 0) FROM pgbench_accounts),
	(SELECT coalesce(sum(tbalance), 0) FROM pgbench_tellers), (SELECT coalesce(sum(bbalance), 0) FROM pgbench_branches),
	(SELECT coalesce(sum(sum), 0)::bigint FROM by_teller) FROM pgbench_history`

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

// pairOfAccounts runs beside pgbench's own script. It opens two accounts that cancel out, or closes them, which takes
// away a bucket's maximum.
const pairOfAccounts = `\set aid 100001 + 4 * random(0, 20) + 2 * :client_id
WITH closed AS (DELETE FROM pgbench_accounts WHERE aid IN (:aid, :aid + 1) RETURNING 1)
INSERT INTO pgbench_accounts SELECT :aid + i, 1, 900000 - 1800000 * i FROM generate_series(0, 1) i WHERE NOT EXISTS (SELECT FROM closed)
`

var bankSettings = map[string]string{
	"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false", "provide.transaction.metadata": "true",
}

func TestPgbenchStaysBalancedWhileTarnKafkaAndConnectAreKilled(t *testing.T) {
	source := newDatabase(t, "bank")
	_, err := testenv.Output(postgres.Command(t.Context(), "pgbench", "--initialize", source))
	testenv.Require(t, err)
	broker := use(t, sharedBroker)
	testenv.Require(t, broker.CreateTopic(t.Context(), "bank.public.pgbench_accounts", 3, nil))
	testenv.Require(t, broker.CreateTopic(t.Context(), "bank.public.pgbench_history", 2, nil))
	capture(t, "bank", bankSettings)

	server := tarn.New(t, "--brokers", broker.Address)
	for table, columns := range pgbenchTables {
		psql(t, server.URL(), fmt.Sprintf(`CREATE TABLE %s (%s)
			WITH (topic = 'bank.public.%[1]s', format = 'debezium', time_unit = 'us', transaction_topic = 'bank.transaction')`, table, columns))
	}
	for _, view := range pgbenchViews {
		psql(t, server.URL(), "CREATE DYNAMIC TABLE "+view.name+" "+strings.Replace(view.definition, "?", view.query, 1))
	}
	psql(t, server.URL(), "REFRESH TABLE pgbench_accounts; REFRESH TABLE pgbench_tellers; REFRESH TABLE pgbench_branches; REFRESH TABLE pgbench_history")
	stop := runPgbench(t, source)
	// A connector that is killed before it has stored an offset takes its snapshot again.
	streamed := psql(t, source, "SELECT pg_current_wal_lsn()")
	testenv.Require(t, use(t, sharedConnect).Await(t.Context(), "Debezium's first offset", func(context.Context) error {
		if psql(t, source, "SELECT confirmed_flush_lsn > '"+streamed+"' FROM pg_replication_slots WHERE slot_name = 'bank'") != "t" {
			return errors.New("it is not stored")
		}
		return nil
	}))
	auditor := startAuditor(t, server)
	killAtRandom(t, server, auditor)
	stop()

	psql(t, source, "INSERT INTO pgbench_history VALUES (1, 1, 1, 0, now(), 'the end')")
	awaitRows(t, server, "SELECT count(*) FROM pgbench_history WHERE filler = 'the end'", "1")
	auditor.stop()
	ends, err := broker.Admin.ListEndOffsets(t.Context(), "bank.public.pgbench_tellers")
	testenv.Require(t, err)
	t.Logf("%d queries were balanced, over %d transactions, of which about %d were sent again",
		auditor.queries.Load(), auditor.seen.Load(), ends["bank.public.pgbench_tellers"][0].Offset-10-auditor.seen.Load())
	for _, view := range pgbenchViews {
		want := psql(t, source, view.query+" ORDER BY "+view.order)
		wantRows(t, server.URL(), fmt.Sprintf("REFRESH TABLE %s; SELECT * FROM %[1]s ORDER BY %s", view.name, view.order), want)
	}
	for _, query := range []string{
		"SELECT aid, bid, abalance FROM pgbench_accounts ORDER BY 1", "SELECT * FROM pgbench_history ORDER BY 5, 1, 3, 4",
		"SELECT tid, tbalance FROM pgbench_tellers ORDER BY 1", "SELECT bid, bbalance FROM pgbench_branches ORDER BY 1",
	} {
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
	script := filepath.Join(dir, "pair.sql")
	testenv.Require(t, os.WriteFile(script, []byte(pairOfAccounts), 0o600))
	cmd := postgres.Command(context.Background(), "pgbench", "--no-vacuum", "--builtin=tpcb-like@9", "--file="+script+"@1",
		"--client=2", "--rate=200", "--time=86400", url)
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

// auditor keeps asking whether the books balance, and whether any transaction that it has seen is gone.
type auditor struct {
	queries, seen atomic.Int64
	stop          func()
}

func startAuditor(t *testing.T, server *tarn.Server) *auditor {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	a := &auditor{stop: func() { cancel(); running.Wait() }}
	t.Cleanup(a.stop)
	url := server.URL()
	running.Go(func() {
		for ; ctx.Err() == nil && !t.Failed(); time.Sleep(10 * time.Millisecond) {
			if conn, err := pgx.Connect(ctx, url); err == nil {
				a.watch(ctx, t, conn)
				_ = conn.Close(ctx)
			}
		}
	})
	return a
}

// watch returns when the connection ends.
func (a *auditor) watch(ctx context.Context, t *testing.T, conn *pgx.Conn) {
	for ; !t.Failed(); time.Sleep(10 * time.Millisecond) {
		var count int64
		var sums [5]int64
		err := conn.QueryRow(ctx, audit).Scan(&count, &sums[0], &sums[1], &sums[2], &sums[3], &sums[4])
		if _, refused := errors.AsType[*pgconn.PgError](err); refused && ctx.Err() == nil {
			t.Error(err)
		} else if err != nil {
			return
		} else if slices.Min(sums[:]) != slices.Max(sums[:]) || count < a.seen.Load() {
			t.Errorf("after %d transactions were seen, a query saw %d with the sums %v", a.seen.Load(), count, sums)
		}
		a.seen.Store(count)
		a.queries.Add(1)
	}
}

// killAtRandom kills each server while changes flow, and tarn at times again while it recovers.
func killAtRandom(t *testing.T, server *tarn.Server, a *auditor) {
	t.Helper()
	broker, connect := use(t, sharedBroker), use(t, sharedConnect)
	random := rand.New(rand.NewPCG(1, 2))
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	victims := slices.Repeat(append(slices.Repeat([]string{"tarn"}, 12), "connect", "connect", "broker"), *rounds)
	random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	for i, victim := range victims {
		before := a.seen.Load()
		testenv.Require(t, testenv.Await(t.Context(), "tarn", server, func(context.Context) error {
			if pause(500 * time.Millisecond); a.seen.Load() == before && !t.Failed() {
				return fmt.Errorf("it has stayed at %d transactions:\n%s", before, psql(t, server.URL(), "SELECT * FROM tarn.sources"))
			}
			return nil
		}))
		switch {
		case t.Failed():
			t.FailNow()
		case victim == "broker":
			testenv.Require(t, broker.Restart(t.Context()))
		case victim == "connect":
			testenv.Require(t, connect.Restart(t.Context()))
			again := kafka.Capture{Name: "bank", Port: use(t, sharedPostgres).Port, Database: "bank", Settings: bankSettings}
			testenv.Require(t, connect.Capture(t.Context(), again))
		case i%4 == 3:
			testenv.Require(t, server.Relaunch("--brokers", broker.Address))
			pause(300 * time.Millisecond)
			fallthrough
		default:
			testenv.Require(t, server.Restart(t.Context(), "--brokers", broker.Address))
		}
	}
}
