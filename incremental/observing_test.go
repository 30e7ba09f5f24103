package incremental_test

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

// metric returns the value of the first sample whose name and labels match a pattern.
func (db *database) metric(t *testing.T, pattern string) string {
	t.Helper()
	response, err := http.Get("http://" + db.server.HTTPAddress() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	match := regexp.MustCompile(`(?m)^` + pattern + `\S* (\S+)$`).FindSubmatch(text)
	if err != nil || match == nil {
		t.Fatalf("no sample matches %s (%v) in\n%s", pattern, err, text)
	}
	return string(match[1])
}

func TestReadersAreWarnedAndFailuresCounted(t *testing.T) {
	t.Parallel()
	db, notices := open(t).listening(t)
	db.run(t, `CREATE TABLE t (v int);
		CREATE DYNAMIC TABLE d WITH (freshness = '1 hour', auto_refresh_enable = false) AS SELECT 10 / v FROM t; REFRESH TABLE d`)
	db.run(t, "INSERT INTO t VALUES (5); REFRESH TABLE d; INSERT INTO t VALUES (0)")
	db.expect(t, "REFRESH TABLE d", "22012")
	if db.expect(t, "TABLE d", "(2)"); !regexp.MustCompile(`^WARNING table "d" .* division by zero\n$`).MatchString(notices.String()) {
		t.Errorf("a reader was told %q", notices)
	}
	notices.Reset()
	if db.run(t, "DELETE FROM t; REFRESH TABLE d; TABLE d"); notices.Len() > 0 {
		t.Errorf("after recovery a reader was told %q", notices)
	}
	for pattern, want := range map[string]string{
		`tarn_refresh_failures_total`: "1", `tarn_refreshes_total{mode="full"`: "1", `tarn_refreshes_total{mode="incremental"`: "2", `tarn_refreshes_running`: "0",
	} {
		if got := db.metric(t, pattern); got != want {
			t.Errorf("%s is %s, want %s", pattern, got, want)
		}
	}
}

func TestIdleTablesCommitNothing(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.run(t, `CREATE TABLE t (v int); CREATE TABLE other (v int)`)
	for i, freshness := range []string{"0 seconds", "1 ms", "upstream"} {
		db.run(t, fmt.Sprintf("CREATE DYNAMIC TABLE d%d WITH (freshness = '%s') AS SELECT count(*) FROM t", i, freshness))
	}
	before := db.metric(t, "tarn_commits_total")
	time.Sleep(200 * time.Millisecond)
	if after := db.metric(t, "tarn_commits_total"); after != before {
		t.Errorf("commits went from %s to %s", before, after)
	}
	db.run(t, "INSERT INTO other VALUES (1)")
	db.expect(t, "SELECT pg_sleep(0.05); SELECT count(*) FROM hologres.hg_dynamic_table_refresh_history", "(3)")
}

func TestHistoryIsBoundedAndKeepsFailures(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.run(t, `CREATE TABLE t (v int); INSERT INTO t VALUES (1)`)
	// The more tables there are, the fewer records each keeps.
	var script strings.Builder
	for i := range 100 {
		fmt.Fprintf(&script, "CREATE DYNAMIC TABLE d%d WITH (freshness = '1 hour', auto_refresh_enable = %v) AS SELECT 1 / v FROM t;", i, i > 0)
	}
	db.run(t, script.String())
	db.run(t, "UPDATE t SET v = 0")
	for range 25 {
		db.expect(t, "REFRESH TABLE d0", "22012")
	}
	db.run(t, "UPDATE t SET v = 1;"+strings.Repeat("REFRESH OVERWRITE TABLE d0;", 210))
	db.expect(t, "SELECT status, count(*) FROM hologres.hg_dynamic_table_refresh_history WHERE dynamic_table_name = 'd0' GROUP BY 1", "(FAILED 20) (SUCCESS 200)")
}

func TestASourceIsAsFreshAsItsIngestion(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.server.Produce(t, "events", `{"v": 1}`)
	db.run(t, `CREATE TABLE events (v int) WITH (topic = 'events', format = 'json');
		CREATE DYNAMIC TABLE d WITH (freshness = '0 seconds') AS SELECT sum(v) FROM events`)
	db.await(t, "SELECT table_name, topic, status, records, lag, data_as_of IS NOT NULL FROM tarn.sources", "(events events running 1 0 t)")
	db.run(t, "SELECT pg_sleep(0.3); SET tarn.max_staleness = '200ms'")
	db.await(t, "TABLE d", "(1)")
	db.server.Produce(t, "events", `{"v": "bad"}`, `{"v": 2}`)
	db.await(t, "TABLE d", "55000")
	db.expect(t, "SELECT count(*) FROM events", "55000")
	db.expect(t, "SELECT status, message ~ 'offset 1', data_as_of < now() - interval '200 ms' FROM tarn.sources", "(stopped t t)")
	db.run(t, "ALTER TABLE events SET (start = '0:2')")
	db.await(t, "TABLE d", "(3)")
}

func TestADumpedScriptMakesTheSameTable(t *testing.T) {
	t.Parallel()
	db := open(t)
	db.run(t, `CREATE SCHEMA s; SET search_path = s;
		CREATE TABLE "T" (id int PRIMARY KEY, at timestamptz NOT NULL DEFAULT '2020-01-01 20:00+00', note varchar(9) CHECK (note <> 'it''s'));
		SET TIME ZONE 'Asia/Shanghai';
		ALTER TABLE "T" ADD n serial UNIQUE, ADD i int GENERATED ALWAYS AS IDENTITY (START 5);
		CREATE UNIQUE INDEX ON "T" (i DESC);
		COMMENT ON COLUMN "T".n IS 'it''s n';
		CREATE VIEW v AS SELECT id, at FROM "T";
		CREATE DYNAMIC TABLE m (CHECK (id > 0)) MIRRORS "T" (id, upper(note) AS shout) WHERE id < 9 WITH (freshness = '0 seconds');
		CREATE DYNAMIC TABLE d (ds, n) LOGICAL PARTITION BY LIST (ds) WITH (freshness = '0 seconds', partition_key_time_format = 'YYYY-MM-DD')
		AS SELECT at::date, count(*) FROM v GROUP BY 1;
		RESET ALL`)
	dump := func() (script string) {
		const sql = `SELECT hg_dump_script('s."T"') || hg_dump_script('s.v') || hg_dump_script('s.m') || hologres.hg_dump_script('s.d')`
		if err := db.conn.QueryRow(t.Context(), sql).Scan(&script); err != nil {
			t.Fatal(err)
		}
		return script
	}
	first := dump()
	db.run(t, `DROP TABLE s."T" CASCADE`)
	if db.run(t, first); dump() != first {
		t.Errorf("the script\n%s\nmade\n%s", first, dump())
	}
	db.run(t, `INSERT INTO s."T" (id, note) VALUES (1, 'a'), (10, 'b')`)
	db.expect(t, "SELECT ds, n, id, shout FROM s.d, s.m", "(2020-01-02 2 1 A)")
	db.expect(t, `INSERT INTO s."T" (id, note) VALUES (2, 'it''s')`, "23514")
}

func TestStateMayExceedTheMemoryLimit(t *testing.T) {
	t.Parallel()
	const limit = 64 << 20
	server := embedded.New(t, func(c *daemon.Config) { c.MemoryLimit = limit })
	db := &database{server, server.Connect(t)}
	db.run(t, `CREATE TABLE t (id int, g int); INSERT INTO t SELECT i, i % 2 FROM generate_series(1, 100000) i`)
	db.run(t, `CREATE DYNAMIC TABLE d WITH (freshness = '1 hour', auto_refresh_mode = 'incremental') AS
		SELECT g, count(DISTINCT repeat(md5((id / 4 * 4 + g)::text), 48)) FROM t GROUP BY g`)
	db.expect(t, fmt.Sprint("SELECT hologres.hg_dynamic_table_state_size('d') > ", limit), "(t)")
	db.expect(t, "TABLE d", "(0 25001) (1 25000)")
	db.restart(t)
	db.expect(t, "DELETE FROM t WHERE id BETWEEN 4 AND 403; REFRESH TABLE d; TABLE d", "(0 24901) (1 24900)")
}

func TestIncrementalModeSaysThatRecursionIsRecomputed(t *testing.T) {
	db, notices := open(t).listening(t)
	db.run(t, "CREATE TABLE t (n int)")
	db.createView(t, "d", "WITH RECURSIVE r (n) AS (TABLE t UNION SELECT n - 1 FROM r WHERE n > 0) TABLE r")
	if !strings.Contains(notices.String(), "WITH RECURSIVE") {
		t.Errorf("the notices are %q", notices)
	}
}
