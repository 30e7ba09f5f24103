package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// accumulation keeps a row for each group, with the state of each aggregate beside its result:
//
//	state(g) after = state(g) before + aggregate(rows added to g) - aggregate(rows removed from g)
//
// A group goes when its count of rows reaches 0. An aggregate with no keys has one constant key, and stays.
type accumulation struct {
	keys   []*plan.Column
	global bool
	// sources has the input, and then a table of distinct values for each argument of a DISTINCT aggregate.
	sources      []relation
	accumulators []accumulator
	// spellings has, for some keys, the state that says how to show them.
	spellings plan.Renaming
	// finish lists the projections from the states to the table's other columns.
	finish []*plan.Project
	stage  *Stage
}

// accumulate adds the stage for an aggregate whose functions all have accumulators. If result is not nil, the stage
// is the last, and its table shows that projection of the aggregate. Of the keys in shown, readers can tell equal
// values apart.
func (c *compiler) accumulate(input relation, n *plan.Aggregate, result *result, shown ...*plan.Column) *Stage {
	a := &accumulation{keys: n.Keys, global: len(n.Keys) == 0, finish: []*plan.Project{{}}}
	if t, ok := input.(*table); ok {
		// An update that changes nothing here cancels itself.
		unsifted := *t
		unsifted.unsifted = true
		input = &unsifted
	}
	b := accumulatorBuilder{compiler: c, accumulation: a}
	b.addInput(input, n.Funcs)
	b.addSpellings(shown)
	if a.global {
		a.keys = []*plan.Column{plan.NewColumn("whole", types.Bool.Type())}
	}
	columns := a.finish[0].Cols
	var output []*plan.Column
	if result != nil {
		a.finish, columns, output = append(a.finish, result.project), nil, result.output
	}
	a.stage = c.addStage(a, output, joined(columns, a.states()), a.keys)
	return a.stage
}

func (a *accumulation) states() []*plan.Column {
	states := make([]*plan.Column, len(a.accumulators))
	for i, acc := range a.accumulators {
		states[i] = acc.held().column
	}
	return states
}

// gathering is the aggregate over the changed rows of all sources.
type gathering struct {
	*plan.Aggregate
	inputs []gathered
	weight *plan.Column
	// removals says that the change has removed rows.
	removals bool
}

// gathered is a column of the aggregate's input. It is NULL in the rows of other sources.
type gathered struct {
	column *plan.Column
	source int
	value  func(at moment) plan.Expr
}

// input adds a column whose value in a source's added and removed rows is given, or NULL where that is nil.
func (g *gathering) input(source int, t types.Type, value func(at moment) plan.Expr) *plan.Column {
	g.inputs = append(g.inputs, gathered{plan.NewColumn("", t), source, value})
	return g.inputs[len(g.inputs)-1].column
}

// gather returns a row for each group that the rows of the sources touch, and the way to each new state from the old.
func (a *accumulation) gather(rows func(relation, moment) plan.Node) (plan.Node, []merge) {
	g := &gathering{Aggregate: &plan.Aggregate{}, weight: plan.NewColumn("weight", types.Int4.Type())}
	if !a.global {
		g.Keys = a.keys
	}
	g.removals = rows(a.sources[0], before) != nil
	merges := make([]merge, len(a.accumulators))
	for i, acc := range a.accumulators {
		merges[i] = acc.gather(g)
	}
	var parts []plan.Node
	for i, source := range a.sources {
		for _, at := range moments {
			if n := rows(source, at); n != nil {
				parts = append(parts, g.part(n, i, at))
			}
		}
	}
	if len(parts) == 0 {
		return nil, nil
	}
	g.Input = union(parts[0].Columns(), parts...)
	if !a.global {
		return g.Aggregate, merges
	}
	project := plan.Extend(g.Aggregate)
	project.Define(a.keys[0], plan.Bool(true))
	return project, merges
}

func (g *gathering) part(rows plan.Node, source int, at moment) plan.Node {
	project := plan.Keep(rows, g.Keys...)
	project.Define(g.weight, weightAt(at))
	for _, in := range g.inputs {
		var value plan.Expr = plan.Null(in.column.Type())
		if in.source == source && in.value(at) != nil {
			value = in.value(at)
		}
		project.Define(in.column, value)
	}
	return project
}

func (a *accumulation) fill(d *derivation) plan.Node {
	n, merges := a.gather(func(r relation, at moment) plan.Node {
		if at == before {
			return nil
		}
		return r.rows(d, after, nil)
	})
	for i, state := range a.states() {
		n = merges[i](d, n, plan.Null(state.Type()))
	}
	return a.finished(n)
}

func (a *accumulation) change(d *derivation) (upserts, deletes plan.Node) {
	n, merges := a.gather(d.change)
	if n == nil {
		return nil, nil
	}
	old := a.stage.read(a.states())
	position := plan.NewColumn("position", types.Int8.Type())
	lookup := &plan.Lookup{Input: n, Source: old.source, Index: a.stage.Table.Key, Keys: a.keys, NullsEqual: true, Outer: true, Position: position}
	fetch := &plan.Fetch{Input: lookup, Source: old.source, Position: position, IDs: old.ids, Cols: plan.Twins(old.cols)}
	n = fetch
	for i, merge := range merges {
		n = merge(d, n, fetch.Cols[i])
	}
	if a.global || d.change(a.sources[0], before) == nil {
		return a.finished(n), nil
	}
	groups := share("groups", plan.Keep(n, slices.Concat(a.keys, a.states())...))
	gone := plan.Apply("=", a.states()[0], plan.Bigint(0))
	return a.finished(plan.Where(groups(), &plan.Not{Arg: gone})), plan.Where(groups(), gone)
}

func (a *accumulation) finished(n plan.Node) plan.Node {
	n = a.respelled(n)
	for _, project := range a.finish {
		n = extendedBy(n, project)
	}
	return n
}

// extendedBy returns n with the columns that a projection computes.
func extendedBy(n plan.Node, project *plan.Project) plan.Node {
	extended := plan.Extend(n)
	for i, c := range project.Cols {
		if project.Exprs[i] != plan.Expr(c) {
			extended.Define(c, project.Exprs[i])
		}
	}
	return extended
}
