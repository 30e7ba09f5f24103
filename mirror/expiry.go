package mirror

// Row ids are given out in ascending order, and survive updates and merges. So no row needs to carry the time of its
// insertion: the store remembers, at ever wider intervals, how far the ids had got by when. Every record of the log
// has the latest of these milestones, and a checkpoint has them all.

import (
	"cmp"
	"context"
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
	kept = append(kept, all[len(all)-1])
	l.milestones = kept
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

// Expired returns the positions of the rows of a table, in a committed version, that are past its time-to-live. It stops
// at the granule in which it has found enough. It reads a segment only when the oldest row last seen there is due.
func (v *Version) Expired(ctx context.Context, id catalog.ID, now time.Time, enough int) (positions []int64, err error) {
	s := v.Table(id)
	if s == nil || s.def.Storage.TimeToLive == 0 {
		return nil, nil
	}
	last := v.store.timeline.lastBefore(now.Add(-s.def.Storage.TimeToLive))
	for i := 0; i < len(s.parts) && len(positions) < enough && err == nil; i++ {
		if p := s.parts[i]; p.segment.oldest.Load() <= last {
			positions, err = p.appendExpired(ctx, positions, s.def, last, enough)
		}
	}
	return positions, err
}

// appendExpired appends the positions of the rows whose ids are at most last.
func (p part) appendExpired(ctx context.Context, positions []int64, def *catalog.Table, last int64, enough int) ([]int64, error) {
	var rows []uint32
	g, ids, oldest := p.segment, column.New(types.Int8.Type()), int64(math.MaxInt64)
	for granule := range g.Granules() {
		if len(positions) >= enough {
			return positions, nil
		}
		if p.live.LenIn(granule) == 0 {
			continue
		}
		if least := g.leastRowID(def, granule); least > last {
			oldest = min(oldest, least)
			continue
		}
		ids.Reset()
		rows = p.live.AppendIn(rows[:0], granule, uint32(granule*column.BatchRows))
		if err := g.Within(ctx).Gather(ids, def, catalog.RowID, rows); err != nil {
			return nil, err
		}
		for i, id := range column.Values[int64](ids) {
			if oldest = min(oldest, id); id <= last {
				positions = append(positions, positionOf(g.serial, rows[i]))
			}
		}
	}
	g.oldest.Store(oldest)
	return positions, nil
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
