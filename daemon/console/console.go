// Package console serves the web console. The page can only log in and send SQL, which runs in a session of the role
// that logged in, so the console shows and does exactly what that role could with psql.
package console

import (
	"embed"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
)

// files is the page. The folder static is what web/build.cjs makes of the source beside it.
//
//go:embed static web/index.html web/icon.svg
var files embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// writeTimeout is how long a client may take to read an answer.
const writeTimeout = time.Minute

// Console holds the logins to one engine.
type Console struct {
	engine   *query.Engine
	logins   logins
	requests requests
	// checking has a slot for each password that may be hashed at once.
	checking chan struct{}
}

// New returns a console that nobody has logged in to.
func New(engine *query.Engine) *Console {
	return &Console{engine: engine, checking: make(chan struct{}, maxPasswordChecks)}
}

// Close stops the running statements and waits for them. Later requests are refused.
func (c *Console) Close() { c.requests.close() }

// Routes returns the handlers by their patterns for an http.ServeMux.
func (c *Console) Routes() map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET /{$}":         file("web/index.html"),
		"GET /console.js":  file("static/console.js"),
		"GET /console.css": file("static/console.css"),
		"GET /icon.svg":    file("web/icon.svg"),
		"GET /notices.txt": file("static/notices.txt"),
		"POST /api/login":  endpoint(c.logIn),
		"POST /api/logout": endpoint(c.logOut),
		"POST /api/sql":    endpoint(c.runSQL),
	}
	sameOrigin := http.NewCrossOriginProtection()
	for pattern, handler := range routes {
		routes[pattern] = confined(sameOrigin.Handler(handler))
	}
	return routes
}

// confined keeps a response from loading anything of another origin, and from being used by one.
func confined(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

func file(name string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, name) })
}

// endpoint answers with JSON: a value, or the reason for a refusal.
type endpoint func(http.ResponseWriter, *http.Request) (any, error)

var statuses = map[sqlerr.Code]int{
	sqlerr.InvalidPassword:       http.StatusUnauthorized,
	sqlerr.InvalidAuthorization:  http.StatusUnauthorized,
	sqlerr.InsufficientPrivilege: http.StatusForbidden,
	sqlerr.ProgramLimitExceeded:  http.StatusRequestEntityTooLarge,
	sqlerr.TooManyConnections:    http.StatusTooManyRequests,
	sqlerr.AdminShutdown:         http.StatusServiceUnavailable,
}

func statusOf(err error) int {
	if status, known := statuses[sqlerr.From(err).Code]; known {
		return status
	}
	return http.StatusBadRequest
}

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	value, err := e(w, r)
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // Every connection of a server takes one.
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		w.WriteHeader(statusOf(err))
		value = answer{Error: messageOf("ERROR", err, "")}
	}
	_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
}

// decode reads a request of at most limit bytes.
func decode(w http.ResponseWriter, r *http.Request, limit int64, request any) error {
	// Only once the body has been read to its end does the server notice that a client has gone.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if err == nil {
		err = json.Unmarshal(body, request)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the request is longer than %d bytes", limit)
	} else if err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "the request is malformed: %w", err)
	}
	return nil
}
