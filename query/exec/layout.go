package exec

// Operators agree on where a column is by asking for it: a parent lists what it needs, and its input yields
// exactly that. Nothing else is ever copied.

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// maxBatchBytes bounds the batches of operators that repeat or make values, unless one row is larger.
const maxBatchBytes = 8 << 20

// include returns the position of item in a list, adding it if it is missing. The list's owner has clipped it.
func include[T comparable](list *[]T, item T) int {
	if i := slices.Index(*list, item); i >= 0 {
		return i
	}
	*list = append(*list, item)
	return len(*list) - 1
}

func includeAll[T comparable](list *[]T, items []T) []int {
	places := make([]int, len(items))
	for i, item := range items {
		places[i] = include(list, item)
	}
	return places
}

func includeKeys(list *[]*plan.Column, keys []plan.SortKey) []order.Key {
	placed := make([]order.Key, len(keys))
	for i, key := range keys {
		placed[i] = order.Key{Column: include(list, key.Column), Order: key.Order}
	}
	return placed
}

// position returns where c is among the columns of the node that is asked for it.
func position(columns []*plan.Column, c *plan.Column) int {
	i := slices.Index(columns, c)
	if i < 0 {
		panic(sqlerr.New(sqlerr.InternalError, "a plan reads column %q from a node that lacks it", c.Name))
	}
	return i
}

func positions(columns, wanted []*plan.Column) []int {
	places := make([]int, len(wanted))
	for i, c := range wanted {
		places[i] = position(columns, c)
	}
	return places
}

// split returns the columns that are among own, and the others.
func split(columns, own []*plan.Column) (owned, others []*plan.Column) {
	for _, c := range columns {
		if slices.Contains(own, c) {
			owned = append(owned, c)
		} else {
			others = append(others, c)
		}
	}
	return owned, slices.Clip(others)
}

// pick returns the vectors of b at the given places, in the memory of scratch.
func pick(scratch []*column.Vector, b *column.Batch, places []int) []*column.Vector {
	scratch = selection.Sized(scratch, len(places))
	for i, place := range places {
		scratch[i] = b.Columns[place]
	}
	return scratch
}

// arrange returns a sink for batches of the given columns, which passes on those that are wanted.
func (e *execution) arrange(given, wanted []*plan.Column, out sink) sink {
	if slices.Equal(given, wanted) {
		return out
	}
	places, views := positions(given, wanted), make(local[column.Batch], e.workers)
	return func(worker int, b *column.Batch) error {
		view := views.get(worker)
		view.Columns, view.Rows = pick(view.Columns, b, places), b.Rows
		return out(worker, view)
	}
}

// assembler puts an output batch together from rows of other batches.
type assembler struct {
	batch   column.Batch
	scratch []*column.Vector
}

// begin starts a batch of n rows.
func (a *assembler) begin(n int) { a.batch.Columns, a.batch.Rows = a.batch.Columns[:0], n }

// add adds vectors as they are.
func (a *assembler) add(vectors ...*column.Vector) {
	a.batch.Columns = append(a.batch.Columns, vectors...)
}

// gather adds the listed rows of vectors, copying them unless they are all the rows in order.
func (a *assembler) gather(vectors []*column.Vector, rows []uint32) {
	if len(vectors) == 0 || len(rows) == vectors[0].Len() && slices.Equal(rows, selection.All(len(rows))) {
		a.add(vectors...)
		return
	}
	for _, v := range vectors {
		a.fresh(v.Type).Gather(v, rows)
	}
}

// nulls adds columns that are NULL in every row.
func (a *assembler) nulls(columns []*plan.Column) {
	for _, c := range columns {
		v := a.fresh(c.DataType)
		for range a.batch.Rows {
			v.AppendNull()
		}
	}
}

// fresh adds an empty vector for the caller to fill, and returns it.
func (a *assembler) fresh(t types.Type) *column.Vector {
	i := len(a.batch.Columns)
	for len(a.scratch) <= i {
		a.scratch = append(a.scratch, nil)
	}
	if a.scratch[i] == nil {
		a.scratch[i] = column.New(t)
	}
	a.scratch[i].Reset()
	a.add(a.scratch[i])
	return a.scratch[i]
}

// widest returns about the bytes in the largest row of some vectors, leaving out those of fixed width.
func widest(vectors []*column.Vector) int {
	width := 0
	for _, v := range vectors {
		if v.Dict != nil {
			width += len(v.Dict.Data) / max(v.Dict.Len(), 1)
		}
		if v.Width() != 0 {
			continue
		}
		longest := uint32(0)
		for i, end := range v.Offsets[1:] {
			longest = max(longest, end-v.Offsets[i])
		}
		if v.Elems != nil {
			width += int(longest) * (1 + v.Elems.Size()/max(v.Elems.Len(), 1))
		} else {
			width += int(longest)
		}
	}
	return width
}

// rowsOfWidth returns how many rows of the given bytes make a batch.
func rowsOfWidth(width int) int { return min(max(maxBatchBytes/max(width, 1), 1), column.BatchRows) }

// pushSliced pushes a batch of any length, at most step rows at a time.
func (e *execution) pushSliced(worker int, b *column.Batch, step int, out sink) error {
	if b.Rows > 0 && b.Rows <= step {
		return out(worker, b)
	}
	for lo := 0; lo < b.Rows; lo += step {
		if err := e.check(); err != nil {
			return err
		}
		if err := out(worker, b.Slice(lo, min(lo+step, b.Rows))); err != nil {
			return err
		}
	}
	return nil
}
