package window

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// RanksOnly reports whether a window's results for its first rows do not depend on the later ones.
func RanksOnly(window *plan.Window) bool {
	return len(window.Order) > 0 && !slices.Contains(window.Partition, window.Order[0].Column) &&
		!slices.ContainsFunc(window.Funcs, func(f plan.WindowCall) bool {
			return f.Aggregate != nil || f.Name != "row_number" && f.Name != "rank" && f.Name != "dense_rank"
		})
}

// RankBound finds among the conditions on a window one that bounds a rank from above.
func RankBound(window *plan.Window, conds []plan.Expr) (rank *plan.Column, n int64) {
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
