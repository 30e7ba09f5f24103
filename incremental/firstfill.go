package incremental

// The first fill of a copy of a lake table can take long, so it commits as it goes, and whatever stops it, the next
// refresh goes on from there. Until it ends the copy has no progress, and nothing is rewritten onto it. A worker
// cannot commit, and does a first fill as it does any other refresh.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/ddl"
)

// mostLosses is how often a refresh starts again when the files of its snapshot are removed under it.
const mostLosses = 2

// Fill returns once a table whose first fill Define left for later has been filled. If that fails it drops the table,
// unless the daemon is stopping. For any other table it does nothing.
func (e *Engine) Fill(ctx context.Context, id catalog.ID) error {
	if !e.lakes.isCreating(id) {
		return nil
	}
	defer e.watch.poke(id)
	defer e.lakes.setCreating(id, false)
	err := e.refreshInTurn(ctx, request{target: id, manual: true, creating: true})
	if err == nil || sqlerr.Is(context.Cause(ctx), sqlerr.AdminShutdown) {
		return err
	}
	for {
		dropErr := e.dropUnfilled(context.WithoutCancel(ctx), id)
		if !sqlerr.Is(dropErr, sqlerr.SerializationFailure) {
			if dropErr != nil {
				e.options.Logger.Warn("a table whose first fill failed cannot be dropped", zap.Error(dropErr))
			}
			return err
		}
	}
}

// dropUnfilled leaves a table that somebody has meanwhile defined another on.
func (e *Engine) dropUnfilled(ctx context.Context, id catalog.ID) error {
	txn := e.options.Store.Begin()
	defer txn.Rollback()
	cat := txn.View().Catalog()
	if letters := cat.DeadLettersOf(id); cat.Dependents(id) != nil || letters != nil && cat.Dependents(letters.ID) != nil {
		return nil
	}
	if err := txn.SetCatalog(ddl.WithoutLeftovers(cat.DropOwned(id).Drop(id))); err != nil {
		return err
	}
	return e.Commit(ctx, txn)
}

// fillCopies runs the first fills that a request needs. It reports whether that was all there was to do.
func (e *Engine) fillCopies(ctx context.Context, req request) (done bool, err error) {
	version := e.options.Store.Pin()
	steps, _ := e.views.of(version.Catalog()).steps(req)
	var waiting []step
	for _, s := range steps {
		if s.copiesLaidOut(version.Catalog()) && len(s.unfilled(version)) > 0 && !s.onWorkers() {
			waiting = append(waiting, s)
		}
	}
	version.Release()
	for _, s := range waiting {
		a := e.fillInTurn(ctx, s, req.manual)
		if a.err != nil && ctx.Err() == nil {
			a.err = sqlerr.Prefix(a.err, "%s cannot be refreshed", s.table.Name)
		}
		if a.err != nil || s.mirrorsLake && a.wrote() {
			e.report(a)
		}
		target := steps[len(steps)-1].table
		if a.err != nil {
			if target.ID != s.table.ID {
				e.report(attempt{table: target, manual: req.manual, start: a.start, err: a.err})
			}
			return true, a.err
		}
		done = s.mirrorsLake && a.wrote() && s.table.ID == req.target
	}
	return done, nil
}

func (e *Engine) fillInTurn(ctx context.Context, s step, manual bool) (a attempt) {
	release, err := e.status.takeTurn(ctx, []step{s})
	if err != nil {
		return attempt{table: s.table, manual: manual, start: time.Now(), err: err}
	}
	defer release()
	for losses := 0; ; {
		a = e.tryFill(ctx, s, manual)
		if errors.Is(a.err, objstore.ErrGone) && losses < mostLosses {
			losses++
		} else if !sqlerr.Is(a.err, sqlerr.SerializationFailure) {
			return a
		}
	}
}

// tryFill fills a table's copies in transactions of its own. The attempt has no mode if there turns out to be no need.
func (e *Engine) tryFill(ctx context.Context, s step, manual bool) attempt {
	a, txn := attempt{table: s.table, manual: manual, start: time.Now()}, e.options.Store.Begin()
	version := txn.View()
	v, _ := e.views.of(version.Catalog()).view(s.table.ID)
	if v == nil || !v.copiesLaidOut(version.Catalog()) || len(v.unfilled(version)) == 0 || !manual && !v.enabled {
		txn.Rollback()
		return a
	}
	a.mode = modeFull
	ctx, finish := e.jobs.start(ctx, &a, v.timeout)
	defer finish()
	r, lakes := e.newRefresh(ctx, txn, v, a.start, a.meter), e.newLakeViews()
	defer func() { r.txn.Rollback() }()
	commit := func() (*mirror.Txn, error) {
		err := e.commit(ctx, r.txn, func(staged *mirror.Txn) error { return checkWanted(staged.View().Catalog(), []attempt{a}) }, nil)
		r.txn = e.options.Store.Begin()
		return r.txn, err
	}
	r.trace = s.trace
	err := fault.Catch(func() error {
		if err := r.authorize(); err != nil {
			return err
		}
		for _, c := range v.unfilled(version) {
			if err := r.updateCopy(c, lakes, lakecopy.Options{Commit: commit}); err != nil {
				return err
			}
			if _, err := commit(); err != nil {
				return err
			}
		}
		return nil
	})
	if a.rows, a.asOf, a.err = r.written, time.UnixMicro(r.next.AsOf), err; err != nil && ctx.Err() != nil {
		a.err = context.Cause(ctx)
	} else if v.mirrorsLake {
		s.trace.summarize(a)
		e.settlePins(ctx)
	}
	return a
}

// share returns how much of its lake tables' files a refresh has been through, or false if it has none.
func (a attempt) share() (float64, bool) {
	total := a.meter.Bytes.Load()
	return float64(a.meter.BytesDone.Load()) / float64(max(total, 1)), total > 0
}

// fillMessage describes the running first fill of a table's copies, or is empty.
func (e *Engine) fillMessage(id catalog.ID) string {
	for _, j := range e.jobs.list() {
		if share, ok := j.share(); ok && j.table.ID == id {
			return fmt.Sprintf("first fill: %.0f%%, %d of %d files", 100*share, j.meter.UnitsDone.Load(), j.meter.Units.Load())
		}
	}
	return ""
}
