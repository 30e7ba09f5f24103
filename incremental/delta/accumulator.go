package delta

import (
	"github.com/tarndb/tarn/incremental/tally"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// accumulator is one column of a group's state.
type accumulator interface {
	held() slot
	// gather adds what the accumulator needs of the changed rows to their aggregate.
	gather(g *gathering) merge
}

// merge adds the new state to a node that has the gathered values and the old state, which is NULL for a new group.
type merge func(d *derivation, n plan.Node, old plan.Expr) plan.Node

// slot is what all accumulators have.
type slot struct {
	column *plan.Column
	// source numbers the relation whose rows are accumulated, and arg is an expression over it.
	source int
	arg    plan.Expr
}

func (s slot) held() slot { return s }

func (s slot) define(n plan.Node, state plan.Expr) plan.Node {
	project := plan.Extend(n)
	project.Define(s.column, state)
	return project
}

func weightAt(at moment) plan.Expr { return integer(1 - 2*int32(at)) }

func integer(n int32) plan.Expr { return &plan.Const{Value: column.Of(types.Int4.Type(), n)} }

// counter counts the rows for which arg is true.
type counter struct{ slot }

func (c counter) gather(g *gathering) merge {
	change := g.Add("sum", g.input(c.source, types.Int4.Type(), func(at moment) plan.Expr {
		if plan.IsBool(c.arg, true) {
			return weightAt(at)
		}
		return plan.If(c.arg, weightAt(at), integer(0))
	}))
	return func(_ *derivation, n plan.Node, old plan.Expr) plan.Node {
		return c.define(n, plan.Apply("+", plan.OrElse(old, plan.Bigint(0)), plan.OrElse(change, plan.Bigint(0))))
	}
}

// summer keeps a tally of arg.
type summer struct{ slot }

func (s summer) gather(g *gathering) merge {
	values := g.input(s.source, s.arg.Type(), func(moment) plan.Expr { return s.arg })
	change := plan.NewColumn("tally", tally.Type)
	g.Funcs = append(g.Funcs, plan.AggregateCall{Result: change, Func: tally.Of(values.Type()), Args: []*plan.Column{values, g.weight}})
	return func(_ *derivation, n plan.Node, old plan.Expr) plan.Node {
		return s.define(n, &plan.Call{Func: tally.Plus, Args: []plan.Expr{old, change}})
	}
}

// extreme keeps the least or greatest arg. Added values can only improve it. When a removed value was as good, the
// next one is a single seek in an index of the input by group and value.
type extreme struct {
	slot
	greatest bool
	input    *table
	keys     []*plan.Column
}

func (e extreme) gather(g *gathering) merge {
	name, beats := "min", "<"
	if e.greatest {
		name, beats = "max", ">"
	}
	best := func(side moment) plan.Expr {
		return plan.CastTo(g.Add(name, g.input(e.source, e.arg.Type(), func(at moment) plan.Expr {
			if at != side {
				return nil
			}
			return e.arg
		})), e.column.Type())
	}
	added := best(after)
	improved := func(old plan.Expr) plan.Expr {
		return plan.If(plan.Apply(beats, added, old), added, plan.OrElse(old, added))
	}
	if !g.removals {
		return func(_ *derivation, n plan.Node, old plan.Expr) plan.Node { return e.define(n, improved(old)) }
	}
	removed := best(before)
	return func(d *derivation, n plan.Node, old plan.Expr) plan.Node {
		// An added value that equals the removed one shows that the extreme is still there.
		lost := plan.OrElse(plan.AllOf(plan.Apply("=", removed, old), plan.OrElse(plan.Apply(beats, old, added), plan.Bool(true))), plan.Bool(false))
		if !plan.EqualMeansIdentical(old.Type()) {
			lost = plan.OrElse(plan.Apply("=", removed, old), plan.Bool(false))
		}
		groups := share("groups", n)
		kept := e.define(plan.Where(groups(), &plan.Not{Arg: lost}), improved(old))
		return union(kept.Columns(), kept, e.seek(d, plan.Where(groups(), lost)))
	}
}

func (e extreme) seek(d *derivation, groups plan.Node) plan.Node {
	lookup := e.input.ordered(d, groups, e.keys, e.arg, e.greatest)
	lookup.Outer = true
	value := plan.NewColumn("", e.arg.Type())
	ids := []catalog.ColumnID{e.input.columnID(e.arg)}
	fetch := &plan.Fetch{Input: lookup, Source: lookup.Source, Position: lookup.Position, IDs: ids, Cols: []*plan.Column{value}}
	return e.define(fetch, plan.CastTo(value, e.column.Type()))
}

// ordered returns the look-up of the row with the least or greatest value in each of some groups. The groups have the
// key columns under the table's own names.
func (t *table) ordered(d *derivation, groups plan.Node, keys []*plan.Column, value plan.Expr, greatest bool) *plan.Lookup {
	var ids []catalog.ColumnID
	for _, c := range append(plan.Exprs(keys), value) {
		ids = append(ids, t.columnID(c))
	}
	lookup := &plan.Lookup{
		Input: groups, Source: t.source, Index: t.index(d, ids), Keys: keys, NullsEqual: true, Pick: scan.First,
		Position: plan.NewColumn("position", types.Int8.Type()),
	}
	if greatest {
		lookup.Pick = scan.Last
	}
	return lookup
}
