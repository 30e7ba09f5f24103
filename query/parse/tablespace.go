package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// tablespaceStatement reads CREATE or ALTER TABLESPACE. An error gives its place but quotes no token, which might be a credential.
func (c *cursor) tablespaceStatement() (*pg.Node, error) {
	node, err := parseGuarded(c.text)
	if !sqlerr.Is(err, sqlerr.SyntaxError) {
		return node, err
	}
	masked := *sqlerr.From(err)
	masked.Message = "syntax error in the definition of a tablespace"
	return nil, masked.WithHint("Write CREATE TABLESPACE name LOCATION 'url' WITH (name = 'value'), or ALTER TABLESPACE name SET (name = 'value').")
}

// tablespaceClause reads TABLESPACE name, if it comes next.
func (c *cursor) tablespaceClause() (string, error) {
	start := c.offset()
	if !c.accept("tablespace") {
		return "", nil
	} else if c.atEnd() {
		return "", c.unexpected()
	}
	c.pos++
	node, err := c.embed("CREATE TABLE t()", start, "")
	return node.GetCreateStmt().GetTablespacename(), err
}
