//go:build integration

package clients

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestPsycopgAndPsqlSubscribe(t *testing.T) {
	url := tarn.New(t).URL()
	bin, err := testenv.Python(t.Context(), read(t, "testdata/requirements.txt"))
	testenv.Require(t, err)
	got := output(t, exec.CommandContext(t.Context(), filepath.Join(bin, "python"), "testdata/subscribe.py", url))
	if want := strings.Repeat("1 1, 0 None, -1 1, 1 2, 0 None, dropped\n", 2); got != want {
		t.Errorf("psycopg printed\n%swant\n%s", got, want)
	}

	psql(t, url, "CREATE TABLE t AS SELECT 'x' AS a")
	printed, _ := postgres.Command(t.Context(), "psql", "--no-psqlrc", "--quiet", "--dbname", url,
		"-c", "SET statement_timeout = '1s'", "-c", "COPY (SUBSCRIBE t) TO STDOUT").CombinedOutput()
	if !regexp.MustCompile(`^\d+\t1\tx\n\d+\t0\t\\N\nERROR: .* statement timeout\n$`).Match(printed) {
		t.Errorf("psql printed\n%s", printed)
	}
}
