package flight

// gRPC gathers a whole message before it shows any of it, and queues one to send whatever its size. So both are counted
// for their connection, which is closed if the heap has no room for more, or if it is evicted.

import (
	"context"
	"sync/atomic"

	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/stats"

	"github.com/tarndb/tarn/internal/memory"
)

// traffic is the memory of a connection's messages. As a mem.BufferPool it learns when one has been sent.
type traffic struct {
	share *memory.Share
	// received is what has come for the calls that are open, and queued what has yet to go.
	received, queued, calls atomic.Int64
}

func connectionOf(ctx context.Context) *connection {
	from, _ := peer.FromContext(ctx)
	return from.Addr.(address).connection
}

// moved starts a new wait, since a connection is always waiting for its client.
func (t *traffic) moved() { t.share.Wait(int(t.received.Load() + t.queued.Load())) }

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	total := c.traffic.received.Add(int64(n))
	if c.traffic.moved(); err == nil && total/memory.Large != (total-int64(n))/memory.Large {
		err = memory.Admit(memory.Large, "a message")
	}
	return n, err
}

// queue returns a message for gRPC to send.
func (t *traffic) queue(m message) mem.Buffer {
	if cap(m) < pooledSize {
		return mem.SliceBuffer(m)
	}
	t.queued.Add(int64(cap(m)))
	t.moved()
	return mem.NewBuffer((*[]byte)(&m), t)
}

func (*traffic) Get(length int) *[]byte { return messages.Get(length) }

func (t *traffic) Put(buffer *[]byte) {
	t.queued.Add(-int64(cap(*buffer)))
	t.moved()
	messages.Put(buffer)
}

// callWatch is the stats.Handler that tells connections of their calls.
type callWatch struct{}

// receivedKey leads to the bytes of a call's whole messages.
type receivedKey struct{}

func (callWatch) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context {
	return context.WithValue(ctx, receivedKey{}, new(atomic.Int64))
}

func (callWatch) HandleRPC(ctx context.Context, event stats.RPCStats) {
	t, received := &connectionOf(ctx).traffic, ctx.Value(receivedKey{}).(*atomic.Int64)
	switch event := event.(type) {
	case *stats.Begin:
		t.calls.Add(1)
	case *stats.InPayload:
		received.Add(int64(event.WireLength))
	case *stats.End:
		if t.received.Add(-received.Load()); t.calls.Add(-1) == 0 {
			t.received.Store(0)
		}
		t.moved()
	}
}

func (callWatch) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (callWatch) HandleConn(context.Context, stats.ConnStats)                       {}
