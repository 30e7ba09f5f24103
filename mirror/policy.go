package mirror

import (
	"math"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
)

// Compaction merges neighbouring segments, so rows stay in the order in which they were written unless their table wants
// another. It has three reasons. Many segments slow every look-up, so a run of them is merged if the result is several times
// its largest member, which bounds how often a row is copied. Deleted rows waste disk and scans, so a segment
// with many is rewritten: late in a burst of writes, since more will die, sooner when they go on, and early once the table is quiet.
// A segment that does not fit its table is rewritten once the table is quiet, or the segment is no longer young.
const (
	// growth is the least ratio of a merged run to its largest member. No member counts as less than tinyBytes.
	growth    = 4
	tinyBytes = 4 << 10
	// crowd is the number of segments past which an indexed table merges even settled ones.
	crowd = 48

	burstGarbage = 0.75
	busyGarbage  = 0.4
	quietGarbage = 0.25
	// skipsPerRow is how many deleted rows searches pass over, for each row, before a rewrite is cheaper.
	skipsPerRow = 32
)

// extent is the size of a merge, or of one segment's share in it.
type extent struct {
	rows, bytes, widest int
	// held is the memory that the merge needs.
	held int
}

func sizeOf(def *catalog.Table, g *storedSegment, kept int) extent {
	total, widest := g.Size()
	e := extent{rows: kept, bytes: total * kept / g.Rows(), widest: max(widest*kept/g.Rows(), 8*kept)}
	if e.held = e.widest; def.Storage.Model == catalog.RowWise {
		e.held = max(e.held, e.bytes)
	}
	if def.Storage.Ordered() {
		e.held += max(e.widest, sortBytesPerRow*kept)
	}
	return e
}

func (e extent) plus(o extent) extent {
	return extent{e.rows + o.rows, e.bytes + o.bytes, e.widest + o.widest, e.held + o.held}
}

func (l *limits) admits(e extent) bool {
	return e.rows <= l.mergeRows && e.bytes <= l.mergeBytes && e.held <= l.columnBytes
}

// candidate is a part of a table as compaction sees it. One that is not eligible ends any run.
type candidate struct {
	extent
	segment  *storedSegment
	eligible bool
	// misfit says that the segment is not as its table wants it.
	misfit bool
}

// candidates describes the parts of a table. Those of more than most bytes are not eligible. Counting the rows
// that only pins have is costly, and is spared where a part's share of deleted rows is below slight.
func candidates(t *tableState, most int, slight float64) []candidate {
	def, all := t.snapshot.def, make([]candidate, len(t.snapshot.parts))
	wanted := wishOf(def)
	for i, p := range t.snapshot.parts {
		g := p.segment
		if total, _ := g.Size(); total <= most && !g.claimed.Load() && !g.Damaged() && g.cold == nil {
			all[i] = candidate{extent: sizeOf(def, g, p.live.Len()), segment: g, eligible: true, misfit: !g.fits(wanted)}
			if all[i].garbage() >= slight || all[i].wasteful(slight) {
				all[i].extent = sizeOf(def, g, t.kept(i).Len())
			}
		}
	}
	return all
}

// garbage returns the share of the segment's rows that a merge would drop.
func (c candidate) garbage() float64 { return 1 - float64(c.rows)/float64(c.segment.Rows()) }

func (c candidate) wasteful(threshold float64) bool {
	if !c.eligible || c.rows == c.segment.Rows() {
		return false
	}
	var skipped int64
	for _, x := range c.segment.knownIndexes() {
		skipped += x.Skipped()
	}
	return skipped > skipsPerRow*int64(c.rows)+tinyBytes || c.garbage() >= threshold && !c.segment.inMemory()
}

// crowdedRun returns the oldest run that is worth merging for the number of its segments.
func (l *limits) crowdedRun(all []candidate, indexed bool) []candidate {
	crowded := indexed && len(all) > crowd
	for lo := range all {
		var (
			sum                   extent
			weight, largest, best int
		)
		for hi := lo; hi < len(all) && all[hi].eligible && (crowded || all[hi].bytes < l.settledBytes); hi++ {
			if sum = sum.plus(all[hi].extent); !l.admits(sum) {
				break
			}
			weight, largest = weight+max(all[hi].bytes, tinyBytes), max(largest, all[hi].bytes, tinyBytes)
			full := hi+1 < len(all) && !l.admits(sum.plus(all[hi+1].extent))
			if hi+1-lo >= l.fanIn && weight >= min(growth, l.fanIn)*largest || full && 2*weight >= 3*largest {
				best = hi + 1
			}
		}
		if best > 0 {
			return all[lo:best]
		}
	}
	return nil
}

// dueRun returns the oldest segment that is due to be rewritten, with the neighbours that add little to the cost.
func (l *limits) dueRun(all []candidate, due func(candidate) bool) []candidate {
	for at, c := range all {
		if !c.eligible || !due(c) {
			continue
		}
		lo, hi, sum := at, at+1, c.extent
		joins := func(n candidate) bool {
			return n.eligible && l.admits(sum.plus(n.extent)) && (due(n) || n.bytes <= c.bytes/2 || c.misfit && n.bytes <= l.smallBytes)
		}
		for ; lo > 0 && joins(all[lo-1]); lo-- {
			sum = sum.plus(all[lo-1].extent)
		}
		for ; hi < len(all) && joins(all[hi]); hi++ {
			sum = sum.plus(all[hi].extent)
		}
		return all[lo:hi]
	}
	return nil
}

// inlineRun returns a run of segments in memory that together are large enough for a file.
func (l *limits) inlineRun(all []candidate) []candidate {
	for lo, hi := 0, 0; lo < len(all); lo, hi = hi+1, hi+1 {
		var sum extent
		for ; hi < len(all) && all[hi].eligible && all[hi].segment.inMemory(); hi++ {
			sum = sum.plus(all[hi].extent)
		}
		if sum.bytes > l.inlineBytes {
			return all[lo:hi]
		}
	}
	return nil
}

// nextRun returns the most useful merge for a table, or nil.
func (l *limits) nextRun(t *tableState, quiet bool) []candidate {
	all := candidates(t, math.MaxInt, quietGarbage)
	if run := l.crowdedRun(all, len(indexedColumns(t.snapshot.def, anyIndex)) > 0); run != nil {
		return run
	}
	if !quiet {
		return l.dueRun(all, func(c candidate) bool {
			return c.wasteful(burstGarbage) || !c.segment.young() && (c.wasteful(busyGarbage) || c.misfit && !c.segment.inMemory())
		})
	}
	if run := l.inlineRun(all); run != nil {
		return run
	}
	return l.dueRun(all, func(c candidate) bool {
		return c.wasteful(quietGarbage) || c.misfit || c.segment.Form().Hasty && !c.segment.young()
	})
}

// ripening returns how long it is until a hastily written segment of a quiet table is due, or 0 if none is going to be.
func (l *limits) ripening(t *table) time.Duration {
	for _, p := range t.snapshot.parts {
		if left := lasting*l.quietAfter - time.Since(p.segment.born); left > 0 && p.segment.Form().Hasty {
			return left
		}
	}
	return 0
}

// vacuumRuns returns the merges that leave a table with no garbage, and with few segments that all fit it.
func (l *limits) vacuumRuns(all []candidate) (runs [][]candidate) {
	due := func(c candidate) bool { return c.garbage() > 0 || c.misfit || c.segment.Form().Hasty }
	wanted := func(c candidate) bool { return c.eligible && (c.bytes < l.settledBytes || due(c)) }
	for lo, hi := 0, 0; lo < len(all); lo = hi {
		if hi++; !wanted(all[lo]) {
			continue
		}
		for sum := all[lo].extent; hi < len(all) && wanted(all[hi]) && l.admits(sum.plus(all[hi].extent)); hi++ {
			sum = sum.plus(all[hi].extent)
		}
		if hi-lo > 1 || due(all[lo]) {
			runs = append(runs, all[lo:hi])
		}
	}
	return runs
}
