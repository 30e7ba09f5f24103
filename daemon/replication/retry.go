package replication

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/sqlerr"
)

const firstRetry, slowestRetry = 50 * time.Millisecond, 2 * time.Second

// refusal is an error that trying again does not cure.
type refusal struct{ cause *sqlerr.Error }

func (r refusal) Error() string {
	if r.cause.Hint == "" {
		return r.cause.Message
	}
	return r.cause.Message + ". " + r.cause.Hint
}

func (r refusal) Unwrap() error { return r.cause }

func refuse(hint, format string, args ...any) error {
	return refusal{sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, format, args...).WithHint("%s", hint)}
}

// persist repeats an attempt until it works or is refused, or the context ends. It passes each failure to note.
func persist(ctx context.Context, note func(error), attempt func() error) error {
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		began := time.Now()
		err := attempt()
		if _, refused := errors.AsType[refusal](err); err == nil || refused {
			return err
		}
		if ctx.Err() == nil {
			note(err)
		}
		if time.Since(began) > slowestRetry {
			delay = firstRetry
		}
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// trouble is the present failure of some recurring work. It logs when one begins and ends.
type trouble struct {
	logger *zap.Logger
	// begins and ends are the messages.
	begins, ends string
	cause        atomic.Pointer[error]
}

// note takes the outcome of an attempt.
func (t *trouble) note(err error) {
	switch {
	case err != nil && t.cause.Swap(&err) == nil:
		t.logger.Warn(t.begins, zap.Error(err))
	case err == nil && t.cause.Swap(nil) != nil:
		t.logger.Info(t.ends)
	}
}

func (t *trouble) err() error {
	if cause := t.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}
