package delta

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// innerJoin joins any number of relations. At either moment,
//
//	Δ(A ⋈ B) = ΔA ⋈ B + (A - ΔA) ⋈ ΔB
//
// so a pair whose sides both change is counted once. Each term starts from its change, and reaches the other members
// through their indexes.
type innerJoin struct {
	members []relation
	conds   []plan.Expr
}

// innerJoin returns the join of the members, making each searchable by what the conditions equate it on.
func (c *compiler) innerJoin(members []relation, conds []plan.Expr, needed *plan.ColumnSet) relation {
	j := &innerJoin{members: members, conds: conds}
	needed = plan.SetOf(joined(needed.List(), plan.Reads(conds...).List())...)
	for i, member := range members {
		others := &innerJoin{members: slices.Delete(slices.Clone(j.members), i, i+1)}
		keys, rest := plan.SplitKeys(j.conds, columnSet(others), columnSet(member))
		if !slices.ContainsFunc(keys, func(key plan.JoinKey) bool { return !member.searchable(key.Right) }) {
			continue
		}
		j.members[i], keys = c.indexed(member, keys, needed)
		j.conds = slices.Concat(keyConds(keys), rest)
		needed.Add(plan.Reads(j.conds...).List()...)
	}
	return j
}

func keyConds(keys []plan.JoinKey) []plan.Expr {
	conds := make([]plan.Expr, len(keys))
	for i, key := range keys {
		conds[i] = key.Cond()
	}
	return conds
}

func (j *innerJoin) columns() []*plan.Column {
	var columns []*plan.Column
	for _, m := range j.members {
		columns = append(columns, m.columns()...)
	}
	return columns
}

func (j *innerJoin) identity() []*plan.Column {
	var columns []*plan.Column
	for _, m := range j.members {
		columns = append(columns, m.identity()...)
	}
	return columns
}

func (j *innerJoin) searchable(e plan.Expr) bool {
	return slices.ContainsFunc(j.members, func(m relation) bool { return m.searchable(e) })
}

func (j *innerJoin) rows(d *derivation, at moment, w *wanted) plan.Node {
	first, best := -1, unconnected
	for i, m := range j.members {
		if own := w.on(m); own != nil && reach(m, own.keys) > best {
			first, best = i, reach(m, own.keys)
		}
	}
	if first >= 0 {
		return j.complete(d, at, first, j.members[first].rows(d, at, w), 0)
	}
	if d.filling {
		// A fill goes to the whole optimiser, which finds the best order.
		all := j.members[0].rows(d, at, nil)
		for _, m := range j.members[1:] {
			all = &plan.Join{Left: all, Right: m.rows(d, at, nil)}
		}
		return plan.Where(all, j.conds...)
	}
	return j.complete(d, at, 0, j.members[0].rows(d, at, nil), 0)
}

func (j *innerJoin) change(d *derivation, at moment) plan.Node {
	var terms []plan.Node
	for i, m := range j.members {
		if change := d.change(m, at); change != nil {
			terms = append(terms, j.complete(d, at, i, change, i))
		}
	}
	return union(j.columns(), terms...)
}

// complete joins some rows of one member with all the other members, leaving out the changed rows of those before
// the member numbered unchangedBelow.
func (j *innerJoin) complete(d *derivation, at moment, first int, n plan.Node, unchangedBelow int) plan.Node {
	done, conds := []int{first}, j.conds
	have := columnSet(j.members[first])
	for len(done) < len(j.members) {
		i, keys := j.next(done, have, conds)
		done = append(done, i)
		have.Add(j.members[i].columns()...)
		var ready, waiting []plan.Expr
		for _, cond := range conds {
			if have.Covers(cond) {
				ready = append(ready, cond)
			} else {
				waiting = append(waiting, cond)
			}
		}
		n, conds = joinTo(d, at, plan.Join{Left: n, Conds: ready}, j.members[i], keys), waiting
		if i < unchangedBelow {
			n = d.unchanged(n, j.members[i], at)
		}
	}
	return plan.Where(n, conds...)
}

// joinTo completes a join whose right side is the rows of r that its keys, which are among its conditions, ask for.
func joinTo(d *derivation, at moment, join plan.Join, r relation, keys []plan.JoinKey) plan.Node {
	w := (&wanted{keys: keys}).on(r)
	t, isTable := r.(*table)
	switch {
	case w == nil || d.filling:
		join.Right = r.rows(d, at, nil)
	case isTable && join.Kind == plan.InnerJoin:
		t.search(d, w.keys)
		join.Right = t.all(d, at)
	default:
		w.from = share("probe", join.Left)
		join.Left, join.Right = w.from(), r.rows(d, at, w)
	}
	if join.Kind == plan.SemiJoin || join.Kind == plan.AntiJoin || join.Kind == plan.MarkJoin {
		// Several such joins may read one relation.
		names := plan.Renaming{}
		join.Right = names.Clone(join.Right)
		join.Conds = names.Exprs(join.Conds)
	}
	return &join
}

// How well keys narrow a member down, from worst to best. Without statistics, which would make the indexes that a
// program needs depend on when it was compiled, primary keys are the guide.
const (
	unconnected = iota
	manyToMany
	oneToMany
	toOne
	toOneFiltered
)

func reach(m relation, keys []plan.JoinKey) int {
	t, isTable := m.(*table)
	switch {
	case isTable && t.uniqueOn(keys) && len(t.conds) > 0:
		return toOneFiltered
	case isTable && t.uniqueOn(keys):
		return toOne
	case len(keys) > 0:
		return manyToMany
	}
	return unconnected
}

// next picks the member to join next, and returns its keys.
func (j *innerJoin) next(done []int, have *plan.ColumnSet, conds []plan.Expr) (next int, nextKeys []plan.JoinKey) {
	best := -1
	for i, m := range j.members {
		if slices.Contains(done, i) {
			continue
		}
		own := columnSet(m)
		keys, _ := plan.SplitKeys(conds, have, own)
		keys = slices.DeleteFunc(keys, func(key plan.JoinKey) bool { return !have.Covers(key.Left) || !own.Covers(key.Right) })
		score := reach(m, keys)
		if score == manyToMany && slices.ContainsFunc(done, func(from int) bool { return reach(j.members[from], plan.Flipped(keys)) >= toOne }) {
			score = oneToMany
		}
		if score > best {
			best, next, nextKeys = score, i, keys
		}
	}
	return next, nextKeys
}
