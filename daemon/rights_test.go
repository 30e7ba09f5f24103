package daemon_test

// Every kind of statement, procedure and function of the catalog is tried by a role with no rights, on both ports, and
// with no login. The kinds are read from the parser and the registries, so a new one fails until it has a case.

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/testenv/embedded"
)

// attempt is a text, and the SQLSTATE that it fails with or "ok".
type attempt struct{ outcome, sql string }

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func readAttempts(t *testing.T) (attempts []attempt) {
	for line := range strings.Lines(readFile(t, "testdata/no_rights.txt")) {
		if outcome, sql, found := strings.Cut(strings.TrimSpace(line), " "); found && outcome != "#" {
			attempts = append(attempts, attempt{outcome, strings.TrimSpace(sql)})
		}
	}
	return attempts
}

// declared returns what a pattern's group matches in the Go files of a package.
func declared(t *testing.T, dir, pattern string) (names []string) {
	files, err := filepath.Glob(dir + "/*.go")
	must(t, err)
	for _, file := range files {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(readFile(t, file), -1) {
			names = append(names, match[1])
		}
	}
	if names == nil {
		t.Fatalf("nothing in %s matches %s", dir, pattern)
	}
	return names
}

func TestEveryKindOfStatementHasACase(t *testing.T) {
	// These are only parts of statements, except CallStmt, for which tarn has its own Call.
	tried := []string{"RawStmt", "SetOperationStmt", "ReturnStmt", "PLAssignStmt", "ReplicaIdentityStmt", "CallStmt"}
	var all strings.Builder
	for _, a := range readAttempts(t) {
		all.WriteString(a.sql + "\n")
		statements, _ := parse.Parse(a.sql)
		for _, st := range statements {
			if st.Extension != nil {
				tried = append(tried, strings.TrimPrefix(fmt.Sprintf("%T", st.Extension), "*parse."))
			} else {
				node := st.Node.ProtoReflect()
				tried = append(tried, string(node.WhichOneof(node.Descriptor().Oneofs().Get(0)).Message().Name()))
			}
		}
	}
	kinds := declared(t, "../query/parse", `func \(\*(\w+)\) extension\(\)`)
	fields := new(pg.Node).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if name := string(fields.Get(i).Message().Name()); strings.HasSuffix(name, "Stmt") {
			kinds = append(kinds, name)
		}
	}
	for _, kind := range kinds {
		if !slices.Contains(tried, kind) {
			t.Errorf("the statement %s has no case", kind)
		}
	}

	const takesTable = `"([\w.]+)": +\{\[\]string\{"table` // an entry in the table of procedures or of search functions
	callable := slices.Concat(declared(t, "../query/ddl", takesTable), declared(t, "../query/bind", takesTable), declared(t, "../query", `Procedure = "(.+)"`))
	ofCatalog := regexp.MustCompile(`^(hologres\.|tarn\.|hg_|pg_\w+_(backend|size)$)`)
	for _, s := range function.Signatures() {
		if ofCatalog.MatchString(s.Name) || slices.ContainsFunc(s.Params, func(p function.Param) bool { return p.Type.Is(types.RegClass) }) {
			callable = append(callable, s.Name)
		}
	}
	for _, name := range callable {
		if !strings.Contains(all.String(), " "+name+"(") {
			t.Errorf("the function or procedure %s has no case", name)
		}
	}
}

// guarded starts a daemon with an object of each kind. Its rows, errors and secrets hold the word canary.
func guarded(t *testing.T) (*embedded.Server, *pgx.Conn) {
	s, lake := embedded.New(t), t.TempDir()
	must(t, os.MkdirAll(lake+"/s/t", 0o700))
	must(t, os.WriteFile(lake+"/s/t/0.parquet", []byte(readFile(t, "../internal/lake/parquet/testdata/snappy.parquet")), 0o600))
	s.Produce(t, "fed", `{"id":1}`, `{"id":"canary"}`)
	admin := s.Connect(t)
	for sql := range strings.Lines(strings.ReplaceAll(readFile(t, "testdata/guarded.sql"), "$LAKE", lake)) {
		if _, err := admin.Exec(t.Context(), sql); err != nil {
			t.Fatal(sql, err)
		}
	}
	gives(t, admin, "REFRESH TABLE broken", "22P02")
	return s, admin
}

// textOf returns all that a client is told of a text: its rows, and its error.
func textOf(t *testing.T, conn *pgx.Conn, sql string) (string, error) {
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	var text strings.Builder
	for _, result := range results {
		fmt.Fprintf(&text, "%s\n", result.Rows)
	}
	return fmt.Sprintf("%s%#v", text.String(), err), err
}

func TestARoleWithNoRightsLearnsAndChangesNothing(t *testing.T) {
	const everything = `TABLE t; TABLE fed; TABLE m; SELECT currval('t_id_seq'); TABLE pg_roles; TABLE pg_auth_members; TABLE pg_db_role_setting;
		TABLE pg_default_acl; TABLE pg_namespace; TABLE pg_database; TABLE pg_attribute; TABLE pg_description; TABLE pg_constraint; TABLE pg_indexes;
		TABLE pg_views; TABLE hologres.hg_table_properties; TABLE tarn.external_databases; SELECT relname, relowner, relacl FROM pg_class`
	s, admin := guarded(t)
	before, err := textOf(t, admin, everything)
	must(t, err)
	attempts := readAttempts(t)
	views := run(t, admin, "SELECT n.nspname || '.' || relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "+
		"WHERE relkind IN ('r', 'v') AND nspname NOT IN ('public', 'private')")
	if !strings.Contains(views, "tarn.lineage") {
		t.Fatalf("the system views are %s", views)
	}
	for view := range strings.Lines(views) {
		attempts = append(attempts, attempt{"ok", "TABLE " + view})
	}
	states := run(t, admin, "SELECT format('%I.%I', table_namespace, table_name) FROM hologres.hg_dynamic_table_dependencies WHERE dependency = 'internal_table'")
	for state := range strings.SplitSeq(states, "\n") {
		attempts = append(attempts, attempt{"42P01", "TABLE " + state}) // No statement can name one.
	}
	gives(t, admin, "SELECT 'canary'", "canary") // for pg_stat_activity to hide

	nobody, err := logIn(t, s, "nobody:x", "")
	must(t, err)
	web, stranger := loggedIn(t, s, "nobody", "x"), visit(t, s)
	for _, a := range attempts {
		sql := strings.ReplaceAll(a.sql, "$ADMIN", fmt.Sprint(admin.PgConn().PID()))
		overWire, err := textOf(t, nobody, sql)
		if got := strings.Replace(codeOf(err), "<nil>", "ok", 1); got != a.outcome {
			t.Errorf("%s: got %v, want %s", sql, err, a.outcome)
		}
		gives(t, nobody, "ROLLBACK", "")
		gives(t, nobody, "DISCARD ALL", "")
		overHTTP := web.sql(sql)
		if overHTTP.Error.Code != strings.TrimPrefix(a.outcome, "ok") {
			t.Errorf("%s in the console: got %.300s, want %s", sql, overHTTP.text, a.outcome)
		}
		if told := overWire + overHTTP.text; strings.Contains(told, "canary") || strings.Contains(told, "SCRAM-SHA-256$") {
			t.Errorf("%s shows %s", sql, told)
		}
		hasStatus(t, sql+" with no login", stranger.sql(sql), http.StatusUnauthorized)
		refusesBeforeLogin(t, s, sql)
	}
	if after, err := textOf(t, admin, everything); err != nil || after != before {
		t.Errorf("the database has changed (%v) from\n%s\nto\n%s", err, before, after)
	}
}

// refusesBeforeLogin sends a query where the password is due.
func refusesBeforeLogin(t *testing.T, s *embedded.Server, sql string) {
	conn, err := net.Dial("tcp", s.Address())
	must(t, err)
	defer conn.Close()
	client := pgproto3.NewFrontend(conn, conn)
	for _, message := range []pgproto3.FrontendMessage{
		&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersionNumber, Parameters: map[string]string{"user": "tarn"}}, &pgproto3.Query{String: sql},
	} {
		client.Send(message)
		must(t, client.Flush())
		answer, err := client.Receive()
		must(t, err)
		refusal, refused := answer.(*pgproto3.ErrorResponse)
		if _, isQuery := message.(*pgproto3.Query); isQuery && (!refused || refusal.Severity != "FATAL") {
			t.Errorf("%s before the login: got %#v", sql, answer)
		}
	}
}
