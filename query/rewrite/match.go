package rewrite

import (
	"maps"
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// Matching pairs the leaves of a query's block with those of a definition's, and renames the query's columns to the
// definition's. A column with no counterpart keeps its own name, and so equals nothing in the definition.

// mostPairings bounds the search among the leaves of a block that reads one table many times.
const mostPairings = 500

// matchBlocks calls accept for each way in which the query's block is the stored one under extra conditions, until it
// returns true. The conditions are over the stored block's leaves.
func matchBlocks(query, stored *block, names plan.Renaming, accept func(names plan.Renaming, extra []plan.Expr) bool) bool {
	budget := mostPairings
	var pair func(leaves, free []*leaf, names plan.Renaming) bool
	pair = func(leaves, free []*leaf, names plan.Renaming) bool {
		if len(leaves) == 0 {
			extra, ok := beyond(names.Exprs(query.conds), stored.conds)
			return ok && accept(names, extra)
		}
		for i, candidate := range free {
			tried := maps.Clone(names)
			if budget--; budget > 0 && matchLeaves(leaves[0], candidate, tried) && pair(leaves[1:], slices.Delete(slices.Clone(free), i, i+1), tried) {
				return true
			}
		}
		return false
	}
	return len(query.leaves) == len(stored.leaves) && pair(query.leaves, stored.leaves, names)
}

// matchLeaves reports whether two leaves yield the same rows, and adds their columns to names.
func matchLeaves(query, stored *leaf, names plan.Renaming) bool {
	if len(query.inputs) != len(stored.inputs) {
		return false
	}
	for i := range query.inputs {
		if !matchInputs(query, stored, i, names) {
			return false
		}
	}
	switch q := query.Node.(type) {
	case *plan.Scan:
		return matchAs(q, stored, names, matchScans)
	case *plan.Join:
		return matchAs(q, stored, names, matchJoins)
	case *plan.Aggregate:
		return matchAs(q, stored, names, matchAggregates)
	case *plan.Window:
		return matchAs(q, stored, names, matchWindows)
	case *plan.Union:
		return matchAs(q, stored, names, matchUnions)
	case *plan.Expand:
		return matchAs(q, stored, names, matchExpands)
	}
	// The rest either promise an order, which a table does not keep, or are too rare to be worth it.
	return false
}

func matchAs[N plan.Node](query N, stored *leaf, names plan.Renaming, match func(query, stored N, names plan.Renaming) bool) bool {
	node, ok := stored.Node.(N)
	return ok && match(query, node, names)
}

// matchInputs matches the i-th inputs of two leaves exactly, and pairs the columns that have the same value.
func matchInputs(query, stored *leaf, i int, names plan.Renaming) bool {
	from, to := query.inputs[i], stored.inputs[i]
	return matchBlocks(from, to, names, func(found plan.Renaming, extra []plan.Expr) bool {
		if len(extra) > 0 {
			return false
		}
		maps.Copy(names, found)
		columns := plan.Inputs(stored.Node)[i].Columns()
		values := to.resolveAll(plan.Exprs(columns))
		for _, c := range plan.Inputs(query.Node)[i].Columns() {
			if at := plan.Index(values, found.Expr(from.resolve(c))); at >= 0 {
				names[c] = columns[at]
			}
		}
		return true
	})
}

func matchScans(query, stored *plan.Scan, names plan.Renaming) bool {
	for i, id := range query.IDs {
		if at := slices.Index(stored.IDs, id); at >= 0 {
			names[query.Cols[i]] = stored.Cols[at]
		}
	}
	return query.Table.ID == stored.Table.ID
}

func matchJoins(query, stored *plan.Join, names plan.Renaming) bool {
	extra, ok := beyond(names.Exprs(query.Conds), stored.Conds)
	if query.Mark != nil {
		names[query.Mark] = stored.Mark
	}
	return query.Kind == stored.Kind && ok && len(extra) == 0 && sameOptional(query.Test, stored.Test, names)
}

func matchAggregates(query, stored *plan.Aggregate, names plan.Renaming) bool {
	for _, q := range query.Funcs {
		for _, s := range stored.Funcs {
			if q.Func == s.Func && repeatable(q) && q.Distinct == s.Distinct && names.Column(q.Filter) == s.Filter &&
				slices.Equal(names.Columns(q.Args), s.Args) && sameOrder(q.Order, s.Order, names) {
				names[q.Result] = s.Result
			}
		}
	}
	return sameSet(names.Columns(query.Keys), stored.Keys)
}

// repeatable reports whether a refresh and a query compute the very same result. A dynamic table's float sums are
// exact, where a query's round at every step.
func repeatable(f plan.AggregateCall) bool {
	name, result := f.Func.Name, f.Func.Result
	return name != "sum" && name != "avg" || !result.Is(types.Float4) && !result.Is(types.Float8)
}

func matchWindows(query, stored *plan.Window, names plan.Renaming) bool {
	sameBound := func(a, b plan.FrameBound) bool { return a.Kind == b.Kind && sameOptional(a.Offset, b.Offset, names) }
	for _, q := range query.Funcs {
		for _, s := range stored.Funcs {
			if q.Name == s.Name && q.Aggregate == s.Aggregate && names.Column(q.Filter) == s.Filter && slices.Equal(names.Columns(q.Args), s.Args) &&
				q.Frame.Unit == s.Frame.Unit && q.Frame.Exclude == s.Frame.Exclude && sameBound(q.Frame.Start, s.Frame.Start) && sameBound(q.Frame.End, s.Frame.End) {
				names[q.Result] = s.Result
			}
		}
	}
	return sameSet(names.Columns(query.Partition), stored.Partition) && sameOrder(query.Order, stored.Order, names)
}

func matchUnions(query, stored *plan.Union, names plan.Renaming) bool {
	for i, c := range query.Cols {
		for j, other := range stored.Cols {
			if slices.EqualFunc(query.From, stored.From, func(q, s []*plan.Column) bool { return names.Column(q[i]) == s[j] }) {
				names[c] = other
			}
		}
	}
	return true
}

func matchExpands(query, stored *plan.Expand, names plan.Renaming) bool {
	if query.Ordinal != nil && stored.Ordinal != nil {
		names[query.Ordinal] = stored.Ordinal
	}
	return slices.EqualFunc(query.Funcs, stored.Funcs, func(q, s plan.ExpandCall) bool {
		if q.Func != s.Func || !slices.Equal(names.Columns(q.Args), s.Args) {
			return false
		}
		for i, c := range q.Results {
			names[c] = s.Results[i]
		}
		return true
	})
}

func sameOptional(query, stored plan.Expr, names plan.Renaming) bool {
	if query == nil || stored == nil {
		return query == stored
	}
	return plan.Equal(names.Expr(query), stored)
}

func sameOrder(query, stored []plan.SortKey, names plan.Renaming) bool {
	return slices.EqualFunc(query, stored, func(q, s plan.SortKey) bool { return names.Column(q.Column) == s.Column && q.Order == s.Order })
}

func sameSet(a, b []*plan.Column) bool {
	return plan.SetOf(a...).HasAll(b) && plan.SetOf(b...).HasAll(a)
}
