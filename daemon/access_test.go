package daemon_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

func logIn(t *testing.T, s *embedded.Server, login, options string) (*pgx.Conn, error) {
	conn, err := pgx.Connect(t.Context(), fmt.Sprintf("postgres://%s@%s/tarn?%s", login, s.Address(), options))
	if err == nil {
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
	}
	return conn, err
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return fmt.Sprint(err)
}

func run(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		return codeOf(err)
	}
	var values []string
	for _, row := range results[len(results)-1].Rows {
		values = append(values, string(row[0]))
	}
	return strings.Join(values, "\n")
}

func gives(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := run(t, conn, sql); got != want {
		t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func TestRolesLogInWithTheirOwnPasswordsAcrossRestarts(t *testing.T) {
	s := embedded.New(t)
	gives(t, s.Connect(t), `CREATE USER app PASSWORD 'right' CONNECTION LIMIT 1; ALTER ROLE app SET statement_timeout = '5s';
		CREATE ROLE team PASSWORD 'right'; CREATE USER expired PASSWORD 'right' VALID UNTIL '2020-01-01'; CREATE USER blank`, "")
	s.Restart(t)
	for login, want := range map[string]string{
		"app:wrong": "28P01", "absent:right": "28P01", "expired:right": "28P01", "blank:right": "28P01", "team:right": "28000", "tarn:right": "28P01",
	} {
		if _, err := logIn(t, s, login, ""); codeOf(err) != want {
			t.Errorf("%s: got %v, want %s", login, err, want)
		}
	}
	for options, want := range map[string]string{"role=tarn": "42501", "session_authorization=tarn": "55P02", "is_superuser=on": "55P02"} {
		if _, err := logIn(t, s, "app:right", options); codeOf(err) != want {
			t.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
	app, err := logIn(t, s, "app:right", "")
	must(t, err)
	gives(t, app, "SELECT current_user || ' ' || current_setting('statement_timeout')", "app 5s")
	gives(t, app, "SET SESSION AUTHORIZATION tarn", "42501")
	gives(t, app, "DISCARD ALL", "")
	gives(t, app, "RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; SELECT current_user", "app")
	if _, err := logIn(t, s, "app:right", ""); codeOf(err) != "53300" {
		t.Errorf("a second connection: got %v", err)
	}
}

func TestTarnsOwnObjectsTakePrivileges(t *testing.T) {
	s := embedded.New(t)
	admin := s.Connect(t)
	gives(t, admin, `CREATE USER app PASSWORD 'x'; CREATE SCHEMA own AUTHORIZATION app;
		CREATE TABLE t (id int PRIMARY KEY, v int, note text); INSERT INTO t VALUES (1, 1, 'a');
		CREATE TABLE fed (id int) WITH (topic = 'fed', format = 'json');
		CREATE DYNAMIC TABLE m MIRRORS t (v) WITH (freshness = '0 seconds');
		CREATE EXTERNAL DATABASE lake WITH catalog_type 'files' warehouse '`+t.TempDir()+`'`, "")
	app, err := logIn(t, s, "app:x", "")
	must(t, err)
	for _, sql := range []string{
		"CREATE TABLE own.a (id int) WITH (topic = 'fed', format = 'json')",
		"CREATE DYNAMIC TABLE own.a WITH (freshness = '1 hour', sink_topic = 'out') AS SELECT 1 AS one",
		"CREATE DYNAMIC TABLE own.a WITH (freshness = '1 hour') AS SELECT v FROM t",
		"CREATE DYNAMIC TABLE own.a MIRRORS t WITH (freshness = '1 hour')",
		"CREATE VIEW own.v AS SELECT v FROM t; CREATE DYNAMIC TABLE own.a WITH (freshness = '1 hour') AS TABLE own.v",
		"CREATE EXTERNAL DATABASE other WITH catalog_type 'files' warehouse 'w'",
		"ALTER EXTERNAL DATABASE lake WITH comment 'x'", "DROP EXTERNAL DATABASE lake",
		"SELECT * FROM lake.any.thing", `SELECT * FROM lake.any."thing$snapshots"`, "SELECT * FROM tarn.lake_tables('lake')",
		"REFRESH TABLE m", "REFRESH TABLE fed", "EXPLAIN REFRESH DYNAMIC TABLE m", "SUBSCRIBE t",
		"ALTER DYNAMIC TABLE m SET (auto_refresh_enable = false)", "DROP DYNAMIC TABLE m",
		"SELECT * FROM hologres.hg_dynamic_table_refresh_log('m')",
		fmt.Sprintf("SELECT pg_terminate_backend(%d)", admin.PgConn().PID()),
	} {
		gives(t, app, sql, "42501")
	}
	gives(t, app, "SELECT dynamic_table_name FROM hologres.hg_dynamic_table_status UNION ALL SELECT table_name FROM tarn.sources", "")

	const query = "EXPLAIN (VERBOSE, COSTS off) SELECT v FROM t"
	gives(t, admin, "GRANT SELECT ON m TO app", "")
	gives(t, app, query, "42501")
	gives(t, admin, "REVOKE SELECT ON m FROM app; GRANT SELECT ON t TO app", "")
	gives(t, app, query, "Seq Scan on t\n  Output: v")
	gives(t, admin, "GRANT SELECT ON m TO app", "")
	if plan := run(t, app, query); !strings.HasPrefix(plan, "Seq Scan on m") {
		t.Errorf("with rights on both, the plan is %s", plan)
	}

	gives(t, app, "CREATE DYNAMIC TABLE own.sums WITH (freshness = '0 seconds') AS SELECT sum(v) FROM t", "")
	gives(t, app, "BEGIN; SELECT count(*) FROM t", "1")
	gives(t, admin, "REVOKE SELECT ON t FROM app", "")
	gives(t, admin, "INSERT INTO t VALUES (2, 10, 'b')", "")
	gives(t, app, "SELECT count(*) FROM t", "42501")
	gives(t, app, "ROLLBACK; TABLE own.sums", "1")
	gives(t, app, "REFRESH TABLE own.sums", "42501")

	gives(t, admin, "GRANT tarn_attach TO app", "")
	gives(t, app, "CREATE TABLE own.a (id int) WITH (topic = 'fed', format = 'json')", "")
}

// certify writes a new self-signed certificate for loopback, and returns it.
func certify(t *testing.T, config *daemon.Config) *x509.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	must(t, os.WriteFile(config.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	must(t, os.WriteFile(config.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	certificate, err := x509.ParseCertificate(der)
	must(t, err)
	return certificate
}

func TestEveryPortTakesTLSAndANewCertificate(t *testing.T) {
	var config *daemon.Config
	s := embedded.New(t, func(c *daemon.Config) {
		c.TLSCert, c.TLSKey, c.Password, config = filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key"), "x", c
		c.Flight = "127.0.0.1:0"
		certify(t, c)
	})
	for _, negotiation := range []string{"postgres", "direct"} {
		roots := x509.NewCertPool()
		roots.AddCert(certify(t, config))
		conn, err := logIn(t, s, "tarn:x", "sslnegotiation="+negotiation+"&sslmode=verify-full&sslrootcert="+config.TLSCert)
		must(t, err)
		gives(t, conn, "SELECT repeat('x', 1000000)", strings.Repeat("x", 1000000))
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
		response, err := client.Get("https://" + s.HTTPAddress() + "/readyz")
		must(t, err)
		must(t, response.Body.Close())
		arrows, err := flight.NewClientWithMiddleware(s.FlightAddress(), nil, nil, grpc.WithTransportCredentials(credentials.NewClientTLSFromCert(roots, "")))
		must(t, err)
		_, err = arrows.AuthenticateBasicToken(t.Context(), "tarn", "x")
		must(t, err)
		must(t, arrows.Close())
	}

	// A statement that times out while its client is not reading leaves the connection usable.
	conn, err := logIn(t, s, "tarn:x", "sslmode=require&statement_timeout=200")
	must(t, err)
	reader := conn.PgConn().Exec(t.Context(), "SELECT repeat('x', 1000) FROM generate_series(1, 1000000000)")
	gives(t, s.Connect(t), "SELECT 1 FROM pg_sleep(0.4)", "1")
	if err := reader.Close(); codeOf(err) != "57014" {
		t.Errorf("the stalled statement: got %v", err)
	}
	gives(t, conn, "SELECT 1", "1")
}

func TestListeningBeyondLoopbackTakesTLSOrLeave(t *testing.T) {
	config := daemon.DefaultConfig()
	config.DataDir, config.Logger, config.HTTP, config.Listen = t.TempDir(), zap.NewNop(), "127.0.0.1:0", "0.0.0.0:0"
	if _, err := daemon.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), "allow_plaintext") {
		t.Errorf("got %v", err)
	}
}

func TestAnotherRolesMirrorCannotMakeAQueryStale(t *testing.T) {
	s, warehouse := embedded.New(t), t.TempDir()
	admin := s.Connect(t)
	addFile := func(name string) {
		must(t, os.MkdirAll(filepath.Join(warehouse, "s", "t"), 0o700))
		file, err := os.Create(filepath.Join(warehouse, "s", "t", name))
		must(t, err)
		rows, err := array.TableFromJSON(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.PrimitiveTypes.Int32}}, nil), []string{`[{"v": 1}]`})
		must(t, err)
		must(t, pqarrow.WriteTable(rows, file, 1, nil, pqarrow.DefaultWriterProps()))
	}
	addFile("1.parquet")
	gives(t, admin, `CREATE EXTERNAL DATABASE lake WITH catalog_type 'files' warehouse '`+warehouse+`';
		CREATE USER app PASSWORD 'x'; CREATE USER reader PASSWORD 'x'; GRANT CREATE ON SCHEMA public TO app;
		GRANT CONNECT ON DATABASE lake TO app, reader`, "")
	app, err := logIn(t, s, "app:x", "")
	must(t, err)
	reader, err := logIn(t, s, "reader:x", "")
	must(t, err)
	gives(t, app, "CREATE DYNAMIC TABLE m MIRRORS lake.s.t WITH (freshness = '1 hour')", "")
	gives(t, app, "ALTER DYNAMIC TABLE m SET (auto_refresh_enable = false); GRANT SELECT ON m TO PUBLIC", "")
	addFile("2.parquet")
	const query = "SELECT sum(v) FROM lake.s.t"
	gives(t, app, query, "1")
	gives(t, reader, query, "2")
	gives(t, admin, query, "2")
	gives(t, admin, "ALTER TABLE m OWNER TO tarn", "")
	gives(t, reader, query, "1")
}
