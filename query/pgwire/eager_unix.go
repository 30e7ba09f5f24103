//go:build unix

package pgwire

import (
	"errors"
	"io"
	"net"
	"runtime"
	"syscall"
	"time"
)

// promptReply is how soon a client that sends statement after statement is expected to send the next.
const promptReply = 100 * time.Microsecond

// eagerReader polls its socket for a moment before it lets the goroutine sleep, since waking a goroutine takes longer
// than a key look-up does. It polls only while its client is the only one at work and has last replied promptly, so
// it costs at most one core, and nothing on an idle server.
type eagerReader struct {
	net.Conn
	raw    syscall.RawConn
	server *Server
	prompt bool

	// These are the arguments and result of poll, which is kept as a function so that a read allocates nothing.
	poll     func(fd uintptr) bool
	buffer   []byte
	deadline time.Time
	received int
}

func readerOf(server *Server, socket net.Conn) io.Reader {
	if system, ok := socket.(syscall.Conn); ok && runtime.GOMAXPROCS(0) > 1 {
		if raw, err := system.SyscallConn(); err == nil {
			r := &eagerReader{Conn: socket, raw: raw, server: server}
			r.poll = r.pollUntilDeadline
			return r
		}
	}
	return socket
}

func (r *eagerReader) Read(buffer []byte) (int, error) {
	if r.server.latestReader.Swap(&r.Conn) != &r.Conn {
		r.prompt = false
		return r.Conn.Read(buffer)
	}
	r.deadline = time.Now().Add(promptReply)
	if r.prompt {
		r.buffer = buffer
		// The ordinary read reports the end of the stream, a deadline that has passed, or a broken socket.
		if r.raw.Read(r.poll) == nil && r.received > 0 {
			return r.received, nil
		}
	}
	n, err := r.Conn.Read(buffer)
	r.prompt = time.Now().Before(r.deadline)
	return n, err
}

func (r *eagerReader) pollUntilDeadline(fd uintptr) bool {
	for {
		var err error
		if r.received, err = syscall.Read(int(fd), r.buffer); !errors.Is(err, syscall.EAGAIN) || time.Now().After(r.deadline) {
			return true
		}
	}
}
