package incremental_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestDiamondsNeverMixTwoVersions(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.run(t, `CREATE TABLE t (v int); CREATE TABLE u (v int); INSERT INTO t VALUES (1); INSERT INTO u VALUES (1)`)
	stopWriter := db.repeat(t, "INSERT INTO t VALUES (1); INSERT INTO u VALUES (1)", "")
	db.run(t, `CREATE DYNAMIC TABLE quick WITH (freshness = '3 ms') AS SELECT sum(v) q FROM t`)
	db.run(t, `CREATE DYNAMIC TABLE slow WITH (freshness = '1 hour', auto_refresh_mode = 'full') AS SELECT count(*) s FROM t`)
	var stops []func()
	for i, freshness := range []string{"7 ms", "upstream", "0 seconds"} {
		db.run(t, fmt.Sprintf(`CREATE DYNAMIC TABLE top%d WITH (freshness = '%s') AS SELECT q, s, (SELECT count(*) FROM u) n FROM quick, slow`, i, freshness))
		stops = append(stops, db.repeat(t, fmt.Sprintf("SELECT q = s AND s = n FROM top%d", i), "(t)"))
		db.await(t, fmt.Sprintf("SELECT count(*) > 10 FROM hologres.hg_dynamic_table_refresh_history WHERE dynamic_table_name = 'top%d'", i), "(t)")
	}
	stops = append(stops, db.repeat(t, noRewriting+"SELECT q = (SELECT count(*) FROM t) FROM top2", "(t)"))
	for range 5 {
		db.run(t, "REFRESH OVERWRITE TABLE quick; REFRESH OVERWRITE TABLE top0; REFRESH OVERWRITE TABLE top2")
	}
	stopWriter()
	for _, stop := range stops {
		stop()
	}
	db.await(t, noRewriting+"SELECT top0.q = top1.q AND top1.q = (SELECT count(*) FROM t) FROM top0, top1", "(t)")
}

func TestRedefiningGoesOnUnderWritesAndReads(t *testing.T) {
	t.Parallel()
	for _, freshness := range []string{"0 seconds", "2 ms"} {
		db := open(t)
		db.run(t, `CREATE TABLE t (g int, v int); CREATE TABLE u (g int, v int); INSERT INTO t VALUES (0, 0); INSERT INTO u VALUES (0, 0)`)
		stopWriter := db.repeat(t, "INSERT INTO t SELECT count(*) % 3, count(*) FROM t; INSERT INTO u SELECT count(*) % 3, count(*) FROM u", "")
		db.run(t, fmt.Sprintf(`CREATE DYNAMIC TABLE d WITH (freshness = '%s') AS SELECT count(*) n, max(v) top FROM t`, freshness))
		db.run(t, fmt.Sprintf(`CREATE DYNAMIC TABLE below WITH (freshness = '%s') AS SELECT n - top gap FROM d`, freshness))
		stopReader := db.repeat(t, "SELECT n - top, gap FROM d, below", "(1 1)")
		for range 3 {
			for _, change := range []string{
				"AS SELECT count(DISTINCT v) n, max(v) top, min(g) FROM u", "SET (auto_refresh_mode = 'full')",
				"AS SELECT max(t.v) top, count(*) n FROM t JOIN u USING (v)", "SET (auto_refresh_mode = 'incremental')",
			} {
				// The pause lets other commits come between the fill and its own.
				db.run(t, "BEGIN; ALTER DYNAMIC TABLE d "+change+"; SELECT pg_sleep(0.02); COMMIT")
				db.run(t, "VACUUM")
			}
		}
		stopWriter()
		stopReader()
		db.restart(t)
		db.await(t, noRewriting+"SELECT n = (SELECT count(*) FROM t) FROM d", "(t)")
	}
}

func TestAFirstFillHoldsNothingBack(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.server.Produce(t, "events", `{"v": 1}`)
	db.run(t, `CREATE TABLE events (v int) WITH (topic = 'events', format = 'json'); REFRESH TABLE events`)
	db.run(t, `CREATE DYNAMIC TABLE counted WITH (freshness = '5 ms') AS SELECT count(*) n FROM events`)
	db.run(t, `CREATE DYNAMIC TABLE later WITH (freshness = '1 hour', auto_refresh_enable = false) AS SELECT pg_sleep(60 * n)::text FROM counted`)
	created := db.background(t, `CREATE DYNAMIC TABLE slow WITH (freshness = '1 hour') AS SELECT pg_sleep(60 * n)::text FROM counted`)
	refreshed := db.background(t, `REFRESH TABLE later`)
	db.await(t, "SELECT table_write FROM hologres.hg_dynamic_table_refresh_activity", "(public.later) (public.slow)")
	db.server.Produce(t, "events", `{"v": 2}`)
	db.await(t, "TABLE counted", "(2)")
	db.expect(t, "SELECT pg_cancel_backend(pid) FROM hologres.hg_dynamic_table_refresh_activity WHERE refresh_type = 'manual'", "(t) (t)")
	if got := <-created + " " + <-refreshed; got != "57014 57014" {
		t.Errorf("the fills ended with %s", got)
	}
	db.expect(t, "TABLE slow", "42P01")
}

func TestCreateSucceedsWhileATopicIsIngested(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.run(t, `CREATE TABLE events (v int) WITH (topic = 'events', format = 'json')`)
	for i := range 4 {
		db.run(t, fmt.Sprintf(`BEGIN; CREATE DYNAMIC TABLE pairs%d WITH (freshness = '0 seconds') AS SELECT count(*) FROM events a JOIN events b USING (v)`, i))
		db.server.Produce(t, "events", `{"v": 1}`)
		db.another(t).run(t, "REFRESH TABLE events")
		db.run(t, "COMMIT")
		for j := range i + 1 {
			db.expect(t, fmt.Sprint("TABLE pairs", j), fmt.Sprintf("(%d)", (i+1)*(i+1)))
		}
	}
}

func TestABackfillGetsThroughConstantWrites(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.run(t, `CREATE TABLE t (ds int, v int);
		CREATE DYNAMIC TABLE d LOGICAL PARTITION BY LIST (ds)
		WITH (freshness = '0 seconds', partition_key_time_format = 'YYYY', auto_refresh_partition_active_time = '400 days') AS TABLE t;
		INSERT INTO t SELECT 2020, generate_series(1, 30000)`)
	for range 2 {
		db.repeat(t, "INSERT INTO t VALUES (2999, 0)", "")
	}
	db.expect(t, "REFRESH TABLE d PARTITION (ds = 2020); SELECT count(*) FROM d WHERE ds = 2020", "(30000)")
}

// BenchmarkCommitAmongManyTables times a small write beside dynamic tables that it does not touch, and under as many
// that it leaves behind.
func BenchmarkCommitAmongManyTables(b *testing.B) {
	for _, tables := range []int{0, 500} {
		db := open(b)
		var script strings.Builder
		script.WriteString("CREATE TABLE apart (v int); CREATE TABLE under (v int); CREATE TABLE still (v int);")
		for i := range tables / 2 {
			fmt.Fprintf(&script, "CREATE DYNAMIC TABLE a%d WITH (freshness = '1 hour') AS SELECT sum(v) + %[1]d FROM under;", i)
			fmt.Fprintf(&script, "CREATE DYNAMIC TABLE b%d WITH (freshness = '0 seconds') AS SELECT sum(v) + %[1]d FROM still;", i)
		}
		db.run(b, script.String())
		for _, table := range []string{"apart", "under"} {
			b.Run(fmt.Sprintf("tables=%d/%s", tables, table), func(b *testing.B) {
				for b.Loop() {
					db.run(b, "INSERT INTO "+table+" VALUES (1)")
				}
			})
		}
	}
}
