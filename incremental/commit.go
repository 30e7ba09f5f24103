package incremental

import (
	"context"
	"runtime/debug"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// request says what to refresh, and why.
type request struct {
	target catalog.ID
	// manual refreshes come from a statement, and also refresh the paused tables that the target reads.
	manual, overwrite bool
}

// attempt is one table's part in a transaction. It is reported once the transaction's fate is known.
type attempt struct {
	table *catalog.Table
	start time.Time
	outcome
	err error
}

// Refresh returns once a table reflects everything that its topics and the tables it reads held when it was called.
// With overwrite, a dynamic table is rebuilt.
func (e *Engine) Refresh(ctx context.Context, id catalog.ID, overwrite bool) error {
	version := e.options.Store.Pin()
	cat := version.Catalog()
	version.Release()
	lineage, err := e.views.of(cat).lineage(id, false)
	if err != nil {
		return err
	}
	tables := []catalog.ID{id}
	for _, v := range lineage {
		tables = append(tables, v.reads...)
	}
	slices.Sort(tables)
	for _, read := range slices.Compact(tables) {
		if t := cat.Table(read); t != nil && t.Kind == catalog.Source {
			if err := e.sources.Wait(ctx, read); err != nil {
				return err
			}
		}
	}
	if len(lineage) == 0 {
		return nil
	}
	return e.refreshAndCommit(ctx, request{target: id, manual: true, overwrite: overwrite})
}

// refreshAndCommit runs a request in a transaction of its own, again if it conflicts.
func (e *Engine) refreshAndCommit(ctx context.Context, req request) error {
	for {
		if err := e.tryRefresh(ctx, req); !sqlerr.Is(err, sqlerr.SerializationFailure) {
			return err
		}
	}
}

func (e *Engine) tryRefresh(ctx context.Context, req request) error {
	// Refreshes that share a table take turns, which spares them conflicts. Safety rests on those, not on the turns.
	version := e.options.Store.Pin()
	lineage, _ := e.views.of(version.Catalog()).lineage(req.target, !req.manual)
	version.Release()
	release, err := e.status.takeTurn(ctx, lineage)
	if err != nil {
		return err
	}
	defer release()

	txn := e.options.Store.Begin()
	defer txn.Rollback()
	attempts, failure := e.refreshLineage(ctx, txn, req)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if slices.ContainsFunc(attempts, func(a attempt) bool { return a.mode != "" && a.err == nil }) {
		if err := e.Commit(ctx, txn); err != nil {
			if !sqlerr.Is(err, sqlerr.SerializationFailure) && ctx.Err() == nil {
				last := attempts[len(attempts)-1]
				last.err = err
				e.report(last)
			}
			return err
		}
	}
	e.report(attempts...)
	return failure
}

// refreshLineage refreshes the target within a transaction, after the dynamic tables that it reads. A table whose
// refresh fails is left as it was, and so are those that read it. The error is the target's.
func (e *Engine) refreshLineage(ctx context.Context, txn *mirror.Txn, req request) ([]attempt, error) {
	cat := txn.View().Catalog()
	lineage, err := e.views.of(cat).lineage(req.target, !req.manual)
	if err != nil {
		return []attempt{{table: cat.Table(req.target), start: time.Now(), err: err}}, err
	}
	var attempts []attempt
	for _, v := range lineage {
		a := attempt{table: v.table, start: time.Now()}
		failed := slices.IndexFunc(attempts, func(a attempt) bool { return a.err != nil && slices.Contains(v.reads, a.table.ID) })
		if failed >= 0 {
			a.err = attempts[failed].err
		} else if a.outcome, a.err = e.refreshOne(ctx, txn, v, req.overwrite && v.table.ID == req.target); a.err != nil {
			a.err = sqlerr.Prefix(a.err, "%s cannot be refreshed", v.table.Name)
		}
		attempts, err = append(attempts, a), a.err
	}
	return attempts, err
}

// refreshOne leaves the transaction as it was if the refresh fails, even by a panic.
func (e *Engine) refreshOne(ctx context.Context, txn *mirror.Txn, v *view, overwrite bool) (done outcome, err error) {
	start := txn.Savepoint()
	defer func() {
		if cause := recover(); cause != nil {
			e.options.Logger.Error("a refresh panicked", zap.Any("cause", cause), zap.ByteString("stack", debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause)
		}
		if err != nil {
			txn.RollbackTo(start)
		}
	}()
	return e.newRefresh(ctx, txn, v).run(overwrite)
}

// Commit commits a transaction, and ends it whatever the outcome. The tables with zero freshness are refreshed on its
// staged result and published with it; one whose refresh fails holds nothing back, and is left to the scheduler.
func (e *Engine) Commit(ctx context.Context, txn *mirror.Txn) error {
	views := e.views.of(txn.View().Catalog())
	if len(views.dynamic) == 0 {
		return txn.Commit(ctx, nil)
	}
	var attempts []attempt
	err := txn.Commit(ctx, func(staged *mirror.Txn) error {
		for _, id := range e.joiningCommit(staged.View()) {
			more, _ := e.refreshLineage(ctx, staged, request{target: id})
			attempts = append(attempts, more...)
		}
		return context.Cause(ctx)
	})
	if err == nil {
		e.report(attempts...)
	}
	return err
}

// joiningCommit lists the tables to refresh on a staged version: those with zero freshness that are stale, and any
// that the transaction filled from dynamic tables that stood at different versions.
func (e *Engine) joiningCommit(staged *mirror.Version) []catalog.ID {
	views := e.views.of(staged.Catalog())
	var ids []catalog.ID
	for _, t := range views.immediate {
		if e.status.failure(t.ID) == nil && views.stale(staged, t.ID) {
			ids = append(ids, t.ID)
		}
	}
	latest := e.options.Store.Pin()
	defer latest.Release()
	if latest.Catalog() == staged.Catalog() {
		return ids
	}
	for _, t := range views.dynamic {
		if latest.Catalog().Table(t.ID) != nil || !t.Flag(optionEnable, true) {
			continue
		}
		if lineage, _ := views.lineage(t.ID, true); len(lineage) > 1 && anyBehind(staged, lineage[:len(lineage)-1]) {
			ids = append(ids, t.ID)
		}
	}
	return ids
}

// stale reports whether a table, or a running dynamic table that it reads, is behind its inputs.
func (c *catalogViews) stale(version *mirror.Version, id catalog.ID) bool {
	lineage, err := c.lineage(id, true)
	return err != nil || anyBehind(version, lineage)
}

func anyBehind(version *mirror.Version, views []*view) bool {
	return slices.ContainsFunc(views, func(v *view) bool { return v.behind(version) })
}

func (e *Engine) report(attempts ...attempt) {
	for _, a := range attempts {
		switch before := e.status.record(a); {
		case a.err != nil && before == nil:
			e.options.Logger.Warn("a refresh failed", zap.String("table", a.table.Name), zap.Error(a.err))
		case a.err == nil && before != nil:
			e.options.Logger.Info("refreshes succeed again", zap.String("table", a.table.Name))
		}
	}
}
