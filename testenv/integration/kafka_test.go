//go:build integration

package integration

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/kafka"
	"github.com/tarndb/tarn/testenv/tarn"
)

// numbers is a one-partition topic of Debezium events that each create a numbered row, and a tarn to read it.
type numbers struct {
	t      *testing.T
	topic  string
	broker *kafka.Broker
	tarn   *tarn.Server
}

const summary = "REFRESH TABLE numbers; SELECT count(*), min(id), max(id) FROM numbers"

func newNumbers(t *testing.T) numbers {
	t.Helper()
	broker := use(t, sharedBroker)
	testenv.Require(t, broker.CreateTopic(t.Context(), t.Name(), 1, nil))
	return numbers{t, t.Name(), broker, tarn.New(t, "--brokers", broker.Address)}
}

func (n numbers) createTable(options string) string {
	return fmt.Sprintf("CREATE TABLE numbers (id integer PRIMARY KEY) WITH (topic = '%s', format = 'debezium'%s);", n.topic, options)
}

func (n numbers) producer(options ...kgo.Opt) *kgo.Client {
	n.t.Helper()
	producer, err := n.broker.Client(append(options, kgo.DefaultProduceTopic(n.topic))...)
	testenv.Require(n.t, err)
	n.t.Cleanup(producer.Close)
	return producer
}

// send creates the rows from first up to, and without, end. Rows below 100 are dated two days back, for expire.
func (n numbers) send(producer *kgo.Client, first, end int) {
	n.t.Helper()
	var records []*kgo.Record
	for id := first; id < end; id++ {
		record := kgo.KeyStringRecord(fmt.Sprintf(`{"id":%d}`, id), fmt.Sprintf(`{"op":"c","before":null,"after":{"id":%d}}`, id))
		if id < 100 {
			record.Timestamp = time.Now().Add(-48 * time.Hour)
		}
		records = append(records, record)
	}
	testenv.Require(n.t, producer.ProduceSync(n.t.Context(), records...).FirstErr())
}

func (n numbers) restart() {
	n.t.Helper()
	testenv.Require(n.t, n.tarn.Restart(n.t.Context(), "--brokers", n.broker.Address))
}

// await waits until one of the broker's offsets for the topic is as wanted.
func (n numbers) await(list func(context.Context, ...string) (kadm.ListedOffsets, error), want int64) {
	n.t.Helper()
	testenv.Require(n.t, n.broker.Await(n.t.Context(), n.topic, func(ctx context.Context) error {
		offsets, err := list(ctx, n.topic)
		if got, _ := offsets.Lookup(n.topic, 0); err == nil && got.Offset != want {
			return fmt.Errorf("the offset is %d, not %d", got.Offset, want)
		}
		return err
	}))
}

func TestOnlyCommittedTransactionsAreVisible(t *testing.T) {
	n := newNumbers(t)
	psql(t, n.tarn.URL(), n.createTable(""))
	producer := n.producer(kgo.TransactionalID(n.topic))
	visible, end := "0|NULL|NULL", int64(0)
	for i, step := range []struct {
		outcome kgo.TransactionEndTry
		want    string
	}{{kgo.TryAbort, "0|NULL|NULL"}, {kgo.TryCommit, "10|10|19"}, {kgo.TryAbort, "10|10|19"}, {kgo.TryCommit, "20|10|39"}} {
		testenv.Require(t, producer.BeginTransaction())
		n.send(producer, 10*i, 10*i+10)
		wantRows(t, n.tarn.URL(), summary, visible)
		if i == 2 {
			n.restart()
		}
		testenv.Require(t, producer.EndTransaction(t.Context(), step.outcome))
		// The partition now ends in a marker, which the broker writes after it has answered the producer.
		end += 11
		n.await(n.broker.Admin.ListCommittedOffsets, end)
		wantRows(t, n.tarn.URL(), summary, step.want)
		visible = step.want
	}
}

// expire waits until the broker's own retention has removed all that the topic holds, up to the given offset.
func (n numbers) expire(end int64) {
	n.t.Helper()
	day := "86400000"
	_, err := n.broker.Admin.AlterTopicConfigs(n.t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: &day}}, n.topic)
	testenv.Require(n.t, err)
	n.await(n.broker.Admin.ListStartOffsets, end)
}

func TestACutLogNeedsAnExplicitStart(t *testing.T) {
	n := newNumbers(t)
	producer := n.producer()
	n.send(producer, 0, 100)
	n.expire(100)
	n.send(producer, 100, 120)
	wantError(t, n.tarn.URL(), n.createTable(""), n.topic, "start")
	wantRows(t, n.tarn.URL(), n.createTable(", start = 'earliest'")+summary, "20|100|119")
}

func TestRetentionPassingATableStopsIt(t *testing.T) {
	n := newNumbers(t)
	producer := n.producer()
	n.send(producer, 0, 50)
	wantRows(t, n.tarn.URL(), n.createTable("")+summary, "50|0|49")
	n.tarn.Stop()
	if code := n.tarn.ExitCode(); code != 0 {
		t.Errorf("SIGTERM ended tarn with status %d", code)
	}
	n.send(producer, 50, 100)
	n.expire(100)
	n.send(producer, 100, 120)
	n.restart()
	wantError(t, n.tarn.URL(), "REFRESH TABLE numbers", n.topic, "partition 0 offset 50")
	wantRows(t, n.tarn.URL(), "SELECT count(*), max(id) FROM numbers", "50|49")
}

func TestARecreatedTopicStopsItsTable(t *testing.T) {
	n := newNumbers(t)
	n.send(n.producer(), 0, 10)
	wantRows(t, n.tarn.URL(), n.createTable("")+summary, "10|0|9")
	n.tarn.Kill()
	_, err := n.broker.Admin.DeleteTopic(t.Context(), n.topic)
	testenv.Require(t, err)
	testenv.Require(t, n.broker.CreateTopic(t.Context(), n.topic, 1, nil))
	n.send(n.producer(), 100, 130)
	n.restart()
	wantError(t, n.tarn.URL(), "REFRESH TABLE numbers", n.topic)
	wantRows(t, n.tarn.URL(), "SELECT count(*), max(id) FROM numbers", "10|9")
}
