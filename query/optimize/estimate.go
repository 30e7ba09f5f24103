package optimize

import (
	"math"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/query/plan"
)

// Estimator guesses how many rows the nodes of a plan yield.
type Estimator struct {
	open       Opener
	rows       map[plan.Node]float64
	columns    map[*plan.Column]*columnFacts
	lookupCost float64
	passed     []plan.PassedIndex
}

// columnFacts is what is known of a column where it is produced, before any filter or join above.
type columnFacts struct {
	// rows is the size of the table or grouping that the column comes from.
	rows float64
	// load gives the statistics, which are read only for the columns that matter.
	load  func() scan.Stats
	stats *scan.Stats
	// remote says that the column is in a lake, behind the mirror that seems to have it.
	remote bool
}

// Guesses for when nothing is known.
const (
	unknownRows    = 1000
	rowsPerExpand  = 10
	recursiveDepth = 10
)

// NewEstimator returns an estimator that takes statistics from the tables that open gives.
func NewEstimator(open Opener) *Estimator {
	return &Estimator{open: open, rows: map[plan.Node]float64{}, columns: map[*plan.Column]*columnFacts{}, lookupCost: queryLookupCost}
}

// Rows returns the number of rows expected of n, at least 1.
func (e *Estimator) Rows(n plan.Node) float64 {
	rows, ok := e.rows[n]
	if !ok {
		for _, input := range plan.Inputs(n) {
			e.Rows(input)
		}
		rows = max(1, e.estimate(n))
		e.rows[n] = rows
		for _, c := range n.Columns() {
			if e.columns[c] == nil {
				e.columns[c] = &columnFacts{rows: rows, stats: &scan.Stats{}}
			}
		}
	}
	return rows
}

func (e *Estimator) estimate(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Scan:
		return e.table(n.Source, n.IDs, n.Cols)
	case *plan.Fetch:
		e.table(n.Source, n.IDs, n.Cols)
	case *plan.Values:
		return float64(len(n.Rows))
	case *plan.Data:
		return float64(n.Batch.Rows)
	case *plan.Filter:
		return e.Rows(n.Input) * e.selectivity(n.Conds...)
	case *plan.Project:
		for i, c := range n.Cols {
			if from := plan.Reads(n.Exprs[i]).List(); len(from) == 1 && e.columns[c] == nil {
				e.columns[c] = e.derived(n.Exprs[i], from[0])
			}
		}
	case *plan.Join:
		return e.join(n)
	case *plan.Aggregate:
		return e.groups(n.Keys, e.Rows(n.Input))
	case *plan.Limit:
		if count, ok := plan.ConstantCount(n.Count); ok {
			return min(float64(count), e.Rows(n.Input))
		} else if n.Count != nil {
			return min(unknownRows, e.Rows(n.Input))
		}
	case *plan.Union:
		rows := 0.0
		for _, input := range n.Inputs {
			rows += e.Rows(input)
		}
		return rows
	case *plan.Search:
		return e.Rows(n.Input) * e.hits(n)
	case *plan.Expand:
		return e.Rows(n.Input) * rowsPerExpand
	case *plan.Shared:
		rows := e.Rows(n.Query.Root)
		for i, c := range n.Cols {
			e.columns[c] = e.columns[n.Query.Output[i]]
		}
		return rows
	case *plan.Recursive:
		return e.Rows(n.Initial.Root) + recursiveDepth*e.Rows(n.Step.Root)
	case *plan.WorkTable:
		return rowsPerExpand
	}
	return e.Rows(plan.Inputs(n)[0])
}

// table records the facts of a table's columns, and returns its size.
func (e *Estimator) table(source plan.Source, ids []catalog.ColumnID, columns []*plan.Column) float64 {
	if source.Table.Kind == catalog.System || source.Via != nil {
		return unknownRows
	}
	table, err := e.open(source)
	if err != nil {
		// The executor opens the table again, and reports why it cannot.
		return unknownRows
	}
	rows := float64(table.Rows())
	for i, id := range ids {
		if e.columns[columns[i]] != nil {
			continue
		}
		e.columns[columns[i]] = &columnFacts{rows: rows, remote: plan.IsRemote(id), load: func() scan.Stats {
			if id < 0 || plan.IsRemote(id) {
				return scan.Stats{Distinct: rows}
			}
			stats := table.Stats(id)
			if key := source.Table.Key; len(key) == 1 && key[0] == id {
				stats.Distinct = rows
			}
			return stats
		}}
	}
	return rows
}

// derived returns the facts of an expression over one column. It has no more distinct values than the column.
func (e *Estimator) derived(expr plan.Expr, from *plan.Column) *columnFacts {
	facts := e.columns[from]
	if facts == nil || subject(expr) == from {
		return facts
	}
	return &columnFacts{rows: facts.rows, load: func() scan.Stats { return scan.Stats{Distinct: e.distinct(from)} }}
}

func (e *Estimator) stats(c *plan.Column) *scan.Stats {
	facts := e.columns[c]
	if facts == nil {
		return &scan.Stats{}
	}
	if facts.stats == nil {
		stats := facts.load()
		facts.stats = &stats
	}
	return facts.stats
}

// origin returns the size of the largest table or grouping that expr reads from.
func (e *Estimator) origin(expr plan.Expr) float64 {
	rows := 1.0
	for _, c := range plan.Reads(expr).List() {
		if facts := e.columns[c]; facts != nil {
			rows = max(rows, facts.rows)
		}
	}
	return rows
}

// distinct returns the number of values that expr takes over the tables that it reads.
func (e *Estimator) distinct(expr plan.Expr) float64 {
	values := 1.0
	for _, c := range plan.Reads(expr).List() {
		if known := e.stats(c).Distinct; known > 0 {
			values *= known
		} else {
			values *= e.origin(c)
		}
	}
	return min(values, e.origin(expr))
}

// groups returns how many distinct keys a sample of so many rows is expected to hold.
func (e *Estimator) groups(keys []*plan.Column, rows float64) float64 {
	values := 1.0
	for _, key := range keys {
		values = min(values*e.distinct(key), math.MaxFloat32)
	}
	return min(rows, values)
}

func (e *Estimator) join(n *plan.Join) float64 {
	keys, others := n.Keys, n.Conds
	if len(keys) == 0 {
		keys, others = plan.SplitKeys(n.Conds, columnsOf(n.Left), columnsOf(n.Right))
	}
	return e.joinRows(n.Kind, e.Rows(n.Left), e.Rows(n.Right), keys, others)
}

// joinRows assumes that the side with fewer key values draws them from the other's. A key of several columns
// has no more values than the smaller of its two tables has rows.
func (e *Estimator) joinRows(kind plan.JoinKind, left, right float64, keys []plan.JoinKey, others []plan.Expr) float64 {
	values, widest, leftOrigin, rightOrigin := 1.0, 1.0, 1.0, 1.0
	for _, key := range keys {
		d := max(e.distinct(key.Left), e.distinct(key.Right))
		values, widest = values*d, max(widest, d)
		leftOrigin, rightOrigin = max(leftOrigin, e.origin(key.Left)), max(rightOrigin, e.origin(key.Right))
	}
	values = max(widest, min(values, leftOrigin, rightOrigin))
	pairs := left * right / values * e.selectivity(others...)
	const leastUnmatched = 0.1
	switch kind {
	case plan.InnerJoin:
		return pairs
	case plan.LeftJoin:
		return max(pairs, left)
	case plan.RightJoin:
		return max(pairs, right)
	case plan.FullJoin:
		return max(pairs, left, right)
	case plan.SemiJoin:
		return min(pairs, left)
	case plan.RightSemiJoin:
		return min(pairs, right)
	case plan.AntiJoin:
		return max(left-pairs, left*leastUnmatched)
	case plan.RightAntiJoin:
		return max(right-pairs, right*leastUnmatched)
	default:
		return left
	}
}
