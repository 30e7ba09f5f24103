// Package fulltext registers the functions of full-text search.
package fulltext

import (
	"strings"

	"github.com/tarndb/tarn/internal/analyze"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

// SearchName is the name of the function that scores a row's text. The binder gives a call of it all seven arguments
// in their declared order, and the optimiser replaces the call, since a score depends on the whole table.
const SearchName = "text_search"

// SearchParameters are the names of its parameters.
var SearchParameters = []string{"search_data", "search_expression", "mode", "operator", "tokenizer", "analyzer_params", "options"}

func init() {
	function.Register(SearchName+"(search_data text, search_expression text, mode text = '', operator text = '', tokenizer text = '', "+
		"analyzer_params text = '', options text = '') float4 stable lax", function.Rows(func(*column.Vector, *function.Row) error {
		return sqlerr.Unsupported("text_search in ON CONFLICT")
	}))
	function.Register("tokenize(search_data text, tokenizer text = '', analyzer_params text = '') text[]", func(f *function.Function) function.Kernel {
		return function.Rows(new(tokenizer).tokenize)(f)
	})
}

// tokenizer keeps the stream of the settings that the last row had.
type tokenizer struct {
	name, params string
	stream       *analyze.Stream
}

func (t *tokenizer) tokenize(out *column.Vector, r *function.Row) error {
	if t.stream == nil || t.name != r.Str(1) || t.params != r.Str(2) {
		name, params := strings.Clone(r.Str(1)), strings.Clone(r.Str(2))
		analyzer, err := analyze.New(name, params)
		if err != nil {
			return err
		}
		*t = tokenizer{name, params, analyzer.NewStream()}
	}
	defer out.EndList()
	var growth function.Growth
	start := out.Elems.Size()
	return t.stream.Each(r.Str(0), analyze.Words, func(tokens []analyze.Token) error {
		for _, token := range tokens {
			out.Elems.AppendString(token.Text)
		}
		return growth.Check(out.Elems.Size() - start)
	})
}
