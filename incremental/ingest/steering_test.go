package ingest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog"
)

func (f *fixture) sendValues(topic string, values ...string) {
	f.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(value)})
	}
	f.send(records...)
}

func TestSkipPassesOverOneRecordAndNoOther(t *testing.T) {
	f := newFixture(t)
	f.sendValues("t", `{"v":1}`, `{"v":"x"}`, `{"v":2}`, `{"v":-1}`, `{"v":4}`)
	f.expectError("CREATE TABLE t (v int CONSTRAINT positive CHECK (v > 0)) WITH (topic = 't', format = 'json'); REFRESH TABLE t",
		"offset 1", "ALTER TABLE t RESUME", "SKIP PARTITION 0 OFFSET 1", "dead_letter")
	f.expect("SELECT status, sqlstate, offsets, end_offsets, lag FROM tarn.sources", "stopped|22P02|0:1|0:5|4")
	f.expectError("ALTER TABLE t RESUME; REFRESH TABLE t", "offset 1")
	f.expectError("ALTER TABLE t SKIP OFFSET 0", "already past")
	f.expectError("ALTER TABLE t SKIP PARTITION 0", "42601")
	f.expectError("ALTER TABLE t SKIP OFFSET 3; REFRESH TABLE t", "offset 1")
	f.expect("ALTER TABLE public.t SKIP PARTITION 0 OFFSET 1; REFRESH TABLE t; SELECT sum(v) FROM t", "7")
}

func TestDeadLettersKeepEachBadRecordOnce(t *testing.T) {
	f := newFixture(t)
	var values []string
	for i := range 3000 {
		values = append(values, []string{`{"id":%d,"v":1}`, `{"id":%d,"v":null}`, `%d is not JSON`, `{"id":%d,"v":-1}`, `{"id":%d,"v":2}`}[i%5])
		values[i] = fmt.Sprintf(values[i], i)
	}
	f.sendValues("t", values...)
	f.expect("CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL CHECK (v > 0)) WITH (topic = 't', format = 'json', on_error = 'dead_letter')")
	f.restart()
	f.expect(`REFRESH TABLE t; SELECT count(*), sum(v) FROM t; SELECT sqlstate, count(*), min(kafka_offset) FROM t$dead_letters GROUP BY 1 ORDER BY 3;
		SELECT source, record_key, convert_from(record_value, 'UTF8') FROM t$dead_letters WHERE kafka_offset = 2998`,
		"1200|1800", "23502|600|1", "22P02|600|2", "23514|600|3", `t|NULL|{"id":2998,"v":-1}`)
	f.expectError("ALTER TABLE t SET (on_error = 'ignore')", "22023", "stop and dead_letter")
}

func TestLargeCommitWithABadRowIsSetAsideWhole(t *testing.T) {
	f := newFixture(t)
	publisher := f.publisher()
	f.must(publisher.Publish(t.Context(), "t", changelog.Commit{changelog.Upsert(rows(0, 50, 30_000)), changelog.Upsert(rows(50, 100, 30_000))}))
	f.must(publisher.Publish(t.Context(), "t", changelog.Commit{changelog.Upsert(rows(100, 101, 1))}))
	f.expect(`CREATE TABLE t (id bigint CHECK (id <> 99), body bytea) WITH (topic = 't', format = 'tarn', on_error = 'dead_letter');
		REFRESH TABLE t; SELECT id FROM t; SELECT sqlstate FROM t$dead_letters`, "100", "23514")
}

func TestResyncSwapsInAFreshSnapshotAndKeepsDependents(t *testing.T) {
	f := newFixture(t)
	f.send(creates("t", 0, 0, 10)...)
	f.expect(`CREATE TABLE t (id int PRIMARY KEY, v int) WITH (topic = 't', format = 'debezium');
		CREATE DYNAMIC TABLE totals WITH (freshness = '0 seconds') AS SELECT count(*), min(v) FROM t;
		REFRESH TABLE totals; SELECT * FROM totals`, "10|0")
	f.send(creates("t", 0, 5, 12)...)
	f.expect("REFRESH TABLE t; BEGIN; ALTER TABLE t RESYNC WITH (start = '0:10'); SELECT count(*) FROM t; ROLLBACK; SELECT count(*) FROM t", "7", "12")

	// The table goes on following while the new rows are aside.
	f.expect("BEGIN; ALTER TABLE t RESYNC WITH (start = '0:10')")
	aside := f.conn
	f.connect()
	f.send(creates("t", 0, 20, 21)...)
	f.expect("REFRESH TABLE t; SELECT * FROM totals", "13|0")
	f.conn = aside
	f.expect("COMMIT; REFRESH TABLE t; SELECT * FROM totals", "8|5")

	_, err := f.admin.DeleteTopic(t.Context(), "t")
	f.must(err)
	f.producer.PurgeTopicsFromClient("t")
	f.send(creates("t", 0, 30, 33)...)
	f.expectError("REFRESH TABLE t", "made again", "RESYNC")
	f.expect("ALTER TABLE t RESYNC; REFRESH TABLE t; SELECT * FROM totals", "3|30")

	f.sendValues("other", `{"op":"c","after":{"id":1,"v":1}}`, "bad")
	f.expectError("ALTER TABLE t RESYNC WITH (topic = 'other')", "other partition 0 offset 1")
	f.expect("SELECT * FROM totals; ALTER TABLE t RESYNC WITH (topic = 'other', skip = '0:1'); SELECT * FROM totals", "3|30", "1|1")
	f.restart()
	f.expect("REFRESH TABLE t; SELECT * FROM t", "1|1")
}

func TestOffsetsShowInAConsumerGroup(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.send(creates("t", 0, 0, 7)...)
	f.expect(`CREATE TABLE t (id int) WITH (topic = 't', format = 'debezium');
		CREATE TABLE u (id int) WITH (topic = 't', format = 'debezium', consumer_group = 'mine')`)
	for _, group := range []string{strings.TrimSpace(f.run("SELECT consumer_group FROM tarn.sources WHERE table_name = 't'")), "mine"} {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
			offsets, _ := f.admin.FetchOffsets(t.Context(), group)
			if offset, _ := offsets.Lookup("t", 0); offset.At == 7 {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("group %s has %v", group, offsets)
			}
		}
	}
}

func TestHeartbeatsTellAQuietSourceFromADeadConnector(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.createTopic("t", 1)
	f.send(&kgo.Record{Topic: "beats", Value: []byte(`{"ts_ms":1}`), Timestamp: time.Now().Add(-time.Hour)})
	f.expect("CREATE TABLE t (id int) WITH (topic = 't', format = 'debezium', heartbeat_topic = 'beats', heartbeat_timeout = '10 minutes')")
	f.await("SELECT status, message ~ 'no heartbeat for 1h' FROM tarn.sources", "silent|t")
	f.sendValues("beats", `{"ts_ms":2}`)
	f.await("SELECT status, message, last_heartbeat > now() - interval '10 minutes' FROM tarn.sources", "running|NULL|t")
}
