package mirror

import (
	"context"
	"errors"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/commitlog"
	"github.com/tarndb/tarn/mirror/rowset"
	"github.com/tarndb/tarn/mirror/segment"
)

// merge copies the rows of some segments into one. It keeps every row that the table or a pin of it has,
// and commits by moving them all over. Writers neither wait for it nor conflict with it: what they deleted
// meanwhile is simply not live in the copy.
type merge struct {
	store    *Store
	def      *catalog.Table
	snapshot *Snapshot
	sources  []mergeSource
	extent
	// final says that the table is quiet or being vacuumed, so that the result is likely to last.
	final bool
	// order is nil, or lists the rows of the sources, numbered one after another, as the result has them.
	order []uint32
}

type mergeSource struct {
	*storedSegment
	kept rowset.Set
	rows []uint32 // those of kept
}

// kept returns the rows of one of the table's parts that it or any pin has.
func (t *tableState) kept(at int) rowset.Set {
	p := t.snapshot.parts[at]
	for _, pinned := range t.pins {
		if i := findPart(pinned.snapshot.parts, p.segment.serial, at); i >= 0 {
			p.live = p.live.Union(pinned.snapshot.parts[i].live)
		}
	}
	return p.live
}

// mergeSegments merges those of the segments, which the caller has claimed, that the table still has.
func (s *Store) mergeSegments(ctx context.Context, id catalog.ID, segments []*storedSegment, final bool) error {
	v := s.Pin()
	defer v.Release()
	if t := v.table(id); t != nil {
		return fault.Catch(func() error { return s.planMerge(t.tableState, segments, final).run(ctx) })
	}
	return nil
}

func (s *Store) planMerge(t tableState, segments []*storedSegment, final bool) *merge {
	m := &merge{store: s, def: t.snapshot.def, snapshot: t.snapshot, final: final}
	for at, p := range t.snapshot.parts {
		if slices.Contains(segments, p.segment) {
			kept := t.kept(at)
			m.sources = append(m.sources, mergeSource{p.segment, kept, kept.Rows()})
			m.extent = m.plus(sizeOf(m.def, p.segment, kept.Len()))
		}
	}
	return m
}

func (m *merge) run(ctx context.Context) error {
	s := m.store
	if m.rows == 0 || m.rows > segment.MaxRows {
		return nil
	}
	s.memory.Charge(int64(m.held))
	defer s.memory.Release(int64(m.held))
	arranged, err := m.sort(ctx)
	if err != nil {
		return ioError(err, "compact "+m.def.Name)
	}
	serial := s.lastSerial.Add(1)
	data, err := m.copy(ctx, serial)
	if err != nil {
		return ioError(err, "compact "+m.def.Name)
	}
	target := s.newSegment(serial, data, rowset.First(m.rows))
	target.arrangement = arranged
	s.retain(target)
	defer s.release(target)
	if err := m.inheritIndexes(target); err != nil {
		return err
	}
	m.inheritAttached(ctx, target)
	m.inheritVectors(ctx, target)
	if err := s.depositAhead(ctx, target); err != nil {
		return err
	}
	moves := m.moves(target)
	return s.commit(ctx, func(head *Version) (*Version, error) { return m.install(head, moves), nil })
}

func (m *merge) makesFile() bool {
	return m.bytes > m.store.limits.inlineBytes || m.final && wantsFiles(m.def)
}

// sort finds the order that the table wants, unless the result stays in memory and is soon to be merged again.
func (m *merge) sort(ctx context.Context) (a arrangement, err error) {
	if !m.def.Storage.Ordered() || !m.final && !m.makesFile() {
		return a, nil
	}
	a, m.order, err = arrange(m.def, m.rows, func(id catalog.ColumnID) (*column.Vector, error) {
		v := column.New(m.def.Column(id).Type)
		return v, m.gather(ctx, v, id)
	})
	if slices.IsSorted(m.order) {
		m.order = nil
	}
	return a, err
}

func (m *merge) copy(ctx context.Context, serial uint64) (*segment.Segment, error) {
	ids, columnTypes := storedColumns(m.def), append(m.def.Types(), types.Int8.Type())
	if m.makesFile() {
		return m.copyToFile(ctx, serial, ids, columnTypes)
	}
	batch := column.NewBatch(columnTypes)
	batch.Rows = m.rows
	for i, id := range ids {
		if err := m.gather(ctx, batch.Columns[i], id); err != nil {
			return nil, err
		}
	}
	if m.order != nil {
		unsorted := batch
		batch = column.NewBatch(columnTypes)
		batch.AppendRows(unsorted, m.order)
	}
	return segment.InMemory(ids, batch), nil
}

func (m *merge) copyToFile(ctx context.Context, serial uint64, ids []catalog.ColumnID, columnTypes []types.Type) (*segment.Segment, error) {
	s, form := m.store, segment.FormOf(m.def)
	form.Hasty = !m.final && m.bytes < s.limits.settledBytes
	w, err := s.createSegment(serial, form, m.def, m.rows)
	if err != nil {
		return nil, err
	}
	v, sorted := &column.Vector{Data: make([]byte, 0, m.widest+m.widest/8)}, new(column.Vector)
	for i, id := range ids {
		err = fault.Catch(func() error {
			if err := m.gather(ctx, recycled(v, columnTypes[i]), id); err != nil {
				return err
			}
			if m.order == nil {
				return w.Add(id, v)
			}
			recycled(sorted, columnTypes[i]).AppendRows(v, m.order)
			return w.Add(id, sorted)
		})
		if err != nil {
			w.Abort()
			return nil, err
		}
	}
	data, makeDurable, err := w.Finish()
	if err != nil {
		return nil, err
	}
	if err := errors.Join(makeDurable(), commitlog.SyncDir(s.fs, s.segmentDir())); err != nil {
		return nil, errors.Join(err, data.Close(), s.fs.Remove(data.Path()))
	}
	return data, nil
}

// recycled empties a vector and gives it a type, keeping its memory.
func recycled(v *column.Vector, t types.Type) *column.Vector {
	*v = column.Vector{Type: t, Data: v.Data, Offsets: v.Offsets, Nulls: v.Nulls}
	v.Reset()
	return v
}

func (m *merge) gather(ctx context.Context, dst *column.Vector, id catalog.ColumnID) error {
	dst.Reserve(m.rows, 0)
	for _, source := range m.sources {
		if err := source.Within(ctx).Gather(dst, m.def, id, source.rows); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// inheritIndexes builds the indexes that were in use, so that no reader or writer has to.
func (m *merge) inheritIndexes(target *storedSegment) error {
	dropped := func(id catalog.ColumnID) bool { return id > 0 && m.def.Ordinal(id) < 0 }
	for _, source := range m.sources {
		for _, old := range source.knownIndexes() {
			if slices.ContainsFunc(old.Columns(), dropped) {
				continue
			}
			if err := target.index(m.def, old.Columns()).Inherit(old); err != nil {
				return err
			}
		}
	}
	return nil
}

// moves returns the way of each source's rows to the target.
func (m *merge) moves(target *storedSegment) []*move {
	var shuffle *rowset.Shuffle
	if m.order != nil {
		shuffle = rowset.NewShuffle(m.order)
	}
	moves, offset := make([]*move, len(m.sources)), 0
	for i, source := range m.sources {
		moves[i] = &move{Move: rowset.Move{Kept: source.kept, Offset: offset}.Shuffled(shuffle), target: target}
		offset += source.kept.Len()
	}
	return moves
}

func (m *merge) install(head *Version, moves []*move) *Version {
	state := head.state(m.def.ID)
	if state.snapshot == nil {
		return head
	}
	for i, source := range m.sources {
		source.moved.Store(moves[i])
	}
	destination := []part{{segment: moves[0].target}}
	state.snapshot = carry(state.snapshot, destination)
	state.pins = slices.Clone(state.pins)
	for i := range state.pins {
		state.pins[i].snapshot = carry(state.pins[i].snapshot, destination)
	}
	next := head.clone()
	next.put(state)
	return next
}
