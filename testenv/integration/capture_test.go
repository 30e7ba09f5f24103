//go:build integration

package integration

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/kafka"
)

// capture has Debezium follow a database into the topics database.public.table, and returns once it has taken its
// snapshot and is streaming.
func capture(t *testing.T, database string, settings map[string]string) {
	t.Helper()
	server, connect := use(t, sharedPostgres), use(t, sharedConnect)
	testenv.Require(t, connect.Capture(t.Context(), kafka.Capture{Name: database, Port: server.Port, Database: database, Settings: settings}))
	testenv.Require(t, connect.Await(t.Context(), "Debezium", func(context.Context) error {
		if psql(t, server.URL(database), `SELECT count(*) FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid
			WHERE database = current_database() AND state = 'streaming'`) != "1" {
			return errors.New("it is not streaming")
		}
		return nil
	}))
}

// awaitMarker waits until each partition of a topic has a record with marker in it, at its end or still to come.
func awaitMarker(t *testing.T, topic, marker string) {
	t.Helper()
	broker := use(t, sharedBroker)
	ends, err := broker.Admin.ListEndOffsets(t.Context(), topic)
	testenv.Require(t, err)
	consumer, err := broker.Client(kgo.ConsumeTopics(topic), kgo.ConsumeStartOffset(kgo.NewOffset().AtEnd().Relative(-1)))
	testenv.Require(t, err)
	defer consumer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for waiting := ends[topic]; len(waiting) > 0; {
		if ctx.Err() != nil {
			t.Fatalf("%d partitions of %s never had a record with %q", len(waiting), topic, marker)
		}
		for record := range consumer.PollFetches(ctx).RecordsAll() {
			if bytes.Contains(record.Value, []byte(marker)) {
				delete(waiting, record.Partition)
			}
		}
	}
}
