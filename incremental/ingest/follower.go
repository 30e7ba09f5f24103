package ingest

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// retryAfter is the pause when the store cannot take a commit, as when the disk is full.
const retryAfter = 2 * time.Second

// stopError is a failure that trying again would repeat.
type stopError struct{ error }

func (e stopError) Unwrap() error { return e.error }

// follower applies a topic to one definition of a table.
type follower struct {
	*Manager
	table *catalog.Table
	ctx   context.Context
	stop  context.CancelFunc
	done  chan struct{}

	stateMutex sync.Mutex
	latest     state
}

// state is what others may know of a follower.
type state struct {
	// started says that position is known. It is that of the last commit, and never changed in place.
	started  bool
	position changelog.Position
	records  int64
	failure  error
	reader   *changelog.Reader
	// caughtUp outlasts a reader, and is what was last known without one.
	caughtUp checkpoint
	// changed is closed when there is a later state.
	changed chan struct{}
}

// startFollower starts one that takes over from previous, which may be nil.
func (m *Manager) startFollower(table *catalog.Table, previous *follower) *follower {
	f := &follower{Manager: m, table: table, done: make(chan struct{}), latest: state{changed: make(chan struct{})}}
	if previous != nil {
		s := previous.state()
		f.latest.caughtUp = checkpoint{s.position, s.asOf(s.position)}
	}
	f.ctx, f.stop = context.WithCancel(m.ctx)
	m.running.Go(func() {
		defer close(f.done)
		if previous != nil {
			<-previous.done
		}
		f.run()
	})
	return f
}

func (f *follower) topic() string { return f.table.Options[changelog.TopicOption] }

func (f *follower) state() state {
	f.stateMutex.Lock()
	defer f.stateMutex.Unlock()
	return f.latest
}

func (f *follower) update(change func(*state)) {
	f.stateMutex.Lock()
	defer f.stateMutex.Unlock()
	change(&f.latest)
	close(f.latest.changed)
	f.latest.changed = make(chan struct{})
}

func (f *follower) run() {
	for f.ctx.Err() == nil {
		err := f.follow()
		stop, isFinal := errors.AsType[stopError](err)
		switch {
		case f.ctx.Err() != nil:
		case isFinal:
			f.fail(stop.error)
			return
		case sqlerr.Is(err, sqlerr.SerializationFailure):
			f.current() // stops this follower if the table has been altered
		default:
			f.fail(f.cannotFollow(err))
			select {
			case <-time.After(retryAfter):
			case <-f.ctx.Done():
			}
		}
	}
}

func (f *follower) fail(err error) {
	if f.state().failure == nil {
		f.options.Logger.Error("a table has stopped", zap.String("table", f.table.Name), zap.Error(err), zap.String("hint", sqlerr.From(err).Hint))
	}
	f.update(func(s *state) { s.failure = err })
}

// follow reads from the stored position until something goes wrong.
func (f *follower) follow() (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			f.options.Logger.Error("ingestion panicked", zap.Any("cause", cause), zap.Stack("stack"))
			err = stopError{f.cannotFollow(fault.Error(cause))}
		}
	}()
	s, err := f.newStream()
	if err != nil {
		return stopError{f.cannotFollow(err)}
	}
	defer s.close()
	f.update(func(latest *state) {
		latest.started, latest.position, latest.reader = true, s.position.Clone(), s.reader
	})
	return s.run()
}

func (f *follower) cannotFollow(err error) error {
	return sqlerr.Prefix(err, "%s cannot follow %s", f.table.Name, f.topic())
}

func (f *follower) cannotApply(chunk *changelog.Chunk) error {
	name := parse.QuoteName(f.table.Name)
	if f.table.Schema != catalog.DefaultSchema {
		name = parse.QuoteName(f.table.Schema) + "." + name
	}
	err := sqlerr.Prefix(chunk.Err, "%s cannot apply %s partition %d offset %d", f.table.Name, f.topic(), chunk.Partition, chunk.End.Next)
	hint := fmt.Sprintf("%s Any ALTER TABLE tries the record again; ALTER TABLE %s SET (start = '%d:%d') skips it.", err.Hint, name, chunk.Partition, chunk.End.Next+1)
	return err.WithHint("%s", strings.TrimSpace(hint))
}
