package rewrite

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query/bind"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// definition is a dynamic table's query, ready for matching.
type definition struct {
	table *catalog.Table
	*block
	// outputs has the value of each visible column, over the block's leaves.
	outputs []plan.Expr
	inputs  []catalog.ID
	// zoned says that the rows depend on the time zone.
	zoned        bool
	hasConstants bool
	// ofLake says that the table is a mirror of a lake table.
	ofLake bool
	// fetchesBack says that the table is a mirror that can take the columns that it lacks from its source.
	fetchesBack bool
}

// define returns nil for a dynamic table that can never answer a query.
func define(c *catalog.Catalog, table *catalog.Table) *definition {
	// A view may have been replaced since the table was last refreshed.
	if slices.ContainsFunc(table.Query.Uses, func(use catalog.Use) bool { return c.Table(use.Table).Kind == catalog.View }) {
		return nil
	}
	bound, err := bind.Stored(c, table)
	if err != nil {
		return nil
	}
	q, err := optimize.Normalize(bound.Query)
	if err != nil {
		return nil
	}
	d := &definition{table: table, block: blockOf(withoutSort(q.Root))}
	volatility := function.Immutable
	plan.Walk(q.Root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			if d.inputs = append(d.inputs, n.Table.ID); n.State != plan.Current {
				volatility = function.Volatile
			}
		case *plan.Expand:
			for _, f := range n.Funcs {
				volatility = max(volatility, f.Func.Volatility)
			}
		}
		for _, e := range plan.ExprsOf(n) {
			volatility = max(volatility, plan.Volatility(e))
			d.hasConstants = d.hasConstants || plan.Contains(e, plan.IsConst)
		}
	})
	if d.block == nil || volatility > function.Zoned || len(d.inputs) == 0 {
		return nil
	}
	// Nothing says whether any other table on a lake is current.
	if d.ofLake = slices.ContainsFunc(d.inputs, func(id catalog.ID) bool { return c.Table(id).Kind == catalog.Lake }); d.ofLake &&
		!slices.Equal(d.inputs, []catalog.ID{table.Mirrors}) {
		return nil
	}
	d.fetchesBack = d.ofLake || d.frontsCold()
	d.zoned, d.outputs = volatility == function.Zoned, d.resolveAll(plan.Exprs(q.Output))
	return d
}

// withoutSort drops an ORDER BY with no LIMIT, which means nothing to a table.
func withoutSort(n plan.Node) plan.Node {
	if _, ok := n.(*plan.Project); ok {
		return plan.MapInputs(n, withoutSort)
	}
	n, _ = plan.Unsorted(n)
	return n
}

func (d *definition) suits(options Options) bool {
	allowed := options.Others
	if d.table.Mirrors != 0 {
		allowed = options.Mirrors
	}
	return allowed && options.Readable(d.table) && (!d.zoned || d.table.Query.TimeZone == options.Zone.String())
}

// unready says why the table cannot answer in a version, or returns "".
func (d *definition) unready(version *mirror.Version, failure func(catalog.ID) error) string {
	switch {
	case d.ofLake:
		return Unready(version, d.table, failure)
	case len(version.Progress(d.table.ID)) == 0:
		return notFilled
	case slices.ContainsFunc(d.inputs, func(id catalog.ID) bool { return version.Pending(d.table.ID, id) }):
		return "its source has changes that it has yet to apply"
	}
	return ""
}

// scan returns a new scan of the table's visible columns.
func (d *definition) scan() *plan.Scan {
	return plan.NewScan(plan.Source{Table: d.table}, d.table.Name, d.table.ColumnIDs()[:len(d.outputs)])
}

// filterAndProject answers a block that has the definition's leaves and at least its conditions, or returns nil.
func (d *definition) filterAndProject(query *block, columns []*plan.Column) plan.Node {
	return d.answerFrom(query, columns, func(plan.Renaming) (*plan.Scan, []plan.Expr) { return d.scan(), d.outputs })
}

// answerFrom is filterAndProject over a scan of the table, given with the value of each of its columns.
func (d *definition) answerFrom(query *block, columns []*plan.Column, scan func(plan.Renaming) (*plan.Scan, []plan.Expr)) (answer plan.Node) {
	matchBlocks(query, d.block, plan.Renaming{}, func(names plan.Renaming, extra []plan.Expr) bool {
		table, held := scan(names)
		s := stock{values: held, columns: table.Cols, equalities: d.conds}
		conds, hasConds := s.express(extra...)
		values, hasValues := s.express(names.Exprs(query.resolveAll(plan.Exprs(columns)))...)
		if hasConds && hasValues {
			answer = &plan.Project{Input: plan.Where(table, conds...), Cols: columns, Exprs: values}
		}
		return answer != nil
	})
	return answer
}

// stock is the values that a dynamic table holds, and the columns that they are in.
type stock struct {
	values  []plan.Expr
	columns []*plan.Column
	// equalities hold in every row, so either side of one can stand for the other.
	equalities []plan.Expr
}

// express returns expressions over the columns, or false if one needs a value that is not held.
func (s stock) express(exprs ...plan.Expr) ([]plan.Expr, bool) {
	var replace func(plan.Expr) plan.Expr
	replace = func(e plan.Expr) plan.Expr {
		if c := s.find(e); c != nil && !plan.IsConst(e) {
			return c
		}
		return plan.MapOperands(e, replace)
	}
	expressed := make([]plan.Expr, len(exprs))
	for i, e := range exprs {
		expressed[i] = replace(e)
	}
	return expressed, plan.SetOf(s.columns...).HasAll(plan.Reads(expressed...).List())
}

func (s stock) find(e plan.Expr) *plan.Column {
	same := []plan.Expr{e}
	for _, cond := range s.equalities {
		key, ok := plan.AsEquality(cond)
		if !ok || key.Left.Type() != key.Right.Type() || !plan.EqualMeansIdentical(e.Type()) {
			continue
		}
		if plan.Equal(key.Left, e) {
			same = append(same, key.Right)
		} else if plan.Equal(key.Right, e) {
			same = append(same, key.Left)
		}
	}
	for _, wanted := range same {
		if i := plan.Index(s.values, wanted); i >= 0 {
			return s.columns[i]
		}
	}
	return nil
}
