package mirror

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror/field"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// replayer applies records. It opens no file, since a later record may have had it removed.
type replayer struct {
	store    *Store
	version  *Version // nil before the checkpoint
	segments map[uint64]*storedSegment
	// rows has the size of each segment, open or not, and forms the form of each file.
	rows  map[uint64]int
	forms map[uint64]segment.Form
	r     *field.Reader
	// live says that the first version is one in use, whose segments the replayer has not met.
	live bool
}

func (s *Store) newReplayer() *replayer {
	return &replayer{store: s, segments: map[uint64]*storedSegment{}, rows: map[uint64]int{}, forms: map[uint64]segment.Form{}}
}

func (p *replayer) apply(record []byte) error {
	s, r := p.store, field.NewReader(record)
	p.r = r
	number := r.Uint()
	if p.version == nil {
		p.version = &Version{store: s, catalog: catalog.Of(catalog.Shared{}, nil)}
	} else if number != p.version.number+1 {
		return fmt.Errorf("commit %d follows commit %d", number, p.version.number)
	}
	p.version.number = number
	s.lastID.Store(r.Uint())
	s.lastRowID.Store(r.Uint())
	s.lastSerial.Store(r.Uint())
	s.timeline.read(r)
	if r.Flag() {
		var change catalogChange
		if err := json.Unmarshal(r.Bytes(), &change); err != nil {
			return fmt.Errorf("commit %d: %w", number, err)
		}
		p.version = p.version.withCatalog(change.apply(p.version.catalog))
	}
	for r.More() {
		if id := catalog.ID(r.Int(math.MaxUint32)); id == markTag {
			s.counters.note(readMark(r))
		} else if state := p.version.state(id); r.Check(state.snapshot != nil) {
			p.version.put(p.table(state))
		}
	}
	if err := r.Err(); err != nil {
		return fmt.Errorf("commit %d: %w", number, err)
	}
	return nil
}

func (c catalogChange) apply(to *catalog.Catalog) *catalog.Catalog {
	gone := map[catalog.ID]bool{}
	for _, id := range c.Dropped {
		gone[id] = true
	}
	for _, t := range c.Put {
		gone[t.ID] = true
	}
	kept := slices.DeleteFunc(slices.Clone(to.Tables()), func(t *catalog.Table) bool { return gone[t.ID] })
	c.Access = cmp.Or(c.Access, to.Access())
	return catalog.Of(c.Shared, append(kept, c.Put...))
}

func (p *replayer) table(old tableState) tableState {
	r, t := p.r, tableState{progress: old.progress}
	if p.live {
		p.know(old)
	}
	if r.Flag() {
		t.progress = append([]byte(nil), r.Bytes()...)
	}
	t.snapshot = p.snapshot(old.snapshot)
	for range r.Count() {
		dependent, from := catalog.ID(r.Int(math.MaxUint32)), r.Int(pinFromTable)
		pinned := old.pinOf(dependent)
		if from == pinFromTable {
			pinned = t.snapshot
		}
		if !r.Check(pinned != nil) {
			break
		}
		if from != pinUnchanged {
			pinned = p.snapshot(pinned)
		}
		t.pins = append(t.pins, pin{dependent, pinned})
	}
	return t
}

func (p *replayer) snapshot(basis *Snapshot) *Snapshot {
	r := p.r
	s := &Snapshot{def: basis.def, stamp: r.Uint(), parts: make([]part, 0, len(basis.parts)+1)}
	for {
		switch step := r.Int(stepCold); step {
		case stepEnd:
			return s
		case stepCopy:
			at := r.Int(len(basis.parts))
			s.parts = append(s.parts, basis.parts[at:at+r.Int(len(basis.parts)-at)]...)
		case stepChange:
			if at := r.Int(len(basis.parts) - 1); r.Err() == nil {
				changed := basis.parts[at]
				rows := p.rows[changed.segment.serial]
				changed.live = changed.live.Minus(rowset.Read(r, rows)).Union(rowset.Read(r, rows))
				s.parts = append(s.parts, changed)
			}
		default:
			if g := p.segment(step); r.Check(g != nil) {
				rows := p.rows[g.serial]
				s.parts = append(s.parts, part{g, rowset.First(rows).Minus(rowset.Read(r, rows))})
			}
		}
	}
}

func (p *replayer) segment(step int) *storedSegment {
	serial := p.r.Uint()
	switch step {
	case stepFile, stepCold:
		p.segments[serial], p.rows[serial] = p.store.newSegment(serial, nil, rowset.Set{}), p.r.Int(segment.MaxRows)
		if p.forms[serial] = segment.ReadForm(p.r); step == stepCold {
			p.segments[serial].cold = readColdFile(p.r)
		}
	case stepInline:
		data := segment.ReadInline(p.r)
		p.segments[serial], p.rows[serial] = p.store.newSegment(serial, data, rowset.Set{}), data.Rows()
	}
	if step != stepKnown {
		p.segments[serial].arrangement = readArrangement(p.r, p.rows[serial])
	}
	return p.segments[serial]
}
