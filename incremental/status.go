package incremental

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

// statusBoard holds what is known in memory of each dynamic table's refreshes. The zero value is ready.
type statusBoard struct {
	mutex  sync.Mutex
	tables map[catalog.ID]*status
	// unsaved says that a history has changed since it was last written to its file.
	unsaved bool
}

type status struct {
	// turn holds a token while a refresh of the table is under way in a transaction of its own.
	turn chan struct{}
	// start and duration are those of the last attempt, and verified is the start of the last that succeeded.
	start, verified time.Time
	duration        time.Duration
	// canceled says that somebody stopped the last attempt.
	canceled bool
	// failure is the error of the last attempt that was not stopped, and failures how many in a row have had one.
	failure  error
	failures int
	counts   Counts
	history  history
	// fell is how fresh the table was when its inputs first changed after a refresh.
	fell fall
}

// Counts says how many of a table's refreshes have ended in each way since the daemon started.
type Counts struct {
	Incremental, Full, Failed int64
	// Elapsed is the time of those that were committed.
	Elapsed time.Duration
	// Serverless counts the committed refreshes that workers did.
	Serverless int64
}

func (b *statusBoard) ofLocked(id catalog.ID) *status {
	if b.tables[id] == nil {
		if b.tables == nil {
			b.tables = map[catalog.ID]*status{}
		}
		b.tables[id] = &status{turn: make(chan struct{}, 1)}
	}
	return b.tables[id]
}

// of returns a copy of a table's status.
func (b *statusBoard) of(id catalog.ID) status {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return *b.ofLocked(id)
}

func (b *statusBoard) failure(id catalog.ID) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if s := b.tables[id]; s != nil {
		return s.failure
	}
	return nil
}

func (b *statusBoard) setFall(id catalog.ID, f fall) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.ofLocked(id).fell = f
}

// record notes an attempt, and returns the table's failure before and after.
func (b *statusBoard) record(a attempt) (before, after error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	s := b.ofLocked(a.table.ID)
	before, s.start, s.duration, s.canceled = s.failure, a.start, time.Since(a.start), canceled(a.err)
	switch {
	case s.canceled:
	case a.err != nil:
		s.failure, s.failures = a.err, s.failures+1
		s.counts.Failed++
	default:
		s.failure, s.failures, s.verified = nil, 0, a.start
	}
	if a.wrote() {
		s.counts.Elapsed += s.duration
	}
	if a.wrote() && a.errand != nil {
		s.counts.Serverless++
	}
	switch {
	case !a.wrote():
	case a.mode == modeFull:
		s.counts.Full++
	default:
		s.counts.Incremental++
	}
	// An attempt with nothing to do is recorded only if it ends a run of failures.
	if a.mode != "" || a.err != nil || before != nil {
		s.history.add(newRecord(a), len(b.tables))
		b.unsaved = true
	}
	return before, s.failure
}

// forgetDropped drops the status of tables that are not in the latest catalog.
func (b *statusBoard) forgetDropped(store *mirror.Store) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	latest := store.Pin()
	defer latest.Release()
	maps.DeleteFunc(b.tables, func(id catalog.ID, _ *status) bool { return latest.Catalog().Table(id) == nil })
}

// takeTurn waits until no other refresh has any of the tables. Turns are taken in order of ID, so waits cannot cycle.
func (b *statusBoard) takeTurn(ctx context.Context, steps []step) (release func(), err error) {
	ids := make([]catalog.ID, len(steps))
	for i, s := range steps {
		ids[i] = s.table.ID
	}
	slices.Sort(ids)
	var taken []chan struct{}
	release = func() {
		for _, turn := range taken {
			<-turn
		}
	}
	for _, id := range slices.Compact(ids) {
		turn := b.of(id).turn
		select {
		case turn <- struct{}{}:
			taken = append(taken, turn)
		case <-ctx.Done():
			release()
			return nil, context.Cause(ctx)
		}
	}
	return release, nil
}
