package incremental

// In a database with pin_snapshots, each mirror keeps the lake from expiring the snapshot that it equals. A pin moves
// after the commit that moves its mirror, and is taken away before the commit that drops it, so that a crash leaves
// neither a mirror unprotected for long nor a pin that nobody knows of.

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/mirror"
)

const (
	pinOption = "pin_snapshots"
	// renewPins is how often pins are written again, since a lake may expire old ones, and failures are tried again.
	renewPins = time.Minute
	// slowestPins is how long a statement waits for the lakes to take its pins.
	slowestPins = 10 * time.Second
)

// pinBoard holds the pins that may have been written, by holder.
type pinBoard struct {
	mutex sync.Mutex
	held  map[string]*pin
	// settled is the catalog that held was last made to suit, or nil if nothing is held.
	settled atomic.Pointer[catalog.Catalog]
	// wake holds a token after the catalog has changed.
	wake chan struct{}
}

type pin struct {
	lake.Pinner
	table string
	ref   lake.Ref
	// written is zero if the lake may not have the pin. since is the number of the version in which it was first wanted.
	written time.Time
	since   uint64
}

func pinsSnapshots(database catalog.Database) bool {
	return database.Options[pinOption] == "true"
}

// wantedPins returns the pins that the filled mirrors of a version call for.
func (e *Engine) wantedPins(version *mirror.Version) map[string]*pin {
	cat, wanted := version.Catalog(), map[string]*pin{}
	views := e.views.of(cat)
	for _, t := range views.dynamic {
		if !isLakeMirror(cat, t) {
			continue
		}
		source := cat.Table(t.Mirrors)
		if database, _ := cat.Database(source.Database); !pinsSnapshots(database) {
			continue
		}
		v, _ := views.view(t.ID)
		if v == nil {
			continue
		}
		table, _ := e.options.Lakes.Source(cat, source)
		pinner, pins := table.(lake.Pinner)
		if mark, filled := v.copies[0].Mark(version); pins && filled && mark.Ref.ID != 0 {
			wanted[v.copies[0].Holder(cat)] = &pin{Pinner: pinner, table: source.LakeName(), ref: mark.Ref, since: version.Number()}
		}
	}
	return wanted
}

// settlePins makes the lakes' pins suit the latest version. A failure is logged, and tried again later.
func (e *Engine) settlePins(ctx context.Context) {
	b := &e.pins
	if b.settled.Load() == nil && !slices.ContainsFunc(e.latestViews().catalog.Databases(), pinsSnapshots) {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	ctx, stop := context.WithTimeout(ctx, slowestPins)
	defer stop()
	if e.options.Store.Confirm(ctx) != nil {
		return
	}
	version := e.options.Store.Pin()
	defer version.Release()
	wanted := e.wantedPins(version)
	e.unpinLocked(ctx, version, wanted)
	for holder, p := range wanted {
		if was := b.held[holder]; was != nil {
			if p.since = was.since; was.ref == p.ref && time.Since(was.written) < renewPins/2 {
				continue
			}
		}
		if b.held[holder] = p; e.logPin(p.Pin(ctx, holder, p.ref), "a snapshot cannot be pinned", holder, p) {
			p.written = time.Now()
		}
	}
	if b.settled.Store(version.Catalog()); len(b.held) == 0 {
		b.settled.Store(nil)
	}
}

// unpinDropped takes away the pins that a transaction about to commit has no use for, and reports whether it looked.
func (e *Engine) unpinDropped(ctx context.Context, txn *mirror.Txn) bool {
	if settled := e.pins.settled.Load(); settled == nil || settled == txn.View().Catalog() {
		return false
	}
	e.pins.mutex.Lock()
	defer e.pins.mutex.Unlock()
	ctx, stop := context.WithTimeout(ctx, slowestPins)
	defer stop()
	e.unpinLocked(ctx, txn.View(), e.wantedPins(txn.View()))
	return true
}

// unpinLocked leaves the pins that are newer than the version.
func (e *Engine) unpinLocked(ctx context.Context, version *mirror.Version, wanted map[string]*pin) {
	for holder, p := range e.pins.held {
		if wanted[holder] == nil && p.since <= version.Number() && e.logPin(p.Unpin(ctx, holder), "a snapshot cannot be unpinned", holder, p) {
			delete(e.pins.held, holder)
		}
	}
}

func (e *Engine) logPin(err error, failure, holder string, p *pin) (ok bool) {
	if err != nil {
		e.options.Logger.Warn(failure, zap.String("table", p.table), zap.String("holder", holder), zap.Error(err))
	}
	return err == nil
}

func (e *Engine) keepPins(ctx context.Context) {
	for ticks := time.Tick(renewPins); ; {
		select {
		case <-ticks:
		case <-e.pins.wake:
		case <-ctx.Done():
			return
		}
		e.settlePins(ctx)
	}
}
