package pattern

import (
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register(`similar_to_escape(text, text = '\') text`, function.Append2(similarToRegexp))
	function.Register("substring(text, text, text) text", func(f *function.Function) function.Kernel {
		var c cache
		var source []byte
		return function.Map3(func(s, pattern, escape string) (_ string, err error) {
			if source, err = similarToRegexp(source[:0], pattern, escape); err != nil {
				return "", err
			}
			return c.substring(s, stringOf(source))
		})(f)
	})
}

// similarSeparators stand for the two escaped double quotes, which mark the part that substring returns.
var similarSeparators = [...]string{"){1,1}?(", "){1,1}(?:"}

// similarToRegexp translates a pattern of SIMILAR TO.
func similarToRegexp(dst []byte, pattern, escape string) ([]byte, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return dst, errLongEscape()
	}
	dst = append(dst, "^(?:"...)
	var brackets bracketDepth
	escaped, separators := false, 0
	for _, c := range pattern {
		wasEscaped := escaped
		switch escaped = !escaped && string(c) == escape; {
		case escaped:
			continue
		case wasEscaped && c == '"' && brackets.depth == 0:
			if separators == len(similarSeparators) {
				return dst, sqlerr.New(sqlerr.InvalidUseOfEscapeCharacter,
					"SQL regular expression may not contain more than two escape-double-quote separators")
			}
			dst, separators = append(dst, similarSeparators[separators]...), separators+1
		case wasEscaped || c == '\\':
			dst, brackets.hasMember = utf8.AppendRune(append(dst, '\\'), c), true
		case brackets.see(c):
			dst = utf8.AppendRune(dst, c)
		case c == '%':
			dst = append(dst, ".*"...)
		case c == '_':
			dst = append(dst, '.')
		case c == '(':
			dst = append(dst, "(?:"...)
		case strings.ContainsRune(".^$", c):
			dst = append(dst, '\\', byte(c))
		default:
			dst = utf8.AppendRune(dst, c)
		}
	}
	return append(dst, ")$"...), nil
}

// bracketDepth follows a bracket expression, in which a leading ] is a member and classes nest.
type bracketDepth struct {
	depth              int
	negated, hasMember bool
}

// see reports whether the next character belongs to a bracket expression.
func (b *bracketDepth) see(c rune) bool {
	switch {
	case c == '[':
		*b = bracketDepth{depth: b.depth + 1, hasMember: b.depth > 0}
	case b.depth == 0:
		return false
	case c == ']' && b.hasMember:
		b.depth--
	case c == '^' && !b.negated:
		b.negated = true
	default:
		b.hasMember = true
	}
	return true
}
