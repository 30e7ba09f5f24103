package analyze

// The jieba tokenizer cuts Chinese text into the likeliest sequence of dictionary words, and guesses at the words that
// the dictionary lacks by a hidden Markov model. Other text is cut as the standard tokenizer cuts it.
//
// In search mode, a word also yields the words of two and three characters inside it, and a document has each
// character as an extra token. Phrases and lone characters are looked for among those, because a few characters
// out of context are often cut differently from the text that they come from.

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
	_ "unsafe" // for go:linkname

	_ "github.com/go-ego/gse" // holds simplifiedChinese
	"github.com/go-ego/gse/hmm"
)

// simplifiedChinese has a word, its count and its part of speech on each line. gse's own loader would link the
// dictionaries of every language, 30 MB in all, and hold this one in 128 MB.
//
//go:linkname simplifiedChinese github.com/go-ego/gse.zhS
var simplifiedChinese string

// dictionary gives the logarithm of each word's probability, and 0 for what only begins a word.
type dictionary struct {
	words   map[string]float32
	unknown float32
}

var chinese = sync.OnceValue(func() *dictionary {
	hmm.LoadModel()
	d := &dictionary{words: make(map[string]float32, strings.Count(simplifiedChinese, "\n")*3/2)}
	var total float64
	eachEntry(func(_ string, count float64) { total += count })
	eachEntry(func(word string, count float64) {
		for end := range word {
			if _, known := d.words[word[:end]]; !known {
				d.words[word[:end]] = 0
			}
		}
		d.words[word] = float32(math.Log(count / total))
	})
	d.unknown = float32(-math.Log(total))
	return d
})

func eachEntry(visit func(word string, count float64)) {
	for line := range strings.Lines(simplifiedChinese) {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		number, _, _ := strings.Cut(rest, " ")
		if count, err := strconv.Atoi(number); err == nil && count > 0 {
			visit(word, float64(count))
		}
	}
}

func (d *dictionary) has(word string) bool { return d.words[word] != 0 }

// step is the first word of the best way to cut the rest of a run.
type step struct {
	end         int
	probability float64
}

// jieba holds the settings of the tokenizer.
type jieba struct{ search, guess bool }

func (j jieba) tokenize(s *Stream, text string) { s.splitRuns(text, isCJK, j.addMixedRun) }

// addMixedRun leaves the kana and hangul of a run to the standard tokenizer.
func (j jieba) addMixedRun(s *Stream, run string) {
	for run != "" {
		first, _ := utf8.DecodeRuneInString(run)
		end := strings.IndexFunc(run, func(r rune) bool { return isHan(r) != isHan(first) })
		if end < 0 {
			end = len(run)
		}
		if isHan(first) {
			j.addRun(s, run[:end])
		} else {
			s.addBigrams(run[:end])
		}
		run = run[end:]
	}
}

func (j jieba) addRun(s *Stream, run string) {
	starts := s.characters(run)
	n := len(starts) - 1
	onlyCharacters := j.search && (s.purpose == Phrase || s.purpose == Match && n == 1)
	if !onlyCharacters {
		j.addCut(s, run, starts)
	}
	if onlyCharacters || j.search && s.purpose == Document {
		for i := range n {
			s.tokens = append(s.tokens, Token{Text: run[starts[i]:starts[i+1]], Position: s.position + uint32(i), Extra: true, apart: true})
		}
		s.anyApart = true
	}
	s.position += uint32(n)
}

// longestGuess bounds the characters that the model sees at once, as its time grows with their square.
const longestGuess = 64

func (j jieba) addCut(s *Stream, run string, starts []int) {
	d := chinese()
	route := s.bestRoute(d, run, starts)
	for at := 0; at < len(starts)-1; {
		singles := at
		for j.guess && singles < min(at+longestGuess, len(starts)-1) && route[singles].end == singles+1 {
			singles++
		}
		if loose := run[starts[at]:starts[singles]]; singles > at+1 && !d.has(loose) {
			for _, word := range hmm.Cut(loose) {
				at = j.addWord(s, run, starts, at, at+utf8.RuneCountInString(word))
			}
			continue
		}
		for at = j.addWord(s, run, starts, at, route[at].end); at < singles; {
			at = j.addWord(s, run, starts, at, at+1)
		}
	}
}

func (s *Stream) bestRoute(d *dictionary, run string, starts []int) []step {
	n := len(starts) - 1
	s.route = append(s.route[:0], make([]step, n+1)...)
	for at := n - 1; at >= 0; at-- {
		best := step{at + 1, float64(d.unknown) + s.route[at+1].probability}
		for end := at + 1; end <= n; end++ {
			probability, begins := d.words[run[starts[at]:starts[end]]]
			if !begins {
				break
			}
			if total := float64(probability) + s.route[end].probability; probability != 0 && total >= best.probability {
				best = step{end, total}
			}
		}
		s.route[at] = best
	}
	return s.route
}

// addWord adds characters from to end of a run, and returns end.
func (j jieba) addWord(s *Stream, run string, starts []int, from, end int) int {
	for size := 2; j.search && size <= 3 && size < end-from; size++ {
		for at := from; at+size <= end; at++ {
			if inner := run[starts[at]:starts[at+size]]; chinese().has(inner) {
				s.tokens = append(s.tokens, Token{Text: inner, Position: s.position + uint32(at)})
			}
		}
	}
	s.tokens = append(s.tokens, Token{Text: run[starts[from]:starts[end]], Position: s.position + uint32(from)})
	return end
}
