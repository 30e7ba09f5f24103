package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Verb says what a statement does to its object.
type Verb string

// The verbs.
const (
	Create Verb = "CREATE"
	Alter  Verb = "ALTER"
	Drop   Verb = "DROP"
)

// ExternalDatabase is CREATE, ALTER or DROP EXTERNAL DATABASE.
type ExternalDatabase struct {
	Verb Verb
	Name string
	// Optional is IF NOT EXISTS, or IF EXISTS.
	Optional, Cascade bool
	// Options are DefElem nodes, which Reset says are to be removed.
	Options []*pg.Node
	Reset   bool
}

func (*ExternalDatabase) extension() {}

func (c *cursor) externalDatabase() (*ExternalDatabase, error) {
	s := new(ExternalDatabase)
	switch {
	case c.accept("create", "external", "database"):
		s.Verb, s.Optional = Create, c.accept("if", "not", "exists")
	case c.accept("alter", "external", "database"):
		s.Verb, s.Optional = Alter, c.accept("if", "exists")
	case c.accept("drop", "external", "database"):
		s.Verb, s.Optional = Drop, c.accept("if", "exists")
	}
	name, err := c.tableName()
	if err != nil {
		return nil, err
	}
	if s.Name = name.Relname; name.Schemaname != "" {
		return nil, sqlerr.New(sqlerr.SyntaxError, "the name of a database cannot be qualified").At(name.Location)
	}
	s.Reset = s.Verb == Alter && c.accept("reset")
	switch {
	case s.Verb == Drop:
		s.Cascade = !c.accept("restrict") && c.accept("cascade")
	case s.Reset || c.accept("with") || s.Verb == Alter && c.accept("set"):
		s.Options, err = c.databaseOptions()
	default:
		err = c.unexpected()
	}
	if err == nil && !c.atEnd() {
		err = c.unexpected()
	}
	return s, err
}

// databaseOptions reads name 'value' pairs, or a list in brackets as CREATE TABLE has it. An error gives its place
// but quotes no token, which might be a credential.
func (c *cursor) databaseOptions() (options []*pg.Node, err error) {
	malformed := func() error {
		return sqlerr.New(sqlerr.SyntaxError, "syntax error in the options of an external database").
			WithHint("Write name 'value' name 'value', or (name = 'value', name = 'value').").At(c.offset())
	}
	bracketed := c.accept("(")
	for more := true; more; more = !c.atEnd() && (c.accept(",") || !bracketed) {
		start := c.offset()
		if kind := c.peek().kind; kind != wordToken && kind != quotedToken {
			return nil, malformed()
		}
		name := c.peek().in(c.text)
		c.pos++
		c.accept("=")
		text := name
		if !c.atEnd() && !c.at(",") && !c.at(")") {
			text += " = " + c.peek().in(c.text)
			c.pos++
		}
		node, err := parseGuarded("CREATE TABLE t() WITH (" + text + ")")
		if err != nil {
			c.pos--
			return nil, malformed()
		}
		option := node.GetCreateStmt().Options[0]
		option.GetDefElem().Location = start
		options = append(options, option)
	}
	if bracketed && !c.accept(")") || !c.atEnd() {
		return nil, malformed()
	}
	return options, nil
}
