//go:build integration

package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// dbtTables prints what two runs of the project in testdata/dbt leave.
const dbtTables = `SET search_path = analytics;
TABLE orders ORDER BY id; TABLE cities ORDER BY city; TABLE by_city ORDER BY city; TABLE overall;
TABLE appended ORDER BY id, total; TABLE replaced ORDER BY id; TABLE merged ORDER BY id;
SELECT id, total, dbt_valid_to IS NULL FROM history ORDER BY id, total;
SELECT relname FROM pg_class WHERE relnamespace = 'analytics'::regnamespace AND relkind <> 'i' ORDER BY 1;`

// The profile and the macro are the manual's. Its dynamic tables are plain tables in PostgreSQL.
func TestDbtBuildsTwiceAndDocuments(t *testing.T) {
	bin, err := testenv.Python(t.Context(), read(t, "testdata/dbt/requirements.txt"))
	testenv.Require(t, err)
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(read(t, "../../docs/dbt.md"))[1]
	}
	compare(t, func(url string) string {
		dir, fresh := t.TempDir(), "table"
		inTarn := strings.Contains(psql(t, url, "SELECT nspname FROM pg_namespace"), "hologres")
		if inTarn {
			fresh = "dynamic_table"
		}
		testenv.Require(t, os.CopyFS(dir, os.DirFS("testdata/dbt")))
		testenv.Require(t, os.Mkdir(filepath.Join(dir, "macros"), 0o700))
		testenv.Require(t, os.WriteFile(filepath.Join(dir, "macros", "dynamic_table.sql"), []byte(block("jinja")), 0o600))
		profile := strings.Replace(block("yaml"), "5439", parse(t, url).Port(), 1)
		testenv.Require(t, os.WriteFile(filepath.Join(dir, "profiles.yml"), []byte(profile), 0o600))
		dbt := func(day int, args ...string) {
			cmd := exec.CommandContext(t.Context(), filepath.Join(bin, "dbt"), append(args, fmt.Sprintf("--vars={day: %d}", day))...)
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "TARN_PASSWORD="+tarn.Password, "FRESH="+fresh, "DO_NOT_TRACK=1")
			if printed, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("dbt %s: %v\n%s", args, err, printed)
			}
		}
		dbt(1, "build")
		dbt(2, "build")
		if ran := read(t, filepath.Join(dir, "target/run/shop/models/overall.sql")); inTarn && strings.Contains(ran, "select") {
			t.Errorf("the second run defined an unchanged dynamic table again:\n%s", ran)
		}
		dbt(2, "docs", "generate", "--no-compile")
		var catalog struct{ Nodes map[string]any }
		testenv.Require(t, json.Unmarshal([]byte(read(t, filepath.Join(dir, "target", "catalog.json"))), &catalog))
		described, err := json.MarshalIndent(catalog, "", " ")
		testenv.Require(t, err)
		return psql(t, url, dbtTables) + string(described)
	})
}
