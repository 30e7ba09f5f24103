// Package plan is the one language in which queries and refreshes are expressed. The binder writes it, the
// optimiser rewrites it, and the executor runs it.
//
// The language is small. DISTINCT is an Aggregate with no functions; INTERSECT, EXCEPT and grouping sets
// are Unions and Aggregates; DISTINCT ON is a Window and a Filter.
//
// A plan is a tree in which each Column is produced by one node, and a node reads the columns of its
// inputs. Nodes are immutable: a rewrite makes new ones. Rows have no order except above a Sort, where
// Project, Filter, Expand, Lookup, Fetch and Limit keep it.
package plan

import (
	"slices"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

// Node is a relational operator.
type Node interface {
	// Columns lists what the node yields. The caller must not change the list.
	Columns() []*Column
}

// Query is a plan and the columns wanted of it, which may repeat.
type Query struct {
	Root   Node
	Output []*Column
	// Passed is what the optimiser has to say of the indexes that it did not use.
	Passed []PassedIndex
}

// PassedIndex is an index that a plan might have used, and why it does not.
type PassedIndex struct{ Name, Reason string }

// State says which rows of a table are read.
type State uint8

// The states. Current is Previous without Removed and with Added.
const (
	Current State = iota
	Previous
	Added
	Removed
	// AtProcessing is Current for a query. A dynamic table reads it when a row is joined to it, and does not
	// follow its changes: FOR SYSTEM_TIME AS OF PROCTIME().
	AtProcessing
)

// Source names the rows of a table.
type Source struct {
	Table *catalog.Table
	State State
	// Since is the dynamic table whose last refresh is Previous. It is 0 for Current.
	Since catalog.ID
	// Via, in a Fetch from a lake table, is the mirror that the positions belong to. The rows are those of the
	// snapshot that it was last refreshed to.
	Via *catalog.Table
}

func (s Source) source() Source { return s }

// SourceOf returns the table that a node reads by itself, if there is one.
func SourceOf(n Node) (s Source, reads bool) {
	if reader, ok := n.(interface{ source() Source }); ok {
		return reader.source(), true
	}
	return s, false
}

// firstRemote is above the ID of any column that a table has.
const firstRemote catalog.ColumnID = 1 << 24

// RemoteID returns the ID under which a mirror stands in, while a query is optimised, for a column that only its
// source has. Such a column can be fetched, but not scanned.
func RemoteID(id catalog.ColumnID) catalog.ColumnID { return firstRemote + id }

// IsRemote reports whether an ID is a result of RemoteID.
func IsRemote(id catalog.ColumnID) bool { return id > firstRemote }

// SourceID undoes RemoteID.
func SourceID(id catalog.ColumnID) catalog.ColumnID { return id - firstRemote }

// Scan reads the columns IDs of a table as Cols.
type Scan struct {
	Source
	Alias string
	IDs   []catalog.ColumnID
	Cols  []*Column
	// Access is nil until the optimiser's last pass, and for a table with no index to speak of.
	Access *Access
}

// Values yields rows of expressions. One row with no columns is a query with no FROM.
type Values struct {
	Cols []*Column
	Rows [][]Expr
}

// Data yields a batch that is already computed.
type Data struct {
	Cols  []*Column
	Batch *column.Batch
}

// Filter keeps the rows for which all of Conds are true. The conditions that cannot fail may be tried in
// any order; one that can fail sees only rows that passed those listed before it.
type Filter struct {
	Input Node
	Conds []Expr
}

// Project yields Exprs[i] as Cols[i], and nothing else. A column passes through by being its own
// expression.
type Project struct {
	Input Node
	Cols  []*Column
	Exprs []Expr
}

// JoinKind says what a join yields.
type JoinKind uint8

// The kinds of join.
const (
	InnerJoin     JoinKind = iota // matching pairs
	LeftJoin                      // pairs, and unmatched left rows with NULLs
	RightJoin                     // pairs, and unmatched right rows with NULLs
	FullJoin                      // pairs, and unmatched rows of both sides
	SemiJoin                      // left rows that have a match
	AntiJoin                      // left rows that have none
	RightSemiJoin                 // right rows that have a match
	RightAntiJoin                 // right rows that have none
	SingleJoin                    // LeftJoin, but a second match is error 21000
	MarkJoin                      // each left row once, with Mark
)

// Join matches the pairs of rows for which all of Keys and Conds hold. The executor builds its table from
// Right and probes it with Left; with no Keys every pair is tried.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	// Keys is filled by the optimiser; the binder puts the whole condition in Conds.
	Keys  []JoinKey
	Conds []Expr
	// Mark, in a MarkJoin, is the three-valued OR of Test over a row's matches: false if there are none.
	// A nil Test is true. If Test is a Call of = whose first argument reads only Left and whose second
	// reads only Right, as for IN and NOT IN, the executor hashes on it.
	Mark *Column
	Test Expr
	// Lateral says that Right reads columns of Left. The optimiser removes that.
	Lateral bool
}

// JoinKey equates an expression over the left input with one of the same kind over the right.
type JoinKey struct {
	Left, Right Expr
	NullsEqual  bool
}

// Aggregate yields Keys and the result of each function, for each distinct value of Keys. With no keys it
// yields exactly one row.
type Aggregate struct {
	Input Node
	Keys  []*Column
	Funcs []AggregateCall
}

// AggregateCall is one aggregate function over columns of the input.
type AggregateCall struct {
	Result   *Column
	Func     *aggregate.Function
	Args     []*Column
	Distinct bool
	// Filter is a boolean column, or nil.
	Filter *Column
	// Order is the call's ORDER BY or WITHIN GROUP.
	Order []SortKey
}

// SortKey is one column of an ordering.
type SortKey struct {
	Column *Column
	column.Order
}

// Sort orders its input.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// Limit skips Offset rows and yields the next Count. Both are bigints that read no columns; nil or NULL
// means none. With Ties, it goes on through rows that equal the last on those keys of the Sort below.
type Limit struct {
	Input         Node
	Count, Offset Expr
	Ties          []SortKey
}

// Union yields the rows of all its inputs: the columns From[i] of Inputs[i], as Cols.
type Union struct {
	Inputs []Node
	From   [][]*Column
	Cols   []*Column
}

// Expand yields each input row once for every row that its set-returning functions give, with their
// results added. Several functions run side by side, and those that end first give NULLs.
type Expand struct {
	Input Node
	Funcs []ExpandCall
	// Ordinal, if not nil, counts the rows of each input row from 1, as a bigint.
	Ordinal *Column
}

// ExpandCall is one set-returning function over columns of the input.
type ExpandCall struct {
	Results []*Column
	Func    *function.Function
	Args    []*Column
}

// Lookup yields each input row once for every row of a table that an index finds for Keys, with that
// row's Position added. With Outer, a row with no match is kept, with a NULL position.
type Lookup struct {
	Input Node
	Source
	Index []catalog.ColumnID
	// Keys have the kinds of the index's leading columns. A NULL finds nothing unless NullsEqual.
	Keys       []*Column
	NullsEqual bool
	Pick       scan.Pick
	Ranks      int
	Outer      bool
	Position   *Column
}

// Fetch adds the columns IDs, as Cols, of the table's row at Position. A NULL position gives NULLs.
type Fetch struct {
	Input Node
	Source
	Position *Column
	IDs      []catalog.ColumnID
	Cols     []*Column
}

// Shared reads the output of a query as Cols. The query runs at most once in a statement, however many
// Shared nodes have its address. It reads no columns from outside itself.
type Shared struct {
	Name  string
	Query *Query
	Cols  []*Column
}

// Recursive yields the rows of Initial, and then those of Step, run again and again with WorkTable
// holding the rows of the round before, until a round has none. With Distinct, rows seen before are dropped.
type Recursive struct {
	Work          *Work
	Initial, Step Query
	Distinct      bool
	Cols          []*Column
}

// Work ties a WorkTable to its Recursive, by address.
type Work struct{ Name string }

// WorkTable reads the last round of the enclosing Recursive. It is never inside a Shared query.
type WorkTable struct {
	Work *Work
	Cols []*Column
}

// Columns returns Cols.
func (n *Scan) Columns() []*Column { return n.Cols }

// Columns returns Cols.
func (n *Values) Columns() []*Column { return n.Cols }

// Columns returns Cols.
func (n *Data) Columns() []*Column { return n.Cols }

// Columns returns those of the input.
func (n *Filter) Columns() []*Column { return n.Input.Columns() }

// Columns returns Cols.
func (n *Project) Columns() []*Column { return n.Cols }

// Columns returns those of the sides that the kind yields, left first.
func (n *Join) Columns() []*Column {
	switch n.Kind {
	case SemiJoin, AntiJoin:
		return n.Left.Columns()
	case RightSemiJoin, RightAntiJoin:
		return n.Right.Columns()
	case MarkJoin:
		return extend(n.Left, n.Mark)
	default:
		return extend(n.Left, n.Right.Columns()...)
	}
}

// Columns returns the keys and then the results.
func (n *Aggregate) Columns() []*Column {
	columns := slices.Clip(n.Keys)
	for _, f := range n.Funcs {
		columns = append(columns, f.Result)
	}
	return columns
}

// Columns returns those of the input.
func (n *Sort) Columns() []*Column { return n.Input.Columns() }

// Columns returns those of the input.
func (n *Limit) Columns() []*Column { return n.Input.Columns() }

// Columns returns Cols.
func (n *Union) Columns() []*Column { return n.Cols }

// Columns returns those of the input, the results, and the ordinal.
func (n *Expand) Columns() []*Column {
	columns := extend(n.Input)
	for _, f := range n.Funcs {
		columns = append(columns, f.Results...)
	}
	if n.Ordinal != nil {
		columns = append(columns, n.Ordinal)
	}
	return columns
}

// Columns returns those of the input and the position.
func (n *Lookup) Columns() []*Column { return extend(n.Input, n.Position) }

// Columns returns those of the input and Cols.
func (n *Fetch) Columns() []*Column { return extend(n.Input, n.Cols...) }

// Columns returns Cols.
func (n *Shared) Columns() []*Column { return n.Cols }

// Columns returns Cols.
func (n *Recursive) Columns() []*Column { return n.Cols }

// Columns returns Cols.
func (n *WorkTable) Columns() []*Column { return n.Cols }

func extend(input Node, columns ...*Column) []*Column { return slices.Concat(input.Columns(), columns) }
