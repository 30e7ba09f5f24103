package mirror

import (
	"slices"
	"weak"

	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/rowset"
)

// Changes is the difference between two snapshots:
//
//	later = Previous - Removed + Added
//
// An updated row is in both Removed and Added, under one row id. A row that came and went is in neither.
type Changes struct{ Previous, Added, Removed scan.Table }

// Diff returns the changes from a snapshot of a table to a later one, while both are pinned. Rows that
// compaction only moved are no change.
func Diff(from, to *Snapshot) (*Changes, error) {
	if from == nil || to == nil || from.def.ID != to.def.ID {
		return nil, sqlerr.New(sqlerr.InternalError, "changes were asked between snapshots that are not of one table")
	}
	d := to.latest.Load()
	if d == nil || d.from.Value() != from {
		d = &difference{from: weak.Make(from)}
		d.added, d.removed = diff(from, to)
		to.latest.Store(d)
	}
	return &Changes{Previous: from.under(to.def), Added: d.added, Removed: d.removed}, nil
}

// difference is a result of diff. It does not hold the earlier snapshot, which would hold all those before.
type difference struct {
	from           weak.Pointer[Snapshot]
	added, removed *Snapshot
}

func diff(from, to *Snapshot) (added, removed *Snapshot) {
	added, removed = &Snapshot{def: to.def}, &Snapshot{def: to.def}
	if from.stamp == to.stamp {
		return added, removed
	}
	rest := slices.Clone(to.parts)
	for i, p := range from.parts {
		if at, way := trace(p.segment, to.parts, i); at >= 0 {
			image := way.forward(p.live)
			gone := image.Minus(to.parts[at].live)
			if rest[at].live.Len() == image.Len()-gone.Len() {
				rest[at].live = rowset.Set{}
			} else {
				rest[at].live = rest[at].live.Minus(image)
			}
			p.live = way.dropped(p.live, image).Union(way.back(gone))
		}
		removed.parts = appendPart(removed.parts, p)
	}
	for _, p := range rest {
		added.parts = appendPart(added.parts, p)
	}
	return added, removed
}

// move records where compaction copied the rows of a segment.
type move struct {
	rowset.Move
	target *storedSegment
}

// route is the moves that took rows from one segment to another. It is empty if they are the same.
type route []*move

// trace finds the part that a segment is, or that compactions have turned it into. It returns -1 if there
// is none.
func trace(from *storedSegment, parts []part, hint int) (at int, way route) {
	for {
		if at = findPart(parts, from.serial, hint); at >= 0 {
			return at, way
		}
		m := from.moved.Load()
		if m == nil {
			return -1, nil
		}
		from, way = m.target, append(way, m)
	}
}

func (r route) forward(rows rowset.Set) rowset.Set {
	for _, m := range r {
		rows = m.Forward(rows)
	}
	return rows
}

func (r route) back(rows rowset.Set) rowset.Set {
	for _, m := range slices.Backward(r) {
		rows = m.Back(rows)
	}
	return rows
}

// dropped returns those of the rows, whose image is given, that did not make it all the way.
func (r route) dropped(rows, image rowset.Set) rowset.Set {
	if rows.Len() == image.Len() {
		return rowset.Set{}
	}
	return rows.Minus(r.back(image))
}

// carry returns the same rows as s has, in the segments of destinations wherever compaction took them there.
func carry(s *Snapshot, destinations []part) *Snapshot {
	parts, carried := make([]part, 0, len(s.parts)), false
	for i, p := range s.parts {
		if at, way := trace(p.segment, destinations, i); len(way) > 0 {
			target, image := destinations[at].segment, way.forward(p.live)
			if j := findPart(parts, target.serial, len(parts)-1); j >= 0 {
				parts[j].live = parts[j].live.Union(image)
			} else {
				parts = appendPart(parts, part{target, image})
			}
			p.live, carried = way.dropped(p.live, image), true
		}
		parts = appendPart(parts, p)
	}
	if !carried {
		return s
	}
	return &Snapshot{def: s.def, parts: parts, stamp: s.stamp}
}
