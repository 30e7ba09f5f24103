package incremental

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

const (
	// A failing table is tried again after firstRetry, and then after twice as long each time, up to lastRetry. Once
	// its inputs change, it waits for its freshness or for promptRetry, whichever is less.
	firstRetry  = 200 * time.Millisecond
	promptRetry = 2 * time.Second
	lastRetry   = time.Minute
	// afterCancel is the least time between a refresh that was canceled and the next.
	afterCancel = time.Second
	// shortestTick is how often a table that depends on the time is refreshed at most, when its inputs are still.
	shortestTick = 100 * time.Millisecond
	// longRefresh is the time after which a refresh stops counting against those that may run at once, so that a few
	// long ones cannot hold up the rest.
	longRefresh = 200 * time.Millisecond
)

// scheduler starts each table's refresh when it is due. It wakes for commits, due times and news of lakes.
type scheduler struct {
	*Engine
	catalog *catalog.Catalog
	// waiting has the tables that need a refresh, and when. A table that needs none is in no list.
	waiting map[catalog.ID]time.Time
	// started has the tables whose refresh is running, and since when.
	started map[catalog.ID]time.Time
	// disturbed has the tables whose inputs have changed since their last refresh started.
	disturbed map[catalog.ID]bool
	done      chan catalog.ID
}

func (e *Engine) schedule(ctx context.Context) {
	s := &scheduler{
		Engine: e, waiting: map[catalog.ID]time.Time{}, started: map[catalog.ID]time.Time{}, disturbed: map[catalog.ID]bool{},
		done: make(chan catalog.ID),
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		changed := e.options.Store.Changed()
		if next := s.turn(ctx); next.IsZero() {
			timer.Stop()
		} else {
			timer.Reset(time.Until(next))
		}
		select {
		case <-changed:
		case <-e.watch.wake:
		case <-timer.C:
		case id := <-s.done:
			delete(s.started, id)
			e.watch.poke(id)
		case <-ctx.Done():
			return
		}
	}
}

// turn takes in what has changed, starts the refreshes that are due, and returns when to look again, if ever.
func (s *scheduler) turn(ctx context.Context) time.Time {
	s.observe()
	changed, poked := s.watch.drain()
	version := s.options.Store.Pin()
	defer version.Release()
	views := s.views.of(version.Catalog())
	if views.catalog != s.catalog {
		s.adopt(views.catalog)
		s.followLakes(ctx, views)
		select {
		case s.pins.wake <- struct{}{}:
		default:
		}
		for _, t := range views.dynamic {
			poked[t.ID], s.disturbed[t.ID] = true, true
		}
	}
	for input := range changed {
		poked[input] = true
		t := views.catalog.Table(input)
		for _, id := range views.downstream(input) {
			// More changes do not move the time of a table that is already waiting, but a lake's commit event does.
			if _, waits := s.waiting[id]; !waits || !s.disturbed[id] || t.Kind == catalog.Lake {
				poked[id], s.disturbed[id] = true, true
			}
		}
	}
	for id := range poked {
		s.plan(version, views, id)
	}
	return s.startDue(ctx, version, views)
}

// adopt moves to another catalog, and stops the refreshes whose result it has no use for.
func (s *scheduler) adopt(cat *catalog.Catalog) {
	before := s.catalog
	s.catalog = cat
	clear(s.waiting)
	clear(s.disturbed)
	s.status.forgetDropped(s.options.Store)
	s.jobs.cancel(func(j job) bool {
		if j.manual || before == nil || before.Table(j.table.ID) == nil {
			return false
		}
		was, is := before.Table(j.table.ID), cat.Table(j.table.ID)
		return is == nil || was.Query == j.table.Query && is.Query != was.Query || was.Flag(optionEnable, true) && !is.Flag(optionEnable, true)
	})
}

// plan works out whether a table waits for a refresh, and until when.
func (s *scheduler) plan(version *mirror.Version, views *catalogViews, id catalog.ID) {
	delete(s.waiting, id)
	if _, running := s.started[id]; !running && views.byID[id] != nil {
		if due, ok := s.due(version, views, views.byID[id].table); ok {
			s.waiting[id] = due
		}
	}
}

// startDue starts the refreshes that are due, the most overdue first, and returns when the next can start, if any.
func (s *scheduler) startDue(ctx context.Context, version *mirror.Version, views *catalogViews) time.Time {
	for len(s.waiting) > 0 {
		var first catalog.ID
		var firstDue time.Time
		for id, due := range s.waiting {
			if first == 0 || due.Before(firstDue) {
				first, firstDue = id, due
			}
		}
		if next := later(firstDue, s.freeAt()); next.After(time.Now()) {
			return next
		}
		// Something else may have refreshed the table meanwhile.
		s.plan(version, views, first)
		if due, waits := s.waiting[first]; waits && !due.After(time.Now()) {
			s.start(ctx, first)
		}
	}
	return time.Time{}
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
	if !t.Flag(optionEnable, true) || views.obstructs(version, t.ID) != nil || s.lakes.isCreating(t.ID) {
		return time.Time{}, false
	}
	last := s.status.of(t.ID)
	v, err := views.view(t.ID)
	if p, filled := progressOf(version, t.ID); filled && last.failure == nil {
		last.start = later(last.start, time.UnixMicro(p.Time))
	}
	var earliest time.Time
	if last.canceled {
		earliest = last.start.Add(last.duration + afterCancel)
	}
	lineage, _ := views.lineage(true, t.ID)
	if v != nil && v.upstream {
		lineage = []*view{v}
	}
	ahead, announced := s.lakes.ahead(version, lineage...)
	switch {
	case ahead && announced.After(last.start):
		return later(earliest, announced), true
	case last.failure != nil:
		wait := min(firstRetry<<min(last.failures-1, 10), lastRetry)
		if s.disturbed[t.ID] && v != nil {
			wait = min(wait, max(firstRetry, min(v.freshness, promptRetry)))
		}
		return later(earliest, last.start.Add(last.duration+wait)), true
	case err != nil:
		return last.start, true
	case v.upstream:
		return later(earliest, last.start), ahead || v.awaitsUpstream(version)
	case ahead || views.stale(version, t.ID):
		return later(earliest, last.start.Add(max(v.freshness-last.duration, v.freshness/2))), true
	}
	return later(earliest, last.start.Add(max(v.freshness, shortestTick))), v.restless
}

// awaitsUpstream reports whether an input has changed, other than by a refresh that was not to cascade.
func (v *view) awaitsUpstream(version *mirror.Version) bool {
	return v.behind(version) && (!v.fits(version) || slices.ContainsFunc(v.inputs, func(id catalog.ID) bool {
		p, _ := progressOf(version, id)
		return version.Pending(v.table.ID, id) && (version.Catalog().Table(id).Kind != catalog.Dynamic || !p.Alone)
	}))
}

func (s *scheduler) start(ctx context.Context, id catalog.ID) {
	s.started[id] = time.Now()
	delete(s.waiting, id)
	delete(s.disturbed, id)
	s.running.Go(func() {
		// A failure has been reported, and decides when the table is next due.
		_ = s.refreshInTurn(ctx, request{target: id})
		select {
		case s.done <- id:
		case <-ctx.Done():
		}
	})
}
