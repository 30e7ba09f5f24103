package parse

import (
	"strconv"
	"strings"
)

// Long texts seldom repeat, and are kept out of plan caches. Only strings, such as vectors, may make one longer than
// maxShapeBytes, and only up to maxShapedText.
const maxShapeBytes, maxShapedText = 4096, 64 << 10

// Literal is a number or a string in a statement.
type Literal struct {
	// Offset is its 0-based byte offset in the text.
	Offset int
	// Value is a number with its sign, or the content of a string.
	Value string
}

// Shape reduces a text of one short SELECT, INSERT, UPDATE or DELETE to a key and its literals, which it
// appends. Texts with equal keys differ only in the values of their literals, and not in those values' types.
// It returns false for any other text, and does not check the syntax.
func Shape(sql string, key []byte, literals []Literal) ([]byte, []Literal, bool) {
	if len(sql) > maxShapedText || checkText(sql) != nil {
		return key, literals, false
	}
	l := lexer{text: sql}
	previous := l.next()
	if !previous.is(sql, "select") && !previous.is(sql, "insert") && !previous.is(sql, "update") && !previous.is(sql, "delete") {
		return key, literals, false
	}
	copied, sign, quoted := 0, int32(-1), int32(0)
	for t := l.next(); t.kind != endToken; previous, t = t, l.next() {
		if t.kind == stringToken {
			quoted += t.end - t.start
		}
		switch {
		case previous.is(sql, ";"), t.end-quoted > maxShapeBytes:
			return key, literals, false
		case t.is(sql, "-") && (previous.kind == operatorToken || previous.is(sql, "(") || previous.is(sql, ",")):
			sign = t.start
		case t.kind == numberToken, t.kind == stringToken:
			if t.kind == numberToken && t.start == sign+1 {
				t.start = sign
			}
			value, class := literalValue(sql, t)
			key = append(append(key, sql[copied:t.start]...), 0, class)
			literals = append(literals, Literal{Offset: int(t.start), Value: value})
			copied = int(t.end)
		}
	}
	return append(key, sql[copied:]...), literals, len(sql)-int(quoted) <= maxShapeBytes
}

// The classes of literal. Each has one type.
const (
	stringClass  = 's'
	integerClass = 'i'
	bigintClass  = 'b'
	numericClass = 'n'
)

func literalValue(text string, t token) (value string, class byte) {
	value = t.in(text)
	if t.kind == stringToken {
		return strings.ReplaceAll(value[1:len(value)-1], "''", "'"), stringClass
	}
	if strings.ContainsAny(value, ".eE") {
		return value, numericClass
	}
	switch n, err := strconv.ParseInt(value, 10, 64); {
	case err != nil:
		return value, numericClass
	case n != int64(int32(n)):
		return value, bigintClass
	}
	return value, integerClass
}
