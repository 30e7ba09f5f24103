package publish

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/lake/iceberg/author"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

const (
	defaultInterval, defaultRetention = time.Minute, time.Hour
	firstRetry, lastRetry             = 100 * time.Millisecond, 30 * time.Second
)

// Interval returns the least time between two snapshots that no REFRESH asked for.
func Interval(table *catalog.Table) time.Duration {
	return cmp.Or(table.Storage.Publication.Interval, defaultInterval)
}

// Retention returns how long a snapshot is kept after it was last current.
func Retention(table *catalog.Table) time.Duration {
	return cmp.Or(table.Storage.Publication.Retention, defaultRetention)
}

var errRetired = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the table was dropped, or its publishing was changed, meanwhile")

// content is what a reader sees of a table.
type content struct {
	stamp uint64
	def   *catalog.Table
}

func (c content) equals(version *mirror.Version, id catalog.ID) bool {
	def := version.Catalog().Table(id)
	return c.def != nil && def != nil && c.stamp == version.Table(id).Stamp() && (c.def == def || reflect.DeepEqual(c.def.Visible(), def.Visible()))
}

// state is what a worker shows to others. It never changes.
type state struct {
	Status
	// content is what has been published.
	content
}

// worker publishes one table at one destination.
type worker struct {
	Options
	destination
	id       catalog.ID
	stop     context.CancelFunc
	ended    chan struct{}
	requests chan chan<- error
	state    atomic.Pointer[state]

	// published is nil until the Iceberg table has been read, and again after any error.
	published *tableCopy
	// attempted is what the last round saw, and began at. It asks for another at due, unless that is zero.
	attempted       content
	attemptedSerial uint64
	began, due      time.Time
	retry           time.Duration
}

func newWorker(options Options, id catalog.ID, d destination, stop context.CancelFunc) *worker {
	w := &worker{Options: options, destination: d, id: id, stop: stop, ended: make(chan struct{}), requests: make(chan chan<- error)}
	w.state.Store(new(state))
	return w
}

func (w *worker) hasEnded() bool {
	select {
	case <-w.ended:
		return true
	default:
		return false
	}
}

func (w *worker) run(ctx context.Context) {
	for waiting := []chan<- error(nil); ; waiting = w.await(ctx) {
		if ctx.Err() != nil {
			return
		}
		// A conflict says that the Iceberg table is to be read again.
		err := w.round(ctx)
		if sqlerr.Is(err, sqlerr.SerializationFailure) {
			err = w.round(ctx)
		}
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, errRetired) {
			// The manager will stop the worker, unless the table is back before it looks.
			w.due = time.Now().Add(firstRetry)
		} else {
			err = w.settle(err)
		}
		for _, outcome := range waiting {
			outcome <- err
		}
	}
}

// await returns when a round is due, with the requests that it is to answer.
func (w *worker) await(ctx context.Context) (waiting []chan<- error) {
	var compaction compactionWatch
	for {
		changed, version := w.Store.Changed(), w.Store.Pin()
		due, def := w.due, version.Catalog().Table(w.id)
		if def != nil && def != w.attempted.def {
			due = earlier(due, w.began.Add(min(Interval(def), Retention(def))))
		} else if def != nil && (!w.attempted.equals(version, w.id) || w.published != nil && compaction.latest(version.Table(w.id)) != w.attemptedSerial) {
			due = earlier(due, w.began.Add(Interval(def)))
		}
		version.Release()
		var timer <-chan time.Time
		if !due.IsZero() {
			if timer = time.After(time.Until(due)); !time.Now().Before(due) {
				return w.takeRequests(nil)
			}
		}
		select {
		case outcome := <-w.requests:
			return w.takeRequests([]chan<- error{outcome})
		case <-ctx.Done():
			return nil
		case <-timer:
		case <-changed:
		}
	}
}

func (w *worker) takeRequests(waiting []chan<- error) []chan<- error {
	for {
		select {
		case outcome := <-w.requests:
			waiting = append(waiting, outcome)
		default:
			return waiting
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// compactionWatch remembers the last snapshot that it was shown, since most commits are to other tables.
type compactionWatch struct {
	seen   *mirror.Snapshot
	serial uint64
}

// latest returns the greatest serial of a snapshot's segments, which changes when compaction replaces any.
func (c *compactionWatch) latest(snapshot *mirror.Snapshot) uint64 {
	if snapshot != c.seen {
		c.seen, c.serial = snapshot, 0
		for _, h := range snapshot.Holdings() {
			c.serial = max(c.serial, h.Serial)
		}
	}
	return c.serial
}

// settle records the outcome of a round, and returns its error as users see it. A value that Iceberg cannot hold is not tried
// again until the table changes.
func (w *worker) settle(err error) error {
	next := *w.state.Load()
	if err == nil {
		if next.Failure != nil {
			w.Logger.Info("a table is published again", zap.String("location", w.location))
		}
		next.Failure, w.retry = nil, 0
	} else {
		if err = sqlerr.Prefix(err, "cannot publish at %s", w.location); next.Failure == nil {
			w.Logger.Warn("a table cannot be published", zap.Error(err))
		}
		next.Failure, w.retry = err, min(max(2*w.retry, firstRetry), lastRetry)
		if w.due = time.Now().Add(w.retry); sqlerr.Is(err, sqlerr.DataException) {
			w.due = time.Time{}
		}
	}
	w.state.Store(&next)
	return err
}

// round publishes the latest version, drops the snapshots that are too old, and removes the files that none needs.
func (w *worker) round(ctx context.Context) error {
	w.began = time.Now()
	err := fault.Catch(func() error {
		def, err := w.publish(ctx)
		if err != nil {
			return err
		}
		if w.due, err = w.published.table.Expire(ctx, Retention(def)); !w.due.IsZero() {
			// If the table keeps changing, its next snapshot does this too.
			w.due = w.due.Add(min(Interval(def), Retention(def)))
		}
		return err
	})
	if w.published == nil {
		return err
	}
	if err == nil {
		next := *w.state.Load()
		next.Description = w.published.table.Describe()
		w.state.Store(&next)
	}
	if err = cmp.Or(err, w.published.table.Tidy(ctx)); err != nil {
		w.published = nil
	}
	return err
}

// publish returns the definition that it published.
func (w *worker) publish(ctx context.Context) (*catalog.Table, error) {
	version := w.Store.Pin()
	defer version.Release()
	def := version.Catalog().Table(w.id)
	if d, wanted := destinationOf(version.Catalog(), def); !wanted || d.location != w.location {
		return nil, errRetired
	}
	snapshot, last := version.Table(w.id), *w.state.Load()
	w.attempted, w.attemptedSerial = content{snapshot.Stamp(), def}, new(compactionWatch).latest(snapshot)
	if err := w.open(ctx); err != nil {
		return nil, err
	}
	if err := w.published.update(ctx, def, snapshot, version.Number(), last.equals(version, w.id)); err != nil {
		return nil, err
	}
	last.Description, last.Commit, last.content = w.published.table.Describe(), version.Number(), w.attempted
	w.state.Store(&last)
	return def, nil
}

// open reads the Iceberg table, or checks that it is as it was left.
func (w *worker) open(ctx context.Context) error {
	if err := w.Store.Confirm(ctx); err != nil {
		return err
	} else if w.published != nil {
		return w.published.table.Check(ctx)
	}
	store, err := w.destination.open(w.FS)
	if err != nil {
		return err
	}
	table, err := author.Open(ctx, author.Options{Store: store, Location: w.location, Owner: w.Identity, Confirm: w.Store.Confirm})
	if err == nil {
		w.published, err = readCopy(ctx, table, w.Memory)
	}
	return err
}
