package optimize

// A ranking keeps the first few rows of an order, by a LIMIT or by a bound on their row numbers. If the order is by
// distance or score, the table under it need yield only its best rows for each query. This file finds that table.

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// ranking is a way down from a node that keeps few rows. Its expressions read the node at which the way now ends.
type ranking struct {
	// path leads from under the keeping node, each node to the next.
	path  []plan.Node
	count plan.Expr
	ties  bool
	// keys must all come to the same call, and order is theirs. There are none until a sort or window is passed.
	keys  []plan.Expr
	order column.Order
	// partition lists the values for each of which rows are kept.
	partition []plan.Expr
	// drops says that a node on the path may drop or repeat rows.
	drops bool
}

// rankingAt returns the start of the ranking that n completes, if any.
func rankingAt(n plan.Node) (ranking, bool) {
	switch n := n.(type) {
	case *plan.Limit:
		return ranking{count: sumOfCounts(n.Count, n.Offset), ties: n.Ties != nil}, n.Count != nil
	case *plan.Filter:
		if window, ok := n.Input.(*plan.Window); ok {
			for _, cond := range n.Conds {
				if place, count := rankBound(cond); place != nil {
					if i := slices.IndexFunc(window.Funcs, func(f plan.WindowCall) bool { return f.Result == place }); i >= 0 {
						name := window.Funcs[i].Name
						return ranking{count: count, ties: name == "rank", partition: plan.Exprs(window.Partition)}, name == "rank" || name == "row_number"
					}
				}
			}
		}
	}
	return ranking{}, false
}

// rankBound returns the sides of a condition that bounds a bigint column from above, also as plan.LimitEach writes it.
func rankBound(cond plan.Expr) (place *plan.Column, count plan.Expr) {
	if or, ok := cond.(*plan.Or); ok && len(or.Args) == 2 {
		absent, isNull := or.Args[0].(*plan.IsNull)
		bounds := plan.Conjuncts(or.Args[1])
		if last, ok := bounds[len(bounds)-1].(*plan.Call); ok && isNull && len(last.Args) == 2 && last.Args[1] == absent.Arg {
			return rankBound(last)
		}
	}
	subject, bound, operator := comparison(cond, func(e plan.Expr) bool { return !isFixed(e) })
	if operator != "<=" && operator != "<" && operator != "=" || !isFixed(bound) || !bound.Type().Is(types.Int8) {
		return nil, nil
	}
	var offset plan.Expr
	if minus, ok := subject.(*plan.Call); ok && minus.Func.Name == "-" && len(minus.Args) == 2 && isFixed(minus.Args[1]) {
		subject, offset = minus.Args[0], minus.Args[1]
	}
	place, _ = subject.(*plan.Column)
	bound = sumOfCounts(bound, offset)
	return place, simplify(plan.If(plan.Apply("<", bound, plan.Bigint(0)), plan.Bigint(0), bound))
}

var commuted = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}

// comparison returns a comparison with its subject on the left, or no operator if cond is not one.
func comparison(cond plan.Expr, isSubject func(plan.Expr) bool) (subject, bound plan.Expr, operator string) {
	switch call, ok := cond.(*plan.Call); {
	case !ok || commuted[call.Func.Name] == "":
	case isSubject(call.Args[0]):
		return call.Args[0], call.Args[1], call.Func.Name
	case isSubject(call.Args[1]):
		return call.Args[1], call.Args[0], commuted[call.Func.Name]
	}
	return nil, nil, ""
}

// sumOfCounts returns the rows that a count after an offset reaches, or NULL for very many.
func sumOfCounts(count, offset plan.Expr) plan.Expr {
	if count == nil || offset == nil {
		return count
	}
	offset = plan.OrElse(offset, plan.Bigint(0))
	small := func(e plan.Expr) plan.Expr {
		return plan.AllOf(plan.Apply(">", e, plan.Bigint(-1<<40)), plan.Apply("<", e, plan.Bigint(1<<40)))
	}
	return simplify(plan.If(plan.AllOf(small(count), small(offset)), plan.Apply("+", count, offset), plan.Null(types.Int8.Type())))
}

// follow extends the way down through n, and returns the first plan that found gives for a table at its end.
func (e *Estimator) follow(r ranking, n plan.Node, found func(ranking, *plan.Scan) plan.Node) plan.Node {
	if table, ok := n.(*plan.Scan); ok {
		if len(r.keys) == 0 {
			return nil
		}
		return found(r, table)
	}
	r.path = append(slices.Clip(r.path), n)
	switch n := n.(type) {
	case *plan.Project:
		r.keys, r.partition = inlineAll(r.keys, n), inlineAll(r.partition, n)
	case *plan.Sort:
		if len(r.keys) == 0 && !r.orderBy(n.Keys) {
			return nil
		}
	case *plan.Window:
		if !r.passWindow(n) {
			return nil
		}
	case *plan.Filter:
		r.drops = true
	case *plan.Join:
		r.drops = true
		return e.followJoin(r, n, found)
	default:
		return nil
	}
	return e.follow(r, plan.Inputs(n)[0], found)
}

// followJoin tries the larger side first, as the smaller more likely holds the queries.
func (e *Estimator) followJoin(r ranking, n *plan.Join, found func(ranking, *plan.Scan) plan.Node) plan.Node {
	sides := []plan.Node{n.Left}
	switch n.Kind {
	case plan.InnerJoin:
		if sides = append(sides, n.Right); e.Rows(n.Right) > e.Rows(n.Left) {
			slices.Reverse(sides)
		}
	case plan.LeftJoin, plan.SingleJoin, plan.MarkJoin, plan.SemiJoin, plan.AntiJoin:
	default:
		return nil
	}
	for _, side := range sides {
		if columnsOf(side).HasAny(plan.Reads(r.keys...).List()) {
			if searched := e.follow(r, side, found); searched != nil {
				return searched
			}
		}
	}
	return nil
}

// orderBy adds an order in which the kept rows must be the first, and reports whether that can be.
func (r *ranking) orderBy(keys []plan.SortKey) bool {
	if len(keys) == 0 || r.drops || len(r.keys) > 0 && keys[0].Order != r.order {
		return false
	}
	r.keys, r.order, r.ties = append(slices.Clip(r.keys), keys[0].Column), keys[0].Order, r.ties || len(keys) > 1
	return true
}

// passWindow reports whether a window gives the first rows the same results without the others.
func (r *ranking) passWindow(n *plan.Window) bool {
	numbers := plan.SetOf()
	for _, f := range n.Funcs {
		if numbers.Add(f.Result); f.Aggregate != nil || f.Name != "row_number" && f.Name != "rank" && f.Name != "dense_rank" {
			return false
		}
	}
	if len(n.Partition) > 0 && (len(r.path) > 1 || len(r.partition) == 0) {
		return false
	}
	if len(r.keys) == 1 && !r.order.Descending {
		if c, ok := r.keys[0].(*plan.Column); ok && numbers.Has(c) {
			r.keys = nil // to sort by the numbers is to sort by the window's order
		}
	}
	return r.orderBy(n.Order)
}

// inlineFrom restates an expression of the node at a place on the path over the node at its end.
func (r *ranking) inlineFrom(place int, e plan.Expr) plan.Expr {
	for _, n := range r.path[place+1:] {
		if project, ok := n.(*plan.Project); ok {
			e = project.Inline(e)
		}
	}
	return e
}

// withoutCasts returns e under the casts that change neither a float's order, a text, nor a vector's elements.
func withoutCasts(e plan.Expr) plan.Expr {
	call, ok := e.(*plan.Call)
	if !ok || call.Func.Name != function.CastName {
		return e
	}
	from, to := call.Args[0].Type(), call.Type()
	if call.Func.Relabel || from.Is(types.Float4) && to.Is(types.Float8) || holdsVectors(from) && holdsVectors(to) {
		return withoutCasts(call.Args[0])
	}
	return e
}

func holdsVectors(t types.Type) bool { return t.Is(types.Vector) || t == types.Float4.Array() }

// overEach returns a lateral top-K by distance or score for all the rows of left at once, or nil if right is not one.
// Rows are told apart by a number. The general method would group and join by their vectors, which are large.
func overEach(right, left plan.Node, outer *plan.ColumnSet) plan.Node {
	limit, ok := right.(*plan.Limit)
	if !ok || plan.Free(left).Len() > 0 || outer.HasAny(plan.Uses(limit).List()) || !hasCall(limit, isSearchCall) {
		return nil
	}
	number := plan.WindowCall{Result: plan.NewColumn("query", types.Int8.Type()), Name: "row_number", Frame: plan.Frame{End: plan.FrameBound{Kind: plan.CurrentRow}}}
	left = &plan.Window{Input: left, Funcs: []plan.WindowCall{number}}
	var crossed func(plan.Node) plan.Node
	crossed = func(n plan.Node) plan.Node {
		if !reads(n, outer) {
			return &plan.Join{Kind: plan.InnerJoin, Left: n, Right: left}
		}
		switch n := n.(type) {
		case *plan.Project:
			if input := crossed(n.Input); input != nil {
				return passing(&plan.Project{Input: input, Cols: n.Cols, Exprs: n.Exprs}, left.Columns())
			}
		case *plan.Filter:
			if input := crossed(n.Input); input != nil {
				return withInput(n, input)
			}
		}
		return nil
	}
	input, order := plan.Unsorted(limit.Input)
	if input = crossed(input); input == nil {
		return nil
	}
	return plan.Transform(plan.LimitEach(input, []*plan.Column{number.Result}, order, limit), simplifyNode)
}

// hasCall reports whether any expression under n has a call that matches.
func hasCall(n plan.Node, match func(*plan.Call) bool) (found bool) {
	plan.Walk(n, func(n plan.Node) {
		found = found || slices.ContainsFunc(plan.ExprsOf(n), func(e plan.Expr) bool { return containsCall(e, match) })
	})
	return found
}

func containsCall(e plan.Expr, match func(*plan.Call) bool) bool {
	return plan.Contains(e, func(e plan.Expr) bool {
		call, ok := e.(*plan.Call)
		return ok && match(call)
	})
}
