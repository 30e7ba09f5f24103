// Package embedded runs a daemon, with its embedded broker, inside a test.
package embedded

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/tarndb/tarn/daemon"
)

const freePort = "127.0.0.1:0"

// Server is a daemon that lasts as long as its test.
type Server struct {
	*daemon.Daemon
	config daemon.Config
}

// New starts a daemon on a new data directory and free ports, after adjust has had its say.
func New(t testing.TB, adjust ...func(*daemon.Config)) *Server {
	t.Helper()
	s := &Server{config: daemon.DefaultConfig()}
	s.config.DataDir, s.config.Logger = t.TempDir(), zaptest.NewLogger(t, zaptest.Level(zap.WarnLevel))
	s.config.Listen, s.config.HTTP, s.config.EmbeddedKafka = freePort, freePort, freePort
	for _, change := range adjust {
		change(&s.config)
	}
	s.open(t)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// Connect starts a daemon and connects to it.
func Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	return New(t).Connect(t)
}

// Connect opens a connection that is closed when the test ends.
func (s *Server) Connect(t testing.TB) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.URL())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Restart stops the daemon and starts another on the same data. Its addresses may differ.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	check(t, s.Close())
	s.open(t)
}

// Produce sends record values, with no keys, to a topic of the daemon's brokers, making the topic if need be.
func (s *Server) Produce(t testing.TB, topic string, values ...string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Brokers()...), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation())
	check(t, err)
	defer client.Close()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = kgo.StringRecord(value)
	}
	check(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

func (s *Server) open(t testing.TB) {
	t.Helper()
	d, err := daemon.Open(t.Context(), s.config)
	check(t, err)
	s.Daemon = d
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
