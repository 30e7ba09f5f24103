package parse

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// hideJSONFormat serves COPY ... FROM STDIN (FORMAT json), whose two words the grammar takes for a clause of SQL/JSON. It
// puts another name in the text, and returns a function that mends the tree.
func (c *cursor) hideJSONFormat() (restore func(*pg.Node)) {
	ahead := *c
	if ahead.accept("copy") {
		for !ahead.atEnd() && !ahead.accept("from", "stdin") {
			ahead.skip()
		}
		ahead.accept("with")
	}
	if ahead.pos > c.pos && ahead.accept("(") {
		for ; !ahead.atEnd() && !ahead.at(")"); ahead.skip() {
			if ahead.at("format", "json") {
				option, name := ahead.offset(), ahead.tokens[ahead.pos+1]
				c.text = c.text[:name.start] + "_" + c.text[name.start+1:]
				return func(node *pg.Node) { setOption(node.GetCopyStmt().GetOptions(), option, "json") }
			}
		}
	}
	return func(*pg.Node) {}
}

func setOption(options []*pg.Node, location int32, value string) {
	if i := slices.IndexFunc(options, func(n *pg.Node) bool { return n.GetDefElem().GetLocation() == location }); i >= 0 {
		options[i].GetDefElem().Arg = pg.MakeStrNode(value)
	}
}
