package mirror

// The objects that nothing holds are remembered in memory alone. Those that a stop, a crash or a late upload leaves
// behind are found by listing the data directory's prefix.

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
)

const (
	// sweepsAfter is the number of times limits.renewEvery that pass between two listings.
	sweepsAfter = 60
	// A step deletes at most mostDeletes objects, deletesAtOnce at a time.
	mostDeletes, deletesAtOnce = 256, 8
)

var errVacated = errors.New("the tablespace has been dropped, and is empty")

// sweeper is the part of a mover that keeps the tenancy and deletes objects.
type sweeper struct {
	*tablespace
	listed time.Time
}

// step does what is due, and returns how long until something next is.
func (w *sweeper) step(ctx context.Context) (wait time.Duration, err error) {
	every := w.store.limits.renewEvery
	w.mu.Lock()
	vacant, dropped, begun := len(w.held)+len(w.unused) == 0, w.dropped, w.tenancy.Number > 0
	w.mu.Unlock()
	failing := w.origin.Health().Failure != nil
	switch {
	case dropped && vacant && (!begun || !w.writable()):
		return 0, errVacated
	case !w.writable() || !begun && !failing:
		return math.MaxInt64, nil
	}
	err = takeTurn(ctx, w.turn, func() error {
		if failing || !vacant {
			if err := w.renew(ctx, every); err != nil {
				return err
			}
		}
		if time.Since(w.listed) > sweepsAfter*every || dropped && vacant {
			if err := w.findOrphans(ctx); err != nil {
				return err
			}
		}
		left, err := w.deleteUnused(ctx)
		if wait = every; left {
			wait = min(retryPause, w.store.limits.quietAfter)
		} else if err == nil && dropped && vacant {
			return w.vacate(ctx)
		} else if dropped {
			wait = w.store.limits.quietAfter
		}
		return err
	})
	return wait, err
}

func (w *sweeper) findOrphans(ctx context.Context) error {
	// The tenancy is renewed first, or a copy would take its original's new objects for orphans.
	if err := w.renew(ctx, 0); err != nil {
		return err
	}
	tenant := w.tenant()
	w.mu.Lock()
	const bytesPerEntry = 4 << 10 // a generous measure of the time that listing one takes
	size := int64(len(w.held)+1000) * bytesPerEntry
	w.mu.Unlock()
	var found []objstore.Object
	err := w.request(ctx, size, func(ctx context.Context, objects objstore.Store) (err error) {
		found, err = objects.List(ctx, w.locate(tenant.Prefix), true)
		return err
	})
	if err != nil {
		return err
	}
	number := w.store.visibleNumber()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, object := range found {
		name := tenant.Prefix + strings.TrimPrefix(object.Location, w.locate(tenant.Prefix))
		if _, known := w.unused[name]; !known && w.held[name] == 0 && name != tenant.marker() {
			w.unused[name] = number
		}
	}
	w.listed = time.Now()
	return nil
}

// deleteUnused deletes some objects that no replica reads either, and reports whether any are left.
func (t *tablespace) deleteUnused(ctx context.Context) (left bool, err error) {
	if len(t.deletable(math.MaxUint64)) == 0 {
		return false, nil
	}
	horizon, err := t.store.Horizon(ctx)
	if err != nil || len(t.deletable(horizon)) == 0 {
		return true, err
	}
	if err := t.renew(ctx, 0); err != nil {
		return true, err
	}
	names := t.deletable(horizon)
	err = parallel.Each(ctx, len(names), deletesAtOnce, func(ctx context.Context, i int) error {
		err := t.request(ctx, 0, func(ctx context.Context, objects objstore.Store) error {
			return objects.Delete(ctx, t.locate(names[i]))
		})
		if err == nil {
			t.mu.Lock()
			defer t.mu.Unlock()
			delete(t.unused, names[i])
		}
		return err
	})
	return len(t.deletable(math.MaxUint64)) > 0, err
}

func (t *tablespace) deletable(horizon uint64) (names []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, number := range t.unused {
		if number <= horizon && len(names) < mostDeletes {
			names = append(names, name)
		}
	}
	return names
}

// vacate gives up the prefix of a tablespace that has been dropped.
func (t *tablespace) vacate(ctx context.Context) error {
	s, tenant := t.store, t.tenant()
	err := t.request(ctx, 0, func(ctx context.Context, objects objstore.Store) error {
		return objects.Delete(ctx, t.locate(tenant.marker()))
	})
	if err != nil {
		return err
	}
	s.removeFolder(t.locate(tenant.Prefix))
	if err := s.fs.Remove(s.tenancyPath(t.id)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return errVacated
}
