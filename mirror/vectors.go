package mirror

// A vector index belongs to its table, not to a segment, so that it outlives merges. Each has one file.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/mirror/rowset"
)

// vectorKind returns the registry's entry for HGraph or IVFPQ.
func vectorKind(method catalog.IndexMethod) indexKind {
	return indexKind{
		check: func(def *catalog.Table, index catalog.Index) error {
			_, err := vector.Configure(def, index)
			return err
		},
		start: func(s *Store) indexer { return &vectorIndexer{store: s, method: method} },
	}
}

// vectorIndexer is the indexer of one method of vector index.
type vectorIndexer struct {
	store   *Store
	method  catalog.IndexMethod
	indexes sync.Map // vectorName to *vector.Index
}

type vectorName struct {
	table       catalog.ID
	fingerprint uint64
}

func vectorNameOf(def *catalog.Table, index catalog.Index) vectorName {
	return vectorName{def.ID, fingerprint(def, index)}
}

func (x *vectorIndexer) dir() string { return x.store.fs.PathJoin(x.store.dir, "vectors") }

func (x *vectorIndexer) file(name vectorName) string {
	return fmt.Sprintf("%d-%016x.%s", name.table, name.fingerprint, x.method)
}

// find returns an index that is being built or used, or nil.
func (x *vectorIndexer) find(name vectorName) *vector.Index {
	known, _ := x.indexes.Load(name)
	index, _ := known.(*vector.Index)
	return index
}

// empty returns an index that covers no rows.
func (x *vectorIndexer) empty(def *catalog.Table, index catalog.Index) (*vector.Index, error) {
	config, err := vector.Configure(def, index)
	if err != nil {
		return nil, err
	}
	s := x.store
	return vector.New(config, s.fs, s.fs.PathJoin(x.dir(), x.file(vectorNameOf(def, index))), s.memory), nil
}

// wanted returns the names of a version's indexes.
func (x *vectorIndexer) wanted(v *Version) (names []vectorName) {
	for _, t := range v.tables {
		for _, index := range t.snapshot.def.Indexes {
			if index.Method == x.method {
				names = append(names, vectorNameOf(t.snapshot.def, index))
			}
		}
	}
	return names
}

func (x *vectorIndexer) step(ctx context.Context, snapshot *Snapshot, index catalog.Index, urgency urgency) (worked bool, err error) {
	name := vectorNameOf(snapshot.def, index)
	built := x.find(name)
	if built == nil {
		latest := x.store.Pin()
		defer latest.Release()
		if !slices.Contains(x.wanted(latest), name) { // dropped since the snapshot, and perhaps swept
			return false, nil
		}
		if built, err = x.empty(snapshot.def, index); err != nil {
			return false, err
		}
		x.indexes.Store(name, built)
	}
	pace := [...]vector.Pace{whileBusy: vector.Busy, whenQuiet: vector.Quiet, toFinish: vector.Awaited}[urgency]
	worked, err = built.Step(ctx, snapshot.vectorTable(), pace)
	if errors.Is(err, vector.ErrDamaged) {
		x.store.logger.Warn("a vector index is being built again", zap.String("index", index.Name), zap.Error(err))
		return true, nil
	}
	if worked && urgency == toFinish { // this snapshot may be old, and a rebuild from it lack newer rows
		x.store.rouse(x.method)
	}
	return worked, err
}

func (x *vectorIndexer) progress(snapshot *Snapshot, index catalog.Index) IndexProgress {
	progress := IndexProgress{Rows: snapshot.Rows(), Segments: len(snapshot.parts)}
	built := x.find(vectorNameOf(snapshot.def, index))
	if built == nil {
		return progress
	}
	progress.Bytes = built.Bytes()
	for _, p := range snapshot.vectorTable().Parts {
		covered := built.Covered(p)
		if progress.BuiltRows += int64(covered); covered == p.Live.Len() {
			progress.BuiltSegments++
		}
	}
	return progress
}

func (x *vectorIndexer) sweep(v *Version) error {
	wanted := x.wanted(v)
	for name, index := range x.indexes.Range {
		if !slices.Contains(wanted, name.(vectorName)) {
			x.indexes.Delete(name)
			index.(*vector.Index).Drop()
		}
	}
	files, err := x.store.fs.List(x.dir())
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		used := slices.ContainsFunc(wanted, func(name vectorName) bool { return x.file(name) == file })
		if !used && strings.Contains(file, "."+string(x.method)) {
			err = errors.Join(err, x.store.fs.Remove(x.store.fs.PathJoin(x.dir(), file)))
		}
	}
	return err
}

func (x *vectorIndexer) close() error {
	for _, index := range x.indexes.Range {
		if err := index.(*vector.Index).Close(); err != nil {
			x.store.logger.Warn("a vector index was not saved, so its latest rows will be indexed again", zap.Error(err))
		}
	}
	return nil
}

func (g *storedSegment) vectorPart(live rowset.Set) vector.Part {
	return vector.Part{Segment: g.Segment, Serial: g.serial, Live: live, Visible: g.visible, Holders: &g.refs}
}

func (s *Snapshot) vectorTable() vector.Table {
	t := vector.Table{Def: s.def, Parts: make([]vector.Part, len(s.parts))}
	for i, p := range s.parts {
		t.Parts[i] = p.segment.vectorPart(p.live)
	}
	return t
}

// vectorIndex returns an index of a snapshot that has a part.
func (s *Snapshot) vectorIndex(index *catalog.Index) (*vector.Index, error) {
	x := s.parts[0].segment.store.indexer(index.Method).(*vectorIndexer)
	if built := x.find(vectorNameOf(s.def, *index)); built != nil {
		return built, nil
	}
	return x.empty(s.def, *index)
}

// Nearest returns the rows that are nearest to each query, by a vector index of the table.
func (s *Snapshot) Nearest(ctx context.Context, request scan.Neighbours) ([]scan.Hits, error) {
	if len(s.parts) == 0 {
		return make([]scan.Hits, len(request.Queries)), nil
	}
	index, err := s.vectorIndex(request.Index)
	if err != nil {
		return nil, err
	}
	return index.Nearest(ctx, s.vectorTable(), request)
}

// Unranked returns the rows that Nearest never does, and those that the index has yet to cover.
func (s *Snapshot) Unranked(index *catalog.Index) (*scan.Selection, error) {
	if len(s.parts) == 0 {
		return new(scan.Selection), nil
	}
	built, err := s.vectorIndex(index)
	if err != nil {
		return nil, err
	}
	return built.Unranked(s.vectorTable()), nil
}

// inheritVectors gives the rows of a merge's target the nodes that they had in its sources.
func (m *merge) inheritVectors(ctx context.Context, target *storedSegment) {
	for _, index := range m.def.Indexes {
		x, isVector := m.store.indexer(index.Method).(*vectorIndexer)
		if !isVector {
			continue
		}
		if built := x.find(vectorNameOf(m.def, index)); built != nil {
			sources := make([]vector.Source, len(m.sources))
			for i, source := range m.sources {
				sources[i] = vector.Source{Part: source.vectorPart(source.kept), Rows: source.rows}
			}
			if m.order != nil {
				m.completeVectors(ctx, index.Method, built, sources)
			}
			built.Inherit(target.vectorPart(target.visible), sources, m.order)
		}
	}
}

// completeVectors indexes the last few rows of a merge that sorts. An index covers a segment from its first row on, so
// one such row would leave all that come after it to be compared one by one, until the builder had passed over them.
func (m *merge) completeVectors(ctx context.Context, method catalog.IndexMethod, built *vector.Index, sources []vector.Source) {
	const fewShare = 8
	lacking := func() (rows int) {
		for _, source := range sources {
			rows += len(source.Rows) - built.Covered(source.Part)
		}
		return rows
	}
	if m.bytes <= m.store.limits.smallBytes || lacking() > m.rows/fewShare {
		return
	}
	b := m.store.builders[method]
	for more := true; more && lacking() > 0; {
		var err error
		more, err = b.step(ctx, m.snapshot, whenQuiet)
		b.report(ctx, err)
		more = more && err == nil
	}
}
