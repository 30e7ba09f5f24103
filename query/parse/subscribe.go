package parse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Subscribe is SUBSCRIBE, alone or as the query of a COPY or a DECLARE.
type Subscribe struct {
	Name *pg.RangeVar
	// At most one of these is set.
	Copy    *pg.CopyStmt
	Declare *pg.DeclareCursorStmt
}

func (*Subscribe) extension() {}

// findSubscribe moves to the word SUBSCRIBE if the statement has it where a query begins.
func (c *cursor) findSubscribe() bool {
	start := c.pos
	if c.accept("declare") {
		for !c.atEnd() && !c.accept("for") {
			c.pos++
		}
	} else {
		c.accept("copy", "(")
	}
	if c.at("subscribe") {
		return true
	}
	c.pos = start
	return false
}

// subscribe has PostgreSQL's grammar read the statement with TABLE in place of SUBSCRIBE.
func (c *cursor) subscribe() (s *Subscribe, err error) {
	const standIn = "TABLE"
	word := c.peek()
	c.pos++
	s = new(Subscribe)
	if s.Name, err = c.tableName(); err != nil {
		return nil, err
	}
	if !c.atEnd() && !c.at(")") {
		return nil, c.unexpected()
	}
	node, err := parseGuarded(c.text[:word.start] + standIn + strings.Repeat(" ", int(word.end-word.start)-len(standIn)) + c.text[word.end:])
	s.Copy, s.Declare = node.GetCopyStmt(), node.GetDeclareCursorStmt()
	return s, err
}
