package rewrite

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/plan"
)

// beyond returns the conditions of a query that stored rows must still be tested for, or false if the query may want
// rows that the stored conditions leave out.
func beyond(query, stored []plan.Expr) (extra []plan.Expr, ok bool) {
	for _, cond := range stored {
		if !slices.ContainsFunc(query, func(given plan.Expr) bool { return implies(given, cond) }) {
			return nil, false
		}
	}
	for _, cond := range query {
		if !slices.ContainsFunc(stored, func(given plan.Expr) bool { return implies(given, cond) }) {
			extra = append(extra, cond)
		}
	}
	return extra, true
}

// implies reports whether cond is certainly true wherever given is.
func implies(given, cond plan.Expr) bool {
	if plan.Equal(given, cond) {
		return true
	}
	if a, ok := plan.AsEquality(given); ok {
		if b, ok := plan.AsEquality(cond); ok && (b.NullsEqual || !a.NullsEqual) && plan.Equal(a.Left, b.Right) && plan.Equal(a.Right, b.Left) {
			return true
		}
	}
	if alternatives := alternativesOf(given); alternatives != nil {
		return !slices.ContainsFunc(alternatives, func(alternative plan.Expr) bool { return !implies(alternative, cond) })
	}
	if alternatives := alternativesOf(cond); alternatives != nil {
		return slices.ContainsFunc(alternatives, func(alternative plan.Expr) bool { return implies(given, alternative) })
	}
	a, ok := asBound(given)
	if !ok {
		return false
	}
	if b, ok := asBound(cond); ok {
		return plan.Equal(a.subject, b.subject) && a.within(b)
	}
	return plan.Equal(plan.NotNull(a.subject), cond)
}

// alternativesOf returns the branches of an OR or a short IN, or nil.
func alternativesOf(cond plan.Expr) []plan.Expr {
	const longestList = 100
	switch cond := cond.(type) {
	case *plan.Or:
		return cond.Args
	case *plan.In:
		if len(cond.List) > longestList {
			return nil
		}
		var alternatives []plan.Expr
		for _, value := range cond.List {
			alternatives = append(alternatives, plan.Apply("=", cond.Arg, value))
		}
		return alternatives
	}
	return nil
}

// bound is the comparison of a value with a constant: which of less, equal and greater it admits.
type bound struct {
	subject plan.Expr
	limit   *column.Vector
	admits  [3]bool
}

var admitted = map[string][3]bool{
	"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
	">": {false, false, true}, ">=": {false, true, true}, "<>": {true, false, true},
}

func asBound(cond plan.Expr) (bound, bool) {
	call, ok := cond.(*plan.Call)
	if !ok {
		return bound{}, false
	}
	admits, ok := admitted[call.Func.Name]
	for side := 0; ok && side < 2; side++ {
		if limit, ok := call.Args[1-side].(*plan.Const); ok && !limit.Value.IsNull(0) {
			return bound{call.Args[side], limit.Value, admits}, true
		}
		slices.Reverse(admits[:])
	}
	return bound{}, false
}

// within reports whether other admits every value that b does.
func (b bound) within(other bound) bool {
	order := column.Compare(b.limit, 0, other.limit, 0)
	for side, admits := range b.admits {
		// The values on one side of b's limit lie on one side of other's, unless that limit is among them.
		switch direction := side - 1; {
		case !admits:
		case order == 0 && other.admits[side]:
		case order != 0 && direction != -order && other.admits[order+1]:
		default:
			return false
		}
	}
	return true
}
