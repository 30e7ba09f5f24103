//go:build integration

package integration

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/replica"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestSinksAreExactlyOnceUnderKills(t *testing.T) {
	broker := use(t, sharedBroker)
	for _, topic := range []string{"sink.sums", "sink.bag"} {
		testenv.Require(t, broker.CreateTopic(t.Context(), topic, 3, nil))
	}
	killSinks(t, 6, broker.Address, "--brokers", broker.Address)
}

// The embedded broker dies with tarn, and so with transactions open.
func TestSinksOnTheEmbeddedBrokerAreExactlyOnceUnderKills(t *testing.T) {
	port, err := testenv.FreePort()
	testenv.Require(t, err)
	killSinks(t, 2, port.Address(), "--embedded-kafka", port.Address())
}

// Kills seldom fall between a sink's record of a transaction and Kafka's, so each outcome is also brought about here.
func TestKafkaSaysHowATransactionInDoubtEnded(t *testing.T) {
	broker, ctx := use(t, sharedBroker), t.Context()
	open := func() *changelog.Outlet {
		outlet, err := changelog.OpenOutlet(ctx, changelog.Config{Brokers: []string{broker.Address}}, t.Name(), t.Name())
		testenv.Require(t, err)
		t.Cleanup(outlet.Close)
		return outlet
	}
	outlet := open()
	topic, err := outlet.Topic(ctx, true)
	testenv.Require(t, err)
	var receipt *changelog.Receipt
	for _, commit := range []bool{false, true, false, true} {
		testenv.Require(t, outlet.Send(ctx, 0, nil, []byte("change")))
		receipt, err = outlet.Prepare(ctx)
		if testenv.Require(t, err); commit {
			testenv.Require(t, outlet.Commit(ctx))
		}
		fenced := outlet
		if outlet = open(); !commit && fenced.Commit(ctx) == nil {
			t.Fatal("a fenced producer committed")
		}
		if committed, err := outlet.Committed(ctx, topic, *receipt); committed != commit || err != nil {
			t.Fatalf("committed is %t, want %t; error %v", committed, commit, err)
		}
	}
	_, err = broker.Admin.DeleteRecords(ctx, kadm.Offsets{t.Name(): {0: {Topic: t.Name(), At: -1}}})
	testenv.Require(t, err)
	if _, err := outlet.Committed(ctx, topic, *receipt); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("with the transaction gone from the topic, the error is %v", err)
	}
}

// killSinks kills tarn again and again while two sinks are busy, and then replays their topics.
func killSinks(t *testing.T, kills int, broker string, flags ...string) {
	server := tarn.New(t, flags...)
	conn := server.Connect(t)
	_, err := conn.Exec(t.Context(), `CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT i, 0 FROM generate_series(1, 2000) i;
		CREATE DYNAMIC TABLE sums WITH (freshness = '0 seconds', sink_topic = 'sink.sums') AS SELECT id % 97 AS g, sum(v) AS total FROM t GROUP BY 1;
		CREATE DYNAMIC TABLE bag WITH (freshness = '0 seconds', sink_topic = 'sink.bag') AS SELECT id % 500 AS g, v FROM t`)
	testenv.Require(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	for range kills {
		writer, written := server.Connect(t), make(chan struct{})
		go func() {
			defer close(written)
			for n, err := 0, error(nil); err == nil; n++ {
				_, err = writer.Exec(context.Background(), fmt.Sprintf("UPDATE t SET v = v + 1 WHERE id %% 41 = %d", n%41))
			}
		}()
		awaitPublishing(t, conn)
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		server.Kill()
		<-written
		testenv.Require(t, server.Restart(t.Context(), flags...))
		conn = server.Connect(t)
	}
	_, err = conn.Exec(t.Context(), "UPDATE t SET v = v + 1000000")
	testenv.Require(t, err)
	for _, table := range []string{"sums", "bag"} {
		r := replica.New(t, []string{broker}, "sink."+table)
		r.Reach(conn, "TABLE "+table)
		t.Logf("%s: %d events", table, len(r.Log))
	}
}

// awaitPublishing waits until both sinks have published something more.
func awaitPublishing(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	var start, least int64
	var failure *string
	testenv.Require(t, conn.QueryRow(t.Context(), "SELECT coalesce(max(published_commit), 0) FROM tarn.sinks").Scan(&start))
	for deadline := time.Now().Add(time.Minute); least <= start; time.Sleep(10 * time.Millisecond) {
		err := conn.QueryRow(t.Context(), "SELECT min(coalesce(published_commit, 0)), max(message) FROM tarn.sinks").Scan(&least, &failure)
		if testenv.Require(t, err); time.Now().After(deadline) {
			t.Fatalf("the sinks are stuck: %v", *cmp.Or(failure, new("no error")))
		}
	}
}
