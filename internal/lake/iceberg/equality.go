package iceberg

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/datafile"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// equalityGroup is the equality deletes of a partition that compare the same columns. They make one table, from each
// key to the sequence number of its newest delete, so that a row costs one probe however many files there are.
type equalityGroup struct {
	columns []*tableColumn
	files   []*entry
	// bounds has those of each column in each file.
	bounds [][]*scan.Bounds

	once sync.Once
	name string
}

func (s *snapshot) addEquality(groups []*equalityGroup, e *entry) ([]*equalityGroup, error) {
	at := slices.IndexFunc(groups, func(g *equalityGroup) bool { return slices.Equal(g.files[0].keyIDs, e.keyIDs) })
	if at < 0 {
		at, groups = len(groups), append(groups, &equalityGroup{})
		for _, id := range e.keyIDs {
			c := s.columns[columnID(int32(id))]
			switch {
			case c == nil || c.wanted.Shape != datafile.Scalar:
				return nil, sqlerr.Unsupported("an Iceberg equality delete on a nested field, in %s,", e.path)
			case c.Type.inNanos():
				return nil, sqlerr.Unsupported("an Iceberg equality delete on a %s column, in %s,", c.Type.name, e.path)
			}
			groups[at].columns = append(groups[at].columns, c)
		}
	}
	g := groups[at]
	g.files, g.bounds = append(g.files, e), append(g.bounds, g.boundsIn(e))
	return groups, nil
}

func (g *equalityGroup) boundsIn(e *entry) []*scan.Bounds {
	bounds := make([]*scan.Bounds, len(g.columns))
	for i, c := range g.columns {
		bounds[i] = e.bounds(c)
	}
	return bounds
}

func (d *deletions) addEqualities(groups []*equalityGroup, data *entry) {
	for _, g := range groups {
		before, bounds := len(d.equalities), g.boundsIn(data)
		for i, e := range g.files {
			if e.sequence > data.sequence && slices.EqualFunc(bounds, g.bounds[i], mayShareValue) {
				d.equalities = append(d.equalities, e)
			}
		}
		if len(d.equalities) > before {
			d.groups = append(d.groups, g)
		}
	}
}

// mayShareValue takes NULL to be a value.
func mayShareValue(a, b *scan.Bounds) bool {
	below := func(a, b *scan.Bounds) bool { return !b.Min.IsNull(0) && column.Compare(a.Max, 0, b.Min, 0) < 0 }
	return a == nil || b == nil || a.HasNulls[0] && b.HasNulls[0] || !below(a, b) && !below(b, a)
}

// matches returns the positions of a data file whose keys a newer file of the group holds.
func (s *snapshot) matches(ctx context.Context, g *equalityGroup, file *openFile) (*lake.Positions, error) {
	newest, err := s.newestDeletes(ctx, g)
	if err != nil {
		return nil, err
	}
	found := roaring64.New()
	var key []byte
	return found, file.scan(ctx, g.columns, func(first int64, rows *column.Batch) {
		for i := range rows.Rows {
			if key = appendKey(key[:0], rows, i); newest[string(key)] > file.entry.sequence {
				found.Add(uint64(first) + uint64(i))
			}
		}
	})
}

func appendKey(dst []byte, rows *column.Batch, row int) []byte {
	for _, v := range rows.Columns {
		dst = v.AppendKey(dst, row, column.Order{})
	}
	return dst
}

// keyTypes names the form of the group's keys.
func (g *equalityGroup) keyTypes() (name string) {
	for _, c := range g.columns {
		name += "\x00" + c.content
	}
	return name
}

func (s *snapshot) newestDeletes(ctx context.Context, g *equalityGroup) (map[string]int64, error) {
	g.once.Do(func() { g.name = fmt.Sprint(s.to, digest(g.files), g.keyTypes()) })
	return lake.Load(ctx, s.cache, s.store, g.name, func() (map[string]int64, int, error) {
		files := make([]keyList, len(g.files))
		err := parallel.Each(ctx, len(files), parallelReads, func(ctx context.Context, i int) (err error) {
			files[i], err = s.readKeys(ctx, g, g.files[i])
			return err
		})
		if err != nil {
			return nil, 0, err
		}
		newest, size := map[string]int64{}, 0
		for i, keys := range files {
			start := 0
			for _, end := range keys.ends {
				key := keys.joined[start:end]
				newest[key], start = max(newest[key], g.files[i].sequence), end
			}
			size += len(keys.joined)
		}
		const entryBytes = 40
		return newest, size + entryBytes*len(newest), nil
	})
}

// keyList is the keys of a file of equality deletes.
type keyList struct {
	joined string
	ends   []int
}

func (s *snapshot) readKeys(ctx context.Context, g *equalityGroup, e *entry) (keyList, error) {
	return lake.Load(ctx, s.cache, s.store, s.locate(e.path)+g.keyTypes(), func() (keyList, int, error) {
		var joined []byte
		var ends []int
		err := s.scanDeletes(ctx, e, g.columns, func(_ int64, rows *column.Batch) {
			for i := range rows.Rows {
				joined = appendKey(joined, rows, i)
				ends = append(ends, len(joined))
			}
		})
		return keyList{string(joined), ends}, len(joined) + 8*cap(ends), err
	})
}
