// Package registry fetches Avro schemas from registries that speak Confluent's protocol.
package registry

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire/schema"
)

const (
	patience = 5 * time.Second
	// maxSchemas bounds those that one table remembers, and maxReferences those that one schema is made from.
	maxSchemas, maxReferences = 1024, 256
	maxSchemaBytes            = 4 << 20
)

// Config is a daemon's own registry, which is that of every table that names none. Only it is given the credentials.
type Config struct {
	URL            string
	User, Password string
	// TLS is nil for the system's roots and no client certificate.
	TLS *tls.Config
}

// Client is the registry of one table. It is safe for concurrent use.
type Client struct {
	Config
	schemas *lru.Cache[string, *schema.Node]
}

// CheckURL fails if an address is not that of a registry, or has credentials in it. It does not repeat the address.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || strings.ContainsAny(address, "?#"):
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s must be an http or https URL with no query", format.SchemaRegistryOption)
	case parsed.User != nil:
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot hold credentials", format.SchemaRegistryOption).
			WithHint("They belong in the daemon's settings, with the registry's URL.")
	}
	return nil
}

// Open returns a client of the registry at an address, or with none of the daemon's own. It does no I/O.
func (c Config) Open(address string) *Client {
	c.URL = strings.TrimRight(c.URL, "/")
	if address = strings.TrimRight(address, "/"); address != "" && address != c.URL {
		c = Config{URL: address}
	}
	schemas, _ := lru.New[string, *schema.Node](maxSchemas) // It fails only for a size below 1.
	return &Client{c, schemas}
}

// Avro returns the schema with an id of 4 bytes, or a GUID of 16. If the registry may yet give it, the error is Transient.
func (c *Client) Avro(reference []byte) (*schema.Node, error) {
	if known, ok := c.schemas.Get(string(reference)); ok {
		return known, nil
	}
	path := fmt.Sprint("/schemas/ids/", binary.BigEndian.Uint32(reference))
	if r := reference; len(r) == 16 {
		path = fmt.Sprintf("/schemas/guids/%x-%x-%x-%x-%x", r[:4], r[4:6], r[6:8], r[8:10], r[10:])
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	texts, err := c.gather(ctx, path, map[string]bool{})
	if err != nil {
		return nil, err
	}
	node, err := schema.ParseAvro(texts...)
	if err == nil {
		c.schemas.Add(string(reference), node)
	}
	return node, err
}

type registered struct {
	Schema     string `json:"schema"`
	Type       string `json:"schemaType"`
	References []struct {
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	// ErrorCode tells a schema that is not there from a URL that is wrong.
	ErrorCode int `json:"error_code"`
}

// gather returns the text of a schema, after those of the schemas that it refers to.
func (c *Client) gather(ctx context.Context, path string, seen map[string]bool) (texts []string, _ error) {
	if seen[path] {
		return nil, nil
	} else if seen[path] = true; len(seen) > maxReferences {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a schema refers to more than %d others", maxReferences)
	}
	found, err := c.get(ctx, path)
	if err != nil {
		return nil, err
	} else if found.Type != "" && found.Type != "AVRO" {
		return nil, sqlerr.Unsupported("a registered schema of type %.20s", found.Type)
	}
	for _, r := range found.References {
		more, err := c.gather(ctx, fmt.Sprintf("/subjects/%s/versions/%d", url.PathEscape(r.Subject), r.Version), seen)
		if err != nil {
			return nil, err
		}
		texts = append(texts, more...)
	}
	return append(texts, found.Schema), nil
}

// get follows no redirect, and repeats nothing of an answer that is not a schema.
func (c *Client) get(ctx context.Context, path string) (found registered, _ error) {
	const schemaNotFound = 40403
	unavailable := func(cause error) (registered, error) {
		return found, sqlerr.New(sqlerr.ConnectionFailure, "cannot get %s from the schema registry at %s: %w", path, c.URL, format.Transient{Cause: cause})
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL+path, nil)
	if err != nil {
		return unavailable(err)
	}
	if request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json"); c.User != "" {
		request.SetBasicAuth(c.User, c.Password)
	}
	transport := &http.Transport{TLSClientConfig: c.TLS, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return unavailable(err)
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxSchemaBytes)).Decode(&found)
	switch status := response.StatusCode; {
	case status == http.StatusNotFound && found.ErrorCode == schemaNotFound:
		return found, sqlerr.New(sqlerr.DataException, "the schema registry at %s does not have %s, which the message names", c.URL, path)
	case status != http.StatusOK:
		return unavailable(fmt.Errorf("it answers %d %s", status, http.StatusText(status)))
	case err != nil || found.Schema == "":
		return unavailable(errors.New("its answer is not a schema"))
	}
	return found, nil
}
