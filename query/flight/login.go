package flight

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net"
	"strings"
	"time"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/tap"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const authorization = "authorization"

var errNoLogin = sqlerr.New(sqlerr.InvalidAuthorization, "this connection has no login, or its session has ended").
	WithHint("Connect with a user and a password.")

// doorway is a listener of connections.
type doorway struct {
	net.Listener
	server *Server
}

func (d doorway) Accept() (net.Conn, error) {
	for {
		socket, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if c := d.server.connect(socket); c != nil {
			return c, nil
		}
		socket.Close()
	}
}

// connection is a socket with the sessions that have logged in over it.
type connection struct {
	net.Conn
	server *Server
	// sessions are found by the header that their calls carry. The map is nil once the connection is closed.
	sessions map[string]*session
	// unused runs while there is no session.
	unused  *time.Timer
	traffic traffic
}

// address leads from the peer of a call to its connection.
type address struct {
	net.Addr
	connection *connection
}

// connect returns nil if there is no room.
func (s *Server) connect(socket net.Conn) *connection {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.connections >= s.options.MaxConnections+spareConnections {
		return nil
	}
	s.connections++
	c := &connection{Conn: socket, server: s, sessions: map[string]*session{}}
	c.traffic.share = s.options.Memory.Share(func() { c.Close() })
	c.unused = time.AfterFunc(s.options.LoginTimeout, func() { c.Close() })
	return c
}

func (c *connection) RemoteAddr() net.Addr { return address{c.Conn.RemoteAddr(), c} }

func (c *connection) Close() error {
	c.server.mutex.Lock()
	defer c.server.mutex.Unlock()
	if c.sessions != nil {
		c.server.connections--
		c.unused.Stop()
		c.traffic.share.Close()
	}
	for _, s := range c.sessions {
		s.Hangup()
	}
	c.sessions = nil
	return c.Conn.Close()
}

type sessionKey struct{}

func sessionOf(ctx context.Context) *session { return ctx.Value(sessionKey{}).(*session) }

// admit finds or opens the session of a call from its headers, before any of its messages is read.
func (s *Server) admit(ctx context.Context, call *tap.Info) (context.Context, error) {
	c, header := connectionOf(ctx), strings.Join(call.Header.Get(authorization), ",")
	s.mutex.Lock()
	found := c.sessions[header]
	s.mutex.Unlock()
	if handshake := strings.HasSuffix(call.FullMethodName, "/Handshake"); found == nil || handshake {
		user, err := s.authenticate(header)
		if handshake {
			header = "Bearer " + rand.Text()
		}
		if err == nil {
			found, err = c.logIn(user, header)
		}
		if err != nil {
			return ctx, statusOf(err)
		}
	}
	return context.WithValue(ctx, sessionKey{}, found), nil
}

func (s *Server) authenticate(header string) (user string, err error) {
	// Some clients pad the encoding, and some do not.
	encoded, isBasic := strings.CutPrefix(header, "Basic ")
	pair, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !isBasic || err != nil {
		return "", errNoLogin
	}
	user, password, _ := strings.Cut(string(pair), ":")
	return user, s.engine.Authenticate(user, password)
}

func (c *connection) logIn(user, header string) (*session, error) {
	server := c.server
	server.mutex.Lock()
	defer server.mutex.Unlock()
	switch {
	case c.sessions == nil:
		return nil, errNoLogin
	case server.sessions >= server.options.MaxConnections:
		return nil, sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithDetail("The limit is %d connections.", server.options.MaxConnections)
	}
	s, err := openSession(server, user, header)
	if err != nil {
		return nil, err
	}
	c.unused.Stop()
	c.sessions[header] = s
	server.sessions++
	server.open.Go(func() {
		s.closeAtEnd()
		c.forget(header)
		close(s.closed)
	})
	return s, nil
}

func (c *connection) forget(header string) {
	c.server.mutex.Lock()
	defer c.server.mutex.Unlock()
	c.server.sessions--
	if delete(c.sessions, header); c.sessions != nil && len(c.sessions) == 0 {
		c.unused.Reset(c.server.options.LoginTimeout)
	}
}

// Handshake gives a client that has logged in the token of its session.
func (service) Handshake(stream arrowflight.FlightService_HandshakeServer) error {
	return stream.SendHeader(metadata.Pairs(authorization, sessionOf(stream.Context()).header))
}

// CloseSession ends the caller's session.
func (*commands) CloseSession(ctx context.Context, _ *arrowflight.CloseSessionRequest) (*arrowflight.CloseSessionResult, error) {
	s := sessionOf(ctx)
	s.Hangup()
	<-s.closed
	return &arrowflight.CloseSessionResult{Status: arrowflight.CloseSessionResultClosed}, nil
}
