package mirror

// The model of full-text search scores rows of words straight from the definition of BM25.

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/scan"
)

// corpus has the words of one column of each row.
type corpus map[int64][]string

// scores has those of the rows that match.
type scores map[int64]float64

func (c corpus) idf(word string) float64 {
	n := 0.0
	for _, words := range c {
		if slices.Contains(words, word) {
			n++
		}
	}
	return math.Log(1 + (float64(len(c))-n+0.5)/(n+0.5))
}

func (c corpus) bm25(idf float64, frequency func(words []string) int) scores {
	total, found := 0.0, scores{}
	for _, words := range c {
		total += float64(len(words))
	}
	for id, words := range c {
		if f := float64(frequency(words)); f > 0 {
			found[id] = idf * f * 2.2 / (f + 1.2*(0.25+0.75*float64(len(words))*float64(len(c))/total))
		}
	}
	return found
}

func (c corpus) term(word string, idf float64) scores {
	return c.bm25(idf, func(words []string) int { return len(placesOf(words, word)) })
}

func placesOf(words []string, word string) (places []int) {
	for i, w := range words {
		if w == word {
			places = append(places, i)
		}
	}
	return places
}

func (c corpus) phrase(phrase []string, slop int) scores {
	idf := 0.0
	for _, word := range phrase {
		idf += c.idf(word)
	}
	return c.bm25(idf, func(words []string) (count int) {
		for after := slices.Repeat([]int{-1}, len(phrase)); ; count++ {
			if after = earliest(words, phrase, slop, after, nil); after == nil {
				return count
			}
		}
	})
}

// earliest tries every way to go on placing a phrase's words, each after where it last was, and returns the first.
func earliest(words, phrase []string, slop int, after, placed []int) []int {
	i := len(placed)
	if i == len(phrase) {
		return placed
	}
	for _, at := range placesOf(words, phrase[i]) {
		fits := at > after[i]
		for j, other := range placed {
			apart := at - i - (other - j)
			fits = fits && max(apart, -apart) <= slop && (phrase[j] != phrase[i] || at > other)
		}
		if fits {
			if all := earliest(words, phrase, slop, after, append(slices.Clip(placed), at)); all != nil {
				return all
			}
		}
	}
	return nil
}

func editDistance(a, b string) int {
	if a == "" || b == "" {
		return len(a) + len(b)
	}
	if a[0] == b[0] {
		return editDistance(a[1:], b[1:])
	}
	d := min(editDistance(a[1:], b), editDistance(a, b[1:]), editDistance(a[1:], b[1:]))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		d = min(d, editDistance(a[2:], b[2:]))
	}
	return d + 1
}

func (c corpus) fuzzy(word string, edits, prefix, expansions int) scores {
	holding := map[string]int{}
	for _, words := range c {
		for _, w := range slices.Compact(slices.Sorted(slices.Values(words))) {
			holding[w]++
		}
	}
	var near []string
	for w := range holding {
		if editDistance(w, word) <= edits && strings.HasPrefix(w, word[:prefix]) {
			near = append(near, w)
		}
	}
	slices.SortFunc(near, func(a, b string) int {
		return cmp.Or(editDistance(a, word)-editDistance(b, word), holding[b]-holding[a], strings.Compare(a, b))
	})
	near = near[:min(len(near), expansions)]
	idf, each := math.Inf(1), []scores{}
	for _, w := range near {
		idf = min(idf, c.idf(w))
	}
	for _, w := range near {
		each = append(each, c.term(w, idf/float64(1+editDistance(w, word))))
	}
	return combined(nil, each, nil)
}

func combined(must, should, mustNot []scores) scores {
	found := scores{}
	for _, s := range slices.Concat(must, should) {
		for id, score := range s {
			found[id] += score
		}
	}
	for id := range found {
		if slices.ContainsFunc(must, func(s scores) bool { return s[id] == 0 }) || slices.ContainsFunc(mustNot, func(s scores) bool { return s[id] > 0 }) {
			delete(found, id)
		}
	}
	return found
}

func (s scores) times(factor float64, where scores) scores {
	for id := range s {
		if where[id] > 0 {
			s[id] *= factor
		}
	}
	return s
}

// author writes texts, and queries together with their answers.
type author struct {
	*rand.Rand
	columns map[string]corpus
}

// word is a number in base 4, spelled with letters. Small numbers are far more common.
func (a author) word() string {
	var word []byte
	for n := int(math.Pow(400, a.Float64())); n > 0; n /= 4 {
		word = append(word, "abcd"[n%4])
	}
	return string(word)
}

func (a author) words(n int) []string {
	words := make([]string, n)
	for i := range words {
		words[i] = a.word()
	}
	return words
}

func (a author) pick(choices ...int) int { return choices[a.IntN(len(choices))] }

func (a author) match(column string, words []string, all bool, one func(corpus, string) scores) scores {
	var each []scores
	for _, word := range words {
		each = append(each, one(a.columns[column], word))
	}
	if all {
		return combined(each, nil, nil)
	}
	return combined(nil, each, nil)
}

func exactly(c corpus, word string) scores { return c.term(word, c.idf(word)) }

// call returns the arguments of a text_search of the column c2.
func (a author) call() (scan.TextQuery, scores) {
	words, c := a.words(a.pick(1, 2, 2, 3)), a.columns["c2"]
	switch text, slop := strings.Join(words, " "), a.pick(0, 0, 1, 3); a.IntN(7) {
	case 0:
		return scan.TextQuery{Text: text, Operator: "AND"}, a.match("c2", words, true, exactly)
	case 1:
		return scan.TextQuery{Text: text, Mode: "phrase", Options: fmt.Sprint("slop=", slop)}, c.phrase(words, slop)
	case 2:
		return scan.TextQuery{Text: words[0], Mode: "fuzzy", Options: "fuzziness=1;"}, c.fuzzy(words[0], 1, 0, math.MaxInt)
	case 3:
		w := a.words(4)
		negated := combined([]scores{exactly(c, w[0])}, nil, []scores{exactly(c, w[1])})
		either := combined(nil, []scores{negated, c.phrase(words, slop)}, nil)
		return scan.TextQuery{Text: fmt.Sprintf(`+(%s AND NOT %s OR "%s"~%d)^2 %s -%s`, w[0], w[1], text, slop, w[2], w[3]), Mode: "natural_language"},
			combined([]scores{either.times(2, either)}, []scores{exactly(c, w[2])}, []scores{exactly(c, w[3])})
	case 4:
		text, want := a.json(2)
		return scan.TextQuery{Text: text, Columns: `"c3"`}, want
	}
	words = a.words(a.pick(1, 2, 3, 5, 30, 70))
	return scan.TextQuery{Text: strings.Join(words, " ")}, a.match("c2", words, false, exactly)
}

func (a author) json(depth int) (string, scores) {
	column, words := []string{"c2", "c3"}[a.IntN(2)], a.words(a.pick(1, 2, 3))
	switch text := strings.Join(words, " "); a.IntN(min(3+2*depth, 6)) {
	case 0:
		edits, prefix, expansions, all := a.pick(0, 0, 1, 2), a.IntN(2), a.pick(3, 50), a.IntN(2)
		want := a.match(column, words, all == 1, func(c corpus, word string) scores { return c.fuzzy(word, edits, prefix, expansions) })
		return fmt.Sprintf(`{"match": {"column": %q, "query": %q, "boost": 3, "fuzziness": %d, "prefix_length": %d, "max_expansions": %d, "operator": %q}}`,
			column, text, edits, prefix, expansions, []string{"Or", "And"}[all]), want.times(3, want)
	case 1:
		return fmt.Sprintf(`{"match_phrase": {"column": %q, "query": %q, "slop": 2}}`, column, text), a.columns[column].phrase(words, 2)
	case 2:
		third := a.match("c3", words, false, exactly)
		return fmt.Sprintf(`{"multi_match": {"query": %q, "columns": ["c3", "c2"], "boosts": [0.5, 1]}}`, text),
			combined(nil, []scores{third.times(0.5, third), a.match("c2", words, false, exactly)}, nil)
	case 3:
		positive, want := a.json(depth - 1)
		negative, where := a.json(depth - 1)
		return fmt.Sprintf(`{"boost": {"positive": %s, "negative": %s, "negative_boost": 0.25}}`, positive, negative), want.times(0.25, where)
	}
	var lists [3]string
	var answers [3][]scores
	for i, n := range []int{a.pick(0, 0, 1, 2), a.IntN(3), a.pick(0, 0, 1)} {
		for range n {
			query, want := a.json(depth - 1)
			lists[i], answers[i] = strings.TrimPrefix(lists[i]+","+query, ","), append(answers[i], want)
		}
	}
	return fmt.Sprintf(`{"boolean": {"must": [%s], "should": [%s], "must_not": [%s]}}`, lists[0], lists[1], lists[2]),
		combined(answers[0], answers[1], answers[2])
}
