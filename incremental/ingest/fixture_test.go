package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/daemon/script"
	"github.com/tarndb/tarn/testenv/embedded"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a daemon and a broker that outlives its restarts.
type fixture struct {
	*testing.T
	broker   *kfake.Cluster
	producer *kgo.Client
	admin    *kadm.Client
	server   *embedded.Server
	conn     *pgconn.PgConn
	notices  strings.Builder
}

func newFixture(t *testing.T, options ...kfake.Opt) *fixture {
	f := &fixture{T: t}
	f.startBroker(options...)
	f.producer = f.client()
	f.admin = kadm.NewClient(f.producer)
	f.server = embedded.New(t, func(c *daemon.Config) {
		c.EmbeddedKafka, c.Brokers, c.Logger = "", f.broker.ListenAddrs(), zap.NewNop()
	})
	f.connect()
	return f
}

func (f *fixture) startBroker(options ...kfake.Opt) {
	var err error
	f.broker, err = kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1)}, options...)...)
	f.must(err)
	f.Cleanup(f.broker.Close)
}

func (f *fixture) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(f.broker.ListenAddrs()...), kgo.AllowAutoTopicCreation(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.MetadataMinAge(10*time.Millisecond))...)
	f.must(err)
	f.Cleanup(client.Close)
	return client
}

func (f *fixture) connect() {
	conn, err := script.Connect(f.Context(), f.server.URL(), func(n *pgconn.Notice) { fmt.Fprintf(&f.notices, "%s: %s\n", n.Severity, n.Message) })
	f.must(err)
	f.Cleanup(func() { _ = conn.Close(context.Background()) })
	f.conn = conn
}

func (f *fixture) restart() {
	f.server.Restart(f.T)
	f.connect()
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// run runs statements up to the first error, and returns what they say: notices, rows and that error.
func (f *fixture) run(sql string) string {
	ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
	defer cancel()
	out := &f.notices
	out.Reset()
	statements := script.NewReader(strings.NewReader(sql))
	for statement, err := statements.Next(); err == nil; statement, err = statements.Next() {
		result, err := statement.Run(ctx, f.conn, out)
		if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
			if fmt.Fprintf(out, "ERROR %s: %s\n", failure.Code, failure.Message); failure.Hint != "" {
				fmt.Fprintf(out, "HINT: %s\n", failure.Hint)
			}
			break
		}
		f.must(err)
		for _, row := range result.Rows {
			values := make([]string, len(row))
			for i, value := range row {
				if values[i] = string(value); value == nil {
					values[i] = "NULL"
				}
			}
			fmt.Fprintln(out, strings.Join(values, "|"))
		}
	}
	return out.String()
}

// expect checks that statements say exactly the given lines.
func (f *fixture) expect(sql string, lines ...string) {
	f.Helper()
	if got, want := strings.TrimSpace(f.run(sql)), strings.Join(lines, "\n"); got != want {
		f.Fatalf("%s\ngot:\n%s\nwant:\n%s", sql, got, want)
	}
}

// expectError checks that statements end in an error that has each of the parts.
func (f *fixture) expectError(sql string, parts ...string) {
	f.Helper()
	_, got, _ := strings.Cut(f.run(sql), "ERROR")
	for _, part := range parts {
		if !strings.Contains(got, part) {
			f.Fatalf("%s\ngot error %q, which lacks %q", sql, got, part)
		}
	}
}

func (f *fixture) send(records ...*kgo.Record) {
	f.Helper()
	f.must(f.producer.ProduceSync(f.Context(), records...).FirstErr())
}

func (f *fixture) createTopic(name string, partitions int32) {
	f.Helper()
	_, err := f.admin.CreateTopic(f.Context(), partitions, 1, nil, name)
	f.must(err)
}

// cutTopic does what retention would to the first partition.
func (f *fixture) cutTopic(name string, offset int64) {
	f.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(name, 0, offset, -1)
	responses, err := f.admin.DeleteRecords(f.Context(), offsets)
	f.must(errors.Join(err, responses.Error()))
}

// creates returns Debezium events that create the rows (id, id) for ids from lo up to hi.
func creates(topic string, partition int32, lo, hi int) (records []*kgo.Record) {
	for id := lo; id < hi; id++ {
		records = append(records, &kgo.Record{
			Topic: topic, Partition: partition, Key: fmt.Appendf(nil, `{"id":%d}`, id),
			Value: fmt.Appendf(nil, `{"before":null,"after":{"id":%d,"v":%[1]d},"op":"c"}`, id),
		})
	}
	return records
}
