package parquet

import (
	"context"
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

type zonesKey struct {
	leaf *leaf
	fine bool
}

func (f *file) Zones(ctx context.Context, field int, fine bool) (*datafile.Zones, error) {
	l := f.columns[field].leaf
	if l == nil || len(f.groups) == 0 || fine && !slices.ContainsFunc(f.groups, func(g rowGroup) bool { return g.chunks[l.number].hasPageIndex() }) {
		return nil, nil
	}
	return datafile.Load(ctx, f.cache, zonesKey{l, fine}, func() (*datafile.Zones, int, error) {
		b := zoneBuilder{leaf: l, scratch: column.New(l.sqlType)}
		b.Bounds = scan.Bounds{Min: column.New(l.sqlType), Max: column.New(l.sqlType)}
		for _, g := range f.groups {
			if c := g.chunks[l.number]; !fine || !c.hasPageIndex() {
				b.add(g.first, c.statistics)
			} else if err := f.addPageZones(ctx, &b, g, c); err != nil {
				return nil, 0, f.blame(l.name, err)
			}
		}
		return &b.Zones, 9*len(b.Starts) + b.Bounds.Min.Size() + b.Bounds.Max.Size(), nil
	})
}

func (c *chunk) hasPageIndex() bool { return c.hasOffsetIndex() && c.columnIndex.end > 0 }

func (f *file) addPageZones(ctx context.Context, b *zoneBuilder, g rowGroup, c *chunk) error {
	places, err := f.indexedPages(ctx, c, g.rows)
	if err != nil {
		return err
	}
	data, err := f.readIndex(ctx, c.columnIndex)
	if err != nil {
		return err
	}
	t := newThrift(data)
	pages := readColumnIndex(&t)
	if t.failed || len(pages) != len(places) {
		return damaged("a column index is damaged")
	}
	for i, p := range places {
		if isEmpty := p.first == g.rows || i+1 < len(places) && places[i+1].first == p.first; !isEmpty {
			if c.statistics.nans == 0 {
				pages[i].nans = 0
			}
			b.add(g.first+p.first, pages[i])
		}
	}
	return nil
}

type zoneBuilder struct {
	datafile.Zones
	leaf    *leaf
	scratch *column.Vector
}

func (b *zoneBuilder) add(start int64, s statistics) {
	l := b.leaf
	if !l.trusts(s) {
		s.min, s.max = nil, nil
	}
	// Writers leave NaN out of their bounds, and here it is the greatest value. Early ones let it spoil both bounds.
	if l.sqlType.Kind == types.Float4 || l.sqlType.Kind == types.Float8 {
		if isNaN(b.decode(s.min)) || isNaN(b.decode(s.max)) {
			s.min, s.max = nil, nil
		} else if s.nans != 0 {
			s.max = nil
		}
	}
	b.Starts = append(b.Starts, start)
	b.Bounds.HasNulls = append(b.Bounds.HasNulls, s.nulls != 0 && l.deepest.definition > 0)
	b.Bounds.Min.AppendRow(b.decode(s.min), 0)
	b.Bounds.Max.AppendRow(b.decode(s.max), 0)
}

// trusts reports whether bounds are in the order of the leaf's SQL type.
func (l *leaf) trusts(s statistics) bool {
	switch kind := l.sqlType.Kind; {
	case l.physical == physicalInt96 || kind == types.Interval || kind == types.JSONB || kind == types.Unknown:
		return false
	case l.logical == logicalGeometry || l.logical == logicalGeography || kind == types.Numeric && l.physical == physicalBytes:
		return false
	case s.isSigned:
		return !l.isBytes() && !l.isUnsigned
	}
	return l.isOrdered
}

// decode returns a bound, or NULL if it is missing or is no value. That of a byte string may have been cut anywhere,
// even within a character, and still bounds the values byte by byte.
func (b *zoneBuilder) decode(bound []byte) *column.Vector {
	l := b.leaf
	switch b.scratch.Reset(); {
	case bound == nil:
	case l.sqlType.Kind == types.Text || l.sqlType.Kind == types.Bytea:
		b.scratch.AppendBytes(bound)
		return b.scratch
	case len(bound) == l.width && (l.physical != physicalBool || bound[0] <= 1):
		value := physical{count: 1, data: slices.Clone(bound), offsets: []uint32{0, uint32(len(bound))}}
		if v, err := l.convert(l, value, b.scratch); err == nil {
			return v
		}
		b.scratch.Reset()
	}
	b.scratch.AppendNull()
	return b.scratch
}

func isNaN(v *column.Vector) bool {
	if v.Type.Kind == types.Float4 {
		return math.IsNaN(float64(column.Values[float32](v)[0]))
	}
	return math.IsNaN(column.Values[float64](v)[0])
}
