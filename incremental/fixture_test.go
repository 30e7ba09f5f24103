package incremental_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// another returns a second connection to the same daemon.
func (db *database) another(t *testing.T) *database {
	return &database{db.server, db.server.Connect(t)}
}

// listening returns another connection, and the notices and warnings that it has had.
func (db *database) listening(t *testing.T) (*database, *strings.Builder) {
	config, err := pgx.ParseConfig(db.server.URL())
	if err != nil {
		t.Fatal(err)
	}
	notices := new(strings.Builder)
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { fmt.Fprintln(notices, n.Severity, n.Message) }
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return &database{db.server, conn}, notices
}

// expect requires some rows of a statement, or a SQLSTATE.
func (db *database) expect(t *testing.T, sql, want string) {
	t.Helper()
	if got, err := db.try(t, sql); got != want {
		t.Fatalf("%s\n got %s (%v)\nwant %s", sql, got, err, want)
	}
}

// await is expect for what must come about by itself.
func (db *database) await(t *testing.T, sql, want string) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if got, _ := db.try(t, sql); got == want {
			return
		}
	}
	db.expect(t, sql, want)
}

// repeat runs a statement again and again on a connection of its own, until stop or the end of the test. Unless want
// is empty, that is what each run must give.
func (db *database) repeat(t *testing.T, sql, want string) (stop func()) {
	other, stopped := db.another(t), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			if got, err := other.tryWithin(context.Background(), sql); err != nil || want != "" && got != want {
				t.Errorf("%s\n got %s (%v)\nwant %s", sql, got, err, want)
				return
			}
			select {
			case <-stopped:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopped)
		running.Wait()
	})
	t.Cleanup(stop)
	return stop
}

// background starts a statement on a connection of its own, and delivers its rows or SQLSTATE.
func (db *database) background(t *testing.T, sql string) <-chan string {
	other, result := db.another(t), make(chan string, 1)
	go func() {
		got, _ := other.tryWithin(t.Context(), sql)
		result <- got
	}()
	return result
}
