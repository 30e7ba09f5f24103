package plan

import (
	"github.com/tarndb/tarn/internal/catalog"
)

// NumberedRows is the name of a shared query that is a table's rows, each with a number that only tells it from the others.
// It is too long to be the name of a WITH query.
const NumberedRows = "the rows of a hybrid search, numbered so that its routes can be fused"

// Search yields each input row once for each of the table's rows that may be among the Count best for it, with that
// row's Position added. It stands for a scan under a top-K sort, which it leaves in place: it promises no order, and
// may yield more rows than Count.
type Search struct {
	Input Node
	Source
	// Index is a vector or full-text index. A column of text that has none is given one with no name.
	Index *catalog.Index
	// Key is what the rows are ranked by. It is only for EXPLAIN.
	Key *Call
	// Args read the input. For text they are the arguments of text_search after the column. For vectors they are the
	// query, and then perhaps integers: the Width, Probes and Refine of scan.Neighbours, where 0 leaves the setting.
	Args []Expr
	// Space is nil for text.
	Space *VectorSpace
	// Count is a bigint that reads no columns. If it is NULL, or nil as for all the rows that match a text, there is no bound.
	Count Expr
	// Ties asks also for the rows that are as good as the last.
	Ties bool
	// Pad is a boolean that reads no columns. It says whether rows that the index does not rank are of use if there are
	// too few others: texts that do not match, NULL vectors, and zero vectors under the cosine.
	Pad    Expr
	Filter SearchFilter
	// Position is the row's. Score, which is nil for vectors, is its BM25 score.
	Position, Score *Column
}

// VectorSpace says which vectors an index can be asked for.
type VectorSpace struct {
	Dimensions int
	// Cosine says that the index does not rank zero vectors.
	Cosine bool
	// ZeroIsOrthogonal says that a zero vector ranks as one at a right angle to the query does, and not last.
	ZeroIsOrthogonal bool
	// Unranked asks also for every row that the index does not rank, as those may come first.
	Unranked bool
}

// SearchFilter says which rows of its table a Search considers.
type SearchFilter struct {
	// Among yields the positions of the only rows that are considered, for conditions that need a join. Its Root may be nil.
	Among Query
	// Conds must hold as well. They read the table's columns IDs as Cols, and are expected to pass a share Selectivity.
	Conds       []Expr
	IDs         []catalog.ColumnID
	Cols        []*Column
	Selectivity float64
	// Passing yields the positions of all the rows for which Conds hold.
	Passing Query
	// Bound lists the columns of the input that Conds and Passing read, as the parameters from FirstParam on.
	Bound      []*Column
	FirstParam int
}

// Columns returns those of the input, the position and the score.
func (n *Search) Columns() []*Column {
	if n.Score == nil {
		return extend(n.Input, n.Position)
	}
	return extend(n.Input, n.Position, n.Score)
}

func (m Mapper) search(n *Search) *Search {
	c := *n
	f := &c.Filter
	c.Input, f.Among, f.Passing = m.input(n.Input), m.query(f.Among), m.query(f.Passing)
	f.Bound, f.Cols = m.reads(f.Bound), m.defines(f.Cols)
	f.Conds, c.Args, c.Count, c.Pad = m.exprs(f.Conds), m.exprs(n.Args), m.expr(n.Count), m.expr(n.Pad)
	c.Position, c.Score = m.define(n.Position), m.define(n.Score)
	return &c
}
