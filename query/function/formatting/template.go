// Package formatting registers to_char, to_date, to_timestamp and to_number, which follow templates such
// as 'YYYY-MM-DD' and '999D99'. Names and symbols are those of PostgreSQL's C locale.
package formatting

import (
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

// node is a pattern of a template, or one character that stands for itself.
type node struct {
	pattern string // in upper case; empty for a character
	written string // the pattern as the template has it, or the character
	quoted  bool
	fill    bool   // the prefix FM
	ordinal string // the suffix TH or th
}

// cutNodes reads the first of the patterns that the template starts with, in upper or lower case or as
// it is listed, or else some characters.
func cutNodes(nodes []node, template string, patterns []string) (_ []node, rest string) {
	for _, p := range patterns {
		if len(p) <= len(template) && strings.EqualFold(template[:len(p)], p) {
			if written, upper := template[:len(p)], strings.ToUpper(p); written == p || written == upper || written == strings.ToLower(p) {
				return append(nodes, node{pattern: upper, written: written}), template[len(p):]
			}
		}
	}
	rest, quoted := strings.CutPrefix(template, `"`)
	for rest != "" {
		if quoted && rest[0] == '"' {
			return nodes, rest[1:]
		}
		if len(rest) > 1 && rest[0] == '\\' && (quoted || rest[1] == '"') {
			rest = rest[1:]
		}
		after := skipCharacter(rest)
		if nodes, rest = append(nodes, node{written: rest[:len(rest)-len(after)], quoted: quoted}), after; !quoted {
			break
		}
	}
	return nodes, rest
}

func skipCharacter(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return text[size:]
}

// maxTemplate bounds the memory of a compiled template.
const maxTemplate = 1 << 16

// templated builds a function whose second argument is a template, compiled again only when it changes.
func templated[T any](compile func(string) (T, error), apply func(out *column.Vector, r *function.Row, template T) error) function.Impl {
	return func(f *function.Function) function.Kernel {
		var text string
		var compiled T
		known := false
		return function.Rows(func(out *column.Vector, r *function.Row) (err error) {
			if !known || text != r.Str(1) {
				if len(r.Str(1)) > maxTemplate {
					return sqlerr.New(sqlerr.ProgramLimitExceeded, "a template may have at most %d bytes", maxTemplate)
				}
				text = strings.Clone(r.Str(1))
				compiled, err = compile(text)
				if known = err == nil; !known {
					return err
				}
			}
			return apply(out, r, compiled)
		})(f)
	}
}

// appendOrdinal appends the English suffix of a number, in the case of written, which is TH or th.
func appendOrdinal(dst, number []byte, written string) []byte {
	suffix, last := "th", len(number)-1
	if digit := number[last] - '1'; digit < 3 && (last == 0 || number[last-1] != '1') {
		suffix = [...]string{"st", "nd", "rd"}[digit]
	}
	return appendCased(dst, suffix, written)
}

// appendCased appends a word in upper or lower case if the pattern is written so, and otherwise as it is.
func appendCased(dst []byte, word, written string) []byte {
	switch {
	case written[0] >= 'a':
		word = strings.ToLower(word)
	case written[1] < 'a':
		word = strings.ToUpper(word)
	}
	return append(dst, word...)
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}

// roman returns the numeral of 1 to 3999.
func roman(n int) string {
	numeral := ""
	for i, symbol := range [...]string{"M", "CM", "D", "CD", "C", "XC", "L", "XL", "X", "IX", "V", "IV", "I"} {
		value := [...]int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}[i]
		numeral, n = numeral+strings.Repeat(symbol, n/value), n%value
	}
	return numeral
}

func isDigit(c byte) bool { return c-'0' <= 9 }
