package lakecopy

import (
	"bytes"
	"context"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/hashtable"
)

// runBytes is how much of a new unit a reader gathers before it writes. Its rows then lie together in the copy, among
// those of other readers, and keep what order they have in the lake.
const runBytes = 2 << 20

// reader is the lake.Sink of one unit after another.
type reader struct {
	*sieve
	ctx    context.Context
	writer *writer
	hasher hashtable.Hasher
	unit   *column.Vector
	// held has rows of a fresh unit that are not yet written.
	held *column.Batch

	job
	// wrote says that the job has written rows, and changed that the unit gave any change.
	wrote, changed bool
	// uncounted is the unit's bytes that the meter does not yet have as done.
	uncounted int64
}

func newReader(ctx context.Context, w *writer) (*reader, error) {
	s, err := newSieve(w.Copy, w.Functions, w.setsAside)
	return &reader{sieve: s, ctx: ctx, writer: w, unit: column.New(types.Int8.Type()), held: column.NewBatch(w.Table.Types())}, err
}

func (r *reader) run(j job) error {
	r.job, r.wrote, r.changed, r.uncounted = j, false, false, j.Bytes()
	state, err := j.Changes(r.ctx, j.state, r.scan.IDs, r)
	if err == nil {
		err = r.flush()
	}
	if err == nil && (r.wrote || !bytes.Equal(state, j.state)) {
		err = r.writer.write(r.ctx, func() error { return r.writer.setState(j.id, state, false) })
	}
	if err != nil {
		return err
	}
	meter := r.writer.Meter
	if r.changed {
		meter.UnitsChanged.Add(1)
	}
	meter.UnitsDone.Add(1)
	meter.BytesDone.Add(r.uncounted)
	return nil
}

// write is the writer's, after emptying the unit's state if a commit may come before the unit is done.
func (r *reader) write(change func() error) error {
	w := r.writer
	return w.write(r.ctx, func() error {
		if !r.wrote && w.Commit != nil {
			if err := w.setState(r.id, nil, false); err != nil {
				return err
			}
		}
		r.wrote = true
		return change()
	})
}

// settle writes what is held, and gives up knowing that no row to come is in the copy.
func (r *reader) settle() error {
	err := r.flush()
	r.fresh, r.changed = false, true
	return err
}

func (r *reader) Clear() error {
	if r.fresh && !r.changed {
		return nil
	}
	if err := r.settle(); err != nil {
		return err
	}
	w, wrote := r.writer, r.wrote
	return r.write(func() error {
		if wrote {
			return w.clear(r.ctx, w.txn.View(), []int64{r.id})
		}
		w.cleared = append(w.cleared, r.id)
		return nil
	})
}

func (r *reader) Remove(locators *column.Vector) error {
	if err := r.settle(); err != nil {
		return err
	}
	r.writer.Meter.Rows.Add(int64(locators.Len()))
	return r.write(func() error {
		for _, table := range r.writer.addressed() {
			if err := r.writer.remove(table, r.id, locators); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *reader) Put(locators *column.Vector, rows *column.Batch) error {
	share := min(int64(float64(r.Bytes())*float64(locators.Len())/float64(max(r.Rows(), 1))), r.uncounted)
	r.changed, r.uncounted = true, r.uncounted-share
	r.writer.Meter.BytesDone.Add(share)
	for lo := 0; lo < locators.Len(); lo += column.BatchRows {
		hi := min(lo+column.BatchRows, locators.Len())
		if err := r.put(locators.Slice(lo, hi), rows.Slice(lo, hi)); err != nil {
			return err
		}
	}
	return r.ctx.Err()
}

func (r *reader) put(locators *column.Vector, source *column.Batch) error {
	values, kept, bad, err := r.sift(source)
	if err != nil {
		return err
	} else if len(bad) > 0 && !r.setsAside {
		return r.refusal(r.Name(), source, bad[0])
	}
	if !r.fresh || len(bad) > 0 {
		if err := r.write(func() error { return r.leaveOut(locators, source, kept, bad) }); err != nil {
			return err
		}
	}
	if len(kept) == 0 {
		return nil
	} else if len(kept) < source.Rows {
		locators = selected(locators, kept)
	}
	r.unit.Reset()
	units := column.Extend[int64](r.unit, len(kept))
	for i := range units {
		units[i] = r.id
	}
	rows := &column.Batch{Columns: append(slices.Clip(values.Columns), r.unit, locators), Rows: len(kept)}
	if !r.fresh || r.held.Rows == 0 && rows.Size() >= runBytes {
		return r.store(rows)
	}
	if r.held.AppendBatch(rows); r.held.Size() < runBytes {
		return nil
	}
	return r.flush()
}

// leaveOut deals with the rows that are not kept: it removes any earlier version of them, and sets the bad ones aside.
func (r *reader) leaveOut(locators *column.Vector, source *column.Batch, kept []uint32, bad []badRow) error {
	w := r.writer
	if !r.fresh {
		if err := w.remove(w.Table, r.id, selected(locators, others(kept, source.Rows))); err != nil || w.letters == nil {
			return err
		}
		if err := w.remove(w.letters, r.id, locators); err != nil {
			return err
		}
	}
	letters := column.NewBatch(w.letters.Types())
	key := letters.Columns[len(letters.Columns)-len(address):]
	for _, b := range bad {
		r.letter(r.Name(), source, b).AppendTo(letters)
		column.Append(key[0], r.id)
		key[1].AppendRow(locators, int(b.row))
	}
	return w.txn.Upsert(w.letters.ID, letters, nil)
}

func (r *reader) flush() error {
	if r.held.Rows == 0 {
		return nil
	}
	defer r.held.Reset()
	return r.store(r.held)
}

func (r *reader) store(rows *column.Batch) error {
	w := r.writer
	w.Meter.Rows.Add(int64(rows.Rows))
	if !r.fresh {
		return r.write(func() error { return w.txn.Upsert(w.Table.ID, rows, nil) })
	} else if !w.moves.any() {
		return r.write(func() error { return w.txn.InsertDistinct(w.Table.ID, rows) })
	}
	hashes := hashValues(&r.hasher, rows.Columns[:len(r.values)], rows.Rows)
	return r.write(func() error {
		moved, positions := w.moves.take(hashes)
		if len(moved) == rows.Rows {
			return w.txn.Update(w.Table.ID, positions, rows)
		}
		part := column.NewBatch(rows.Types())
		part.AppendRows(rows, moved)
		if err := w.txn.Update(w.Table.ID, positions, part); err != nil {
			return err
		}
		part.Reset()
		part.AppendRows(rows, others(moved, rows.Rows))
		return w.txn.InsertDistinct(w.Table.ID, part)
	})
}

func selected(v *column.Vector, rows []uint32) *column.Vector {
	out := column.New(v.Type)
	out.AppendRows(v, rows)
	return out
}

// others returns the numbers below n that are not in an ascending list.
func others(listed []uint32, n int) []uint32 {
	rest := make([]uint32, 0, n-len(listed))
	for row := range uint32(n) {
		if len(listed) > 0 && listed[0] == row {
			listed = listed[1:]
		} else {
			rest = append(rest, row)
		}
	}
	return rest
}
