package ingest

import (
	"bytes"
	"context"
	"slices"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// In a table with no key, a delete removes one copy of an equal row. The store builds the index for finding
// it when it is first asked, so a table that only grows never has one.

// candidate is a row that a delete could remove: a stored one, or an insert of the chunk.
type candidate struct {
	batch *column.Batch
	row   int
}

func (w *writer) writeMultiset(ctx context.Context, txn *mirror.Txn, chunk *changelog.Chunk) error {
	if !slices.Contains(chunk.Deletes, true) {
		return txn.Insert(w.table.ID, chunk.Rows)
	}
	m := newMatcher(w.table, w.carriedColumns(chunk))
	groups, probes := map[string]int{}, []uint32(nil)
	for _, row := range rowsWhere(chunk.Deletes, true) {
		if key := m.key(chunk.Rows, int(row)); groups[string(key)] == 0 {
			probes = append(probes, row)
			groups[string(key)] = len(probes)
		}
	}
	stored, matches, err := m.find(ctx, txn, chunk.Rows, probes)
	if err != nil {
		return err
	}
	candidates := make([][]candidate, len(probes)+1) // by group, counting from 1
	for row, probe := range matches.Keys {
		candidates[probe+1] = append(candidates[probe+1], candidate{stored, row})
	}

	var positions []int64
	dropped := slices.Clone(chunk.Deletes)
	for row, deletes := range chunk.Deletes {
		group := groups[string(m.key(chunk.Rows, row))]
		switch {
		case !deletes:
			candidates[group] = append(candidates[group], candidate{chunk.Rows, row})
		case len(candidates[group]) > 0:
			if victim := takeCandidate(&candidates[group], candidate{chunk.Rows, row}); victim.batch == stored {
				positions = append(positions, matches.Positions[victim.row])
			} else {
				dropped[victim.row] = true
			}
		case !w.partial:
			failAt(chunk, row, sqlerr.New(sqlerr.DataException, "the table has no row equal to the one that the record removes").
				WithHint("Make the table with the source's PRIMARY KEY, or set REPLICA IDENTITY FULL at the source."))
			return w.writeMultiset(ctx, txn, chunk)
		}
	}
	inserts := column.NewBatch(w.table.Types())
	inserts.AppendRows(chunk.Rows, rowsWhere(dropped, false))
	if err := txn.Delete(w.table.ID, positions); err != nil {
		return err
	}
	return txn.Insert(w.table.ID, inserts)
}

// carriedColumns leaves out those that deletes take from a DEFAULT, which may differ each time.
func (w *writer) carriedColumns(chunk *changelog.Chunk) []catalog.ColumnID {
	columns := slices.DeleteFunc(w.table.ColumnIDs(), func(id catalog.ColumnID) bool {
		i := w.table.Ordinal(id)
		return slices.ContainsFunc(chunk.Gaps, func(g format.Gap) bool { return g.Column == i && g.Fill == format.Default && chunk.Deletes[g.Row] })
	})
	if len(columns) == 0 {
		return w.table.ColumnIDs()
	}
	return columns
}

// takeCandidate removes one from a list of equal rows, preferring one that also reads the same, as 1.0 and
// 1.00 do not.
func takeCandidate(list *[]candidate, like candidate) candidate {
	rows, last := *list, len(*list)-1
	if last > 0 {
		wanted := like.spelling()
		for i, c := range slices.Backward(rows) {
			if bytes.Equal(c.spelling(), wanted) {
				rows[i], rows[last] = rows[last], rows[i]
				break
			}
		}
	}
	*list = rows[:last]
	return rows[last]
}

// spelling returns the row in the form that clients get.
func (c candidate) spelling() []byte {
	var text []byte
	for _, v := range c.batch.Columns {
		if !v.IsNull(c.row) {
			text = codec.BinaryEncoder(v.Type)(text, v, c.row)
		}
	}
	return text
}
