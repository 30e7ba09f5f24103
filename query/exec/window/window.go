// Package window computes window functions over sorted rows that are in memory.
package window

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// scratchBytesPerRow covers the divisions, the frames and the numbering of rows.
const scratchBytesPerRow = 32

// Calculator computes the functions of a window. It serves one goroutine.
type Calculator struct {
	Window *plan.Window
	// Columns are those of the batches that it is given.
	Columns []*plan.Column
	Env     *function.Env
	Params  []*column.Vector
	// Check is told now and then how many bytes the calculator holds, and can end the work with an error.
	Check func(bytes int) error

	batch             *column.Batch
	partitions, peers division
	comparer          hashtable.Comparer
	held              int
}

// Result gives row i the value in row Rows[i] of Values, since many rows often have one value.
type Result struct {
	Values *column.Vector
	Rows   []uint32
}

// division splits rows into runs.
type division struct {
	starts []int32 // of each run, and then the number of rows
	runs   []int32 // the run of each row
}

// around returns the run that holds a row.
func (d *division) around(row int) span { return span{d.starts[d.runs[row]], d.starts[d.runs[row]+1]} }

// span is rows lo to hi. It is empty unless lo < hi.
type span struct{ lo, hi int32 }

// Compute returns the result of each function for b, which is whole partitions in the window's order.
func (c *Calculator) Compute(b *column.Batch) ([]Result, error) {
	c.batch, c.held = b, scratchBytesPerRow*b.Rows
	keys := c.vectors(c.Window.Partition)
	if err := c.divide(&c.partitions, keys); err != nil {
		return nil, err
	}
	for _, key := range c.Window.Order {
		keys = append(keys, c.vector(key.Column))
	}
	if err := c.divide(&c.peers, keys); err != nil {
		return nil, err
	}
	results := make([]Result, len(c.Window.Funcs))
	for i := range results {
		result, err := c.compute(&c.Window.Funcs[i])
		if err != nil {
			return nil, err
		}
		if result.Rows == nil {
			result.Rows = selection.All(b.Rows)
		}
		results[i] = result
		c.held += result.Values.Size() + 4*b.Rows
	}
	return results, c.Check(c.held)
}

func (c *Calculator) compute(call *plan.WindowCall) (Result, error) {
	if call.Aggregate != nil {
		return c.aggregate(call)
	}
	switch call.Name {
	case "row_number", "rank", "dense_rank", "percent_rank", "cume_dist":
		return c.rank(call)
	case "ntile":
		return c.ntile(call)
	case "lag", "lead":
		return c.neighbour(call)
	case "first_value", "last_value", "nth_value":
		return c.frameValue(call)
	}
	return Result{}, sqlerr.Unsupported("window function %s", call.Name)
}

func (c *Calculator) vector(col *plan.Column) *column.Vector {
	return c.batch.Columns[slices.Index(c.Columns, col)]
}

func (c *Calculator) vectors(columns []*plan.Column) []*column.Vector {
	vectors := make([]*column.Vector, len(columns))
	for i, col := range columns {
		vectors[i] = c.vector(col)
	}
	return vectors
}

// inBatches visits all the rows a batch at a time, and checks in between.
func (c *Calculator) inBatches(visit func(lo, hi int) error) error {
	for lo := 0; lo < c.batch.Rows; lo += column.BatchRows {
		if err := c.Check(c.held); err != nil {
			return err
		}
		if err := visit(lo, min(lo+column.BatchRows, c.batch.Rows)); err != nil {
			return err
		}
	}
	return nil
}

// divide starts a run wherever the keys change.
func (c *Calculator) divide(d *division, keys []*column.Vector) error {
	if err := c.Check(c.held); err != nil {
		return err
	}
	d.starts, d.runs = append(d.starts[:0], 0), selection.Sized(d.runs, c.batch.Rows)
	d.runs[0] = 0
	all := column.Batch{Columns: keys}
	err := c.inBatches(func(lo, hi int) error {
		lo = max(lo-1, 0)
		for i, changed := range c.comparer.Changes(all.Slice(lo, hi).Columns, hi-lo) {
			if changed != 0 {
				d.starts = append(d.starts, int32(lo+i+1))
			}
			d.runs[lo+i+1] = int32(len(d.starts) - 1)
		}
		return nil
	})
	d.starts = append(d.starts, int32(c.batch.Rows))
	return err
}

// integerAt returns a row of a vector of integers of any width.
func integerAt(v *column.Vector, row int) int64 {
	if v.Width() == 4 {
		return int64(column.Values[int32](v)[row])
	}
	return column.Values[int64](v)[row]
}
