package parse

import "strings"

// The lexer finds the same token boundaries as PostgreSQL's. It rejects nothing: what is malformed becomes
// a token like any other, and the parser reports it.

type tokenKind uint8

const (
	endToken      tokenKind = iota
	wordToken               // a keyword or a bare identifier
	quotedToken             // a quoted identifier
	numberToken             // decimal digits, perhaps with a point and an exponent
	stringToken             // '...', in one piece and with no prefix
	operatorToken           // an operator, or ::
	overlongToken           // more operator characters in a row than any operator has
	markToken               // one of ( ) [ ] , ; .
	otherToken              // a parameter, another form of literal, or something malformed
)

type token struct {
	kind       tokenKind
	start, end int32
}

type lexer struct {
	text string
	pos  int
}

func (t token) in(text string) string { return text[t.start:t.end] }

// is reports whether the token is the mark, or the word in any case.
func (t token) is(text, spelling string) bool {
	return int(t.end-t.start) == len(spelling) && strings.EqualFold(t.in(text), spelling)
}

func (l *lexer) next() token {
	closed := l.skipSpace()
	start, kind := l.pos, otherToken
	if closed {
		kind = l.scan()
	} else {
		l.pos = len(l.text)
	}
	return token{kind, int32(start), int32(l.pos)}
}

func (l *lexer) peek(ahead int) byte {
	if l.pos+ahead < len(l.text) {
		return l.text[l.pos+ahead]
	}
	return 0
}

func (l *lexer) skipWhile(match func(byte) bool) {
	for l.pos < len(l.text) && match(l.text[l.pos]) {
		l.pos++
	}
}

// skipSpace passes white space and comments. It stops, and returns false, at a comment that never ends.
func (l *lexer) skipSpace() bool {
	for {
		switch c := l.peek(0); {
		case isSpace(c):
			l.pos++
		case c == '-' && l.peek(1) == '-':
			l.skipWhile(func(c byte) bool { return c != '\n' && c != '\r' })
		case c == '/' && l.peek(1) == '*':
			if !l.skipBlockComment() {
				return false
			}
		default:
			return true
		}
	}
}

func (l *lexer) skipBlockComment() bool {
	for i, depth := l.pos, 0; i+1 < len(l.text); i++ {
		switch l.text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			if depth--; depth == 0 {
				l.pos = i + 1
				return true
			}
		}
	}
	return false
}

func (l *lexer) scan() tokenKind {
	switch c := l.peek(0); {
	case l.pos == len(l.text):
		return endToken
	case c|0x20 == 'e' && l.peek(1) == '\'':
		l.pos++
		l.scanString(true)
		return otherToken
	case isLetter(c):
		l.skipWhile(func(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' })
		return wordToken
	case isDigit(c), c == '.' && isDigit(l.peek(1)):
		return l.scanNumber()
	case c == '\'':
		return l.scanString(false)
	case c == '"':
		l.scanQuoted('"', false)
		return quotedToken
	case c == '$':
		l.scanDollar()
		return otherToken
	case c == ':' && l.peek(1) == ':':
		l.pos += 2
		return operatorToken
	case isOperator(c):
		return l.scanOperator()
	case strings.IndexByte("()[],;.", c) >= 0:
		l.pos++
		return markToken
	}
	l.pos++
	return otherToken
}

func (l *lexer) scanNumber() tokenKind {
	l.skipWhile(isDigit)
	if l.peek(0) == '.' && l.peek(1) != '.' {
		l.pos++
		l.skipWhile(isDigit)
	}
	if sign := l.peek(1); l.peek(0)|0x20 == 'e' && (isDigit(sign) || (sign == '+' || sign == '-') && isDigit(l.peek(2))) {
		l.pos += 2
		l.skipWhile(isDigit)
	}
	if !isLetter(l.peek(0)) {
		return numberToken
	}
	l.skipWhile(func(c byte) bool { return isLetter(c) || isDigit(c) })
	return otherToken
}

// scanString reads a string with the pieces that continue it on later lines. Unlike the server's, this
// parser does not allow a comment between them.
func (l *lexer) scanString(escapes bool) tokenKind {
	for kind := stringToken; ; kind = otherToken {
		if !l.scanQuoted('\'', escapes) {
			return otherToken
		}
		after := *l
		after.skipWhile(isSpace)
		if gap := l.text[l.pos:after.pos]; after.peek(0) != '\'' || !strings.ContainsAny(gap, "\n\r") {
			return kind
		}
		l.pos = after.pos
	}
}

func (l *lexer) scanQuoted(quote byte, escapes bool) (closed bool) {
	for l.pos++; l.pos < len(l.text); l.pos++ {
		switch c := l.text[l.pos]; {
		case c == quote && l.peek(1) != quote:
			l.pos++
			return true
		case c == quote, c == '\\' && escapes:
			l.pos++
		}
	}
	l.pos = len(l.text)
	return false
}

// scanDollar reads a parameter or a dollar-quoted string.
func (l *lexer) scanDollar() {
	start := l.pos
	if l.pos++; isDigit(l.peek(0)) {
		l.skipWhile(isDigit)
		return
	}
	l.skipWhile(func(c byte) bool { return isLetter(c) || isDigit(c) })
	if l.peek(0) != '$' {
		l.pos = start + 1
		return
	}
	_, rest, _ := strings.Cut(l.text[l.pos+1:], l.text[start:l.pos+1])
	l.pos = len(l.text) - len(rest)
}

// scanOperator stops before a comment, and leaves trailing signs to the next token unless the operator has
// a character that SQL's own operators lack.
func (l *lexer) scanOperator() tokenKind {
	start := l.pos
	for l.pos++; isOperator(l.peek(0)); l.pos++ {
		if rest := l.text[l.pos:]; strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*") {
			break
		}
		if l.pos-start > maxOperatorLength {
			return overlongToken
		}
	}
	if spelling := l.text[start:l.pos]; len(spelling) > 1 && !strings.ContainsAny(spelling, "~!@#^&|`?%") {
		l.pos = start + max(1, len(strings.TrimRight(spelling, "+-")))
	}
	return operatorToken
}

const maxOperatorLength = 63

func isSpace(c byte) bool    { return c == ' ' || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool    { return '0' <= c && c <= '9' }
func isLetter(c byte) bool   { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isOperator(c byte) bool { return strings.IndexByte("+-*/<>=~!@#^&|`?%", c) >= 0 }
