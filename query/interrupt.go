package query

import (
	"context"
	"sync"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// ErrTerminated is the error of a session that has been terminated.
var ErrTerminated = sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command")

var (
	errCanceled          = sqlerr.From(context.Canceled)
	errTimeout           = sqlerr.From(context.DeadlineExceeded)
	errIdle              = sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	errIdleInTransaction = sqlerr.New(sqlerr.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout")
)

// interrupts lets other goroutines stop a session's work. One context serves statement after statement,
// until it is cancelled.
type interrupts struct {
	mutex   sync.Mutex
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running bool
	// ending is nil until the session is terminated.
	ending error
}

func (i *interrupts) begin() context.Context {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.ctx == nil || i.ctx.Err() != nil {
		i.ctx, i.cancel = context.WithCancelCause(context.Background())
	}
	if i.running = true; i.ending != nil {
		i.cancel(i.ending)
	}
	return i.ctx
}

func (i *interrupts) end() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.running = false
}

func (i *interrupts) cancelStatement() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.running {
		i.cancel(errCanceled)
	}
}

func (i *interrupts) terminate(cause error) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.ending = cause; i.running {
		i.cancel(cause)
	}
}
