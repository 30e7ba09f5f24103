package mirror

import (
	"context"
	"math"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
)

const (
	// upkeepPause is the least time between two looks at the tables, and retryPause the time after a failure.
	upkeepPause = 20 * time.Millisecond
	retryPause  = 2 * time.Second
	indexPause  = time.Minute
	// A segment of a busy table is indexed in Badger when it has lasted this many times limits.quietAfter.
	lasting = 20
)

// compactor keeps merges apart. One goroutine merges small segments, so that a stream of commits never
// waits behind a long merge; another does the rest; Compact takes the turn of the second.
type compactor struct {
	small sync.Mutex
	turn  chan struct{}
	// indexFailed is when Badger last refused an index. It belongs to whoever has the turn.
	indexFailed time.Time
}

// Compact merges a table's segments into ones that fit it, drops the rows that nothing needs, and returns when every row is indexed.
func (s *Store) Compact(ctx context.Context, id catalog.ID) error {
	if s.follows {
		return errFollows
	}
	err := takeTurn(ctx, s.compactor.turn, func() error {
		s.compactor.small.Lock()
		v := s.Pin()
		var runs [][]*storedSegment
		if t := v.table(id); t != nil {
			for _, run := range s.limits.vacuumRuns(candidates(&t.tableState, math.MaxInt, 0)) {
				runs = append(runs, claim(run))
			}
		}
		v.Release()
		s.compactor.small.Unlock()
		var err error
		for _, run := range runs {
			if err == nil {
				err = s.mergeSegments(ctx, id, run, true)
			}
			unclaim(run)
		}
		for more := true; more && err == nil; {
			more, err = s.keepNextIndex(ctx, id, 0)
		}
		return err
	})
	if err == nil {
		err = s.FinishIndexes(ctx, id)
	}
	if err != nil {
		return err
	}
	return s.place(ctx, id)
}

// takeTurn does some work while it holds the one place in a channel.
func takeTurn(ctx context.Context, turn chan struct{}, work func() error) error {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// claim reserves a run for one merge. It returns nil if another has part of it.
func claim(run []candidate) (claimed []*storedSegment) {
	for _, c := range run {
		if c.segment.claimed.Swap(true) {
			unclaim(claimed)
			return nil
		}
		claimed = append(claimed, c.segment)
	}
	return claimed
}

func unclaim(segments []*storedSegment) {
	for _, g := range segments {
		g.claimed.Store(false)
	}
}

// mergeNext merges the run that choose picks, if any, and reports whether it did.
func (s *Store) mergeNext(ctx context.Context, id catalog.ID, final bool, choose func(*tableState) []candidate) (bool, error) {
	v := s.Pin()
	var run []*storedSegment
	if t := v.table(id); t != nil && !s.follows {
		run = claim(choose(&t.tableState))
	}
	v.Release()
	if run == nil {
		return false, nil
	}
	defer unclaim(run)
	return true, s.mergeSegments(ctx, id, run, final)
}

func (s *Store) mergeSmall(ctx context.Context, id catalog.ID) error {
	s.compactor.small.Lock()
	defer s.compactor.small.Unlock()
	_, err := s.mergeNext(ctx, id, false, func(t *tableState) []candidate {
		return s.limits.crowdedRun(candidates(t, s.limits.smallBytes, quietGarbage), false)
	})
	return err
}

// tidy does the next large piece of work that a table needs, and reports whether there was one.
func (s *Store) tidy(ctx context.Context, id catalog.ID, quiet bool) (worked bool, err error) {
	age := lasting * s.limits.quietAfter
	if quiet {
		age = 0
	}
	err = takeTurn(ctx, s.compactor.turn, func() error {
		worked, err = s.mergeNext(ctx, id, quiet, func(t *tableState) []candidate { return s.limits.nextRun(t, quiet) })
		if worked || time.Since(s.compactor.indexFailed) < indexPause {
			return err
		}
		if worked, err = s.keepNextIndex(ctx, id, age); err != nil && ctx.Err() == nil {
			s.logger.Warn("an index was not stored, and will be built when it is needed", zap.Error(err))
			s.compactor.indexFailed = time.Now()
		}
		return nil
	})
	return worked, err
}

// keepNextIndex puts in Badger one key, or one btree of a refresh, that it lacks, of a segment of at least the given age.
func (s *Store) keepNextIndex(ctx context.Context, id catalog.ID, age time.Duration) (bool, error) {
	v := s.Pin()
	defer v.Release()
	snapshot := v.Table(id)
	if snapshot == nil || ctx.Err() != nil {
		return false, ctx.Err()
	}
	for _, p := range snapshot.parts {
		g := p.segment
		if !g.worthKeeping() || time.Since(g.born) < age {
			continue
		}
		for _, columns := range indexedColumns(snapshot.def, func(x catalog.Index) bool { return x.Owner != 0 }) {
			if x := g.index(snapshot.def, columns); !x.Kept() {
				return true, ioError(fault.Catch(x.Keep), "index "+snapshot.def.Name)
			}
		}
	}
	return false, nil
}

func anyIndex(catalog.Index) bool { return true }

// indexedColumns returns the columns of a table's key, and of its chosen btrees.
func indexedColumns(def *catalog.Table, chosen func(catalog.Index) bool) (indexes [][]catalog.ColumnID) {
	if len(def.Key) > 0 {
		indexes = append(indexes, def.Key)
	}
	for _, x := range def.Indexes {
		if x.Method == catalog.BTree && chosen(x) {
			indexes = append(indexes, x.Columns)
		}
	}
	return indexes
}

func (s *Store) runSmallMerges(ctx context.Context) {
	var seen *Version // not held: only its addresses are compared
	for {
		changed, v := s.Changed(), s.Pin()
		v.Release()
		var err error
		for _, t := range v.tables {
			if len(t.snapshot.parts) >= s.limits.fanIn && (seen == nil || seen.table(t.id()) != t) && err == nil {
				err = s.mergeSmall(ctx, t.id())
			}
		}
		seen = v
		if !s.rest(ctx, err, 0) {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

// watched is what upkeep or a builder remembers of a table.
type watched struct {
	table   *table
	written time.Time
	// tidy says that the table needs nothing until it changes.
	tidy bool
	// failed is when a builder last failed on the table.
	failed time.Time
}

// runUpkeep does the large merges and the indexing. When every table is tidy, it sleeps until a commit.
func (s *Store) runUpkeep(ctx context.Context) {
	s.sweepVault()
	for _, b := range s.builders {
		s.workers.Go(func() { b.run(ctx) })
	}
	tables := map[catalog.ID]*watched{}
	for {
		changed := s.Changed()
		s.watch(tables, func(*catalog.Table) bool { return true })
		var failure error
		next := time.Duration(math.MaxInt64)
		for id, w := range tables {
			if w.tidy {
				continue
			}
			left, ripening := s.limits.quietAfter-time.Since(w.written), s.limits.ripening(w.table)
			worked, err := s.tidy(ctx, id, left <= 0)
			switch {
			case err != nil:
				failure, next = err, 0
			case worked:
				next = 0
			case left > 0:
				next = min(next, left)
			case ripening > 0:
				next = min(next, ripening)
			default:
				w.tidy = true
			}
		}
		if !s.rest(ctx, failure, min(upkeepPause, next)) {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(next):
		}
	}
}

func (s *Store) watch(tables map[catalog.ID]*watched, wanted func(*catalog.Table) bool) {
	v := s.Pin()
	defer v.Release()
	for id := range tables {
		if t := v.table(id); t == nil || !wanted(t.snapshot.def) {
			delete(tables, id)
		}
	}
	for _, t := range v.tables {
		switch w := tables[t.id()]; {
		case w == nil:
			if wanted(t.snapshot.def) {
				tables[t.id()] = &watched{table: t, written: time.Now()}
			}
		case w.table.stamp() != t.stamp():
			w.table, w.written, w.tidy = t, time.Now(), false
		case w.table != t:
			w.table, w.tidy = t, false
		}
	}
}

// rest pauses a worker, for longer after a failure, and reports whether it should go on.
func (s *Store) rest(ctx context.Context, failure error, pause time.Duration) bool {
	if failure != nil && ctx.Err() == nil {
		s.logger.Error("compaction failed, and will be tried again", zap.Error(failure))
		pause = retryPause
	}
	if pause > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
	return ctx.Err() == nil
}

// sweepVault drops what a crash left behind of the indexes that are gone, or whose segments are.
func (s *Store) sweepVault() {
	if s.vault == nil {
		return
	}
	v, wanted := s.Pin(), map[uint64]bool{}
	defer v.Release()
	for _, t := range v.tables {
		t.eachPart(func(p part) { wanted[p.segment.Nonce()] = true })
	}
	attached := v.attachedNames()
	keep := func(nonce, shelf uint64) bool {
		return wanted[nonce] && (shelf == 0 || attached[attachedName{nonce, shelf}])
	}
	if err := s.vault.Sweep(keep); err != nil {
		s.logger.Warn("could not drop the indexes of removed segments", zap.Error(err))
	}
}
