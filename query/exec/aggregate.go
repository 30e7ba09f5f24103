package exec

// Each worker aggregates into a table of its own, and the tables are combined at the end. A table that is
// refused memory, or that grows without absorbing rows, is emptied into partitions as partial states.
//
// A call with DISTINCT or ORDER BY takes a detour: its rows go through an aggregation with no calls, or a
// sort, or both, and reach the tables after the input has ended. So it spills as those do.

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/plan"
)

// aggregation groups rows whose leading columns are the keys.
type aggregation struct {
	*execution
	space    *spill.Space
	keyTypes []types.Type
	funcs    []*aggregate.Function
	tables   local[groupTable]
}

// feed says where a batch has the arguments of one function.
type feed struct {
	function int
	args     []int
	filter   int // or -1
}

// detour is the way of a call with DISTINCT or ORDER BY.
type detour struct {
	columns  []int // of the input: the keys, the arguments and the order
	filter   int   // or -1
	distinct *aggregation
	sorter   *sorter
	feed     feed
	states   local[selector]
}

func (e *execution) aggregate(n *plan.Aggregate, r request, out sink) error {
	keys := distinct(n.Keys)
	a := e.newAggregation(e.newSpace("an aggregation"), plan.Types(keys))
	defer e.closeSpace(n, a.space)
	columns, yielded := keys, keys
	var direct []feed
	var detours []*detour
	for _, call := range n.Funcs {
		if !slices.Contains(r.columns, call.Result) {
			continue
		}
		if call.Func.Unsorted != nil && len(call.Order) == 1 && !call.Order[0].Descending {
			call.Func, call.Order = call.Func.Unsorted, nil
		}
		f := feed{function: len(a.funcs), filter: -1}
		if a.funcs, yielded = append(a.funcs, call.Func), append(yielded, call.Result); call.Filter != nil {
			f.filter = include(&columns, call.Filter)
		}
		if call.Distinct || len(call.Order) > 0 {
			detours = append(detours, a.newDetour(call, f, keys, &columns))
		} else {
			f.args = includeAll(&columns, call.Args)
			direct = append(direct, f)
		}
	}
	// Every group must be seen, and a detour with no filter sees them all.
	skipsTables := len(direct) == 0 && slices.ContainsFunc(detours, func(d *detour) bool { return d.filter < 0 })
	err := e.run(n.Input, request{columns: columns, hints: keyHintsOn(r.hints, keys)}, func(worker int, b *column.Batch) error {
		for _, d := range detours {
			if err := d.add(worker, b); err != nil {
				return err
			}
		}
		if skipsTables {
			return nil
		}
		return a.add(worker, b, direct...)
	})
	for _, d := range detours {
		if err == nil {
			err = d.finish(func(worker int, b *column.Batch) error { return a.add(worker, b, d.feed) })
		}
	}
	if err != nil {
		return err
	}
	return a.finish(e.arrange(yielded, r.columns, out))
}

func (e *execution) newAggregation(space *spill.Space, keyTypes []types.Type) *aggregation {
	return &aggregation{execution: e, space: space, keyTypes: keyTypes, tables: make(local[groupTable], e.workers)}
}

func (a *aggregation) add(worker int, b *column.Batch, feeds ...feed) error {
	if a.tables[worker] == nil {
		a.tables[worker] = a.newTable()
	}
	return a.tables[worker].add(b, feeds)
}

func (a *aggregation) newDetour(call plan.AggregateCall, f feed, keys []*plan.Column, input *[]*plan.Column) *detour {
	d := &detour{filter: f.filter, states: make(local[selector], a.workers)}
	d.feed = feed{function: f.function, args: includeAll(&keys, call.Args), filter: -1}
	ordering := call.Order
	if len(ordering) == 0 && call.Func.OrderSensitive {
		// PostgreSQL finds distinct values by sorting them, and users count on the order.
		for _, arg := range call.Args {
			ordering = append(ordering, plan.SortKey{Column: arg})
		}
	}
	if len(ordering) > 0 {
		d.sorter = a.newSorter(a.space, includeKeys(&keys, ordering))
	}
	if call.Distinct {
		d.distinct = a.newAggregation(a.space, plan.Types(keys))
	}
	d.columns = includeAll(input, keys)
	return d
}

func (d *detour) add(worker int, b *column.Batch) error {
	rows := d.states.get(worker).apply(b, d.columns, d.filter)
	switch {
	case rows.Rows == 0:
		return nil
	case d.distinct != nil:
		return d.distinct.add(worker, rows)
	}
	return d.sorter.add(worker, rows)
}

func (d *detour) finish(out sink) error {
	if d.sorter == nil {
		return d.distinct.finish(out)
	}
	if d.distinct != nil {
		if err := d.distinct.finish(d.sorter.add); err != nil {
			return err
		}
	}
	return d.sorter.finish(out)
}

// selector takes some columns of the rows that pass a FILTER clause.
type selector struct {
	vectors []*column.Vector
	rows    []uint32 // those that passed, if there is a filter
	output  assembler
}

func (s *selector) apply(b *column.Batch, columns []int, filter int) *column.Batch {
	s.vectors = pick(s.vectors, b, columns)
	if filter < 0 {
		s.output.begin(b.Rows)
		s.output.add(s.vectors...)
		return &s.output.batch
	}
	s.rows = selection.True(b.Columns[filter], selection.All(b.Rows), selection.Sized(s.rows, b.Rows))
	s.output.begin(len(s.rows))
	s.output.gather(s.vectors, s.rows)
	return &s.output.batch
}
