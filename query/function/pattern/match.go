package pattern

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// matcher finds what PostgreSQL does: of the matches that start earliest, the longest, or the shortest if
// the expression prefers that.
type matcher struct {
	groups int
	// size is about the most memory that it takes.
	size   int
	search *expression
	// resume is any character and then the expression as a group. It lets assertions see the text before
	// the place where a search starts, and is nil if there are none.
	resume *expression
	// prefix and whole are the expression anchored at one end and at both, if it prefers the shortest match.
	prefix, whole *expression
}

// maxStates bounds the length of an expression, both as written and with its counts written out.
const maxStates, bytesPerState = 1 << 18, 512

var errTooComplex = invalid("regular expression is too complex")

// statesOf returns about the number of states in an expression's automaton, or more than maxStates.
func statesOf(tree *syntax.Regexp) int {
	states := 1
	if tree.Op == syntax.OpLiteral {
		states = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		states += statesOf(sub)
	}
	if tree.Op == syntax.OpRepeat {
		states *= max(tree.Min, tree.Max, 1)
	}
	return min(states, maxStates+1)
}

func compile(source string, o options) (*matcher, error) {
	if len(source) > maxStates {
		return nil, errTooComplex
	}
	p := &parser{options: o, rest: source}
	tree, wants := p.parse()
	if p.err != nil {
		return nil, p.err
	}
	states := statesOf(tree)
	if states > maxStates {
		return nil, errTooComplex
	}
	// A search may have two threads in each state, and each has its own bounds of every group.
	size := states * (bytesPerState + 32*p.groups)
	if err := memory.Admit(size, "a regular expression"); err != nil {
		return nil, err
	}
	build := func(before string, tree *syntax.Regexp, after string) *expression {
		if p.err != nil {
			return nil
		}
		re, err := regexp.Compile(string(spell([]byte(before), tree)) + after)
		if err != nil {
			p.fail(errTooComplex)
		} else if wants == longest {
			re.Longest()
		}
		return &expression{Regexp: re, longest: wants == longest}
	}
	m := &matcher{groups: p.groups, size: size}
	if wants == shortest {
		m.whole, tree = build(`\A(?:`, tree, `)\z`), lazily(tree)
		m.prefix = build(`\A(?:`, tree, ")")
	}
	if m.search = build("", tree, ""); p.assertions {
		m.resume = build("(?s:.)(", tree, ")")
	}
	return m, p.err
}

// match holds the bounds of the whole match and then of each group, -1 for one that took no part.
type match []int

func (m match) text(s string, group int) (string, bool) {
	if 2*group >= len(m) || m[2*group] < 0 {
		return "", false
	}
	return s[m[2*group]:m[2*group+1]], true
}

func (m match) shifted(by int) match {
	for i, bound := range m {
		if bound >= 0 {
			m[i] += by
		}
	}
	return m
}

// find returns the first match that starts at or after from, or nil.
func (m *matcher) find(s string, from int) match {
	var found match
	if from == 0 || m.resume == nil {
		found = m.search.find(s[from:]).shifted(from)
	} else {
		_, size := utf8.DecodeLastRuneInString(s[:from])
		if found = m.resume.find(s[from-size:]); found != nil {
			found = found[2:].shifted(from - size)
		}
	}
	if found == nil || m.whole == nil {
		return found
	}
	return m.shorten(s, found)
}

// shorten cuts a match for as long as what is left still matches, and then shares it among the groups by
// their own preferences.
func (m *matcher) shorten(s string, found match) match {
	start, end := found[0], found[1]
	for m.resume == nil && end > start {
		_, size := utf8.DecodeLastRuneInString(s[:end])
		shorter := m.prefix.find(s[start : end-size])
		if shorter == nil {
			break
		}
		end = start + shorter[1]
	}
	if shared := m.whole.find(s[start:end]); shared != nil {
		return shared.shifted(start)
	}
	return found
}

// cache holds the expressions that one kernel has met lately.
type cache struct {
	compiled map[cacheKey]*matcher
	size     int
	// last is what get last gave, for that source and those flags.
	last          *matcher
	source, flags string
}

type cacheKey struct {
	source string
	options
}

const cacheLimit, cacheBytes = 64, 8 << 20

// get compiles an expression under a function's flags, of which g is the caller's concern.
func (c *cache) get(source, flags string) (m *matcher, err error) {
	if c.last == nil || source != c.source || flags != c.flags {
		c.source, c.flags = strings.Clone(source), strings.Clone(flags)
		c.last, err = c.look(c.source, flags)
	}
	return c.last, err
}

func (c *cache) look(source, flags string) (m *matcher, err error) {
	key := cacheKey{source: source}
	for _, flag := range flags {
		if known, err := key.set(flag); err != nil {
			return nil, err
		} else if !known && flag != 'g' {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	if m = c.compiled[key]; m != nil {
		return m, nil
	}
	if m, err = compile(source, key.options); err != nil {
		return nil, err
	}
	if c.size += m.size; c.compiled == nil || len(c.compiled) >= cacheLimit || c.size > cacheBytes {
		c.compiled, c.size = map[cacheKey]*matcher{}, m.size
	}
	c.compiled[key] = m
	return m, nil
}
