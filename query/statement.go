package query

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/parse"
)

// statement is a parsed statement, which sessions share, and its latest plan.
type statement struct {
	parse.Statement
	// declared has the types given for the parameters. It is nil where there can be none.
	declared []types.Type
	// literals, if not nil, are this text's, and the plan also serves other texts of the same shape.
	literals []parse.Literal
	plan     atomic.Pointer[compiled]
}

// planned returns the query or write that the statement is or holds, or nil.
func (st *statement) planned() *pg.Node {
	switch n := st.Node.GetNode().(type) {
	case *pg.Node_SelectStmt, *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt:
		return st.Node
	case *pg.Node_ExplainStmt:
		return n.ExplainStmt.Query
	case *pg.Node_DeclareCursorStmt:
		return n.DeclareCursorStmt.Query
	case *pg.Node_CreateTableAsStmt:
		return n.CreateTableAsStmt.Query
	case *pg.Node_CopyStmt:
		return n.CopyStmt.Query
	}
	return nil
}

// isPlanned reports whether the statement is itself a query or a write.
func (st *statement) isPlanned() bool { return st.Node != nil && st.planned() == st.Node }

// inner returns a statement for a part of this one.
func (st *statement) inner(node *pg.Node, declared []types.Type) *statement {
	return &statement{Statement: parse.Statement{Text: st.Text, Offset: st.Offset, Node: node}, declared: declared}
}

// The first byte of a key in the cache says what follows the settings in it.
const (
	keyOfShape    = 's' // the shape of a simple query
	keyOfSimple   = 'q' // the text of a simple query
	keyOfPrepared = 'p' // parameter types and a text
)

func (s *Session) startKey(kind byte) []byte {
	return append(append(append(append(s.key[:0], kind), s.Settings().PlanKey...), s.temporary.planKey...), 0)
}

// lookUpSimple returns the statements of a simple query. If it also returns literals, the one statement may
// have been parsed from another text of the same shape.
func (s *Session) lookUpSimple(sql string) ([]*statement, []parse.Literal, error) {
	var shaped bool
	if s.key, s.literals, shaped = parse.Shape(sql, s.startKey(keyOfShape), s.literals[:0]); !shaped || len(s.literals) == 0 {
		s.key = s.startKey(keyOfSimple)
		statements, err := s.lookUp(sql, nil)
		return statements, nil, err
	}
	if statements := s.engine.cache.get(s.key); statements != nil {
		return statements, s.literals, nil
	}
	statements, err := s.parseShaped(sql)
	return statements, s.literals, err
}

// parseShaped parses the text whose shape and literals the session holds, and caches it for that shape.
func (s *Session) parseShaped(sql string) ([]*statement, error) {
	statements, err := parseStatements(sql, nil)
	if err != nil {
		return nil, err
	}
	st := statements[0]
	st.literals = slices.Clone(s.literals)
	for i := range st.literals {
		st.literals[i].Offset -= st.Offset
	}
	s.engine.cache.put(s.key, statements, len(sql))
	return statements, nil
}

func (s *Session) lookUpPrepared(sql string, declared []types.Type) ([]*statement, error) {
	s.key = binary.AppendUvarint(s.startKey(keyOfPrepared), uint64(len(declared)))
	for _, t := range declared {
		s.key = binary.BigEndian.AppendUint32(s.key, t.OID())
	}
	return s.lookUp(sql, append([]types.Type{}, declared...))
}

// lookUp finds or parses a text, under the key that the session has begun.
func (s *Session) lookUp(sql string, declared []types.Type) ([]*statement, error) {
	if len(sql) > maxCachedText {
		return parseStatements(sql, declared)
	}
	s.key = append(s.key, sql...)
	if statements := s.engine.cache.get(s.key); statements != nil {
		return statements, nil
	}
	statements, err := parseStatements(sql, declared)
	if err == nil {
		s.engine.cache.put(s.key, statements, len(sql))
	}
	return statements, err
}

func parseStatements(sql string, declared []types.Type) ([]*statement, error) {
	parsed, err := parse.Parse(sql)
	statements := make([]*statement, len(parsed))
	for i, p := range parsed {
		statements[i] = &statement{Statement: p, declared: declared}
		if query := p.Node.GetSelectStmt(); query.GetIntoClause() != nil {
			// SELECT ... INTO is another spelling of CREATE TABLE ... AS.
			create := &pg.CreateTableAsStmt{Query: p.Node, Into: query.IntoClause, Objtype: pg.ObjectType_OBJECT_TABLE}
			statements[i].Node, query.IntoClause = &pg.Node{Node: &pg.Node_CreateTableAsStmt{CreateTableAsStmt: create}}, nil
		}
	}
	return statements, err
}

// commandName returns the words that a statement is known by, such as CREATE FUNCTION.
func (st *statement) commandName() string {
	words := strings.Fields(strings.ToUpper(st.Text[:min(len(st.Text), 80)]))
	length := 1
	for length < len(words) && slices.Contains(leadingWords, words[length-1]) {
		length++
	}
	return strings.Join(words[:length], " ")
}

// leadingWords are those that do not end the name of a command.
var leadingWords = strings.Fields("ALTER COMMENT CREATE DROP DYNAMIC EXTERNAL FOREIGN MATERIALIZED ON OR OVERWRITE REFRESH REPLACE SET TEMP TEMPORARY UNIQUE UNLOGGED")

const (
	maxCachedText = 64 << 10
	// generationWeight is half of the cache's bound.
	generationWeight = 16 << 20
)

// statementCache keeps the statements in recent use. When the young generation is full it replaces the old
// one, and a statement that is found in the old one becomes young again.
type statementCache struct {
	mutex      sync.Mutex
	young, old map[string]cacheEntry
	weight     int
}

type cacheEntry struct {
	statements []*statement
	weight     int
}

func (c *statementCache) get(key []byte) []*statement {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	entry, found := c.young[string(key)]
	if !found {
		if entry, found = c.old[string(key)]; found {
			c.putLocked(key, entry)
		}
	}
	return entry.statements
}

func (c *statementCache) put(key []byte, statements []*statement, textSize int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.putLocked(key, cacheEntry{statements, len(statements)*statementWeight + textSize*textWeight + len(key)})
}

// grow adds weight for a plan that is heavier than its text foretold.
func (c *statementCache) grow(weight int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.weight += weight
}

func (c *statementCache) putLocked(key []byte, entry cacheEntry) {
	c.weight += entry.weight - c.young[string(key)].weight
	if c.young == nil || c.weight > generationWeight {
		c.old, c.young, c.weight = c.young, map[string]cacheEntry{}, entry.weight
	}
	c.young[string(key)] = entry
}
