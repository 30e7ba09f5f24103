package rewrite

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/plan"
)

// passed lists the mirrors of a query's tables that the search has not used.
func (s *search) passed(q plan.Query, mirrors map[catalog.ID][]*catalog.Table, options Options) (list []Passed) {
	if len(mirrors) == 0 {
		return nil
	}
	plan.Walk(q.Root, func(n plan.Node) {
		scan, ok := n.(*plan.Scan)
		if !ok {
			return
		}
		for _, m := range mirrors[scan.Table.ID] {
			if options.Readable(m) && !slices.Contains(s.used, m.ID) && !slices.ContainsFunc(list, func(p Passed) bool { return p.Mirror == m }) {
				list = append(list, Passed{m, s.reasonFor(m, options)})
			}
		}
	})
	return list
}

func (s *search) reasonFor(m *catalog.Table, options Options) string {
	switch {
	case !options.Mirrors:
		return "hg_enable_mirror_table_rewrite is off"
	case !m.Flag("allowed_to_rewrite_query", true):
		return "allowed_to_rewrite_query is false"
	case s.problem == nil || !slices.ContainsFunc(s.candidates, func(d *definition) bool { return d.table.ID == m.ID }):
		return "its rows depend on the time, or on another time zone"
	}
	return cmp.Or(s.reasons[m.ID], "it does not hold all the rows and columns that the query needs, or another path is cheaper")
}
