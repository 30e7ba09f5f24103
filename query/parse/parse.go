// Package parse turns SQL text into trees. The grammar is PostgreSQL's own, compiled to WebAssembly. A lexer
// in Go stands in front of it, to split a text into statements, to refuse what would overflow the parser, to
// read tarn's own statements, and to spare the parser work that is common and simple.
package parse

import (
	"errors"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	pgquery "github.com/wasilibs/go-pgquery"
	"github.com/wasilibs/go-pgquery/parser"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Warm compiles the parser in the background, which otherwise delays the first statement by a second.
func Warm() {
	go func() { _, _ = pgquery.Parse("") }()
}

// Parse returns the statements of a text, leaving out empty ones. An error's offset counts from the start
// of sql.
func Parse(sql string) ([]Statement, error) {
	if err := checkText(sql); err != nil {
		return nil, err
	}
	done, err := expectTrees(sql)
	if err != nil {
		return nil, err
	}
	defer done()
	var statements []Statement
	tokens := make([]token, 0, 64)
	for l := (lexer{text: sql}); l.pos < len(sql); {
		if tokens = l.statement(tokens[:0]); len(tokens) == 0 {
			continue
		}
		first, last := tokens[0].start, tokens[len(tokens)-1].end
		for i := range tokens {
			tokens[i].start -= first
			tokens[i].end -= first
		}
		s := Statement{Text: sql[first:last], Offset: int(first)}
		if err := s.parse(tokens); err != nil {
			shifted := *sqlerr.From(err)
			if shifted.Offset > 0 {
				shifted.Offset += s.Offset
			}
			return nil, &shifted
		}
		statements = append(statements, s)
	}
	return statements, nil
}

// Query parses one SELECT.
func Query(sql string) (*pg.SelectStmt, error) {
	statements, err := Parse(sql)
	if err != nil {
		return nil, err
	}
	if len(statements) != 1 || statements[0].Node.GetSelectStmt() == nil {
		return nil, sqlerr.New(sqlerr.SyntaxError, "%q is not one query", sql)
	}
	return statements[0].Node.GetSelectStmt(), nil
}

// Expr parses an expression, such as a stored DEFAULT or CHECK.
func Expr(sql string) (*pg.Node, error) {
	query, err := Query(selectPrefix + sql)
	if err != nil {
		return nil, err
	}
	if len(query.TargetList) != 1 || !isOnly(query, &pg.SelectStmt{TargetList: query.TargetList}) {
		return nil, sqlerr.New(sqlerr.SyntaxError, "%q is not one expression", sql)
	}
	return query.TargetList[0].GetResTarget().Val, nil
}

func checkText(sql string) error {
	switch {
	case len(sql) > maxTextBytes:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "SQL text is longer than %d bytes", maxTextBytes)
	case strings.IndexByte(sql, 0) < 0 && utf8.ValidString(sql):
		return nil
	}
	for i := 0; ; {
		r, size := utf8.DecodeRuneInString(sql[i:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, sql[i])
		}
		i += size
	}
}

// statement appends the tokens up to the next semicolon outside parentheses.
func (l *lexer) statement(tokens []token) []token {
	for depth := 0; ; {
		t := l.next()
		switch {
		case t.kind == endToken, depth <= 0 && t.is(l.text, ";"):
			return tokens
		case t.is(l.text, "("):
			depth++
		case t.is(l.text, ")"):
			depth--
		}
		tokens = append(tokens, t)
	}
}

func (s *Statement) parse(tokens []token) error {
	c := &cursor{text: s.Text, tokens: tokens}
	clauses, err := c.removeTimeClauses()
	if err != nil {
		return err
	}
	storage, err := c.removeStorageClauses()
	if err == nil {
		err = s.parseTokens(c)
	}
	if err == nil && clauses != nil {
		err = s.restoreTimeClauses(clauses)
	}
	if err == nil {
		storage.restore(s)
	}
	return err
}

func (s *Statement) restoreTimeClauses(clauses []timeClause) error {
	if create, ok := s.Extension.(*CreateDynamicTable); ok && create.Mirrors == nil {
		create.SQL = s.Text[len(s.Text)-len(create.SQL):]
		return markTimeClauses(create.Query, clauses)
	}
	return markTimeClauses(s.Node, clauses)
}

func (s *Statement) parseTokens(c *cursor) (err error) {
	if s.Node, err = parseBulkInsert(c.text, c.tokens); s.Node != nil || err != nil {
		return err
	}
	if err := guard(c.text, c.tokens); err != nil {
		return err
	}
	if found, err := s.parseExtension(c); found {
		return err
	}
	c.pos = 0
	restore := c.hideJSONFormat()
	s.Node, err = parseGuarded(c.text)
	restore(s.Node)
	return err
}

// parseGuarded parses one statement that the guard has passed.
func parseGuarded(text string) (*pg.Node, error) {
	defer enterParser(len(text))()
	defer dropGrownStacks()
	tree, err := pgquery.Parse(text)
	if err != nil {
		return nil, parserError(text, err)
	}
	if len(tree.Stmts) != 1 {
		return nil, sqlerr.New(sqlerr.SyntaxError, "syntax error: expected one statement").At(0)
	}
	return tree.Stmts[0].Stmt, nil
}

// parserCodes recovers from a message the SQLSTATE that the parser does not pass on.
var parserCodes = []struct {
	phrase string
	code   sqlerr.Code
}{
	{"syntax error", sqlerr.SyntaxError},
	{"memory exhausted", sqlerr.StatementTooComplex},
	{"invalid byte sequence", sqlerr.CharacterNotInRepertoire},
	{"frame ", sqlerr.WindowingError},
	{"precision for type float", sqlerr.InvalidParameterValue},
	{"MATCH PARTIAL", sqlerr.FeatureNotSupported},
	{"UNIQUE predicate", sqlerr.FeatureNotSupported},
}

func parserError(text string, err error) error {
	cause, ok := errors.AsType[*parser.Error](err)
	if !ok {
		// The tree could not be decoded, which an escape that yields invalid UTF-8 brings about.
		return sqlerr.New(sqlerr.SyntaxError, "cannot parse the statement: %w", err)
	}
	e := &sqlerr.Error{Code: sqlerr.SyntaxError, Message: cause.Message}
	for _, known := range parserCodes {
		if strings.HasPrefix(e.Message, known.phrase) {
			e.Code = known.code
			break
		}
	}
	if cause.Cursorpos > 0 {
		rest := text
		for range cause.Cursorpos - 1 {
			_, size := utf8.DecodeRuneInString(rest)
			rest = rest[size:]
		}
		e.Offset = len(text) - len(rest) + 1
	}
	return e
}
