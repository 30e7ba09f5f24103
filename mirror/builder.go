package mirror

import (
	"context"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
)

// builder drives the indexer of one method. It works on pinned versions in a goroutine of its own, so that no commit,
// merge or other method waits for it.
type builder struct {
	store   *Store
	method  catalog.IndexMethod
	indexer indexer
	// turn is held during a step or a sweep, and guards swept.
	turn  chan struct{}
	swept *catalog.Catalog
	wake  chan struct{}
}

// FinishIndexes returns when every index of a table covers all the rows that it had at the call.
func (s *Store) FinishIndexes(ctx context.Context, id catalog.ID) error {
	v := s.Pin()
	defer v.Release()
	for _, b := range s.builders {
		if err := b.sweep(ctx); err != nil {
			return err
		}
		for more := v.Table(id) != nil; more; {
			var err error
			if more, err = b.step(ctx, v.Table(id), toFinish); err != nil {
				return err
			}
		}
	}
	return nil
}

// rouse makes the builder of a method look at every table again, as when an index was found damaged.
func (s *Store) rouse(method catalog.IndexMethod) {
	select {
	case s.builders[method].wake <- struct{}{}:
	default:
	}
}

func (b *builder) serves(index catalog.Index) bool {
	return index.Method == b.method && index.Owner == 0
}

// step advances each index of the table that is the builder's, and reports whether any had work.
func (b *builder) step(ctx context.Context, snapshot *Snapshot, urgency urgency) (worked bool, _ error) {
	for _, index := range snapshot.def.Indexes {
		if !b.serves(index) {
			continue
		}
		err := takeTurn(ctx, b.turn, func() error {
			return fault.Catch(func() error {
				did, err := b.indexer.step(ctx, snapshot, index, urgency)
				worked = worked || did
				b.store.paces.note(snapshot, index, did)
				return err
			})
		})
		if err != nil {
			return worked, ioError(err, "build the index "+index.Name)
		}
	}
	return worked, nil
}

func (b *builder) sweep(ctx context.Context) error {
	return takeTurn(ctx, b.turn, func() error {
		v := b.store.Pin()
		defer v.Release()
		if v.catalog == b.swept || !v.committed {
			return nil
		}
		b.swept = v.catalog
		b.store.paces.forget(v.catalog)
		return ioError(b.indexer.sweep(v), "remove an unused index")
	})
}

// run builds until every table is done, and then sleeps until a commit.
func (b *builder) run(ctx context.Context) {
	s, tables := b.store, map[catalog.ID]*watched{}
	for {
		changed := s.Changed()
		s.watch(tables, func(def *catalog.Table) bool { return slices.ContainsFunc(def.Indexes, b.serves) })
		b.report(ctx, b.sweep(ctx))
		next := time.Duration(math.MaxInt64)
		for id, w := range tables {
			next = min(next, b.visit(ctx, id, w))
		}
		if !s.rest(ctx, nil, min(upkeepPause, next)) {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(next):
		case <-b.wake:
			for _, w := range tables {
				w.tidy = false
			}
		}
	}
}

// visit takes a step for a table, and returns how long it may be left alone if it does not change.
func (b *builder) visit(ctx context.Context, id catalog.ID, w *watched) time.Duration {
	if wait := indexPause - time.Since(w.failed); wait > 0 {
		return wait
	}
	v := b.store.Pin()
	defer v.Release()
	if w.tidy || v.Table(id) == nil {
		return math.MaxInt64
	}
	left, urgency := b.store.limits.quietAfter-time.Since(w.written), whileBusy
	if left <= 0 {
		urgency = whenQuiet
	}
	switch worked, err := b.step(ctx, v.Table(id), urgency); {
	case err != nil:
		b.report(ctx, err)
		w.failed = time.Now()
		return indexPause
	case worked:
		return 0
	case left > 0:
		return left
	}
	w.tidy = true
	return math.MaxInt64
}

func (b *builder) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		b.store.logger.Warn("indexing failed; queries read the rows instead", zap.Stringer("method", b.method), zap.Error(err))
	}
}
