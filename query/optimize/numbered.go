package optimize

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/plan"
)

// inlineNumbered gives each reader of plan.NumberedRows a scan of its own, with row IDs for numbers, if the rows are those
// of a stored table. Each can then use an index.
func inlineNumbered(q plan.Query) (_ plan.Query, inlined bool) {
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		shared, ok := n.(*plan.Shared)
		if !ok || shared.Name != plan.NumberedRows {
			return n
		}
		root := byRowID(shared.Query.Root, nil)
		if root == nil {
			return n
		}
		inlined = true
		own := plan.Clone(plan.Query{Root: root, Output: shared.Query.Output})
		return &plan.Project{Input: own.Root, Cols: shared.Cols, Exprs: plan.Exprs(own.Output)}
	})
	return q, inlined
}

// byRowID returns n with its table's row IDs for the numbers that a window gives, or nil. Under that window, number is its column.
func byRowID(n plan.Node, number *plan.Column) plan.Node {
	switch n := n.(type) {
	case *plan.Window:
		if number == nil {
			return byRowID(n.Input, n.Funcs[0].Result)
		}
	case *plan.Project:
		if input := byRowID(n.Input, number); input != nil && number != nil {
			return passing(&plan.Project{Input: input, Cols: n.Cols, Exprs: n.Exprs}, []*plan.Column{number})
		} else if input != nil {
			return withInput(n, input)
		}
	case *plan.Scan:
		if number != nil && n.Table.Kind.Stored() {
			return withColumn(n, catalog.RowID, number)
		}
	}
	return nil
}
