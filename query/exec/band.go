package exec

// A join with no equality may still compare an expression of the left row with one of the right. The right rows are then sorted
// by the first such expression. For each comparison, the greatest value up to each row, or the least from each row on, ascends
// too. So a search finds, for a left row, a band of right rows outside which none can match. The conditions still judge each pair.

import (
	"slices"
	"sort"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/order"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/eval"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// leastBandedRows is the number of right rows from which sorting them pays.
const leastBandedRows = 64

// bandEdge is a comparison that bounds the band on one side.
type bandEdge struct {
	left, right plan.Expr
	// starts says that a match's right value is at least the left one. Otherwise it is at most that.
	starts bool
	// envelope has the greatest right value up to each row, or the least from each row on. It is NULL where there is none.
	envelope *column.Vector
}

func (j *hashJoin) bandEdges() (edges []bandEdge) {
	left, right := plan.SetOf(j.left.columns...), plan.SetOf(j.right.columns...)
	for _, cond := range j.node.Conds {
		call, ok := cond.(*plan.Call)
		if !ok || !slices.Contains([]string{"<", "<=", ">", ">="}, call.Func.Name) || plan.Volatility(call) == function.Volatile ||
			call.Args[0].Type().Base() != call.Args[1].Type().Base() {
			continue
		}
		edge := bandEdge{left: call.Args[0], right: call.Args[1], starts: call.Func.Name[0] == '<'}
		if !right.Covers(edge.right) || !left.Covers(edge.left) {
			edge = bandEdge{left: edge.right, right: edge.left, starts: !edge.starts}
		}
		if left.Covers(edge.left) && right.Covers(edge.right) && plan.Reads(edge.right).Len() > 0 {
			edges = append(edges, edge)
		}
	}
	return edges
}

// sortForBands sorts the rows and sets the edges, if the join has any. An expression that fails is left to fail in its condition,
// which another may guard.
func (t *joinTable) sortForBands() error {
	if len(t.right.keys) > 0 || t.rows.Rows < leastBandedRows {
		return nil
	}
	var sorted []uint32
	for _, edge := range t.bandEdges() {
		values, ok := t.rightValues(edge.right)
		if !ok {
			continue
		}
		if sorted == nil {
			var err error
			if sorted, err = new(order.Sorter).Sort(t.ctx, column.BatchOf(values), []order.Key{{}}); err != nil {
				return err
			}
		}
		edge.envelope = envelopeOf(values, sorted, edge.starts)
		t.edges = append(t.edges, edge)
	}
	if sorted != nil {
		rows := column.NewBatch(t.rows.Types())
		rows.AppendRows(t.rows, sorted)
		t.rows = rows
	}
	return nil
}

func (t *joinTable) rightValues(e plan.Expr) (_ *column.Vector, ok bool) {
	program, err := eval.Compile([]plan.Expr{e}, t.right.columns, t.Functions, t.Params)
	values := column.New(e.Type())
	for lo := 0; lo < t.rows.Rows && err == nil; lo += column.BatchRows {
		var b *column.Batch
		if b, err = program.Eval(t.rows.Slice(lo, min(lo+column.BatchRows, t.rows.Rows))); err == nil {
			values.AppendVector(b.Columns[0])
		}
	}
	return values, err == nil
}

func envelopeOf(values *column.Vector, sorted []uint32, greatest bool) *column.Vector {
	rows, sign := slices.Clone(sorted), 1
	if !greatest {
		slices.Reverse(rows)
		sign = -1
	}
	for i := 1; i < len(rows); i++ {
		row, best := int(rows[i]), int(rows[i-1])
		if values.IsNull(row) || !values.IsNull(best) && sign*column.Compare(values, row, values, best) < 0 {
			rows[i] = rows[i-1]
		}
	}
	if !greatest {
		slices.Reverse(rows)
	}
	envelope := column.New(values.Type)
	envelope.AppendRows(values, rows)
	return envelope
}

// bands has, for each left row of a batch, its first right row and the one after its last.
type bands struct {
	programs     []*eval.Program
	starts, ends []uint32
}

func (p *prober) findBands() (err error) {
	b := &p.bands
	b.starts, b.ends = selection.Sized(b.starts, p.batch.Rows), selection.Sized(b.ends, p.batch.Rows)
	for row := range b.starts {
		b.starts[row], b.ends[row] = 0, uint32(p.count)
	}
	for i, edge := range p.edges {
		if i == len(b.programs) {
			program, err := eval.Compile([]plan.Expr{edge.left}, p.left.columns, p.Functions, p.Params)
			if err != nil {
				return err
			}
			b.programs = append(b.programs, program)
		}
		if values, err := b.programs[i].Eval(p.batch); err == nil {
			b.narrow(edge, values.Columns[0])
		}
	}
	return nil
}

func (b *bands) narrow(edge bandEdge, values *column.Vector) {
	envelope := edge.envelope
	compare := func(right, left int) int { return column.Compare(envelope, right, values, left) }
	if values.Type.Layout() == types.LayoutInt64 {
		rights, lefts := column.Values[int64](envelope), column.Values[int64](values)
		compare = func(right, left int) int {
			return branchless.Bit(rights[right] > lefts[left]) - branchless.Bit(rights[right] < lefts[left])
		}
	}
	for row := range b.starts {
		start, size := int(b.starts[row]), int(b.ends[row]-b.starts[row])
		switch {
		case values.IsNull(row):
			b.ends[row] = b.starts[row]
		case edge.starts:
			b.starts[row] += uint32(sort.Search(size, func(i int) bool { return !envelope.IsNull(start+i) && compare(start+i, row) >= 0 }))
		default:
			b.ends[row] = uint32(start + sort.Search(size, func(i int) bool { return envelope.IsNull(start+i) || compare(start+i, row) > 0 }))
		}
	}
}

// chains returns those of the listed left rows that may have a match, each with the first right row to try.
func (p *prober) chains(s *search, rows []uint32) (chains pairs) {
	chains.left, chains.right = p.finder.Find(s.index, p.leftKeys[:s.keys], rows)
	if p.edges == nil {
		return chains
	}
	kept := 0
	for _, left := range chains.left {
		chains.left[kept], chains.right[kept] = left, p.bands.starts[left]
		kept += branchless.Bit(p.bands.starts[left] < p.bands.ends[left])
	}
	return chains.first(kept)
}

// stop returns the right row at which a left row's chain is cut short, if it gets there.
func (p *prober) stop(left uint32) uint32 {
	if p.edges == nil {
		return hashtable.End
	}
	return p.bands.ends[left]
}
