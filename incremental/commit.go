package incremental

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/incremental/lakecopy"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/remote"
)

// attempt is one table's part in a transaction. It is reported once the transaction's fate is known.
type attempt struct {
	table *catalog.Table
	// id is that of its job, and mode is empty if there was nothing to do.
	id     int64
	mode   string
	manual bool
	// asOf is the time up to which the result reflects the sources.
	start, asOf time.Time
	rows        int64
	err         error
	// meter is set once the attempt has a job.
	meter *lakecopy.Meter
	// errand is nil unless the attempt was given to workers.
	errand *errand
}

var (
	errSuperseded = sqlerr.New(sqlerr.SerializationFailure, "the table was paused or redefined during its refresh")
	errFilesLost  = sqlerr.New(sqlerr.SerializationFailure, "a lake's snapshot was removed during the refresh")
)

// refreshInTurn runs a request. A rebuild can take long, so if its table reads just one other it commits apart from
// that one's refresh, and does not hold up the next.
func (e *Engine) refreshInTurn(ctx context.Context, req request) error {
	if done, err := e.fillCopies(ctx, req); done {
		return err
	}
	version := e.options.Store.Pin()
	views := e.views.of(version.Catalog())
	v, _ := views.view(req.target)
	apart := v != nil && len(v.reads) == 1 && (req.overwrite || v.program == nil || !v.fits(version))
	version.Release()
	switch {
	case v != nil && len(v.reads) == 1 && v.upstream && !req.manual:
		req.only = true
	case apart && views.byID[v.reads[0]] != nil:
		req.only = e.refreshInTurn(ctx, request{target: v.reads[0], manual: req.manual, creating: req.creating}) == nil
	}
	// A refresh that keeps losing to the commits that refresh its table runs between two of them, unless those do all
	// that it would.
	const mostConflicts = 3
	lineage, _ := views.lineage(true, req.target)
	needed := req.manual || slices.ContainsFunc(lineage, func(v *view) bool { return len(v.copies) > 0 })
	for conflicts := 0; ; conflicts++ {
		req.patient = conflicts < mostLosses
		if err := e.tryRefresh(ctx, req, needed && conflicts >= mostConflicts); !sqlerr.Is(err, sqlerr.SerializationFailure) {
			return err
		}
	}
}

// tryRefresh runs a request in a transaction of its own. With exclusive, no other commit comes between.
func (e *Engine) tryRefresh(ctx context.Context, req request, exclusive bool) error {
	// Refreshes that share a table take turns, which spares them conflicts. Safety rests on those, not on the turns.
	steps, _ := e.latestViews().steps(req)
	release, err := e.status.takeTurn(ctx, steps)
	if err != nil {
		return err
	}
	defer release()

	txn := e.options.Store.Begin()
	defer txn.Rollback()
	var attempts []attempt
	// A rebuild replaces the refreshes that came between, so it may have to catch up as a new definition does.
	var rebuilt []definition
	if target := txn.View().Catalog().Table(req.target); target != nil {
		rebuilt = []definition{{attempt: attempt{table: target}}}
	}
	check := func(staged *mirror.Txn) error { return checkWanted(staged.View().Catalog(), attempts) }
	if req.gated = exclusive; exclusive {
		err = e.commit(ctx, txn, func(staged *mirror.Txn) error {
			attempts = e.runRequest(ctx, staged, req)
			return nil
		}, nil)
	} else if attempts = e.runRequest(ctx, txn, req); req.patient && slices.ContainsFunc(attempts, attempt.lostFiles) {
		err = errFilesLost
	} else if slices.ContainsFunc(attempts, attempt.wrote) {
		err = fault.Catch(func() error { return e.commit(ctx, txn, check, rebuilt) })
	}
	if ctx.Err() != nil && (err != nil || !slices.ContainsFunc(attempts, attempt.wrote)) {
		err = context.Cause(ctx)
	}
	if sqlerr.Is(err, sqlerr.SerializationFailure) {
		return err
	}
	var failure error
	for i := range attempts {
		if a := &attempts[i]; a.wrote() {
			a.err = err
		}
		failure = cmp.Or(failure, attempts[i].err)
	}
	if slices.ContainsFunc(steps, func(s step) bool { return s.mirrorsLake }) && slices.ContainsFunc(attempts, attempt.wrote) {
		e.settlePins(ctx)
	}
	e.report(attempts...)
	return cmp.Or(err, failure)
}

func (a attempt) wrote() bool { return a.mode != "" && a.err == nil }

func (a attempt) lostFiles() bool { return errors.Is(a.err, objstore.ErrGone) }

// checkWanted keeps an automatic refresh from changing a table after it has been paused.
func checkWanted(cat *catalog.Catalog, attempts []attempt) error {
	for _, a := range attempts {
		if t := cat.Table(a.table.ID); a.wrote() && !a.manual && t != nil && !t.Flag(optionEnable, true) {
			return errSuperseded
		}
	}
	return nil
}

// runRequest refreshes the target within a transaction, after the dynamic tables that it reads. A table whose refresh
// fails is left as it was, and so are those that read it.
func (e *Engine) runRequest(ctx context.Context, txn *mirror.Txn, req request) []attempt {
	version := txn.View()
	views := e.views.of(version.Catalog())
	target := version.Catalog().Table(req.target)
	if target == nil || !req.manual && (!target.Flag(optionEnable, true) || views.obstructs(version, req.target) != nil) {
		return nil
	}
	steps, err := views.steps(req)
	if err != nil {
		return []attempt{{table: target, manual: req.manual, start: time.Now(), err: err}}
	}
	var attempts []attempt
	var lakes *lakeViews
	if !req.joining || lakesDisagree(version, steps) {
		lakes = e.newLakeViews()
	}
	for _, s := range steps {
		id := s.table.ID
		s.gated = req.gated || req.joining
		if s.lakes = lakes; lakes == nil && len(s.copies) > 0 && (s.mirrorsLake || !s.fits(version) || e.status.failure(id) != nil) {
			continue
		}
		failed := slices.IndexFunc(attempts, func(a attempt) bool {
			return a.err != nil && (a.table.ID == id || slices.Contains(s.reads, a.table.ID))
		})
		if failed >= 0 {
			if attempts[failed].table.ID != id {
				attempts = append(attempts, attempt{table: s.table, manual: req.manual, start: time.Now(), err: attempts[failed].err})
			}
			continue
		}
		// An earlier step may have laid out one of the table's inputs again.
		v, err := e.views.of(txn.View().Catalog()).view(id)
		a := attempt{table: s.table, manual: req.manual, start: time.Now(), err: err}
		if err == nil {
			a = e.refreshOne(ctx, txn, v, s.task, req.manual)
		}
		if a.err != nil && ctx.Err() == nil {
			a.err = sqlerr.Prefix(a.err, "%s cannot be refreshed", s.table.Name)
		}
		attempts = append(attempts, a)
	}
	return attempts
}

// refreshOne leaves the transaction as it was if the refresh fails, even by a panic.
func (e *Engine) refreshOne(ctx context.Context, txn *mirror.Txn, v *view, t task, manual bool) (a attempt) {
	a = attempt{table: v.table, manual: manual, start: time.Now()}
	if !v.freezes() {
		t.backfill = nil
	}
	if t.ahead, a.err = t.lakes.ahead(ctx, txn.View(), v); a.err != nil {
		a.mode = v.refreshMode()
		return a
	}
	if a.mode = v.modeFor(txn.View(), t); a.mode == "" {
		return a
	}
	if a.errand, a.err = e.newErrand(v, t); a.err != nil {
		return a
	}
	ctx, finish := e.jobs.start(ctx, &a, v.timeout)
	before := txn.Savepoint()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			e.options.Logger.Error("a refresh panicked", zap.Any("cause", cause), zap.ByteString("stack", debug.Stack()))
			a.err = fault.Error(cause)
		}
		if a.err = cmp.Or(context.Cause(ctx), a.err); a.err != nil {
			txn.RollbackTo(before)
		}
		finish()
	}()
	r := e.newRefresh(ctx, txn, v, a.start, a.meter)
	if r.errand = a.errand; t.lakes == nil {
		r.next.AsOf = e.lakes.asOf(txn.View(), v, time.UnixMicro(r.next.AsOf)).UnixMicro()
	}
	done, err := r.run(a.mode, t)
	switch a.mode, a.rows, a.asOf, a.err = r.mode, r.written, time.UnixMicro(r.next.AsOf), err; {
	case !done:
		a.mode = ""
	case t.backfill != nil:
		a.mode = modeFull
	}
	t.trace.summarize(a)
	return a
}

// Commit commits a transaction, and ends it whatever the outcome. The tables with zero freshness are refreshed on its
// staged result and published with it; one whose refresh fails holds nothing back, and is left to the scheduler.
func (e *Engine) Commit(ctx context.Context, txn *mirror.Txn) error {
	defined := e.definitions.take(txn)
	pinning := e.unpinDropped(ctx, txn) || slices.ContainsFunc(defined, func(d definition) bool { return d.mode != "" })
	markDeferred := func(creating bool) {
		for _, d := range defined {
			if d.deferred {
				e.lakes.setCreating(d.table.ID, creating)
			}
		}
	}
	markDeferred(true)
	err := e.commit(ctx, txn, nil, defined)
	if err != nil {
		markDeferred(false)
	}
	if pinning {
		e.settlePins(context.WithoutCancel(ctx))
	}
	return err
}

// commit runs first, unless it is nil, on the staged result before any table joins.
func (e *Engine) commit(ctx context.Context, txn *mirror.Txn, first func(*mirror.Txn) error, defined []definition) error {
	var attempts []attempt
	for _, d := range defined {
		if d.mode != "" {
			attempts = append(attempts, d.attempt)
		}
	}
	err := txn.Commit(ctx, func(staged *mirror.Txn) error {
		if first != nil {
			if err := first(staged); err != nil {
				return err
			}
		}
		for _, id := range e.joiningCommit(staged, defined) {
			// Every other commit waits meanwhile, so this one does not wait out a tablespace's failure.
			attempts = append(attempts, e.runRequest(remote.Impatient(ctx), staged, request{target: id, joining: true})...)
		}
		return context.Cause(ctx)
	})
	if err == nil {
		e.report(attempts...)
	}
	return err
}

// joiningCommit lists the tables to refresh on a staged version: those with zero freshness that the transaction has
// defined or made stale, and any that it filled from inputs that stood at different versions.
func (e *Engine) joiningCommit(staged *mirror.Txn, defined []definition) []catalog.ID {
	version := staged.View()
	views := e.views.of(version.Catalog())
	var ids, changed []catalog.ID
	for _, d := range defined {
		changed = append(changed, d.table.ID)
		if known := views.byID[d.table.ID]; known != nil && (d.mixed || known.immediate && (d.mode != "" || e.status.failure(d.table.ID) == nil)) {
			ids = append(ids, d.table.ID)
		}
	}
	if views.anyImmediate {
		for _, input := range append(changed, staged.Written()...) {
			for _, id := range views.immediatesDownstream(input) {
				if e.status.failure(id) == nil {
					ids = append(ids, id)
				}
			}
		}
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id catalog.ID) bool { return !views.stale(version, id) })
}

func (e *Engine) report(attempts ...attempt) {
	for _, a := range attempts {
		before, after := e.status.record(a)
		switch {
		case after != nil && before == nil:
			e.options.Logger.Warn("a refresh failed", zap.String("table", a.table.Name), zap.Error(a.err))
		case after == nil && before != nil:
			e.options.Logger.Info("refreshes succeed again", zap.String("table", a.table.Name))
		default:
			continue
		}
		e.watch.poke(a.table.ID)
	}
}
