package parse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// cursor walks the tokens of one statement.
type cursor struct {
	text   string
	tokens []token
	pos    int
}

func (c *cursor) atEnd() bool { return c.pos >= len(c.tokens) }

func (c *cursor) peek() token {
	if c.atEnd() {
		return token{endToken, int32(len(c.text)), int32(len(c.text))}
	}
	return c.tokens[c.pos]
}

func (c *cursor) offset() int32 { return c.peek().start }

// at reports whether the next tokens are the given words and marks.
func (c *cursor) at(spellings ...string) bool {
	for i, spelling := range spellings {
		if c.pos+i >= len(c.tokens) || !c.tokens[c.pos+i].is(c.text, spelling) {
			return false
		}
	}
	return true
}

// accept passes the given words and marks if they all come next.
func (c *cursor) accept(spellings ...string) bool {
	found := c.at(spellings...)
	if found {
		c.pos += len(spellings)
	}
	return found
}

// skip passes one token, or a pair of brackets with what they hold.
func (c *cursor) skip() {
	for depth := 0; !c.atEnd(); {
		if c.at("(") || c.at("[") {
			depth++
		} else if c.at(")") || c.at("]") {
			depth--
		}
		if c.pos++; depth <= 0 {
			return
		}
	}
}

func (c *cursor) unexpected() *sqlerr.Error {
	if c.atEnd() {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error at end of input").At(c.offset())
	}
	return sqlerr.New(sqlerr.SyntaxError, `syntax error at or near "%s"`, c.peek().in(c.text)).At(c.offset())
}

// embed parses the text from the offset start up to the cursor as part of a statement of PostgreSQL's
// grammar. The text keeps its place, so locations stay true; prefix must fit in front of it.
func (c *cursor) embed(prefix string, start int32, suffix string) (*pg.Node, error) {
	if start == c.offset() {
		return nil, c.unexpected()
	}
	return parseGuarded(prefix + strings.Repeat(" ", int(start)-len(prefix)) + c.text[start:c.offset()] + suffix)
}

// tableName reads a name that may be qualified.
func (c *cursor) tableName() (*pg.RangeVar, error) {
	start := c.offset()
	for more := true; more; more = c.accept(".") {
		if kind := c.peek().kind; kind != wordToken && kind != quotedToken {
			return nil, c.unexpected()
		}
		c.pos++
	}
	node, err := c.embed("TABLE", start, "")
	if err != nil {
		return nil, err
	}
	return node.GetSelectStmt().FromClause[0].GetRangeVar(), nil
}
