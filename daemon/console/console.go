// Package console serves the web console. The page can only log in and send SQL, which runs in a session of the role
// that logged in, so the console shows and does exactly what that role could with psql.
package console

import (
	"embed"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/memory"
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
	memory   *memory.Budget
	logins   logins
	requests requests
	guesses  throttle
	// checking has a slot for each password that may be hashed at once.
	checking chan struct{}
}

// New returns a console that nobody has logged in to.
func New(engine *query.Engine, budget *memory.Budget) *Console {
	return &Console{engine: engine, memory: budget, checking: make(chan struct{}, maxPasswordChecks)}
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
		"POST /api/login":  c.serve(c.logIn),
		"POST /api/logout": c.serve(c.logOut),
		"POST /api/sql":    c.serve(c.runSQL),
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

func (c *Console) serve(e endpoint) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Every connection of a server takes deadlines.
		control, size := http.NewResponseController(w), 0
		value, err := e(w, r)
		if a, ok := value.(*collector); ok {
			// An answer is held as values and as JSON, in which a character can take six bytes.
			value, size = a.answer, 8*a.size
			err = memory.Admit(size, "an answer")
		}
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			w.WriteHeader(statusOf(err))
			value, size = answer{Error: messageOf("ERROR", err, "")}, 0
		}
		defer c.await(size, control.SetWriteDeadline)()
		_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
	})
}

// await says that some bytes are held until the client acts, and has a deadline pass at once if it is evicted.
func (c *Console) await(held int, setDeadline func(time.Time) error) (done func()) {
	var mutex sync.Mutex
	waiting := true
	share := c.memory.Share(func() {
		mutex.Lock()
		defer mutex.Unlock()
		if waiting {
			_ = setDeadline(time.Now())
		}
	})
	share.Wait(held)
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		waiting = false
		share.Close()
	}
}

// decode reads a request of at most limit bytes.
func (c *Console) decode(w http.ResponseWriter, r *http.Request, limit int64, request any) error {
	size := limit
	if r.ContentLength >= 0 {
		size = min(size, r.ContentLength)
	}
	if err := memory.Admit(int(2*size), "a request"); err != nil {
		return err
	}
	done := c.await(int(size), http.NewResponseController(w).SetReadDeadline)
	// Only once the body has been read to its end does the server notice that a client has gone.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if done(); err == nil {
		err = json.Unmarshal(body, request)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the request is longer than %d bytes", limit)
	} else if err != nil {
		return sqlerr.New(sqlerr.ProtocolViolation, "the request is malformed: %w", err)
	}
	return nil
}
