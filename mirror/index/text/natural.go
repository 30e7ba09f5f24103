package text

// The mode natural_language reads
//
//	list        = alternative ...
//	alternative = conjunction [OR conjunction ...]
//	conjunction = operand [AND operand ...]
//	operand     = [+ | - | NOT] (word | "phrase"[~slop] | (list)) [^boost]
//
// The query's operator joins the items of a list. A word may hold several tokens, as one in Chinese does: next to a sign
// or a keyword they are a phrase, and otherwise the operator joins them too. What has no tokens is left out.

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// naturalLexeme matches a phrase, a parenthesis or a word, each with the signs before it and the numbers after it.
var naturalLexeme = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`([+-]?)("[^"]*"?|[()]|[^\s\p{Z}()"^]+)(?:~(\d+))?(?:\^(\d+(?:\.\d+)?))?`)
})

type lexeme struct{ sign, text, slop, boost string }

type naturalParser struct {
	*parser
	rest []lexeme
}

func (p *parser) parseNatural(s style, text string) clause {
	n := naturalParser{parser: p}
	for _, m := range naturalLexeme().FindAllStringSubmatch(text, -1) {
		n.rest = append(n.rest, lexeme{m[1], m[2], m[3], m[4]})
	}
	c := n.list(s, 0)
	if len(n.rest) > 0 {
		n.syntaxError(`")" closes nothing`)
	}
	return c
}

func (p *naturalParser) syntaxError(problem string) {
	p.fail(sqlerr.New(sqlerr.SyntaxError, "syntax error in a natural_language query: %s", problem).
		WithHint("The mode match takes any text."))
}

func (p *naturalParser) at(text string) bool {
	return len(p.rest) > 0 && p.rest[0].text == text && (p.rest[0].sign == "" || text == ")")
}

func (p *naturalParser) skip(keyword string) bool {
	found := p.at(keyword)
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

// signed is a clause after "+", "-" or "".
type signed struct {
	sign string
	clause
}

// join combines clauses, of which those with no sign are required if all is set.
func join(operands []signed, all bool) clause {
	var c booleanClause
	for _, o := range operands {
		switch {
		case o.clause == nil:
		case o.sign == "-":
			c.mustNot = append(c.mustNot, o.clause)
		case o.sign == "+" || all:
			c.must = append(c.must, o.clause)
		default:
			c.should = append(c.should, o.clause)
		}
	}
	if c.must == nil && c.should == nil && c.mustNot == nil {
		return nil
	}
	return &c
}

func (p *naturalParser) list(s style, depth int) clause {
	var items []signed
	for len(p.rest) > 0 && !p.at(")") && p.descend(depth) {
		items = append(items, p.chain("OR", false, func(afterOr bool) signed {
			return p.chain("AND", true, func(afterAnd bool) signed { return p.operand(s, depth, afterOr || afterAnd) })
		}))
	}
	return join(items, s.all)
}

// chain reads operands with a keyword between them.
func (p *naturalParser) chain(keyword string, all bool, operand func(afterKeyword bool) signed) signed {
	operands := []signed{operand(false)}
	for p.skip(keyword) {
		operands = append(operands, operand(true))
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return signed{"", join(operands, all)}
}

func (p *naturalParser) operand(s style, depth int, afterKeyword bool) signed {
	negated := p.skip("NOT")
	if len(p.rest) == 0 || p.at(")") || p.at("AND") || p.at("OR") || p.at("NOT") {
		p.syntaxError("AND, OR or NOT lacks an operand")
		return signed{}
	}
	l := p.rest[0]
	if p.rest = p.rest[1:]; negated {
		l.sign = "-"
	}
	if l.text == "(" {
		l.boost = p.closingBoost()
	}
	if l.boost != "" {
		boost, _ := strconv.ParseFloat(l.boost, 64) // too many digits give infinity, which is refused
		s = p.boosted(s, boost)
	}
	switch {
	case l.text == "(":
		inner := p.list(s, depth+1)
		if !p.skip(")") {
			p.syntaxError(`"(" is not closed`)
		}
		return signed{l.sign, inner}
	case l.text[0] == '"':
		return signed{l.sign, p.quoted(s, l)}
	case l.sign == "" && !afterKeyword && !p.at("AND") && !p.at("OR"):
		return signed{"", p.match(s, l.text)}
	case p.Columns[0].Detail != Positions:
		s.all = true
		return signed{l.sign, p.match(s, l.text)}
	}
	s.slop = 0
	return signed{l.sign, p.phrase(s, l.text)}
}

// closingBoost returns the boost after the parenthesis that closes the one just read.
func (p *naturalParser) closingBoost() string {
	open := 1
	for _, l := range p.rest {
		if open += int(countIf(l.text == "(")) - int(countIf(l.text == ")")); open == 0 {
			return l.boost
		}
	}
	return ""
}

func (p *naturalParser) quoted(s style, l lexeme) clause {
	text, closed := strings.CutSuffix(l.text[1:], `"`)
	if !closed {
		p.syntaxError("a quotation mark is not closed")
	}
	if l.slop != "" {
		s.slop = p.integer("slop", l.slop, 0, math.MaxInt32)
	}
	return p.phrase(s, text)
}
