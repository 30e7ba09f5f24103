package parse

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tarndb/tarn/internal/sqlerr"
)

// FOR SYSTEM_TIME AS OF PROCTIME() may follow a table's name or alias. PostgreSQL's grammar lacks it, so it is
// blanked out of the text, and the table's name is marked in the tree by a persistence that no table has.
const processingTime = "proctime"

// AtProcessingTime reports whether a name was followed by FOR SYSTEM_TIME AS OF PROCTIME().
func AtProcessingTime(name *pg.RangeVar) bool { return name.Relpersistence == processingTime }

// timeClause is where one such clause stood: it belongs to the last table name from start to end.
type timeClause struct{ start, end int32 }

// removeTimeClauses takes the clauses out of the text and the tokens, and rewinds.
func (c *cursor) removeTimeClauses() (clauses []timeClause, err error) {
	var text []byte
	kept, start := c.tokens[:0], int32(0)
	for c.pos = 0; !c.atEnd(); {
		t := c.peek()
		if !c.accept("for", "system_time", "as", "of") {
			if t.kind != wordToken && t.kind != quotedToken && !c.at(".") {
				start = t.end
			}
			kept = append(kept, t)
			c.pos++
			continue
		}
		if !c.accept("proctime", "(", ")") {
			return nil, sqlerr.Unsupported("FOR SYSTEM_TIME AS OF anything but PROCTIME()").At(c.offset())
		}
		if text == nil {
			text = []byte(c.text)
		}
		for i := t.start; i < c.tokens[c.pos-1].end; i++ {
			text[i] = ' '
		}
		clauses, start = append(clauses, timeClause{start, t.start}), t.start
	}
	if c.tokens, c.pos = kept, 0; text != nil {
		c.text = string(text)
	}
	return clauses, nil
}

func markTimeClauses(tree proto.Message, clauses []timeClause) error {
	var names []*pg.RangeVar
	walk(tree.ProtoReflect(), 0, func(message protoreflect.Message, _ int) {
		if node, ok := message.Interface().(*pg.Node); ok && node.GetRangeVar() != nil {
			names = append(names, node.GetRangeVar())
		}
	})
	slices.SortFunc(names, func(a, b *pg.RangeVar) int { return int(a.Location - b.Location) })
	for _, clause := range clauses {
		after, _ := slices.BinarySearchFunc(names, clause.end, func(name *pg.RangeVar, end int32) int { return int(name.Location - end) })
		if after == 0 || names[after-1].Location < clause.start {
			return sqlerr.New(sqlerr.SyntaxError, "FOR SYSTEM_TIME must follow the name of a table in FROM").At(clause.end)
		}
		names[after-1].Relpersistence = processingTime
	}
	return nil
}
