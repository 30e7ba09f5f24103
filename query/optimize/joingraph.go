package optimize

import (
	"math/bits"
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// relations is a set of a join graph's members, as bits.
type relations uint64

const mostRelations = 64

func (r relations) has(other relations) bool { return r&other == other }

func (r relations) single() bool { return r&(r-1) == 0 }

func (r relations) first() int { return bits.TrailingZeros64(uint64(r)) }

// joinGraph is a run of inner, left, semi and anti joins, taken apart so that it can be put in another order.
type joinGraph struct {
	members []member
	owner   map[*plan.Column]relations
	// conds are those of the inner joins, and of filters between the joins, except for equalities of columns.
	conds []edge
	// classes are the sets of columns that those equalities tie together, across members.
	classes [][]*plan.Column
}

// member is one input of the graph. The right side of a left, semi or anti join keeps its kind and conditions,
// and can be joined, on its own, to any set that has the members it needs.
type member struct {
	node  plan.Node
	kind  plan.JoinKind
	conds []plan.Expr
	needs relations
}

type edge struct {
	cond  plan.Expr
	needs relations
}

// reorders reports whether a graph can take n in.
func reorders(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Filter:
		return !slices.ContainsFunc(n.Conds, isVolatile) && reorders(n.Input)
	case *plan.Join:
		kind := n.Kind
		return (kind == plan.InnerJoin || kind == plan.LeftJoin || kind == plan.SemiJoin || kind == plan.AntiJoin) &&
			!slices.ContainsFunc(n.Conds, isVolatile)
	}
	return false
}

// newJoinGraph takes the joins at root apart, passing each member through order.
func newJoinGraph(root plan.Node, order func(plan.Node) plan.Node) *joinGraph {
	g := &joinGraph{owner: map[*plan.Column]relations{}}
	var conds []plan.Expr
	joins := 0
	var collect func(plan.Node)
	collect = func(n plan.Node) {
		if !reorders(n) || joins == mostRelations-1 {
			g.add(member{node: order(n)})
			return
		}
		if filter, ok := n.(*plan.Filter); ok {
			collect(filter.Input)
			conds = append(conds, filter.Conds...)
			return
		}
		join, first := n.(*plan.Join), len(g.members)
		joins++
		collect(join.Left)
		if join.Kind == plan.InnerJoin {
			collect(join.Right)
			conds = append(conds, join.Conds...)
			return
		}
		needs := g.reads(join.Conds...)
		if needs == 0 || slices.ContainsFunc(join.Conds, plan.CanFail) {
			needs = 1<<len(g.members) - 1<<first
		}
		g.add(member{node: order(join.Right), kind: join.Kind, conds: join.Conds, needs: needs})
	}
	collect(root)
	g.connect(conds)
	return g
}

func (g *joinGraph) add(m member) {
	for _, c := range m.node.Columns() {
		g.owner[c] = 1 << len(g.members)
	}
	g.members = append(g.members, m)
}

func (g *joinGraph) reads(exprs ...plan.Expr) relations {
	var r relations
	for _, c := range plan.Reads(exprs...).List() {
		r |= g.owner[c]
	}
	return r
}

func (g *joinGraph) all() relations { return 1<<len(g.members) - 1 }

func (g *joinGraph) connect(conds []plan.Expr) {
	inner := func(c *plan.Column) bool { return g.members[g.owner[c].first()].kind == plan.InnerJoin }
	equalities, others := partition(conds, func(cond plan.Expr) bool {
		a, b := equatedColumns(cond)
		return a != nil && g.owner[a] != g.owner[b] && inner(a) && inner(b)
	})
	for _, cond := range others {
		needs := g.reads(cond)
		if needs == 0 {
			needs = g.all()
		}
		g.conds = append(g.conds, edge{cond, needs})
	}
	classes := equalColumns(equalities)
	for _, cond := range equalities {
		if a, _ := equatedColumns(cond); len(*classes[a]) > 0 {
			g.classes = append(g.classes, g.onePerMember(*classes[a]))
			*classes[a] = nil
		}
	}
}

// onePerMember leaves one column of each member in a class, and makes the member equate its others with that one.
func (g *joinGraph) onePerMember(class []*plan.Column) []*plan.Column {
	var kept []*plan.Column
	for _, c := range class {
		i := slices.IndexFunc(kept, func(other *plan.Column) bool { return g.owner[other] == g.owner[c] })
		if i < 0 {
			kept = append(kept, c)
			continue
		}
		m := &g.members[g.owner[c].first()]
		m.node = plan.Where(m.node, plan.JoinKey{Left: kept[i], Right: c}.Cond())
	}
	return kept
}
