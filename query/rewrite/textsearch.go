package rewrite

// A text's score is weighed against all the rows of its table, and cut into tokens as its index says. So a query that
// searches text is answered only from a mirror that has every row. One of a stored table must cut text as that does,
// and have an index where that has none. One of a lake table is preferred if it has an index.

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
)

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
