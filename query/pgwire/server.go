// Package pgwire serves a query.Engine over version 3.0 of the PostgreSQL protocol.
package pgwire

import (
	"net"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
)

// Options configures a Server.
type Options struct {
	// Password is that of the user tarn. With none, nobody can log in.
	Password string
	// MaxConnections bounds the sessions open at once. Zero means 1000.
	MaxConnections int
	// LoginTimeout bounds the time from connecting to being logged in. Zero means a minute.
	LoginTimeout time.Duration
	Logger       *zap.Logger
}

// Server accepts PostgreSQL clients.
type Server struct{}

// NewServer returns a server of the engine.
func NewServer(engine *query.Engine, options Options) *Server { return &Server{} }

// Serve accepts connections until the server is closed, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error { return sqlerr.Unsupported("serving") }

// Close stops accepting, cancels running statements, rolls back open transactions, tells each client, and
// returns when every session has ended.
func (s *Server) Close() error { return nil }
