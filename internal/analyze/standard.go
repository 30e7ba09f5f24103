package analyze

// The standard tokenizer yields the words of Unicode's annex 29 that hold a letter or a digit. Chinese, Japanese and
// Korean text yields each pair of neighbouring characters. A document has the single characters too, as extra tokens,
// so that a query of one character finds them.

import (
	"strings"
	"unicode"

	"github.com/clipperhouse/uax29/v2/words"
)

func standard(s *Stream, text string) { s.splitRuns(text, isCJK, (*Stream).addBigrams) }

// splitRuns passes each run of the characters that belong to addRun, and cuts what is between the runs into words.
func (s *Stream) splitRuns(text string, belongs func(rune) bool, addRun func(*Stream, string)) {
	if isASCII(text) {
		s.addASCIIWords(text)
		return
	}
	start, inRun := 0, false
	flush := func(end int) {
		if inRun {
			addRun(s, text[start:end])
		} else {
			s.addWords(text[start:end])
		}
		start = end
	}
	for at, r := range text {
		if belongs(r) != inRun {
			flush(at)
			inRun = !inRun
		}
	}
	flush(len(text))
}

func isHan(r rune) bool {
	return r >= 0x4e00 && r <= 0x9fff || r >= 0x3005 && unicode.Is(unicode.Han, r)
}

func isCJK(r rune) bool {
	const prolongedSound = 'ー'
	return r >= 0x1100 && (isHan(r) || r == prolongedSound || unicode.In(r, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

func (s *Stream) addBigrams(run string) {
	starts := s.characters(run)
	n := len(starts) - 1
	for i := range n {
		if i+1 < n {
			s.tokens = append(s.tokens, Token{Text: run[starts[i]:starts[i+2]], Position: s.position})
		}
		if n == 1 || s.purpose == Document {
			s.tokens = append(s.tokens, Token{Text: run[starts[i]:starts[i+1]], Position: s.position, Extra: n > 1})
		}
		s.position++
	}
}

func (s *Stream) addWords(text string) {
	for field := range strings.SplitSeq(text, " ") {
		if isASCII(field) {
			s.addASCIIWords(field)
			continue
		}
		for segments := words.FromString(field); segments.Next(); {
			if strings.ContainsFunc(segments.Value(), isAlphanumeric) {
				s.add(segments.Value())
			}
		}
	}
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// The classes of ASCII characters. A joiner's bits are those of the class that it joins, shifted.
const (
	letter = 1 << iota
	digit
	connector
	joinsLetters
	joinsDigits

	joinShift = 3
	inWord    = letter | digit | connector
)

var asciiClasses = func() (classes [256]uint8) {
	for c := 'a'; c <= 'z'; c++ {
		classes[c], classes[unicode.ToUpper(c)] = letter, letter
	}
	for c := '0'; c <= '9'; c++ {
		classes[c] = digit
	}
	classes['_'], classes[':'], classes[','], classes[';'] = connector, joinsLetters, joinsDigits, joinsDigits
	classes['.'], classes['\''] = joinsLetters|joinsDigits, joinsLetters|joinsDigits
	return classes
}()

func (s *Stream) addASCIIWords(text string) {
	for at := 0; at < len(text); at++ {
		if asciiClasses[text[at]]&inWord == 0 {
			continue
		}
		start, seen := at, uint8(0)
		for ; at < len(text); at++ {
			class := asciiClasses[text[at]]
			if class&inWord == 0 && (at+1 == len(text) || class>>joinShift&asciiClasses[text[at-1]]&asciiClasses[text[at+1]] == 0) {
				break
			}
			seen |= class
		}
		if seen != connector {
			s.add(text[start:at])
		}
	}
}
