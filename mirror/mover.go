package mirror

// Each tablespace has a mover: a goroutine that makes every request but those of queries, so that a tablespace that is
// slow or away holds up nothing else. It uploads the segments of the tablespace's tables once local merges are done with
// them, brings back those of tables that have left, and merges cold segments, which no other merge touches.
//
// A merge of cold segments costs a download and an upload. So it waits until half a segment's rows are dead, or until
// a run of small segments would grow several times, and a local segment is never merged into a cold one.

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
)

const (
	coldGarbage = 0.5
	// A small segment of a table that is being written stays local for this many times limits.quietAfter.
	lingering = 200
)

// job is a piece of a mover's work on some segments of one table.
type job struct {
	segments []candidate
	do       func(ctx context.Context, k *keeping, g *storedSegment) error // nil for a merge
}

// nextJob returns the work that a table needs of the tablespace. If there is none, it returns how long until there may be
// some without a commit. The table has been quiet for the given time; with haste nothing waits for its time.
func (t *tablespace) nextJob(cat *catalog.Catalog, state *tableState, quiet time.Duration, haste bool) (next *job, wait time.Duration) {
	l, def, writable, tenant := &t.store.limits, state.snapshot.def, t.writable(), t.tenant()
	home, _ := cat.Tablespace(def.Storage.Tablespace)
	wanted := home.ID == t.id
	var (
		cold   []candidate
		wish   = wishOf(def)
		kept   = sync.OnceValue(func() *keeping { return keepingOf(cat, def) })
		choose = func(j *job) { next = cmp.Or(next, j) }
	)
	wait = math.MaxInt64
	for i, p := range state.snapshot.parts {
		g, inside := p.segment, p.segment.cold != nil && p.segment.cold.space == t
		if cold = append(cold, candidate{}); !inside && (!wanted || !writable || g.cold != nil || g.inMemory() && !haste || g.Damaged()) {
			continue
		}
		c := candidate{extent: sizeOf(def, g, p.live.Len()), segment: g, eligible: true, misfit: !g.fits(wish)}
		if c.garbage() >= quietGarbage {
			c.extent = sizeOf(def, g, state.kept(i).Len())
		}
		one, left := []candidate{c}, time.Until(time.Unix(0, g.shunned.Load()))
		if !inside {
			left = max(left, l.untilSettled(c, quiet))
		}
		switch {
		case g.claimed.Load():
			wait = min(wait, l.quietAfter)
		case left > 0 && !haste:
			wait = min(wait, left)
		case inside && !g.complete(kept()): // This comes first, since reads may be failing for want of it.
			return &job{one, t.mend}, 0
		case !inside && (c.misfit || g.Form().Hasty || g.inMemory()):
			choose(&job{segments: one})
		case !inside:
			choose(&job{one, t.upload})
		case !wanted || writable && !tenant.owns(g.cold.name):
			choose(&job{one, t.download})
		case !writable || g.Damaged():
		case c.misfit || c.garbage() >= coldGarbage || haste && c.garbage() >= quietGarbage:
			choose(&job{segments: one})
		default:
			cold[i] = c
		}
	}
	if run := l.crowdedRun(cold, false); run != nil {
		choose(&job{segments: run})
	}
	if next != nil {
		return next, 0
	}
	return nil, wait
}

// untilSettled returns how long a local segment should wait for the merges that are cheap while it is here.
func (l *limits) untilSettled(c candidate, quiet time.Duration) time.Duration {
	age := time.Since(c.segment.born)
	if c.bytes >= l.settledBytes && c.garbage() < quietGarbage {
		return l.quietAfter - age
	}
	return min(lasting*l.quietAfter-quiet, lingering*l.quietAfter-age)
}

// advance does a table's next job. It returns 0 if there was one, or else how long the table may be left alone.
func (t *tablespace) advance(ctx context.Context, id catalog.ID, quiet time.Duration, haste bool) (wait time.Duration, err error) {
	s := t.store
	err = takeTurn(ctx, t.turn, func() error {
		v := s.Pin()
		defer v.Release()
		s.noteTablespaces(v)
		var next *job
		if wait = math.MaxInt64; v.table(id) != nil {
			next, wait = t.nextJob(v.catalog, &v.table(id).tableState, quiet, haste)
		}
		if next == nil {
			return nil
		}
		run, def := claim(next.segments), v.Table(id).def
		if run == nil {
			return nil
		}
		defer unclaim(run)
		// A merge may have taken the segments, and let go of them, since the version was pinned.
		if s.lacksAny(id, run) {
			return nil
		}
		err := fault.Catch(func() error {
			if next.do == nil {
				return s.mergeSegments(ctx, id, run, true)
			}
			return next.do(ctx, keepingOf(v.catalog, def), run[0])
		})
		// A segment that fails for a reason of its own must not keep the others waiting.
		for i := 0; i < len(run) && sqlerr.Is(err, sqlerr.DataCorrupted); i++ {
			run[i].shunned.Store(time.Now().Add(lasting * s.limits.quietAfter).UnixNano())
		}
		return ioError(err, "move a segment of "+def.Name)
	})
	return wait, err
}

func (s *Store) lacksAny(id catalog.ID, segments []*storedSegment) bool {
	v := s.Pin()
	defer v.Release()
	return slices.ContainsFunc(segments, func(g *storedSegment) bool { return v.table(id) == nil || findPart(v.Table(id).parts, g.serial, 0) < 0 })
}

// place returns when each file of a table is where the table wants it.
func (s *Store) place(ctx context.Context, id catalog.ID) error {
	v := s.Pin()
	s.noteTablespaces(v)
	v.Release()
	for worked := true; worked; {
		worked = false
		for _, t := range s.tablespaces.all() {
			wait, err := t.advance(ctx, id, 0, true)
			if err != nil {
				return sqlerr.Prefix(err, "%s", t.origin.Name())
			}
			worked = worked || wait == 0
		}
	}
	return nil
}

// runMovers keeps the handles up to date with the catalog, and starts a mover for each.
func (s *Store) runMovers(ctx context.Context) {
	var seen *catalog.Catalog
	started := map[*tablespace]bool{}
	for {
		changed, v := s.Changed(), s.Pin()
		if v.catalog != seen && v.committed {
			seen = v.catalog
			s.noteTablespaces(v)
			running := map[*tablespace]bool{}
			for _, t := range s.tablespaces.all() {
				if running[t] = true; !started[t] && !s.follows && !s.limits.manual {
					s.workers.Go(func() { t.run(ctx) })
				}
			}
			started = running
		}
		v.Release()
		if !s.rest(ctx, nil, upkeepPause) {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

// run is the mover. It ends with the store, or when the tablespace has been dropped and emptied.
func (t *tablespace) run(ctx context.Context) {
	s, tables, sweeper := t.store, map[catalog.ID]*watched{}, sweeper{tablespace: t}
	var seen standing
	for ctx.Err() == nil {
		changed := s.Changed()
		s.watch(tables, func(*catalog.Table) bool { return true })
		if now := t.standing(); now != seen {
			seen = now
			for _, w := range tables {
				w.tidy = false
			}
		}
		next, err := sweeper.step(ctx)
		if errors.Is(err, errVacated) {
			s.tablespaces.forget(t.id)
			return
		}
		for id, w := range tables {
			// While requests fail, only the sweeper's are made, so that no segment is kept from its merges.
			if t.origin.Health().Failure != nil && t.writable() && err != nil {
				break
			}
			if !w.tidy {
				wait, failure := t.advance(ctx, id, time.Since(w.written), false)
				next, err, w.tidy = min(next, wait), cmp.Or(err, failure), wait == math.MaxInt64 && failure == nil
			}
		}
		if t.report(ctx, err); err != nil {
			next = min(retryPause, s.limits.quietAfter)
		}
		if pause := min(next, 5*upkeepPause); err != nil {
			s.rest(ctx, nil, next)
		} else if s.rest(ctx, nil, pause) {
			select {
			case <-ctx.Done():
			case <-changed:
			case <-t.wake:
			case <-time.After(next - pause):
			}
		}
	}
}

// standing changes when a table that has not may need work all the same. With the tenancy it does so now and then, which
// is when damage that a read has found is mended.
type standing struct {
	tenancy
	catalog *catalog.Catalog
}

func (t *tablespace) standing() standing {
	v := t.store.Pin()
	defer v.Release()
	return standing{t.tenant(), v.catalog}
}

// report keeps the outcome of a step, and logs the start and the end of a run of failures.
func (t *tablespace) report(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch name := zap.String("tablespace", t.def.Name); {
	case err != nil && t.failure == nil:
		t.store.logger.Warn("a tablespace's work is put off, and will be tried again", name, zap.Error(err))
	case err == nil && t.failure != nil:
		t.store.logger.Info("a tablespace's work goes on", name)
	}
	t.failure = err
}
