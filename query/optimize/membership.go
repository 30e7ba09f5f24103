package optimize

import (
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// unnestMemberships turns each x = ANY (array) and x <> ALL (array), whose array comes from a subquery and is the same
// for all rows, into a test against its elements. That is a hash join, where the array would be copied to every row.
func (d *decorrelator) unnestMemberships(e plan.Expr) plan.Expr {
	e = plan.MapOperands(e, d.unnestMemberships)
	call, ok := e.(*plan.Call)
	if !ok || call.Func.Name != "= ANY" && call.Func.Name != "<> ALL" || !hasSubquery(call.Args[1]) || !isFixed(call.Args[1]) {
		return e
	}
	array := call.Args[1]
	unnest, err := function.Resolve("unnest", []types.Type{array.Type()})
	// A NULL array makes the test NULL, as one that holds only NULL does.
	unknown := column.New(array.Type())
	if err != nil || codec.ParseText(unknown, "{NULL}", time.UTC) != nil {
		return e
	}
	project, element := &plan.Project{Input: plan.OneRow()}, plan.NewColumn("unnest", unnest.Result)
	elements := plan.ExpandCall{Func: unnest, Args: []*plan.Column{project.Add(plan.OrElse(array, &plan.Const{Value: unknown}))}, Results: []*plan.Column{element}}
	e = &plan.Subquery{
		Kind: plan.AnySubquery, Plan: &plan.Expand{Input: d.node(project), Funcs: []plan.ExpandCall{elements}},
		Value: plan.Apply("=", call.Args[0], element),
	}
	if call.Func.Name == "<> ALL" {
		return &plan.Not{Arg: e}
	}
	return e
}
