package fuzz

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/index/text"
	"github.com/tarndb/tarn/mirror/rowset"
)

// FuzzTextQueries checks that the three ways of asking a query agree on its rows and their scores.
func FuzzTextQueries(f *testing.F) {
	modes := []string{"match", "phrase", "term", "fuzzy", "natural_language"}
	for i, query := range []string{"quick fox", "brown fox", "dog", "quikc", `+fox -(lazy OR "brown dog"~2)^3 AND body:qu*`} {
		f.Add(uint8(i), query, "", "")
	}
	f.Add(uint8(1), "the fox", "slop=2", `{"filter": ["lowercase", "stop", {"type": "length", "max": 40}]}`)
	f.Add(uint8(3), "数据 fox", "fuzziness=1;prefix_length=1", `{"tokenizer": {"type": "ngram", "max_gram": 3}}`)
	f.Add(uint8(0), `{"boolean": {"must": [{"match": {"column": "body", "terms": "fox", "boost": 2, "fuzziness": 1}}], "must_not": [{"match_phrase": {"column": "body", "terms": "lazy dog", "slop": 1}}]}}`, "", "")
	f.Add(uint8(0), `{"boost": {"positive": {"multi_match": {"columns": ["body"], "query": "fox"}}, "negative": {"match": {"terms": "dog"}}, "negative_boost": 0.5}}`, "", "")
	table := &catalog.Table{Name: "t"}
	id := table.AddColumn(catalog.Column{Name: "body", Type: types.Text.Type()})
	texts := column.OfStrings(types.Text.Type(), "The quick brown fox", "the lazy dog, the fox", "", "brown dog fox fox", "数据库 a")
	positions, rows := []int64{0, 1, 2, 3, 4}, []uint32{0, 1, 2, 3, 4}
	f.Fuzz(func(t *testing.T, mode uint8, query, options, params string) {
		request := scan.TextQuery{Text: query, Mode: modes[int(mode)%len(modes)], Options: options, AnalyzerParams: params, Columns: `"body"`}
		q, err := text.Parse(request, table, text.IndexOn(table, id))
		if refused(t, false, err) {
			return
		}
		part := text.Part{Live: rowset.First(len(rows))}
		for _, c := range q.Columns {
			builder := text.NewBuilder(c.Settings, 1<<20, nil)
			check(builder.AddRows(t.Context(), 0, texts, rows))
			part.Indexes = append(part.Indexes, must(text.Open(builder.Finish()...)))
		}
		check(part.Indexes[0].Verify(len(rows)))
		search, err := q.Search(t.Context(), []text.Part{part})
		if refused(t, false, err) {
			return
		}
		scores := make([]float32, len(rows))
		check(search.Score(t.Context(), positions, scores))
		top, matches := must(search.Top(t.Context(), len(rows), scan.Filter{})), must(search.Matches(t.Context()))
		for row, score := range scores {
			at := slices.Index(top.Positions, int64(row))
			if !(score >= 0 && score <= math.MaxFloat32) || (score > 0) != (at >= 0) || at >= 0 && top.Scores[at] != score || matches.Len() != int64(len(top.Positions)) {
				t.Fatalf("the scores are %v, the best rows %v, and the matches %d", scores, top, matches.Len())
			}
		}
	})
}

// FuzzTextIndex checks that an edited index is refused, or else is searched without leaving it or its segment.
func FuzzTextIndex(f *testing.F) {
	const rows = 3000
	table := &catalog.Table{Name: "t"}
	id := table.AddColumn(catalog.Column{Name: "body", Type: types.Text.Type()})
	var queries []*text.Query
	for _, query := range []string{"all", "rare0 few3 half1", "+half0 +few1 -rare2", `"all half1"~2 "few2 all"`, "fev1~1"} {
		queries = append(queries, must(text.Parse(scan.TextQuery{Text: query, Mode: "natural_language"}, table, text.IndexOn(table, id))))
	}
	texts := column.New(types.Text.Type())
	for row := range rows {
		texts.AppendString(fmt.Sprintf("few%d %shalf%d rare%d", row%37, strings.Repeat("all ", 1+row%3), row%2, row%101))
	}
	var files [][]byte
	for _, memory := range []int{1 << 20, 1 << 17} {
		builder := text.NewBuilder(queries[0].Columns[0].Settings, memory, nil)
		check(builder.AddRows(f.Context(), 0, texts, rowset.First(rows).Rows()))
		files = append(files, slices.Concat(builder.Finish()...))
	}
	addEdits(f, len(files))
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		index, err := text.Open(patched(files[int(which)%len(files)], edits))
		if err == nil {
			err = index.Verify(rows)
		}
		if err != nil && len(edits) == 0 {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		for i, q := range queries {
			search := must(q.Search(t.Context(), []text.Part{{Indexes: []*text.Index{index}, Live: rowset.First(rows - i%2)}}))
			check(search.Score(t.Context(), []int64{0, 1, 64, 1500, rows - 2}, make([]float32, 5)))
			top, matches := must(search.Top(t.Context(), 10, scan.Filter{})), must(search.Matches(t.Context()))
			if matches.Len() > rows || slices.ContainsFunc(top.Positions, func(at int64) bool { return at >= rows }) {
				t.Fatalf("query %d has %d matches, of which the best are %v", i, matches.Len(), top.Positions)
			}
		}
	})
}
