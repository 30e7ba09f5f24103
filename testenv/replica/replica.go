// Package replica replays a topic of Debezium events as a strict consumer would, to check a sink.
package replica

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/tarndb/tarn/testenv"
)

const patience = time.Minute

// Replica is a multiset of rows that hold integers and text. It fails its test on an event that does not follow from
// those before it, which is how a repeated or a missing one shows.
type Replica struct {
	t      testing.TB
	client *kgo.Client
	rows   map[string]int
	// byKey has the row of each key, and commits the latest commit of each partition.
	byKey   map[string]string
	commits map[int32]uint64
	// Log has "key op" for each event so far, with the op "-" for a tombstone.
	Log []string
}

// New starts reading what is committed to a topic.
func New(t testing.TB, brokers []string, topic string) *Replica {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.MetadataMinAge(50*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond))
	testenv.Require(t, err)
	t.Cleanup(client.Close)
	return &Replica{t: t, client: client, rows: map[string]int{}, byKey: map[string]string{}, commits: map[int32]uint64{}}
}

// Reach reads events until the replica has exactly the rows of a query.
func (r *Replica) Reach(conn *pgx.Conn, query string) {
	r.t.Helper()
	result, err := conn.Query(r.t.Context(), query)
	testenv.Require(r.t, err)
	rows, err := pgx.CollectRows(result, pgx.RowToMap)
	testenv.Require(r.t, err)
	want := map[string]int{}
	for _, row := range rows {
		want[r.canonical(row)]++
	}
	r.ReadUntil(func() bool { return maps.Equal(r.rows, want) })
}

// ReadUntil reads events until a condition holds.
func (r *Replica) ReadUntil(done func() bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	for !done() {
		if ctx.Err() != nil {
			r.t.Fatalf("the topic never got there; after %d events it has %.1000s", len(r.Log), fmt.Sprint(r.rows))
		}
		r.client.PollFetches(ctx).EachRecord(r.apply)
	}
}

func (r *Replica) canonical(row map[string]any) string {
	if row == nil {
		return ""
	}
	text, err := json.Marshal(row)
	testenv.Require(r.t, err)
	return string(text)
}

func (r *Replica) apply(record *kgo.Record) {
	key := string(record.Key)
	event := struct {
		Before, After map[string]any
		Op            string
		Source        struct{ Commit uint64 }
	}{Op: "-"}
	if record.Value != nil {
		testenv.Require(r.t, json.Unmarshal(record.Value, &event))
	}
	before, after := r.canonical(event.Before), r.canonical(event.After)
	switch {
	case r.byKey[key] != before && key != "", before != "" && r.rows[before] == 0:
		r.t.Fatalf("offset %d: %s %s does not follow %q", record.Offset, key, record.Value, r.byKey[key])
	case record.Value != nil && (before == after || event.Source.Commit < r.commits[record.Partition]):
		r.t.Fatalf("offset %d: %s changes nothing, or is out of order", record.Offset, record.Value)
	}
	r.rows[before]--
	r.rows[after]++
	if delete(r.rows, ""); r.rows[before] == 0 {
		delete(r.rows, before)
	}
	r.byKey[key], r.commits[record.Partition] = after, max(event.Source.Commit, r.commits[record.Partition])
	r.Log = append(r.Log, key+" "+event.Op)
}
