package daemon_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func count(t *testing.T, conn *pgx.Conn, table string) (n int) {
	t.Helper()
	_, err := conn.Exec(t.Context(), "REFRESH TABLE "+table)
	must(t, err)
	must(t, conn.QueryRow(t.Context(), "SELECT count(*) FROM "+table).Scan(&n))
	return n
}

func get(t *testing.T, s *embedded.Server, path string) (int, string) {
	t.Helper()
	response, err := http.Get("http://" + s.HTTPAddress() + path)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(body)
}

func quietConfig(dataDir string) daemon.Config {
	config := daemon.DefaultConfig()
	config.DataDir, config.Listen, config.HTTP, config.Logger = dataDir, "127.0.0.1:0", "127.0.0.1:0", zap.NewNop()
	return config
}

func TestTablesTopicsAndPasswordSurviveARestart(t *testing.T) {
	var dataDir string
	s := embedded.New(t, func(c *daemon.Config) { dataDir = c.DataDir })
	s.Produce(t, "t", `{"id":1}`, `{"id":2}`)
	conn, password := s.Connect(t), s.Password()
	_, err := conn.Exec(t.Context(), `CREATE TABLE t (id int) WITH (topic = 't', format = 'json')`)
	must(t, err)
	count(t, conn, "t")

	s.Restart(t)
	s.Produce(t, "t", `{"id":3}`)
	if n := count(t, s.Connect(t), "t"); n != 3 || s.Password() != password {
		t.Errorf("got %d rows and password %q, want 3 and %q", n, s.Password(), password)
	}
	if info, err := os.Stat(filepath.Join(dataDir, "password")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the password file: %v, %v", info, err)
	}
	if _, err := pgx.Connect(t.Context(), strings.Replace(s.URL(), password, "wrong", 1)); err == nil {
		t.Error("a wrong password was taken")
	}
	if _, err := daemon.Open(t.Context(), quietConfig(dataDir)); err == nil {
		t.Error("a second daemon opened the data directory")
	}
}

func TestEndpointsNeedNoLogin(t *testing.T) {
	s := embedded.New(t)
	_, err := s.Connect(t).Exec(t.Context(), `CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2)`)
	must(t, err)
	for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusOK, "/debug/pprof/": http.StatusNotFound} {
		if status, _ := get(t, s, path); status != want {
			t.Errorf("%s answers %d, want %d", path, status, want)
		}
	}
	_, metrics := get(t, s, "/metrics")
	if !strings.Contains(metrics, `tarn_table_rows{schema="public",table="t"} 2`) {
		t.Errorf("the metrics lack the table:\n%s", metrics)
	}
	manual, err := os.ReadFile("../docs/monitoring.md")
	must(t, err)
	for line := range strings.Lines(metrics) {
		if words := strings.Fields(line); words[1] == "TYPE" && (!strings.HasPrefix(words[2], "tarn_") || !strings.Contains(string(manual), words[2])) {
			t.Errorf("%s lacks the prefix, or is not in the manual", words[2])
		}
	}
}

func TestInitRunsEachStatementOnce(t *testing.T) {
	config := quietConfig(t.TempDir())
	config.Init = filepath.Join(t.TempDir(), "schema.sql")
	open := func(sql string) (*daemon.Daemon, error) {
		must(t, os.WriteFile(config.Init, []byte(sql), 0o600))
		return daemon.Open(t.Context(), config)
	}
	const start = "CREATE SCHEMA s; SET search_path = s; CREATE TABLE t (id int);\nINSERT INTO t VALUES (1); INSERT INTO t VALUES (1);\nBEGIN; INSERT INTO t VALUES (2);\n"
	if _, err := open(start + "INSERT INTO typo VALUES (3); COMMIT"); err == nil || !strings.Contains(err.Error(), "schema.sql: line 4: ERROR:  42P01") {
		t.Fatalf("got %v, want the error of line 4", err)
	}
	for range 2 {
		d, err := open(start + "INSERT INTO t VALUES (3); COMMIT")
		must(t, err)
		if n := count(t, (&embedded.Server{Daemon: d}).Connect(t), "s.t"); n != 4 {
			t.Errorf("got %d rows, want 4", n)
		}
		must(t, d.Close())
	}
}

func TestEmbeddedBrokerStaysOnLoopback(t *testing.T) {
	config := quietConfig(t.TempDir())
	config.EmbeddedKafka = ":0"
	if _, err := daemon.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("got %v", err)
	}
}

func TestEmbeddedBrokerKeepsItsTopicsThroughAKill(t *testing.T) {
	var dataDir string
	s := embedded.New(t, func(c *daemon.Config) { dataDir = c.DataDir })
	s.Produce(t, "t", `{"v":1}`, `{"v":2}`)
	// A copy of the files of a running broker is what a kill would leave.
	s = embedded.New(t, func(c *daemon.Config) {
		must(t, os.CopyFS(filepath.Join(c.DataDir, "kafka"), os.DirFS(filepath.Join(dataDir, "kafka"))))
	})
	s.Produce(t, "t", `{"v":3}`)
	conn := s.Connect(t)
	_, err := conn.Exec(t.Context(), "CREATE TABLE t (v int) WITH (topic = 't', format = 'json')")
	must(t, err)
	if n := count(t, conn, "t"); n != 3 {
		t.Fatalf("the topic has %d of its 3 records", n)
	}
}
