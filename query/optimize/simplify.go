package optimize

import (
	"context"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// simplifyNode simplifies the expressions of n, and lifts a projection over a limit so that a Limit sits
// directly on its Sort.
func simplifyNode(n plan.Node) plan.Node {
	return liftOverLimit(plan.Mapper{Expr: simplify}.Apply(n))
}

func liftOverLimit(n plan.Node) plan.Node {
	limit, ok := n.(*plan.Limit)
	if !ok || limit.Ties != nil {
		return n
	}
	project, ok := limit.Input.(*plan.Project)
	if !ok {
		return n
	}
	return withInput(project, liftOverLimit(withInput(limit, project.Input)))
}

// withInput returns a node that has one input, over another.
func withInput(n, input plan.Node) plan.Node {
	return plan.MapInputs(n, func(plan.Node) plan.Node { return input })
}

// simplify folds constants and flattens logic, keeping NULL apart from false.
func simplify(e plan.Expr) plan.Expr {
	if subquery, ok := e.(*plan.Subquery); ok && subquery.Value != nil {
		return &plan.Subquery{Kind: subquery.Kind, Plan: subquery.Plan, Value: simplify(subquery.Value)}
	}
	e = plan.MapOperands(e, simplify)
	switch e := e.(type) {
	case *plan.And:
		return simplifyAnd(e.Args)
	case *plan.Or:
		return simplifyOr(e.Args)
	case *plan.Not:
		if inner, ok := e.Arg.(*plan.Not); ok {
			return inner.Arg
		}
	case *plan.Call:
		if dates := compareAsDates(e); dates != nil {
			return dates
		}
	}
	return fold(e)
}

// fold computes an immutable expression of constants. One that fails is left to fail when a row reaches it.
func fold(e plan.Expr) plan.Expr {
	operands := plan.Operands(e)
	if len(operands) == 0 || slices.ContainsFunc(operands, func(e plan.Expr) bool { return !plan.IsConst(e) }) {
		return e
	}
	if plan.Volatility(e) != function.Immutable {
		return e
	}
	value, err := eval.Constant(e, &function.Env{Context: context.Background(), Zone: time.UTC}, nil)
	if err != nil {
		return e
	}
	return &plan.Const{Value: value.As(e.Type())}
}

// compareAsDates turns the comparison of a date with a timestamp constant at midnight, which is what a date plus an
// interval is, into one of dates. It returns nil for any other call.
func compareAsDates(e *plan.Call) plan.Expr {
	if !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, e.Func.Name) || !e.Args[0].Type().Is(types.Timestamp) {
		return nil
	}
	dates := make([]plan.Expr, len(e.Args))
	for i, arg := range e.Args {
		if cast, ok := arg.(*plan.Call); ok && cast.Func.Name == function.CastName && cast.Args[0].Type().Is(types.Date) {
			dates[i] = cast.Args[0]
		} else if dates[i] = fold(plan.CastTo(arg, types.Date.Type())); !plan.IsConst(arg) || !plan.Equal(fold(plan.CastTo(dates[i], arg.Type())), arg) {
			return nil
		}
	}
	return fold(plan.Apply(e.Func.Name, dates...))
}

func simplifyAnd(args []plan.Expr) plan.Expr {
	args = plan.Conjuncts(args...)
	if slices.ContainsFunc(args, func(e plan.Expr) bool { return plan.IsBool(e, false) }) {
		return plan.Bool(false)
	}
	return plan.AllOf(args...)
}

// simplifyOr also takes out what all branches have in common, (a AND b) OR (a AND c) being a AND (b OR c),
// so that a join condition repeated in each branch can be hashed on.
func simplifyOr(args []plan.Expr) plan.Expr {
	var branches [][]plan.Expr
	for _, arg := range disjuncts(args...) {
		if !plan.IsBool(arg, false) {
			branches = append(branches, plan.Conjuncts(arg))
		}
	}
	if len(branches) == 0 {
		return plan.Bool(false)
	}
	var common, rest []plan.Expr
	for _, cond := range branches[0] {
		missing := func(branch []plan.Expr) bool { return !plan.Includes(branch, cond) }
		if !plan.CanFail(cond) && !isVolatile(cond) && !slices.ContainsFunc(branches[1:], missing) {
			common = append(common, cond)
		}
	}
	for _, branch := range branches {
		branch = slices.DeleteFunc(branch, func(cond plan.Expr) bool { return plan.Includes(common, cond) })
		if len(branch) == 0 {
			return plan.AllOf(common...)
		}
		rest = append(rest, plan.AllOf(branch...))
	}
	return plan.AllOf(append(common, plan.AnyOf(rest...))...)
}

func disjuncts(conds ...plan.Expr) []plan.Expr {
	var parts []plan.Expr
	for _, cond := range conds {
		if or, ok := cond.(*plan.Or); ok {
			parts = append(parts, disjuncts(or.Args...)...)
		} else {
			parts = append(parts, cond)
		}
	}
	return parts
}

func isVolatile(e plan.Expr) bool { return plan.Volatility(e) == function.Volatile }

// isFixed reports whether e has one value throughout a statement.
func isFixed(e plan.Expr) bool { return plan.Reads(e).Len() == 0 && !isVolatile(e) }

// partition returns the conditions that match and those that do not, each in their order.
func partition(conds []plan.Expr, match func(plan.Expr) bool) (matching, others []plan.Expr) {
	for _, cond := range conds {
		if match(cond) {
			matching = append(matching, cond)
		} else {
			others = append(others, cond)
		}
	}
	return matching, others
}

func columnsOf(n plan.Node) *plan.ColumnSet { return plan.SetOf(n.Columns()...) }
