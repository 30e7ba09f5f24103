package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// recomputation keeps the result of an operator that works on each partition of its input alone. It runs the operator
// again on the partitions that the change touches, and writes the rows that differ. This is how any deterministic
// operator is maintained that has no better way.
type recomputation struct {
	input     relation
	partition []*plan.Column
	op        func(d *derivation, input plan.Node) plan.Node
	// candidates, if not nil, returns rows of the touched partitions that are enough for op.
	candidates func(d *derivation, old func() plan.Node) plan.Node
	stage      *Stage
}

// recompute adds the stage for r. Its table holds the columns under the partition and the identity.
func (c *compiler) recompute(r *recomputation, columns, identity []*plan.Column) *Stage {
	r.stage = c.addStage(r, nil, columns, joined(r.partition, identity))
	return r.stage
}

// partitioned returns r in a form whose partitions an index finds.
func (c *compiler) partitioned(r relation, partition []*plan.Column, needed *plan.ColumnSet) relation {
	if slices.ContainsFunc(partition, func(c *plan.Column) bool { return !r.searchable(c) }) {
		return c.materialize(r, needed)
	}
	return r
}

func (r *recomputation) fill(d *derivation) plan.Node { return r.op(d, r.input.rows(d, after, nil)) }

func (r *recomputation) change(d *derivation) (upserts, deletes plan.Node) {
	changed := d.eitherChange(r.input)
	if changed == nil {
		return nil, nil
	}
	touched := share("touched", plan.Keep(changed, r.partition...))
	old := share("before", r.inPartitions(d, r.stage.read(r.stage.columns), touched))
	var input plan.Node
	if r.candidates != nil {
		input = r.candidates(d, old)
	} else {
		input = r.inPartitions(d, r.input, touched)
	}
	fresh := share("after", plan.Keep(r.op(d, input), r.stage.columns...))
	return exceptIdentical(fresh(), old(), r.stage.key, r.stage.columns), except(old(), fresh(), r.stage.key)
}

// inPartitions returns the present rows of a relation that are in the partitions of some other rows.
func (r *recomputation) inPartitions(d *derivation, of relation, rows func() plan.Node) plan.Node {
	if len(r.partition) == 0 {
		return of.rows(d, after, nil)
	}
	return within(of.rows(d, after, byColumns(rows, r.partition)), rows(), r.partition)
}

// regroup maintains an aggregate that does not accumulate, such as array_agg or a percentile.
func (c *compiler) regroup(input relation, n *plan.Aggregate) relation {
	r := &recomputation{input: c.partitioned(input, n.Keys, plan.Uses(n)), partition: n.Keys}
	r.op = func(_ *derivation, rows plan.Node) plan.Node { return over(n, rows) }
	var whole []*plan.Column
	if len(n.Keys) == 0 {
		whole = []*plan.Column{plan.NewColumn("whole", types.Bool.Type())}
		r.op = func(_ *derivation, rows plan.Node) plan.Node {
			return extendedBy(over(n, rows), &plan.Project{Cols: whole, Exprs: []plan.Expr{plan.Bool(true)}})
		}
	}
	return c.recompute(r, n.Columns(), whole).read(n.Columns())
}

// window maintains window functions.
func (c *compiler) window(input relation, n *plan.Window, needed *plan.ColumnSet) relation {
	input = c.partitioned(input, n.Partition, plan.SetOf(joined(needed.List(), plan.Uses(n).List())...))
	op := tieBroken(n, input)
	columns := plan.SetOf(op.Columns()...).Within(needed)
	r := &recomputation{input: input, partition: n.Partition, op: func(_ *derivation, rows plan.Node) plan.Node { return over(op, rows) }}
	return c.recompute(r, columns, input.identity()).read(columns)
}

// tieBroken returns the window over r, with rows that tie put in the order of their identity where that cannot change
// a rank or a frame. Otherwise row numbers could swap at every refresh.
func tieBroken(n *plan.Window, r relation) *plan.Window {
	window := &plan.Window{Input: standIn(r), Partition: n.Partition, Order: slices.Clone(n.Order), Funcs: n.Funcs}
	if !slices.ContainsFunc(n.Funcs, func(f plan.WindowCall) bool {
		return f.Aggregate != nil || !slices.Contains([]string{"row_number", "ntile", "lag", "lead"}, f.Name)
	}) {
		for _, c := range r.identity() {
			window.Order = append(window.Order, plan.SortKey{Column: c})
		}
	}
	return window
}

// enrich maintains a join with a table read at processing time. Each row of the other side is a partition of its own, so
// it meets the table when it changes and at no other time, and what it yielded then is what is later retracted.
func (c *compiler) enrich(kind plan.JoinKind, facts, dimension relation, conds []plan.Expr, needed *plan.ColumnSet) relation {
	c.Historic = true
	keys, _ := plan.SplitKeys(conds, columnSet(facts), columnSet(dimension))
	r := &recomputation{input: facts, partition: facts.identity()}
	r.op = func(d *derivation, rows plan.Node) plan.Node {
		return joinTo(d, after, plan.Join{Kind: kind, Left: rows, Conds: conds}, dimension, keys)
	}
	r.candidates = func(d *derivation, _ func() plan.Node) plan.Node { return orNothing(d.change(facts, after), facts) }
	columns := plan.SetOf(joined(facts.columns(), dimension.columns())...).Within(needed)
	return c.recompute(r, columns, dimension.identity()).read(columns)
}

// orNothing returns n, or if that is nil a node with the columns of r and no rows.
func orNothing(n plan.Node, r relation) plan.Node {
	if n == nil {
		return standIn(r)
	}
	return n
}
