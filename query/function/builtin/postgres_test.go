//go:build integration

package builtin_test

import (
	"flag"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/testenv/postgres"
)

var record = flag.Bool("record", false, "write PostgreSQL's answers into testdata")

func TestRecordedAnswersArePostgreSQLs(t *testing.T) {
	conn, err := pgconn.Connect(t.Context(), postgres.New(t).URL(postgres.User))
	if err != nil {
		t.Fatal(err)
	}
	checkCases(t, conn, *record)
}
