package mirror

// Row ids are given out in ascending order, and survive updates and merges. So no row needs to carry the time of its
// insertion: the store remembers, at ever wider intervals, how far the ids had got by when. Every record of the log
// has the latest of these milestones, and a checkpoint has them all.

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/field"
)

const (
	// milestoneStep is the least time between two milestones.
	milestoneStep = 250 * time.Millisecond
	// A row is taken to be younger than it is by at most a step, or one part in agePrecision of its age.
	agePrecision = 64
	// thinningLength is the number of milestones from which those that are not needed are dropped.
	thinningLength = 4096
)

// milestone says that the row ids up to one had all been given out by a time, which is counted in steps of Unix time.
type milestone struct{ step, lastRowID uint64 }

// timeline is the store's milestones, ascending in both fields.
type timeline struct {
	mu         sync.Mutex
	milestones []milestone
}

func stepOf(t time.Time) uint64 { return uint64(max(t.UnixMilli(), 0) / milestoneStep.Milliseconds()) }

// note records that the ids up to one had been given out before the end of a step.
func (l *timeline) note(m milestone) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var last milestone
	if len(l.milestones) > 0 {
		last = l.milestones[len(l.milestones)-1]
	}
	switch {
	case m.lastRowID <= last.lastRowID:
	case m.step <= last.step && last.lastRowID > 0:
		l.milestones[len(l.milestones)-1].lastRowID = m.lastRowID
	default:
		if l.milestones = append(l.milestones, m); len(l.milestones) > thinningLength {
			l.thinLocked()
		}
	}
}

// thinLocked drops the milestones whose rows may as well count from the next.
func (l *timeline) thinLocked() {
	all := l.milestones
	kept, now := all[:1], all[len(all)-1].step
	for i := 1; i < len(all)-1; i++ {
		if next := all[i+1].step; next-kept[len(kept)-1].step > (now-next)/agePrecision {
			kept = append(kept, all[i])
		}
	}
	l.milestones = append(kept, all[len(all)-1])
}

// lastBefore returns the greatest row id that is known to have been given out before a time, or 0.
func (l *timeline) lastBefore(t time.Time) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	after, _ := slices.BinarySearchFunc(l.milestones, stepOf(t), func(m milestone, step uint64) int { return cmp.Compare(m.step, step) })
	if after == 0 {
		return 0
	}
	return int64(l.milestones[after-1].lastRowID)
}

// write stores every milestone, or only the latest.
func (l *timeline) write(w *field.Writer, all bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	written, previous := l.milestones, milestone{}
	if !all {
		written = written[max(len(written)-1, 0):]
	}
	w.Int(len(written))
	for _, m := range written {
		w.Uint(m.step - previous.step)
		w.Uint(m.lastRowID - previous.lastRowID)
		previous = m
	}
}

func (l *timeline) read(r *field.Reader) {
	var m milestone
	for range r.Count() {
		m.step += r.Uint()
		m.lastRowID += r.Uint()
		l.note(m)
	}
}

// lastExpired returns the greatest id that a row of the table can have and be past its time-to-live, or 0.
func (s *Store) lastExpired(def *catalog.Table, now time.Time) int64 {
	if def.Storage.TimeToLive == 0 {
		return 0
	}
	return s.timeline.lastBefore(now.Add(-def.Storage.TimeToLive))
}

// HasExpired reports whether a table of a pinned version has rows that are past its time-to-live. It reads a segment
// only when the oldest row that was last seen there is due.
func (v *Version) HasExpired(id catalog.ID, now time.Time) (bool, error) {
	s := v.Table(id)
	if s == nil {
		return false, nil
	}
	last := v.store.lastExpired(s.def, now)
	for _, p := range s.parts {
		oldest, err := p.expired(s.def, last, func(uint32) {})
		if err != nil {
			return false, err
		}
		if p.segment.oldest.Store(oldest); oldest <= last {
			return true, nil
		}
	}
	return false, nil
}

// Expire deletes rows of a table that are past its time-to-live, a segment at a time, until it has deleted enough.
func (t *Txn) Expire(id catalog.ID, now time.Time, enough int) error {
	return t.edit(id, func(d *draft) error {
		last := t.store.lastExpired(d.def, now)
		for i := 0; i < len(d.parts) && enough > 0; i++ {
			p := &d.parts[i]
			_, err := p.expired(d.def, last, func(row uint32) {
				d.noteChange(p.live.Remove(row, d.owner))
				enough--
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// expired visits the live rows whose ids are at most last. It returns an id that no live row was below.
func (p *part) expired(def *catalog.Table, last int64, visit func(row uint32)) (oldest int64, _ error) {
	g := p.segment
	if oldest = max(g.oldest.Load(), 1); oldest > last {
		return oldest, nil
	}
	var rows []uint32
	oldest = math.MaxInt64
	ids := column.New(types.Int8.Type())
	for granule := range g.Granules() {
		if p.live.LenIn(granule) == 0 {
			continue
		}
		if least := g.leastRowID(def, granule); least > last {
			oldest = min(oldest, least)
			continue
		}
		ids.Reset()
		rows = p.live.AppendIn(rows[:0], granule, uint32(granule*column.BatchRows))
		if err := g.Gather(ids, def, catalog.RowID, rows); err != nil {
			return 0, err
		}
		for i, id := range column.Values[int64](ids) {
			if oldest = min(oldest, id); id <= last {
				visit(rows[i])
			}
		}
	}
	return oldest, nil
}

// leastRowID returns an id that no row of a granule is below.
func (g *storedSegment) leastRowID(def *catalog.Table, granule int) int64 {
	if first, countsUp := g.FirstRowID(); countsUp {
		return first + int64(granule*column.BatchRows)
	}
	if summary := g.Summary(def, catalog.RowID); summary != nil {
		return column.Values[int64](summary.Min)[granule]
	}
	return 0
}
