package write

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/bind"
)

var errMergedTwice = sqlerr.New(sqlerr.CardinalityViolation, "MERGE command cannot affect row a second time").
	WithHint("Ensure that not more than one source row matches any one target row.")

// merge applies a batch of a MERGE, in the order that frees keys before it takes them.
func (w *Writer) merge(batch *column.Batch) error {
	var rows [bind.MergeDelete + 1][]uint32
	positions := w.positions(batch)
	for row, action := range column.Values[int64](batch.Columns[w.bound.Position+1]) {
		if action != bind.MergeInsert && !w.done.CheckedAdd(uint64(positions[row])) {
			return errMergedTwice
		}
		rows[action] = append(rows[action], uint32(row))
	}
	for _, action := range []int64{bind.MergeDelete, bind.MergeUpdate, bind.MergeInsert} {
		if err := w.apply(pick(batch, rows[action]), action == bind.MergeDelete, action == bind.MergeInsert); err != nil {
			return err
		}
	}
	return nil
}
