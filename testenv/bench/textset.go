package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/testenv"
)

const (
	gcidePath = "/usr/share/dictd/gcide.dict.dz"
	// shortestText is the number of words below which a paragraph is only a heading or a credit.
	shortestText = 5
	// queriesOfKind are drawn for each kind, with querySeed.
	queriesOfKind, querySeed = 200, 2
)

// textSet is texts of lower-case words with one space between them, so that every system finds the same tokens.
type textSet struct {
	name  string
	texts []string
}

// textKind is a kind of query.
type textKind struct {
	Name string
	// Join is "or", "and" or "phrase".
	Join        string
	least, most int // words
	Queries     []string
}

func (k textKind) request(words string) scan.TextQuery {
	if k.Join == "phrase" {
		return scan.TextQuery{Text: words, Mode: "phrase"}
	}
	return scan.TextQuery{Text: words, Operator: k.Join}
}

func (k textKind) tsquery(words string) string {
	return strings.ReplaceAll(words, " ", map[string]string{"or": " | ", "and": " & ", "phrase": " <-> "}[k.Join])
}

// gcideTexts returns the paragraphs of the Collaborative International Dictionary of English.
func gcideTexts() (*textSet, error) {
	file, err := os.Open(gcidePath)
	if err != nil {
		return nil, fmt.Errorf("the Debian package dict-gcide is %w", testenv.ErrMissing)
	}
	defer file.Close()
	reader, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(reader)
	set := &textSet{name: "GCIDE"}
	for paragraph := range strings.SplitSeq(string(bytes.ToLower(data)), "\n\n") {
		if words := strings.FieldsFunc(paragraph, func(r rune) bool { return r < 'a' || r > 'z' }); len(words) >= shortestText {
			set.add(words)
		}
	}
	return set, err
}

// add cuts a text to a length that tantivy's one byte holds exactly, so that both compute the same scores.
func (s *textSet) add(words []string) {
	const exact, significantBits = 24, 4
	if over := len(words) - exact; over > 0 {
		dropped := max(bits.Len(uint(over))-significantBits, 0)
		words = words[:exact+over>>dropped<<dropped]
	}
	s.texts = append(s.texts, strings.Join(words, " "))
}

// spliced returns texts that are each the first half of one of the set's and the second half of another.
func (s *textSet) spliced(rows int) *textSet {
	random, derived := rand.New(rand.NewPCG(1, 1)), &textSet{name: count(rows) + " spliced"}
	for range rows {
		head, tail := s.draw(random), s.draw(random)
		derived.add(append(head[:len(head)/2], tail[len(tail)/2:]...))
	}
	return derived
}

func (s *textSet) draw(random *rand.Rand) []string {
	return strings.Fields(s.texts[random.IntN(len(s.texts))])
}

// kinds draws each query from one text, so that words are asked for as often as they are written.
func (s *textSet) kinds() []textKind {
	kinds := []textKind{
		{Name: "one word", Join: "or", least: 1, most: 1},
		{Name: "OR of 2 to 4", Join: "or", least: 2, most: 4},
		{Name: "OR of 8 to 16", Join: "or", least: 8, most: 16},
		{Name: "AND of 2 or 3", Join: "and", least: 2, most: 3},
		{Name: "phrase of 2 or 3", Join: "phrase", least: 2, most: 3},
	}
	random := rand.New(rand.NewPCG(querySeed, 2))
	for i := range kinds {
		for k := &kinds[i]; len(k.Queries) < queriesOfKind; {
			words, n := s.draw(random), k.least+random.IntN(k.most-k.least+1)
			if k.Join != "phrase" {
				words = slices.Compact(slices.Sorted(slices.Values(words)))
				random.Shuffle(len(words), func(a, b int) { words[a], words[b] = words[b], words[a] })
			}
			if len(words) >= n {
				k.Queries = append(k.Queries, strings.Join(words[random.IntN(len(words)-n+1):][:n], " "))
			}
		}
	}
	return kinds
}
