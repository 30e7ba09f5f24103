package explain

import (
	"strings"

	"github.com/tarndb/tarn/query/function/fulltext"
	"github.com/tarndb/tarn/query/plan"
)

// search describes a Search, whose inputs are its queries, the rows that it is among if any, and the rows that pass.
func (p *printer) search(s *step, n *plan.Search) {
	s.title = "Index Scan using " + n.Index.Name + " on " + source(n.Source, n.Position.Table)
	if n.Index.Name == "" {
		s.title = "Seq Scan on " + source(n.Source, n.Position.Table)
	}
	key := n.Key
	if n.Space != nil {
		key = &plan.Call{Func: key.Func, Args: key.Args[:2]}
		s.detail("VectorCond => KNN", p.expr(key))
	} else {
		for last := len(key.Args) - 1; last >= len(fulltext.SearchParameters) || last > 1 && p.expr(key.Args[last]) == "''::text"; last-- {
			key = &plan.Call{Func: key.Func, Args: key.Args[:last]}
		}
		s.detail("Fulltext Filter", p.expr(key))
	}
	if n.Score != nil {
		p.define(n.Score, p.expr(key))
	}
	if n.Count != nil {
		s.detail("Top", p.expr(n.Count))
	}
	s.detail("Pre-Filter", p.conds(n.Filter.Conds)...)
	s.detail("Pre-Filter Parameters", p.columns(n.Filter.Bound)...)
	// A plain scan for the rows that pass, and a single empty row for the query, say nothing more.
	if passing := s.inputs[len(s.inputs)-1]; strings.HasPrefix(passing.title, "Seq Scan") {
		s.inputs = s.inputs[:len(s.inputs)-1]
	}
	if values, ok := n.Input.(*plan.Values); ok && len(values.Rows) == 1 {
		s.inputs = s.inputs[1:]
	}
}
