package pgwire

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// A goroutine that is blocked on the socket is woken by a deadline, which is then lifted again.

// Flush sends what is buffered.
func (c *conn) Flush(ctx context.Context) error {
	if len(c.out) == 0 {
		return nil
	}
	err := c.write(ctx, c.out)
	if len(c.out) == 0 && cap(c.out) > 4*flushSize {
		c.out = nil
	}
	return err
}

// write sends whole messages, which are those in the buffer unless that is empty. If the context ends while the client
// is not reading, the rest stays in the buffer: the statement can then end and give up what it holds, and the client
// finds its error after the last whole row. After any other failure nothing more can be said.
func (c *conn) write(ctx context.Context, messages []byte) error {
	n, interrupted, err := c.writeUntil(ctx, messages)
	c.resume()
	if interrupted && errors.Is(err, os.ErrDeadlineExceeded) {
		c.out = append(c.out[:0], messages[n:]...)
		return context.Cause(ctx)
	}
	if c.out = c.out[:0]; err != nil {
		c.lose(net.ErrClosed)
		return sqlerr.New(sqlerr.ConnectionFailure, "could not send data to client: %w", err)
	}
	return nil
}

func (c *conn) writeUntil(ctx context.Context, data []byte) (n int, interrupted bool, err error) {
	if ctx.Done() == nil {
		n, err = c.writeInSteps(data)
		return n, false, err
	}
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		c.setDeadline(c.socket.SetWriteDeadline, time.Now())
		close(woken)
	})
	n, err = c.writeInSteps(data)
	if interrupted = !stop(); interrupted {
		<-woken
		c.setDeadline(c.socket.SetWriteDeadline, time.Time{})
	}
	return n, interrupted, err
}

func (c *conn) writeInSteps(data []byte) (n int, err error) {
	for n < len(data) {
		c.wait(max(cap(data)-cap(c.out), 0))
		wrote, err := c.to.Write(data[n:min(n+progressBytes, len(data))])
		if n += wrote; err != nil {
			return n, err
		}
	}
	return n, nil
}

// Watch reads ahead, without consuming anything, to find the end of the client's stream. A client that has sent a whole
// buffer of further messages is taken to be there.
func (c *conn) Watch() (gone <-chan struct{}, stop func()) {
	ended, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for c.in.Buffered() < c.in.Size() {
			if _, err := c.in.Peek(c.in.Buffered() + 1); err != nil {
				if !errors.Is(err, os.ErrDeadlineExceeded) {
					close(ended)
				}
				return
			}
		}
	}()
	return ended, func() {
		c.setDeadline(c.socket.SetReadDeadline, time.Now())
		<-done
		c.setDeadline(c.socket.SetReadDeadline, time.Time{})
	}
}

// setDeadline leaves the deadlines of Hangup as they are.
func (c *conn) setDeadline(set func(time.Time) error, deadline time.Time) {
	c.deadlineMutex.Lock()
	defer c.deadlineMutex.Unlock()
	if !c.hungUp {
		_ = set(deadline) // This fails only on a socket that is closed, where nothing waits.
	}
}
