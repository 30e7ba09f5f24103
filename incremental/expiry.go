package incremental

// Rows past their table's time-to-live are deleted by an ordinary commit, which dependents follow like any other.
//
// A dynamic table whose refreshes read its own rows, such as the sums of its groups, cannot lose any. So it is a copy,
// as one whose partitions freeze is, and rows expire from the copy alone.

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/incremental/delta"
	"github.com/tarndb/tarn/incremental/ingest"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/plan"
)

const (
	// expiryTick is how often the tables are looked at.
	expiryTick = 250 * time.Millisecond
	// A table that has lost rows rests for one part in restShare of its time-to-live, up to longestRest.
	restShare   = 64
	longestRest = time.Minute
	// expiredAtOnce is about the most rows that one commit deletes.
	expiredAtOnce = 1 << 18
	// expiryPatience is how long the search of a table may wait for its tablespace, and expiryRetry how long the table
	// rests after a failure.
	expiryPatience = 10 * time.Second
	expiryRetry    = 30 * time.Second
)

// sweep is the last time that a table lost rows.
type sweep struct {
	time time.Time
	// progress is what the table's was then, and err why the rows stayed.
	progress []byte
	err      error
}

// expireRows deletes rows as they come due.
func (e *Engine) expireRows(ctx context.Context) {
	var (
		seen   *catalog.Catalog
		tables []*catalog.Table
		sweeps = map[*catalog.Table]sweep{}
	)
	for ticks := time.Tick(expiryTick); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		version := e.options.Store.Pin()
		if version.Catalog() != seen {
			seen = version.Catalog()
			tables = slices.DeleteFunc(slices.Clone(seen.Tables()), func(t *catalog.Table) bool { return t.Storage.TimeToLive == 0 })
			clear(sweeps)
		}
		for _, t := range tables {
			if e.rests(version, t, sweeps[t]) {
				continue
			}
			if expired, err := e.expire(ctx, t.ID); expired || err != nil {
				if err != nil && sweeps[t].err == nil && ctx.Err() == nil {
					e.options.Logger.Warn("expired rows could not be deleted, which will be tried again", zap.String("table", t.Name), zap.Error(err))
				}
				sweeps[t] = sweep{time.Now(), version.Progress(t.ID), err}
			}
		}
		version.Release()
	}
}

// rests reports whether a table is to be left alone for now. A sweep undoes any open transaction that has written one of
// its rows, so a source table that is behind its topic first gets the time to commit.
func (e *Engine) rests(version *mirror.Version, t *catalog.Table, last sweep) bool {
	switch rested := time.Since(last.time); {
	case last.err != nil:
		return rested < expiryRetry
	case rested < min(t.Storage.TimeToLive/restShare, longestRest):
		return true
	case t.Kind != catalog.Source || rested > longestRest || !slices.Equal(version.Progress(t.ID), last.progress):
		return false
	}
	return slices.ContainsFunc(e.Sources(), func(s ingest.Status) bool { return s.ID == t.ID && s.Lag > 0 && s.Cause == nil })
}

// expire deletes the rows of a table that are due, and reports whether there were any.
func (e *Engine) expire(ctx context.Context, id catalog.ID) (expired bool, err error) {
	for now, found := time.Now(), expiredAtOnce; found >= expiredAtOnce && err == nil; {
		err = fault.Catch(func() (err error) {
			found, err = e.expireSome(ctx, id, now)
			return err
		})
		expired = expired || found > 0
	}
	return expired, err
}

// expireSome deletes rows between two other commits, and so conflicts with none that came before. A row that has been
// updated since it was found is left for the next time.
func (e *Engine) expireSome(ctx context.Context, id catalog.ID, now time.Time) (found int, _ error) {
	txn := e.options.Store.Begin()
	defer txn.Rollback()
	search, cancel := context.WithTimeout(ctx, expiryPatience)
	defer cancel()
	table := txn.View().Catalog().Table(id)
	positions, err := txn.View().Expired(search, id, now, expiredAtOnce)
	if len(positions) == 0 {
		return 0, err
	}
	return len(positions), e.commit(ctx, txn, func(staged *mirror.Txn) error {
		if staged.View().Catalog().Table(id) != table {
			return nil
		}
		return staged.Delete(id, positions)
	}, nil)
}

func (v *view) expires() bool { return v.table.Storage.TimeToLive > 0 }

// isCopy reports whether the table is published from an exact one.
func (v *view) isCopy() bool { return v.result.ID != v.table.ID }

// readsItself reports whether refreshes would read the table's own rows, were it no copy.
func (v *view) readsItself() (reads bool) {
	// The state tables of this trial are never made, so any IDs will do that differ from the table's.
	program, err := delta.Compile(v.table, plan.Clone(v.query), func(n int) catalog.ID { return catalog.ID(n + 1) })
	if err != nil || v.mode == modeFull {
		return false
	}
	last := program.Stages[len(program.Stages)-1]
	if q, ok := last.Delta(last.Table.ID, delta.Everything); ok {
		plan.Walk(q.Root, func(n plan.Node) {
			source, ok := plan.SourceOf(n)
			reads = reads || ok && source.Table.ID == last.Table.ID
		})
	}
	return reads || len(last.Thresholds) > 0
}
