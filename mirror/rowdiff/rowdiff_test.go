package rowdiff_test

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/mirror/rowdiff"
)

type row [2]int32

func count(counts map[row]int, rows *column.Batch) {
	for i := 0; rows != nil && i < rows.Rows; i++ {
		counts[row{column.Values[int32](rows.Columns[0])[i], column.Values[int32](rows.Columns[1])[i]}]++
	}
}

// surplus returns the rows that a has more of than b.
func surplus(a, b map[row]int) map[row]int {
	more := map[row]int{}
	for r, n := range a {
		if n > b[r] {
			more[r] = n - b[r]
		}
	}
	return more
}

func TestOnlyTheDifferenceIsSeenUnderAnyBudget(t *testing.T) {
	integer, random := types.Int4.Type(), rand.New(rand.NewPCG(1, 2))
	table := func(firstKey, keys int32) (scan.Table, map[row]int) {
		rows, counts := column.NewBatch([]types.Type{integer, integer}), map[row]int{}
		for rows.Rows = 0; rows.Rows < 10_000; rows.Rows++ {
			column.Append(rows.Columns[0], firstKey+int32(rows.Rows)%keys)
			column.Append(rows.Columns[1], random.Int32N(3))
		}
		count(counts, rows)
		return scan.OfBatch(rows), counts
	}
	for _, c := range []struct {
		key    []int
		keys   int32
		budget int64
	}{{nil, 900, 1 << 30}, {nil, 900, 1}, {[]int{0}, 10_000, 1 << 30}, {[]int{0}, 10_000, 1}} {
		removed, was := table(0, c.keys)
		added, is := table(100, c.keys)
		observer := rowdiff.Observer{Columns: []catalog.Column{{ID: 1, Type: integer}, {ID: 2, Type: integer}}, Key: c.key, Memory: memory.NewBudget(c.budget)}
		gone, come, lone := map[row]int{}, map[row]int{}, 0
		err := observer.Walk(t.Context(), &mirror.Changes{Removed: removed, Added: added}, func(before, after *column.Batch) error {
			count(gone, before)
			count(come, after)
			if after == nil {
				lone += before.Rows
			}
			return nil
		})
		if err != nil || !maps.Equal(gone, surplus(was, is)) || !maps.Equal(come, surplus(is, was)) {
			t.Errorf("%+v: not the difference, with error %v", c, err)
		}
		if c.key != nil && lone != 100 || observer.Memory.Used() != 0 {
			t.Errorf("%+v: %d deletes, and %d bytes still reserved", c, lone, observer.Memory.Used())
		}
	}
}
