package mirror

// A full-text index is attached to each segment, and kept in a sidecar if the segment has a file. A search that comes
// to a segment before the builder does builds its index itself, for all later searches. A search that no index serves
// tokenizes the column, into indexes of its own terms that last as long as it does.

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	fulltext "github.com/tarndb/tarn/mirror/index/text"
	"github.com/tarndb/tarn/mirror/rowset"
)

var fulltextSegments = segmentKind{
	method: catalog.Fulltext, eager: true,
	open: func(site indexSite) segmentIndex { return &textIndex{indexSite: site, turn: make(chan struct{}, 1)} },
}

func checkFulltext(def *catalog.Table, index catalog.Index) error {
	if index.Class != "" {
		return sqlerr.New(sqlerr.UndefinedObject, "operator class %q does not exist for access method %q", index.Class, index.Using())
	}
	if err := checkIndexOptions(index, fulltext.OptionNames...); err != nil {
		return err
	}
	if _, err := fulltext.ColumnOf(def, index); err != nil {
		return err
	}
	for _, other := range def.IndexesOn(index.Columns[0], catalog.Fulltext) {
		if other.Name != index.Name {
			return sqlerr.New(sqlerr.DuplicateObject, "column %q already has the full-text index %q", def.Column(index.Columns[0]).Name, other.Name).
				WithHint("Change that index with ALTER INDEX ... SET.")
		}
	}
	return nil
}

// textIndex is the full-text index of a segment.
type textIndex struct {
	indexSite
	load  sync.Once
	turn  chan struct{} // held to build
	ready atomic.Pointer[fulltext.Index]
}

func (x *textIndex) Built() (int64, bool) {
	if index := x.built(); index != nil {
		return int64(index.Size()), true
	}
	return 0, false
}

func (x *textIndex) built() *fulltext.Index {
	x.load.Do(func() {
		if x.sidecar == nil {
			return
		}
		index, err := x.mapSidecar()
		if err == nil {
			err = index.Verify(x.segment.Rows())
		}
		if err == nil {
			x.ready.Store(index)
		} else if !errors.Is(err, os.ErrNotExist) {
			x.segment.store.logger.Warn("a full-text index will be built again", zap.String("index", x.index.Name), zap.Error(err))
		}
	})
	return x.ready.Load()
}

func (x *textIndex) mapSidecar() (*fulltext.Index, error) {
	data, err := x.sidecar.Load()
	if err != nil {
		return nil, err
	}
	return fulltext.Open(data)
}

// Build keeps in memory an index that it cannot store, so that searches go on while the disk is full.
func (x *textIndex) Build(ctx context.Context) error {
	return takeTurn(ctx, x.turn, func() error {
		if x.built() != nil {
			return nil
		}
		c, err := fulltext.ColumnOf(x.def, x.index)
		if err != nil {
			return err
		}
		g := x.segment
		chunks, err := g.tokenize(ctx, x.def, c, g.visible, nil)
		if err != nil {
			return err
		}
		if x.sidecar != nil {
			if err = x.sidecar.Write(chunks...); err == nil {
				var index *fulltext.Index
				if index, err = x.mapSidecar(); err == nil {
					x.ready.Store(index)
					return nil
				}
			}
			g.store.logger.Warn("a full-text index stays in memory", zap.String("index", x.index.Name), zap.Error(err))
		}
		index, err := g.store.holdText(chunks)
		x.ready.Store(index)
		return err
	})
}

// holdText returns an index in memory, which counts against the budget for as long as anything refers to it.
func (s *Store) holdText(chunks [][]byte) (*fulltext.Index, error) {
	index, err := fulltext.Open(chunks...)
	if err == nil {
		s.memory.Charge(int64(index.Size()))
		runtime.AddCleanup(index, s.memory.Release, int64(index.Size()))
	}
	return index, err
}

func (*textIndex) Close() {}

// tokenize returns the chunks of an index of some rows, and of the wanted terms or all.
func (g *storedSegment) tokenize(ctx context.Context, def *catalog.Table, c fulltext.Column, rows rowset.Set, wanted func(string) bool) ([][]byte, error) {
	size, _ := g.Size()
	working := int64(min(g.store.limits.textBytes, 4*size))
	g.store.memory.Charge(working)
	defer g.store.memory.Release(working)
	builder, scratch := fulltext.NewBuilder(c.Settings, g.store.limits.textBytes, wanted), column.New(def.Column(c.ID).Type)
	var chosen []uint32
	for granule := range g.Granules() {
		if chosen = rows.AppendIn(chosen[:0], granule, 0); len(chosen) == 0 {
			continue
		}
		texts, err := g.Within(ctx).Read(def, c.ID, granule, scratch)
		if err == nil {
			err = builder.AddRows(ctx, uint32(granule*column.BatchRows), texts, chosen)
		}
		if err != nil {
			return nil, err
		}
	}
	return builder.Finish(), nil
}

// SearchText parses a query, and weighs it against the snapshot. An index with no name stands for none.
func (s *Snapshot) SearchText(ctx context.Context, index *catalog.Index, request scan.TextQuery) (scan.TextSearch, error) {
	query, err := fulltext.Parse(request, s.def, *index)
	if err != nil {
		return nil, err
	}
	width := len(query.Columns)
	parts, indexes := make([]fulltext.Part, len(s.parts)), make([]*fulltext.Index, len(s.parts)*width)
	var builds []func() error
	for i, p := range s.parts {
		parts[i] = fulltext.Part{Segment: p.segment.serial, Indexes: indexes[i*width:][:width], Live: p.live}
		for j, c := range query.Columns {
			if c.Index.Name != "" {
				if parts[i].Indexes[j] = s.textIndex(p, c).built(); parts[i].Indexes[j] != nil {
					continue
				}
			}
			builds = append(builds, func() (err error) {
				parts[i].Indexes[j], err = s.buildText(ctx, p, query, j)
				return err
			})
		}
	}
	build := func(_ context.Context, i int) error { return builds[i]() }
	if err := parallel.Each(ctx, len(builds), min(runtime.GOMAXPROCS(0), mostTextBuilds), build); err != nil {
		return nil, err
	}
	return query.Search(ctx, parts)
}

// mostTextBuilds bounds the memory that one search takes.
const mostTextBuilds = 4

func (s *Snapshot) textIndex(p part, c fulltext.Column) *textIndex {
	return p.segment.attachedIndex(s.def, c.Index).(*textIndex)
}

// buildText returns an index of a part for one of a query's columns.
func (s *Snapshot) buildText(ctx context.Context, p part, query *fulltext.Query, which int) (*fulltext.Index, error) {
	c := query.Columns[which]
	if c.Index.Name != "" {
		x := s.textIndex(p, c)
		err := x.Build(ctx)
		return x.built(), err
	}
	chunks, err := p.segment.tokenize(ctx, s.def, c, p.live, query.Wants(which))
	if err != nil {
		return nil, err
	}
	return p.segment.store.holdText(chunks)
}
