package explain

import (
	"slices"
	"strings"

	"github.com/tarndb/tarn/query/plan"
)

// access adds to the step of a scan what it does with its table's indexes.
func (p *printer) access(s *step, n *plan.Scan) {
	if n.Access == nil {
		return
	}
	if n.Access.Searches() {
		s.title = "Index Scan using " + strings.Join(n.Access.Indexes, ", ") + " on " + source(n.Source, n.Alias)
	}
	for _, leading := range n.Access.Leading {
		var keys []string
		for _, id := range leading.Index[leading.Fixed:][:leading.Ordered] {
			if keys = append(keys, n.Table.Column(id).Name); leading.Descending {
				keys[len(keys)-1] += " DESC"
			}
		}
		s.detail("Order By", keys...)
	}
	if p.Verbose {
		for _, reason := range n.Access.PassedOver {
			s.detail("Index Not Used", reason)
		}
	}
}

// filter adds a filter's conditions to the step of its input.
func (p *printer) filter(s *step, n *plan.Filter) {
	var served, others []plan.Expr
	table, _ := n.Input.(*plan.Scan)
	for i, cond := range n.Conds {
		if table != nil && table.Access != nil && slices.Contains(table.Access.Served, i) {
			served = append(served, cond)
		} else {
			others = append(others, cond)
		}
	}
	s.detail("Index Cond", p.conds(served)...)
	s.detail("Filter", p.conds(others)...)
	if table != nil {
		p.pruning(s, table, n.Conds)
	}
}
