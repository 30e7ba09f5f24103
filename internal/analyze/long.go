package analyze

import "strings"

const (
	// pieceBytes is about the length of the pieces in which a long text is taken.
	pieceBytes = 128 << 10
	// tokenBytes is the memory of one token, in a list that has just grown.
	tokenBytes = 64
)

// Each gives visit the tokens of a text of any length, some at a time. They are valid until it returns.
func (s *Stream) Each(text string, purpose Purpose, visit func([]Token) error) error {
	for s.position = 0; text != ""; {
		piece := text
		if len(text) > pieceBytes && s.analyzer.grams == 0 {
			piece = text[:pieceBytes+breakIn(text[pieceBytes:])]
		}
		if err := s.gauge.Reach(len(piece)*s.analyzer.bytesPerByte()/2, "the tokens of a text"); err != nil {
			return err
		}
		if err := visit(s.tokensOn(piece, purpose)); err != nil {
			return err
		}
		text = text[len(piece):]
	}
	return nil
}

// breakIn returns the first place at which a text can be cut without changing its words, or its length. No word goes
// on over a line feed, or over a space before a character of ASCII.
func breakIn(text string) int {
	for at := 0; ; {
		n := strings.IndexAny(text[at:], " \n")
		if at += n + 1; n < 0 || at == len(text) {
			return len(text)
		} else if text[at-1] == '\n' || text[at] > ' ' && text[at] < 0x80 {
			return at
		}
	}
}

// bytesPerByte bounds the memory that a byte of text takes once it is tokens.
func (a *Analyzer) bytesPerByte() int {
	switch a.grams {
	case 0:
		return tokenBytes / 2
	case whole:
		return 2
	}
	return tokenBytes * a.grams
}
