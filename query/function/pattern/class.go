package pattern

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// runeSet holds the first and last character of each of its ranges.
type runeSet []rune

// classes hold only ASCII, as under COLLATE "C".
var classes = map[string]runeSet{
	"alnum": runeSet("09AZaz"), "alpha": runeSet("AZaz"), "ascii": {0, 0x7f}, "blank": runeSet("\t\t  "),
	"cntrl": {0, 0x1f, 0x7f, 0x9f}, "digit": runeSet("09"), "graph": runeSet("!~"), "lower": runeSet("az"),
	"print": runeSet(" ~"), "punct": runeSet("!/:@[`{~"), "space": runeSet("\t\r  "), "upper": runeSet("AZ"),
	"word": runeSet("09AZ__az"), "xdigit": runeSet("09AFaf"),
}

func isLetter(c rune) bool { return classes["alpha"].contains(c) }

func (s runeSet) contains(c rune) bool {
	for r := range slices.Chunk(s, 2) {
		if r[0] <= c && c <= r[1] {
			return true
		}
	}
	return false
}

// sorted returns the set as ranges that ascend and do not touch.
func (s runeSet) sorted() (merged runeSet) {
	for _, r := range slices.SortedFunc(slices.Chunk(s, 2), func(a, b runeSet) int { return cmp.Compare(a[0], b[0]) }) {
		if last := len(merged) - 1; last > 0 && r[0] <= merged[last]+1 {
			merged[last] = max(merged[last], r[1])
		} else {
			merged = append(merged, r...)
		}
	}
	return merged
}

func (s runeSet) complement() (others runeSet) {
	from := rune(0)
	for r := range slices.Chunk(s.sorted(), 2) {
		if from < r[0] {
			others = append(others, from, r[0]-1)
		}
		from = r[1] + 1
	}
	if from <= unicode.MaxRune {
		others = append(others, from, unicode.MaxRune)
	}
	return others
}

func (s runeSet) isSingle() bool { return len(s) == 2 && s[0] == s[1] }

func (p *parser) character(c rune) *syntax.Regexp { return p.class(runeSet{c, c}, false) }

// class applies the options to a set of characters.
func (p *parser) class(set runeSet, negated bool) *syntax.Regexp {
	set = slices.Clone(set)
	for lower, upper := 'a', 'A'; p.fold && lower <= 'z'; lower, upper = lower+1, upper+1 {
		if set.contains(lower) != set.contains(upper) {
			set = append(set, lower, lower, upper, upper)
		}
	}
	if negated && p.lineStop {
		set = append(set, '\n', '\n')
	}
	if negated {
		set = set.complement()
	}
	return &syntax.Regexp{Op: syntax.OpCharClass, Rune: set.sorted()}
}

// bracket reads what follows a [.
func (p *parser) bracket() *syntax.Regexp {
	var set runeSet
	negated := p.skip("^")
	for first := true; first || !p.skip("]"); first = false {
		if p.rest == "" {
			return p.fail(invalid("brackets [] not balanced"))
		}
		member := p.member()
		if p.atRange() && p.skip("-") {
			last := p.member()
			if !member.isSingle() || !last.isSingle() || last[0] < member[0] || p.atRange() {
				return p.fail(invalid("invalid character range"))
			}
			member[1] = last[0]
		}
		set = append(set, member...)
	}
	return p.class(set, negated)
}

func (p *parser) atRange() bool { return len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != ']' }

func (p *parser) member() runeSet {
	if p.skip(`\`) {
		return p.escape()
	}
	if !strings.HasPrefix(p.rest, "[:") && !strings.HasPrefix(p.rest, "[.") && !strings.HasPrefix(p.rest, "[=") {
		c := p.next()
		return runeSet{c, c}
	}
	mark := p.rest[1:2]
	name, rest, closed := strings.Cut(p.rest[2:], mark+"]")
	switch p.rest = rest; {
	case !closed:
		p.fail(invalid("brackets [] not balanced"))
	case mark == ":" && classes[name] == nil:
		p.fail(invalid("invalid character class"))
	case mark == ":":
		return classes[name]
	case utf8.RuneCountInString(name) == 1:
		return runeSet(name + name)
	default:
		p.fail(sqlerr.Unsupported("a named collating element in a regular expression"))
	}
	return nil
}

var (
	escapedCharacters = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
	escapedClasses    = map[rune]string{'d': "digit", 's': "space", 'w': "word"}
)

// escape reads what follows a backslash.
func (p *parser) escape() runeSet {
	digits := p.rest
	c := p.next()
	switch class := classes[escapedClasses[unicode.ToLower(c)]]; {
	case digits != "" && !classes["alnum"].contains(c):
	case class != nil && unicode.IsUpper(c):
		return class.complement()
	case class != nil:
		return class
	case escapedCharacters[c] != 0:
		c = escapedCharacters[c]
	case c == 'c' && p.rest != "":
		c = p.next() & 0x1f
	case c == 'u':
		c = p.code(16, 4, 4)
	case c == 'U':
		c = p.code(16, 8, 8)
	case c == 'x':
		c = p.code(16, 1, len(p.rest))
	case c == '0' || unicode.IsDigit(c) && p.rest != "" && p.rest[0]-'0' < 10 && p.groups < 10:
		p.rest = digits
		c = p.code(8, 1, 3)
	case unicode.IsDigit(c) && int(c-'0') <= p.groups:
		p.fail(sqlerr.Unsupported("a back reference in a regular expression"))
	case unicode.IsDigit(c):
		p.fail(invalid("invalid backreference number"))
	default:
		p.fail(invalid(`invalid escape \ sequence`))
	}
	return runeSet{c, c}
}

// code reads the number of a character.
func (p *parser) code(base, fewest, most int) rune {
	count := 0
	for ; count < min(most, len(p.rest)); count++ {
		if _, err := strconv.ParseUint(p.rest[count:count+1], base, 8); err != nil {
			break
		}
	}
	code, err := strconv.ParseInt(p.rest[:count], base, 32)
	if p.rest = p.rest[count:]; err != nil || count < fewest || code > unicode.MaxRune {
		p.fail(invalid(`invalid escape \ sequence`))
	}
	return rune(code)
}
