package replication_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/twmb/franz-go/pkg/kfake"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"github.com/tarndb/tarn/daemon"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	topic    = "tarn.commits"
	patience = time.Minute
)

// site is a broker and a shared folder.
type site struct {
	t      *testing.T
	broker *kfake.Cluster
	shared string
	// down makes the broker hang up on every request, and deaf on the next answer.
	down, deaf atomic.Bool
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{t: t, shared: filepath.Join(t.TempDir(), "shared")}
	var err error
	s.broker, err = kfake.NewCluster(kfake.NumBrokers(1), kfake.ListenFn(func(network, address string) (net.Listener, error) {
		listener, err := net.Listen(network, address)
		return faultyListener{listener, s}, err
	}))
	must(t, err)
	t.Cleanup(s.broker.Close)
	return s
}

type faultyListener struct {
	net.Listener
	site *site
}

func (l faultyListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return faultyConn{conn, l.site}, err
}

type faultyConn struct {
	net.Conn
	site *site
}

func (c faultyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.site.down.Load() {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return n, err
}

func (c faultyConn) Write(p []byte) (int, error) {
	if c.site.deaf.Swap(false) {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	return c.Conn.Write(p)
}

// node is a data directory, and the daemon that last ran on it.
type node struct {
	*daemon.Daemon
	t      *testing.T
	config daemon.Config
	conn   *pgx.Conn
}

type setting func(*daemon.Config)

func ship(c *daemon.Config)   { c.Sharing.Ship, c.Sharing.Follow = true, false }
func follow(c *daemon.Config) { c.Sharing.Ship, c.Sharing.Follow = false, true }
func alone(c *daemon.Config)  { c.Sharing.Ship, c.Sharing.Follow = false, false }

// hurry makes a few rows meet files, merges, checkpoints and sweeps.
func hurry(c *daemon.Config) {
	c.Shrink, c.Sharing.CheckpointInterval, c.Sharing.Lease = 256, 30*time.Millisecond, time.Second
}

func (s *site) newNode() *node {
	n := &node{t: s.t, config: daemon.DefaultConfig()}
	c := &n.config
	c.DataDir, c.Listen, c.HTTP, c.Brokers = s.t.TempDir(), "127.0.0.1:0", "127.0.0.1:0", s.broker.ListenAddrs()
	c.Logger = zaptest.NewLogger(s.t, zaptest.Level(zap.WarnLevel))
	c.Sharing.Location, c.Sharing.Key = s.shared, "a key for the tests"
	s.t.Cleanup(n.stop)
	return n
}

func (s *site) start(settings ...setting) *node {
	s.t.Helper()
	n := s.newNode()
	must(s.t, n.restart(settings...))
	return n
}

func (n *node) restart(settings ...setting) (err error) {
	n.stop()
	for _, change := range settings {
		change(&n.config)
	}
	ctx, cancel := context.WithTimeout(n.t.Context(), patience)
	defer cancel()
	if n.Daemon, err = daemon.Open(ctx, n.config); err == nil {
		n.conn = n.connect()
	}
	return err
}

func (n *node) stop() {
	if n.Daemon != nil {
		must(n.t, n.Close())
		n.Daemon = nil
	}
}

func (n *node) connect() *pgx.Conn {
	conn, err := pgx.Connect(n.t.Context(), n.URL())
	must(n.t, err)
	n.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// ask runs some statements, and returns the rows of the last with bars between values and spaces between rows.
func ask(conn *pgx.Conn, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, " "), nil
}

func (n *node) run(format string, args ...any) string {
	n.t.Helper()
	sql := fmt.Sprintf(format, args...)
	rows, err := ask(n.conn, sql)
	if err != nil {
		n.t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

func (n *node) want(sql, want string) {
	n.t.Helper()
	if got := n.run("%s", sql); got != want {
		n.t.Fatalf("%s gives %q, want %q", sql, got, want)
	}
}

func (n *node) wantCode(sql, code string) {
	n.t.Helper()
	if _, err := ask(n.conn, sql); codeOf(err) != code {
		n.t.Fatalf("%s gives %v, want SQLSTATE %s", sql, err, code)
	}
}

func (n *node) await(sql, want string) {
	n.t.Helper()
	eventually(n.t, sql+" gives "+want, func() bool { return n.run("%s", sql) == want })
}

func (n *node) wantRefusal(phrase string, settings ...setting) {
	n.t.Helper()
	if err := n.restart(settings...); err == nil || !strings.Contains(err.Error(), phrase) {
		n.t.Fatalf("the start gives %v, want an error with %q", err, phrase)
	}
}

func (n *node) wantFailure(phrase string) {
	n.t.Helper()
	select {
	case err := <-n.Failed():
		if !strings.Contains(err.Error(), phrase) {
			n.t.Fatalf("the daemon fails with %v, want an error with %q", err, phrase)
		}
	case <-time.After(patience):
		n.t.Fatalf("the daemon goes on, and should fail with %q", phrase)
	}
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// files lists those beneath a folder whose names match a pattern.
func files(folder, pattern string) (paths []string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); err == nil && matches && !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}
