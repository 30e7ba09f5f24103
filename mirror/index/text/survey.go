package text

import (
	"context"
	"strings"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/mirror/rowset"
)

// Survey scores the texts of a table that the store does not hold. It is shown them all, and keeps only counts.
type Survey struct {
	query        *Query
	rows, tokens int
	// holding has the terms that the query may look for.
	holding map[string]int
}

// NewSurvey returns a survey that has seen no rows.
func (q *Query) NewSurvey() (*Survey, error) {
	if len(q.Columns) > 1 {
		return nil, sqlerr.Unsupported("searching several columns of a table that tarn does not store").WithHint("Make a mirror of the table.")
	}
	return &Survey{query: q, holding: map[string]int{}}, nil
}

// Add counts some rows of the table.
func (s *Survey) Add(ctx context.Context, texts *column.Vector) error {
	x, err := s.indexOf(ctx, texts)
	if err != nil {
		return err
	}
	s.rows, s.tokens = s.rows+x.rows, s.tokens+x.tokens
	for _, p := range x.pieces {
		for i := range uint32(p.terms) {
			term, offset := p.term(p.starts.uint32(i))
			s.holding[strings.Clone(term)] += int(p.postings(offset).count)
		}
	}
	return nil
}

func (s *Survey) indexOf(ctx context.Context, texts *column.Vector) (*Index, error) {
	const memory = 16 << 20
	builder := NewBuilder(s.query.Columns[0].Settings, memory, s.query.Wants(0))
	if err := builder.AddRows(ctx, 0, texts, rowset.First(texts.Len()).Rows()); err != nil {
		return nil, err
	}
	return Open(builder.Finish()...)
}

// Score scores one or more texts of the table, once all have been added. It is safe for concurrent use.
func (s *Survey) Score(ctx context.Context, texts *column.Vector, scores []float32) error {
	x, err := s.indexOf(ctx, texts)
	if err != nil {
		return err
	}
	search := &Search{table: table{
		ctx: ctx, parts: []Part{{Indexes: []*Index{x}}}, rows: s.rows, surveyed: s.holding,
		meanLengths: []float32{meanLength(s.tokens, s.rows)}, censuses: []*census{nil},
	}}
	if search.root, err = weigh(s.query.root, &search.table); err != nil {
		return err
	}
	positions := make([]int64, texts.Len())
	for i := range positions {
		positions[i] = int64(i)
	}
	return search.Score(ctx, positions, scores)
}
