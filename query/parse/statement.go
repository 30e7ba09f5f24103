package parse

import pg "github.com/pganalyze/pg_query_go/v6"

// Statement is one statement of a text. Either Node or Extension is set.
type Statement struct {
	// Text runs from the first token to the last, without the semicolon. Locations in the trees, and so
	// the offsets of errors from binding them, count from its start.
	Text string
	// Offset is the 0-based byte offset of Text in what was parsed.
	Offset int
	// Node is a statement of PostgreSQL's grammar.
	Node *pg.Node
	// Dynamic says that Node is an ALTER TABLE or DROP TABLE that was written with DYNAMIC.
	Dynamic bool
	// Extension is one of tarn's own statements.
	Extension Extension
}

// Extension is a *CreateDynamicTable, a *RedefineDynamicTable, an *ExternalDatabase, a *Call, a *Subscribe,
// a *Refresh or an *ExplainRefresh.
type Extension interface{ extension() }

// CreateDynamicTable is CREATE DYNAMIC TABLE, with AS or with MIRRORS.
type CreateDynamicTable struct {
	Name        *pg.RangeVar
	IfNotExists bool
	// Columns renames the first columns of the query.
	Columns     []string
	Constraints []*pg.Constraint
	// PartitionKey is the column of LOGICAL PARTITION BY LIST, or empty.
	PartitionKey string
	// Options is the WITH list: DefElem nodes, as in CREATE TABLE.
	Options []*pg.Node
	// Tablespace is the name in the TABLESPACE clause, or empty.
	Tablespace string
	// Query defines the table. For a mirror it is the equivalent SELECT.
	Query *pg.SelectStmt
	// SQL is the text of Query.
	SQL string
	// Mirrors is the source of a mirror, or nil.
	Mirrors *pg.RangeVar
}

// RedefineDynamicTable is ALTER DYNAMIC TABLE ... AS.
type RedefineDynamicTable struct {
	Name     *pg.RangeVar
	IfExists bool
	Query    *pg.SelectStmt
	// SQL is the text of Query.
	SQL string
}

// Refresh is REFRESH [OVERWRITE] [DYNAMIC] TABLE.
type Refresh struct {
	Name               *pg.RangeVar
	Overwrite, Dynamic bool
	// Partitions is nil without a PARTITION clause.
	Partitions *Partitions
	// Options is the WITH list: DefElem nodes.
	Options []*pg.Node
}

// Partitions is PARTITION (column = value) or PARTITION (column BETWEEN first AND last).
type Partitions struct{ Column, First, Last string }

// ExplainRefresh is EXPLAIN [ANALYZE] [VERBOSE] REFRESH, or EXPLAIN (options) REFRESH.
type ExplainRefresh struct {
	Refresh Refresh
	// Options are as in PostgreSQL's EXPLAIN.
	Options []*pg.Node
}

func (*RedefineDynamicTable) extension() {}
func (*CreateDynamicTable) extension()   {}
func (*Refresh) extension()              {}
func (*ExplainRefresh) extension()       {}
