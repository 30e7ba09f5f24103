package daemon_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

func TestAlertsDashboardAndManualNameOnlyMetricsThatAreServed(t *testing.T) {
	s := embedded.New(t)
	conn := s.Connect(t)
	s.Produce(t, "t", `{"v": 1}`)
	gives(t, conn, "CREATE TABLE t (v int) WITH (topic = 't', format = 'json')", "")
	gives(t, conn, "CREATE DYNAMIC TABLE sums WITH (freshness = '1 minute') AS SELECT sum(v) FROM t", "")
	gives(t, conn, "REFRESH TABLE sums; SELECT sum(v) FROM t", "1")
	_, served := get(t, s, "/metrics")
	for _, want := range []string{`tarn_query_paths_total{path="dynamic_table"} 1`, `table="sums"} 60000`, "tarn_statement_duration_seconds_count 4"} {
		if !strings.Contains(served, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	gives(t, conn, "CREATE TABLESPACE far LOCATION '"+t.TempDir()+"'", "")
	gives(t, conn, "ALTER TABLE sums SET (sink_topic = 'sums')", "")
	_, served = get(t, s, "/metrics")
	sharing := embedded.Sharing(t)
	writer := embedded.New(t, sharing, func(c *daemon.Config) { c.Sharing.Ship, c.EmbeddedKafka, c.Brokers = true, "", s.Brokers() })
	replica := embedded.New(t, sharing, func(c *daemon.Config) { c.Sharing.Follow, c.EmbeddedKafka, c.Brokers = true, "", s.Brokers() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		_, ofWriter := get(t, writer, "/metrics")
		_, ofReplica := get(t, replica, "/metrics")
		if served += ofWriter + ofReplica; strings.Contains(ofReplica, "tarn_replica_lag") && strings.Contains(ofReplica, "tarn_writer_silence") {
			break
		}
	}
	for _, file := range []string{"../docs/deploy/alerts.yaml", "../docs/deploy/grafana.json", "../docs/monitoring.md"} {
		text, err := os.ReadFile(file)
		must(t, err)
		for _, name := range regexp.MustCompile(`tarn_\w+`).FindAllString(string(text), -1) {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + name + `\b`).MatchString(served) {
				t.Errorf("%s names %s, which is not served", file, name)
			}
		}
	}
}

func TestSessionsAreShownCanceledAndLoggedWithoutSecrets(t *testing.T) {
	core, log := observer.New(zap.DebugLevel)
	s := embedded.New(t, func(c *daemon.Config) { c.Logger, c.SlowStatement = zap.New(core), time.Nanosecond })
	admin, other := s.Connect(t), s.Connect(t)
	ofOther := fmt.Sprintf(" FROM pg_stat_activity WHERE pid = %d", other.PgConn().PID())
	gives(t, other, "CREATE USER app PASSWORD 'hush'", "")
	gives(t, admin, "SELECT state || ': ' || query"+ofOther, "idle: CREATE ROLE")
	gives(t, other, "BEGIN; CREATE EXTERNAL DATABASE lake WITH catalog_type 'none' token 'hush'", "22023")
	gives(t, admin, "SELECT state || ': ' || query"+ofOther, "idle in transaction (aborted): CREATE EXTERNAL DATABASE")
	gives(t, other, "ROLLBACK", "")

	sleeping := other.PgConn().Exec(t.Context(), "SELECT pg_sleep(600)")
	for run(t, admin, "SELECT state"+ofOther) != "active" {
		continue
	}
	app, err := logIn(t, s, "app:hush", "")
	must(t, err)
	gives(t, app, "SELECT query"+ofOther, "<insufficient privilege>")
	gives(t, admin, "SELECT query"+ofOther, "SELECT pg_sleep(600)")
	gives(t, admin, "SELECT pg_cancel_backend(pid)"+ofOther, "t")
	if err := sleeping.Close(); codeOf(err) != "57014" {
		t.Errorf("the canceled statement: got %v", err)
	}
	if logged := fmt.Sprint(log.All()); strings.Contains(logged, "hush") || !strings.Contains(logged, "pg_sleep(600)") {
		t.Errorf("the log is %s", logged)
	}
}
