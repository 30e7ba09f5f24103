package daemon_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
)

// visitor is a client of the HTTP address that keeps cookies, as a browser does.
type visitor struct {
	t      *testing.T
	client *http.Client
	url    string
	header http.Header
}

type reply struct {
	*http.Response
	text    string
	Key     string
	Omitted int
	Error   struct{ Code string }
	Results []struct {
		Rows  [][]string
		Count int
	}
}

func visit(t *testing.T, s *embedded.Server) *visitor {
	jar, err := cookiejar.New(nil)
	must(t, err)
	return &visitor{t, &http.Client{Jar: jar}, strings.TrimSuffix(s.ConsoleURL(), "/"), http.Header{}}
}

func (v *visitor) request(ctx context.Context, method, path string, body any) *http.Request {
	encoded, err := json.Marshal(body)
	must(v.t, err)
	request, err := http.NewRequestWithContext(ctx, method, v.url+path, strings.NewReader(string(encoded)))
	must(v.t, err)
	request.Header, request.Host = v.header.Clone(), v.header.Get("Host")
	return request
}

func (v *visitor) send(method, path string, body any) reply {
	v.t.Helper()
	response, err := v.client.Do(v.request(v.t.Context(), method, path, body))
	must(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(v.t, err)
	r := reply{Response: response, text: string(text)}
	if response.Header.Get("Content-Type") == "application/json" {
		must(v.t, json.Unmarshal(text, &r))
	}
	return r
}

func (v *visitor) logIn(user, password string) reply {
	r := v.send("POST", "/api/login", map[string]string{"user": user, "password": password})
	v.header.Set("Tarn-Key", r.Key)
	return r
}

func (v *visitor) sql(text string) reply {
	return v.send("POST", "/api/sql", map[string]string{"sql": text})
}

func loggedIn(t *testing.T, s *embedded.Server, user, password string) *visitor {
	t.Helper()
	v := visit(t, s)
	hasStatus(t, "the login", v.logIn(user, password), http.StatusOK)
	return v
}

func hasStatus(t *testing.T, what string, r reply, want int) {
	t.Helper()
	if r.StatusCode != want {
		t.Errorf("%s: got %d %.200q, want %d", what, r.StatusCode, r.text, want)
	}
}

func TestEveryRouteWithNoLoginAndWithNoRights(t *testing.T) {
	s := embedded.New(t, func(c *daemon.Config) { c.Pprof = true })
	gives(t, s.Connect(t), "CREATE USER nobody PASSWORD 'x'; CREATE TABLE t AS SELECT 'canary' AS note", "")
	type statuses struct{ noLogin, noRights, foreignName int }
	open, profile := statuses{200, 200, 421}, statuses{401, 403, 421}
	routes := map[string]statuses{
		"GET /{$}": open, "GET /console.js": open, "GET /console.css": open, "GET /icon.svg": open, "GET /notices.txt": open,
		"GET /metrics": open, "GET /healthz": {200, 200, 200}, "GET /readyz": {200, 200, 200},
		"POST /api/login": {401, 401, 421}, "POST /api/logout": {401, 200, 421}, "POST /api/sql": {401, 200, 421},
		"GET /debug/pprof/": profile, "GET /debug/pprof/profile": profile, "GET /debug/pprof/trace": profile,
	}
	for _, pattern := range s.Patterns() {
		want, listed := routes[pattern]
		if !listed {
			t.Errorf("%s has no case", pattern)
			continue
		}
		method, path, _ := strings.Cut(strings.TrimSuffix(pattern, "{$}"), " ")
		try := func(who string, v *visitor, want int) {
			r := v.send(method, path, map[string]string{"user": "tarn", "sql": "TABLE t"})
			if hasStatus(t, pattern+" "+who, r, want); strings.Contains(r.text, "canary") {
				t.Errorf("%s %s shows a row", pattern, who)
			}
		}
		try("with no login", visit(t, s), want.noLogin)

		admin := loggedIn(t, s, "tarn", s.Password())
		admin.header.Set("Host", "rebound.example")
		try("under a foreign name", admin, want.foreignName)
		admin.header.Del("Host")
		for name, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "http://other.example"} {
			if admin.header.Set(name, value); method != "GET" {
				try("from another origin", admin, http.StatusForbidden)
			}
			admin.header.Del(name)
		}

		nobody := loggedIn(t, s, "nobody", "x")
		(&http.Request{Header: nobody.header}).SetBasicAuth("nobody", "x")
		try("with no rights", nobody, want.noRights)
	}

	v := visit(t, s)
	for password, want := range map[string]int{s.Password(): http.StatusOK, "wrong": http.StatusUnauthorized} {
		(&http.Request{Header: v.header}).SetBasicAuth("tarn", password)
		hasStatus(t, "a profile", v.send("GET", "/debug/pprof/goroutine", nil), want)
	}
}

func TestHTTPAnswersUnderItsOwnNames(t *testing.T) {
	v := visit(t, embedded.New(t, func(c *daemon.Config) { c.HTTPHosts = daemon.Addresses{"tarn.example"} }))
	for host, want := range map[string]int{"localhost:1": 200, "[::1]:1": 200, "Tarn.example": 200, "localhost.example": 421, "127.0.0.1.example:1": 421} {
		v.header.Set("Host", host)
		hasStatus(t, host, v.send("GET", "/", nil), want)
	}
}

func TestAConsoleLoginEndsWithItsPasswordOrRole(t *testing.T) {
	s := embedded.New(t)
	admin := s.Connect(t)
	for _, change := range []string{
		"ALTER ROLE app PASSWORD 'y'", "ALTER ROLE app PASSWORD NULL", "ALTER ROLE app NOLOGIN", "ALTER ROLE app VALID UNTIL '2020-01-01'",
		"DROP ROLE app", "DROP ROLE app; CREATE USER app PASSWORD 'x'",
	} {
		gives(t, admin, "DROP ROLE IF EXISTS app; CREATE USER app PASSWORD 'x'", "")
		v := loggedIn(t, s, "app", "x")
		if r := v.sql("SELECT current_user"); r.Results[0].Rows[0][0] != "app" {
			t.Errorf("got %s", r.text)
		}
		gives(t, admin, change, "")
		hasStatus(t, change, v.sql("SELECT 1"), http.StatusUnauthorized)
	}

	first := loggedIn(t, s, "app", "x")
	hasStatus(t, "the cookie alone", (&visitor{t, first.client, first.url, http.Header{}}).sql(""), http.StatusUnauthorized)
	hasStatus(t, "the key alone", (&visitor{t, http.DefaultClient, first.url, first.header}).sql(""), http.StatusUnauthorized)
	second := loggedIn(t, s, "app", "x")
	for range 31 {
		loggedIn(t, s, "app", "x")
	}
	hasStatus(t, "the oldest of 33 logins", first.sql(""), http.StatusUnauthorized)
	hasStatus(t, "the next", second.sql(""), http.StatusOK)

	cookies := second.send("POST", "/api/logout", nil).Request.Header.Get("Cookie")
	second.header.Set("Cookie", cookies)
	hasStatus(t, "a cookie kept after logging out", second.sql(""), http.StatusUnauthorized)
}

func TestTheConsolesCookieIsSecureUnderTLS(t *testing.T) {
	roots := x509.NewCertPool()
	s := embedded.New(t, func(c *daemon.Config) {
		c.TLSCert, c.TLSKey = filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
		roots.AddCert(certify(t, c))
	})
	v := visit(t, s)
	v.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	if c := v.logIn("tarn", s.Password()).Cookies(); len(c) != 1 || !c[0].Secure || !c[0].HttpOnly || c[0].SameSite != http.SameSiteStrictMode {
		t.Errorf("got %v", c)
	}
	hasStatus(t, "a statement", v.sql("SELECT 1"), http.StatusOK)
}

func TestTheConsolesRequestsAndAnswersAreBounded(t *testing.T) {
	s := embedded.New(t)
	v := loggedIn(t, s, "tarn", s.Password())
	hasStatus(t, "a long text", v.sql(strings.Repeat(" ", 1<<20)), http.StatusRequestEntityTooLarge)
	hasStatus(t, "a long password", visit(t, s).logIn("tarn", strings.Repeat("x", 10_000)), http.StatusRequestEntityTooLarge)
	if r := v.sql("SELECT generate_series(1, 25000)").Results[0]; len(r.Rows) != 10_000 || r.Count != 25_000 {
		t.Errorf("got %d of %d rows", len(r.Rows), r.Count)
	}
	if r := v.sql("SELECT repeat('x', 1000000) FROM generate_series(1, 9)").Results[0]; len(r.Rows) != 4 || r.Count != 9 {
		t.Errorf("got %d of %d wide rows", len(r.Rows), r.Count)
	}
	for sql, want := range map[string]string{
		"CREATE TABLE t (id int); COPY t FROM STDIN": "0A000", "COPY (SELECT 1) TO STDOUT": "0A000", "SELECT '\x00'": "22021",
		"BEGIN; CREATE TABLE t (id int)": "25001",
	} {
		if r := v.sql(sql); r.Error.Code != want {
			t.Errorf("%q: got %s, want %s", sql, r.text, want)
		}
	}
	for _, step := range [][2]string{{"CREATE TABLE t (id int)", ""}, {"SUBSCRIBE t", "0A000"}} {
		if r := v.sql(step[0]); r.Error.Code != step[1] {
			t.Errorf("%s: got %s", step[0], r.text)
		}
	}
	hasStatus(t, "two statements to explain", v.send("POST", "/api/sql", map[string]any{"sql": "EXPLAIN SELECT 1; DROP TABLE t", "single": true}), 400)
}

func awaitValue(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	for range 2000 {
		if run(t, conn, "SELECT pg_sleep(0.01); "+sql) == want {
			return
		}
	}
	t.Fatalf("%s never gives %s", sql, want)
}

func TestConsoleStatementsEndWithTheirClientsOrTheDaemon(t *testing.T) {
	const running = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'tarn console' AND state = 'active'"
	s := embedded.New(t)
	admin, v := s.Connect(t), loggedIn(t, s, "tarn", s.Password())
	leaving, leave := context.WithCancel(t.Context())
	defer leave()
	for _, ctx := range append(slices.Repeat([]context.Context{leaving}, 15), t.Context()) {
		request := v.request(ctx, "POST", "/api/sql", map[string]string{"sql": "SELECT pg_sleep(3600)"})
		go func() {
			if response, err := v.client.Do(request); err == nil {
				_ = response.Body.Close()
			}
		}()
	}
	awaitValue(t, admin, running, "16")
	hasStatus(t, "a 17th request", v.sql("SELECT 1"), http.StatusTooManyRequests)
	leave()
	awaitValue(t, admin, running, "1")
	must(t, s.Close())
}

func TestTheConsoleSlowsTheGuessingOfPasswords(t *testing.T) {
	s := embedded.New(t)
	gives(t, s.Connect(t), "CREATE USER app PASSWORD 'x'; CREATE USER other PASSWORD 'x'", "")
	v, guesses := visit(t, s), 0
	for ; v.logIn("app", "y").StatusCode == http.StatusUnauthorized; guesses++ {
		if guesses == 100 {
			t.Fatal("guesses are never refused")
		}
	}
	if guesses < 10 {
		t.Errorf("only %d mistakes are allowed", guesses)
	}
	loggedIn(t, s, "other", "x")
}
