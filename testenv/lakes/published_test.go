//go:build integration

package lakes

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// published holds tables that Java Paimon wrote, beside the repository.
const published = "../../../shared/paimon"

// replay shows a finished Paimon table as it was at each of its snapshots.
type replay struct {
	t        *testing.T
	from, to string
}

func newReplay(t *testing.T, from, to string) (r replay, snapshots int) {
	testenv.Require(t, os.CopyFS(to, os.DirFS(from)))
	files, err := filepath.Glob(filepath.Join(from, "snapshot", "snapshot-*"))
	testenv.Require(t, err)
	return replay{t, from, to}, len(files)
}

// show leaves the table with the snapshots from first to last, as after expiry or a rollback.
func (r replay) show(first, last int) {
	folder := filepath.Join(r.to, "snapshot")
	testenv.Require(r.t, os.RemoveAll(folder))
	testenv.Require(r.t, os.Mkdir(folder, 0o755))
	files := map[string][]byte{"EARLIEST": fmt.Append(nil, first), "LATEST": fmt.Append(nil, last)}
	for id := first; id <= last; id++ {
		name := fmt.Sprint("snapshot-", id)
		data, err := os.ReadFile(filepath.Join(r.from, "snapshot", name))
		testenv.Require(r.t, err)
		files[name] = data
	}
	for name, data := range files {
		testenv.Require(r.t, os.WriteFile(filepath.Join(folder, name), data, 0o644))
	}
}

func TestMirrorsOfPublishedTablesEqualADirectScanAtEverySnapshot(t *testing.T) {
	schemas, err := filepath.Glob(filepath.Join(published, "*", "schema"))
	if err != nil || len(schemas) == 0 {
		t.Skip("there are no tables in", published)
	}
	server, warehouse := tarn.New(t), Warehouse{Format: Paimon, Location: t.TempDir()}
	connect(t, server).rows("%s", warehouse.Attach("lake"))
	for _, schema := range schemas {
		name := filepath.Base(filepath.Dir(schema))
		t.Run(name, func(t *testing.T) {
			r, snapshots := newReplay(t, filepath.Dir(schema), filepath.Join(warehouse.Location, "java.db", name))
			s, table := connect(t, server), "lake.java."+name
			r.show(1, 1)
			results, err := s.conn.PgConn().Prepare(t.Context(), "", "SELECT * FROM "+table, nil)
			testenv.Require(t, err)
			var columns []string
			for _, field := range results.Fields {
				columns = append(columns, `"`+field.Name+`"`)
			}
			whole, part := strings.Join(columns, ", "), columns[0]
			s.rows("CREATE DYNAMIC TABLE %s_part MIRRORS %s (%s) WITH (freshness = '1 hour')", name, table, part)
			s.rows("CREATE DYNAMIC TABLE %s MIRRORS %s (%s) WITH (freshness = '1 hour', allowed_to_rewrite_query = false)", name, table, whole)
			check := func(first, last int) {
				t.Logf("snapshots %d to %d", first, last)
				r.show(first, last)
				want := s.rows(onSource+"SELECT %s FROM %s", whole, table)
				s.rows("REFRESH TABLE %[1]s; REFRESH TABLE %[1]s_part", name)
				s.expect([]string{fmt.Sprint(last)}, "SELECT source_snapshot_id FROM hologres.hg_get_mirror_table_snapshot_info('%s'::regclass)", name)
				s.expect(want, "TABLE %s", name)
				top := fmt.Sprintf("SELECT %s FROM %s ORDER BY %s LIMIT 100", whole, table, part)
				s.expectPlan(top, "Lazy Project", "!Foreign Scan")
				s.expect(want, "%s", top)
				if last == snapshots && len(want) == 0 {
					t.Error("the table has no rows")
				}
			}
			order := make([]int, snapshots)
			for i := range order {
				order[i] = i + 1
				check(1, i+1)
			}
			for _, id := range slices.Backward(order) {
				check(1, id)
			}
			check(snapshots, snapshots)
		})
	}
}
