package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// leftJoin is a join that decides for each left row what to yield: a left, single, semi, anti or mark join. It is
// redone for the left rows that changed, and for those that match a changed right row:
//
//	Δ(A op B) = (ΔA + (A - ΔA) ⋉ (added B + removed B)) op B
//
// That costs a left row all its matches. So where only their existence counts, B is first reduced to its distinct
// keys, which change only when the first row comes or the last one goes.
type leftJoin struct {
	kind        plan.JoinKind
	left, right relation
	keys        []plan.JoinKey
	conds       []plan.Expr
	mark        *plan.Column
}

// otherJoin returns any join but an inner one.
func (c *compiler) otherJoin(n *plan.Join, left, right relation, needed *plan.ColumnSet) relation {
	needed = plan.SetOf(joined(needed.List(), plan.Uses(n).List())...)
	both := needed.Within(plan.SetOf(joined(left.columns(), right.columns())...))
	switch {
	case n.Kind == plan.FullJoin:
		left, right = c.repeatable(left, needed), c.repeatable(right, needed)
		return padded(both, c.otherJoin(&plan.Join{Kind: plan.LeftJoin, Left: n.Left, Right: n.Right, Conds: n.Conds}, left, right, needed),
			c.leftJoin(plan.AntiJoin, right, left, n.Conds, needed))
	case n.Kind == plan.LeftJoin && multiplies(left, right, n.Conds):
		left, right = c.repeatable(left, needed), c.repeatable(right, needed)
		return padded(both, c.innerJoin([]relation{left, right}, n.Conds, needed), c.leftJoin(plan.AntiJoin, left, right, n.Conds, needed))
	case n.Test != nil:
		return c.threeValuedMark(n, left, c.repeatable(right, needed), needed)
	}
	j := c.leftJoin(n.Kind, left, right, n.Conds, needed)
	j.mark = n.Mark
	return j
}

// multiplies reports whether a left row may have many matches that are all found by equality.
func multiplies(left, right relation, conds []plan.Expr) bool {
	keys, rest := plan.SplitKeys(conds, columnSet(left), columnSet(right))
	return reach(right, keys) == manyToMany && !columnSet(right).HasAny(plan.Reads(rest...).List())
}

// threeValuedMark builds x op ANY (...) from joins that only ask whether a match exists: it is true if the test holds
// for some row, and else NULL if the test is NULL for some row.
func (c *compiler) threeValuedMark(n *plan.Join, left, right relation, needed *plan.ColumnSet) relation {
	exists := func(conds ...plan.Expr) plan.Expr {
		j := c.leftJoin(plan.MarkJoin, left, right, slices.Concat(n.Conds, conds), needed)
		j.mark, left = plan.NewColumn("exists", types.Bool.Type()), j
		needed.Add(j.mark)
		return j.mark
	}
	holds := exists(n.Test)
	var unknown plan.Expr
	if keys, _ := plan.SplitKeys([]plan.Expr{n.Test}, columnSet(left), columnSet(right)); len(keys) == 1 && !keys[0].NullsEqual {
		unknown = plan.AnyOf(exists(&plan.IsNull{Arg: keys[0].Right}), exists(&plan.IsNull{Arg: keys[0].Left}))
	} else {
		unknown = exists(&plan.IsNull{Arg: n.Test})
	}
	project := plan.Extend(standIn(left))
	project.Define(n.Mark, plan.If(holds, plan.Bool(true), plan.If(unknown, plan.Null(types.Bool.Type()), plan.Bool(false))))
	return projected(left, project)
}

func (c *compiler) leftJoin(kind plan.JoinKind, left, right relation, conds []plan.Expr, needed *plan.ColumnSet) *leftJoin {
	onRight := columnSet(right)
	keys, rest := plan.SplitKeys(conds, columnSet(left), onRight)
	j := &leftJoin{kind: kind, left: left, right: right, keys: keys}
	for _, cond := range rest {
		if onRight.Covers(cond) {
			j.right = filtered(j.right, []plan.Expr{cond})
		} else {
			j.conds = append(j.conds, cond)
		}
	}
	if !j.yieldsRight() && !onRight.HasAny(plan.Reads(j.conds...).List()) && reach(j.right, keys) < toOne {
		j.right, j.keys = c.distinctKeys(j.right, keys)
	}
	if len(j.keys) > 0 && (&wanted{keys: j.keys}).on(j.right) == nil {
		j.right, j.keys = c.indexed(j.right, j.keys, needed)
	}
	if back := plan.Flipped(j.keys); len(back) > 0 && (&wanted{keys: back}).on(j.left) == nil {
		j.left, back = c.indexed(j.left, back, needed)
		j.keys = plan.Flipped(back)
	}
	j.conds = slices.Concat(keyConds(j.keys), j.conds)
	return j
}

// distinctKeys returns a state table of the values that the right-hand sides of the keys take in r, and the keys on it.
func (c *compiler) distinctKeys(r relation, keys []plan.JoinKey) (relation, []plan.JoinKey) {
	project, keys := &plan.Project{}, slices.Clone(keys)
	for i, key := range keys {
		value := plan.NewColumn("key", key.Right.Type())
		project.Define(value, key.Right)
		keys[i].Right = value
	}
	if len(keys) == 0 {
		project.Add(plan.Bool(true))
	}
	return c.accumulate(projected(r, project), &plan.Aggregate{Keys: project.Cols}, nil).read(project.Cols), keys
}

func (j *leftJoin) yieldsRight() bool { return j.kind == plan.LeftJoin || j.kind == plan.SingleJoin }

func (j *leftJoin) columns() []*plan.Column {
	return (&plan.Join{Kind: j.kind, Left: standIn(j.left), Right: standIn(j.right), Mark: j.mark}).Columns()
}

func (j *leftJoin) identity() []*plan.Column {
	if j.kind == plan.LeftJoin && reach(j.right, j.keys) < toOne {
		return slices.Concat(j.left.identity(), j.right.identity())
	}
	return j.left.identity()
}

func (j *leftJoin) searchable(e plan.Expr) bool { return j.left.searchable(e) }

func (j *leftJoin) apply(d *derivation, at moment, left plan.Node) plan.Node {
	if left == nil {
		return nil
	}
	return joinTo(d, at, plan.Join{Kind: j.kind, Left: left, Conds: j.conds, Mark: j.mark}, j.right, j.keys)
}

func (j *leftJoin) rows(d *derivation, at moment, w *wanted) plan.Node {
	return j.apply(d, at, j.left.rows(d, at, w))
}

func (j *leftJoin) change(d *derivation, at moment) plan.Node {
	return j.apply(d, at, union(j.left.columns(), d.change(j.left, at), d.change(touched{j}, after)))
}

// touched has as its change the unchanged left rows that match a changed right row. They are the same at both moments.
type touched struct{ *leftJoin }

func (t touched) change(d *derivation, _ moment) plan.Node {
	changed := share("change", d.eitherChange(t.right))
	if changed() == nil {
		return nil
	}
	candidates := t.left.rows(d, after, (&wanted{from: changed, keys: plan.Flipped(t.keys)}).on(t.left))
	names := plan.Renaming{}
	return &plan.Join{Kind: plan.SemiJoin, Left: d.unchanged(candidates, t.left, after), Right: names.Clone(changed()), Conds: names.Exprs(t.conds)}
}
