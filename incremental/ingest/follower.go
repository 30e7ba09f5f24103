package ingest

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/parse"
)

// follower stands for one definition of a table, which a cohort keeps up with its topic.
type follower struct {
	*Manager
	table *catalog.Table
	// ctx ends when the table is altered or dropped.
	ctx  context.Context
	stop context.CancelFunc
	// condemned has the records that failed when other changes could no longer be told from theirs. They are read again,
	// and then fail before anything is written. Only the cohort uses it.
	condemned map[changelog.Place]error

	stateMutex sync.Mutex
	latest     state
}

// state is what others may know of a follower.
type state struct {
	// started says that position is known. It is that of the last commit, and never changed in place.
	started  bool
	position changelog.Position
	records  int64
	// failure is why the table has stopped, and stall what it has been waiting too long for.
	failure, stall error
	// pause is set with a failure that will be tried again.
	pause *pause
	// joining says that the table is not yet at the same transaction as the others of its transaction topic.
	joining            bool
	reader, boundaries *changelog.Reader
	// caughtUp outlasts a reader, and is what was last known without one.
	caughtUp checkpoint
	// changed is closed when there is a later state.
	changed chan struct{}
}

// newFollower returns one that takes over from previous, which may be nil.
func (m *Manager) newFollower(ctx context.Context, table *catalog.Table, previous *follower) *follower {
	f := &follower{Manager: m, table: table, condemned: map[changelog.Place]error{}, latest: state{changed: make(chan struct{})}}
	if previous != nil {
		s := previous.state()
		f.latest.caughtUp = checkpoint{s.position, s.asOf(s.position)}
	}
	f.ctx, f.stop = context.WithCancel(ctx)
	return f
}

func (f *follower) topic() string { return f.table.Options[changelog.TopicOption] }

func (f *follower) transactionTopic() string { return f.table.Options[transactionTopicOption] }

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

func (f *follower) fail(err error, next *pause) {
	if f.state().failure == nil {
		f.options.Logger.Error("a table has stopped", zap.String("table", f.table.Name), zap.Error(err), zap.String("hint", sqlerr.From(err).Hint))
	}
	f.update(func(s *state) { s.failure, s.stall, s.pause = err, nil, next })
}

// sqlName is the table's name as a statement must spell it.
func (f *follower) sqlName() string {
	if f.table.Schema == catalog.DefaultSchema {
		return parse.QuoteName(f.table.Name)
	}
	return parse.QuoteName(f.table.Schema) + "." + parse.QuoteName(f.table.Name)
}

func (f *follower) cannotFollow(err error) error {
	return sqlerr.Prefix(err, "%s cannot follow %s", f.table.Name, f.topic())
}

func (f *follower) cannotApply(at changelog.Place, cause error) error {
	err := sqlerr.Prefix(cause, "%s cannot apply %s partition %d offset %d", f.table.Name, f.topic(), at.Partition, at.Offset)
	cures := fmt.Sprintf("ALTER TABLE %s RESUME tries the record again", f.sqlName())
	if changelog.IsRecordsFault(cause) {
		cures += fmt.Sprintf("; SKIP PARTITION %d OFFSET %d passes over it; SET (on_error = 'dead_letter') keeps such records aside and goes on", at.Partition, at.Offset)
	}
	return err.WithHint("%s", strings.TrimSpace(err.Hint+" "+cures+"."))
}
