//go:build integration

package clients

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestADBCOverFlightSQL(t *testing.T) {
	port, err := testenv.FreePort()
	testenv.Require(t, err)
	tarn.New(t, "--flight", port.Address())
	bin, err := testenv.Python(t.Context(), read(t, "testdata/adbc.txt"))
	testenv.Require(t, err)
	if got := output(t, exec.CommandContext(t.Context(), filepath.Join(bin, "python"), "testdata/use_adbc.py", port.Address(), tarn.Password)); got != "ok\n" {
		t.Errorf("the client printed %q", got)
	}
}
