package ingest_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A table with no key shows any record that is applied twice.
const (
	createT = `CREATE TABLE t (id int, v int) WITH (topic = 't', format = 'debezium')`
	countT  = `REFRESH TABLE t; SELECT count(*), min(id), max(id) FROM t`
)

func TestOnlyCommittedRecordsAreApplied(t *testing.T) {
	f := newFixture(t, kfake.SeedTopics(1, "t"))
	f.expect(createT)
	one, other := f.client(kgo.TransactionalID("one")), f.client(kgo.TransactionalID("other"))
	begin := func(producer *kgo.Client, lo, hi int) {
		f.must(producer.BeginTransaction())
		f.must(producer.ProduceSync(t.Context(), creates("t", 0, lo, hi)...).FirstErr())
	}
	begin(one, 0, 2)
	begin(other, 100, 103)
	f.must(one.EndTransaction(t.Context(), kgo.TryCommit))
	f.expect(countT, "2|0|1")
	f.must(other.EndTransaction(t.Context(), kgo.TryAbort))
	begin(other, 2, 4)
	f.must(other.EndTransaction(t.Context(), kgo.TryCommit))
	f.expect(countT, "4|0|3")
	begin(one, 200, 201)
	f.must(one.EndTransaction(t.Context(), kgo.TryAbort))
	f.expect(countT, "4|0|3")

	response, err := http.Get("http://" + f.server.HTTPAddress() + "/metrics")
	f.must(err)
	defer response.Body.Close()
	if metrics, _ := io.ReadAll(response.Body); !strings.Contains(string(metrics), `tarn_source_lag_offsets{schema="public",table="t",topic="t"} 0`+"\n") {
		t.Errorf("there is lag after a marker:\n%s", metrics)
	}
	f.expect(`DROP TABLE t;`+createT+`;`+countT, "4|0|3")
}

func TestEveryCodecIsRead(t *testing.T) {
	f := newFixture(t)
	for i, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		f.must(f.client(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), creates("t", 0, i*5000, (i+1)*5000)...).FirstErr())
	}
	f.expect(createT+";"+countT, "25000|0|24999")
}

func TestRetentionIsNeverPassedOverInSilence(t *testing.T) {
	f := newFixture(t)
	f.send(creates("t", 0, 0, 50)...)
	f.expect(createT+";"+countT, "50|0|49")
	f.must(f.server.Close())
	f.send(creates("t", 0, 50, 150)...)
	f.cutTopic("t", 100)
	f.restart()

	f.expectError(`REFRESH TABLE t`, "XX001", "data loss", "partition 0 offset 50")
	f.expect(`ALTER TABLE t SET (start = 'earliest');`+countT, "100|0|149")
	f.expectError(`DROP TABLE t;`+createT, "partial", "offset 100", "start")
	f.expectError(strings.Replace(createT, "'debezium'", "'debezium', start = '0:99'", 1), "partial")
	f.expect(strings.Replace(createT, "'debezium'", "'debezium', start = 'earliest'", 1)+";"+countT, "50|100|149")
	f.expect(`CREATE TABLE events (op text) WITH (topic = 't', format = 'json'); REFRESH TABLE events; SELECT count(*) FROM events`,
		`NOTICE: topic "t" is read from the earliest records that retention has kept`, "50")
}

func TestStartIsSettledWhenTheTableIsMade(t *testing.T) {
	f := newFixture(t)
	records := creates("t", 0, 0, 10)
	for i, record := range records {
		record.Timestamp = time.Date(2024, 1, 1+i, 0, 0, 0, 0, time.UTC)
	}
	f.send(records...)
	starts := []struct{ start, want string }{{"latest", "10"}, {"0:7", "7"}, {"3", "3"}, {"2024-01-04 12:00", "4"}, {"2025-01-01", "10"}}
	for i, c := range starts {
		f.expect(fmt.Sprintf(`CREATE TABLE t%d (id int) WITH (topic = 't', format = 'debezium', start = '%s')`, i, c.start))
	}
	f.must(f.server.Close())
	f.send(creates("t", 0, 10, 11)...)
	f.restart()
	for i, c := range starts {
		f.expect(fmt.Sprintf(`REFRESH TABLE t%d; SELECT min(id) FROM t%[1]d`, i), c.want)
	}
}

func TestTopicAndPartitionsMayComeLater(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(3))
	f.expect(createT+";"+countT, `NOTICE: topic "t" does not exist yet`, "0|NULL|NULL")
	f.createTopic("t", 2)
	f.send(append(creates("t", 0, 0, 5), creates("t", 1, 5, 10)...)...)
	f.expect(countT, "10|0|9")
	_, err := f.admin.CreatePartitions(t.Context(), 3, "t")
	f.must(err)
	f.must(f.client().ProduceSync(t.Context(), append(creates("t", 4, 10, 15), creates("t", 0, 15, 20)...)...).FirstErr())
	f.expect(countT, "20|0|19")
}

func TestKeyThatMovesToANewPartitionKeepsItsOrder(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(2))
	f.send(creates("t", 0, 0, 1)...)
	f.expect(`CREATE TABLE t (id int PRIMARY KEY, v int) WITH (topic = 't', format = 'debezium'); REFRESH TABLE t`)
	f.must(f.server.Close())
	f.send(creates("t", 0, 1, 20000)...)
	_, err := f.admin.CreatePartitions(t.Context(), 1, "t")
	f.must(err)
	f.must(f.broker.MoveTopicPartition("t", 1, 1-f.broker.LeaderFor("t", 0)))
	f.must(f.client().ProduceSync(t.Context(), parseRecord("t", 1, `{"after":{"id":19999,"v":-1},"op":"u"}`)).FirstErr())
	f.restart()
	f.expect(`REFRESH TABLE t; SELECT v FROM t WHERE id = 19999`, "-1")
}

func TestANewPartitionStillWaitsAfterARestart(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(2))
	f.send(creates("t", 0, 0, 1)...)
	f.expect(`CREATE TABLE t (id int PRIMARY KEY, v int) WITH (topic = 't', format = 'debezium'); REFRESH TABLE t`)
	f.must(f.server.Close())
	f.send(parseRecord("t", 0, `{"after":{"id":1,"v":0},"op":"c"}`), parseRecord("t", 0, `bad`))
	f.send(parseRecord("t", 0, `{"after":{"id":1,"v":1},"op":"u"}`))
	_, err := f.admin.CreatePartitions(t.Context(), 1, "t")
	f.must(err)
	f.must(f.client().ProduceSync(t.Context(), parseRecord("t", 1, `{"after":{"id":1,"v":2},"op":"u"}`)).FirstErr())
	f.restart()
	f.expectError(`REFRESH TABLE t`, "partition 0 offset 2")
	f.must(f.server.Close())
	f.must(f.broker.MoveTopicPartition("t", 1, 1-f.broker.LeaderFor("t", 0)))
	f.broker.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.FetchRequest).Topics[0].Partitions[0].Partition == 0 {
			f.broker.SleepControl(func() { time.Sleep(100 * time.Millisecond) })
		}
		return nil, nil, false
	})
	f.restart()
	f.expect(`ALTER TABLE t SKIP PARTITION 0 OFFSET 2; REFRESH TABLE t; SELECT v FROM t WHERE id = 1`, "2")
}

func TestABatchThatDecompressesPastTheLimitStopsItsTable(t *testing.T) {
	f := newFixture(t)
	f.send(creates("t", 0, 0, 2)...)
	f.must(f.client(kgo.WithCompressor(claimsGigabyte{})).ProduceSync(t.Context(), parseRecord("t", 0, strings.Repeat(" ", 100))).FirstErr())
	f.send(creates("t", 0, 2, 3)...)
	f.expectError(createT+";"+countT, "54000", "offset 2", "256 MiB", "start = '0:3'")
	f.expect("ALTER TABLE t SET (start = '0:3');"+countT, "3|0|2")
}

// claimsGigabyte gives the start of a Snappy block, which is its length.
type claimsGigabyte struct{}

func (claimsGigabyte) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return binary.AppendUvarint(nil, 1<<30), kgo.CodecSnappy
}

func TestChangesOfLeaderAndRestartsLoseAndRepeatNothing(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(3), kfake.SeedTopics(4, "t"))
	f.expect(createT)
	for round := range 12 {
		f.send(creates("t", int32(round%4), round*3000, (round+1)*3000)...)
		switch round % 3 {
		case 0:
			f.broker.ShufflePartitionLeaders()
		case 1:
			f.restart()
		case 2:
			f.expect(`ALTER TABLE t SET (time_unit = 'us')`)
		}
	}
	f.expect(countT, "36000|0|35999")
}

func TestQueriesGoOnThroughABrokerOutage(t *testing.T) {
	dir := kfake.DataDir(t.TempDir())
	f := newFixture(t, dir)
	f.send(creates("t", 0, 0, 5)...)
	f.expect(createT+";"+countT, "5|0|4")
	address := f.broker.ListenAddrs()[0]
	f.broker.Close()
	f.restart()
	f.expect(`SELECT count(*) FROM t`, "5")
	f.startBroker(dir, kfake.ListenFn(func(network, _ string) (net.Listener, error) { return net.Listen(network, address) }))
	f.send(creates("t", 0, 5, 10)...)
	f.expect(countT, "10|0|9")
}

func TestRecreatedTopicStopsTheTable(t *testing.T) {
	f := newFixture(t)
	f.send(creates("t", 0, 0, 5)...)
	f.expect(createT+";"+countT, "5|0|4")
	_, err := f.admin.DeleteTopic(t.Context(), "t")
	f.must(err)
	f.expectError(`REFRESH TABLE t`, "no longer exists")
	f.createTopic("t", 1)
	f.must(f.client().ProduceSync(t.Context(), creates("t", 0, 100, 110)...).FirstErr())
	f.expectError(`REFRESH TABLE t`, "XX001", "deleted and made again")
	f.restart()
	f.expectError(`REFRESH TABLE t`, "XX001", "deleted and made again")
	if got := f.run(`SELECT count(*) FROM t`); !strings.HasSuffix("\n"+got, "\n5\n") {
		t.Errorf("the table reads as %q", got)
	}
}

func TestLogCutBackByANewLeaderStopsTheTable(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(2))
	f.send(creates("t", 0, 0, 5)...)
	f.expect(createT+";"+countT, "5|0|4")
	f.must(f.server.Close())
	f.must(f.broker.MoveTopicPartition("t", 0, 1-f.broker.LeaderFor("t", 0)))
	f.send(creates("t", 0, 5, 10)...)
	f.broker.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 3}}}}
		return response, nil, true
	})
	f.restart()
	f.expectError(`REFRESH TABLE t`, "XX001", "data loss", "cut back to 3")
}

func TestCompactedTopicGivesTheLatestRows(t *testing.T) {
	f := newFixture(t)
	_, err := f.admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": kadm.StringPtr("compact")}, "t")
	f.must(err)
	for range 3 {
		f.send(creates("t", 0, 0, 10)...)
	}
	f.send(parseRecord("t", 0, `{"id":9} =>`))
	f.send(creates("t", 0, 0, 1)...)
	f.broker.Compact()
	f.expect(`CREATE TABLE t (id int PRIMARY KEY, v int) WITH (topic = 't', format = 'debezium');`+countT, "9|0|8")
}

func TestDeleteThatCompactionHidesIsNeverPassedOverInSilence(t *testing.T) {
	for name, c := range map[string]struct{ retention, key, failure string }{
		"kept tombstone":         {"86400000", "id", ""},
		"expired tombstone":      {"0", "id", "compaction may have removed deletes from partition 0 after offset 3"},
		"tombstone of other key": {"86400000", "v", "compaction has left only the tombstone"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			_, err := f.admin.CreateTopic(t.Context(), 1, 1, map[string]*string{"cleanup.policy": new("compact"), "delete.retention.ms": &c.retention}, "t")
			f.must(err)
			create := `CREATE TABLE t (id int, v int, PRIMARY KEY (` + c.key + `)) WITH (topic = 't', format = 'debezium');`
			f.send(creates("t", 0, 0, 3)...)
			f.expect(create+countT, "3|0|2")
			f.must(f.server.Close())
			f.send(parseRecord("t", 0, `{"id":2} => {"before":{"id":2,"v":2},"after":null,"op":"d"}`))
			f.send(parseRecord("t", 0, `{"id":2} =>`))
			f.send(creates("t", 0, 3, 4)...)
			time.Sleep(5 * time.Millisecond) // The broker ages tombstones in milliseconds.
			f.broker.Compact()
			f.restart()
			if c.failure != "" {
				f.expectError(`REFRESH TABLE t`, c.failure, "RESYNC")
				f.expect(`DROP TABLE t;` + create)
			}
			f.expect(countT, "3|0|3")
		})
	}
}

func TestChangeEventsAreNotReadAsEmptyRows(t *testing.T) {
	f := newFixture(t)
	f.send(creates("t", 0, 0, 2)...)
	f.expectError(`CREATE TABLE t (id int PRIMARY KEY, v int) WITH (topic = 't', format = 'json'); REFRESH TABLE t`, "offset 0", "format to 'debezium'")
	f.expect(`ALTER TABLE t SET (format = 'debezium');`+countT, "2|0|1")
}
