// Package rest is what the REST catalogs of Paimon and Iceberg have in common: signing in, errors, settings and pages.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	requestTimeout = 30 * time.Second
	maxAnswerBytes = 256 << 20
	// assumedTokenLife is that of a token whose issuer does not say.
	assumedTokenLife = time.Hour
)

// Client makes the requests of a REST catalog, with a fixed bearer token, or with one that it gets from an OAuth2
// server for its client credentials. It follows no redirect, so neither goes anywhere but where it was told.
type Client struct {
	// URI is the catalog's address, with no final slash.
	URI string

	name, warehouse                   string
	http                              *http.Client
	clientID, secret, scope, tokenURL string
	bearer                            atomic.Pointer[bearer]
}

type bearer struct {
	token string
	// renewAt is zero for a token that cannot be renewed.
	renewAt time.Time
}

// NewClient checks the options of an external database, with no I/O. Errors call the catalog by its table format.
func NewClient(format string, options map[string]string) (*Client, error) {
	base := strings.TrimRight(options["uri"], "/")
	c := &Client{
		URI: base, name: format + " catalog", warehouse: options["warehouse"],
		http:  &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		scope: cmp.Or(options["scope"], "catalog"), tokenURL: cmp.Or(options["oauth2_server_uri"], base+"/v1/oauth/tokens"),
	}
	credential := options["credential"]
	var hasID bool
	if c.clientID, c.secret, hasID = strings.Cut(credential, ":"); !hasID {
		c.clientID, c.secret = "", credential
	}
	switch {
	case !IsServiceURL(base):
		return nil, badOption(`a REST catalog needs the option "uri": an http or https URL with no user or query`)
	case credential != "" && options["token"] != "":
		return nil, badOption(`give the option "token" or "credential", not both`)
	case credential != "" && c.secret == "":
		return nil, badOption(`option "credential" must be client_id:client_secret`)
	case credential == "" && (options["scope"] != "" || options["oauth2_server_uri"] != ""):
		return nil, badOption(`the options "scope" and "oauth2_server_uri" need "credential"`)
	case !IsServiceURL(c.tokenURL):
		return nil, badOption(`option "oauth2_server_uri" must be an http or https URL with no user or query`)
	case credential == "":
		c.bearer.Store(&bearer{token: options["token"]})
	}
	return c, nil
}

func badOption(message string) error { return sqlerr.New(sqlerr.InvalidParameterValue, "%s", message) }

// IsServiceURL reports whether a text is an http or https URL with no user or query.
func IsServiceURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && u.User == nil && u.RawQuery == "" && (u.Scheme == "http" || u.Scheme == "https")
}

// StatusError is an answer other than 200.
type StatusError struct {
	Status int
	// ResourceType is the kind of thing that a Paimon catalog did not find.
	ResourceType string
}

func (e StatusError) Error() string { return fmt.Sprintf("%d %s", e.Status, http.StatusText(e.Status)) }

// Refusal returns the answer behind an error, or else one with a Status of 0.
func Refusal(err error) StatusError {
	refusal, _ := errors.AsType[StatusError](err)
	return refusal
}

// Get decodes the answer to a GET into result, and returns its ETag. A token that is refused is renewed once.
func (c *Client) Get(ctx context.Context, target string, header http.Header, result any) (etag string, err error) {
	for attempt := 0; ; attempt++ {
		b, err := c.authorize(ctx)
		if err != nil {
			return "", err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, http.NoBody)
		if err != nil {
			return "", sqlerr.New(sqlerr.ProtocolViolation, "%s: %w", c.name, err)
		}
		maps.Copy(request.Header, header)
		if b.token != "" {
			request.Header.Set("Authorization", "Bearer "+b.token)
		}
		etag, err = c.do(request, b.token, result)
		if attempt > 0 || c.secret == "" || !sqlerr.Is(err, sqlerr.InvalidAuthorization) {
			return etag, err
		}
		c.bearer.CompareAndSwap(b, nil)
	}
}

func (c *Client) authorize(ctx context.Context) (*bearer, error) {
	if b := c.bearer.Load(); b != nil && (b.renewAt.IsZero() || time.Now().Before(b.renewAt)) {
		return b, nil
	}
	form := url.Values{"grant_type": {"client_credentials"}, "client_secret": {c.secret}, "scope": {c.scope}}
	if c.clientID != "" {
		form.Set("client_id", c.clientID)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.tokenURL, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	var issued struct {
		Token   string `json:"access_token"`
		Seconds *int32 `json:"expires_in"`
	}
	if _, err := c.do(request, "", &issued); err != nil {
		// Only its text is kept, so that a 404 from here is not taken for a missing table.
		if Refusal(err).Status != 0 {
			return nil, sqlerr.New(sqlerr.InvalidAuthorization, "%v", err).WithDetail("%s", sqlerr.From(err).Detail)
		}
		return nil, err
	}
	life := assumedTokenLife
	if issued.Seconds != nil {
		life = time.Duration(*issued.Seconds) * time.Second
	}
	b := &bearer{token: issued.Token, renewAt: time.Now().Add(life * 9 / 10)}
	c.bearer.Store(b)
	return b, nil
}

func (c *Client) do(request *http.Request, token string, result any) (etag string, err error) {
	response, err := c.http.Do(request)
	var body []byte
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	}
	if err != nil {
		return "", cmp.Or[error](request.Context().Err(), sqlerr.New(sqlerr.ConnectionFailure, "%s: %w", c.name, err))
	}
	place := c.name + ": " + request.Method + " " + request.URL.EscapedPath()
	if response.StatusCode != http.StatusOK {
		return "", c.failure(place, response.StatusCode, body, token)
	}
	if err := json.Unmarshal(body, result); err != nil {
		return "", sqlerr.New(sqlerr.ProtocolViolation, "%s: %w", place, err)
	}
	return response.Header.Get("ETag"), nil
}

// statusTokenExpired is Iceberg's own status.
const statusTokenExpired = 419

// failure has for its detail what a catalog or an OAuth2 server says, less any credential that it quotes.
func (c *Client) failure(place string, status int, body []byte, token string) error {
	var problem struct {
		Message, ResourceType string
		Error                 struct{ Message string }
		Description           string `json:"error_description"`
	}
	_ = json.Unmarshal(body, &problem) // Each kind of server fills its own fields, and a proxy none.
	text := cmp.Or(problem.Error.Message, problem.Description, problem.Message)
	for _, secret := range []string{token, c.secret} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	code := sqlerr.IOError
	switch status {
	case http.StatusUnauthorized, statusTokenExpired:
		code = sqlerr.InvalidAuthorization
	case http.StatusForbidden:
		code = sqlerr.InsufficientPrivilege
	}
	return sqlerr.New(code, "%s: %w", place, StatusError{status, problem.ResourceType}).WithDetail("%s", text)
}

// Settings asks for the catalog's configuration: all of it, and the part that overrides a client's own.
func (c *Client) Settings(ctx context.Context) (all, overrides map[string]string, err error) {
	target := c.URI + "/v1/config"
	if c.warehouse != "" {
		target += "?warehouse=" + url.QueryEscape(c.warehouse)
	}
	var config struct{ Defaults, Overrides map[string]string }
	if _, err := c.Get(ctx, target, nil, &config); err != nil {
		return nil, nil, err
	}
	all = map[string]string{}
	maps.Copy(all, config.Defaults)
	maps.Copy(all, config.Overrides)
	return all, config.Overrides, nil
}

// EachPage calls read with "", and then with each token that it returns, until that is "".
func (c *Client) EachPage(read func(token string) (next string, err error)) error {
	for token, seen := "", map[string]bool{}; !seen[token]; {
		next, err := read(token)
		if err != nil || next == "" {
			return err
		}
		seen[token], token = true, next
	}
	return sqlerr.New(sqlerr.ProtocolViolation, "%s: a listing repeats its pages", c.name)
}
