package pattern

import (
	"fmt"
	"regexp/syntax"
	"slices"
)

// spell appends a tree in Go's syntax. The tree's own String folds the case of every character in each class to find a
// shorter spelling, which takes milliseconds for a class such as [^/].
func spell(dst []byte, tree *syntax.Regexp) []byte {
	switch tree.Op {
	case syntax.OpCharClass:
		if len(tree.Rune) == 0 {
			return append(dst, `[^\x00-\x{10ffff}]`...)
		}
		dst = append(dst, '[')
		for r := range slices.Chunk(tree.Rune, 2) {
			dst = fmt.Appendf(dst, `\x{%x}-\x{%x}`, r[0], r[1])
		}
		return append(dst, ']')
	case syntax.OpConcat:
		for _, sub := range tree.Sub {
			dst = spell(dst, sub)
		}
		return dst
	case syntax.OpAlternate:
		before := "(?:"
		for _, sub := range tree.Sub {
			dst, before = spell(append(dst, before...), sub), "|"
		}
		return append(dst, ')')
	case syntax.OpCapture:
		return append(spell(append(dst, '('), tree.Sub[0]), ')')
	case syntax.OpRepeat:
		dst = fmt.Appendf(spell(append(dst, "(?:"...), tree.Sub[0]), "){%d,", tree.Min)
		if tree.Max >= 0 {
			dst = fmt.Append(dst, tree.Max)
		}
		if dst = append(dst, '}'); tree.Flags&syntax.NonGreedy != 0 {
			dst = append(dst, '?')
		}
		return dst
	}
	return append(dst, tree.String()...)
}
