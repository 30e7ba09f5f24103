package lakecopy

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/lake"
	"github.com/tarndb/tarn/internal/lake/warehouse"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/function"
)

// Options says how a copy is updated. Functions and Meter are required.
type Options struct {
	Functions *function.Env
	Memory    *memory.Budget
	Meter     *Meter
	// Cores is how many to use, or 0 for all.
	Cores int
	// Afresh reads everything again.
	Afresh bool
	// Commit, if not nil, is called now and then to commit the transaction, and returns the one to go on in. It is for
	// a copy that is not yet filled.
	Commit func() (*mirror.Txn, error)
}

// Meter counts what updates have done, and may be read while they run.
type Meter struct {
	// Units and Bytes count what there is to go through, and UnitsDone and BytesDone what has been.
	Units, UnitsDone, Bytes, BytesDone atomic.Int64
	// UnitsChanged counts the units that gave any change, and Rows the rows that were written or removed.
	UnitsChanged, Rows atomic.Int64
}

// Counters lists the meter's, always in one order.
func (m *Meter) Counters() []*atomic.Int64 {
	return []*atomic.Int64{&m.Units, &m.UnitsDone, &m.Bytes, &m.BytesDone, &m.UnitsChanged, &m.Rows}
}

// job is the update of one unit.
type job struct {
	lake.Unit
	id int64
	// state is nil if the copy is not known to have any of the unit's rows, and fresh says that it has none.
	state []byte
	fresh bool
}

// Update makes the copy equal to a snapshot, and sets its progress to that snapshot's mark.
func (c *Copy) Update(ctx context.Context, txn *mirror.Txn, view *warehouse.View, options Options) error {
	w, err := newWriter(c, txn, options)
	if err != nil {
		return err
	}
	defer w.moves.release()
	jobs, err := w.plan(ctx, view)
	if err != nil {
		return err
	}
	group, within := errgroup.WithContext(ctx)
	var taken atomic.Int64
	// There are more readers than cores, so that some can wait for storage.
	for range min(2*cmp.Or(options.Cores, runtime.GOMAXPROCS(0)), len(jobs)) {
		group.Go(func() error {
			return fault.Catch(func() error {
				r, err := newReader(within, w)
				for i := taken.Add(1); i <= int64(len(jobs)) && err == nil; i = taken.Add(1) {
					err = r.run(jobs[i-1])
				}
				return err
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := w.finish(ctx); err != nil {
		return err
	}
	w.txn.SetProgress(c.Table.ID, view.Marshal())
	if _, filled := c.Mark(w.base); filled && !options.Afresh {
		return nil
	}
	// The index would otherwise hold up the first refresh that changes a row.
	return w.txn.View().Table(c.Table.ID).Prepare(ctx, c.Table.Key, true)
}

// plan returns a job for each unit of a snapshot, and has the writer clear those that have gone or are in doubt.
func (w *writer) plan(ctx context.Context, view *warehouse.View) ([]job, error) {
	units, err := view.Units(ctx)
	if err != nil {
		return nil, err
	}
	if units, err = w.prune(units); err != nil {
		return nil, err
	}
	states, err := w.readStates(ctx)
	if err != nil {
		return nil, err
	}
	jobs, doubtful := make([]job, len(units)), []int64(nil)
	for i, u := range units {
		id := warehouse.UnitID(u.Name())
		state, known := states[id]
		if delete(states, id); known && len(state) == 0 {
			state, doubtful = nil, append(doubtful, id)
		}
		jobs[i] = job{Unit: u, id: id, state: state, fresh: !known}
		w.Meter.Bytes.Add(u.Bytes())
	}
	w.Meter.Units.Add(int64(len(jobs)))
	for gone := range states {
		if w.cleared = append(w.cleared, gone); err == nil {
			err = w.setState(gone, nil, true)
		}
	}
	if err == nil && len(states) > 0 && w.Commit == nil && slices.ContainsFunc(jobs, func(j job) bool { return j.fresh }) {
		err = w.moves.load(ctx, w.Table, w.base.Table(w.Table.ID), w.cleared)
	}
	w.cleared = append(w.cleared, doubtful...)
	return jobs, err
}

// prune leaves out the units in which the lake's statistics say that no row passes the copy's conditions.
func (w *writer) prune(units []lake.Unit) ([]lake.Unit, error) {
	if len(w.conds) == 0 {
		return units, nil
	}
	filter, err := w.compileFilter(w.Functions)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(units), func(u lake.Unit) bool {
		return len(filter.Prune(func(i int) *scan.Bounds { return u.Bounds(w.scan.IDs[i]) }, []uint32{0})) == 0
	}), nil
}

func (w *writer) readStates(ctx context.Context) (map[int64][]byte, error) {
	states, stored := map[int64][]byte{}, w.base.Table(w.units.ID)
	err := eachRowOf(ctx, w.units, stored, nil, func(positions []int64) error {
		rows := column.NewBatch(w.units.Types())
		if err := stored.Fetch(ctx, positions, w.units.ColumnIDs(), rows); err != nil {
			return err
		}
		for i, id := range column.Values[int64](rows.Columns[0]) {
			states[id] = bytes.Clone(rows.Columns[1].Bytes(i))
		}
		return nil
	})
	return states, err
}
