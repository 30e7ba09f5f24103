package pattern

import (
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// This file reads PostgreSQL's advanced regular expressions into the trees of Go's. Go's engine runs in
// linear time, and for that lacks back references and look-around, which are refused.

// options are what a function's flags and a pattern's own prefix select.
type options struct {
	fold        bool // i
	lineStop    bool // . and [^...] do not match a newline
	lineAnchors bool // ^ and $ match at a newline
	expanded    bool // x
	literal     bool // q
}

// set applies a flag, and reports whether it is one.
func (o *options) set(flag rune) (bool, error) {
	switch flag {
	case 'c', 'i':
		o.fold = flag == 'i'
	case 't', 'x':
		o.expanded = flag == 'x'
	case 'm', 'n', 'p', 'w', 's':
		o.lineStop, o.lineAnchors = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
	case 'q':
		o.literal = true
	case 'b', 'e':
		return true, sqlerr.Unsupported("the regular expression option %q", string(flag))
	default:
		return false, nil
	}
	return true, nil
}

// preference says whether an expression wants its longest or its shortest match. The first part that has
// a preference gives it to the whole.
type preference uint8

const (
	indifferent preference = iota
	longest
	shortest
)

const (
	maxRepeat = 255
	maxDepth  = 200
)

// parser's first error is sticky, and ends the input.
type parser struct {
	options
	rest       string
	groups     int
	depth      int
	assertions bool // some part depends on the text around it
	err        error
}

func invalid(reason string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func (p *parser) fail(err error) *syntax.Regexp {
	if p.rest = ""; p.err == nil {
		p.err = err
	}
	return &syntax.Regexp{Op: syntax.OpEmptyMatch}
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func (p *parser) parse() (*syntax.Regexp, preference) {
	p.prefixes()
	if p.literal {
		all := concat()
		for p.rest != "" {
			all.Sub = append(all.Sub, p.character(p.next()))
		}
		return all, indifferent
	}
	tree, wants := p.alternatives()
	if p.rest != "" {
		p.fail(invalid("parentheses () not balanced"))
	}
	return tree, wants
}

func (p *parser) prefixes() {
	if p.literal = p.literal || p.skip("***="); p.literal {
		return
	}
	p.skip("***:")
	if len(p.rest) < 3 || !isLetter(rune(p.rest[2])) || !p.skip("(?") {
		return
	}
	for p.err == nil && !p.skip(")") {
		if known, err := p.set(p.next()); !known {
			p.fail(invalid("invalid embedded option"))
		} else if err != nil {
			p.fail(err)
		}
	}
}

func (p *parser) alternatives() (*syntax.Regexp, preference) {
	tree, wants := p.branch()
	if !strings.HasPrefix(p.rest, "|") {
		return tree, wants
	}
	tree = &syntax.Regexp{Op: syntax.OpAlternate, Sub: []*syntax.Regexp{tree}}
	for p.skip("|") {
		branch, _ := p.branch()
		tree.Sub = append(tree.Sub, branch)
	}
	sortBranches(tree, longest)
	return tree, longest
}

func (p *parser) branch() (*syntax.Regexp, preference) {
	tree, wants := concat(), indifferent
	for p.skipComments(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skipComments() {
		piece, pieceWants := p.assertion(), indifferent
		if piece == nil {
			piece, pieceWants = p.quantified(p.atom())
		}
		if tree.Sub = append(tree.Sub, piece); wants == indifferent {
			wants = pieceWants
		}
	}
	for i, piece := range tree.Sub {
		if piece.Name == wordStart && !edgeIsWord(tree.Sub[i+1:], false) || piece.Name == wordEnd && !edgeIsWord(tree.Sub[:i], true) {
			p.fail(sqlerr.Unsupported(`%s beside anything but a word character in a regular expression`, piece.Name))
		}
	}
	return tree, wants
}

func (p *parser) skipComments() {
	for {
		switch {
		case p.skip("(?#"):
			_, p.rest, _ = strings.Cut(p.rest, ")")
		case p.expanded && p.skip("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.expanded && p.rest != "" && classes["space"].contains(rune(p.rest[0])):
			p.next()
		default:
			return
		}
	}
}

// The start and the end of a word are word boundaries, under these names, wherever the expression puts a
// word character on the inner side.
const (
	wordStart = `\m`
	wordEnd   = `\M`
)

func (p *parser) assertion() *syntax.Regexp {
	var node syntax.Regexp
	switch {
	case p.lineAnchors && p.skip("^"):
		node.Op = syntax.OpBeginLine
	case p.lineAnchors && p.skip("$"):
		node.Op = syntax.OpEndLine
	case p.skip("^") || p.skip(`\A`):
		node.Op = syntax.OpBeginText
	case p.skip("$") || p.skip(`\Z`):
		node.Op = syntax.OpEndText
	case p.skip(`\y`):
		node.Op = syntax.OpWordBoundary
	case p.skip(`\Y`):
		node.Op = syntax.OpNoWordBoundary
	case p.skip(wordStart) || p.skip("[[:<:]]"):
		node.Op, node.Name = syntax.OpWordBoundary, wordStart
	case p.skip(wordEnd) || p.skip("[[:>:]]"):
		node.Op, node.Name = syntax.OpWordBoundary, wordEnd
	default:
		return nil
	}
	p.assertions = true
	return &node
}

func (p *parser) atom() (*syntax.Regexp, preference) {
	switch {
	case p.atQuantifier():
		return p.fail(invalid("quantifier operand invalid")), indifferent
	case p.skip("(?=") || p.skip("(?!") || p.skip("(?<=") || p.skip("(?<!"):
		return p.fail(sqlerr.Unsupported("look-ahead or look-behind in a regular expression")), indifferent
	case p.skip("(?:"):
		return p.group()
	case p.skip("("):
		p.groups++
		inner, wants := p.group()
		return &syntax.Regexp{Op: syntax.OpCapture, Sub: []*syntax.Regexp{inner}}, wants
	case p.skip("."):
		return p.class(nil, true), indifferent
	case p.skip("["):
		return p.bracket(), indifferent
	case p.skip(`\`):
		return p.class(p.escape(), false), indifferent
	}
	return p.character(p.next()), indifferent
}

func (p *parser) group() (*syntax.Regexp, preference) {
	if p.depth++; p.depth > maxDepth {
		return p.fail(invalid("regular expression is too complex")), indifferent
	}
	inner, wants := p.alternatives()
	if p.depth--; !p.skip(")") {
		p.fail(invalid("parentheses () not balanced"))
	}
	return inner, wants
}

func (p *parser) atQuantifier() bool {
	return p.rest != "" && strings.ContainsAny(p.rest[:1], "*+?") || len(p.rest) > 1 && p.rest[0] == '{' && p.rest[1]-'0' < 10
}

func (p *parser) quantified(atom *syntax.Regexp, wants preference) (*syntax.Regexp, preference) {
	if p.skipComments(); !p.atQuantifier() {
		return atom, wants
	}
	repeat, exact := &syntax.Regexp{Op: syntax.OpRepeat, Sub: []*syntax.Regexp{atom}, Max: -1}, false
	switch p.next() {
	case '+':
		repeat.Min = 1
	case '?':
		repeat.Max = 1
	case '{':
		repeat.Min, repeat.Max, exact = p.bounds()
	}
	switch lazy := p.skip("?"); {
	case exact:
		return repeat, wants
	case !lazy:
		return repeat, longest
	case repeat.Min == repeat.Max:
		repeat = lazily(repeat)
	}
	repeat.Flags |= syntax.NonGreedy
	return repeat, shortest
}

// bounds reads "m}", "m,}" or "m,n}".
func (p *parser) bounds() (least, most int, exact bool) {
	text, rest, closed := strings.Cut(p.rest, "}")
	if p.rest = rest; !closed {
		p.fail(invalid("braces {} not balanced"))
	}
	from, to, hasComma := strings.Cut(text, ",")
	least, err := strconv.Atoi(from)
	switch most = least; {
	case hasComma && to == "":
		most = -1
	case hasComma && err == nil:
		most, err = strconv.Atoi(to)
	}
	if err != nil || strings.ContainsAny(text, "+-") || max(least, most) > maxRepeat || most >= 0 && most < least {
		p.fail(invalid("invalid repetition count(s)"))
	}
	return least, most, !hasComma
}
