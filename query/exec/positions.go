package exec

// A set of rows is held as a scan.Selection, at about a bit a row, and only a bounded part of it ever as positions.

import (
	"iter"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

// selectionBuilder makes a selection of positions that come in any order. The zero value is ready.
type selectionBuilder struct {
	selected  *scan.Selection
	positions []int64
}

func (b *selectionBuilder) add(positions ...int64) {
	if b.positions = append(b.positions, positions...); len(b.positions) >= longestSlab {
		b.selected, b.positions = b.finish(), b.positions[:0]
	}
}

func (b *selectionBuilder) finish() *scan.Selection {
	if b.selected == nil {
		return scan.SelectionOf(b.positions)
	}
	return b.selected.Or(scan.SelectionOf(b.positions))
}

// batchesOf yields the positions of a selection in ascending order. Each batch is valid until the next.
func batchesOf(selection *scan.Selection) iter.Seq[[]int64] {
	return func(yield func([]int64) bool) {
		size := min(selection.Len(), column.BatchRows)
		rows, positions := make([]uint32, size), make([]int64, size)
		for segment, selected := range selection.Segments() {
			iterator := selected.ManyIterator()
			for n := iterator.NextMany(rows); n > 0; n = iterator.NextMany(rows) {
				for i, row := range rows[:n] {
					positions[i] = int64(segment<<scan.RowBits) | int64(row)
				}
				if !yield(positions[:n]) {
					return
				}
			}
		}
	}
}
