package text

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/internal/analyze"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror/rowset"
)

func TestPackedNumbersReadBackInEveryWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for width := range 33 {
		var numbers, got [blockRows]uint32
		for i := range numbers {
			numbers[i] = uint32(random.Uint64N(1 << width))
		}
		data, used := appendPacked(nil, numbers[:])
		p := packedAt(addressOf(append(data, make([]byte, padding)...)), used)
		for i := range got {
			got[i] = p.at(uint32(i))
		}
		if got != numbers {
			t.Fatalf("width %d: got %v, want %v", width, got, numbers)
		}
		if clear(got[:]); p.fitsVectors() {
			if unpackVectors(p.address, p.width, 0, &got[0], blockRows); got != numbers {
				t.Fatalf("width %d, by vectors: got %v, want %v", width, got, numbers)
			}
		}
	}
}

// The tests in package mirror hold one of the two ways to a model.
func TestVectorsAndPlainCodeFindTheSameBits(t *testing.T) {
	if !hasVectors {
		t.Skip("the processor has no vector kernels")
	}
	defer func() { hasVectors = true }()
	const rows = 30_000
	random := rand.New(rand.NewPCG(2, 2))
	words := func(n int) string {
		var text strings.Builder
		for range n {
			text.WriteString(strings.Repeat("a", 1+random.IntN(1+random.IntN(1+random.IntN(60)))) + " ")
		}
		return text.String()
	}
	builder := NewBuilder(Settings{Analyzer: analyze.Standard}, 1<<20, nil)
	for row := range uint32(rows) {
		if err := builder.add(t.Context(), row, words(random.IntN(8))); err != nil {
			t.Fatal(err)
		}
	}
	index, err := Open(builder.Finish()...)
	if err != nil {
		t.Fatal(err)
	}
	table := &catalog.Table{}
	searched := IndexOn(table, table.AddColumn(catalog.Column{Type: types.Text.Type()}))
	for i := range 200 {
		request := scan.TextQuery{Text: words(1+i%3) + strings.Repeat("a", 10+i%40), Operator: []string{"or", "and"}[i%2]}
		query, err := Parse(request, table, searched)
		if err != nil {
			t.Fatal(err)
		}
		search, err := query.Search(t.Context(), []Part{{Indexes: []*Index{index}, Live: rowset.First(rows)}})
		var hits [2]scan.Hits
		for way := 0; way < len(hits) && err == nil; way++ {
			hasVectors = way == 1
			hits[way], err = search.Top(t.Context(), 200, scan.Filter{})
		}
		if err != nil || !slices.Equal(hits[0].Positions, hits[1].Positions) || !slices.Equal(hits[0].Scores, hits[1].Scores) {
			t.Fatalf("%+v: %v, and by vectors %v (%v)", request, hits[0], hits[1], err)
		}
	}
}
