//go:build integration

package clients

import (
	"os/exec"
	"testing"

	"github.com/tarndb/tarn/testenv"
)

func requirePgvector(t *testing.T) {
	t.Helper()
	server, err := oracle()
	testenv.Require(t, err)
	testenv.Require(t, server.HasLibrary(t.Context(), "vector"))
}

func TestPgvectorForPython(t *testing.T) {
	requirePgvector(t)
	comparePython(t, "testdata/use_pgvector.py")
}

func TestPgvectorForGo(t *testing.T) {
	requirePgvector(t)
	compare(t, func(url string) string {
		return output(t, exec.CommandContext(t.Context(), "go", "run", "-C", "testdata/pgvector-go", ".", url))
	})
}
