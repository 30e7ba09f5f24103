package parse

import (
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	pgquery "github.com/wasilibs/go-pgquery"
)

// Keyword is a word of PostgreSQL's grammar.
type Keyword struct {
	Word string
	// Category is U if the word is unreserved, C if it may name a column, T if it may name a type or a function, and else R.
	Category string
}

// Keywords lists the keywords in order. It finds them by scanning the names of the grammar's tokens.
func Keywords() ([]Keyword, error) {
	var words []string
	for name := range maps.Keys(pg.Token_value) {
		words = append(words, strings.ToLower(strings.TrimSuffix(name, "_P")))
	}
	slices.Sort(words)
	text := strings.Join(slices.Compact(words), " ")
	scanned, err := pgquery.Scan(text)
	if err != nil {
		return nil, err
	}
	categories := map[pg.KeywordKind]string{
		pg.KeywordKind_UNRESERVED_KEYWORD: "U", pg.KeywordKind_COL_NAME_KEYWORD: "C",
		pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD: "T", pg.KeywordKind_RESERVED_KEYWORD: "R",
	}
	var keywords []Keyword
	for _, token := range scanned.Tokens {
		if category := categories[token.KeywordKind]; category != "" {
			keywords = append(keywords, Keyword{text[token.Start:token.End], category})
		}
	}
	return keywords, nil
}
