//go:build integration

package lakes

import (
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/tarn"
)

// The statements are those of Hologres's guide to mirror tables.
const (
	createMirror = `CREATE DYNAMIC TABLE public.source_table_mirror
    (CHECK(array_ndims(embedding) = 1
       AND array_length(embedding, 1) = 4))
MIRRORS paimon_ext_db.ext_schema.source_table (id, embedding)
WITH (
    freshness = '1 minute',
    auto_refresh_mode = 'incremental',
    auto_refresh_enable = 'false',
    allowed_to_rewrite_query = 'false',
    vectors = '{
      "embedding": {
        "algorithm": "HGraph",
        "distance_method": "Cosine",
        "builder_params": {
          "base_quantization_type": "sq8_uniform"
        }
      }
    }'
);`
	refreshMirror = "REFRESH TABLE public.source_table_mirror;"
	snapshotInfo  = `SELECT snapshot_name, source_table_name, source_snapshot_id, source_snapshot_time
		FROM hologres.hg_get_mirror_table_snapshot_info('public.source_table_mirror'::regclass);`
	refreshHistory = `SELECT refresh_type, refresh_mode, status, refresh_start, refresh_end, message
		FROM hologres.hg_dynamic_table_refresh_history
		WHERE datname = current_database() AND schema_name = 'public' AND dynamic_table_name = 'source_table_mirror'
		ORDER BY refresh_start DESC LIMIT 10;`
	coveredQuery = "SELECT id, embedding FROM paimon_ext_db.ext_schema.source_table WHERE id > 0;"
	nearestQuery = `SELECT id, content, approx_cosine_distance(embedding, '{0.1,0.2,0.3,0.4}') AS distance
		FROM paimon_ext_db.ext_schema.source_table ORDER BY distance DESC LIMIT 5;`
	alterMirror = "ALTER DYNAMIC TABLE public.source_table_mirror SET "
	documents   = "ext_schema.source_table"
)

func TestTheGuidesWalkThroughRunsFromPsql(t *testing.T) {
	broker, err := testenv.FreePort()
	testenv.Require(t, err)
	server, writer := tarn.New(t, "--embedded-kafka", broker.Address()), New(t, Warehouse{Format: Paimon, Location: t.TempDir()})
	psql := func(script string, marks ...string) string {
		t.Helper()
		output, err := postgres.Psql(t.Context(), server.URL(), script)
		testenv.Require(t, err)
		checkMarks(t, output, marks...)
		return output
	}
	expect := func(script, want string) {
		t.Helper()
		if got := strings.TrimSpace(psql(script)); got != want {
			t.Fatalf("%s\n got %q\nwant %q", script, got, want)
		}
	}
	testenv.Require(t, writer.AppendDocuments(documents, 1, 7))
	psql(writer.Attach("paimon_ext_db") + " commit_topic 'lake.commits'")

	psql(createMirror)
	expect(snapshotInfo, "")
	expect(refreshMirror+"SELECT count(*) FROM public.source_table_mirror;", "7")
	psql(snapshotInfo, "|paimon_ext_db.ext_schema.source_table|1|2")

	psql(alterMirror + "(auto_refresh_enable = 'true');")
	binary, err := tarn.Binary()
	testenv.Require(t, err)
	publish := exec.Command(binary, "publish", "--brokers", broker.Address(), "--topic", "lake.commits", "--warehouse", writer.Location, "--interval", "50ms")
	publisher, err := testenv.StartProcess(publish, filepath.Join(t.TempDir(), "log"), syscall.SIGTERM)
	testenv.Require(t, err)
	defer publisher.Stop()
	testenv.Require(t, writer.AppendDocuments(documents, 8, 1))
	connect(t, server).await("2", "SELECT count(*) FROM hologres.hg_dynamic_table_refresh_history")
	psql(refreshHistory, "auto|incremental|SUCCESS", "manual|full|SUCCESS")
	if publisher.Stop(); publisher.ExitCode() != 0 {
		t.Errorf("tarn publish ended with %d", publisher.ExitCode())
	}
	checkMarks(t, publisher.Log(), "ext_schema.source_table: snapshot 2\n")

	psql("EXPLAIN "+coveredQuery, "Foreign Scan", "!source_table_mirror")
	psql("SET hg_enable_mirror_table_rewrite = on;" + alterMirror + "(allowed_to_rewrite_query = 'true');")
	psql("EXPLAIN "+coveredQuery, "Scan on source_table_mirror", "!Foreign Scan")
	psql("EXPLAIN "+nearestQuery, "source_table_mirror", "VectorCond => KNN", "Lazy Project", "Delayed Columns: content")
	psql(nearestQuery, "1|document 1|", "2|document 2|", "5|document 5|", "!document 6")

	// The source gains a ninth row, which the mirror has yet to see.
	testenv.Require(t, writer.AppendDocuments(documents, 9, 1))
	const rewritten, direct = "SELECT count(id) FROM paimon_ext_db.ext_schema.source_table;", "SELECT count(content) FROM paimon_ext_db.ext_schema.source_table;"
	expect(rewritten+direct, "8\n9")
	expect("SET hg_enable_mirror_table_rewrite = off;"+rewritten, "9")
	expect("SET hg_enable_external_table_visible_snapshot_consistent = on;"+rewritten+direct, "8\n8")
	expect(refreshMirror+rewritten+direct, "9\n9")
	expect(`SELECT snapshot_id FROM hologres.hg_list_snapshots('paimon_ext_db.ext_schema.source_table'),
		hologres.hg_get_mirror_table_snapshot_info('public.source_table_mirror'::regclass) WHERE commit_time = source_snapshot_time;`, "3")
	expect("DROP TABLE IF EXISTS public.source_table_mirror;"+rewritten, "9")
}
