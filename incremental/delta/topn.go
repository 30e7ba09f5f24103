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
	table *table
	first plan.SortKey
	n     int64
}

// mostRanks is the largest n for which that beats reading the partition.
const mostRanks = 100_000

// ranksOnly reports whether a window's results for its first rows do not depend on the later ones.
func ranksOnly(window *plan.Window) bool {
	return len(window.Order) > 0 && !slices.Contains(window.Partition, window.Order[0].Column) &&
		!slices.ContainsFunc(window.Funcs, func(f plan.WindowCall) bool {
			return f.Aggregate != nil || f.Name != "row_number" && f.Name != "rank" && f.Name != "dense_rank"
		})
}

// topN returns the window's rows whose rank is at most n.
func (c *compiler) topN(input relation, window *plan.Window, rank *plan.Column, n int64, needed *plan.ColumnSet) relation {
	carried := plan.SetOf(joined(needed.List(), plan.Uses(window).List())...).Within(columnSet(input))
	t := &topN{table: c.wholeTable(input, carried), first: window.Order[0], n: n}
	op := tieBroken(window, t.table)
	t.recomputation = &recomputation{input: t.table, partition: window.Partition, candidates: t.candidates}
	t.op = func(_ *derivation, rows plan.Node) plan.Node {
		return plan.Where(over(op, rows), plan.Apply("<=", rank, plan.Bigint(n)))
	}
	return c.recompute(t.recomputation, op.Columns(), t.table.identity()).read(plan.SetOf(op.Columns()...).Within(needed))
}

func (t *topN) candidates(d *derivation, old func() plan.Node) plan.Node {
	columns := t.table.columns()
	candidates := union(columns, plan.Keep(old(), columns...), d.change(t.table, after))
	removed := d.change(t.table, before)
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

// rankBound finds among the conditions on a window one that bounds a rank from above.
func rankBound(window *plan.Window, conds []plan.Expr) (rank *plan.Column, n int64) {
	for _, cond := range conds {
		call, ok := cond.(*plan.Call)
		if !ok || len(call.Args) != 2 {
			continue
		}
		for side, bounds := range [][]string{{"<", "<=", "="}, {">", ">=", "="}} {
			c, _ := call.Args[side].(*plan.Column)
			isRank := slices.ContainsFunc(window.Funcs, func(f plan.WindowCall) bool { return f.Result == c })
			if n, ok := plan.ConstantCount(call.Args[1-side]); ok && isRank && slices.Contains(bounds, call.Func.Name) {
				return c, n
			}
		}
	}
	return nil, 0
}
