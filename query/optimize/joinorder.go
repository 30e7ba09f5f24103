package optimize

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// What a hash join costs for each row that it builds on, probes with and yields.
const (
	buildCost  = 3
	probeCost  = 1
	outputCost = 1
)

// mostSearched is the size of the largest graph whose every order is tried. Larger ones are joined greedily.
const mostSearched = 9

// orderJoins puts each run of joins in its cheapest order, finds every join's keys, and builds on its smaller side.
func (e *Estimator) orderJoins(n plan.Node) plan.Node {
	if !reorders(n) {
		return e.orientNode(plan.MapInputs(n, e.orderJoins))
	}
	s := search{Estimator: e, joinGraph: newJoinGraph(n, e.orderJoins)}
	leaves := make([]*joinTree, len(s.members))
	for i, m := range s.members {
		leaves[i] = &joinTree{set: 1 << i, rows: e.Rows(m.node)}
	}
	if len(leaves) <= mostSearched {
		return s.build(s.exhaustive(leaves))
	}
	return s.build(s.greedy(leaves))
}

type search struct {
	*Estimator
	*joinGraph
}

// joinTree is one way to join a set of members. A single member has no sides.
type joinTree struct {
	set         relations
	rows, cost  float64
	left, right *joinTree
	kind        plan.JoinKind
	keys        []plan.JoinKey
	// conds belong to the join, and after to a filter on its result.
	conds, after []plan.Expr
}

func (s search) exhaustive(leaves []*joinTree) *joinTree {
	best := make([]*joinTree, s.all()+1)
	for _, leaf := range leaves {
		best[leaf.set] = leaf
	}
	for set := relations(1); set <= s.all(); set++ {
		for left := (set - 1) & set; left > set&^left; left = (left - 1) & set {
			a, b := best[left], best[set&^left]
			if a == nil || b == nil || best[set] != nil && a.cost+b.cost >= best[set].cost {
				continue
			}
			if t := s.combine(a, b); t != nil && (best[set] == nil || t.cost < best[set].cost) {
				best[set] = t
			}
		}
	}
	return best[s.all()]
}

// greedy joins the pair with the smallest result, again and again.
func (s search) greedy(trees []*joinTree) *joinTree {
	for len(trees) > 1 {
		var best *joinTree
		for i, a := range trees {
			for _, b := range trees[:i] {
				if t := s.combine(a, b); t != nil && (best == nil || t.rows < best.rows) {
					best = t
				}
			}
		}
		trees = append(slices.DeleteFunc(trees, func(t *joinTree) bool { return best.set.has(t.set) }), best)
	}
	return trees[0]
}

// dependent returns the member that t is, if t is the right side of a left, semi or anti join.
func (s search) dependent(t *joinTree) *member {
	if m := &s.members[t.set.first()]; t.set.single() && m.kind != plan.InnerJoin {
		return m
	}
	return nil
}

// combine returns the join of two trees, or nil if they cannot be joined yet.
func (s search) combine(a, b *joinTree) *joinTree {
	if s.dependent(a) != nil {
		a, b = b, a
	}
	m := s.dependent(b)
	if s.dependent(a) != nil || m != nil && !a.set.has(m.needs) {
		return nil
	}
	t := &joinTree{set: a.set | b.set, left: a, right: b, keys: s.classKeys(a.set, b.set)}
	for _, edge := range s.conds {
		if t.set.has(edge.needs) && !s.applied(edge, a) && !s.applied(edge, b) {
			t.conds = append(t.conds, edge.cond)
		}
	}
	if m != nil {
		t.kind, t.conds, t.after = m.kind, m.conds, t.conds
	}
	var keys []plan.JoinKey
	keys, t.conds = plan.SplitKeysFunc(t.conds, func(e plan.Expr) (left, right bool) {
		reads := s.reads(e)
		return reads&a.set != 0, reads&b.set != 0
	})
	t.keys = append(t.keys, keys...)
	t.rows = max(1, s.joinRows(t.kind, a.rows, b.rows, t.keys, t.conds)*s.selectivity(t.after...))
	t.cost = a.cost + b.cost + buildCost*min(a.rows, b.rows) + probeCost*max(a.rows, b.rows) + outputCost*t.rows
	if len(t.keys) == 0 {
		t.cost += a.rows * b.rows
	}
	return t
}

// applied reports whether t has already tested an edge's condition, which only a join can do.
func (s search) applied(e edge, t *joinTree) bool { return t.left != nil && t.set.has(e.needs) }

// classKeys equates, for each class with columns on both sides, the column of each side with the fewest values.
func (s search) classKeys(left, right relations) []plan.JoinKey {
	var keys []plan.JoinKey
	for _, class := range s.classes {
		narrowest := func(side relations) *plan.Column {
			var best *plan.Column
			for _, c := range class {
				if side.has(s.owner[c]) && (best == nil || s.distinct(c) < s.distinct(best)) {
					best = c
				}
			}
			return best
		}
		if l, r := narrowest(left), narrowest(right); l != nil && r != nil {
			keys = append(keys, plan.JoinKey{Left: l, Right: r})
		}
	}
	return keys
}

func (s search) build(t *joinTree) plan.Node {
	if t.left == nil {
		return s.members[t.set.first()].node
	}
	join := s.orient(plan.Join{Kind: t.kind, Left: s.build(t.left), Right: s.build(t.right), Keys: t.keys, Conds: t.conds})
	return plan.Where(join, t.after...)
}

var mirrored = map[plan.JoinKind]plan.JoinKind{
	plan.InnerJoin: plan.InnerJoin,
	plan.LeftJoin:  plan.RightJoin,
	plan.RightJoin: plan.LeftJoin,
	plan.FullJoin:  plan.FullJoin,
	plan.SemiJoin:  plan.RightSemiJoin,
	plan.AntiJoin:  plan.RightAntiJoin,
}

// orientJoins orients every join, and leaves their order alone. A table that is better searched than scanned goes on
// the left, however few of its rows pass its filter.
func (e *Estimator) orientJoins(n plan.Node) plan.Node {
	n = e.orientNode(plan.MapInputs(n, e.orientJoins))
	if j, ok := n.(*plan.Join); ok && j.Kind == plan.InnerJoin && e.lookUpJoined(*j) == nil {
		if other := swapped(*j); e.lookUpJoined(other) != nil {
			return &other
		}
	}
	return n
}

func (e *Estimator) orientNode(n plan.Node) plan.Node {
	if join, ok := n.(*plan.Join); ok {
		return e.orient(*join)
	}
	return n
}

// orient finds the keys among a join's conditions, and puts its smaller side on the right if its kind allows.
func (e *Estimator) orient(j plan.Join) plan.Node {
	left, right := columnsOf(j.Left), columnsOf(j.Right)
	keys, conds := plan.SplitKeys(j.Conds, left, right)
	j.Keys, j.Conds = slices.Concat(j.Keys, keys), conds
	if j.Test != nil {
		if keys, _ := plan.SplitKeys([]plan.Expr{j.Test}, left, right); len(keys) == 1 && !keys[0].NullsEqual {
			j.Test = keys[0].Cond()
		}
	}
	if _, ok := mirrored[j.Kind]; ok && e.Rows(j.Left) < e.Rows(j.Right) {
		j = swapped(j)
	}
	return &j
}

func swapped(j plan.Join) plan.Join {
	j.Kind, j.Left, j.Right, j.Keys = mirrored[j.Kind], j.Right, j.Left, plan.Flipped(j.Keys)
	return j
}
