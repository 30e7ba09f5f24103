package parse

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// parseBulkInsert parses INSERT ... VALUES whose later rows hold only literals and parameters. It builds
// those rows itself, many times faster than the parser would, and gives the parser the rest. For any other
// statement it returns nil.
func parseBulkInsert(text string, tokens []token) (*pg.Node, error) {
	c := &cursor{text: text, tokens: tokens}
	if !c.accept("insert") {
		return nil, nil
	}
	for !c.accept("values") {
		if c.atEnd() || c.at("select") || c.at("with") {
			return nil, nil
		}
		c.skip()
	}
	c.skip()
	first := c.pos
	var rows []*pg.Node
	for row := c.literalRow(); row != nil; row = c.literalRow() {
		rows = append(rows, row)
	}
	if len(rows) == 0 || c.at(",") {
		return nil, nil
	}
	rest := text[:tokens[first].start]
	if !c.atEnd() {
		rest += strings.Repeat(" ", int(c.offset())-len(rest)) + text[c.offset():]
	}
	if err := guard(rest, slices.Concat(tokens[:first], tokens[c.pos:])); err != nil {
		return nil, err
	}
	node, err := parseGuarded(rest)
	values := node.GetInsertStmt().GetSelectStmt().GetSelectStmt()
	if err != nil || len(values.GetValuesLists()) != 1 {
		return nil, nil
	}
	values.ValuesLists = append(values.ValuesLists, rows...)
	return node, nil
}

// literalRow reads a comma and a row of literals, or reads nothing and returns nil.
func (c *cursor) literalRow() *pg.Node {
	start := c.pos
	if c.accept(",", "(") {
		var items []*pg.Node
		for item := c.literal(); item != nil; item = c.literal() {
			if items = append(items, item); c.accept(")") {
				return pg.MakeListNode(items)
			}
			if !c.accept(",") {
				break
			}
		}
	}
	c.pos = start
	return nil
}

func (c *cursor) literal() *pg.Node {
	location, sign := c.offset(), ""
	if c.accept("-") {
		sign = "-"
	}
	t := c.peek()
	c.pos++
	constant := &pg.A_Const{Location: location}
	switch spelling := t.in(c.text); {
	case t.kind == numberToken:
		if value, class := literalValue(c.text, t); class == integerClass {
			n, _ := strconv.Atoi(sign + value)
			constant.Val = &pg.A_Const_Ival{Ival: &pg.Integer{Ival: int32(n)}}
		} else {
			constant.Val = &pg.A_Const_Fval{Fval: &pg.Float{Fval: sign + value}}
		}
	case sign != "":
		return nil
	case t.kind == stringToken:
		value, _ := literalValue(c.text, t)
		constant.Val = &pg.A_Const_Sval{Sval: &pg.String{Sval: value}}
	case t.is(c.text, "null"):
		constant.Isnull = true
	case t.is(c.text, "true"), t.is(c.text, "false"):
		constant.Val = &pg.A_Const_Boolval{Boolval: &pg.Boolean{Boolval: t.is(c.text, "true")}}
	default:
		digits, isParameter := strings.CutPrefix(spelling, "$")
		if n, err := strconv.ParseInt(digits, 10, 32); isParameter && err == nil {
			return pg.MakeParamRefNode(int32(n), location)
		}
		return nil
	}
	return &pg.Node{Node: &pg.Node_AConst{AConst: constant}}
}
