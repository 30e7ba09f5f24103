package warehouse

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

const (
	// splitsPerCore evens out the work where units differ in size.
	splitsPerCore = 4
	// unitsAtOnce is how many units are opened or fetched from together, which mostly waits on storage.
	unitsAtOnce = 16
)

// table is a view's units, as the executor scans them.
type table struct {
	view   *View
	units  []lake.Unit
	byID   map[int64]lake.Unit
	rows   int64
	bounds sync.Map // catalog.ColumnID to *scan.Bounds, with a zone for each unit
}

// Table returns the snapshot's rows.
func (v *View) Table(ctx context.Context) (scan.Streamed, error) {
	t, err := v.load(ctx)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (t *table) Rows() int64 { return t.rows }

func (t *table) boundsOf(id catalog.ColumnID) *scan.Bounds {
	if known, found := t.bounds.Load(id); found {
		return known.(*scan.Bounds)
	}
	of := t.view.Described.Column(id).Type
	all := &scan.Bounds{Min: column.New(of), Max: column.New(of)}
	unknown := &scan.Bounds{Min: column.Null(of), Max: column.Null(of), HasNulls: []bool{true}}
	for _, u := range t.units {
		bounds := u.Bounds(id)
		if bounds == nil {
			bounds = unknown
		}
		all.Min.AppendRow(bounds.Min, 0)
		all.Max.AppendRow(bounds.Max, 0)
		all.HasNulls = append(all.HasNulls, bounds.HasNulls[0])
	}
	t.bounds.Store(id, all)
	return all
}

func (t *table) Stats(id catalog.ColumnID) scan.Stats {
	bounds := t.boundsOf(id)
	stats := scan.Stats{Min: extreme(bounds.Min, -1), Max: extreme(bounds.Max, 1)}
	if stats.Min == nil || stats.Max == nil {
		return scan.Stats{}
	}
	switch of := stats.Min.Type; {
	case of.Layout() == types.LayoutInt32:
		stats.Distinct = float64(column.Values[int32](stats.Max)[0]) - float64(column.Values[int32](stats.Min)[0]) + 1
	case of.Is(types.Int8):
		stats.Distinct = float64(column.Values[int64](stats.Max)[0]) - float64(column.Values[int64](stats.Min)[0]) + 1
	}
	stats.Distinct = min(stats.Distinct, float64(t.rows))
	return stats
}

// extreme returns the least value for -1 and the greatest for 1, or nil if all are NULL.
func extreme(v *column.Vector, sign int) *column.Vector {
	best := -1
	for i := range v.Len() {
		if !v.IsNull(i) && (best < 0 || column.Compare(v, i, v, best)*sign > 0) {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	return v.Slice(best, best+1)
}

func (t *table) Splits(ctx context.Context, need scan.Need) ([]scan.Split, error) {
	if _, err := t.view.fieldIDs(need.Columns); err != nil {
		return nil, err
	}
	units := t.units
	if need.Prune != nil && len(units) > 0 {
		units = nil
		for _, i := range need.Prune(len(t.units), t.boundsOf) {
			units = append(units, t.units[i])
		}
	}
	var bytes int64
	for _, u := range units {
		bytes += u.Bytes()
	}
	share := max(1, bytes/int64(splitsPerCore*runtime.GOMAXPROCS(0)))
	splits := make([][]scan.Split, len(units))
	err := parallel.Each(ctx, len(units), unitsAtOnce, func(_ context.Context, i int) (err error) {
		splits[i], err = units[i].Splits(ctx, need, int(max(1, units[i].Bytes()/share)))
		return err
	})
	return slices.Concat(splits...), err
}

var errOnlyScanned = sqlerr.New(sqlerr.InternalError, "a lake table is read only by splits, or through a mirror")

func (*table) Parts(context.Context) ([]scan.Part, error) { return nil, errOnlyScanned }

func (*table) Fetch(context.Context, []int64, []catalog.ColumnID, *column.Batch) error {
	return errOnlyScanned
}

func (*table) Lookup(context.Context, scan.Probe, *scan.Matches) error { return errOnlyScanned }
