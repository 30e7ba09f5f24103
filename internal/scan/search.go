package scan

import (
	"context"

	"github.com/tarndb/tarn/internal/catalog"
)

// A search finds the best rows of a table among those that pass a filter. It covers every row of the table, indexed
// yet or not, and returns as many as were asked for if that many pass.

// Filter says which rows a search may return: those in Rows that also pass Test. The zero Filter passes all.
type Filter struct {
	// Rows is nil for all rows.
	Rows *Selection
	// Test, unless it is nil, sets pass[i] for the row at positions[i]. Positions come in any order. A call costs
	// about a microsecond and a little for each row, so callers gather candidates. It is safe for concurrent use.
	Test func(positions []int64, pass []bool) error
	// Selectivity is the estimated share of rows that pass Test. It may be far out.
	Selectivity float64
	// Resolve comes with Test. It scans the table for the exact set of rows that pass the whole filter, for a search
	// that finds too few candidates passing. It scans once, however often it is called.
	Resolve func() (*Selection, error)
}

// Hits are the rows that a search found, best first.
type Hits struct {
	Positions []int64
	// Scores are BM25 for text. For vectors they are less for nearer rows, and have no other meaning.
	Scores []float32
}

// Neighbours asks for the rows that are nearest to each of some vectors, by the metric of a vector index.
type Neighbours struct {
	Index *catalog.Index
	// Queries have the index's dimension and finite elements. None is zero if the metric is the cosine.
	Queries [][]float32
	K       int
	// Width is the search width of a graph, and Probes the number of lists that IVF reads. Refine times K candidates
	// are ranked again by their exact distances. With 0 the index chooses.
	Width, Probes, Refine int
	Filter                Filter
}

// VectorSearcher is a Table with vector indexes.
type VectorSearcher interface {
	// Nearest returns the hits of each query, working on the caller's goroutine. It never returns a row whose vector
	// is NULL, nor a zero vector if the metric is the cosine.
	Nearest(ctx context.Context, request Neighbours) ([]Hits, error)
}

// TextQuery is what a full-text index is asked. An empty field has its default.
type TextQuery struct {
	// Text and the next five are the arguments of text_search after the column.
	Text, Mode, Operator, Tokenizer, AnalyzerParams, Options string
	// Columns is set only by full_text_search, for which a Text that starts with a brace is one of Paimon's queries. It
	// has a line for each column that such a query may name, as strconv.Quote spells it.
	Columns string
}

// TextSearcher is a Table with full-text indexes.
type TextSearcher interface {
	// SearchText parses a query, and weighs its terms by the whole table's statistics.
	SearchText(ctx context.Context, index *catalog.Index, query TextQuery) (TextSearch, error)
}

// TextSearch is one query of one table. Its methods agree exactly on each row's score, and are safe for concurrent use.
type TextSearch interface {
	// Top returns the k best rows that match. Of rows with equal scores, those with lesser positions come first.
	Top(ctx context.Context, k int, filter Filter) (Hits, error)
	// Matches returns the rows whose score is above 0.
	Matches(ctx context.Context) (*Selection, error)
	// Score sets scores[i] for the row at positions[i], to 0 if it does not match. Positions come in any order.
	Score(ctx context.Context, positions []int64, scores []float32) error
}
