package optimize

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// withholdFromUnion withholds the columns that every input takes from the same column of one table.
func withholdFromUnion(n *plan.Union, used *plan.ColumnSet, want func(*plan.Column) bool) (plan.Node, []*plan.Fetch) {
	late := indexes(len(n.Cols), func(i int) bool { return !used.Has(n.Cols[i]) && want(n.Cols[i]) })
	for len(late) > 0 {
		kept := indexes(len(n.Cols), func(i int) bool { return !slices.Contains(late, i) })
		union := &plan.Union{Cols: pick(n.Cols, kept)}
		var first *plan.Fetch
		agreed := slices.Clone(late)
		for branch, from := range n.From {
			input, fetches := withhold(n.Inputs[branch], plan.SetOf(pick(from, kept)...), plan.SetOf(pick(from, late)...).Has)
			if len(fetches) != 1 || branch > 0 && fetches[0].Source != first.Source {
				return n, nil
			}
			if branch == 0 {
				first = fetches[0]
			}
			agreed = slices.DeleteFunc(agreed, func(i int) bool {
				at, firstAt := slices.Index(fetches[0].Cols, from[i]), slices.Index(first.Cols, n.From[0][i])
				return at < 0 || firstAt < 0 || fetches[0].IDs[at] != first.IDs[firstAt]
			})
			union.Inputs, union.From = append(union.Inputs, input), append(union.From, append(pick(from, kept), fetches[0].Position))
		}
		if len(agreed) == len(late) {
			fetch := &plan.Fetch{Source: first.Source, Position: first.Position.Twin(), Cols: pick(n.Cols, late)}
			for _, c := range pick(n.From[0], late) {
				fetch.IDs = append(fetch.IDs, first.IDs[slices.Index(first.Cols, c)])
			}
			union.Cols = append(union.Cols, fetch.Position)
			return union, []*plan.Fetch{fetch}
		}
		late = agreed
	}
	return n, nil
}
