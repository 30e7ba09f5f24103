package query

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
	"github.com/tarndb/tarn/query/settings"
)

// Session is one client's state. One goroutine drives it; Cancel and Terminate are for any.
//
// A session is always in a transaction while it works. Outside BEGIN, that ends with the text given to Run,
// or at Sync. After any error the driver calls Abort.
type Session struct {
	engine *Engine
	client Client
	id     uint32
	// login is the role that was authenticated.
	login      catalog.ID
	interrupts interrupts
	activity   activityBoard
	settings   sessionSettings
	tx         transaction
	prepared   map[string]*Prepared
	portals    map[string]*Portal
	drawn      drawnValues
	temporary  temporarySchema
	share      *memory.Share
	kept       keepings
	// portalsMade numbers the portals, so that a rollback can tell which are newer than its savepoint.
	portalsMade int
	// notices wait until it is certain that their statement will not be tried again.
	notices []notice

	// key and literals are scratch space for looking up statements.
	key      []byte
	literals []parse.Literal
}

type notice struct {
	severity string
	message  *sqlerr.Error
}

// Close rolls back the open transaction and ends the session.
func (s *Session) Close() {
	s.rollback()
	s.closePortals(func(*Portal) bool { return true })
	s.closeTemporary()
	s.engine.unregister(s)
	s.share.Close()
}

// ID returns the number that stands for the session, as a process ID does in PostgreSQL.
func (s *Session) ID() uint32 { return s.id }

// Settings returns the settings now in force.
func (s *Session) Settings() *settings.Values { return s.settings.current() }

// Cancel stops the running statement, if there is one.
func (s *Session) Cancel() { s.interrupts.cancelStatement() }

// Terminate stops the running statement, fails every later one, and hangs up on the client.
func (s *Session) Terminate() { s.terminate(ErrTerminated) }

func (s *Session) terminate(cause error) {
	s.interrupts.terminate(cause)
	s.client.Hangup()
}

// Ending returns why the session has been terminated, or nil.
func (s *Session) Ending() error {
	s.interrupts.mutex.Lock()
	defer s.interrupts.mutex.Unlock()
	return s.interrupts.ending
}

// IdleLimit returns how long the session may now wait for its client, and the error that ends it after
// that. The error is nil if there is no limit.
func (s *Session) IdleLimit() (time.Duration, error) {
	switch values := s.Settings(); {
	case s.tx.block && values.IdleInTransactionTimeout > 0:
		return values.IdleInTransactionTimeout, errIdleInTransaction
	case !s.tx.block && values.IdleTimeout > 0:
		return values.IdleTimeout, errIdle
	}
	return 0, nil
}

// Run runs each statement of a text, and stops at the first error.
func (s *Session) Run(sql string) (err error) {
	ctx := s.interrupts.begin()
	defer s.settle(&err)
	s.ClosePrepared("")
	s.ClosePortal("")
	statements, literals, err := s.lookUpSimple(sql)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		s.client.Complete(Tag{})
		return s.endImplicit(ctx)
	}
	for i, st := range statements {
		c := s.newCall(ctx, st)
		c.sql, c.literals, c.last, c.among = sql, literals, i == len(statements)-1, len(statements) > 1
		tag, err := c.run()
		if err == nil && c.last {
			err = s.endImplicit(ctx)
		}
		if err != nil {
			return err
		}
		s.complete(tag)
	}
	return nil
}

// Sync commits the transaction, unless it is one that BEGIN started.
func (s *Session) Sync() (err error) {
	ctx := s.interrupts.begin()
	defer s.settle(&err)
	return s.endImplicit(ctx)
}

// settle ends each call that works for the client. It makes a panic the failure of one statement.
func (s *Session) settle(err *error) {
	if cause := recover(); cause != nil {
		*err = s.engine.panicked(cause)
	}
	s.interrupts.end()
	s.sendNotices()
}

func (e *Engine) panicked(cause any) error {
	if err, ok := cause.(*sqlerr.Error); ok {
		return err
	}
	e.options.Logger.Error("statement panicked", zap.Any("cause", cause), zap.Stack("stack"))
	return fault.Error(cause)
}

func (s *Session) complete(tag Tag) {
	s.sendNotices()
	s.client.Complete(tag)
}

func (s *Session) notice(message *sqlerr.Error) {
	s.notices = append(s.notices, notice{"NOTICE", message})
}

func (s *Session) warn(message *sqlerr.Error) {
	s.notices = append(s.notices, notice{"WARNING", message})
}

func (s *Session) sendNotices() {
	for _, n := range s.notices {
		if s.Settings().Shows(n.severity) {
			s.client.Notice(n.severity, n.message)
		}
	}
	s.notices = nil
}

// stopped returns why ctx ended in place of an error that merely says that it did.
func stopped(ctx context.Context, err error) error {
	if ctx.Err() != nil && sqlerr.Is(err, sqlerr.QueryCanceled) {
		return context.Cause(ctx)
	}
	return err
}
