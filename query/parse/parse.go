// Package parse turns SQL text into trees.
package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	pgquery "github.com/wasilibs/go-pgquery"
)

// Warm compiles the parser in the background, which otherwise delays the first statement by a second.
func Warm() { go pgquery.Parse("") }

// Parse returns the statements of a text, leaving out empty ones. An error's offset counts from the start of sql.
func Parse(sql string) ([]Statement, error) { return nil, nil }

// Expr parses an expression, such as a stored DEFAULT or CHECK.
func Expr(sql string) (*pg.Node, error) { return nil, nil }

// Query parses one SELECT.
func Query(sql string) (*pg.SelectStmt, error) { return nil, nil }

// DeparseExpr returns the text of an expression.
func DeparseExpr(expr *pg.Node) (string, error) { return "", nil }

// DeparseQuery returns the text of a query.
func DeparseQuery(query *pg.SelectStmt) (string, error) { return "", nil }

// QuoteName returns an identifier as SQL must spell it.
func QuoteName(name string) string { return name }

// Literal is a number or a string in a statement.
type Literal struct {
	// Offset is its 0-based byte offset in the text.
	Offset int
	// Value is a number with its sign, or the content of a string.
	Value string
}

// Shape reduces a text of one short SELECT, INSERT, UPDATE or DELETE to a key and its literals, which it appends.
func Shape(sql string, key []byte, literals []Literal) ([]byte, []Literal, bool) {
	return key, literals, false
}
