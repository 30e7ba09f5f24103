//go:build integration

package query_test

import (
	"path"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/transcript"
)

func TestScriptsHoldPostgreSQLsAnswers(t *testing.T) {
	server := postgres.New(t)
	transcript.CheckOracle(t, "testdata/p*/*.txt", func(t *testing.T) string {
		database := path.Base(t.Name())
		if err := server.Exec(t.Context(), postgres.User, `CREATE DATABASE "`+database+`"`); err != nil {
			t.Fatal(err)
		}
		return server.URL(database)
	})
}

func TestVectorScriptHoldsTheAnswersOfPostgreSQLWithPgvector(t *testing.T) {
	server := postgres.New(t)
	testenv.Require(t, server.HasLibrary(t.Context(), "vector"))
	transcript.CheckOracle(t, "testdata/vector/*.txt", func(*testing.T) string { return server.URL(postgres.User) })
}
