// Package pgwire serves a query.Engine over version 3.0 of the PostgreSQL protocol.
//
// One goroutine serves each connection, and reads, runs and answers its messages in turn. Answers collect in
// a buffer that is written when the client waits for them, so a short statement costs one write.
package pgwire

import (
	"cmp"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
)

const (
	defaultMaxConnections = 1000
	defaultLoginTimeout   = time.Minute
	// spareConnections may be open beyond MaxConnections, to log in, be refused or cancel a statement.
	spareConnections = 256
	// acceptPause is the wait for a file descriptor to come free.
	acceptPause = 50 * time.Millisecond
)

// Options configures a Server.
type Options struct {
	// TLS, if not nil, is offered to every client. Those from beyond loopback must then take it, unless AllowPlaintext.
	TLS            *tls.Config
	AllowPlaintext bool
	// MaxConnections bounds the sessions open at once. Zero means 1000.
	MaxConnections int
	// LoginTimeout bounds the time from connecting to being logged in. Zero means a minute.
	LoginTimeout time.Duration
	Logger       *zap.Logger
}

// Server accepts PostgreSQL clients.
type Server struct {
	engine  *query.Engine
	options Options
	serving sync.WaitGroup
	// latestReader tells which connection last began to read.
	latestReader atomic.Pointer[net.Conn]

	mutex     sync.Mutex
	closed    bool
	listeners []net.Listener
	conns     map[*conn]struct{}
	sessions  map[uint32]*conn // the connections that have logged in, by process ID
}

// NewServer returns a server of the engine.
func NewServer(engine *query.Engine, options Options) *Server {
	options.MaxConnections = cmp.Or(options.MaxConnections, defaultMaxConnections)
	options.LoginTimeout = cmp.Or(options.LoginTimeout, defaultLoginTimeout)
	options.Logger = cmp.Or(options.Logger, zap.NewNop())
	return &Server{
		engine:   engine,
		options:  options,
		conns:    map[*conn]struct{}{},
		sessions: map[uint32]*conn{},
	}
}

// Serve accepts connections until the server is closed, and then returns nil. It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	s.mutex.Lock()
	s.listeners = append(s.listeners, listener)
	s.mutex.Unlock()
	for !s.isClosed() {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.start(socket)
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			s.options.Logger.Warn("cannot accept a connection", zap.Error(err))
			time.Sleep(acceptPause)
		case !s.isClosed():
			return err
		}
	}
	return nil
}

// Close stops accepting, cancels running statements, rolls back open transactions, tells each client, and
// returns when every session has ended.
func (s *Server) Close() error {
	s.mutex.Lock()
	s.closed = true
	for _, listener := range s.listeners {
		_ = listener.Close() // Serve may have closed it already.
	}
	for c := range s.conns {
		if c.session != nil {
			c.session.Terminate()
		} else {
			c.Hangup()
		}
	}
	s.mutex.Unlock()
	s.serving.Wait()
	return nil
}

func (s *Server) isClosed() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.closed
}

func (s *Server) start(socket net.Conn) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed || len(s.conns) >= s.options.MaxConnections+spareConnections {
		socket.Close()
		return
	}
	c := newConn(s, socket)
	s.conns[c] = struct{}{}
	s.serving.Go(func() {
		defer s.finish(c)
		c.serve()
	})
}

// admit gives a connection that has logged in its session, if there is room for one.
func (s *Server) admit(c *conn, user string, parameters map[string]string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case s.closed:
		return sqlerr.New(sqlerr.CannotConnectNow, "the database system is shutting down")
	case len(s.sessions) >= s.options.MaxConnections:
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithDetail("The limit is %d connections.", s.options.MaxConnections)
	}
	session, err := s.engine.Open(c, user, parameters)
	if err != nil {
		return err
	}
	c.session, s.sessions[session.ID()] = session, c
	return nil
}

func (s *Server) finish(c *conn) {
	if c.session != nil {
		c.session.Close()
	}
	s.mutex.Lock()
	delete(s.conns, c)
	if c.session != nil {
		delete(s.sessions, c.session.ID())
	}
	s.mutex.Unlock()
	c.socket.Close()
}

// cancel stops the running statement of the session with the ID, if the secret is that session's.
func (s *Server) cancel(id uint32, secret []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if c := s.sessions[id]; c != nil && subtle.ConstantTimeCompare(secret, c.secret[:]) == 1 {
		c.session.Cancel()
	}
}
