package incremental

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

const (
	// shortestPoll is how often a lake table is asked for its latest snapshot at most, but for events and refreshes.
	shortestPoll = 500 * time.Millisecond
	// slowestAnswer is how long a lake has to say what its latest snapshot is.
	slowestAnswer = time.Minute
)

// lakeWatch holds what is known of the lake tables that dynamic tables read. The zero value is ready.
type lakeWatch struct {
	mutex   sync.Mutex
	news    map[catalog.ID]news
	pollers map[catalog.ID]*poller
	// listeners has what stops the reading of each topic of commit events.
	listeners map[string]context.CancelFunc
	// creating has the dynamic tables whose first fill is left to their CREATE.
	creating map[catalog.ID]bool
}

// sighting says that a snapshot was a table's latest at a time.
type sighting struct {
	mark warehouse.Mark
	at   time.Time
}

// news is what a lake table last answered.
type news struct {
	// latest is the last sighting, and former the last of the snapshot before.
	latest, former sighting
	// asked is when the last question was put, and failed says that it had no answer.
	asked  time.Time
	failed bool
	// announced is when a commit event was last looked into.
	announced time.Time
}

// poller asks one lake table for its latest snapshot, for all the tables that read it.
type poller struct {
	interval time.Duration
	stop     context.CancelFunc
	// event holds a token after a commit event.
	event chan struct{}
}

func (w *lakeWatch) of(id catalog.ID) news {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.news[id]
}

func (w *lakeWatch) update(id catalog.ID, change func(*news)) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.news == nil {
		w.news = map[catalog.ID]news{}
	}
	n := w.news[id]
	change(&n)
	w.news[id] = n
}

func (w *lakeWatch) setCreating(id catalog.ID, creating bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.creating == nil {
		w.creating = map[catalog.ID]bool{}
	}
	if w.creating[id] = true; !creating {
		delete(w.creating, id)
	}
}

func (w *lakeWatch) isCreating(id catalog.ID) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.creating[id]
}

// askLake returns a lake table's latest snapshot, and has the scheduler look at its dependents if that is news.
func (e *Engine) askLake(ctx context.Context, cat *catalog.Catalog, id catalog.ID) (view *warehouse.View, err error) {
	asked := time.Now()
	within, stop := context.WithTimeout(ctx, slowestAnswer)
	defer stop()
	err = fault.Catch(func() (err error) {
		view, err = e.options.Lakes.Latest(within, cat, cat.Table(id))
		return err
	})
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil && within.Err() != nil {
		err = errNoAnswer(cat.Table(id))
	}
	changed := false
	e.lakes.update(id, func(n *news) {
		if asked.Before(n.asked) {
			return
		}
		changed, n.asked, n.failed = n.failed != (err != nil), asked, err != nil
		if err == nil {
			if view.Mark != n.latest.mark || n.latest.at.IsZero() {
				changed, n.former = true, n.latest
			}
			n.latest = sighting{view.Mark, asked}
		}
	})
	if changed {
		e.watch.disturb(id)
	}
	return view, err
}

func errNoAnswer(table *catalog.Table) error {
	return sqlerr.New(sqlerr.ConnectionFailure, "lake table %s has not answered in %s", table.LakeName(), slowestAnswer)
}

// followLakes starts and stops pollers and listeners to suit a catalog.
func (e *Engine) followLakes(ctx context.Context, views *catalogViews) {
	intervals := map[catalog.ID]time.Duration{}
	for _, t := range views.catalog.Tables() {
		if t.Kind != catalog.Lake {
			continue
		}
		for _, id := range views.downstream(t.ID) {
			if s, err := settingsOf(views.byID[id].table); err == nil && s.enabled && (intervals[t.ID] == 0 || s.freshness < intervals[t.ID]) {
				intervals[t.ID] = max(s.freshness, shortestPoll)
			}
		}
	}
	w := &e.lakes
	w.mutex.Lock()
	defer w.mutex.Unlock()
	maps.DeleteFunc(w.news, func(id catalog.ID, _ news) bool { return views.catalog.Table(id) == nil })
	pollers := map[catalog.ID]*poller{}
	for id, p := range w.pollers {
		if p.interval == intervals[id] {
			pollers[id] = p
		} else {
			p.stop()
		}
	}
	for id, interval := range intervals {
		if pollers[id] == nil {
			ctx, stop := context.WithCancel(ctx)
			p := &poller{interval: interval, stop: stop, event: make(chan struct{}, 1)}
			if old := w.pollers[id]; old != nil {
				p.event = old.event
			}
			pollers[id] = p
			e.running.Go(func() { e.poll(ctx, id, p) })
		}
	}
	w.pollers = pollers
	e.listenLocked(ctx, views.catalog)
}

func (e *Engine) poll(ctx context.Context, id catalog.ID, p *poller) {
	var tried time.Time
	for {
		announced, next := false, later(tried, e.lakes.of(id).asked).Add(p.interval)
		select {
		case <-ctx.Done():
			return
		case <-p.event:
			announced = true
		case <-time.After(time.Until(next)):
			if e.lakes.of(id).asked.Add(p.interval).After(next) { // a refresh has asked meanwhile
				continue
			}
		}
		tried = time.Now()
		if cat := e.latestViews().catalog; cat.Table(id) != nil {
			// The refreshes that a failure sets off report it.
			_, _ = e.askLake(ctx, cat, id)
		}
		if announced {
			e.lakes.update(id, func(n *news) { n.announced = time.Now() })
			e.watch.disturb(id)
		}
	}
}

// ahead reports whether a lake that some views copy is known to have moved on from them, or cannot be read, and when
// a commit event for such a one last came.
func (w *lakeWatch) ahead(version *mirror.Version, views ...*view) (ahead bool, announced time.Time) {
	for _, v := range views {
		for _, c := range v.copies {
			n := w.of(c.Source.ID)
			if mark, _ := c.Mark(version); n.failed || !n.latest.at.IsZero() && n.latest.mark != mark {
				ahead, announced = true, later(announced, n.announced)
			}
		}
	}
	return ahead, announced
}

// asOf returns the last time at which all of a view's copies are known to have been current, up to a limit.
func (w *lakeWatch) asOf(version *mirror.Version, v *view, limit time.Time) time.Time {
	for _, c := range v.copies {
		n := w.of(c.Source.ID)
		switch mark, _ := c.Mark(version); mark {
		case n.latest.mark:
			limit = earlier(limit, n.latest.at)
		case n.former.mark:
			limit = earlier(limit, n.former.at)
		default:
			return time.Time{}
		}
	}
	return limit
}
