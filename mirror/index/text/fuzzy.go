package text

import (
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/analyze"
)

// speller measures how many insertions, deletions, replacements and swaps of neighbouring characters turn terms into
// one word. It keeps its work for the characters that a term shares with the one before.
type speller struct {
	prefix string // that every term must have
	word   []rune // after the prefix
	edits  int
	read   []rune
	// table has a row for each number of characters read, of the distance to each beginning of the word.
	table []int32
}

func newSpeller(word string, edits, prefixLength int) *speller {
	characters := []rune(word)
	prefixLength = min(prefixLength, len(characters))
	s := &speller{prefix: string(characters[:prefixLength]), word: characters[prefixLength:], edits: edits}
	s.table = make([]int32, (len(s.word)+1)*(len(s.word)+edits+2))
	for i := range len(s.word) + 1 {
		s.table[i] = int32(i)
	}
	return s
}

// distance returns that of a term, or -1 if it is too far. Then, if hopeless is not 0, so is every term that starts
// with that many of its bytes.
func (s *speller) distance(term string) (edits, hopeless int) {
	rest, ok := strings.CutPrefix(term, s.prefix)
	if !ok {
		return -1, 0
	}
	n := 0
	for at, r := range rest {
		if n++; n <= len(s.read) && s.read[n-1] == r {
			continue
		}
		if s.read = append(s.read[:n-1], r); s.fillRow(n) > s.edits {
			s.read = s.read[:n-1]
			_, size := utf8.DecodeRuneInString(rest[at:])
			return -1, len(s.prefix) + at + size
		}
	}
	if edits = int(s.table[(n+1)*(len(s.word)+1)-1]); edits > s.edits || !analyze.IsWord(term) {
		return -1, 0
	}
	return edits, 0
}

// fillRow works out the row for n characters, and returns its least distance.
func (s *speller) fillRow(n int) int {
	width := len(s.word) + 1
	row, above, r := s.table[n*width:][:width], s.table[(n-1)*width:][:width], s.read[n-1]
	row[0] = int32(n)
	least := row[0]
	for i, c := range s.word {
		d := min(above[i]+int32(countIf(c != r)), above[i+1]+1, row[i]+1)
		if n > 1 && i > 0 && r == s.word[i-1] && c == s.read[n-2] {
			d = min(d, s.table[(n-2)*width+i-1]+1)
		}
		row[i+1], least = d, min(least, d)
	}
	return int(least)
}

// expand notes the distance of each term of a piece that is near enough.
func (s *speller) expand(p *piece, near map[string]int) {
	termAt := func(i int) string {
		term, _ := p.term(p.starts.uint32(uint32(i)))
		return term
	}
	for i := sort.Search(p.terms, func(i int) bool { return termAt(i) >= s.prefix }); i < p.terms && strings.HasPrefix(termAt(i), s.prefix); {
		term := termAt(i)
		edits, hopeless := s.distance(term)
		if i++; edits >= 0 {
			near[term] = edits
		}
		if hopeless == 0 {
			continue
		}
		past := func(ahead int) bool {
			return i+ahead >= p.terms || !strings.HasPrefix(termAt(i+ahead), term[:hopeless])
		}
		reach := 1
		for !past(reach - 1) {
			reach *= 2
		}
		i += reach/2 + sort.Search(reach-reach/2-1, func(ahead int) bool { return past(reach/2 + ahead) })
	}
}
