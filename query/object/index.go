package object

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/catalog"
)

// IndexClause spells what follows the table's name in the CREATE INDEX of an index.
func IndexClause(table *catalog.Table, index catalog.Index) string {
	columns := make([]string, len(index.Columns))
	for i, id := range index.Columns {
		if columns[i] = Quote(table.Column(id).Name); index.Class != "" {
			columns[i] += " " + Quote(index.Class)
		}
		if index.Orders != nil {
			columns[i] += index.Orders[i]
		}
	}
	clause := "USING " + index.Using() + " (" + strings.Join(columns, ", ") + ")"
	if len(index.Options) == 0 {
		return clause
	}
	var options []string
	for _, name := range slices.Sorted(maps.Keys(index.Options)) {
		options = append(options, Quote(name)+"='"+strings.ReplaceAll(index.Options[name], "'", "''")+"'")
	}
	return clause + " WITH (" + strings.Join(options, ", ") + ")"
}
