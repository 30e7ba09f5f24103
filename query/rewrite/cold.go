package rewrite

// A mirror of a table in a tablespace is used as one of a lake table is (lake.go), but only while it is current. Its key
// is its source's row id, so each of its rows leads to the one row of the same version that it was made from.

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

func isCold(t *catalog.Table) bool { return t.Storage.Tablespace != "" }

// frontsCold reports whether the table is a hot mirror of a cold one, and knows where each of its rows came from. One
// that is refreshed in full does not.
func (d *definition) frontsCold() bool {
	source, ok := d.leaves[0].Node.(*plan.Scan)
	return ok && len(d.leaves) == 1 && source.Table.ID == d.table.Mirrors && isCold(source.Table) && !isCold(d.table) &&
		len(d.table.Key) == 1 && d.table.Column(d.table.Key[0]).Hidden
}

// behind is a stored table whose rows are fetched by the positions of its mirror's.
type behind struct {
	scan.Table
	mirror     scan.Table
	definition *catalog.Table
}

func (b behind) Fetch(ctx context.Context, positions []int64, columns []catalog.ColumnID, dst *column.Batch) error {
	ids := column.NewBatch([]types.Type{types.Int8.Type()})
	if err := b.mirror.Fetch(ctx, positions, b.definition.Key, ids); err != nil {
		return err
	}
	var found scan.Matches
	if err := b.Lookup(ctx, scan.Probe{Index: []catalog.ColumnID{catalog.RowID}, Keys: ids}, &found); err != nil {
		return err
	}
	if len(found.Positions) != len(positions) {
		return sqlerr.New(sqlerr.InternalError, "mirror %q has a row that its source lacks", b.definition.Name)
	}
	return b.Table.Fetch(ctx, found.Positions, columns, dst)
}
