package incremental

import (
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
)

// watch compares each version that it is shown with the one before, so that the work after a commit follows the
// tables that it changed, however many others there are.
type watch struct {
	mutex sync.Mutex
	seen  *mirror.Version
	// fallen has the dynamic tables that are known to be behind their inputs.
	fallen map[catalog.ID]bool
	// changed has the tables that were written since the scheduler last asked, and poked those whose status changed.
	changed, poked map[catalog.ID]bool
	// wake holds a token after a poke.
	wake chan struct{}
}

func newWatch(store *mirror.Store) *watch {
	return &watch{seen: store.Pin(), fallen: map[catalog.ID]bool{}, changed: map[catalog.ID]bool{}, poked: map[catalog.ID]bool{}, wake: make(chan struct{}, 1)}
}

// close lets go of the version that was last seen. Nothing is observed afterwards.
func (w *watch) close() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.seen != nil {
		w.seen.Release()
		w.seen = nil
	}
}

// fall says that the rows which a refresh made were right up to a time.
type fall struct {
	refresh int64
	asOf    time.Time
}

// observe catches up with the latest version. It notes how fresh each table was just before it fell behind, since
// one that has been idle is much fresher than its last refresh.
func (e *Engine) observe() {
	w := e.watch
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.seen == nil {
		return
	}
	previous, latest := w.seen, e.options.Store.Pin()
	defer previous.Release()
	if w.seen = latest; latest == previous {
		return
	}
	changed, views := latest.Differing(previous), e.views.of(latest.Catalog())
	if latest.Catalog() != previous.Catalog() {
		clear(w.fallen)
	}
	for _, id := range changed {
		w.changed[id] = true
		delete(w.fallen, id)
	}
	var before *dating
	for _, input := range changed {
		for _, id := range views.downstream(input) {
			if w.fallen[id] {
				continue
			}
			if v, _ := views.view(id); v != nil && v.behind(latest) {
				if before == nil {
					before = e.newDating(previous, time.Now())
				}
				p, _ := progressOf(previous, id)
				e.status.setFall(id, fall{p.Time, before.of(id)})
				w.fallen[id] = true
			}
		}
	}
}

// drain returns the tables that have changed and been poked since it was last called.
func (w *watch) drain() (changed, poked map[catalog.ID]bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	changed, poked, w.changed, w.poked = w.changed, w.poked, map[catalog.ID]bool{}, map[catalog.ID]bool{}
	return changed, poked
}

// poke has the scheduler look at a table again.
func (w *watch) poke(id catalog.ID) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.poked[id] = true
	w.wakeUp()
}

// disturb tells the scheduler of news from a lake table.
func (w *watch) disturb(id catalog.ID) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.changed[id] = true
	w.wakeUp()
}

func (w *watch) wakeUp() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}
