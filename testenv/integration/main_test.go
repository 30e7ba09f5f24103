//go:build integration

package integration

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/kafka"
	"github.com/tarndb/tarn/testenv/postgres"
)

// The tests share one of each server, started by the first test that needs it.
var (
	sharedPostgres = shared(func(ctx context.Context) (*postgres.Server, error) { return postgres.Start(ctx, "fsync=off") })
	sharedBroker   = shared(kafka.Start)
	sharedConnect  = shared(func(ctx context.Context) (*kafka.Connect, error) {
		broker, err := sharedBroker()
		if err != nil {
			return nil, err
		}
		return kafka.StartConnect(ctx, broker)
	})
	started []interface{ Close() }
)

func shared[T interface{ Close() }](start func(context.Context) (T, error)) func() (T, error) {
	return sync.OnceValues(func() (T, error) {
		server, err := start(context.Background())
		if err == nil {
			started = append(started, server)
		}
		return server, err
	})
}

func TestMain(m *testing.M) {
	code := m.Run()
	for _, server := range started {
		server.Close()
	}
	os.Exit(code)
}

func use[T any](t *testing.T, server func() (T, error)) T {
	t.Helper()
	running, err := server()
	testenv.Require(t, err)
	return running
}

// newDatabase makes a database in the shared PostgreSQL and returns its URL.
func newDatabase(t *testing.T, name string) string {
	t.Helper()
	server := use(t, sharedPostgres)
	testenv.Require(t, server.Exec(t.Context(), postgres.User, "CREATE DATABASE "+name))
	return server.URL(name)
}

// psql runs a script through the real psql and returns what it prints, less the last newline.
func psql(t *testing.T, url, script string) string {
	t.Helper()
	output, err := postgres.Psql(t.Context(), url, script)
	testenv.Require(t, err)
	return strings.TrimSuffix(output, "\n")
}

// wantRows checks what psql prints for a script, and reports the first line that differs.
func wantRows(t *testing.T, url, script, want string) {
	t.Helper()
	got := psql(t, url, script)
	if got == want {
		return
	}
	gotLines, wantLines := append(strings.Split(got, "\n"), "(no more rows)"), append(strings.Split(want, "\n"), "(no more rows)")
	at := 0
	for gotLines[at] == wantLines[at] {
		at++
	}
	t.Errorf("%s\nrow %d is %.1000s\n    want %.1000s", script, at+1, gotLines[at], wantLines[at])
}

// wantError checks that a script fails with an error that has each of the given phrases.
func wantError(t *testing.T, url, script string, phrases ...string) {
	t.Helper()
	_, err := postgres.Psql(t.Context(), url, script)
	if err == nil {
		t.Fatalf("%s succeeded", script)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: the error lacks %q: %v", script, phrase, err)
		}
	}
}
