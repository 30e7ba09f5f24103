// Package analyze cuts text into the tokens that full-text search indexes and looks for.
//
// An Analyzer is a tokenizer followed by filters. A filter that drops a token leaves its position empty, so a phrase
// keeps its gaps. Each character of Chinese, Japanese or Korean text has a position of its own, and a token is at that
// of its first character.
package analyze

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/tarndb/tarn/internal/memory"
)

// Purpose says what the tokens of a text are for.
type Purpose uint8

// The purposes.
const (
	// Words are the tokens that make up a text's length.
	Words Purpose = iota
	// Document is Words, and the Extra tokens that some queries look for.
	Document
	// Match is the tokens that a query looks for one by one.
	Match
	// Phrase is the tokens that a query looks for at their positions.
	Phrase
)

// Token is a term at its place in a text. The positions of one term ascend.
type Token struct {
	Text     string
	Position uint32
	// Extra marks a single character of a longer token. It adds nothing to the text's length.
	Extra bool
	// apart marks a character that must not be taken for the word that is spelled the same.
	apart bool
}

// apartMark ends the term of a token that is apart. No UTF-8 text holds it.
const apartMark = "\xff"

// Analyzer describes how text becomes tokens. It never changes.
type Analyzer struct {
	key      string
	tokenize tokenizer
	// grams is 0 for a tokenizer of words. Any other yields so many tokens for each character, or takes a text as a whole.
	grams int
	// lowerFirst says that the first filter is lowercase, which is then applied to the whole text at once.
	lowerFirst bool
	filters    []func() filter
}

const whole = -1

// tokenizer appends the tokens of a text to the stream's.
type tokenizer func(s *Stream, text string)

// filter returns what a token becomes, or "" to drop it.
type filter func(token string) string

// Key is the same for two analyzers that were given the same settings, however those were spelled.
func (a *Analyzer) Key() string { return a.key }

// Stream runs an analyzer on one goroutine.
type Stream struct {
	analyzer *Analyzer
	filters  []filter
	lowered  []byte
	starts   []int // of the characters of a run, and its end

	purpose  Purpose
	tokens   []Token
	position uint32 // the next that is free
	anyApart bool
	route    []step
	gauge    memory.Gauge
}

// NewStream returns a stream with buffers of its own.
func (a *Analyzer) NewStream() *Stream {
	s := &Stream{analyzer: a}
	for _, newFilter := range a.filters {
		s.filters = append(s.filters, newFilter())
	}
	return s
}

// Tokens returns the tokens of a short text. They and their texts are valid until the next call.
func (s *Stream) Tokens(text string, purpose Purpose) []Token {
	s.position = 0
	return s.tokensOn(text, purpose)
}

// tokensOn is Tokens with positions that go on from the last call's.
func (s *Stream) tokensOn(text string, purpose Purpose) []Token {
	s.purpose, s.tokens, s.anyApart = purpose, s.tokens[:0], false
	if s.analyzer.lowerFirst {
		s.lowered = appendLower(s.lowered[:0], text)
		text = unsafe.String(unsafe.SliceData(s.lowered), len(s.lowered))
	}
	s.analyzer.tokenize(s, text)
	for _, f := range s.filters {
		kept := s.tokens[:0]
		for _, t := range s.tokens {
			if t.Text = f(t.Text); t.Text != "" {
				kept = append(kept, t)
			}
		}
		s.tokens = kept
	}
	for i := 0; s.anyApart && i < len(s.tokens); i++ {
		if s.tokens[i].apart {
			s.tokens[i].Text += apartMark
		}
	}
	return s.tokens
}

// IsWord reports whether a term is one that Words can yield, and so one that a misspelling can stand for.
func IsWord(term string) bool { return !strings.HasSuffix(term, apartMark) }

// add appends a token that takes one position.
func (s *Stream) add(text string) {
	s.tokens = append(s.tokens, Token{Text: text, Position: s.position})
	s.position++
}

// characters returns where each character of a text starts, and then where the text ends.
func (s *Stream) characters(text string) []int {
	s.starts = s.starts[:0]
	for at := range text {
		s.starts = append(s.starts, at)
	}
	s.starts = append(s.starts, len(text))
	return s.starts
}

// Words of eight bytes are tested and changed at once with these.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func load8(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func isASCII(text string) bool {
	var seen uint64
	for ; len(text) >= 8; text = text[8:] {
		seen |= load8(text)
	}
	for i := range len(text) {
		seen |= uint64(text[i])
	}
	return seen&highBits == 0
}

func appendLower(dst []byte, text string) []byte {
	for len(text) > 0 {
		if len(text) >= 8 {
			if word := load8(text); word&highBits == 0 {
				upper := (word + (0x80-'A')*eachByte) &^ (word + (0x7f-'Z')*eachByte) & highBits
				dst, text = binary.LittleEndian.AppendUint64(dst, word|upper>>2), text[8:]
				continue
			}
		}
		r, size := utf8.DecodeRuneInString(text)
		dst, text = utf8.AppendRune(dst, lower(r)), text[size:]
	}
	return dst
}

// lower gives Greek's two small sigmas one form, since a capital does not say which it stands for.
func lower(r rune) rune {
	if r == 'ς' {
		return 'σ'
	}
	return unicode.ToLower(r)
}
