// A REST catalog says where a table is and which schema and snapshot are its newest, and may issue credentials for
// its files. Everything else comes from storage.

package paimon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/rest"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

type restCatalog struct {
	client   *rest.Client
	storage  objstore.Options
	cache    *lake.Cache
	settings once[map[string]string]
}

func openREST(config lake.Config, storage objstore.Options) (lake.Catalog, error) {
	if err := checkTokenProvider(config.Options["token_provider"]); err != nil {
		return nil, err
	}
	client, err := rest.NewClient("Paimon", config.Options)
	if err != nil {
		return nil, err
	}
	return &restCatalog{client: client, storage: storage, cache: config.Cache}, nil
}

func checkTokenProvider(provider string) error {
	switch strings.ToLower(provider) {
	case "", "bear", "bearer": // Paimon's own spelling is "bear".
		return nil
	case "dlf":
		return sqlerr.Unsupported("DLF request signing").WithHint("Use a catalog that takes a bearer token.")
	}
	return sqlerr.Unsupported("the Paimon token provider %q", provider)
}

func isNotFound(err error) bool { return rest.Refusal(err).Status == http.StatusNotFound }

// configure returns the server's settings.
func (c *restCatalog) configure(ctx context.Context) (map[string]string, error) {
	return c.settings.get(func() (map[string]string, error) {
		settings, overrides, err := c.client.Settings(ctx)
		return settings, cmp.Or(err, checkTokenProvider(overrides["token.provider"]))
	})
}

// get asks for a resource under /v1/{prefix}/databases. Settings that start with "header." are sent as headers.
func (c *restCatalog) get(ctx context.Context, pageToken string, result any, names ...string) error {
	settings, err := c.configure(ctx)
	if err != nil {
		return err
	}
	target, header := c.client.URI+"/v1", http.Header{}
	for _, name := range append([]string{settings["prefix"], "databases"}, names...) {
		if name != "" {
			target += "/" + url.QueryEscape(name) // As Paimon's client does, even in a path.
		}
	}
	if pageToken != "" {
		target += "?pageToken=" + url.QueryEscape(pageToken)
	}
	for key, value := range settings {
		if name, ok := strings.CutPrefix(key, "header."); ok {
			header.Set(name, value)
		}
	}
	_, err = c.client.Get(ctx, target, header, result)
	return err
}

func (c *restCatalog) list(ctx context.Context, names ...string) (all []string, err error) {
	err = c.client.EachPage(func(token string) (string, error) {
		var page struct {
			Databases, Tables []string
			NextPageToken     string
		}
		if err := c.get(ctx, token, &page, names...); err != nil || len(page.Databases)+len(page.Tables) == 0 {
			return "", err
		}
		all = append(append(all, page.Databases...), page.Tables...)
		return page.NextPageToken, nil
	})
	slices.Sort(all)
	return all, err
}

func (c *restCatalog) Schemas(ctx context.Context) ([]string, error) { return c.list(ctx) }

func (c *restCatalog) Tables(ctx context.Context, schema string) ([]string, error) {
	if _, err := c.configure(ctx); err != nil {
		return nil, err
	}
	names, err := c.list(ctx, schema, "tables")
	if isNotFound(err) {
		return nil, nil
	}
	return names, err
}

func (c *restCatalog) Table(schema, name string) lake.Table {
	t := newTable(schema, name)
	t.finder = &restFinder{catalog: c, table: t}
	return t
}

// restFinder finds the head of a table through a REST catalog.
type restFinder struct {
	catalog *restCatalog
	table   *table
	last    atomic.Pointer[restTable]
}

type restTable struct {
	ID, Path            string
	IsExternal          bool
	SchemaID, CreatedAt int64
	Schema              json.RawMessage

	lineage *lineage
}

func (f *restFinder) get(ctx context.Context, result any, names ...string) error {
	return f.catalog.get(ctx, "", result, append([]string{f.table.database, "tables", f.table.name}, names...)...)
}

func (f *restFinder) head(ctx context.Context) (head, error) {
	if _, err := f.catalog.configure(ctx); err != nil {
		return head{}, err
	}
	// The snapshot comes first, so that the schema is no older than it.
	var answer struct {
		Snapshot struct{ Snapshot json.RawMessage }
	}
	snapshotErr := f.get(ctx, &answer, "snapshot")
	if snapshotErr != nil && !isNotFound(snapshotErr) {
		return head{}, snapshotErr
	}
	l, err := f.lineage(ctx)
	if err != nil {
		return head{}, err
	}
	if snapshotErr != nil && rest.Refusal(snapshotErr).ResourceType != "SNAPSHOT" {
		return head{}, snapshotErr
	}
	c := &commit{}
	if data := answer.Snapshot.Snapshot; data != nil && string(data) != "null" {
		c, err = parseCommit(data, "the catalog's answer for "+f.table.String())
	}
	return head{l, c}, err
}

func (f *restFinder) lineage(ctx context.Context) (*lineage, error) {
	var next restTable
	if err := f.get(ctx, &next); isNotFound(err) {
		return nil, f.table.undefined()
	} else if err != nil {
		return nil, err
	}
	identity := cmp.Or(next.ID, fmt.Sprint(next.Path, "@", next.CreatedAt))
	last := f.last.Load()
	same := last != nil && last.lineage.identity == identity && last.Path == next.Path
	if same && last.SchemaID == next.SchemaID && bytes.Equal(last.Schema, next.Schema) {
		return last.lineage, nil
	}
	s, err := parseSchema(next.Schema, "the catalog's answer for "+f.table.String())
	if err != nil {
		return nil, err
	}
	s.ID = next.SchemaID
	next.lineage = &lineage{identity: identity, newest: s}
	if same {
		next.lineage.home = last.lineage.home
	} else if next.lineage.home, err = f.open(ctx, &next); err != nil {
		return nil, err
	}
	f.last.Store(&next)
	return next.lineage, nil
}

// open connects to a table's storage, with the catalog's credentials if it issues them.
func (f *restFinder) open(ctx context.Context, t *restTable) (*home, error) {
	settings, err := f.catalog.configure(ctx)
	if err != nil {
		return nil, err
	}
	storage := f.catalog.storage
	if strings.EqualFold(settings["data-token.enabled"], "true") && !t.IsExternal {
		var token storageToken
		if err := f.get(ctx, &token, "token"); err != nil {
			return nil, err
		}
		storage.Endpoint = cmp.Or(storage.Endpoint, token.setting("endpoint"))
		storage.Region = cmp.Or(storage.Region, token.setting("region"))
		storage.PathStyle = storage.PathStyle || token.setting("pathstyleaccess") == "true"
		if token.credentials().AccessKey != "" {
			storage.AccessKey, storage.SecretKey, storage.SessionToken = "", "", ""
			storage.Credentials = func(ctx context.Context) (objstore.Credentials, error) {
				var token storageToken
				err := f.get(ctx, &token, "token")
				return token.credentials(), err
			}
		}
	}
	store, err := objstore.Open(t.Path, storage)
	if err != nil {
		return nil, err
	}
	return &home{store: store, cache: f.catalog.cache, root: t.Path, fence: t.Path}, nil
}

// storageToken holds options for one of Paimon's file systems.
type storageToken struct {
	Token map[string]string
	// Paimon's servers send the first, and its OpenAPI file names the second.
	ExpiresAtMillis, ExpiresAt int64
}

var punctuation = strings.NewReplacer(".", "", "-", "")

// setting returns the first option that has one of the names, after its file system's prefix and without punctuation.
func (t storageToken) setting(names ...string) string {
	for _, key := range slices.Sorted(maps.Keys(t.Token)) {
		system, name, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(key), "fs."), ".")
		if (system == "oss" || system == "s3" || system == "s3a") && slices.Contains(names, punctuation.Replace(name)) {
			return t.Token[key]
		}
	}
	return ""
}

func (t storageToken) credentials() objstore.Credentials {
	credentials := objstore.Credentials{
		AccessKey:    t.setting("accesskeyid", "accesskey"),
		SecretKey:    t.setting("accesskeysecret", "secretkey", "secretaccesskey"),
		SessionToken: t.setting("securitytoken", "sessiontoken"),
	}
	if millis := cmp.Or(t.ExpiresAtMillis, t.ExpiresAt); millis != 0 {
		credentials.Expires = time.UnixMilli(millis)
	}
	return credentials
}
