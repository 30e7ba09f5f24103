// A REST catalog returns a table's metadata, and may issue credentials for its files, which come from storage.
// A schema's name is the levels of a namespace, joined by dots.

package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/rest"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// assumedKeyLife is that of temporary storage keys whose issuer does not say. AWS issues none for less.
const assumedKeyLife = 15 * time.Minute

type restCatalog struct {
	client   *rest.Client
	storage  objstore.Options
	cache    *lake.Cache
	settings atomic.Pointer[restSettings]
}

// restSettings are what the server's configuration says.
type restSettings struct {
	// namespaces is the URL of that collection, and separator is escaped.
	namespaces, separator string
	properties            map[string]string
}

func openREST(config lake.Config, storage objstore.Options) (lake.Catalog, error) {
	client, err := rest.NewClient("Iceberg", config.Options)
	if err != nil {
		return nil, err
	}
	return &restCatalog{client: client, storage: storage, cache: config.Cache}, nil
}

func (c *restCatalog) configure(ctx context.Context) (*restSettings, error) {
	if known := c.settings.Load(); known != nil {
		return known, nil
	}
	properties, overrides, err := c.client.Settings(ctx)
	if err != nil {
		return nil, err
	}
	if properties["rest.sigv4-enabled"] == "true" {
		return nil, sqlerr.Unsupported("an Iceberg catalog that needs SigV4 signing")
	}
	base := cmp.Or(overrides["uri"], c.client.URI)
	if !rest.IsServiceURL(base) || originOf(base) != originOf(c.client.URI) {
		return nil, sqlerr.Unsupported("an Iceberg catalog that sends its clients to another server").
			WithHint(`Give that server in the option "uri".`)
	}
	settings := &restSettings{
		namespaces: objstore.Join(base, "v1", properties["prefix"], "namespaces"),
		separator:  cmp.Or(properties["namespace-separator"], "%1F"), properties: properties,
	}
	c.settings.Store(settings)
	return settings, nil
}

// originOf returns the scheme and host of a URL for which rest.IsServiceURL holds.
func originOf(service string) string { return strings.Join(strings.Split(service, "/")[:3], "/") }

func (s *restSettings) escape(namespace []string) string {
	levels := make([]string, len(namespace))
	for i, level := range namespace {
		levels[i] = escape(level)
	}
	return strings.Join(levels, s.separator)
}

// escape suits both a path and a query, and servers that decode a path as if it were a query.
func escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

// listing is a page of namespaces or tables.
type listing struct {
	Namespaces  [][]string
	Identifiers []struct{ Name string }
	Next        string `json:"next-page-token"`
}

// list joins all the pages of a collection, whose URL ends in ? or &.
func (c *restCatalog) list(ctx context.Context, target string) (all listing, err error) {
	err = c.client.EachPage(func(token string) (string, error) {
		var page listing
		_, err := c.client.Get(ctx, target+"pageToken="+escape(token), nil, &page)
		all.Namespaces, all.Identifiers = append(all.Namespaces, page.Namespaces...), append(all.Identifiers, page.Identifiers...)
		return page.Next, err
	})
	return all, err
}

func (c *restCatalog) Schemas(ctx context.Context) ([]string, error) {
	settings, err := c.configure(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for parents := [][]string{nil}; len(parents) > 0; parents = parents[1:] {
		parent, target := parents[0], settings.namespaces+"?"
		if parent != nil {
			target += "parent=" + settings.escape(parent) + "&"
		}
		found, err := c.list(ctx, target)
		// A catalog may have one level only, or keep a namespace's contents from this user.
		if err != nil && (parent == nil || !slices.Contains([]int{400, 403, 404, 406}, rest.Refusal(err).Status)) {
			return nil, err
		}
		for _, namespace := range found.Namespaces {
			if len(namespace) > len(parent) && slices.Equal(namespace[:len(parent)], parent) {
				names, parents = append(names, strings.Join(namespace, ".")), append(parents, namespace)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// inNamespace calls try with the URL of a schema's tables, and reports whether the catalog had what it asked for. A
// dot is first taken to divide levels, and then as part of a name.
func (c *restCatalog) inNamespace(ctx context.Context, schema string, try func(tables string) error) (found bool, err error) {
	settings, err := c.configure(ctx)
	if err != nil || schema == "." || schema == ".." {
		return false, err
	}
	for _, namespace := range slices.Compact([]string{settings.escape(strings.Split(schema, ".")), escape(schema)}) {
		if err := try(settings.namespaces + "/" + namespace + "/tables"); rest.Refusal(err).Status != http.StatusNotFound {
			return true, err
		}
	}
	return false, nil
}

func (c *restCatalog) Tables(ctx context.Context, schema string) (names []string, err error) {
	_, err = c.inNamespace(ctx, schema, func(tables string) error {
		found, err := c.list(ctx, tables+"?")
		for _, identifier := range found.Identifiers {
			names = append(names, identifier.Name)
		}
		return err
	})
	slices.Sort(names)
	return names, err
}

// restHead is the ETag of the answer from which a table's metadata came.
type restHead struct{ etag string }

func (c *restCatalog) Table(schema, name string) lake.Table {
	return &table[restHead]{load: func(ctx context.Context, last *head[restHead]) (h *head[restHead], err error) {
		if name == "" || name == "." || name == ".." {
			return nil, noTable(schema, name)
		}
		found, err := c.inNamespace(ctx, schema, func(tables string) (err error) {
			h, err = c.load(ctx, tables+"/"+escape(name), last)
			return err
		})
		if !found && err == nil {
			return nil, noTable(schema, name)
		}
		return h, err
	}}
}

// loadedTable is the specification's LoadTableResult.
type loadedTable struct {
	Location    string `json:"metadata-location"`
	Metadata    json.RawMessage
	Config      map[string]string
	Credentials []struct {
		Prefix string
		Config map[string]string
	} `json:"storage-credentials"`
}

// hasOwnKeys reports whether the options say how to reach storage, so that the catalog is not asked for credentials.
func (c *restCatalog) hasOwnKeys() bool { return c.storage.AccessKey != "" || c.storage.InstanceRole }

func (c *restCatalog) request(ctx context.Context, target, knownTag string) (loaded loadedTable, etag string, err error) {
	header := http.Header{}
	if !c.hasOwnKeys() {
		header.Set("X-Iceberg-Access-Delegation", "vended-credentials")
	}
	if knownTag != "" {
		header.Set("If-None-Match", knownTag)
	}
	etag, err = c.client.Get(ctx, target, header, &loaded)
	return loaded, etag, err
}

func (c *restCatalog) load(ctx context.Context, target string, last *head[restHead]) (*head[restHead], error) {
	var known restHead
	if last != nil {
		known = last.origin
	}
	loaded, etag, err := c.request(ctx, target, known.etag)
	if last != nil && rest.Refusal(err).Status == http.StatusNotModified {
		return last, nil
	} else if err != nil {
		return nil, err
	}
	m, err := parseMetadata(loaded.Metadata, cmp.Or(loaded.Location, "the catalog's answer"))
	if err != nil {
		return nil, err
	}
	h := &head[restHead]{metadata: m, origin: restHead{etag: etag}}
	if last != nil && last.identity() == m.identity() && last.Location == m.Location {
		h.home = last.home
		return h, nil
	}
	store, err := c.openStore(target, m.Location, loaded)
	h.home = home{store: store, cache: c.cache}
	return h, err
}

// storageProperties returns the settings for a table's storage, with the credentials that suit its location best.
func (c *restCatalog) storageProperties(loaded loadedTable, location string) map[string]string {
	properties := maps.Clone(c.settings.Load().properties)
	maps.Copy(properties, loaded.Config)
	var best map[string]string
	longest := -1
	for _, issued := range loaded.Credentials {
		if strings.HasPrefix(location+"/", issued.Prefix) && len(issued.Prefix) > longest {
			best, longest = issued.Config, len(issued.Prefix)
		}
	}
	maps.Copy(properties, best)
	return properties
}

func (c *restCatalog) openStore(target, location string, loaded loadedTable) (objstore.Store, error) {
	properties, storage := c.storageProperties(loaded, location), c.storage
	storage.Endpoint = cmp.Or(storage.Endpoint, properties["s3.endpoint"])
	storage.Region = cmp.Or(storage.Region, properties["client.region"], properties["s3.region"])
	storage.PathStyle = storage.PathStyle || properties["s3.path-style-access"] == "true"
	switch keys := keysIn(properties); {
	case properties["scan-planning-mode"] == "server":
		return nil, sqlerr.Unsupported("Iceberg server-side scan planning")
	case c.hasOwnKeys():
	case keys.AccessKey != "":
		var unused atomic.Pointer[objstore.Credentials]
		unused.Store(&keys)
		storage.Credentials = func(ctx context.Context) (objstore.Credentials, error) {
			if first := unused.Swap(nil); first != nil && (first.Expires.IsZero() || time.Until(first.Expires) > time.Minute) {
				return *first, nil
			}
			loaded, _, err := c.request(ctx, target, "")
			return keysIn(c.storageProperties(loaded, location)), err
		}
	case properties["s3.remote-signing-enabled"] == "true":
		return nil, sqlerr.Unsupported("Iceberg remote signing").WithHint(`Give the options "access_key_id" and "secret_access_key".`)
	}
	return objstore.Open(location, storage)
}

func keysIn(properties map[string]string) objstore.Credentials {
	keys := objstore.Credentials{
		AccessKey: properties["s3.access-key-id"], SecretKey: properties["s3.secret-access-key"], SessionToken: properties["s3.session-token"],
	}
	if millis, err := strconv.ParseInt(properties["s3.session-token-expires-at-ms"], 10, 64); err == nil {
		keys.Expires = time.UnixMilli(millis)
	} else if keys.SessionToken != "" {
		keys.Expires = time.Now().Add(assumedKeyLife)
	}
	return keys
}
