package replication_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/daemon"
)

func (n *node) get(path string) (status int, body string) {
	response, err := http.Get("http://" + n.HTTPAddress() + path)
	must(n.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must(n.t, err)
	return response.StatusCode, string(content)
}

func (s *site) produce(topic string, values ...string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.broker.ListenAddrs()...), kgo.DefaultProduceTopic(topic))
	must(s.t, err)
	defer client.Close()
	for _, value := range values {
		must(s.t, client.ProduceSync(s.t.Context(), kgo.StringRecord(value)).FirstErr())
	}
}

func TestReplicaServesTheWritersTablesAndRefusesWrites(t *testing.T) {
	s := newSite(t)
	must(t, s.broker.CreateTopic("events", 1, nil))
	s.produce("events", `{"n":1}`, `{"n":2}`)
	writer := s.start(ship)
	writer.run(`CREATE TABLE t (id serial PRIMARY KEY, word text); INSERT INTO t (word) VALUES ('a'), ('b');
		CREATE TEMPORARY TABLE private (id int); CREATE ROLE ann LOGIN PASSWORD 'her password'; GRANT SELECT ON t TO ann;
		CREATE TABLE events (n int) WITH (topic = 'events', format = 'json')`)
	writer.run(`CREATE DYNAMIC TABLE total WITH (freshness = '1 hour') AS SELECT sum(n) AS n FROM events`)
	writer.run(`REFRESH TABLE total`)

	replica := s.start(follow)
	replica.want(`SELECT id, word, n FROM t, total ORDER BY id`, "1|a|3 2|b|3")
	s.produce(topic, "somebody else's record")
	writer.run(`CREATE TABLE later AS SELECT 7 AS n`)
	replica.want(`REFRESH TABLE later; SELECT n FROM later`, "7")
	replica.run(`REFRESH TABLE total`)
	for _, sql := range []string{
		`INSERT INTO t VALUES (9, 'x')`, `DELETE FROM t`, `TRUNCATE t`, `CREATE TABLE u (id int)`, `CREATE TEMPORARY TABLE u (id int)`, `DROP TABLE t`,
		`CREATE INDEX ON t (word)`, `SELECT nextval('t_id_seq')`, `VACUUM t`, `REFRESH OVERWRITE DYNAMIC TABLE total`, `CREATE ROLE bob`,
		`SET default_transaction_read_only = off; UPDATE t SET word = ''`,
	} {
		replica.wantCode(sql, "25006")
	}
	replica.wantCode(`BEGIN READ WRITE`, "0A000")
	replica.wantCode(`SELECT * FROM private`, "42P01")
	replica.want(`SELECT pg_is_in_recovery(), current_setting('transaction_read_only')`, "t|on")
	writer.want(`SELECT pg_is_in_recovery()`, "f")

	ann, err := pgx.Connect(t.Context(), "postgres://ann:her%20password@"+replica.Address()+"/tarn?target_session_attrs=standby")
	must(t, err)
	defer ann.Close(t.Context())
	if _, err := ask(ann, `SELECT * FROM later`); codeOf(err) != "42501" {
		t.Errorf("a role reads a table that it has no right to: %v", err)
	}

	replica.await(`SELECT data_as_of > now() - interval '1 minute' FROM hologres.hg_dynamic_table_status`, "t")
	replica.want(`SELECT role, is_self, lag < interval '1 minute', failing FROM tarn.replication`, "replica|t|t|f writer|f||f")
	if _, metrics := replica.get("/metrics"); !strings.Contains(metrics, "tarn_replica_lag_milliseconds") {
		t.Error("the metrics lack the lag")
	}

	// What the writer knows of a table's health reaches the replica, which reads no topic itself.
	s.produce("events", `{"n":"not a number"}`)
	eventually(t, "the replica says that the source has stopped", func() bool {
		_, metrics := replica.get("/metrics")
		return strings.Contains(metrics, `tarn_table_failing{schema="public",table="events"} 1`)
	})
}

func TestReplicaBuildsItsOwnIndexes(t *testing.T) {
	s := newSite(t)
	writer, replica := s.start(ship, hurry), s.start(follow, hurry)
	writer.run(`CREATE TABLE t (id int PRIMARY KEY, kind int, body text, v vector(2));
		INSERT INTO t SELECT i, i %% 10, 'word' || i, ARRAY[i, 0]::vector FROM generate_series(1, 2000) i;
		CREATE INDEX ON t (kind); CREATE INDEX ON t USING bitmap (kind); CREATE INDEX ON t USING fulltext (body);
		CREATE INDEX ON t USING hnsw (v vector_l2_ops); DELETE FROM t WHERE id = 501`)
	replica.run(`REFRESH TABLE t`)
	replica.await(`SELECT count(*), bool_and(progress = '100.00%' AND built_rows > 0) FROM hg_show_build_index_progress('t') WHERE index_name <> 't_pkey'`, "4|t")
	replica.want(`SELECT id FROM t ORDER BY v <-> '[500.9, 0]' LIMIT 2`, "500 502")
	replica.want(`SELECT id FROM t WHERE text_search(body, 'word77 word501') > 0`, "77")
	replica.want(`SELECT count(*) FROM t WHERE kind = 1`, "199")
	if len(files(replica.config.DataDir, "*.index")) == 0 || len(files(s.shared, "*.index")) > 0 {
		t.Error("the replica should have index files, and the shared location none")
	}
}

// Each step moves an amount between two rows and counts itself, so the count says what every state must be.
func TestReplicaShowsOnlyTheWritersStatesInOrder(t *testing.T) {
	const rows, steps = 400, 150
	s := newSite(t)
	writer := s.start(ship, hurry)
	writer.run(`CREATE TABLE t (id int PRIMARY KEY, n int8, pad text); CREATE TABLE steps (n int); INSERT INTO steps VALUES (0);
		INSERT INTO t SELECT i, 0, md5(i::text) FROM generate_series(0, %d) i`, rows-1)
	writer.run(`CREATE DYNAMIC TABLE sums WITH (freshness = '0 seconds') AS SELECT id %% 7 AS g, sum(n * id) AS n FROM t GROUP BY 1`)
	replica := s.start(follow, hurry)
	random, sums, seen := rand.New(rand.NewPCG(1, 2)), []int{0}, 0
	check := func() {
		t.Helper()
		var step, sum, viewed, count int
		_, err := fmt.Sscanf(replica.run(`SELECT (SELECT n FROM steps), sum(n * id), (SELECT sum(n) FROM sums), count(*) FROM t`), "%d|%d|%d|%d", &step, &sum, &viewed, &count)
		must(t, err)
		if step < seen || sum != sums[step] || viewed != sum || count != rows {
			t.Fatalf("after step %d the replica shows step %d with %d rows and the sums %d and %d, want %d", seen, step, count, sum, viewed, sums[step])
		}
		seen = step
	}
	for step := range steps {
		low := random.IntN(rows)
		high := min(low+random.IntN(rows/4), rows-1)
		writer.run(`UPDATE t SET n = n + %d WHERE id BETWEEN %d AND %d; UPDATE steps SET n = n + 1`, step, low, high)
		sums = append(sums, sums[step]+step*(low+high)*(high-low+1)/2)
		switch step {
		case 30:
			must(t, replica.restart())
		case 50:
			writer.run(`VACUUM`)
		case 70:
			must(t, writer.restart())
		case 90:
			replica.stop()
		case 120:
			must(t, replica.restart())
		}
		if replica.Daemon != nil {
			check()
		}
	}
	replica.run(`REFRESH TABLE t`)
	if check(); seen != steps {
		t.Fatalf("REFRESH left the replica at step %d of %d", seen, steps)
	}
	replica = s.start(follow)
	check()

	eventually(t, "the shared location has only the writer's files and two checkpoints", func() bool {
		return len(files(s.shared, "*.segment")) == len(files(writer.config.DataDir, "*.segment")) && len(files(filepath.Join(s.shared, "checkpoints"), "*")) <= 2
	})
	if start := s.broker.PartitionInfo(topic, 0).LogStartOffset; start == 0 {
		t.Error("the topic was never trimmed")
	}
}

func TestLeaseKeepsFilesUntilItExpires(t *testing.T) {
	s := newSite(t)
	cold := t.TempDir()
	writer, replica := s.start(ship, hurry), s.start(follow, hurry)
	writer.run(`CREATE TABLESPACE far LOCATION '%s'`, cold)
	writer.run(`CREATE TABLE t (id int, pad text) TABLESPACE far; INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 1000) i`)
	writer.run(`VACUUM t`)
	replica.run(`REFRESH TABLE t`)
	objects := files(cold, "*.segment")
	if len(objects) == 0 {
		t.Fatal("the table is not in its tablespace")
	}
	replica.run(`BEGIN; SELECT 1 FROM t LIMIT 0`)
	writer.run(`DROP TABLE t`)
	dropped := writer.run(`SELECT last_commit FROM tarn.replication WHERE is_self`)
	writer.await(`SELECT count(*) FROM tarn.replication WHERE last_commit >= `+dropped+` AND (kept_commit >= `+dropped+`) = is_self`, "2")
	time.Sleep(10 * writer.config.Sharing.CheckpointInterval)
	replica.want(`SELECT count(DISTINCT pad) FROM t`, "1000")
	if _, err := os.Stat(objects[0]); err != nil {
		t.Fatal(err)
	}

	// A replica that dies leaves its lease behind.
	lease := files(filepath.Join(s.shared, "leases"), "[^.]*")[0]
	content, err := os.ReadFile(lease)
	must(t, err)
	must(t, os.WriteFile(lease+"-dead", content, 0o600))
	replica.run(`COMMIT`)
	eventually(t, "the lease and the files are gone", func() bool {
		return len(files(cold, "*.segment"))+len(files(s.shared, "*.segment"))+len(files(s.shared, "*-dead")) == 0
	})
}

func TestOnlySegmentFilesAreReadableWithoutTheKey(t *testing.T) {
	s := newSite(t)
	writer := s.start(ship, func(c *daemon.Config) { c.Sharing.CheckpointInterval = 30 * time.Millisecond })
	// The second row makes a record too large for a message, though each table's rows ride in it.
	writer.run(`CREATE ROLE ann PASSWORD 'x'; CREATE TABLE a (s text); CREATE TABLE b (s text);
		INSERT INTO a VALUES (repeat('classified', 40000)); INSERT INTO b VALUES (repeat('classified', 40000))`)
	stored := files(s.shared, "[^.]*")
	if len(files(filepath.Join(s.shared, "records"), "*")) == 0 {
		t.Error("a large record did not go by reference")
	}
	writer.run(`INSERT INTO a VALUES ('classified'); CREATE ROLE bob PASSWORD 'y'`)
	s.start(follow).want(`SELECT sum(length(s)) FROM (TABLE a UNION ALL TABLE b) rows`, "800010")

	var all []byte
	for _, path := range append(stored, files(s.shared, "[^.]*")...) {
		content, _ := os.ReadFile(path) // It may have been cleared away.
		all = append(all, content...)
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(s.broker.ListenAddrs()...), kgo.ConsumeTopics(topic))
	must(t, err)
	defer client.Close()
	client.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { all = append(all, r.Value...) })
	if bytes.Contains(all, []byte("classified")) || bytes.Contains(all, []byte("SCRAM")) {
		t.Error("rows or password hashes are in the clear")
	}
	otherKey := func(c *daemon.Config) { c.Sharing.Key = "some other long key" }
	s.newNode().wantRefusal("another key", follow, otherKey)
	s.newNode().wantRefusal("another key", ship, otherKey)
	writer.run(`INSERT INTO a VALUES ('not fenced')`)
}
