package paimon

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// serveCatalog serves the table "upserts" as Paimon's rest-catalog-open-api.yaml describes, and its files as S3 does.
// Each key that it issues expires at once.
func serveCatalog(t *testing.T, warehouse string, issued *atomic.Int64) string {
	root, mux := warehouse+"/d.db/upserts", http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	answer := func(path string, status int, body func(*http.Request) string) {
		mux.HandleFunc("GET /v1/"+path, func(w http.ResponseWriter, r *http.Request) {
			if given := r.Header.Get("Authorization"); given != "Bearer secret" {
				http.Error(w, fmt.Sprintf(`{"message": "bad token %s", "code": 401}`, given), http.StatusUnauthorized)
				return
			}
			w.WriteHeader(status)
			_, _ = w.Write([]byte(body(r)))
		})
	}
	fixed := func(format string, args ...any) func(*http.Request) string {
		return func(*http.Request) string { return fmt.Sprintf(format, args...) }
	}
	answer("config", 200, func(r *http.Request) string {
		return fmt.Sprintf(`{"defaults": {"prefix": %q}, "overrides": {"data-token.enabled": "true"}}`, r.FormValue("warehouse"))
	})
	answer("w/databases", 200, fixed(`{"databases": ["d"]}`))
	answer("w/databases/d/tables", 200, func(r *http.Request) string {
		return map[string]string{"": `{"tables": ["empty"], "nextPageToken": "p"}`, "p": `{"tables": ["upserts"]}`}[r.FormValue("pageToken")]
	})
	for _, name := range []string{"upserts", "empty"} {
		answer("w/databases/d/tables/"+name, 200, fixed(`{"id": %q, "path": "s3://bucket/%[1]s", "schemaId": 0, "schema": %s}`,
			name, must(os.ReadFile(root+"/schema/schema-0"))))
		answer("w/databases/d/tables/"+name+"/token", 200, func(*http.Request) string {
			return fmt.Sprintf(`{"token": {"s3.endpoint": %q, "s3.region": "r", "s3.access-key": "key%d", "s3.secret-key": "s"}, "expiresAtMillis": %d}`,
				server.URL, issued.Add(1), time.Now().UnixMilli())
		})
	}
	answer("w/databases/d/tables/upserts/snapshot", 200, fixed(`{"snapshot": {"snapshot": %s}}`, must(os.ReadFile(root+"/snapshot/snapshot-2"))))
	answer("w/databases/d/tables/empty/snapshot", 404, fixed(`{"resourceType": "SNAPSHOT", "code": 404}`))
	answer("", 404, fixed(`{"resourceType": "TABLE", "code": 404}`))
	mux.HandleFunc("GET /bucket/{path...}", func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=key") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("ETag", `"1"`)
		http.ServeContent(w, r, "", time.Unix(1, 0), bytes.NewReader(must(os.ReadFile(warehouse+"/d.db/"+r.PathValue("path")))))
	})
	return server.URL
}

func TestRESTCatalogsListAndReadWithIssuedCredentials(t *testing.T) {
	var issued atomic.Int64
	warehouse := unpack(t, "upserts")
	options := map[string]string{"metastore_type": "rest", "uri": serveCatalog(t, warehouse, &issued), "warehouse": "w", "token": "secret"}
	config := lake.Config{Options: options, Cache: lake.NewCache(nil)}
	c := must(Metastores.Open(config))
	if names := append(must(c.Schemas(t.Context())), must(c.Tables(t.Context(), "d"))...); !slices.Equal(names, []string{"d", "empty", "upserts"}) {
		t.Errorf("the catalog lists %v", names)
	}
	table := c.Table("d", "upserts")
	s := must(table.Latest(t.Context()))
	sameRows(t, "a scan", 2, recorded(warehouse, "upserts")[2], scanRows(t, s, scan.Need{Columns: columnsOf(s)}))
	if before := issued.Load(); at(t, table, 1).Ref.ID != 1 || issued.Load() == before {
		t.Error("expired credentials were not renewed")
	}
	if must(table.Latest(t.Context())) != s || must(c.Table("d", "empty").Latest(t.Context())).Ref.ID != 0 {
		t.Error("an unchanged table has another snapshot, or an empty one has a commit")
	}
	if _, err := c.Table("d", "absent").Latest(t.Context()); !sqlerr.Is(err, sqlerr.UndefinedTable) {
		t.Errorf("an absent table gives %v", err)
	}
	options["token"] = "mistaken"
	if _, err := must(Metastores.Open(config)).Schemas(t.Context()); !sqlerr.Is(err, sqlerr.InvalidAuthorization) || strings.Contains(sqlerr.From(err).Detail, "mistaken") {
		t.Errorf("a wrong token gives %#v", err)
	}
	options["token_provider"] = "dlf"
	if _, err := Metastores.Open(config); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("DLF signing gives %v", err)
	}
}
