package optimize

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/plan"
)

// Essential is the columns of a lake table that a scan needs for all its rows, or in order to find its top K.
type Essential struct {
	Table *catalog.Table
	IDs   []catalog.ColumnID
	Rows  int64
}

// EssentialColumns returns what a mirror would have to hold for each scan of a lake table in an optimised plan. It
// applies lazy projection as if those tables were mirrors that could fetch back any column.
func EssentialColumns(q plan.Query, open Opener) (list []Essential) {
	lakes := map[*catalog.Table]*catalog.Table{}
	q.Root = plan.Transform(q.Root, func(n plan.Node) plan.Node {
		s, ok := n.(*plan.Scan)
		if !ok || s.Table.Kind != catalog.Lake {
			return n
		}
		standIn := s.Table.Clone()
		standIn.Kind, lakes[standIn] = catalog.Plain, s.Table
		return &plan.Scan{Source: plan.Source{Table: standIn}, Alias: s.Alias, IDs: s.IDs, Cols: s.Cols}
	})
	e := NewEstimator(func(source plan.Source) (scan.Table, error) {
		if lake := lakes[source.Table]; lake != nil {
			source.Table = lake
		}
		return open(source)
	})
	plan.Walk(q.Root, func(n plan.Node) {
		if s, ok := n.(*plan.Scan); ok && lakes[s.Table] != nil {
			e.Rows(s)
			for _, c := range s.Cols {
				e.columns[c].remote = true
			}
		}
	})
	root, sorted := eachTree(q, e.deferColumns).Root, map[*catalog.Table][]catalog.ColumnID{}
	plan.Walk(root, func(n plan.Node) {
		if limit, ok := n.(*plan.Limit); ok {
			plan.Walk(limit.Input, func(n plan.Node) {
				if fetch, ok := n.(*plan.Fetch); ok {
					sorted[fetch.Table] = append(sorted[fetch.Table], fetch.IDs...)
				}
			})
		}
	})
	plan.Walk(root, func(n plan.Node) {
		if s, ok := n.(*plan.Scan); ok && lakes[s.Table] != nil {
			list = append(list, Essential{lakes[s.Table], slices.Concat(s.IDs, sorted[s.Table]), int64(e.Rows(s))})
		}
	})
	return list
}
