// Package access finds what the scalar indexes of a table can do for the conditions of a scan. The optimiser asks it
// before the parameters are known, and the executor again with their values.
package access

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/mirror/index/scalar"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// These say how many times longer than on an integer a test takes on a value of varying size, and on an array.
const (
	bytesEffort = 3
	arrayEffort = 60
)

// Path is the use of indexes for some conditions.
type Path struct {
	// Known is all that the conditions say in terms of keys. Where is the part of it that indexes have to do with.
	Known, Where scan.Condition
	// Served has the places of the conditions that Where comes from.
	Served []int
	// Rest has the conditions that a row may fail although Where holds for it.
	Rest []plan.Expr
	// Indexes are those that would be searched.
	Indexes []catalog.Index
	// Effort is that of testing a row for the conditions that are served, as in scan.Narrowing.
	Effort float64
}

// Values are what a statement runs with.
type Values struct {
	Functions *function.Env
	Params    []*column.Vector
}

// Of returns the path for the conditions on a scan. Without values, the spans in it are only placeholders.
func Of(table *plan.Scan, conds []plan.Expr, values *Values) Path {
	t := translator{table: table, values: values}
	tests, known := make([]test, len(conds)), make([]scan.Condition, len(conds))
	for i, cond := range conds {
		tests[i] = t.when(cond, true)
		known[i] = tests[i].Condition
	}
	p := Path{Known: scan.AllOf(known...), Effort: 1}
	searches := scalar.Plan(scalar.Indexes(table.Table), p.Known).Searches()
	for _, search := range searches {
		if !slices.ContainsFunc(p.Indexes, func(index catalog.Index) bool { return index.Name == search.Index.Name }) {
			p.Indexes = append(p.Indexes, search.Index)
		}
		if t := table.Table.Column(search.Columns[0]).Type; t.IsArray {
			p.Effort = arrayEffort
		} else if column.Bytewise(t) {
			p.Effort = max(p.Effort, bytesEffort)
		}
	}
	var where []scan.Condition
	for i, cond := range conds {
		served := isSearched(known[i], searches)
		if served {
			p.Served, where = append(p.Served, i), append(where, known[i])
		}
		if !served || !tests[i].exact {
			p.Rest = append(p.Rest, cond)
		}
	}
	p.Where = scan.AllOf(where...)
	return p
}

// isSearched reports whether the searches have to do with a condition.
func isSearched(c scan.Condition, searches []*scalar.Step) bool {
	switch c.Operator {
	case scan.And:
		return slices.ContainsFunc(c.Args, func(arg scan.Condition) bool { return isSearched(arg, searches) })
	case scan.Or, scan.Not:
		return !slices.ContainsFunc(c.Args, func(arg scan.Condition) bool { return !isSearched(arg, searches) })
	default:
		return slices.ContainsFunc(searches, func(s *scalar.Step) bool { return s.Operator == c.Operator && slices.Contains(s.Columns, c.Column) })
	}
}
