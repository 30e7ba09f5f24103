package parse

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// PostgreSQL's grammar lacks the storage clauses of CREATE TABLE and of ALTER TABLE ... SET. They are taken out of the
// text, wherever they stand among the other clauses, and put in the tree as options:
//
//	FORMAT 'name'           table_format = 'name'
//	DISTRIBUTED BY (a, b)   distribution_key = '"a","b"'
//	DISTRIBUTED RANDOMLY    distribution_key = ''
//
// So is orientation = row, since the grammar takes that one keyword for no option's value.
const (
	TableFormatOption  = "table_format"
	DistributionOption = "distribution_key"
	OrientationOption  = "orientation"
)

// storageClauses are the options that were taken out of a statement.
type storageClauses struct {
	text []byte
	// Each of standIns has left an option named _ at its location. The others have left blanks.
	standIns, blanked []*pg.Node
}

func (s *storageClauses) overwrite(start, end int32, with string) {
	copy(s.text[start:end], with+strings.Repeat(" ", int(end-start)))
}

func textOption(name, value string, location int32) *pg.Node {
	return pg.MakeSimpleDefElemNode(name, pg.MakeStrNode(value), location)
}

// removeStorageClauses takes the clauses out of the text and the tokens, and rewinds.
func (c *cursor) removeStorageClauses() (found storageClauses, _ error) {
	verb := c.tableVerb()
	if verb == "" {
		return found, nil
	}
	found.text = []byte(c.text)
	for inQuery := false; !c.atEnd(); {
		first, start := c.pos, c.offset()
		inQuery = inQuery || c.at("as")
		if verb == "create" || c.follows("set") {
			switch clause, err := c.storageClause(inQuery); {
			case err != nil:
				return found, err
			case clause != nil && verb == "create":
				found.overwrite(start, c.tokens[c.pos-1].end, "")
				found.blanked = append(found.blanked, clause)
			case clause != nil:
				found.overwrite(start, c.tokens[c.pos-1].end, "(_)")
				clause.GetDefElem().Location++
				found.standIns = append(found.standIns, clause)
			}
		}
		if c.pos == first {
			listsOptions := !inQuery && (c.follows("with") || c.follows("set"))
			if c.skip(); listsOptions {
				found.removeRowOrientation(cursor{c.text, c.tokens[:c.pos], first})
			}
		}
	}
	if c.pos = 0; found.standIns != nil || found.blanked != nil {
		c.text = string(found.text)
		c.tokens = (&lexer{text: c.text}).statement(nil)
	}
	return found, nil
}

func (s *storageClauses) removeRowOrientation(list cursor) {
	for ; !list.atEnd(); list.pos++ {
		if list.at(OrientationOption, "=", "row") && (list.follows("(") || list.follows(",")) {
			s.overwrite(list.offset(), list.tokens[list.pos+2].end, "_")
			s.standIns = append(s.standIns, textOption(OrientationOption, "row", list.offset()))
		}
	}
}

// follows reports whether the token before the cursor, of which there is one, is the given word or mark.
func (c *cursor) follows(spelling string) bool { return c.tokens[c.pos-1].is(c.text, spelling) }

// tableVerb passes CREATE or ALTER up to the word TABLE, and returns the verb. It returns "" for other statements.
func (c *cursor) tableVerb() string {
	for _, verb := range []string{"create", "alter"} {
		if !c.accept(verb) {
			continue
		}
		for _, word := range []string{"global", "local", "temp", "temporary", "unlogged", "dynamic"} {
			c.accept(word)
		}
		if c.accept("table") {
			return verb
		}
		c.pos = 0
	}
	return ""
}

// storageClause reads a clause if one comes next. Once a query has begun, only a distribution can follow.
func (c *cursor) storageClause(inQuery bool) (*pg.Node, error) {
	start := c.offset()
	switch {
	case !inQuery && c.accept("format"):
		if name := c.peek(); name.kind == stringToken {
			c.pos++
			return textOption(TableFormatOption, strings.Trim(name.in(c.text), "'"), start), nil
		}
		c.pos--
	case inQuery && (!c.endsAfterClause() || slices.ContainsFunc([]string{"from", "join", ",", "."}, c.follows)):
	case c.accept("distributed", "randomly"):
		return textOption(DistributionOption, "", start), nil
	case c.accept("distributed", "by"):
		names, err := c.quotedNames()
		return textOption(DistributionOption, strings.Join(names, ","), start), err
	}
	return nil, nil
}

// endsAfterClause reports whether two words, and perhaps a list, are all that is left.
func (c *cursor) endsAfterClause() bool {
	ahead := *c
	if ahead.pos += 2; ahead.at("(") {
		ahead.skip()
	}
	return ahead.atEnd()
}

// quotedNames reads a list of columns in parentheses.
func (c *cursor) quotedNames() (names []string, _ error) {
	start := c.offset()
	if !c.at("(") {
		return nil, c.unexpected()
	}
	c.skip()
	node, err := c.embed("COPY t", start, " TO STDOUT")
	for _, name := range node.GetCopyStmt().GetAttlist() {
		names = append(names, `"`+strings.ReplaceAll(name.GetString_().Sval, `"`, `""`)+`"`)
	}
	return names, err
}

// restore puts the clauses in the statement's tree.
func (s *storageClauses) restore(statement *Statement) {
	complete := func(options []*pg.Node) []*pg.Node {
		for i, o := range options {
			for _, standIn := range s.standIns {
				if standIn.GetDefElem().Location == o.GetDefElem().GetLocation() {
					options[i] = standIn
				}
			}
		}
		return append(options, s.blanked...)
	}
	if create, ok := statement.Extension.(*CreateDynamicTable); ok {
		create.Options = complete(create.Options)
		start := len(statement.Text) - len(create.SQL)
		for _, clause := range s.blanked {
			if end := int(clause.GetDefElem().Location) - start; create.Mirrors == nil && end > 0 && end < len(create.SQL) {
				create.SQL = strings.TrimSpace(create.SQL[:end])
			}
		}
	}
	switch n := statement.Node.GetNode().(type) {
	case *pg.Node_CreateStmt:
		n.CreateStmt.Options = complete(n.CreateStmt.Options)
	case *pg.Node_CreateTableAsStmt:
		n.CreateTableAsStmt.Into.Options = complete(n.CreateTableAsStmt.Into.Options)
	case *pg.Node_AlterTableStmt:
		for _, cmd := range n.AlterTableStmt.Cmds {
			complete(cmd.GetAlterTableCmd().GetDef().GetList().GetItems())
		}
	}
}
