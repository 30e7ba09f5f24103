package daemon_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

// outcome returns the SQLSTATE of a text that fails, or else the rows of its last statement on one line.
func outcome(t *testing.T, conn *pgx.Conn, sql string) string {
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if failure, ok := err.(*pgconn.PgError); ok { //nolint:errorlint // pgconn does not wrap it
		return failure.Code
	}
	must(t, err)
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		var fields []string
		for _, value := range row {
			fields = append(fields, string(value))
		}
		rows = append(rows, strings.Join(fields, "|"))
	}
	return strings.Join(rows, "; ")
}

// wantOutcomes runs lines of the form "statement => outcome". A line with no arrow must succeed and give no rows.
func wantOutcomes(t *testing.T, conn *pgx.Conn, lines string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		sql, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		if sql == "" || sql[0] == '#' {
			continue
		}
		if got := outcome(t, conn, sql); got != want {
			t.Errorf("%s\n got %.500s\nwant %.500s", sql, got, want)
		}
	}
}

func awaitOutcome(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); outcome(t, conn, sql) != want && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	wantOutcomes(t, conn, sql+" => "+want)
}

func TestTablespaceStatements(t *testing.T) {
	text, err := os.ReadFile("testdata/tablespaces.txt")
	must(t, err)
	wantOutcomes(t, embedded.Connect(t), strings.ReplaceAll(string(text), "$DIR", t.TempDir()))
}

func TestHotMirrorOfAColdTopicServesTopKAndOutlastsAnOutage(t *testing.T) {
	s, folder := embedded.New(t), filepath.Join(t.TempDir(), "far")
	conn, scores, bodies := s.Connect(t), map[int]int{}, map[int]string{}
	produce := func(lo, hi, step, round int) {
		var values []string
		for id := lo; id < hi; id += step {
			scores[id], bodies[id] = (id*7919+round*1009)%10007*10007+id, fmt.Sprint(round, strings.Repeat("-", 80), id)
			values = append(values, fmt.Sprintf(`{"id": %d, "score": %d, "body": %q}`, id, scores[id], bodies[id]))
		}
		s.Produce(t, "docs", values...)
	}
	top := func(withBodies bool) string {
		var rows []string
		for _, id := range slices.SortedFunc(maps.Keys(scores), func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })[:20] {
			if rows = append(rows, fmt.Sprint(id)); withBodies {
				rows[len(rows)-1] += "|" + bodies[id]
			}
		}
		return strings.Join(rows, "; ")
	}
	const topK = "SELECT id, body FROM docs ORDER BY score DESC LIMIT 20"
	wantPlan := func(sql string, fetchesBack bool) {
		t.Helper()
		if plan := outcome(t, conn, "EXPLAIN "+sql); (strings.Contains(plan, "Delayed Columns: body") && strings.Contains(plan, "Scan on hot")) != fetchesBack {
			t.Errorf("%s has the plan %s", sql, plan)
		}
	}

	produce(0, 6000, 1, 0)
	wantOutcomes(t, conn, `CREATE TABLESPACE far LOCATION '`+folder+`'
		CREATE TABLE docs (id int PRIMARY KEY, score int, body text) WITH (topic = 'docs', format = 'json')
		CREATE DYNAMIC TABLE hot MIRRORS docs (id, score) WITH (freshness = '0 seconds')
		REFRESH TABLE docs`)
	wantPlan(topK, false)
	wantOutcomes(t, conn, "ALTER TABLE docs SET (storage_mode = 'cold')\nVACUUM docs\nSELECT segments, arriving_bytes FROM tarn.tablespaces => 1|0")
	wantPlan(topK, true)
	wantPlan("SELECT max(body) FROM docs", false)

	must(t, os.Rename(folder, folder+".away"))
	s.Restart(t)
	conn = s.Connect(t)
	produce(3, 7000, 7, 1)
	wantOutcomes(t, conn, "REFRESH TABLE docs\nSELECT id FROM hot ORDER BY score DESC LIMIT 20 => "+top(false)+"\n"+topK+" => XX001")
	awaitOutcome(t, conn, "SELECT state FROM tarn.tablespaces", "failing")
	if _, metrics := get(t, s, "/metrics"); !strings.Contains(metrics, `tarn_tablespace_failing{tablespace="far"} 1`) {
		t.Error("the metrics do not show the failure")
	}
	must(t, os.Rename(folder+".away", folder))
	wantPlan(topK, true)
	wantOutcomes(t, conn, topK+" => "+top(true))

	backups, drill := t.TempDir(), filepath.Join(t.TempDir(), "drill")
	wantOutcomes(t, conn, "VACUUM docs\n"+topK+" => "+top(true)+"\nCALL tarn.backup('"+backups+"')")
	_, err := daemon.Restore(t.Context(), drill, daemon.RestoreOptions{Location: backups})
	must(t, err)
	wantOutcomes(t, embedded.New(t, func(c *daemon.Config) { c.DataDir = drill }).Connect(t), topK+" => "+top(true)+`
		VACUUM docs
		SELECT state, segments FROM tarn.tablespaces => paused|0
		DROP TABLE docs CASCADE; DROP TABLESPACE far`)
	s.Restart(t)
	wantOutcomes(t, s.Connect(t), topK+" => "+top(true))
}

func TestFetchBackFromAColdTableGivesTheTablesAnswer(t *testing.T) {
	conn := embedded.Connect(t)
	wantOutcomes(t, conn, `CREATE TABLESPACE far LOCATION '`+t.TempDir()+`'
		CREATE TABLE plain AS SELECT i AS id, i * 7919 % 20011 AS score, i % 5 AS kind, nullif(md5(i::text), md5('77')) AS body FROM generate_series(1, 20000) i
		CREATE TABLE cold TABLESPACE far AS TABLE plain
		CREATE DYNAMIC TABLE hot MIRRORS cold (id, score, kind) WHERE kind < 4 WITH (freshness = '1 hour')
		VACUUM cold`)
	queries := []string{
		"SELECT * FROM $T WHERE kind < 4 ORDER BY score DESC LIMIT 30 OFFSET 3",
		"SELECT upper(body), id FROM $T WHERE kind = 2 AND id < 100 ORDER BY id",
		"SELECT id, body FROM $T WHERE kind = 1 AND score < 150 AND body > '8' ORDER BY id",
		"SELECT a.id, b.body FROM generate_series(70, 80) a (id) LEFT JOIN (SELECT * FROM $T WHERE kind < 4) b ON b.id = a.id / 2 * 2 ORDER BY 1",
	}
	compare := func(answers bool) {
		t.Helper()
		for i, sql := range queries {
			onCold := strings.ReplaceAll(sql, "$T", "cold")
			wantOutcomes(t, conn, onCold+" => "+outcome(t, conn, strings.ReplaceAll(sql, "$T", "plain")))
			if plan := outcome(t, conn, "EXPLAIN "+onCold); i < 3 && strings.Contains(plan, "Scan on hot") != answers {
				t.Errorf("%s has the plan %s", onCold, plan)
			}
		}
	}
	compare(true)
	for _, change := range []string{"UPDATE $T SET body = 'new' || id WHERE id % 3 = 0", "DELETE FROM $T WHERE score % 4 = 0", "UPDATE $T SET kind = 4 - kind"} {
		wantOutcomes(t, conn, strings.ReplaceAll(change, "$T", "plain")+"\n"+strings.ReplaceAll(change, "$T", "cold"))
		compare(false)
		wantOutcomes(t, conn, "REFRESH TABLE hot\nVACUUM cold")
		compare(true)
	}
	wantOutcomes(t, conn, "SET tarn.mirror_fetch_back = off")
	compare(false)
}
