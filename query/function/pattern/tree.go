package pattern

import (
	"cmp"
	"regexp/syntax"
	"slices"
)

// Where several ways to match cover the same text, Go gives the groups the first that its alternatives
// reach, and PostgreSQL the longest or shortest. So branches are put in order of length.

func concat(parts ...*syntax.Regexp) *syntax.Regexp {
	return &syntax.Regexp{Op: syntax.OpConcat, Sub: parts}
}

// sortBranches leaves alone an alternation that has groups, which are numbered by their places.
func sortBranches(alternation *syntax.Regexp, wants preference) {
	if hasGroup(alternation) {
		return
	}
	slices.SortStableFunc(alternation.Sub, func(a, b *syntax.Regexp) int {
		if wants == longest {
			a, b = b, a
		}
		return cmp.Compare(greatestLength(a), greatestLength(b))
	})
}

func hasGroup(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpCapture || slices.ContainsFunc(tree.Sub, hasGroup)
}

func greatestLength(tree *syntax.Regexp) int {
	const unbounded = 1 << 15
	length := 0
	for _, sub := range tree.Sub {
		if tree.Op == syntax.OpAlternate {
			length = max(length, greatestLength(sub))
		} else {
			length += greatestLength(sub)
		}
	}
	switch {
	case tree.Op == syntax.OpCharClass:
		length = 1
	case tree.Op == syntax.OpRepeat && tree.Max < 0:
		length *= unbounded
	case tree.Op == syntax.OpRepeat:
		length *= tree.Max
	}
	return min(length, unbounded)
}

// lazily returns a copy of a tree in which every part is as short as it can be.
func lazily(tree *syntax.Regexp) *syntax.Regexp {
	lazy := *tree
	lazy.Flags, lazy.Sub = tree.Flags|syntax.NonGreedy, nil
	for _, sub := range tree.Sub {
		lazy.Sub = append(lazy.Sub, lazily(sub))
	}
	if lazy.Op == syntax.OpAlternate {
		sortBranches(&lazy, shortest)
	}
	return &lazy
}

// edgeIsWord reports whether every match of a sequence begins, or ends, with a word character.
func edgeIsWord(sequence []*syntax.Regexp, atEnd bool) bool {
	if len(sequence) == 0 {
		return false
	}
	edge, others := sequence[0], sequence[1:]
	if atEnd {
		edge, others = sequence[len(others)], sequence[:len(others)]
	}
	switch edge.Op {
	case syntax.OpCharClass:
		return slices.Equal(append(slices.Clone(classes["word"]), edge.Rune...).sorted(), classes["word"])
	case syntax.OpAlternate:
		return !slices.ContainsFunc(edge.Sub, func(branch *syntax.Regexp) bool { return !edgeIsWord(branch.Sub, atEnd) })
	case syntax.OpRepeat:
		return edgeIsWord(edge.Sub, atEnd) && (edge.Min > 0 || edgeIsWord(others, atEnd))
	}
	return edgeIsWord(edge.Sub, atEnd)
}
