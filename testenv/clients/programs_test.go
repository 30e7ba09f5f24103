//go:build integration

package clients

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/tarn"
)

func TestPsqlDescribesAndCopies(t *testing.T) {
	compare(t, func(url string) string {
		cmd := postgres.Command(t.Context(), "psql", "--no-psqlrc", "--echo-all", "--set=ON_ERROR_STOP=1", "--dbname", url)
		cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(read(t, "testdata/psql.sql"))
		return output(t, cmd)
	})
}

func TestCatalogQueriesOfOtherDrivers(t *testing.T) {
	compare(t, func(url string) string { return psql(t, url, read(t, "testdata/drivers.sql")) })
}

func TestPsycopg(t *testing.T) { comparePython(t, "testdata/use_psycopg.py") }

func TestSQLAlchemyReflectsAndPandasLoads(t *testing.T) {
	comparePython(t, "testdata/use_sqlalchemy.py")
}

func comparePython(t *testing.T, script string) {
	t.Helper()
	bin, err := testenv.Python(t.Context(), read(t, "testdata/requirements.txt"))
	testenv.Require(t, err)
	compare(t, func(url string) string {
		return output(t, exec.CommandContext(t.Context(), filepath.Join(bin, "python"), script, url))
	})
}

func TestJDBC(t *testing.T) {
	jars, err := testenv.Jars(t.Context(), read(t, "testdata/pom.xml"))
	testenv.Require(t, err)
	compare(t, func(address string) string {
		return output(t, exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-Duser.timezone=UTC", "-cp", jars,
			"testdata/UseJdbc.java", "jdbc:postgresql://"+parse(t, address).Host+"/"+tarn.Database, tarn.User, tarn.Password))
	})
}

func TestNodePostgres(t *testing.T) {
	modules, err := testenv.NodeModules(t.Context(), read(t, "testdata/package.json"))
	testenv.Require(t, err)
	compare(t, func(url string) string {
		cmd := exec.CommandContext(t.Context(), "node", "testdata/use_pg.js", url)
		cmd.Env = append(os.Environ(), "NODE_PATH="+modules, "TZ=UTC")
		return output(t, cmd)
	})
}

func TestPostgresFDWImportsPushesDownAndWrites(t *testing.T) {
	const local = "federation"
	compare(t, func(address string) string {
		remote := parse(t, address)
		recreate(t, started, local)
		printed := psql(t, started.URL(local), fmt.Sprintf("\\set host %s\n\\set port %s\n\\set password %s\n%s",
			remote.Hostname(), remote.Port(), tarn.Password, read(t, "testdata/fdw.sql")))
		if !regexp.MustCompile(`Remote SQL: .*sum\(.* LEFT JOIN .* GROUP BY`).MatchString(printed) {
			t.Errorf("the join and its aggregate were not sent to the server:\n%s", printed)
		}
		return printed
	})
}

func parse(t *testing.T, address string) *url.URL {
	t.Helper()
	parsed, err := url.Parse(address)
	testenv.Require(t, err)
	return parsed
}
