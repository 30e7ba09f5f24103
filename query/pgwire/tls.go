package pgwire

import (
	"bufio"
	"crypto/tls"
	"net"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// startTLS answers a request for TLS, and has the connection go on under it.
func (c *conn) startTLS() error {
	// Bytes that came before the handshake would pass for the client's own.
	if c.in.Buffered() > 0 {
		return violation("received unencrypted data after SSL request")
	}
	c.out = append(c.out, 'S')
	if err := c.flush(); err != nil {
		return err
	}
	_, err := c.handshake()
	return err
}

// startDirectTLS serves a client that opens with a handshake, and reports whether this one does.
func (c *conn) startDirectTLS() (bool, error) {
	const handshakeRecord = 0x16
	if first, err := c.in.Peek(1); err != nil || first[0] != handshakeRecord || c.server.options.TLS == nil {
		return false, err
	}
	protocol, err := c.handshake()
	if err == nil && protocol != protocolName {
		err = violation("received direct SSL connection request without ALPN protocol negotiation extension")
	}
	return true, err
}

// protocolName keeps a handshake that was meant for another service from passing for one with this.
const protocolName = "postgresql"

// handshake returns the protocol that the client named.
func (c *conn) handshake() (protocol string, _ error) {
	below, config := &sealed{Conn: c.socket, in: c.in.Reader, handshaking: true}, c.server.options.TLS.Clone()
	config.NextProtos = []string{protocolName}
	secured := tls.Server(below, config)
	if err := secured.Handshake(); err != nil {
		return "", err
	}
	below.handshaking = false
	c.in.Reader, c.to = bufio.NewReaderSize(secured, readBufferSize), resumable{secured, below}
	return secured.ConnectionState().NegotiatedProtocol, nil
}

func (c *conn) checkEncrypted() error {
	_, encrypted := c.to.(resumable)
	address, isTCP := c.socket.RemoteAddr().(*net.TCPAddr)
	if options := c.server.options; encrypted || options.TLS == nil || options.AllowPlaintext || isTCP && address.IP.IsLoopback() {
		return nil
	}
	return sqlerr.New(sqlerr.InvalidAuthorization, "this server requires TLS").WithHint("Connect with sslmode=verify-full or sslmode=require.")
}

// sealed holds the records that TLS has written and the socket has yet to take. TLS cannot go on after a write that a
// deadline has cut short, and a cancelled statement does just that.
type sealed struct {
	net.Conn
	// in is the socket, after what has been read ahead from it.
	in          *bufio.Reader
	handshaking bool
	pending     []byte
}

func (s *sealed) Read(records []byte) (int, error) { return s.in.Read(records) }

func (s *sealed) Write(records []byte) (int, error) {
	if s.handshaking {
		return s.Conn.Write(records)
	}
	s.pending = append(s.pending, records...)
	return len(records), nil
}

func (s *sealed) flush() error {
	if len(s.pending) == 0 {
		return nil
	}
	n, err := s.Conn.Write(s.pending)
	s.pending = s.pending[:copy(s.pending, s.pending[n:])]
	return err
}

// resumable writes through TLS. What a failed write has counted as written goes out with the next.
type resumable struct {
	secured *tls.Conn
	below   *sealed
}

func (r resumable) Write(data []byte) (written int, err error) {
	for err = r.below.flush(); err == nil && written < len(data); err = r.below.flush() {
		n, err := r.secured.Write(data[written:min(written+flushSize, len(data))])
		if written += n; err != nil {
			return written, err
		}
	}
	return written, err
}
