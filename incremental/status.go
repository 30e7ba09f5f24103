package incremental

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
)

// statusBoard holds what is known in memory of each dynamic table's refreshes. The zero value is ready.
type statusBoard struct {
	mutex  sync.Mutex
	tables map[catalog.ID]*status
}

type status struct {
	// turn holds a token while a refresh of the table is under way in a transaction of its own.
	turn chan struct{}
	// start and duration are those of the last attempt.
	start    time.Time
	duration time.Duration
	// failure is the error of the last attempt, and failures how many in a row have had one.
	failure  error
	failures int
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

// record notes an attempt, and returns the failure of the one before.
func (b *statusBoard) record(a attempt) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	s := b.ofLocked(a.table.ID)
	before := s.failure
	s.start, s.duration, s.failure, s.failures = a.start, time.Since(a.start), a.err, s.failures+1
	if a.err == nil {
		s.failures = 0
	}
	return before
}

// forgetDropped drops the status of tables that are not in the catalog.
func (b *statusBoard) forgetDropped(cat *catalog.Catalog) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	maps.DeleteFunc(b.tables, func(id catalog.ID, _ *status) bool { return cat.Table(id) == nil })
}

// takeTurn waits until no other refresh has any of the tables. Turns are taken in order of ID, so waits cannot cycle.
func (b *statusBoard) takeTurn(ctx context.Context, views []*view) (release func(), err error) {
	ids := make([]catalog.ID, len(views))
	for i, v := range views {
		ids[i] = v.table.ID
	}
	slices.Sort(ids)
	var taken []chan struct{}
	release = func() {
		for _, turn := range taken {
			<-turn
		}
	}
	for _, id := range ids {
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
