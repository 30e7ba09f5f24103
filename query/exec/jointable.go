package exec

import (
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/plan"
)

// The short strings of a small table become a dictionary, which is cheaper to copy and to group by.
const (
	mostEncodedRows = 1024
	widestEncoded   = 128
)

// joinTable is right rows in memory, ready to be probed.
type joinTable struct {
	*hashJoin
	// rows has one row more than count, all NULL, if the join pads left rows.
	rows  *column.Batch
	count int
	keys  []*column.Vector
	width int
	edges []bandEdge
	// matches finds the matches of a left row. In a MarkJoin they make the mark true, and it is NULL if
	// unknown finds any for the row, or if unknownLeft does for a row whose side of the Test is NULL.
	matches, unknown, unknownLeft search
	matched                       []atomic.Uint32 // a bit for each right row, if the join needs to know
}

// search describes the right rows that go with a left row.
type search struct {
	index *hashtable.Index // nil if there are none
	keys  int              // how many of the join's keys it has
	conds []plan.Expr
}

func (j *hashJoin) newTable(build spill.Chunks) (_ *joinTable, err error) {
	t := &joinTable{hashJoin: j}
	if t.rows, err = build.Join(plan.Types(j.right.exprs), j.check); err != nil {
		return nil, err
	}
	if err := t.sortForBands(); err != nil {
		return nil, err
	}
	t.count, t.width = t.rows.Rows, widest(t.rows.Columns)
	for _, key := range j.right.keys {
		t.keys = append(t.keys, t.rows.Columns[key].Slice(0, t.count))
	}
	kind := j.node.Kind
	if kind == plan.LeftJoin || kind == plan.FullJoin || kind == plan.SingleJoin {
		for _, v := range t.rows.Columns[:j.right.yielded] {
			v.AppendNull()
		}
	}
	if keepsRight(kind) || kind == plan.RightSemiJoin {
		t.matched = make([]atomic.Uint32, t.count/32+1)
	}
	if t.matches, err = t.newSearch(len(t.keys), selection.All(t.count)); err != nil || j.node.Test == nil {
		return t, err
	}
	return t, t.prepareTest()
}

func (t *joinTable) newSearch(keys int, rows []uint32) (search, error) {
	index, err := hashtable.NewIndex(t.keys[:keys], t.nullsEqual, rows, func(tasks int, do func(int)) error {
		return t.parallel(tasks, func(_, task int) error {
			do(task)
			return nil
		})
	})
	return search{index: index, keys: keys, conds: slices.Clip(t.node.Conds)}, err
}

func (t *joinTable) prepareTest() (err error) {
	if !t.hashesTest {
		t.unknown = t.matches
		t.unknown.conds = append(t.unknown.conds, &plan.IsNull{Arg: t.node.Test})
		t.matches.conds = append(t.matches.conds, t.node.Test)
		return nil
	}
	keys, all := len(t.node.Keys), selection.All(t.count)
	if nulls := t.keys[keys].Nulls; slices.Contains(nulls, true) {
		if t.unknown, err = t.newSearch(keys, selection.Flagged(nulls, true, all, make([]uint32, t.count))); err != nil {
			return err
		}
	}
	t.unknownLeft, err = t.newSearch(keys, all)
	return err
}

// probe joins the table with the left rows.
func (t *joinTable) probe(input probeInput) error {
	probers := make(local[prober], t.workers)
	err := input(t.hints(), func(worker int, b *column.Batch) error {
		if probers[worker] == nil {
			probers[worker] = &prober{joinTable: t, worker: worker}
		}
		return probers[worker].push(b)
	})
	if err != nil || t.matched == nil {
		return err
	}
	return t.pushRight(t.node.Kind == plan.RightSemiJoin)
}

// hints describes the left rows that can match, if the others are of no use.
func (t *joinTable) hints() []hint {
	if keepsLeft(t.node.Kind) {
		return nil
	}
	var hints []hint
	for k, key := range t.node.Keys {
		if c := hintable(key.Left); c != nil && (!key.NullsEqual || !t.keys[k].HasNulls()) {
			hints = append(hints, hint{column: c, keys: &buildKeys{index: t.matches.index, key: k, rows: t.count}})
		}
	}
	return hints
}

// encodedColumns returns the right columns that the join yields, as dictionaries where that suits.
func (t *joinTable) encodedColumns() []*column.Vector {
	vectors := slices.Clone(t.rows.Columns[:t.right.yielded])
	for i, v := range vectors {
		if t.count <= mostEncodedRows && v.Type.Layout() == types.LayoutBytes && widest(vectors[i:i+1]) <= widestEncoded {
			vectors[i] = v.Encode()
		}
	}
	return vectors
}

// mark records that a right row has a match, and reports whether it is the first to do so.
func (t *joinTable) mark(row uint32) bool {
	word, bit := &t.matched[row/32], uint32(1)<<(row%32)
	return word.Load()&bit == 0 && word.Or(bit)&bit == 0
}

// pushRight pushes the right rows that have a match, or those that have none.
func (t *joinTable) pushRight(matched bool) error {
	type state struct {
		rows   []uint32
		output assembler
	}
	states, step := make(local[state], t.workers), rowsOfWidth(t.width)
	return t.spread(t.count, (t.count+step-1)/step, func(worker, task int) error {
		s := states.get(worker)
		lo, hi := task*step, min((task+1)*step, t.count)
		s.rows = selection.Sized(s.rows, hi-lo)
		kept := 0
		for row := lo; row < hi; row++ {
			s.rows[kept] = uint32(row)
			kept += branchless.Bit(t.matched[row/32].Load()>>(row%32)&1 != 0 == matched)
		}
		if kept == 0 {
			return nil
		}
		s.output.begin(kept)
		s.output.nulls(t.left.output())
		s.output.gather(t.rows.Columns[:t.right.yielded], s.rows[:kept])
		return t.out(worker, &s.output.batch)
	})
}
