package format

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Changes is a run of writes to one table, in the order in which they happened.
type Changes struct {
	// Interleaved says that other partitions hold writes to the table too, in no order against these.
	Interleaved bool
	// Transactional says that the records are applied in the order of their source transactions. Event is then that of
	// the record being decoded.
	Transactional bool
	Event         Event
	// Truncates says that the table is emptied before the rows are applied.
	Truncates   bool
	truncatedAt int64

	// Rows has every column of the table.
	Rows *column.Batch
	// Deletes flags the rows that remove rather than add. In a table with a key, such a row has only its
	// key; in one without, it is the whole row to remove one copy of.
	Deletes []bool
	// Offsets gives the record that each row came from.
	Offsets []int64

	// Gaps lists, by row, the values that the records did not carry. Rows has NULL there.
	Gaps []Gap
	// Moves lists the deletes whose rows live on under other keys, which are the rows of NewKeys.
	Moves   []int
	NewKeys *column.Batch
}

// Gap is a value that must come from elsewhere.
type Gap struct {
	Row, Column int
	Fill        Fill
}

// Fill says where the value for a Gap comes from.
type Fill uint8

// The fills.
const (
	// Default is the column's DEFAULT.
	Default Fill = iota
	// Unchanged is the value that the row had before.
	Unchanged
	// Doubtful is NULL, unless the row had a value so large that the producer may have left it out.
	Doubtful
)

// NewChanges returns no changes to a table.
func NewChanges(table *catalog.Table) *Changes {
	return &Changes{Rows: column.NewBatch(table.Types()), NewKeys: column.NewBatch(table.Types())}
}

// EndRow adds the row whose values the caller has appended to the columns of Rows.
func (c *Changes) EndRow(offset int64, deletes bool) {
	c.Rows.Rows++
	c.Deletes, c.Offsets = append(c.Deletes, deletes), append(c.Offsets, offset)
}

// Truncate empties the table, which makes every change before it moot.
func (c *Changes) Truncate(offset int64) error {
	if c.Transactional && len(c.Event.Transaction) > 0 {
		c.Event.Truncates = true
		return nil
	} else if c.Transactional {
		return sqlerr.Unsupported("a truncate that is in no transaction, with the option %s", TransactionTopicOption)
	} else if c.Interleaved {
		return sqlerr.Unsupported("a truncate on a topic with several partitions").
			WithDetail("Nothing orders it against the records of the other partitions.")
	}
	c.Reset()
	c.Truncates, c.truncatedAt = true, offset
	return nil
}

// Restart empties the table before a record that begins its rows anew, if the records have an order.
func (c *Changes) Restart(offset int64) {
	switch {
	case c.Interleaved:
	case c.Transactional:
		c.Event.Restarts = true
	default:
		c.Reset()
		c.Truncates, c.truncatedAt = true, offset-1
	}
}

// Cut drops the changes of the records from an offset on, and any part of a row that was begun.
func (c *Changes) Cut(offset int64) {
	rows, _ := slices.BinarySearch(c.Offsets, offset)
	c.Rows.Truncate(rows)
	c.Deletes, c.Offsets = c.Deletes[:rows], c.Offsets[:rows]
	c.Gaps = slices.DeleteFunc(c.Gaps, func(g Gap) bool { return g.Row >= rows })
	c.Moves = slices.DeleteFunc(c.Moves, func(row int) bool { return row >= rows })
	c.NewKeys.Truncate(len(c.Moves))
	c.Truncates = c.Truncates && c.truncatedAt < offset
}

// AppendRange adds the rows of other changes from lo up to hi, with their gaps and moves.
func (c *Changes) AppendRange(from *Changes, lo, hi int) {
	shift := c.Rows.Rows - lo
	for i, v := range c.Rows.Columns {
		v.AppendRange(from.Rows.Columns[i], lo, hi)
	}
	c.Rows.Rows += hi - lo
	c.Deletes, c.Offsets = append(c.Deletes, from.Deletes[lo:hi]...), append(c.Offsets, from.Offsets[lo:hi]...)
	gap, _ := slices.BinarySearchFunc(from.Gaps, lo, func(g Gap, row int) int { return g.Row - row })
	for ; gap < len(from.Gaps) && from.Gaps[gap].Row < hi; gap++ {
		c.Gaps = append(c.Gaps, from.Gaps[gap])
		c.Gaps[len(c.Gaps)-1].Row += shift
	}
	for move, _ := slices.BinarySearch(from.Moves, lo); move < len(from.Moves) && from.Moves[move] < hi; move++ {
		c.Moves = append(c.Moves, from.Moves[move]+shift)
		c.NewKeys.AppendRows(from.NewKeys, []uint32{uint32(move)})
	}
}

// Reset drops every change, keeping the buffers.
func (c *Changes) Reset() {
	c.Rows.Reset()
	c.NewKeys.Reset()
	c.Truncates, c.Deletes, c.Offsets, c.Gaps, c.Moves = false, c.Deletes[:0], c.Offsets[:0], c.Gaps[:0], c.Moves[:0]
}
