package flight

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	arrowflight "github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	// lead is how far a query runs ahead of its reader, in bytes.
	lead = 4 << 20
	// maxResults bounds the results of a session that wait to be read.
	maxResults = 16

	ticketPrefix = "tarn result "
)

var (
	errCanceled = sqlerr.From(context.Canceled)
	errNotRead  = sqlerr.New(sqlerr.QueryCanceled, "the result was dropped, since later statements came before it was read")
	errNoResult = sqlerr.New(sqlerr.InvalidCursorName, "the session has no such result: it has been read, cancelled or dropped")
)

// result is a queue of messages between a statement and its DoGet.
type result struct {
	ticket []byte
	memory *memory.Budget
	// ctx is that of the statement.
	ctx    context.Context
	cancel context.CancelFunc

	mutex sync.Mutex
	// changed is closed at the next change, if anyone waits for one.
	changed chan struct{}
	queue   []message
	size    int
	// ready says that the statement has ended, or goes on only as its rows are read.
	ready, ended, claimed bool
	err                   error
	// moved is when a message was last added or taken.
	moved time.Time
}

func (s *session) newResult() *result {
	r := &result{ticket: []byte(ticketPrefix + rand.Text()), memory: s.query.Memory()}
	r.ctx, r.cancel = context.WithCancel(s.life)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.results) == maxResults {
		s.results[0].discard(errNotRead)
		s.results = slices.Delete(s.results, 0, 1)
	}
	s.results = append(s.results, r)
	return r
}

// result returns the result with a ticket, or nil.
func (s *session) result(ticket []byte) *result {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if i := slices.IndexFunc(s.results, func(r *result) bool { return bytes.Equal(r.ticket, ticket) }); i >= 0 {
		return s.results[i]
	}
	return nil
}

func (s *session) drop(r *result) {
	r.discard(errCanceled)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.results = slices.DeleteFunc(s.results, func(other *result) bool { return other == r })
}

// clearWay deals with a running statement that has long waited for its reader. One that never had a reader is cancelled.
func (s *session) clearWay() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, r := range s.results {
		r.mutex.Lock()
		claimed, stalled := r.claimed, r.ready && !r.ended && time.Since(r.moved) >= patience
		r.mutex.Unlock()
		if stalled && claimed {
			return sqlerr.New(sqlerr.ObjectInUse, "the session is busy with a result that has not been read to its end").
				WithHint("Read or close that result, or use another connection.")
		} else if stalled {
			r.discard(errNotRead)
		}
	}
	return nil
}

// when waits until a condition holds or the result has ended, and then calls change. It holds the mutex for both.
func (r *result) when(ctx context.Context, condition func() bool, change func() error) error {
	r.mutex.Lock()
	for !r.ended && !condition() {
		if r.changed == nil {
			r.changed = make(chan struct{})
		}
		changed := r.changed
		r.mutex.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
		r.mutex.Lock()
	}
	defer r.mutex.Unlock()
	r.wakeLocked()
	return change()
}

func (r *result) wakeLocked() {
	if r.moved = time.Now(); r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

// push adds a message. A paced statement first waits for its reader; any other runs to its end within the budget.
func (r *result) push(ctx context.Context, m message, paced bool) error {
	return r.when(ctx, func() bool { return !paced || r.size < lead }, func() error {
		if r.ended {
			return r.err
		}
		if err := r.memory.Reserve(int64(cap(m)), "a result"); err != nil {
			return err
		}
		r.queue, r.size = append(r.queue, m), r.size+len(m)
		r.ready = r.ready || paced && r.size >= lead
		return nil
	})
}

// pop returns the next message, or nil after the last.
func (r *result) pop(ctx context.Context) (m message, err error) {
	err = r.when(ctx, func() bool { return len(r.queue) > 0 }, func() error {
		if len(r.queue) == 0 {
			return r.err
		}
		m, r.queue[0] = r.queue[0], nil
		r.queue, r.size = r.queue[1:], r.size-len(m)
		r.memory.Release(int64(cap(m)))
		return nil
	})
	return m, err
}

func (r *result) flush() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.ready = true
	r.wakeLocked()
}

// finish records how the statement ended.
func (r *result) finish(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.ended {
		r.ended, r.err = true, err
		r.wakeLocked()
	}
}

// discard cancels the statement and frees its messages. Any reader gets the error.
func (r *result) discard(err error) {
	r.cancel()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, m := range r.queue {
		r.memory.Release(int64(cap(m)))
	}
	r.queue, r.size, r.ended, r.err = nil, 0, true, err
	r.wakeLocked()
}

// claim reports whether the caller is the first to ask for the messages.
func (r *result) claim() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	first := !r.claimed
	r.claimed = true
	return first
}

// DoGet sends the result of a statement, and leaves other tickets to the commands.
func (v service) DoGet(ticket *arrowflight.Ticket, stream arrowflight.FlightService_DoGetServer) error {
	if !bytes.HasPrefix(ticket.Ticket, []byte(ticketPrefix)) {
		return v.FlightServer.DoGet(ticket, stream)
	}
	s := sessionOf(stream.Context())
	r := s.result(ticket.Ticket)
	if r == nil || !r.claim() {
		return errNoResult
	}
	defer s.drop(r)
	for {
		m, err := r.pop(stream.Context())
		if m == nil {
			return err
		}
		if err := stream.SendMsg(connectionOf(stream.Context()).traffic.queue(m)); err != nil {
			return err
		}
	}
}

// CancelFlightInfo cancels a statement whose result has not been read to its end.
func (*commands) CancelFlightInfo(ctx context.Context, request *arrowflight.CancelFlightInfoRequest) (arrowflight.CancelFlightInfoResult, error) {
	s, outcome := sessionOf(ctx), arrowflight.CancelStatusNotCancellable
	for _, endpoint := range request.GetInfo().GetEndpoint() {
		if r := s.result(endpoint.GetTicket().GetTicket()); r != nil {
			s.drop(r)
			outcome = arrowflight.CancelStatusCancelled
		}
	}
	return arrowflight.CancelFlightInfoResult{Status: outcome}, nil
}
