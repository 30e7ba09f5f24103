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
	if c.Interleaved {
		return sqlerr.Unsupported("a truncate on a topic with several partitions").
			WithDetail("Nothing orders it against the records of the other partitions.")
	}
	c.Reset()
	c.Truncates, c.truncatedAt = true, offset
	return nil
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

// Reset drops every change, keeping the buffers.
func (c *Changes) Reset() {
	c.Rows.Reset()
	c.NewKeys.Reset()
	c.Truncates, c.Deletes, c.Offsets, c.Gaps, c.Moves = false, c.Deletes[:0], c.Offsets[:0], c.Gaps[:0], c.Moves[:0]
}
