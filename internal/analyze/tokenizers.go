package analyze

import (
	"strings"
	"unicode"
)

// simple yields the runs of letters and digits, with their combining marks.
func simple(s *Stream, text string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) && !unicode.IsMark(r) }) {
		s.add(word)
	}
}

func whitespace(s *Stream, text string) {
	for word := range strings.FieldsSeq(text) {
		s.add(word)
	}
}

func keyword(s *Stream, text string) {
	if text != "" {
		s.add(text)
	}
}

// ngrams yields every run of least to most characters, spaces included, at the position of its first character.
func ngrams(least, most int, prefixOnly bool) tokenizer {
	return func(s *Stream, text string) {
		starts := s.characters(text)
		for i := 0; i < len(starts) && (i == 0 || !prefixOnly); i++ {
			for end := i + least; end <= i+most && end < len(starts); end++ {
				s.tokens = append(s.tokens, Token{Text: text[starts[i]:starts[end]], Position: uint32(i)})
			}
		}
	}
}
