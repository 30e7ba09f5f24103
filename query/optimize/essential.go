package optimize

import (
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/plan"
)

// Essential is the columns of a lake table that a scan needs for all its rows.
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
	plan.Walk(eachTree(q, e.deferColumns).Root, func(n plan.Node) {
		if s, ok := n.(*plan.Scan); ok && lakes[s.Table] != nil {
			list = append(list, Essential{lakes[s.Table], s.IDs, int64(e.Rows(s))})
		}
	})
	return list
}
