package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/plan"
)

var joinKinds = map[pg.JoinType]plan.JoinKind{
	pg.JoinType_JOIN_INNER: plan.InnerJoin,
	pg.JoinType_JOIN_LEFT:  plan.LeftJoin,
	pg.JoinType_JOIN_RIGHT: plan.RightJoin,
	pg.JoinType_JOIN_FULL:  plan.FullJoin,
}

// outerSide is an input of an outer join that the join may replace by NULLs.
type outerSide struct {
	node *plan.Node
	// present is NULL only in such a row. It is made when a whole row needs it.
	present *plan.Column
}

func (s *scope) join(n *pg.JoinExpr, outer lateral) *fromItem {
	kind := joinKinds[n.Jointype]
	leftNullable, rightNullable := kind == plan.RightJoin || kind == plan.FullJoin, kind == plan.LeftJoin || kind == plan.FullJoin
	side := func(node *pg.Node, nullable bool) *fromItem {
		if nullable {
			defer s.forbidSelfReference("within an outer join")()
		}
		return s.fromItem(node, outer)
	}
	left := side(n.Larg, leftNullable)
	if leftNullable {
		outer.barred = outer.barred.with(left.namespace)
	} else {
		outer.visible = outer.visible.with(left.namespace)
	}
	references := s.references
	right := side(n.Rarg, rightNullable)
	left.checkDisjoint(right.namespace)
	join := s.newJoin(kind, left, right, references)
	item := &fromItem{node: join, namespace: left.with(right.namespace)}
	if n.Quals != nil {
		s.visible, s.barred = item.namespace, namespace{}
		join.Conds = plan.Conjuncts(s.condition(n.Quals, joinClause, "JOIN/ON"))
	}
	if names := usingNames(n, left.fields, right.fields); len(names) > 0 {
		item.fields = s.joinUsing(join, names, left.fields, right.fields)
		if n.JoinUsingAlias != nil {
			merged := namespace{relations: s.addRelation(&relation{fields: item.fields[:len(names)]}, n.JoinUsingAlias).relations}
			item.checkDisjoint(merged)
			item.namespace = item.with(merged)
		}
	}
	if leftNullable {
		s.addOuterSide(&join.Left, left.relations)
	}
	if rightNullable {
		s.addOuterSide(&join.Right, right.relations)
	}
	if n.Alias != nil {
		item.namespace = s.addRelation(&relation{fields: item.fields}, n.Alias)
	}
	return item
}

// newJoin is given the count of references from before right was bound.
func (s *scope) newJoin(kind plan.JoinKind, left, right *fromItem, references int) *plan.Join {
	width := len(left.fields) + len(right.fields)
	if width > maxJoinColumns {
		fail(nowhere, sqlerr.ProgramLimitExceeded, "joins can have at most %d columns", maxJoinColumns)
	}
	s.spend(width / 16)
	isLateral := s.references > references && plan.Free(right.node).HasAny(left.node.Columns())
	return &plan.Join{Kind: kind, Left: left.node, Right: right.node, Lateral: isLateral}
}

func usingNames(n *pg.JoinExpr, left, right []*field) []string {
	names := words(n.UsingClause)
	if n.IsNatural {
		for _, l := range left {
			if slices.ContainsFunc(right, func(r *field) bool { return r.name == l.name }) {
				names = append(names, l.name)
			}
		}
	}
	return names
}

// joinUsing adds the conditions of USING, and returns the join's fields: the merged ones, then the rest.
func (s *scope) joinUsing(join *plan.Join, names []string, left, right []*field) []*field {
	left, right = slices.Clone(left), slices.Clone(right)
	var merged []*field
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			fail(nowhere, sqlerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name)
		}
		l, r := takeField(&left, name, "left"), takeField(&right, name, "right")
		join.Conds = append(join.Conds, s.apply("=", nowhere, l.use(), r.use()))
		both := s.unify("JOIN/USING", []plan.Expr{l.expr, r.expr}, nil)
		f := &field{name: name, expr: both[0]}
		switch {
		case join.Kind == plan.FullJoin:
			f.expr = plan.OrElse(both[0], both[1])
		case join.Kind == plan.RightJoin, join.Kind == plan.InnerJoin && both[0] != l.expr && both[1] == r.expr:
			f.expr = both[1]
		}
		for _, source := range []*field{l, r} {
			if f.expr == source.expr {
				f.origin = source.origin
			}
		}
		merged = append(merged, f)
	}
	return slices.Concat(merged, left, right)
}

func takeField(fields *[]*field, name, side string) *field {
	named := func(f *field) bool { return f.name == name }
	i := slices.IndexFunc(*fields, named)
	if i < 0 {
		fail(nowhere, sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side)
	}
	f := (*fields)[i]
	if *fields = slices.Delete(*fields, i, i+1); slices.ContainsFunc(*fields, named) {
		fail(nowhere, sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side)
	}
	return f
}

func (s *scope) addOuterSide(node *plan.Node, relations []*relation) {
	side := &outerSide{node: node}
	s.outerSides = append(s.outerSides, side)
	for _, r := range relations {
		r.side = cmp.Or(r.side, side)
	}
}

// completeFrom computes the columns that whole rows asked for. It follows the level's last expression.
func (s *scope) completeFrom() {
	for _, side := range s.outerSides {
		if side.present != nil {
			marked := plan.Extend(*side.node)
			marked.Define(side.present, plan.Bool(true))
			*side.node = marked
		}
	}
}
