package segment

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// gatherByBlock gathers for a model that pays for each block that it opens. It calls take with the remaining rows in
// ascending order, which appends those of the first one's block and says how many they were.
func gatherByBlock(dst *column.Vector, t types.Type, rows []uint32, take func(dst *column.Vector, ascending []uint32) (int, error)) error {
	ascending, into := rows, dst
	var order []uint32
	if !slices.IsSorted(rows) {
		keys := make([]uint64, len(rows))
		for i, row := range rows {
			keys[i] = uint64(row)<<32 | uint64(i)
		}
		slices.Sort(keys)
		ascending, order, into = make([]uint32, len(rows)), make([]uint32, len(rows)), column.New(t)
		for at, key := range keys {
			ascending[at], order[uint32(key)] = uint32(key>>32), uint32(at)
		}
	}
	for len(ascending) > 0 {
		n, err := take(into, ascending)
		if err != nil {
			return err
		}
		ascending = ascending[n:]
	}
	if order != nil {
		dst.AppendRows(into, order)
	}
	return nil
}
