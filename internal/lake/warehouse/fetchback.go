package warehouse

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/internal/parallel"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// behind is a lake table whose rows have the positions of their copies in a mirror.
type behind struct {
	*table
	mirror scan.Table
	// address has the mirror's columns for the unit and the locator.
	address []catalog.ColumnID
}

// Behind returns a table whose Fetch takes positions in the rows of a mirror that equals the view's snapshot.
func (v *View) Behind(ctx context.Context, mirror *catalog.Table, rows scan.Table) (scan.Table, error) {
	t, err := v.load(ctx)
	if err != nil {
		return nil, err
	}
	b := &behind{table: t, mirror: rows}
	for _, name := range []string{UnitColumn, LocatorColumn} {
		at := slices.IndexFunc(mirror.Columns, func(c catalog.Column) bool { return c.Hidden && c.Name == name })
		b.address = append(b.address, mirror.Columns[at].ID)
	}
	return b, nil
}

// visit is the rows to fetch from one unit.
type visit struct {
	lake.Unit
	locators [][]byte
	// places has the place of each row among those asked for.
	places []uint32
	rows   *column.Batch
}

func (b *behind) Fetch(ctx context.Context, positions []int64, columns []catalog.ColumnID, dst *column.Batch) error {
	visits, err := b.visits(ctx, positions)
	if err != nil || len(visits) == 0 {
		return err
	}
	if len(visits) == 1 {
		return visits[0].Fetch(ctx, visits[0].locators, columns, dst)
	}
	err = parallel.Each(ctx, len(visits), unitsAtOnce, func(ctx context.Context, i int) error {
		visits[i].rows = column.NewBatch(dst.Types())
		return visits[i].Fetch(ctx, visits[i].locators, columns, visits[i].rows)
	})
	if err != nil {
		return err
	}
	all, order := column.NewBatch(dst.Types()), make([]uint32, len(positions))
	for _, v := range visits {
		for i, place := range v.places {
			order[place] = uint32(all.Rows + i)
		}
		all.AppendBatch(v.rows)
		v.rows = nil
	}
	for i, values := range all.Columns {
		dst.Columns[i].AppendRows(values, order)
	}
	dst.Rows += len(order)
	return nil
}

func (b *behind) visits(ctx context.Context, positions []int64) ([]*visit, error) {
	addresses := column.NewBatch([]types.Type{types.Int8.Type(), types.Bytea.Type()})
	if err := b.mirror.Fetch(ctx, positions, b.address, addresses); err != nil {
		return nil, err
	}
	var visits []*visit
	byUnit := map[int64]*visit{}
	for place, id := range column.Values[int64](addresses.Columns[0]) {
		v := byUnit[id]
		if v == nil {
			if v = (&visit{Unit: b.byID[id]}); v.Unit == nil {
				return nil, b.view.source.located(fmt.Errorf("a file that the mirror was made from: %w", objstore.ErrGone))
			}
			visits, byUnit[id] = append(visits, v), v
		}
		v.locators, v.places = append(v.locators, addresses.Columns[1].Bytes(place)), append(v.places, uint32(place))
	}
	return visits, nil
}
