package parse

import (
	"strings"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// Call is CALL of a procedure whose arguments are all strings. PostgreSQL's grammar would not take one named table.
type Call struct {
	// Procedure is the name, with its schema if it has one.
	Procedure string
	Arguments []Argument
}

// Argument is a value, and its name if it was given one with =>.
type Argument struct {
	Name, Value string
	Location    int32
}

func (*Call) extension() {}

func (c *cursor) call() (*Call, error) {
	first := c.pos
	for !c.atEnd() && !c.at("(") {
		c.pos++
	}
	if c.pos == first || c.atEnd() {
		return nil, c.unexpected()
	}
	name, err := TableName(c.text[c.tokens[first].start:c.offset()])
	if err != nil {
		c.pos = first
		return nil, c.unexpected()
	}
	call := &Call{Procedure: strings.TrimLeft(name.Catalogname+"."+name.Schemaname+"."+name.Relname, ".")}
	for c.accept("("); !c.accept(")"); {
		if call.Arguments != nil && !c.accept(",") {
			return nil, c.unexpected()
		}
		argument, err := c.argument()
		if err != nil {
			return nil, err
		}
		call.Arguments = append(call.Arguments, argument)
	}
	if !c.atEnd() {
		return nil, c.unexpected()
	}
	return call, nil
}

func (c *cursor) argument() (Argument, error) {
	argument := Argument{Location: c.offset()}
	if name := c.peek(); c.pos+1 < len(c.tokens) && c.tokens[c.pos+1].is(c.text, "=>") {
		argument.Name, c.pos = strings.ToLower(strings.Trim(name.in(c.text), `"`)), c.pos+2
	}
	start := c.offset()
	for !c.atEnd() && !c.at(",") && !c.at(")") {
		c.skip()
	}
	node, err := c.embed("VALUES(", start, ")")
	if err != nil {
		return argument, err
	}
	value := node.GetSelectStmt().GetValuesLists()[0].GetList().Items[0].GetAConst().GetSval()
	if value == nil {
		return argument, sqlerr.Unsupported("an argument of CALL that is not a string constant").At(start)
	}
	argument.Value = value.Sval
	return argument, nil
}
