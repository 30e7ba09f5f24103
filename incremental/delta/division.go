package delta

// When some inputs are divided among shares, a relation is
//
//	whole    if every share computes all of its rows, and the same ones;
//	divided  if each of its rows is computed by exactly one share, which computes nothing else.
//
// An operator that looks at several rows together keeps a relation divided only if the rows that it brings together have
// equal keys, and so are in one share. A relation that is neither, or not known to be, rules the split out.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// division describes a divided relation, and is nil for a whole one. For each part of the key that decides a row's
// share, it lists the columns that hold it in every row. A list may be empty.
type division [][]*plan.Column

// prover works out the divisions of one fill's relations.
type prover struct {
	// tables has, for each divided table, the stored columns that hold each part of the key.
	tables map[catalog.ID][][]catalog.ColumnID
	shared map[*plan.Query]division
	failed bool
}

// divide reports whether every table of the fill is divided, if the inputs that have keys are divided by them. It also
// returns the columns of the last table that hold each part of the key.
func (f Fill) divide(keys map[catalog.ID][]catalog.ColumnID) (stored [][]catalog.ColumnID, ok bool) {
	p := &prover{tables: map[catalog.ID][][]catalog.ColumnID{}, shared: map[*plan.Query]division{}}
	for id, key := range keys {
		p.tables[id] = slices.Collect(slices.Chunk(key, 1))
	}
	for i, q := range f.Queries {
		d := p.of(q.Root)
		if p.failed || d == nil {
			return nil, false
		}
		stored = renameKey(d, q.Output, f.Tables[i].ColumnIDs())
		p.tables[f.Tables[i].ID] = stored
	}
	return stored, true
}

// renameKey returns, for each part of a key, the to[i] whose from[i] hold it.
func renameKey[From comparable, To any](key [][]From, from []From, to []To) [][]To {
	if key == nil {
		return nil
	}
	renamed := make([][]To, len(key))
	for part, holders := range key {
		for i, c := range from {
			if slices.Contains(holders, c) {
				renamed[part] = append(renamed[part], to[i])
			}
		}
	}
	return renamed
}

func (p *prover) require(holds bool) { p.failed = p.failed || !holds }

func (p *prover) of(n plan.Node) division {
	for _, e := range plan.ExprsOf(n) {
		p.require(plan.Volatility(e) < function.Stable && !plan.Contains(e, func(e plan.Expr) bool { _, is := e.(*plan.Subquery); return is }))
	}
	switch n := n.(type) {
	case *plan.Scan:
		return renameKey(p.tables[n.Table.ID], n.IDs, n.Cols)
	case *plan.Values:
		return nil
	case *plan.Filter:
		return p.of(n.Input)
	case *plan.Sort:
		return p.of(n.Input)
	case *plan.Expand:
		p.require(!slices.ContainsFunc(n.Funcs, func(f plan.ExpandCall) bool { return f.Func.Volatility >= function.Stable }))
		return p.of(n.Input)
	case *plan.Project:
		sources := make([]*plan.Column, len(n.Exprs))
		for i, e := range n.Exprs {
			sources[i], _ = e.(*plan.Column)
		}
		return renameKey(p.of(n.Input), sources, n.Cols)
	case *plan.Aggregate:
		return renameKey(p.grouped(n.Input, n.Keys), n.Keys, n.Keys)
	case *plan.Window:
		return p.grouped(n.Input, n.Partition)
	case *plan.Join:
		return p.join(n)
	case *plan.Union:
		return p.union(n)
	case *plan.Shared:
		if _, known := p.shared[n.Query]; !known {
			p.shared[n.Query] = p.of(n.Query.Root)
		}
		return renameKey(p.shared[n.Query], n.Query.Output, n.Cols)
	}
	p.require(false)
	return nil
}

// grouped is for an operator that works on the rows that agree in some columns. Over a whole relation its result might
// differ from share to share, as a sum of floats or a rank among ties can.
func (p *prover) grouped(input plan.Node, by []*plan.Column) division {
	d := p.of(input)
	p.require(d != nil && !slices.ContainsFunc(d, func(holders []*plan.Column) bool { return !plan.SetOf(by...).HasAny(holders) }))
	return d
}

func (p *prover) union(n *plan.Union) (d division) {
	for i, input := range n.Inputs {
		branch := division(renameKey(p.of(input), n.From[i], n.Cols))
		if i == 0 {
			d = branch
		} else if p.require((branch == nil) == (d == nil)); !p.failed {
			for part := range d {
				d[part] = plan.SetOf(d[part]...).Within(plan.SetOf(branch[part]...))
			}
		}
	}
	return d
}

func (p *prover) join(n *plan.Join) division {
	left, right := p.of(n.Left), p.of(n.Right)
	keys, _ := plan.SplitKeys(n.Conds, plan.SetOf(n.Left.Columns()...), plan.SetOf(n.Right.Columns()...))
	keys = append(keys, n.Keys...)
	if p.require(!n.Lateral); left == nil && right == nil || p.failed {
		return nil
	}
	// With both sides divided, the rows that match must be in one share.
	both := left != nil && right != nil
	for part := 0; both && part < len(left); part++ {
		p.require(len(plan.SetOf(equated(left[part], keys)...).Within(plan.SetOf(right[part]...))) > 0)
	}
	// A side whose rows can come out without a match must be divided, or each share would yield them.
	switch n.Kind {
	case plan.InnerJoin:
		if left == nil {
			left, keys = right, plan.Flipped(keys)
		}
		joined := make(division, len(left))
		for part, holders := range left {
			joined[part] = slices.Concat(holders, equated(holders, keys))
		}
		return joined
	case plan.FullJoin:
		p.require(both)
		return make(division, max(len(left), len(right)))
	case plan.RightJoin, plan.RightSemiJoin, plan.RightAntiJoin:
		p.require(right != nil)
		return right
	default:
		p.require(left != nil)
		return left
	}
}

// equated returns the columns on the right that the keys equate with some on the left.
func equated(left []*plan.Column, keys []plan.JoinKey) (right []*plan.Column) {
	for _, key := range keys {
		from, _ := key.Left.(*plan.Column)
		if to, plain := key.Right.(*plan.Column); plain && slices.Contains(left, from) {
			right = append(right, to)
		}
	}
	return right
}
