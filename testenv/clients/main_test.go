//go:build integration

package clients

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/tarn"
)

var (
	started *postgres.Server
	// oracle has a superuser with the name of tarn's, so that owners print alike.
	oracle = sync.OnceValues(func() (_ *postgres.Server, err error) {
		if started, err = postgres.Start(context.Background(), "fsync=off", "autovacuum=off"); err != nil {
			return nil, err
		}
		return started, started.Exec(context.Background(), postgres.User, "CREATE ROLE "+tarn.User+" SUPERUSER LOGIN")
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if started != nil {
		started.Close()
	}
	os.Exit(code)
}

// newDatabases returns the URLs of a new database in each server. Both hold testdata/schema.sql.
func newDatabases(t *testing.T) (inPostgres, inTarn string) {
	t.Helper()
	server, err := oracle()
	testenv.Require(t, err)
	recreate(t, server, tarn.Database)
	inPostgres = strings.Replace(server.URL(tarn.Database), "//"+postgres.User, "//"+tarn.User+":"+tarn.Password, 1)
	inTarn = tarn.New(t).URL()
	psql(t, inPostgres, "DROP SCHEMA public; CREATE SCHEMA public;")
	for _, url := range []string{inPostgres, inTarn} {
		psql(t, url, read(t, "testdata/schema.sql"))
	}
	return inPostgres, inTarn
}

func recreate(t *testing.T, server *postgres.Server, database string) {
	t.Helper()
	testenv.Require(t, server.Exec(t.Context(), postgres.User, "DROP DATABASE IF EXISTS "+database+" WITH (FORCE)"))
	testenv.Require(t, server.Exec(t.Context(), postgres.User, "CREATE DATABASE "+database+" OWNER "+tarn.User))
}

// compare runs a client against both servers, and wants the same from each.
func compare(t *testing.T, client func(url string) string) {
	t.Helper()
	inPostgres, inTarn := newDatabases(t)
	want, got := client(inPostgres), client(inTarn)
	if want == "" {
		t.Fatal("the client printed nothing")
	}
	if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("-PostgreSQL +tarn:\n%s", diff)
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	printed, err := testenv.Output(cmd)
	testenv.Require(t, err)
	return printed
}

func psql(t *testing.T, url, script string) string {
	t.Helper()
	printed, err := postgres.Psql(t.Context(), url, script)
	testenv.Require(t, err)
	return printed
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Require(t, err)
	return string(data)
}
