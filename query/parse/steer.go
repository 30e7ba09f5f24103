package parse

import (
	"fmt"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// The statements that steer a source table are read as the setting of options:
//
//	ALTER TABLE t RESUME                          SET (resume)
//	ALTER TABLE t SKIP [PARTITION p] OFFSET n     SET (skip = 'p:n')
//	ALTER TABLE t SKIP TRANSACTION 'id'           SET (skip_transaction = 'id')
//	ALTER TABLE t RESYNC [WITH (options)]         RESET (start, skip, skip_transaction), SET (resync, options)
//
// The options resume and resync are requests, which the table does not keep.
const (
	ResumeOption          = "resume"
	ResyncOption          = "resync"
	SkipOption            = "skip"
	SkipTransactionOption = "skip_transaction"
)

// findSteering moves to the verb of one of these statements, or else stays where it is.
func (c *cursor) findSteering() bool {
	start := c.pos
	if c.accept("alter", "table") {
		c.accept("if", "exists")
		for c.pos++; c.accept("."); {
			c.pos++
		}
		if c.at("resume") || c.at("resync") || c.at("skip") {
			return true
		}
	}
	c.pos = start
	return false
}

func (c *cursor) steering() (*pg.Node, error) {
	verb := c.pos
	var commands string
	var options []*pg.Node
	var err error
	switch {
	case c.accept("resume"):
		commands = "SET (" + ResumeOption + ")"
	case c.accept("resync"):
		commands = fmt.Sprintf("RESET (start, %s, %s), SET (%s)", SkipOption, SkipTransactionOption, ResyncOption)
		options, err = c.options()
	case c.accept("skip", "transaction"):
		if c.atEnd() || c.peek().in(c.text)[0] != '\'' {
			return nil, c.unexpected()
		}
		commands = fmt.Sprintf("SET (%s = %s)", SkipTransactionOption, c.peek().in(c.text))
		c.pos++
	default:
		c.pos++
		commands, err = c.skippedRecord()
	}
	if err != nil {
		return nil, err
	} else if !c.atEnd() {
		return nil, c.unexpected()
	}
	c.pos = verb
	node, err := c.embed("", 0, " "+commands)
	if list := node.GetAlterTableStmt().GetCmds(); err == nil {
		set := list[len(list)-1].GetAlterTableCmd().Def.GetList()
		set.Items = append(set.Items, options...)
	}
	return node, err
}

func (c *cursor) skippedRecord() (string, error) {
	var numbers [2]uint64
	for i, word := range []string{"partition", "offset"} {
		if i == 0 && !c.at(word) {
			continue
		} else if !c.accept(word) || c.atEnd() {
			return "", c.unexpected()
		}
		var err error
		if numbers[i], err = strconv.ParseUint(c.peek().in(c.text), 10, 64); err != nil {
			return "", c.unexpected()
		}
		c.pos++
	}
	return fmt.Sprintf("SET (%s = '%d:%d')", SkipOption, numbers[0], numbers[1]), nil
}
