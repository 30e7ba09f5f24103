package exec

// A join collects its right input, indexes it, and pushes the left input past the index. If the right input
// is too large, both are split by the hash of their keys and the pairs of partitions are joined in turn.

import (
	"cmp"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/exec/hashtable"
	"github.com/tarndb/tarn/query/exec/spill"
	"github.com/tarndb/tarn/query/plan"
)

// mostTableRows and maxTableBytes keep a pass over a join's table brief, and its vectors within their offsets.
const (
	mostTableRows = 1 << 24
	maxTableBytes = 3 << 30
)

type hashJoin struct {
	*execution
	node        *plan.Join
	left, right joinSide
	nullsEqual  []bool
	// hashesTest says that the last keys are the arguments of a MarkJoin's Test.
	hashesTest bool
	space      *spill.Space
	out        sink
}

// joinSide is the layout of one input: the columns that are yielded, those that only conditions read, and
// then the keys that are computed.
type joinSide struct {
	columns []*plan.Column
	yielded int
	exprs   []plan.Expr
	keys    []int
}

func (s *joinSide) output() []*plan.Column { return s.columns[:s.yielded] }

func (s *joinSide) addKey(key plan.Expr) { s.keys = append(s.keys, include(&s.exprs, key)) }

func (e *execution) join(n *plan.Join, r request, out sink) error {
	if n.Lateral {
		return sqlerr.Unsupported("this use of LATERAL")
	}
	if empty, err := e.isEmptyJoin(n, true); empty || err != nil {
		return err
	}
	j := e.newHashJoin(n, r.columns, out)
	defer e.closeSpace(n, j.space)
	leftHints, rightHints := j.routeHints(r.hints)
	build, err := e.collect(j.space, func(out sink) error {
		return e.compute(n.Right, j.right.exprs, request{hints: rightHints}, out)
	})
	if err != nil {
		return err
	}
	return j.joinRows(build, 0, func(hints []hint, out sink) error {
		return e.compute(n.Left, j.left.exprs, request{hints: append(hints, leftHints...)}, out)
	})
}

func (e *execution) newHashJoin(n *plan.Join, wanted []*plan.Column, out sink) *hashJoin {
	j := &hashJoin{execution: e, node: n, space: e.newSpace("a join")}
	rightColumns := n.Right.Columns()
	marks, others := split(wanted, []*plan.Column{n.Mark})
	j.right.columns, j.left.columns = split(others, rightColumns)
	j.left.yielded, j.right.yielded = len(j.left.columns), len(j.right.columns)
	if n.Kind == plan.MarkJoin {
		marks = []*plan.Column{n.Mark}
	}
	j.out = e.arrange(slices.Concat(j.left.columns, j.right.columns, marks), wanted, out)

	keys, read := n.Keys, plan.Reads(n.Conds...)
	if key, ok := testKey(n.Test, rightColumns); ok {
		keys, j.hashesTest = append(slices.Clip(keys), key), true
	} else if n.Test != nil {
		read.AddReads(n.Test)
	}
	readRight, readLeft := split(read.List(), rightColumns)
	includeAll(&j.left.columns, readLeft)
	includeAll(&j.right.columns, readRight)
	j.left.exprs, j.right.exprs = plan.Exprs(j.left.columns), plan.Exprs(j.right.columns)
	for _, key := range keys {
		j.left.addKey(key.Left)
		j.right.addKey(key.Right)
		j.nullsEqual = append(j.nullsEqual, key.NullsEqual)
	}
	return j
}

// testKey recognises a MarkJoin's Test that equates the two sides.
func testKey(test plan.Expr, rightColumns []*plan.Column) (plan.JoinKey, bool) {
	call, ok := test.(*plan.Call)
	if !ok || call.Func.Name != "=" || call.Args[0].Type().Base() != call.Args[1].Type().Base() {
		return plan.JoinKey{}, false
	}
	right := plan.SetOf(rightColumns...)
	return plan.JoinKey{Left: call.Args[0], Right: call.Args[1]}, !right.HasAny(plan.Reads(call.Args[0]).List()) && right.Covers(call.Args[1])
}

// routeHints passes hints to the inputs that are never padded with NULLs. Where only matches are yielded,
// what is known of a left key holds for the right one too.
func (j *hashJoin) routeHints(hints []hint) (left, right []hint) {
	kind := j.node.Kind
	if kind != plan.RightJoin && kind != plan.FullJoin {
		left = hints
	}
	if keepsLeft(kind) {
		return left, nil
	}
	right = keyHints(hints)
	for _, h := range right {
		for _, key := range j.node.Keys {
			if !keepsRight(kind) && hintable(key.Left) == h.column && hintable(key.Right) != nil {
				right = append(right, hint{column: hintable(key.Right), keys: h.keys})
			}
		}
	}
	return left, right
}

// probeInput pushes left rows, and may leave out those that the hints rule out.
type probeInput func(hints []hint, out sink) error

// joinRows joins right rows that have been split level times with the left rows that belong to them.
func (j *hashJoin) joinRows(build spill.Chunks, level int, probe probeInput) error {
	rows, bytes := build.Size()
	if rows == 0 && !keepsLeft(j.node.Kind) {
		return nil
	}
	hold := j.space.Hold()
	defer hold.Release()
	needed := bytes + rows*hashtable.IndexBytesPerRow
	switch {
	case rows <= mostTableRows && needed <= maxTableBytes && hold.Try(needed):
	case len(build) > 1 && level < spill.Levels && j.partitionKeys() > 0:
		return j.joinPartitions(build, level, probe)
	case len(build) > 1 && !keepsLeft(j.node.Kind) && j.node.Kind != plan.SemiJoin:
		return j.joinHalves(build, probe)
	default:
		if err := hold.Need(needed); err != nil {
			return err
		}
	}
	table, err := j.newTable(build)
	if err != nil {
		return err
	}
	return table.probe(probe)
}

// partitionKeys returns how many of the keys the inputs can be split by. A NULL in a hashed Test bears on
// rows with any other value, so that key serves only when one row can stand for all: see witnesses.
func (j *hashJoin) partitionKeys() int {
	if j.hashesTest && len(j.node.Keys)+len(j.node.Conds) == 0 {
		return 1
	}
	return len(j.node.Keys)
}

func (j *hashJoin) joinPartitions(build spill.Chunks, level int, probe probeInput) error {
	witnesses, err := j.witnesses(build)
	if err != nil {
		return err
	}
	rows, _ := build.Size()
	builds, err := j.partition(&j.right, level, func(out sink) error { return j.replay(build, out) })
	if err != nil {
		return err
	}
	build.Release()
	probes, err := j.partition(&j.left, level, func(out sink) error { return probe(nil, out) })
	if err != nil {
		return err
	}
	for i, part := range builds {
		if len(probes[i]) > 0 || keepsRight(j.node.Kind) {
			next := level + 1
			if partRows, _ := part.Size(); partRows == rows {
				next = spill.Levels
			}
			extra, err := j.collect(j.space, func(out sink) error { return j.pushSliced(0, witnesses, 1, out) })
			if err == nil {
				err = j.joinRows(append(part, extra...), next, func(_ []hint, out sink) error { return j.replay(probes[i], out) })
			}
			if err != nil {
				return err
			}
		}
		part.Release()
		probes[i].Release()
	}
	return nil
}

// witnesses returns the right rows that every partition needs when it is the Test that splits them: one to
// show that there are rows, and one to show that there is a NULL, if there is.
func (j *hashJoin) witnesses(build spill.Chunks) (*column.Batch, error) {
	found := column.NewBatch(plan.Types(j.right.exprs))
	var reader spill.Reader
	for i := 0; len(j.node.Keys) == 0 && i < len(build) && found.Rows < 2; i++ {
		b, err := reader.Read(build[i])
		if err := cmp.Or(err, j.check()); err != nil {
			return nil, err
		}
		if i == 0 {
			found.AppendRange(b, 0, 1)
		}
		if null := slices.Index(b.Columns[j.right.keys[0]].Nulls, true); null >= 0 {
			found.AppendRange(b, null, null+1)
		}
	}
	return found, nil
}

func (j *hashJoin) partition(side *joinSide, level int, input producer) ([]spill.Chunks, error) {
	partitioners := make(local[spill.Partitioner], j.workers)
	err := input(func(worker int, b *column.Batch) error {
		if partitioners[worker] == nil {
			partitioners[worker] = j.space.Partitioner(b.Types(), side.keys[:j.partitionKeys()], level)
		}
		return partitioners[worker].Append(b)
	})
	if err != nil {
		return nil, err
	}
	return spill.Partitions(partitioners...)
}

// joinHalves joins right rows that no hash can split, half at a time, each with all the left rows.
func (j *hashJoin) joinHalves(build spill.Chunks, probe probeInput) error {
	left, err := j.collect(j.space, func(out sink) error { return probe(nil, out) })
	defer left.Release()
	for half := range slices.Chunk(build, (len(build)+1)/2) {
		if err == nil {
			err = j.joinRows(half, spill.Levels, func(_ []hint, out sink) error { return j.replay(left, out) })
		}
	}
	return err
}
