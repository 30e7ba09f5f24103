//go:build integration

package sqltest

import (
	"bytes"
	"flag"
	"os"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv/postgres"
)

var record = flag.Bool("record", false, "write PostgreSQL's answers into the scripts")

func TestPostgreSQLGivesTheRecordedAnswers(t *testing.T) {
	server := postgres.New(t)
	for _, path := range scripts(t) {
		name := scriptName(path)
		t.Run(name, func(t *testing.T) {
			if err := server.Exec(t.Context(), postgres.User, `CREATE DATABASE "`+name+`"`); err != nil {
				t.Fatal(err)
			}
			conn, err := pgconn.Connect(t.Context(), server.URL(name))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close(t.Context())
			steps := run(t, conn, path)
			if *record {
				writeScript(t, path, steps)
			}
			compare(t, path, steps)
		})
	}
}

func writeScript(t *testing.T, path string, steps []step) {
	var text bytes.Buffer
	for _, s := range steps {
		text.WriteString(s.preamble + s.sql + "\n")
		for _, line := range s.answer {
			text.WriteString("> " + line + "\n")
		}
	}
	if err := os.WriteFile(path, text.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}
