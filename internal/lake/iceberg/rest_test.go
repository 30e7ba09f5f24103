package iceberg

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/sqlerr"
)

type object = map[string]any

// mockCatalog answers as the REST catalog's OpenAPI file says, for one table on a mock S3 service that takes only the
// key that was issued last.
type mockCatalog struct {
	*httptest.Server
	mutex                 sync.Mutex
	tokens, keys, unmoved int
	tokenSeconds          int
	keyLife               time.Duration
	config                map[string]string
}

const (
	mockRoot   = "s3://lake/shop/recreated"
	mockSecret = "very:secret"
)

func newMockCatalog(t *testing.T) *mockCatalog {
	m := &mockCatalog{tokenSeconds: 3600, keyLife: time.Hour}
	folder := must(filepath.Abs("testdata/pyiceberg/shop/recreated"))
	files := must(filepath.Glob(folder + "/metadata/00001-*"))
	current := slices.IndexFunc(files, func(file string) bool { return strings.Contains(string(must(os.ReadFile(file))), `"new"`) })
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/oauth/tokens", m.issueToken)
	route := func(pattern string, answer func(http.ResponseWriter, *http.Request) object) {
		routes.HandleFunc("GET /v1/"+pattern, func(w http.ResponseWriter, r *http.Request) {
			if header := r.Header.Get("Authorization"); header != fmt.Sprint("Bearer token-", m.tokens) {
				reply(w, http.StatusUnauthorized, problem(401, "refused "+header))
			} else if result := answer(w, r); result != nil {
				reply(w, http.StatusOK, result)
			}
		})
	}
	route("config", func(_ http.ResponseWriter, r *http.Request) object {
		return object{"defaults": object{"prefix": "wrong"}, "overrides": object{"prefix": "w/" + r.FormValue("warehouse")}}
	})
	route("w/main/namespaces", func(_ http.ResponseWriter, r *http.Request) object {
		children := map[string][]any{"": {[]string{"shop"}, []string{"a.b"}}, "shop": {[]string{"shop", "north side"}}}
		return page(r, "namespaces", children[r.FormValue("parent")])
	})
	route("w/main/namespaces/{namespace}/tables", func(w http.ResponseWriter, r *http.Request) object {
		if r.PathValue("namespace") != "a.b" {
			reply(w, http.StatusNotFound, problem(404, "no such namespace"))
			return nil
		}
		return page(r, "identifiers", []any{object{"namespace": []string{"a.b"}, "name": "y"}, object{"namespace": []string{"a.b"}, "name": "x"}})
	})
	route("w/main/namespaces/{namespace}/tables/{table}", func(w http.ResponseWriter, r *http.Request) object {
		if r.PathValue("namespace") != "shop\x1fnorth side" || r.PathValue("table") != "t/1" {
			reply(w, http.StatusNotFound, problem(404, "no such table"))
			return nil
		}
		return m.loadTable(w, r, must(os.ReadFile(files[current])))
	})
	routes.HandleFunc("GET /lake/", func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), fmt.Sprintf("Credential=key-%d/", m.keys)) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeFile(w, r, folder+strings.TrimPrefix(r.URL.Path, "/lake/shop/recreated"))
	})
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(m.Close)
	return m
}

// locked reads or changes the mock between requests.
func (m *mockCatalog) locked(use func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	use()
}

func reply(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func problem(status int, message string) object {
	return object{"error": object{"message": message, "type": "Exception", "code": status}}
}

// page returns one item at a time.
func page(r *http.Request, name string, items []any) object {
	at, _ := strconv.Atoi(r.FormValue("pageToken"))
	result := object{name: items[at:min(at+1, len(items))], "next-page-token": nil}
	if at+1 < len(items) {
		result["next-page-token"] = strconv.Itoa(at + 1)
	}
	return result
}

func (m *mockCatalog) issueToken(w http.ResponseWriter, r *http.Request) {
	if secret := r.PostFormValue("client_secret"); secret != mockSecret || r.PostFormValue("client_id") != "me" ||
		r.PostFormValue("grant_type") != "client_credentials" || r.PostFormValue("scope") != "catalog" {
		reply(w, http.StatusBadRequest, object{"error": "invalid_client", "error_description": "refused " + secret})
		return
	}
	m.tokens++
	reply(w, http.StatusOK, object{"access_token": fmt.Sprint("token-", m.tokens), "token_type": "bearer", "expires_in": m.tokenSeconds})
}

func (m *mockCatalog) loadTable(w http.ResponseWriter, r *http.Request, metadata []byte) object {
	if r.Header.Get("If-None-Match") == `"v1"` {
		m.unmoved++
		w.WriteHeader(http.StatusNotModified)
		return nil
	}
	w.Header().Set("ETag", `"v1"`)
	config := map[string]string{"s3.endpoint": m.URL, "client.region": "us-east-1", "s3.path-style-access": "true"}
	maps.Copy(config, m.config)
	result := object{"metadata-location": mockRoot + "/metadata/1.json", "config": config, "metadata": json.RawMessage(strings.Replace(
		string(metadata), `"location":"pyiceberg/shop/recreated"`, `"location":"`+mockRoot+`"`, 1))}
	if r.Header.Get("X-Iceberg-Access-Delegation") == "vended-credentials" && m.config == nil {
		m.keys++
		issue := func(prefix, key string) object {
			return object{"prefix": prefix, "config": object{
				"s3.access-key-id": key, "s3.secret-access-key": "s", "s3.session-token": "t",
				"s3.session-token-expires-at-ms": strconv.FormatInt(time.Now().Add(m.keyLife).UnixMilli(), 10),
			}}
		}
		result["storage-credentials"] = []any{issue(mockRoot, fmt.Sprint("key-", m.keys)), issue("s3", "broad"), issue(mockRoot+"-other/", "other")}
	}
	return result
}

func (m *mockCatalog) open(options ...string) lake.Catalog {
	config := lake.Config{Options: map[string]string{"metastore_type": "rest", "uri": m.URL, "warehouse": "main"}, Cache: lake.NewCache(nil)}
	for option := range slices.Chunk(options, 2) {
		config.Options[option[0]] = option[1]
	}
	return must(Metastores.Open(config))
}

func TestRESTListsNestedNamespacesOverPages(t *testing.T) {
	c, ctx := newMockCatalog(t).open("token", "token-0"), t.Context()
	equal(t, "schemas", must(c.Schemas(ctx)), []string{"a.b", "shop", "shop.north side"})
	equal(t, "tables", must(c.Tables(ctx, "a.b")), []string{"x", "y"})
	equal(t, "tables of no schema", must(c.Tables(ctx, "none")), nil)
	_, err := c.Table("shop", "none").Latest(ctx)
	wantError(t, err, sqlerr.UndefinedTable, "shop.none")
}

func TestRESTRenewsTokens(t *testing.T) {
	m, ctx := newMockCatalog(t), t.Context()
	table := m.open("credential", "me:"+mockSecret).Table("shop.north side", "t/1")
	first := must(table.Latest(ctx))
	if must(table.Latest(ctx)) != first {
		t.Error("an unchanged table has a new snapshot")
	}
	m.locked(func() {
		equal(t, "tokens and answers of 304", []int{m.tokens, m.unmoved}, []int{1, 1})
		m.tokens, m.tokenSeconds = 10, 0
	})
	must(table.Latest(ctx))
	must(table.Latest(ctx))
	m.locked(func() { equal(t, "tokens after one is revoked and one runs out", m.tokens, 12) })
}

// readFromMock reads a file of the table through the store that the catalog's answer led to.
func readFromMock(t *testing.T, from lake.Table) {
	t.Helper()
	h := must(from.(*table[restHead]).current(t.Context()))
	list := strings.Replace(h.commit(h.SnapshotID).ManifestList, "pyiceberg/shop/recreated", mockRoot, 1)
	equal(t, "manifests", len(must(h.home.readManifestList(t.Context(), list))), 1)
}

func TestRESTStorageKeysAreRenewedOrTheUsersOwn(t *testing.T) {
	for _, c := range []struct {
		life    time.Duration
		options []string
		issued  int
	}{
		{life: time.Hour, issued: 1},
		{life: 0, issued: 4},
		{options: []string{"access_key_id", "key-0", "secret_access_key", "s"}},
	} {
		m := newMockCatalog(t)
		m.locked(func() { m.keyLife = c.life })
		table := m.open(append(c.options, "token", "token-0")...).Table("shop.north side", "t/1")
		for range 3 {
			readFromMock(t, table)
		}
		m.locked(func() { equal(t, "keys issued", m.keys, c.issued) })
	}
}

func TestRESTErrorsHideCredentials(t *testing.T) {
	m := newMockCatalog(t)
	for _, option := range [][]string{{"token", "hidden"}, {"credential", "me:hidden"}} {
		_, err := m.open(option...).Schemas(t.Context())
		wantError(t, err, sqlerr.InvalidAuthorization, "Iceberg catalog")
		if e := sqlerr.From(err); strings.Contains(e.Message+e.Detail, "hidden") || !strings.Contains(e.Detail, "refused") {
			t.Errorf("got %q, %q", e.Message, e.Detail)
		}
	}
}

func TestRESTRefusesByName(t *testing.T) {
	for named, config := range map[string]map[string]string{
		"remote signing": {"s3.remote-signing-enabled": "true"},
		"scan planning":  {"scan-planning-mode": "server"},
	} {
		m := newMockCatalog(t)
		m.locked(func() { m.config = config })
		_, err := m.open("token", "token-0").Table("shop.north side", "t/1").Latest(t.Context())
		wantError(t, err, sqlerr.FeatureNotSupported, named)
	}
}
