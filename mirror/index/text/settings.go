package text

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tarndb/tarn/internal/analyze"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// Settings say how a column is indexed.
type Settings struct {
	Analyzer *analyze.Analyzer
	Detail   Detail
}

// OptionNames are the options of a full-text index.
var OptionNames = []string{"tokenizer", "analyzer_params", "index_options"}

// Column is a column of a table, and how its text is searched.
type Column struct {
	ID   catalog.ColumnID
	Name string
	// Index has no name if no index serves.
	Index catalog.Index
	Settings
}

// IndexOn returns the full-text index of a column, or else one with no name and no options.
func IndexOn(table *catalog.Table, id catalog.ColumnID) catalog.Index {
	if indexes := table.IndexesOn(id, catalog.Fulltext); len(indexes) > 0 {
		return indexes[0]
	}
	return catalog.Index{Method: catalog.Fulltext, Columns: []catalog.ColumnID{id}}
}

// ColumnOf checks the column and the options of an index.
func ColumnOf(table *catalog.Table, index catalog.Index) (Column, error) {
	c := table.Column(index.Columns[0])
	if t := c.Type; !t.Is(types.Text) && !t.Is(types.Varchar) && !t.Is(types.Char) && !t.Is(types.Name) {
		return Column{}, sqlerr.New(sqlerr.DatatypeMismatch, "full-text search needs a column of text, and %q is of type %s", c.Name, t)
	}
	settings, err := settingsOf(index.Options)
	return Column{c.ID, c.Name, index, settings}, err
}

func settingsOf(options map[string]string) (Settings, error) {
	given := cmp.Or(options["index_options"], "positions")
	detail := slices.Index([]string{Positions: "positions", Frequencies: "freqs", Rows: "docs"}, strings.ToLower(given))
	if detail < 0 {
		return Settings{}, sqlerr.New(sqlerr.InvalidParameterValue, "index_options must be positions, freqs or docs, not %q", given)
	}
	analyzer, err := analyzerOf(options["tokenizer"], options["analyzer_params"])
	return Settings{analyzer, Detail(detail)}, err
}

// recentAnalyzers spares each query the reading of analyzer_params.
var recentAnalyzers = sync.OnceValues(func() (*lru.Cache[[2]string, *analyze.Analyzer], error) {
	return lru.New[[2]string, *analyze.Analyzer](32)
})

func analyzerOf(tokenizer, params string) (*analyze.Analyzer, error) {
	if tokenizer == "" && params == "" {
		return analyze.Standard, nil
	}
	recent, err := recentAnalyzers()
	if err != nil {
		return nil, err
	}
	if analyzer, ok := recent.Get([2]string{tokenizer, params}); ok {
		return analyzer, nil
	}
	tokenizer, params = strings.Clone(tokenizer), strings.Clone(params)
	analyzer, err := analyze.New(tokenizer, params)
	if err == nil {
		recent.Add([2]string{tokenizer, params}, analyzer)
	}
	return analyzer, err
}
