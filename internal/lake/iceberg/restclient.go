package iceberg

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
	// assumedTokenLife is that of a token whose issuer does not say.
	assumedTokenLife = time.Hour
)

// restClient makes the requests of a REST catalog, with a fixed bearer token, or with one that it gets from an OAuth2
// server for its client credentials. It follows no redirect, so neither goes anywhere but where it was told.
type restClient struct {
	http                              *http.Client
	clientID, secret, scope, tokenURL string
	bearer                            atomic.Pointer[bearer]
}

type bearer struct {
	token string
	// renewAt is zero for a token that cannot be renewed.
	renewAt time.Time
}

func newRESTClient(options map[string]string, base string) (*restClient, error) {
	c := &restClient{
		http:  &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		scope: cmp.Or(options["scope"], "catalog"), tokenURL: cmp.Or(options["oauth2_server_uri"], base+"/v1/oauth/tokens"),
	}
	credential := options["credential"]
	var hasID bool
	if c.clientID, c.secret, hasID = strings.Cut(credential, ":"); !hasID {
		c.clientID, c.secret = "", credential
	}
	switch {
	case credential != "" && options["token"] != "":
		return nil, badOption(`give the option "token" or "credential", not both`)
	case credential != "" && c.secret == "":
		return nil, badOption(`option "credential" must be client_id:client_secret`)
	case credential == "" && (options["scope"] != "" || options["oauth2_server_uri"] != ""):
		return nil, badOption(`the options "scope" and "oauth2_server_uri" need "credential"`)
	case !isServiceURL(c.tokenURL):
		return nil, badOption(`option "oauth2_server_uri" must be an http or https URL with no user or query`)
	case credential == "":
		c.bearer.Store(&bearer{token: options["token"]})
	}
	return c, nil
}

func isServiceURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && u.User == nil && u.RawQuery == "" && (u.Scheme == "http" || u.Scheme == "https")
}

// statusError is an answer other than 200.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("%d %s", int(e), http.StatusText(int(e))) }

func hasStatus(err error, status int) bool { return errors.Is(err, statusError(status)) }

// get decodes the answer to a GET into result, and returns its ETag. A token that is refused is renewed once.
func (c *restClient) get(ctx context.Context, target string, header http.Header, result any) (etag string, err error) {
	for attempt := 0; ; attempt++ {
		b, err := c.authorize(ctx)
		if err != nil {
			return "", err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, http.NoBody)
		if err != nil {
			return "", sqlerr.New(sqlerr.ProtocolViolation, "Iceberg catalog: %w", err)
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

func (c *restClient) authorize(ctx context.Context) (*bearer, error) {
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
		if errors.As(err, new(statusError)) {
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

func (c *restClient) do(request *http.Request, token string, result any) (etag string, err error) {
	response, err := c.http.Do(request)
	var body []byte
	if err == nil {
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxMetadataBytes))
	}
	if err != nil {
		return "", cmp.Or[error](request.Context().Err(), sqlerr.New(sqlerr.ConnectionFailure, "Iceberg catalog: %w", err))
	}
	place := "Iceberg catalog: " + request.Method + " " + request.URL.EscapedPath()
	if response.StatusCode != http.StatusOK {
		code := sqlerr.IOError
		switch response.StatusCode {
		case http.StatusUnauthorized, statusTokenExpired:
			code = sqlerr.InvalidAuthorization
		case http.StatusForbidden:
			code = sqlerr.InsufficientPrivilege
		}
		return "", sqlerr.New(code, "%s: %w", place, statusError(response.StatusCode)).WithDetail("%s", c.explanation(body, token))
	}
	if err := json.Unmarshal(body, result); err != nil {
		return "", sqlerr.New(sqlerr.ProtocolViolation, "%s: %w", place, err)
	}
	return response.Header.Get("ETag"), nil
}

// statusTokenExpired is the specification's own status.
const statusTokenExpired = 419

// explanation returns what a catalog or an OAuth2 server says of a failure, less any credential that it quotes.
func (c *restClient) explanation(body []byte, token string) string {
	var problem struct {
		Error       struct{ Message string }
		Description string `json:"error_description"`
	}
	_ = json.Unmarshal(body, &problem) // Each kind of server fills one field, and a proxy neither.
	text := cmp.Or(problem.Error.Message, problem.Description)
	for _, secret := range []string{token, c.secret} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
