package lakecopy

// A lake's compaction removes some units and adds others with the same rows. A new row that takes the place of a removed
// one with equal values keeps that row's id, and is then no change to the copy's dependents. Rows are matched by hash
// alone: a false match is an ordinary update.

import (
	"context"
	"errors"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/exec/hashtable"
)

// The rows of removed units that are remembered take bytesPerMove each, and at most one part in movesShare of memory.
const bytesPerMove, movesShare, mostMoves = 48, 8, 16 << 20

var errNoRoom = errors.New("no room for more rows")

// moves holds the rows of the units that have gone, by the hash of their values.
type moves struct {
	memory *memory.Budget
	// last has the number of the last row with each hash, and earlier that of the one before each row. They count from 1.
	last      map[uint64]int32
	earlier   []int32
	positions []int64
}

// load remembers as many rows of some units as there is room for.
func (m *moves) load(ctx context.Context, table *catalog.Table, rows *mirror.Snapshot, units []int64) error {
	n := len(table.Columns) - len(address)
	values, most := column.NewBatch(table.Types()[:n]), min(m.memory.Limit()/movesShare/bytesPerMove, mostMoves)
	var hasher hashtable.Hasher
	m.last = map[uint64]int32{}
	err := eachRowOf(ctx, table, rows, units, func(positions []int64) error {
		values.Reset()
		if err := rows.Fetch(ctx, positions, table.ColumnIDs()[:n], values); err != nil {
			return err
		}
		if int64(len(m.positions)) >= most || !m.memory.TryReserve(int64(len(positions))*bytesPerMove) {
			return errNoRoom
		}
		m.positions = append(m.positions, positions...)
		for _, hash := range hashValues(&hasher, values.Columns, len(positions)) {
			m.earlier = append(m.earlier, m.last[hash])
			m.last[hash] = int32(len(m.earlier))
		}
		return nil
	})
	if errors.Is(err, errNoRoom) {
		return nil
	}
	return err
}

func (m *moves) any() bool { return len(m.positions) > 0 }

// take returns the rows that have the hash of a remembered one, and the positions of those, which it forgets.
func (m *moves) take(hashes []uint64) (rows []uint32, positions []int64) {
	for row, hash := range hashes {
		if number := m.last[hash]; number != 0 {
			m.last[hash] = m.earlier[number-1]
			rows, positions = append(rows, uint32(row)), append(positions, m.positions[number-1])
		}
	}
	return rows, positions
}

func (m *moves) release() { m.memory.Release(int64(len(m.positions)) * bytesPerMove) }

// hashValues returns a hash for each of n rows, which lasts until the hasher is used again.
func hashValues(hasher *hashtable.Hasher, columns []*column.Vector, n int) []uint64 {
	if len(columns) == 0 {
		return make([]uint64, n)
	}
	return hasher.Hash(columns, others(nil, n))
}
