package optimize

// In sum(CASE WHEN c THEN x ELSE 0 END) over decimals, the zeros have another scale than x, and a vector of mixed scales is slow.
// All that they do is keep the sum from being NULL. So the sum takes x alone, and beside it is kept whether c always held.

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

func dropSummedZeros(n plan.Node) plan.Node {
	n = plan.MapInputs(n, dropSummedZeros)
	aggregate, ok := n.(*plan.Aggregate)
	if !ok {
		return n
	}
	project, ok := aggregate.Input.(*plan.Project)
	if !ok || !slices.ContainsFunc(aggregate.Funcs, func(call plan.AggregateCall) bool { return caseOfZero(project, call) != nil }) {
		return n
	}
	tests, sums := plan.Extend(project.Input), *aggregate
	terms := &plan.Project{Input: tests, Cols: slices.Clone(project.Cols), Exprs: slices.Clone(project.Exprs)}
	sums.Input, sums.Funcs = terms, slices.Clone(aggregate.Funcs)
	results := plan.Keep(&sums, aggregate.Columns()...)
	for i, call := range aggregate.Funcs {
		if c := caseOfZero(project, call); c != nil {
			holds, sum := tests.Add(plan.OrElse(c.When[0], plan.Bool(false))), call.Result.Twin()
			term := &plan.Case{When: []plan.Expr{holds}, Then: c.Then, DataType: c.DataType}
			sums.Funcs[i].Result, sums.Funcs[i].Args = sum, []*plan.Column{terms.Add(term)}
			always := sums.Add("bool_and", terms.Add(holds))
			results.Exprs[slices.Index(results.Cols, call.Result)] = plan.If(&plan.Not{Arg: always}, plan.OrElse(sum, c.Else), sum)
		}
	}
	return results
}

// caseOfZero returns the CASE that a call sums, if it has one branch and is otherwise a decimal 0.
func caseOfZero(project *plan.Project, call plan.AggregateCall) *plan.Case {
	if call.Func.Name != "sum" || call.Distinct || call.Filter != nil || len(call.Order) > 0 || !call.Args[0].Type().Is(types.Numeric) {
		return nil
	}
	c, ok := project.Exprs[slices.Index(project.Cols, call.Args[0])].(*plan.Case)
	if !ok || len(c.When) != 1 || plan.Volatility(c) == function.Volatile {
		return nil
	}
	if zero, ok := c.Else.(*plan.Const); !ok || zero.Value.IsNull(0) || zero.Value.Decimal(0).String() != "0" {
		return nil
	}
	return c
}
