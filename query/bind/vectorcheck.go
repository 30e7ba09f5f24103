package bind

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/mirror/index/vector"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/plan"
)

// indexesArrays reports whether a table has a vector index on a real[], whose values its type does not check.
func indexesArrays(table *catalog.Table) bool {
	return slices.ContainsFunc(table.Indexes, func(index catalog.Index) bool {
		return index.Method.OfVectors() && table.Column(index.Columns[0]).Type.IsArray
	})
}

// withVectorChecks adds to a table's constraints a condition for each such index. It is never false: it fails, unless a
// constraint has the row's fault to report.
func withVectorChecks(table *catalog.Table, row []*plan.Column, checks []plan.Expr) []plan.Expr {
	passed := plan.AllOf(mapped(checks, func(check plan.Expr) plan.Expr { return plan.OrElse(check, plan.Bool(true)) })...)
	for _, index := range table.Indexes {
		if !index.Method.OfVectors() {
			continue
		}
		if c := row[table.Ordinal(index.Columns[0])]; c.DataType.IsArray {
			config, err := vector.Configure(table, index)
			check(err, nowhere)
			checks = append(checks, plan.If(passed, &plan.Call{Func: vectorfn.Admit(c.Name, config.Dimensions), Args: []plan.Expr{c}}, plan.Bool(true)))
		}
	}
	return checks
}
