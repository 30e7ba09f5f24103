package rewrite

// A text's score is weighed against all the rows of its table, and cut into tokens as its index says. So a query that
// searches text is answered only from a mirror that has every row. One of a stored table must cut text as that does,
// and have an index where that has none. One of a lake table is preferred if it has an index.
//
// A JSON query names columns when it runs, and the names are then looked for in the mirror.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/query/optimize"
	"github.com/tarndb/tarn/query/plan"
)

// changesTextSearch says why a dynamic table cannot answer for the query's searches of text, or returns "".
func (s *search) changesTextSearch(d *definition) string {
	if !optimize.SearchesText(s.query) {
		return ""
	}
	if reason := s.changesScores(d); reason != "" || s.keepsNames(d) {
		return reason
	}
	if s.Literal = true; optimize.MayNameTextColumns(s.query) {
		return "the query of full_text_search may name a column that the mirror does not have by that name"
	}
	return ""
}

// keepsNames reports whether the name of each of its source's columns means the same in a mirror. The mirror of a lake
// table may lack any, and that of a stored table those that are not text.
func (p *problem) keepsNames(d *definition) (keeps bool) {
	defined, ok := d.leaves[0].Node.(*plan.Scan)
	keeps = ok
	plan.Walk(p.query.Root, func(n plan.Node) {
		source, ok := n.(*plan.Scan)
		if !ok || !keeps || source.Table.ID != d.table.Mirrors {
			return
		}
		keeps = !slices.ContainsFunc(source.Table.Visible(), func(c catalog.Column) bool {
			own, read := d.table.OrdinalOf(c.Name), slices.Index(defined.IDs, c.ID)
			if own < 0 || own >= len(d.outputs) {
				return !d.ofLake && !c.Type.IsArray && c.Type.Kind.Info().Category == 'S'
			}
			return read < 0 || d.outputs[own] != plan.Expr(defined.Cols[read])
		})
	})
	return keeps
}

// changesScores says why a dynamic table cannot answer a query that searches text, or returns "".
func (p *problem) changesScores(d *definition) string {
	indexed := func(d *definition) bool { return slices.ContainsFunc(d.table.Indexes, isFulltext) }
	switch source := p.version.Catalog().Table(d.table.Mirrors); {
	case source == nil || len(d.conds) > 0:
		return "the query searches text, whose scores depend on every row"
	case d.ofLake:
		if !indexed(d) && slices.ContainsFunc(p.candidates, func(other *definition) bool {
			return other.table.Mirrors == source.ID && len(other.conds) == 0 && indexed(other)
		}) {
			return "the query searches text, and another mirror has a full-text index"
		}
	case !indexed(d) || slices.ContainsFunc(source.Indexes, isFulltext):
		return "the query searches text, which the source does as well"
	case slices.ContainsFunc(d.table.Indexes, func(index catalog.Index) bool { return isFulltext(index) && len(index.Options) > 0 }):
		return "the query searches text, and the options of the mirror's index may change its scores"
	}
	return ""
}

func isFulltext(index catalog.Index) bool { return index.Method == catalog.Fulltext }
