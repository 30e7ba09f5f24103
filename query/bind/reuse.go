package bind

import (
	"slices"

	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// Some constructs, such as NULLIF, mention an operand more than once when written as a plan.

// again returns an expression for one more use of e.
func (s *scope) again(e plan.Expr) plan.Expr {
	if row, ok := e.(*record); ok {
		return row.mapValues(s.again)
	}
	if s.spendOnExpr(e); hasSubquery(e) {
		return plan.Renaming{}.Expr(e)
	}
	return e
}

func (st *statement) spendOnExpr(e plan.Expr) {
	plan.Contains(e, func(e plan.Expr) bool {
		if subquery, ok := e.(*plan.Subquery); ok {
			if st.spendOnPlan(subquery.Plan); subquery.Value != nil {
				st.spendOnExpr(subquery.Value)
			}
		}
		st.spend(1)
		return false
	})
}

func (st *statement) spendOnPlan(n plan.Node) {
	st.spend(1 + len(n.Columns()))
	for _, input := range plan.Inputs(n) {
		st.spendOnPlan(input)
	}
	for _, e := range plan.ExprsOf(n) {
		st.spendOnExpr(e)
	}
}

// onceName names the functions that mark a volatile operand, one for each, until hoist removes them.
const onceName = "once"

// once marks an operand whose uses must all see the same value.
func (s *scope) once(e plan.Expr, at int32) plan.Expr {
	if row, ok := e.(*record); ok {
		return row.mapValues(func(e plan.Expr) plan.Expr { return s.once(e, at) })
	}
	if !volatileExpr(e) {
		return e
	}
	if !s.clause.hoists {
		unsupported(at, "in %s, a volatile operand of CASE, NULLIF or a row comparison", s.clause.name)
	}
	s.hoists = true
	return &plan.Call{Func: &function.Function{Name: onceName, Result: e.Type(), Volatility: function.Volatile}, Args: []plan.Expr{e}}
}

// hoister computes marked operands in projections below the node that uses them.
type hoister struct {
	input   plan.Node
	columns map[*function.Function]*plan.Column
}

func hoist(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.Project:
		h := &hoister{input: n.Input}
		exprs := mapped(n.Exprs, h.replace)
		return &plan.Project{Input: h.input, Cols: n.Cols, Exprs: exprs}
	case *plan.Filter:
		h := &hoister{input: n.Input}
		conds := mapped(n.Conds, h.replace)
		return &plan.Filter{Input: h.input, Conds: conds}
	case *plan.Values:
		if slices.ContainsFunc(plan.ExprsOf(n), volatileExpr) {
			union := &plan.Union{Cols: n.Cols}
			for _, row := range n.Rows {
				branch := hoist(&plan.Project{Input: plan.OneRow(), Cols: plan.Twins(n.Cols), Exprs: row})
				union.Inputs, union.From = append(union.Inputs, branch), append(union.From, branch.Columns())
			}
			return union
		}
	}
	return n
}

func (h *hoister) replace(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Subquery:
		if e.Kind == plan.AnySubquery {
			return &plan.Subquery{Kind: e.Kind, Plan: e.Plan, Value: h.replace(e.Value)}
		}
	case *plan.Call:
		if e.Func.Name != onceName {
			break
		}
		if h.columns == nil {
			h.columns = map[*function.Function]*plan.Column{}
		}
		if h.columns[e.Func] == nil {
			operand := h.replace(e.Args[0])
			below := plan.Extend(h.input)
			h.input, h.columns[e.Func] = below, below.Add(operand)
		}
		return h.columns[e.Func]
	}
	return plan.MapOperands(e, h.replace)
}
