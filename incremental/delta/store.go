package delta

import (
	"slices"

	"github.com/tarndb/tarn/query/plan"
)

// stored keeps the rows of a relation under their identity.
type stored struct{ relation }

func (s stored) fill(d *derivation) plan.Node { return s.rows(d, after, nil) }

func (s stored) change(d *derivation) (upserts, deletes plan.Node) {
	return d.change(s.relation, after), except(d.change(s.relation, before), d.change(s.relation, after), s.identity())
}

// materialize returns a state table with the needed columns of r.
func (c *compiler) materialize(r relation, needed *plan.ColumnSet) *table {
	columns := columnSet(r).Within(needed)
	return c.addStage(stored{r}, nil, columns, r.identity()).read(columns)
}

// indexed returns a state table with the needed columns of r and the right-hand sides of the keys, and the keys on it.
func (c *compiler) indexed(r relation, keys []plan.JoinKey, needed *plan.ColumnSet) (relation, []plan.JoinKey) {
	keys = slices.Clone(keys)
	exprs := make([]plan.Expr, len(keys))
	for i, key := range keys {
		exprs[i] = key.Right
	}
	r, columns := extended(r, exprs...)
	for i := range keys {
		keys[i].Right = columns[i]
	}
	return c.materialize(r, plan.SetOf(joined(needed.List(), columns)...)), keys
}

// wholeTable returns a stored table that has the columns and exactly the rows of r: r's own if it can.
func (c *compiler) wholeTable(r relation, columns []*plan.Column) *table {
	if t := tableUnder(r); t != nil && columnSet(t).HasAll(columns) {
		return t
	}
	return c.materialize(r, plan.SetOf(columns...))
}

// repeatable returns r in a form that is cheap to read more than once, so that plans do not double at each level.
func (c *compiler) repeatable(r relation, needed *plan.ColumnSet) relation {
	for under := r; ; {
		switch n := under.(type) {
		case *table, constant:
			return r
		case *rowwise:
			under = n.input
		default:
			return c.materialize(r, needed)
		}
	}
}
