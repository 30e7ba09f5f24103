package ingest

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror"
)

// cell is one value.
type cell struct {
	vector *column.Vector
	row    int
}

// patch is a value for a row.
type patch struct {
	row   int
	value cell
}

// patched returns a copy of a vector with some of its rows, listed in order, replaced.
func patched(v *column.Vector, patches []patch) *column.Vector {
	result := column.New(v.Type)
	for _, p := range patches {
		result.AppendRange(v, result.Len(), p.row)
		result.AppendRow(p.value.vector, p.value.row)
	}
	result.AppendRange(v, result.Len(), v.Len())
	return result
}

// matcher groups the rows of a table that are equal in some columns.
type matcher struct {
	table    *catalog.Table
	columns  []catalog.ColumnID
	ordinals []int
	buffer   []byte
}

func newMatcher(table *catalog.Table, columns []catalog.ColumnID) *matcher {
	m := &matcher{table: table, columns: columns}
	for _, id := range columns {
		m.ordinals = append(m.ordinals, table.Ordinal(id))
	}
	return m
}

// key returns bytes that only the rows of one group have. They are valid until the next call.
func (m *matcher) key(batch *column.Batch, row int) []byte {
	m.buffer = m.buffer[:0]
	for _, i := range m.ordinals {
		m.buffer = batch.Columns[i].AppendKey(m.buffer, row, column.Order{})
	}
	return m.buffer
}

// find returns the stored rows that match the listed rows of a batch. Matches.Keys counts within the list.
func (m *matcher) find(ctx context.Context, txn *mirror.Txn, batch *column.Batch, rows []uint32) (*column.Batch, scan.Matches, error) {
	keys := &column.Batch{Rows: len(rows)}
	for _, i := range m.ordinals {
		v := column.New(batch.Columns[i].Type)
		v.AppendRows(batch.Columns[i], rows)
		keys.Columns = append(keys.Columns, v)
	}
	var matches scan.Matches
	snapshot, found := txn.View().Table(m.table.ID), column.NewBatch(m.table.Types())
	err := snapshot.Lookup(ctx, scan.Probe{Index: m.columns, Keys: keys}, &matches)
	if err == nil {
		err = snapshot.Fetch(ctx, matches.Positions, m.table.ColumnIDs(), found)
	}
	return found, matches, err
}
