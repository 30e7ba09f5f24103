package scan

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// OfBatch returns a table with no indexes that holds the rows of a batch. Its columns have the IDs 1, 2
// and so on, and a row's ID and position are its number.
func OfBatch(b *column.Batch) Table { return batchTable{b} }

type batchTable struct{ batch *column.Batch }

func (t batchTable) Rows() int64 { return int64(t.batch.Rows) }

func (batchTable) Stats(catalog.ColumnID) Stats { return Stats{} }

func (t batchTable) Parts(context.Context) ([]Part, error) { return []Part{t}, nil }

func (t batchTable) Fetch(_ context.Context, positions []int64, columns []catalog.ColumnID, dst *column.Batch) error {
	rows := make([]uint32, len(positions))
	for i, position := range positions {
		rows[i] = uint32(position)
	}
	for i, id := range columns {
		if id < 0 {
			copy(column.Extend[int64](dst.Columns[i], len(positions)), positions)
		} else {
			dst.Columns[i].AppendRows(t.batch.Columns[id-1], rows)
		}
	}
	dst.Rows += len(rows)
	return nil
}

func (batchTable) Lookup(context.Context, Probe, *Matches) error {
	return sqlerr.New(sqlerr.InternalError, "look-up in a table with no indexes")
}

func (t batchTable) Granules() int { return (t.batch.Rows + column.BatchRows - 1) / column.BatchRows }

func (t batchTable) Live(granule int, _ []uint32) (int, []uint32) {
	lo, hi := t.span(granule)
	return hi - lo, nil
}

func (batchTable) Bounds(catalog.ColumnID) *Bounds { return nil }

func (t batchTable) Read(granule int, id catalog.ColumnID, scratch *column.Vector) (*column.Vector, error) {
	lo, hi := t.span(granule)
	if id > 0 {
		return t.batch.Columns[id-1].Slice(lo, hi), nil
	}
	scratch.Reset()
	numbers := column.Extend[int64](scratch, hi-lo)
	for i := range numbers {
		numbers[i] = int64(lo + i)
	}
	return scratch, nil
}

func (t batchTable) span(granule int) (lo, hi int) {
	lo = granule * column.BatchRows
	return lo, min(lo+column.BatchRows, t.batch.Rows)
}
