package query_test

import (
	"testing"

	"github.com/tarndb/tarn/testenv/embedded"
	"github.com/tarndb/tarn/testenv/transcript"
)

func startTarn(t *testing.T) string { return embedded.New(t).URL() }

func TestStatementsAnswerAsPostgreSQLDoes(t *testing.T) {
	transcript.Check(t, "testdata/postgres/*.txt", startTarn)
}

func TestMessagesAreAnsweredAsPostgreSQLDoes(t *testing.T) {
	transcript.Check(t, "testdata/protocol/*.txt", startTarn)
}

// The answers in these scripts are written by hand, from docs/statements.md.
func TestOwnStatementsAndRefusalsAreAsDocumented(t *testing.T) {
	transcript.Check(t, "testdata/own/*.txt", startTarn)
}

func TestVectorsAnswerAsPgvectorDoes(t *testing.T) {
	transcript.Check(t, "testdata/vector/*.txt", startTarn)
}
