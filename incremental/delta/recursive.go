package delta

import (
	"slices"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// recursion keeps the rows of a recursive query. Any of them may depend on any input row, so it is run again when an
// input changes, and the rows that differ are written. A row is known by its values and the number of its copy.
type recursion struct {
	rows   plan.Node
	inputs []*table
	stage  *Stage
}

func (c *compiler) recursive(n *plan.Recursive) relation {
	r := &recursion{}
	plan.Walk(n, func(n plan.Node) {
		c.requireSteady(plan.ExprsOf(n)...)
		switch n := n.(type) {
		case *plan.Scan:
			r.inputs = append(r.inputs, c.relation(n, plan.SetOf()).(*table))
		case *plan.Expand:
			for _, f := range n.Funcs {
				c.requireSteadyFunction(f.Func)
			}
		}
	})
	spelt := &plan.Project{Input: n, Cols: slices.Clone(n.Cols), Exprs: plan.Exprs(n.Cols)}
	var key []*plan.Column
	for _, col := range n.Cols {
		key = append(key, spelt.Add(plan.Spelling(col)))
	}
	number := plan.NewColumn("copy", types.Int8.Type())
	call := plan.WindowCall{Result: number, Name: "row_number", Frame: plan.Frame{End: plan.FrameBound{Kind: plan.CurrentRow}}}
	r.rows = &plan.Window{Input: spelt, Partition: key, Funcs: []plan.WindowCall{call}}
	r.stage = c.addStage(r, nil, n.Cols, joined(key, []*plan.Column{number}))
	return r.stage.read(n.Cols)
}

func (r *recursion) fill(*derivation) plan.Node { return r.rows }

func (r *recursion) change(d *derivation) (upserts, deletes plan.Node) {
	changed := false
	for _, t := range r.inputs {
		added, removed := t.changed(d)
		changed = changed || added || removed
	}
	if !changed {
		return nil, nil
	}
	fresh, old := share("after", r.rows), r.stage.read(r.stage.key).scan(d, plan.Current)
	return except(fresh(), old, r.stage.key), except(old, fresh(), r.stage.key)
}
