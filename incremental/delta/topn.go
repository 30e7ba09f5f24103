package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/plan"
)

// topN keeps the rows that rank among the first n of their partition. While no kept row is removed,
//
//	top(A + added) = top(top(A) + added)
//
// and a partition that loses one is read again from an index by partition and first sort key, as far as its n-th
// distinct value. So the size of a partition does not matter.
type topN struct {
	*recomputation
	// table is the input, or nil if that only grows.
	table *table
	first plan.SortKey
	n     int64
}

// mostRanks is the largest n for which that beats reading the partition.
const mostRanks = 100_000

// topN returns the window's rows whose rank is at most n.
func (c *compiler) topN(input relation, window *plan.Window, rank *plan.Column, n int64, needed *plan.ColumnSet) relation {
	carried := plan.SetOf(joined(needed.List(), plan.Uses(window).List())...).Within(columnSet(input))
	if !grows(input) {
		input = c.wholeTable(input, carried)
	}
	op := tieBroken(window, input)
	r := &recomputation{input: input, partition: window.Partition, op: func(_ *derivation, rows plan.Node) plan.Node {
		return plan.Where(over(op, rows), plan.Apply("<=", rank, plan.Bigint(n)))
	}}
	t := &topN{recomputation: r, first: window.Order[0], n: n}
	if r.candidates = t.candidates; grows(input) {
		r.input = &contenders{relation: input, top: r.op, cols: joined(carried, input.identity())}
	} else {
		t.table = input.(*table)
	}
	columns := joined(r.input.columns(), plan.SetOf(op.Columns()...).Without(columnSet(input)))
	return c.recompute(r, columns, input.identity()).read(plan.SetOf(columns...).Within(needed))
}

func (t *topN) candidates(d *derivation, old func() plan.Node) plan.Node {
	columns := t.input.columns()
	candidates := union(columns, plan.Keep(old(), columns...), d.change(t.input, after))
	removed := d.change(t.input, before)
	if removed == nil {
		return candidates
	}
	// A constant key gives an aggregate with no partition keys no row when nothing is lost.
	losers := plan.Keep(within(old(), removed, t.table.identity()), t.partition...)
	losers.Add(plan.Bool(true))
	lost := share("lost", &plan.Aggregate{Input: losers, Keys: losers.Cols})

	ranked := t.table.ordered(d, lost(), t.partition, t.first.Column, t.first.Descending)
	ranked.Ranks = int(t.n)
	withNull := plan.Extend(lost())
	unranked := *ranked
	unranked.Keys = append(slices.Clip(ranked.Keys), withNull.Add(plan.Null(t.first.Column.Type())))
	unranked.Input, unranked.Pick, unranked.Ranks = withNull, scan.All, 0
	return union(columns, except(candidates, lost(), t.partition), t.fetch(ranked), t.fetch(&unranked))
}

func (t *topN) fetch(lookup *plan.Lookup) plan.Node {
	names := plan.Renaming{}
	found := names.Clone(lookup)
	return &plan.Fetch{Input: found, Source: lookup.Source, Position: names[lookup.Position], IDs: t.table.ids, Cols: t.table.cols}
}
