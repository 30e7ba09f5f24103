package incremental

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"

	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/sqlerr"
)

var (
	errCanceled = sqlerr.New(sqlerr.QueryCanceled, "canceling refresh due to user request")
	// errTooSlow is the end of a refresh that has outlasted its table's time limit, which is a failure.
	errTooSlow = errors.New("canceling refresh due to " + optionTimeout)
)

func timeoutError() error {
	err := sqlerr.From(errTooSlow)
	err.Code = sqlerr.QueryCanceled
	return err
}

// canceled reports whether somebody stopped a refresh, as opposed to its having failed.
func canceled(err error) bool {
	return sqlerr.Is(err, sqlerr.QueryCanceled) && !errors.Is(err, errTooSlow) || sqlerr.Is(err, sqlerr.AdminShutdown)
}

// job is a refresh that is running.
type job struct {
	attempt
	cancel context.CancelCauseFunc
}

// processID is a number for pg_cancel_backend, in a range that sessions reach only after a billion connections.
func (j job) processID() uint32 {
	const first = 1 << 30
	return first + uint32(j.id%first)
}

// jobList holds the running refreshes. The zero value is ready.
type jobList struct {
	mutex   sync.Mutex
	running map[int64]job
	lastID  int64
}

// start gives an attempt its ID, and returns the context to run it in until finish. IDs grow across restarts.
func (l *jobList) start(ctx context.Context, a *attempt, timeout time.Duration) (_ context.Context, finish func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := func() {}
	if timeout > 0 {
		ctx, stop = context.WithTimeoutCause(ctx, timeout, timeoutError())
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.running == nil {
		l.running = map[int64]job{}
	}
	id := max(l.lastID+1, a.start.UnixMicro())
	a.id, a.meter, l.lastID = id, new(lakecopy.Meter), id
	l.running[id] = job{*a, cancel}
	return ctx, func() {
		stop()
		cancel(nil)
		l.mutex.Lock()
		defer l.mutex.Unlock()
		delete(l.running, id)
	}
}

// list returns the running refreshes, oldest first.
func (l *jobList) list() []job {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.SortedFunc(maps.Values(l.running), func(a, b job) int { return int(a.id - b.id) })
}

// cancel stops the chosen refreshes, and reports whether there were any.
func (l *jobList) cancel(chosen func(job) bool) (found bool) {
	for _, j := range l.list() {
		if chosen(j) {
			j.cancel(errCanceled)
			found = true
		}
	}
	return found
}

// cancelIfAllowed is cancel for a user.
func (l *jobList) cancelIfAllowed(chosen func(job) bool, allow func(*catalog.Table) error) (found bool, err error) {
	found = l.cancel(func(j job) bool {
		if err == nil && chosen(j) {
			err = allow(j.table)
			return err == nil
		}
		return false
	})
	return found, err
}

// Cancel stops the running refresh that has a process ID, and reports whether there is one.
func (e *Engine) Cancel(processID uint32, allow func(*catalog.Table) error) (bool, error) {
	return e.jobs.cancelIfAllowed(func(j job) bool { return j.processID() == processID }, allow)
}
