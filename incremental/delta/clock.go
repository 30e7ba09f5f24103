package delta

import (
	"slices"

	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// timed is a filter that depends on the time, such as ts > now() - interval '1 hour'. With p its conditions at one
// moment and q at the other,
//
//	Δσ(A) = σp(ΔA) + σ(p and not q)(A - ΔA)
//
// The second term is a narrow range of the column, so a scan skips nearly every granule.
type timed struct {
	relation
	// conds has the conditions at each moment.
	conds [2][]plan.Expr
	// threshold, if not nil, is the table whose change moves the conditions in place of the time.
	threshold *table
}

func dependsOnTime(e plan.Expr) bool { return plan.Volatility(e) >= function.Stable }

// filter returns r under conditions, some of which may depend on the time.
func (c *compiler) filter(r relation, conds []plan.Expr) relation {
	first := slices.IndexFunc(conds, dependsOnTime)
	if first < 0 {
		return filtered(r, conds)
	}
	t := &timed{}
	var steady []plan.Expr
	for i, cond := range conds {
		if !dependsOnTime(cond) && (i < first || !plan.CanFail(cond)) {
			steady = append(steady, cond)
			continue
		}
		for _, at := range moments {
			t.conds[at] = append(t.conds[at], c.withClock(cond, at))
		}
	}
	c.requireSteady(t.conds[after]...)
	t.relation = filtered(r, steady)
	return t
}

// withClock makes a parameter of each part of e that depends on the time and not on the row.
func (c *compiler) withClock(e plan.Expr, at moment) plan.Expr {
	if plan.Volatility(e) != function.Stable || plan.Reads(e).Len() > 0 {
		return plan.MapOperands(e, func(operand plan.Expr) plan.Expr { return c.withClock(operand, at) })
	}
	i := plan.Index(c.Clock, e)
	if i < 0 {
		i, c.Clock = len(c.Clock), append(c.Clock, e)
	}
	return &plan.Param{Index: 2*i + int(at), DataType: e.Type()}
}

func (t *timed) rows(d *derivation, at moment, w *wanted) plan.Node {
	return plan.Where(t.relation.rows(d, at, w), t.conds[at]...)
}

func (t *timed) change(d *derivation, at moment) plan.Node {
	var changed, crossed plan.Node
	if changed = d.change(t.relation, at); changed != nil {
		changed = plan.Where(changed, t.conds[at]...)
	}
	if t.moved(d) {
		var fails []plan.Expr
		for _, cond := range t.conds[1-at] {
			fails = append(fails, negated(cond))
		}
		crossed = d.unchanged(narrowed(t.relation.rows(d, at, nil), append(slices.Clip(t.conds[at]), plan.AnyOf(fails...))), t.relation, at)
	}
	return union(t.columns(), changed, crossed)
}

// narrowed filters n by conditions that few rows pass, and so ahead of its own filter if they cannot fail.
func narrowed(n plan.Node, conds []plan.Expr) plan.Node {
	if filter, ok := n.(*plan.Filter); ok && !slices.ContainsFunc(conds, plan.CanFail) {
		return plan.Where(filter.Input, slices.Concat(conds, filter.Conds)...)
	}
	return plan.Where(n, conds...)
}

func (t *timed) moved(d *derivation) bool {
	if t.threshold == nil {
		return d.changes.Clock
	}
	added, _ := t.threshold.changed(d)
	return added
}

var opposites = map[string]string{"<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// negated returns the condition that cond is not true, for rows on which it is true at the other moment. A column that
// is compared there is not NULL, so the opposite comparison does, and granules can be skipped by it.
func negated(cond plan.Expr) plan.Expr {
	if call, ok := cond.(*plan.Call); ok && opposites[call.Func.Name] != "" {
		for i, arg := range call.Args {
			if _, isColumn := call.Args[1-i].(*plan.Column); isColumn && plan.Reads(arg).Len() == 0 {
				return plan.AnyOf(plan.Apply(opposites[call.Func.Name], call.Args...), &plan.IsNull{Arg: arg})
			}
		}
	}
	return &plan.Not{Arg: plan.OrElse(cond, plan.Bool(false))}
}
