package ingest

import (
	"context"
	"slices"

	"github.com/tarndb/tarn/changelog"
	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror"
)

// An update may leave out a large value that it did not change. The value is then taken from the row that the
// update replaces: an earlier one of the chunk, a stored one, or one that has just left another key.

const (
	// PostgreSQL stores values out of line, the largest first, until their row has about 2,000 bytes. Its arrays may take
	// twice the bytes that they do here, and one as small as a pointer stays.
	doubtfulRowSize, pointerSize = 1024, 24
	// maxMovedBytes bounds the rows that are kept between the two halves of a change of key.
	maxMovedBytes = 16 << 20

	replicaIdentityHint = "Set REPLICA IDENTITY FULL on the source table, so that its updates carry every value."
)

// history follows, through one chunk, the keys that have gaps or move.
type history struct {
	chunk   *changelog.Chunk
	matcher *matcher
	slots   map[string]int
	// latest has, by slot, the values of the key's row as of the row being looked at, or nil if it has none.
	latest  [][]cell
	patches [][]patch // by column
}

func (w *writer) fillUnchanged(ctx context.Context, txn *mirror.Txn, chunk *changelog.Chunk) error {
	gaps := slices.DeleteFunc(slices.Clone(chunk.Gaps), func(g format.Gap) bool { return g.Fill == format.Default })
	if len(gaps) == 0 && len(chunk.Moves) == 0 && len(w.moved.rows) == 0 {
		return nil
	} else if len(w.table.Key) == 0 {
		failAt(chunk, gaps[0].Row, w.nothingToKeep(gaps[0]))
		return nil
	}
	h, err := w.newHistory(ctx, txn, chunk, gaps)
	if err != nil {
		return err
	}
	row, failure := w.walk(h, gaps)
	for i, patches := range h.patches {
		if len(patches) > 0 {
			chunk.Rows.Columns[i] = patched(chunk.Rows.Columns[i], patches)
		}
	}
	if failure != nil {
		failAt(chunk, row, failure)
	}
	return nil
}

func (w *writer) newHistory(ctx context.Context, txn *mirror.Txn, chunk *changelog.Chunk, gaps []format.Gap) (*history, error) {
	h := &history{chunk: chunk, matcher: newMatcher(w.table, w.table.Key), slots: map[string]int{}, patches: make([][]patch, len(w.table.Columns))}
	var probes []uint32
	follow := func(row int) {
		key := h.matcher.key(chunk.Rows, row)
		if _, known := h.slots[string(key)]; !known {
			h.slots[string(key)], probes = len(probes), append(probes, uint32(row))
		}
	}
	for _, gap := range gaps {
		follow(gap.Row)
	}
	for _, row := range chunk.Moves {
		follow(row)
	}
	if h.latest = make([][]cell, len(probes)); len(probes) == 0 {
		return h, nil
	}
	stored, matches, err := h.matcher.find(ctx, txn, chunk.Rows, probes)
	for row, slot := range matches.Keys {
		h.latest[slot] = cellsOf(stored, row)
	}
	return h, err
}

// walk collects a patch for each gap, up to a row that has one which cannot be filled.
func (w *writer) walk(h *history, gaps []format.Gap) (int, error) {
	rows, moves := h.chunk.Rows, 0
	for row := range rows.Rows {
		key := h.matcher.key(rows, row)
		arrived := w.moved.take(key)
		slot, followed := h.slots[string(key)]
		if !followed {
			continue
		}
		before := h.latest[slot]
		if before == nil {
			before = arrived
		}
		if h.chunk.Deletes[row] {
			if moves < len(h.chunk.Moves) && h.chunk.Moves[moves] == row {
				w.moved.put(h.matcher.key(h.chunk.NewKeys, moves), before)
				moves++
			}
			h.latest[slot] = nil
			continue
		}
		now := cellsOf(rows, row)
		for ; len(gaps) > 0 && gaps[0].Row == row; gaps = gaps[1:] {
			switch i := gaps[0].Column; {
			case gaps[0].Fill == format.Doubtful:
				if before != nil && mayBeOutOfLine(before, i) {
					return row, sqlerr.New(sqlerr.DataException, "column %q: null may mean NULL, or that the update left this large value unchanged",
						w.table.Columns[i].Name).WithHint(replicaIdentityHint)
				}
			case before == nil:
				return row, w.nothingToKeep(gaps[0])
			default:
				now[i], h.patches[i] = before[i], append(h.patches[i], patch{row, before[i]})
			}
		}
		h.latest[slot] = now
	}
	return 0, nil
}

func (w *writer) nothingToKeep(gap format.Gap) error {
	return sqlerr.New(sqlerr.DataException, "column %q: the event says that the value is unchanged, and the table has no earlier one",
		w.table.Columns[gap.Column].Name).WithHint(replicaIdentityHint)
}

func cellsOf(batch *column.Batch, row int) []cell {
	cells := make([]cell, len(batch.Columns))
	for i, v := range batch.Columns {
		cells[i] = cell{v, row}
	}
	return cells
}

// mayBeOutOfLine reports whether PostgreSQL may have stored a value of a row out of line.
func mayBeOutOfLine(row []cell, i int) bool {
	own, left := row[i].size(), 0
	for _, c := range row {
		if size := c.size(); size <= 2*own {
			left += size
		}
	}
	return !row[i].vector.IsNull(row[i].row) && own > pointerSize && left >= doubtfulRowSize
}

func (c cell) size() int { return c.vector.Slice(c.row, c.row+1).Size() }

// movedRows holds deleted rows under the keys that they are about to reappear with.
type movedRows struct {
	rows  map[string][]cell
	bytes int
}

// put keeps a copy of a row, which may be nil. If the other half of a change came first, nothing ever takes
// its row, so when there are too many they are all dropped.
func (m *movedRows) put(key []byte, row []cell) {
	if row == nil {
		return
	}
	if m.rows == nil || m.bytes > maxMovedBytes {
		*m = movedRows{rows: map[string][]cell{}}
	}
	const perValue = 200 // a Vector
	copied := make([]cell, len(row))
	for i, c := range row {
		copied[i].vector = c.vector.Slice(c.row, c.row+1).Clone()
		m.bytes += c.size() + perValue
	}
	m.rows[string(key)] = copied
}

func (m *movedRows) take(key []byte) []cell {
	row := m.rows[string(key)]
	if row != nil {
		if delete(m.rows, string(key)); len(m.rows) == 0 {
			m.bytes = 0
		}
	}
	return row
}
