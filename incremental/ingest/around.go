package ingest

import (
	"context"
	"maps"
	"slices"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/mirror"
)

// writeAround is write, but it goes on past each failing record that pass accepts. A failure cuts off the rows after
// it, so it writes copies: short ones after a failure and then ever longer, which keeps the work linear.
func (w *writer) writeAround(ctx context.Context, txn *mirror.Txn, chunk *changelog.Chunk, pass func(offset int64, cause error) bool) error {
	const shortest = 8
	if chunk.Truncates {
		if err := txn.Truncate(w.table.ID); err != nil {
			return err
		}
	}
	part := &changelog.Chunk{Changes: format.NewChanges(w.table)}
	after := func(offset int64) int {
		row, _ := slices.BinarySearch(chunk.Offsets, offset+1)
		return row
	}
	for lo, length := 0, chunk.Rows.Rows; lo < chunk.Rows.Rows; {
		hi := after(chunk.Offsets[min(lo+length, chunk.Rows.Rows)-1])
		part.Reset()
		part.AppendRange(chunk.Changes, lo, hi)
		awaited := maps.Clone(w.moved.rows)
		if err := w.write(ctx, txn, part); err != nil {
			return err
		}
		switch {
		case part.Err == nil:
			lo, length = hi, 2*length
		case !pass(part.End.Next, part.Err):
			chunk.FailAt(part.End.Next, part.Err)
			return nil
		default:
			// The rows that were cut off may have taken what they will need again.
			if awaited != nil {
				maps.Copy(awaited, w.moved.rows)
				w.moved.rows = awaited
			}
			lo, length, part.Err = after(part.End.Next), shortest, nil
		}
	}
	return nil
}
