package parse

import (
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// The parser recurses on a small stack, and an overflow corrupts it for the life of the process. So the
// tokens give an upper bound on the depth of the tree first. Each operator adds a level to its operand,
// and each JOIN or set operation adds one to its query; lists, and chains of AND or OR, are flat.
const (
	maxDepth     = 1000
	bracketDepth = 2
	queryDepth   = 2
	maxTokens    = 1 << 20
	maxTextBytes = 1 << 28
	// maxParsedBytes bounds the parser's own memory, which is never given back.
	maxParsedBytes = 32 << 20
)

// nest is what has been seen inside one pair of brackets, or between CASE and END.
type nest struct {
	isCase bool
	// chain counts the levels that lie above every item.
	chain int
	// deepest is the depth of the deepest finished item.
	deepest int
	// operators and inner are the current item's operators, and the depth of its deepest brackets.
	operators, inner int
	// betweens counts the ANDs still to come that belong to a BETWEEN.
	betweens int
}

func (n *nest) endItem() {
	n.deepest, n.operators, n.inner, n.betweens = max(n.deepest, n.operators+n.inner), 0, 0, 0
}

func (n *nest) depth() int { return n.chain + max(n.deepest, n.operators+n.inner) }

type nests []nest

func (s *nests) top() *nest { return &(*s)[len(*s)-1] }

func (s *nests) pop() (wasCase bool) {
	closed := *s.top()
	*s = (*s)[:len(*s)-1]
	if closed.isCase {
		// CASE and END may have been column labels, with the chain running on through them.
		s.top().chain += closed.chain
		closed.chain = 0
	}
	s.top().inner = max(s.top().inner, closed.depth()+bracketDepth)
	return closed.isCase
}

func (s *nests) mark(c byte) {
	switch c {
	case '(', '[':
		*s = append(*s, nest{})
	case ')', ']':
		for wasCase := true; wasCase && len(*s) > 1; {
			wasCase = s.pop()
		}
	case ',':
		s.top().endItem()
	}
}

func (s *nests) word(word string) {
	switch top := s.top(); word {
	case "case":
		*s = append(*s, nest{isCase: true})
	case "end":
		if top.isCase {
			s.pop()
		}
	case "and":
		if top.betweens > 0 {
			top.betweens--
		} else {
			top.endItem()
		}
	case "or", "when", "then", "else":
		top.endItem()
	case "between":
		top.betweens++
		top.operators++
	case "not", "is", "isnull", "notnull", "in", "like", "ilike", "similar", "escape", "collate", "at", "operator":
		top.operators++
	case "union", "intersect", "except", "join", "schema":
		top.chain++
	case "select", "values", "table", "with":
		top.operators += queryDepth
	}
}

// guard refuses a statement that the parser may not survive.
func guard(text string, tokens []token) error {
	if len(tokens) > maxTokens || len(text) > maxParsedBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "statement is too long").
			WithDetail("The limits are %d tokens and %d bytes.", maxTokens, maxParsedBytes).
			WithHint("Send large values as parameters, and many rows with COPY.")
	}
	if err := checkParserRoom(text, len(tokens)); err != nil {
		return err
	}
	open := make(nests, 1, 16)
	for i, t := range tokens {
		switch t.kind {
		case markToken:
			open.mark(text[t.start])
		case operatorToken:
			open.top().operators++
		case overlongToken:
			return sqlerr.New(sqlerr.SyntaxError, "operator too long").At(t.start)
		case wordToken:
			if i == 0 || !tokens[i-1].is(text, ".") {
				open.word(strings.ToLower(t.in(text)))
			}
		}
		if len(open)*bracketDepth+open.top().depth() > maxDepth {
			return tooDeep().At(t.start)
		}
	}
	for len(open) > 1 {
		open.pop()
	}
	if open.top().depth() > maxDepth {
		return tooDeep()
	}
	return nil
}

func tooDeep() *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is nested too deeply").
		WithDetail("Operators, brackets, joins and set operations may nest about %d deep.", maxDepth)
}
