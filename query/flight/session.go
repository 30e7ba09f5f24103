package flight

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/copydata"
)

const (
	// patience is how long a call waits behind a result that nobody is reading.
	patience = 2 * time.Second
	// cancelAgain is the time between cancellations, one of which may fall between two steps of a statement.
	cancelAgain = 10 * time.Millisecond
	// Clients refuse trailers of more than 8 KiB.
	noticeTrailer             = "tarn-notice-bin"
	maxNotices, maxNoticeText = 4, 300
)

var errCopy = sqlerr.Unsupported("COPY through Flight SQL")

// session drives a query.Session, and is its query.Client.
type session struct {
	server *Server
	header string
	// life ends when the session is to, and closed is closed when it has.
	life   context.Context
	end    context.CancelFunc
	closed chan struct{}

	// turn is held by the one call that may use the fields below it.
	turn        chan struct{}
	query       *query.Session
	idle        *time.Timer
	transaction string
	running

	mutex      sync.Mutex
	statements map[string]*statement
	// kept is the size of the statements. It changes under the mutex.
	kept atomic.Int64
	// results are those that have yet to be read to the end, oldest first.
	results []*result
	notices []string
}

// running is the state of the call that has the turn.
type running struct {
	gone <-chan struct{}
	// rows is nil if they are not wanted, and flush if they are not sent.
	rows  func(context.Context, *column.Batch) error
	flush func(context.Context) error
	tag   query.Tag
	// last says that no statement follows in the call, and onlyReads that none of them writes.
	last, onlyReads bool
}

func openSession(server *Server, user, header string) (s *session, err error) {
	s = &session{server: server, header: header, closed: make(chan struct{}), turn: make(chan struct{}, 1), statements: map[string]*statement{}}
	s.life, s.end = context.WithCancel(context.Background())
	if s.query, err = server.engine.Open(s, user, nil); err != nil {
		s.end()
		return nil, err
	}
	s.idle = time.AfterFunc(time.Hour, s.end)
	s.startIdling()
	return s, nil
}

func (s *session) startIdling() {
	s.idle.Stop()
	s.query.Wait(int(s.kept.Load()))
	if limit, limited := s.query.IdleLimit(); limited != nil {
		s.idle.Reset(limit)
	}
}

func (s *session) closeAtEnd() {
	<-s.life.Done()
	s.query.Terminate()
	s.turn <- struct{}{}
	s.idle.Stop()
	s.query.Close()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, r := range s.results {
		r.discard(query.ErrTerminated)
	}
}

// takeTurn waits for the running call.
func (s *session) takeTurn(ctx context.Context) error {
	for {
		select {
		case s.turn <- struct{}{}:
			s.idle.Stop()
			s.query.Resume()
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-s.life.Done():
			return query.ErrTerminated
		case <-time.After(patience / 2):
			if err := s.clearWay(); err != nil {
				return err
			}
		}
	}
}

// do runs work in its turn.
func (s *session) do(ctx context.Context, work func() error) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	defer s.sendNotices(ctx)
	return s.inTurn(ctx, work)
}

// inTurn runs work, as a transaction unless one is open, and gives up the turn. The end of ctx cancels it.
func (s *session) inTurn(ctx context.Context, work func() error) error {
	defer func() { <-s.turn }()
	s.running = running{gone: ctx.Done()}
	stop := s.cancelWith(ctx)
	err := fault.Catch(work)
	if s.query.ClosePortal(""); err == nil {
		err = s.query.Sync()
	}
	stop()
	// A client that stops reading a result has done nothing to fail its transaction.
	if abandoned := ctx.Err() != nil && s.onlyReads && s.query.Status() == query.InBlock; err != nil && !abandoned {
		s.query.Abort()
	}
	s.running = running{}
	s.startIdling()
	return err
}

// cancelWith cancels the session's statements once ctx has ended, and none after stop has returned.
func (s *session) cancelWith(ctx context.Context) (stop func()) {
	finished, stopped := make(chan struct{}), make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for tick := time.Tick(cancelAgain); ; {
			s.query.Cancel()
			select {
			case <-finished:
				return
			case <-tick:
			}
		}
	})
	return func() {
		if close(finished); !prevent() {
			<-stopped
		}
	}
}

// Rows takes the next rows of the running statement.
func (s *session) Rows(ctx context.Context, batch *column.Batch) error {
	if s.rows == nil || batch.Rows == 0 {
		return nil
	}
	return s.rows(ctx, batch)
}

// Flush lets the client have the rows so far.
func (s *session) Flush(ctx context.Context) error {
	if s.flush == nil {
		return nil
	}
	return s.flush(ctx)
}

// Watch returns a channel that is closed if the running call is given up.
func (s *session) Watch() (gone <-chan struct{}, stop func()) { return s.gone, func() {} }

// Complete notes what a statement did.
func (s *session) Complete(tag query.Tag) { s.tag = tag }

// SyncFollows reports whether the running statement is the last of its call.
func (s *session) SyncFollows() bool { return s.last }

// Hangup ends the session.
func (s *session) Hangup() { s.end() }

// Describe does nothing, since every statement with rows is prepared.
func (*session) Describe([]query.Field, []int16) {}

// Notice keeps a notice for the answer to the running call.
func (s *session) Notice(severity string, notice *sqlerr.Error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.notices) < maxNotices {
		s.notices = append(s.notices, fmt.Sprintf("%s: %s: %.*s", severity, notice.Code, maxNoticeText, notice.Message))
	}
}

// sendNotices puts the notices so far in the trailer of a call, and returns them.
func (s *session) sendNotices(ctx context.Context) []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	notices := s.notices
	if s.notices = nil; notices != nil {
		_ = grpc.SetTrailer(ctx, metadata.MD{noticeTrailer: notices}) // It fails only if the call has ended.
	}
	return notices
}

// CopyIn fails.
func (*session) CopyIn(bool, int) (io.ReadCloser, error) { return nil, errCopy }

// CopyOut fails.
func (*session) CopyOut(*copydata.Encoder, func() error) error { return errCopy }
