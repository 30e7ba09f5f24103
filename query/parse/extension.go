package parse

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// tarn's own statements are read from the tokens, and their names, options, expressions and queries are
// handed to PostgreSQL's grammar.

// parseExtension returns false if the statement is not one of tarn's own.
func (s *Statement) parseExtension(c *cursor) (found bool, err error) {
	switch {
	case c.accept("create", "dynamic", "table"):
		s.Extension, err = c.createDynamicTable()
	case c.at("alter", "dynamic", "table"), c.at("drop", "dynamic", "table"):
		err = c.alterOrDropDynamicTable(s)
	case c.at("create", "external", "database"), c.at("alter", "external", "database"), c.at("drop", "external", "database"):
		s.Extension, err = c.externalDatabase()
	case c.at("create", "tablespace"), c.at("alter", "tablespace"):
		s.Node, err = c.tablespaceStatement()
	case c.findSteering():
		s.Node, err = c.steering()
	case c.accept("call"):
		s.Extension, err = c.call()
	case c.accept("explain"):
		return c.explainRefresh(s)
	case c.findSubscribe():
		s.Extension, err = c.subscribe()
	case c.atRefresh():
		refresh := new(Refresh)
		s.Extension, err = refresh, c.refresh(refresh)
	default:
		return false, nil
	}
	return true, err
}

// alterOrDropDynamicTable parses all but ALTER ... AS as the statement for an ordinary table.
func (c *cursor) alterOrDropDynamicTable(s *Statement) (err error) {
	verb, dynamic := c.tokens[0], c.tokens[1]
	c.pos = 3
	alter := &RedefineDynamicTable{IfExists: c.accept("if", "exists")}
	if alter.Name, err = c.tableName(); err == nil && verb.is(c.text, "alter") && c.accept("as") {
		s.Extension = alter
		alter.Query, alter.SQL, err = c.definition()
		return err
	}
	s.Dynamic, c.pos = true, len(c.tokens)
	s.Node, err = c.embed(verb.in(c.text), dynamic.end, "")
	return err
}

func (c *cursor) createDynamicTable() (s *CreateDynamicTable, err error) {
	s = &CreateDynamicTable{IfNotExists: c.accept("if", "not", "exists")}
	if s.Name, err = c.tableName(); err != nil {
		return nil, err
	}
	if c.accept("(") {
		if err := c.columnsAndConstraints(s); err != nil {
			return nil, err
		}
	}
	if s.PartitionKey, err = c.partitionKey(); err != nil {
		return nil, err
	}
	if c.accept("mirrors") {
		if err := c.mirror(s); err != nil {
			return nil, err
		}
	}
	if s.Options, err = c.options(); err != nil {
		return nil, err
	}
	if s.Tablespace, err = c.tablespaceClause(); err != nil {
		return nil, err
	}
	switch {
	case s.Mirrors != nil && c.atEnd():
		s.SQL, err = DeparseQuery(s.Query)
		return s, err
	case s.Mirrors == nil && c.accept("as"):
		s.Query, s.SQL, err = c.definition()
		return s, err
	}
	return nil, c.unexpected()
}

func (c *cursor) columnsAndConstraints(s *CreateDynamicTable) error {
	for more := true; more; more = c.accept(",") {
		first, start := c.pos, c.offset()
		for !c.atEnd() && !c.at(",") && !c.at(")") {
			c.skip()
		}
		suffix, isName := ")", c.pos == first+1
		if isName {
			suffix = " int)"
		}
		node, err := c.embed("CREATE TABLE t(", start, suffix)
		if err != nil {
			return err
		}
		switch element := node.GetCreateStmt().TableElts[0]; {
		case isName && element.GetColumnDef() != nil:
			s.Columns = append(s.Columns, element.GetColumnDef().Colname)
		case element.GetConstraint() != nil:
			s.Constraints = append(s.Constraints, element.GetConstraint())
		default:
			return sqlerr.New(sqlerr.SyntaxError, "a dynamic table lists only column names and table constraints").
				WithHint("The types of its columns come from its query.").At(start)
		}
	}
	if !c.accept(")") {
		return c.unexpected()
	}
	return nil
}

func (c *cursor) options() ([]*pg.Node, error) {
	start := c.offset()
	if !c.accept("with") {
		return nil, nil
	}
	if !c.at("(") {
		return nil, c.unexpected()
	}
	c.skip()
	node, err := c.embed("CREATE TABLE t()", start, "")
	return node.GetCreateStmt().GetOptions(), err
}

// partitionKey reads LOGICAL PARTITION BY LIST (column), if it comes next.
func (c *cursor) partitionKey() (string, error) {
	if c.at("partition") {
		return "", sqlerr.Unsupported("physical partitions").WithHint("Use LOGICAL PARTITION BY LIST (column).").At(c.offset())
	}
	if !c.accept("logical") {
		return "", nil
	}
	start := c.offset()
	if !c.accept("partition", "by", "list") || !c.at("(") {
		return "", c.unexpected()
	}
	c.skip()
	node, err := c.embed("CREATE TABLE t()", start, "")
	if err != nil {
		return "", err
	}
	keys := node.GetCreateStmt().Partspec.PartParams
	if key := keys[0].GetPartitionElem(); len(keys) == 1 && key.Name != "" && key.Collation == nil && key.Opclass == nil {
		return key.Name, nil
	}
	return "", sqlerr.Unsupported("a partition key that is not one column").At(start)
}

// definition reads the rest of the statement as a query.
func (c *cursor) definition() (query *pg.SelectStmt, sql string, err error) {
	first, start := c.pos, c.offset()
	c.pos = len(c.tokens)
	node, err := c.embed("", start, "")
	if err != nil {
		return nil, "", err
	}
	if query = node.GetSelectStmt(); query == nil {
		c.pos = first
		return nil, "", c.unexpected()
	}
	return query, c.text[start:], nil
}

// mirror reads source [(expressions)] [WHERE condition].
func (c *cursor) mirror(s *CreateDynamicTable) (err error) {
	if s.Mirrors, err = c.tableName(); err != nil {
		return err
	}
	star := pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode([]*pg.Node{pg.MakeAStarNode()}, -1), -1)
	s.Query = plainSelect(&pg.SelectStmt{
		TargetList: []*pg.Node{star},
		FromClause: []*pg.Node{{Node: &pg.Node_RangeVar{RangeVar: s.Mirrors}}},
	})
	if c.accept("(") {
		part, err := c.selectClause(func() bool { return c.at(")") }, func(q *pg.SelectStmt) *pg.SelectStmt {
			return &pg.SelectStmt{TargetList: q.TargetList}
		})
		if err != nil {
			return err
		}
		if s.Query.TargetList = part.TargetList; len(part.TargetList) == 0 || !c.accept(")") {
			return c.unexpected()
		}
	}
	if c.at("where") {
		part, err := c.selectClause(func() bool { return c.at("with", "(") }, func(q *pg.SelectStmt) *pg.SelectStmt {
			return &pg.SelectStmt{WhereClause: q.WhereClause}
		})
		if err != nil {
			return err
		}
		s.Query.WhereClause = part.WhereClause
	}
	return nil
}

// selectClause reads, until done, what may follow SELECT, and requires it to be the clause that pick keeps.
func (c *cursor) selectClause(done func() bool, pick func(*pg.SelectStmt) *pg.SelectStmt) (*pg.SelectStmt, error) {
	start := c.offset()
	for !c.atEnd() && !done() {
		c.skip()
	}
	node, err := c.embed("SELECT", start, "")
	if err != nil {
		return nil, err
	}
	if query := node.GetSelectStmt(); isOnly(query, pick(query)) {
		return query, nil
	}
	return nil, sqlerr.New(sqlerr.SyntaxError, "a mirror has only a list of expressions and a WHERE condition").At(start)
}
