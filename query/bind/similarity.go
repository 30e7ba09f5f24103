package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/vectorfn"
	"github.com/tarndb/tarn/query/plan"
)

// orderOf returns the order that an item of ORDER BY gives e. A descending similarity has its NULLs last unless the item
// says otherwise, since it is asked for the nearest rows and a row with no vector is near nothing.
func (s *scope) orderOf(by *pg.SortBy, e plan.Expr) column.Order {
	order := direction(by)
	if s.comparesVectors && by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_DEFAULT && s.isSimilarity(e) {
		order.NullsFirst = false
	}
	return order
}

func (s *scope) isSimilarity(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Call:
		distance, _ := vectorfn.DistanceOf(e.Func)
		return distance.Similarity || e.Func.Name == function.CastName && s.isSimilarity(e.Args[0])
	case *plan.Column:
		return s.source != nil && s.isSimilarity(definitionOf(e, s.source))
	}
	return false
}

// definitionOf returns what a node under root computes a column from, or nil.
func definitionOf(c *plan.Column, root plan.Node) (definition plan.Expr) {
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Project:
			if i := slices.Index(n.Cols, c); i >= 0 && n.Exprs[i] != plan.Expr(c) {
				definition = n.Exprs[i]
			}
		case *plan.Shared:
			if i := slices.Index(n.Cols, c); i >= 0 && n.Query.Output[i] != c {
				definition = n.Query.Output[i]
			}
		case *plan.Union:
			if i := slices.Index(n.Cols, c); i >= 0 {
				definition = n.From[0][i]
			}
		}
	})
	return definition
}
