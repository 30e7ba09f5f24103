package incremental

import (
	"context"
	"runtime"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

const (
	// A failing table is tried again after firstRetry, and then after twice as long each time, up to lastRetry.
	firstRetry = 200 * time.Millisecond
	lastRetry  = 5 * time.Second
	// shortestTick is how often a table that depends on the time is refreshed at most, when its inputs are still.
	shortestTick = 100 * time.Millisecond
	// longRefresh is the time after which a refresh stops counting against those that may run at once, so that a few
	// long ones cannot hold up the rest.
	longRefresh = 200 * time.Millisecond
)

// scheduler starts each table's refresh when it is due. It wakes for commits and for due times, and never polls.
type scheduler struct {
	*Engine
	// started has the tables whose refresh is running, and since when.
	started map[catalog.ID]time.Time
	done    chan catalog.ID
	catalog *catalog.Catalog
}

func (e *Engine) schedule(ctx context.Context) {
	s := &scheduler{Engine: e, started: map[catalog.ID]time.Time{}, done: make(chan catalog.ID)}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		changed := e.options.Store.Changed()
		if next := s.startDue(ctx); next.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(next))
		}
		select {
		case <-changed:
		case <-timer.C:
		case id := <-s.done:
			delete(s.started, id)
		case <-ctx.Done():
			return
		}
	}
}

// startDue starts the refreshes that are due, the most overdue first, and returns when to look again, if ever.
func (s *scheduler) startDue(ctx context.Context) time.Time {
	version := s.options.Store.Pin()
	defer version.Release()
	if version.Catalog() != s.catalog {
		s.catalog = version.Catalog()
		s.status.forgetDropped(s.catalog)
	}
	views := s.views.of(s.catalog)
	for {
		var first catalog.ID
		var firstDue time.Time
		for _, t := range views.dynamic {
			if _, running := s.started[t.ID]; running {
				continue
			}
			if due, ok := s.due(version, views, t); ok && (first == 0 || due.Before(firstDue)) {
				first, firstDue = t.ID, due
			}
		}
		if first == 0 {
			return time.Time{}
		}
		if next := later(firstDue, s.freeAt()); next.After(time.Now()) {
			return next
		}
		s.start(ctx, first)
	}
}

// freeAt returns when another refresh may start.
func (s *scheduler) freeAt() time.Time {
	var oldest time.Time
	short := 0
	for _, start := range s.started {
		if time.Since(start) < longRefresh {
			if short++; short == 1 || start.Before(oldest) {
				oldest = start
			}
		}
	}
	if short < 2*runtime.GOMAXPROCS(0) {
		return time.Time{}
	}
	return oldest.Add(longRefresh)
}

// due returns when a table's next refresh should start, or false if it needs none. A refresh starts early enough to
// end when the last one's data is as old as the freshness allows.
func (s *scheduler) due(version *mirror.Version, views *catalogViews, t *catalog.Table) (time.Time, bool) {
	if !t.Flag(optionEnable, true) {
		return time.Time{}, false
	}
	last := s.status.of(t.ID)
	v, err := views.views[t.ID]()
	switch {
	case last.failure != nil:
		return last.start.Add(last.duration + min(firstRetry<<min(last.failures-1, 8), lastRetry)), true
	case err != nil:
		return last.start, true
	}
	if p, filled := progressOf(version, t.ID); filled && last.start.IsZero() {
		last.start = time.UnixMicro(p.time)
	}
	switch {
	case v.upstream:
		return last.start, v.behind(version)
	case views.stale(version, t.ID):
		return last.start.Add(max(v.freshness-last.duration, v.freshness/2)), true
	}
	return last.start.Add(max(v.freshness, shortestTick)), v.restless
}

func (s *scheduler) start(ctx context.Context, id catalog.ID) {
	s.started[id] = time.Now()
	s.running.Go(func() {
		// A failure has been reported, and decides when the table is next due.
		_ = s.refreshAndCommit(ctx, request{target: id})
		select {
		case s.done <- id:
		case <-ctx.Done():
		}
	})
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
