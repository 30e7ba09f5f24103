package exec

// A window sorts its input, share by share, and computes on whole partitions as they come out of the sort. Only the
// columns that its functions read must be in memory for a whole partition; the others wait in a buffer that can spill.

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/exec/window"
	"github.com/tarndb/tarn/query/plan"
)

// windowPlan says where the input has what a window needs.
type windowPlan struct {
	node                *plan.Window
	space               *spill.Space
	partition, ordering []order.Key
	// Of the input's columns, the leading ones are read by the functions, and those at passed are yielded.
	columns     []*plan.Column
	passed      []int
	passedTypes []types.Type
}

// windowing computes on sorted rows. It serves one goroutine.
type windowing struct {
	*execution
	*windowPlan
	calculator *window.Calculator
	working    *column.Batch
	waiting    *spill.Buffer
	hold       spill.Hold
	out        sink

	view   column.Batch
	output assembler
}

func (e *execution) window(n *plan.Window, r request, out sink) error {
	used := *n
	used.Funcs = slices.DeleteFunc(slices.Clone(n.Funcs), func(call plan.WindowCall) bool { return !slices.Contains(r.columns, call.Result) })
	hints := keyHintsOn(r.hints, n.Partition)
	if len(used.Funcs) == 0 {
		return e.run(n.Input, request{columns: r.columns, hints: hints}, out)
	}
	w := &windowPlan{node: &used, space: e.newSpace("a window")}
	defer e.closeSpace(n, w.space)
	var columns, results []*plan.Column
	places := includeAll(&columns, n.Partition)
	for _, place := range places {
		w.partition = append(w.partition, order.Key{Column: place})
	}
	partition := len(columns)
	w.ordering = includeKeys(&columns, n.Order)
	for _, call := range used.Funcs {
		if includeAll(&columns, call.Args); call.Filter != nil {
			include(&columns, call.Filter)
		}
		results = append(results, call.Result)
	}
	w.columns, columns = columns, slices.Clip(columns)
	_, passed := split(r.columns, results)
	w.passed, w.passedTypes = includeAll(&columns, passed), plan.Types(passed)
	out = e.arrange(slices.Concat(passed, results), r.columns, out)
	input := func(add sink) error {
		if r.ranks > 0 {
			add = e.keepLeaders(w.space, partition, w.ordering[0], r.ranks, add)
		}
		return e.run(n.Input, request{columns: columns, hints: hints}, add)
	}
	if partition == 0 {
		return w.compute(e, input, out)
	}
	return e.inShares(w.space, places, input, out, w.compute)
}

// compute pushes the results for some whole partitions.
func (p *windowPlan) compute(e *execution, input producer, out sink) error {
	w := &windowing{execution: e, windowPlan: p, out: out, hold: p.space.Hold()}
	defer w.hold.Release()
	w.working, w.waiting = column.NewBatch(plan.Types(p.columns)), p.space.Buffer(p.passedTypes)
	w.calculator = &window.Calculator{Window: p.node, Columns: p.columns, Env: e.Functions, Params: e.Params, Check: w.account}
	s := e.newSorter(p.space, slices.Concat(p.partition, p.ordering))
	defer s.release()
	if err := input(s.add); err != nil {
		return err
	}
	if err := s.finish(w.add); err != nil {
		return err
	}
	return w.flush()
}

// account is told the bytes that the calculator holds.
func (w *windowing) account(bytes int) error {
	return cmp.Or(w.hold.Need(w.working.Size()+bytes), w.check())
}

// add takes sorted rows, and pushes those of the partitions that they complete.
func (w *windowing) add(_ int, b *column.Batch) error {
	start := w.lastPartition(b)
	if start > 0 || w.working.Rows > 0 && order.Compare(w.partition, b, 0, w.working, w.working.Rows-1) != 0 {
		if err := w.keep(b, 0, start); err != nil {
			return err
		}
		if err := w.flush(); err != nil {
			return err
		}
	}
	return w.keep(b, start, b.Rows)
}

// lastPartition returns the first row of b that is in the same partition as its last.
func (w *windowing) lastPartition(b *column.Batch) int {
	return sort.Search(b.Rows, func(row int) bool { return order.Compare(w.partition, b, row, b, b.Rows-1) == 0 })
}

func (w *windowing) keep(b *column.Batch, lo, hi int) error {
	w.working.AppendRange(b, lo, hi)
	w.view.Columns, w.view.Rows = pick(w.view.Columns, b, w.passed), b.Rows
	return cmp.Or(w.waiting.AppendRange(&w.view, lo, hi), w.account(0))
}

func (w *windowing) flush() error {
	chunks, err := w.waiting.Finish()
	if err != nil || len(chunks) == 0 {
		return err
	}
	defer chunks.Release()
	results, err := w.calculator.Compute(w.working)
	if err != nil {
		return err
	}
	var reader spill.Reader
	lo, width := 0, 0
	for _, result := range results {
		width += widest([]*column.Vector{result.Values})
	}
	for _, chunk := range chunks {
		b, err := reader.Read(chunk)
		if err != nil {
			return err
		}
		err = w.pushSliced(0, b, rowsOfWidth(width), func(_ int, b *column.Batch) error {
			w.output.begin(b.Rows)
			w.output.add(b.Columns...)
			for _, result := range results {
				w.output.fresh(result.Values.Type).AppendRows(result.Values, result.Rows[lo:lo+b.Rows])
			}
			lo += b.Rows
			return cmp.Or(w.out(0, &w.output.batch), w.check())
		})
		if err != nil {
			return err
		}
	}
	w.working.Reset()
	return nil
}
