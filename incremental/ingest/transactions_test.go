package ingest_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/testenv/registry"
)

// source makes the records that Debezium sends for the transactions of a PostgreSQL, in the order of its log.
type source struct {
	log                     []*kgo.Record
	id, lsn, previousCommit int
	counts                  map[string]int
}

func (s *source) boundary(status, counts string) {
	s.log = append(s.log, &kgo.Record{
		Topic: "db.transaction",
		Value: fmt.Appendf(nil, `{"status":%q,"id":"%d:%d","data_collections":%s,"ts_ms":%d}`, status, s.id, s.lsn, counts, 1_700_000_000_000+s.previousCommit),
	})
}

// begin gives transactions ids that are out of the order of their commits, and changes that precede earlier commits.
func (s *source) begin() {
	s.id, s.lsn, s.counts = (s.id+7919)%100_003, max(s.previousCommit-50, 1), map[string]int{}
	s.boundary("BEGIN", "null")
}

// change returns the record, which is in partition 0.
func (s *source) change(table, op, row string) *kgo.Record {
	s.lsn++
	s.counts[table]++
	before, after := "null", row
	if op == "d" {
		before, after = after, before
	}
	s.log = append(s.log, &kgo.Record{Topic: "db.public." + table, Value: fmt.Appendf(nil,
		`{"before":%s,"after":%s,"source":{"sequence":"[\"%d\",\"%d\"]","schema":"public","table":%q},"transaction":{"id":"%d:%[4]d","data_collection_order":%[7]d},"op":%q}`,
		before, after, s.previousCommit, s.lsn, table, s.id, s.counts[table], op)})
	return s.log[len(s.log)-1]
}

func (s *source) end() {
	var counts []string
	for table, n := range s.counts {
		counts = append(counts, fmt.Sprintf(`{"data_collection":"public.%s","event_count":%d}`, table, n))
	}
	s.lsn = max(s.lsn, s.previousCommit) + 100
	s.boundary("END", "["+strings.Join(counts, ",")+"]")
	s.previousCommit = s.lsn
}

// pair makes a transaction that inserts a row into a and into b, and returns its four records.
func (s *source) pair(id, v int) []*kgo.Record {
	s.begin()
	for _, table := range []string{"a", "b"} {
		s.change(table, "c", fmt.Sprintf(`{"id":%d,"v":%d}`, id, v))
	}
	s.end()
	return s.log[len(s.log)-4:]
}

// resend sends copies, since a client keeps a record.
func (f *fixture) resend(records ...*kgo.Record) {
	f.Helper()
	copies := make([]*kgo.Record, len(records))
	for i, r := range records {
		copies[i] = &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value}
	}
	f.send(copies...)
}

func (f *fixture) createMembers(columns, options string, tables ...string) {
	f.Helper()
	for _, table := range tables {
		got := f.run(fmt.Sprintf("CREATE TABLE %s (%s) WITH (topic = 'db.public.%[1]s', format = 'debezium', transaction_topic = 'db.transaction'%[3]s)", table, columns, options))
		if strings.Contains(got, "ERROR") {
			f.Fatal(got)
		}
	}
}

// await waits until statements say exactly the given lines.
func (f *fixture) await(sql string, lines ...string) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); strings.TrimSpace(f.run(sql)) != strings.Join(lines, "\n") && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	f.expect(sql, lines...)
}

const (
	keyedPair = "id int PRIMARY KEY, v int"
	bothSums  = "SELECT (SELECT sum(v) FROM a), (SELECT sum(v) FROM b)"
)

// bank makes transfers, each of which adds one amount to some accounts, to a teller and to the history. It returns the
// total after each number of them.
func bank(random *rand.Rand, transfers int) (s *source, totals []int) {
	s, totals = new(source), []int{0}
	balances := map[string]map[int]int{"accounts": {}, "tellers": {}}
	add := func(table string, id, amount, partitions int) {
		key := fmt.Appendf(nil, `{"id":%d}`, id)
		if balances[table][id] += amount; random.IntN(5) == 0 {
			deleted := s.change(table, "d", string(key))
			deleted.Key, deleted.Partition = key, int32(id%partitions)
			s.log = append(s.log, &kgo.Record{Topic: deleted.Topic, Partition: deleted.Partition, Key: key})
		}
		record := s.change(table, "u", fmt.Sprintf(`{"id":%d,"v":%d}`, id, balances[table][id]))
		record.Key, record.Partition = key, int32(id%partitions)
	}
	for range transfers {
		s.begin()
		total := 0
		for range 1 + random.IntN(3) {
			amount := 1 + random.IntN(100)
			add("accounts", random.IntN(20), amount, 3)
			s.change("history", "c", fmt.Sprintf(`{"id":%d,"v":%d}`, len(totals), amount))
			total += amount
		}
		add("tellers", random.IntN(3), total, 1)
		s.change("unfollowed", "c", `{"id":1}`)
		s.end()
		totals = append(totals, totals[len(totals)-1]+total)
	}
	return s, totals
}

// deliver sends a log as a connector that keeps being killed does: partitions go at their own pace, each loses what it
// had not sent, and the next run starts somewhere before the first record that was lost.
func deliver(random *rand.Rand, log []*kgo.Record, send func([]*kgo.Record)) {
	for from := 0; from < len(log); {
		end := min(from+1+random.IntN(len(log)/4), len(log))
		queues := make([][]int, 0, 8)
		index, routed := map[string]int{}, map[int]*kgo.Record{}
		for i := from; i < end; i++ {
			r := *log[i]
			if strings.HasSuffix(r.Topic, "history") {
				r.Partition = int32(random.IntN(2))
			}
			name := fmt.Sprint(r.Topic, r.Partition)
			if _, known := index[name]; !known {
				index[name], queues = len(queues), append(queues, nil)
			}
			queues[index[name]], routed[i] = append(queues[index[name]], i), &r
		}
		lost := end
		for len(queues) > 0 {
			q := random.IntN(len(queues))
			n := min(1+random.IntN(60), len(queues[q]))
			var batch []*kgo.Record
			for _, i := range queues[q][:n] {
				batch = append(batch, routed[i])
			}
			send(batch)
			if queues[q] = queues[q][n:]; len(queues[q]) > 0 && len(queues[q]) < 20 && random.IntN(3) == 0 {
				lost, queues[q] = min(lost, queues[q][0]), nil
			}
			queues = slices.DeleteFunc(queues, func(q []int) bool { return len(q) == 0 })
		}
		if from = max(from, lost-random.IntN(100)); lost == len(log) && random.IntN(2) == 0 {
			return
		}
	}
}

func TestEveryQuerySeesAPrefixOfTheSourcesTransactions(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f, random := newFixture(t), rand.New(rand.NewPCG(seed, 7))
			f.createTopic("db.public.accounts", 3)
			f.createTopic("db.public.history", 2)
			f.createMembers(keyedPair, "", "accounts", "tellers")
			f.createMembers("id int, v int", "", "history")
			f.expect("CREATE DYNAMIC TABLE total WITH (freshness = '0 seconds') AS SELECT coalesce(sum(v), 0) AS v FROM accounts")
			s, totals := bank(random, 200)
			seen := 0
			check := func() {
				got := f.run(`SELECT coalesce(max(id), 0), coalesce(sum(v), 0), (SELECT coalesce(sum(v), 0) FROM accounts),
					(SELECT coalesce(sum(v), 0) FROM tellers), (SELECT v FROM total) FROM history`)
				var n int
				_, _ = fmt.Sscanf(got, "%d|", &n)
				if want := fmt.Sprintf("%d|%d|%[2]d|%[2]d|%[2]d\n", n, totals[n]); got != want || n < seen {
					t.Fatalf("after %d transactions were seen, a query gave %s, want %s", seen, got, want)
				}
				seen = n
			}
			deliver(random, s.log, func(batch []*kgo.Record) {
				if f.send(batch...); random.IntN(60) == 0 {
					f.restart()
				}
				check()
			})
			f.expect("REFRESH TABLE accounts; REFRESH TABLE tellers; REFRESH TABLE history; SELECT DISTINCT status, lag FROM tarn.sources", "running|0")
			if check(); seen != len(totals)-1 {
				t.Errorf("%d transactions arrived, want %d", seen, len(totals)-1)
			}
		})
	}
}

func TestIncompleteTransactionStallsWithItsCause(t *testing.T) {
	t.Parallel()
	f, s := newFixture(t), new(source)
	f.createMembers(keyedPair, "", "a", "b")
	f.resend(s.pair(1, 1)...)
	second := s.pair(2, 10)
	f.resend(second[0], second[1], second[3])
	f.resend(s.pair(3, 100)...)
	f.expectError("REFRESH TABLE a", "55000", "transaction 15838:203 is incomplete: db.public.b has 0 of its 1 events for b", "ALTER TABLE b SKIP TRANSACTION '15838:203'")
	f.expect(bothSums+"; SELECT DISTINCT status FROM tarn.sources", "1|1", "stalled")
	f.expect("ALTER TABLE b SKIP TRANSACTION '15838:203'; REFRESH TABLE a; "+bothSums, "111|101")
}

func TestTransactionWhoseEndIsLostComesWithTheNext(t *testing.T) {
	f, s := newFixture(t), new(source)
	f.createMembers(keyedPair, "", "a", "b")
	f.resend(s.pair(1, 1)...)
	f.resend(s.pair(2, 10)[:3]...)
	s.begin()
	s.change("a", "c", `{"id":3,"v":0}`)
	s.end()
	f.resend(s.log[8:]...)
	f.expect("REFRESH TABLE a; "+bothSums, "11|11")
}

func TestLargeTransactionIsWholeAndWaitsInKafka(t *testing.T) {
	f, s := newFixture(t), new(source)
	f.createTopic("db.public.a", 2)
	f.createMembers(keyedPair, "", "a", "b")
	s.pair(0, 1)
	s.begin()
	s.change("b", "t", "null")
	const rows = 60_000
	for id := range rows {
		s.change("a", "c", fmt.Sprintf(`{"id":%d,"v":1}`, id)).Partition = int32(id / 1000 % 2)
	}
	last := s.change("b", "c", fmt.Sprintf(`{"id":7,"v":%d}`, rows))
	s.end()
	f.resend(slices.DeleteFunc(slices.Clone(s.log), func(r *kgo.Record) bool { return r == last })...)
	f.await(bothSums, "1|1")
	f.restart()
	f.await("SELECT lag FROM tarn.sources WHERE table_name = 'a'", fmt.Sprint(rows))
	f.expect(bothSums, "1|1")
	f.resend(last)
	f.expect("REFRESH TABLE a; "+bothSums, "60000|60000")
}

func TestTableAddedLaterLoadsItsSnapshotAndJoins(t *testing.T) {
	f, s := newFixture(t), new(source)
	f.createMembers(keyedPair, "", "a")
	for _, table := range []string{"a", "b"} {
		f.send(&kgo.Record{Topic: "db.public." + table, Value: []byte(`{"after":{"id":0,"v":5},"op":"r","transaction":null}`)})
	}
	for id := 1; id <= 3; id++ {
		f.resend(s.pair(id, 10)...)
	}
	f.resend(s.log[2:]...)
	f.expect("REFRESH TABLE a; SELECT sum(v) FROM a", "35")
	f.createMembers("id int, v int", "", "b")
	f.expect("CREATE TABLE tail (id int PRIMARY KEY, v int) WITH (topic = 'db.public.b', format = 'debezium', transaction_topic = 'db.transaction', start = 'latest')")
	f.expect("REFRESH TABLE b; "+bothSums, "35|35")
	f.expect("ALTER TABLE a RESYNC; REFRESH TABLE a; "+bothSums, "35|35")
	f.resend(s.pair(4, 100)...)
	f.expect("REFRESH TABLE a; "+bothSums+"; SELECT * FROM tail", "135|135", "4|100")
}

func TestBadRecordHoldsBackItsWholeTransaction(t *testing.T) {
	f, s := newFixture(t), new(source)
	f.createMembers(keyedPair, "", "a")
	f.createMembers(keyedPair+" CHECK (v > 0)", "", "b")
	for id, v := range []int{1, -2, 10, -20, 100} {
		f.resend(s.pair(id, v)...)
	}
	f.expectError("REFRESH TABLE b", "23514", "db.public.b partition 0 offset 1")
	f.expectError("REFRESH TABLE a", "a waits for b")
	f.expect("SELECT sum(v) FROM a", "1")
	f.expectError("ALTER TABLE b SKIP OFFSET 1; REFRESH TABLE b", "partition 0 offset 3")
	f.expect("ALTER TABLE b SET (on_error = 'dead_letter'); REFRESH TABLE b; "+bothSums+"; SELECT kafka_offset, sqlstate FROM b$dead_letters", "89|111", "3|23514")
}

func TestTableThatNoEndCountsStops(t *testing.T) {
	f, s := newFixture(t), new(source)
	f.createTopic("renamed", 1)
	f.expect("CREATE TABLE a (id int, v int) WITH (topic = 'renamed', format = 'debezium', transaction_topic = 'db.transaction')")
	records := s.pair(1, 1)
	records[1].Topic = "renamed"
	f.resend(records...)
	f.expectError("REFRESH TABLE a", "counts no events", "source_table")
	f.createTopic("wide", 2)
	f.expectError("CREATE TABLE b (id int) WITH (topic = 'renamed', format = 'debezium', transaction_topic = 'wide')", "several partitions")
}

func TestPublishedTransactionsSpanTables(t *testing.T) {
	f := newFixture(t)
	for _, table := range []string{"a", "b"} {
		f.run(fmt.Sprintf("CREATE TABLE %s (id bigint PRIMARY KEY, body bytea) WITH (topic = '%[1]s', format = 'tarn', transaction_topic = 'commits')", table))
	}
	const counts = "SELECT (SELECT count(*) FROM a) - (SELECT count(*) FROM b)"
	publish := func(ctx context.Context, p *changelog.Publisher, lo int64, bodySize int) error {
		return p.PublishTransaction(ctx, "commits", map[string]changelog.Commit{
			"a": {changelog.Upsert(rows(lo, lo+100, bodySize))}, "b": {changelog.Upsert(rows(lo, lo+100, 1))},
		})
	}
	first, second := f.publisher(), f.publisher()
	for i, bodySize := range []int{1, 30_000, 1} {
		f.must(publish(t.Context(), first, int64(100*i), bodySize))
		f.expect(counts, "0")
	}
	f.must(publish(t.Context(), second, 300, 1))
	if publish(t.Context(), first, 400, 1) == nil {
		t.Error("a publisher went on after another had taken over")
	}
	f.must(publish(t.Context(), first, 500, 1))
	f.must(first.Publish(t.Context(), "a", changelog.Commit{changelog.Delete(rows(0, 1, 1))}))
	f.expect("REFRESH TABLE a; SELECT count(*) FROM b; "+counts, "500", "-1")
}

func TestEventsThatARestartedConnectorCountsAfreshAreKept(t *testing.T) {
	f, s := newFixture(t), new(source)
	s.begin()
	s.change("a", "c", `{"id":1,"v":1}`)
	s.change("a", "c", `{"id":2,"v":10}`)
	clear(s.counts)
	s.boundary("BEGIN", "null")
	s.change("a", "c", `{"id":3,"v":100}`)
	s.end()
	f.resend(append(s.log, s.log...)...)
	f.createMembers("id int, v int", "", "a")
	f.expect("REFRESH TABLE a; SELECT sum(v) FROM a", "111")
}

func TestSourceWhoseLogWentBackStopsItsTables(t *testing.T) {
	f, s := newFixture(t), &source{previousCommit: 1000}
	f.createMembers(keyedPair, "", "a")
	f.resend(s.pair(1, 1)...)
	f.sendValues("db.transaction", `{"status":"END","id":"5:500","data_collections":[],"ts_ms":1800000000000}`)
	f.expectError("REFRESH TABLE a", "XX001", "earlier in the source's log", "RESYNC")
}

func TestTransactionTopicMayBeInAvro(t *testing.T) {
	const boundary = `{"type":"record","name":"Value","fields":[{"name":"status","type":"string"},{"name":"id","type":"string"},
		{"name":"data_collections","type":["null",{"type":"array","items":{"type":"record","name":"Count","fields":[
			{"name":"data_collection","type":"string"},{"name":"event_count","type":"long"}]}}]},{"name":"ts_ms","type":"long"}]}`
	var schemas registry.Registry
	server := httptest.NewServer(&schemas)
	defer server.Close()
	f, records := newFixture(t), new(source).pair(1, 1)
	f.createMembers(keyedPair, ", schema_registry = '"+server.URL+"'", "a", "b")
	counts := []any{map[string]any{"data_collection": "public.a", "event_count": 1}, map[string]any{"data_collection": "public.b", "event_count": 1}}
	records[0].Value = f.encode(schemas.Add(boundary), boundary, map[string]any{"status": "BEGIN", "id": "7919:1", "data_collections": nil, "ts_ms": 1})
	records[3].Value = f.encode(schemas.Add(boundary), boundary, map[string]any{"status": "END", "id": "7919:103", "data_collections": counts, "ts_ms": 1})
	f.resend(records...)
	f.expect("REFRESH TABLE a; "+bothSums, "1|1")
}

func TestSnapshotTakenAgainReplacesRowsWithNoKey(t *testing.T) {
	f, s := newFixture(t), new(source)
	f.createMembers("id int, v int", "", "a", "b")
	for _, mark := range []string{"first", "true", "first", "true", "last"} {
		for _, table := range []string{"a", "b"} {
			f.send(&kgo.Record{Topic: "db.public." + table, Value: []byte(`{"after":{"id":0,"v":1},"source":{"snapshot":"` + mark + `"},"op":"r"}`)})
		}
	}
	f.resend(s.pair(1, 10)...)
	f.expect("REFRESH TABLE a; REFRESH TABLE b; "+bothSums, "13|13")
}

// The older partition has more than its allowance, and the first transaction needs an event of the new one.
func TestTransactionsSpanAPartitionThatWasAddedMeanwhile(t *testing.T) {
	const events = 6000
	f, s := newFixture(t), new(source)
	f.createMembers(keyedPair, "", "a", "b")
	f.resend(s.pair(0, 0)...)
	f.expect("REFRESH TABLE a; "+bothSums, "0|0")
	f.must(f.server.Close())
	_, err := f.admin.CreatePartitions(t.Context(), 1, "db.public.a")
	f.must(err)
	f.producer, s.log = f.client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(100_000)), nil
	s.begin()
	s.change("a", "c", `{"id":-1,"v":1}`).Partition = 1
	for id := range events {
		s.change("a", "c", fmt.Sprintf(`{"id":%d,"v":1,"other":%q}`, id+1, strings.Repeat("x", 600)))
	}
	s.end()
	f.resend(s.log...)
	f.restart()
	f.expect("REFRESH TABLE a; "+bothSums, fmt.Sprint(events+1, "|0"))
}
