package mirror

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/rowset"
)

// A record is the difference between two versions, so commits, compactions and checkpoints have one form.
// A checkpoint is the difference from nothing. replay.go reads what this file writes.

// catalogChange is the part of a record that DDL makes.
type catalogChange struct {
	// Shared lacks Access if that has not changed.
	catalog.Shared
	Put     []*catalog.Table `json:"put,omitempty"`
	Dropped []catalog.ID     `json:"dropped,omitempty"`
}

// A snapshot is built by steps from a basis, which is an earlier snapshot.
const (
	stepEnd    = iota
	stepCopy   // a run of the basis's parts
	stepChange // a part of the basis, less and plus some rows
	stepKnown  // a segment that the log has named before, less some rows
	stepFile   // a new segment in a file, less some rows
	stepInline // a new segment with its data, less some rows
	stepCold   // a new segment in a tablespace, less some rows
)

// What a pin is built from.
const (
	pinUnchanged = iota
	pinFromPin   // the dependent's earlier pin
	pinFromTable // the table as this record leaves it
)

// encode returns the record that turns from, which is nil for a checkpoint, into to, and sets some marks.
func (s *Store) encode(from, to *Version, marks []mark) ([]byte, error) {
	// The milestones are taken first, so that none is beyond the record's last row id, from which a restart goes on.
	var milestones field.Writer
	s.timeline.note(milestone{lastRowID: s.lastRowID.Load(), step: stepOf(time.Now())})
	s.timeline.write(&milestones, from == nil)
	from = cmp.Or(from, &Version{catalog: catalog.Of(catalog.Shared{}, nil)})
	w := &field.Writer{Data: make([]byte, 0, 512)}
	for _, counter := range []uint64{to.number, s.lastID.Load(), s.lastRowID.Load(), s.lastSerial.Load()} {
		w.Uint(counter)
	}
	w.Data = append(w.Data, milestones.Data...)
	if w.Flag(from.catalog != to.catalog) {
		data, err := json.Marshal(diffCatalogs(from.catalog, to.catalog))
		if err != nil {
			return nil, err
		}
		w.Bytes(data)
	}
	for i, t := range to.tables {
		if !from.shares(i, t) {
			w.Int(int(t.id()))
			(&tableEncoder{w: w, old: from.state(t.id()), local: to.exported}).encode(t.tableState)
		}
	}
	for _, m := range marks {
		m.write(w)
	}
	return w.Data, nil
}

func diffCatalogs(from, to *catalog.Catalog) catalogChange {
	change := catalogChange{Shared: to.Shared()}
	if to.Access() == from.Access() {
		change.Access = nil
	}
	for _, t := range to.Tables() {
		if from.Table(t.ID) != t {
			change.Put = append(change.Put, t)
		}
	}
	for _, t := range from.Tables() {
		if to.Table(t.ID) == nil {
			change.Dropped = append(change.Dropped, t.ID)
		}
	}
	return change
}

type tableEncoder struct {
	w   *field.Writer
	old tableState
	// local says that cold segments are written as files of the data directory.
	local bool
	// named lists the segments that this record has introduced.
	named []uint64
}

func (e *tableEncoder) encode(t tableState) {
	w := e.w
	e.old.snapshot = cmp.Or(e.old.snapshot, &Snapshot{})
	if w.Flag(!slices.Equal(t.progress, e.old.progress)) {
		w.Bytes(t.progress)
	}
	e.snapshot(t.snapshot, e.old.snapshot)
	w.Int(len(t.pins))
	for _, p := range t.pins {
		w.Int(int(p.dependent))
		switch old := e.old.pinOf(p.dependent); {
		case old == p.snapshot:
			w.Int(pinUnchanged)
		case old != nil && old.stamp == p.snapshot.stamp:
			w.Int(pinFromPin)
			e.snapshot(p.snapshot, old)
		default:
			w.Int(pinFromTable)
			e.snapshot(p.snapshot, t.snapshot)
		}
	}
}

func (e *tableEncoder) snapshot(s, basis *Snapshot) {
	w, at := e.w, 0
	w.Uint(s.stamp)
	for parts := s.parts; len(parts) > 0; {
		p, n := parts[0], 0
		if at = findPart(basis.parts, p.segment.serial, at); at >= 0 {
			n = sharedRun(parts, basis.parts[at:])
		}
		switch {
		case n > 0:
			w.Int(stepCopy)
			w.Int(at)
			w.Int(n)
		case at >= 0:
			w.Int(stepChange)
			w.Int(at)
			basis.parts[at].live.Minus(p.live).Write(w)
			p.live.Minus(basis.parts[at].live).Write(w)
		default:
			e.segment(p.segment)
			rowset.First(p.segment.Rows()).Minus(p.live).Write(w)
		}
		parts, at = parts[max(n, 1):], at+n
	}
	w.Int(stepEnd)
}

func sharedRun(a, b []part) int {
	n := 0
	for n < min(len(a), len(b)) && a[n].segment == b[n].segment && a[n].live.Same(b[n].live) {
		n++
	}
	return n
}

func (e *tableEncoder) segment(g *storedSegment) {
	known := slices.Contains(e.named, g.serial)
	e.old.eachPart(func(p part) { known = known || p.segment == g })
	e.named = append(e.named, g.serial)
	switch {
	case known:
		e.w.Int(stepKnown)
		e.w.Uint(g.serial)
		return
	case g.inMemory():
		e.w.Int(stepInline)
		e.w.Uint(g.serial)
		g.WriteInline(e.w)
	case g.cold != nil && !e.local:
		e.w.Int(stepCold)
		e.w.Uint(g.serial)
		e.w.Int(g.Rows())
		g.Form().Write(e.w)
		g.cold.write(e.w)
	default:
		e.w.Int(stepFile)
		e.w.Uint(g.serial)
		e.w.Int(g.Rows())
		g.Form().Write(e.w)
	}
	g.arrangement.write(e.w)
}
