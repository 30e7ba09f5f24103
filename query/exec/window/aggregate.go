package window

// An aggregate over frames that start with their partition keeps one running state. Over any other frames it
// merges partial states from a tree, in which a node stands for treeFanout nodes of the level below, so a
// frame of any length costs a few dozen steps. Rows always reach a state in the window's order.

import (
	"cmp"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/query/function/aggregate"
	"github.com/tarndb/tarn/query/plan"
)

const (
	treeFanout = 8
	// framesAtOnce bounds the states that exist together, each of which may hold a whole frame.
	framesAtOnce = 256
)

// frameAggregate computes one aggregate call.
type frameAggregate struct {
	*Calculator
	function *aggregate.Function
	// levels has the arguments of the rows that pass the filter, and then ever fewer partial states.
	levels []*column.Batch
	before []int32 // how many rows before each pass the filter; nil if there is none
	state  aggregate.State
	values *column.Vector

	groups, nodes []uint32
	gathered      []*column.Batch // by level
	gauge         memory.Gauge
}

// groupSpan is some nodes of one level that belong in a group.
type groupSpan struct {
	group uint32
	span
}

func (c *Calculator) aggregate(call *plan.WindowCall) (Result, error) {
	frames, err := c.frames(call.Frame)
	if err != nil {
		return Result{}, err
	}
	a := &frameAggregate{Calculator: c, function: call.Aggregate, state: call.Aggregate.NewState(c.Env), values: column.New(call.Result.DataType)}
	a.takeArguments(call)
	f := call.Frame
	if f.Start.Kind == plan.UnboundedPreceding && f.Exclude == plan.ExcludeNoOthers && f.End.Shift == nil {
		return a.running(frames)
	}
	return Result{Values: a.values}, a.fromTree(frames, f.Exclude)
}

func (a *frameAggregate) takeArguments(call *plan.WindowCall) {
	args := &column.Batch{Columns: a.vectors(call.Args), Rows: a.batch.Rows}
	if call.Filter != nil {
		rows := selection.True(a.vector(call.Filter), selection.All(args.Rows), make([]uint32, args.Rows))
		a.before = make([]int32, args.Rows+1)
		for _, row := range rows {
			a.before[row+1] = 1
		}
		for row := range args.Rows {
			a.before[row+1] += a.before[row]
		}
		passed := column.NewBatch(args.Types())
		passed.AppendRows(args, rows)
		args = passed
	}
	a.addLevel(args)
}

func (a *frameAggregate) addLevel(level *column.Batch) {
	a.levels, a.gathered = append(a.levels, level), append(a.gathered, column.NewBatch(level.Types()))
}

// filtered renumbers a span of rows among those that pass the filter.
func (a *frameAggregate) filtered(s span) span {
	if a.before == nil || s.lo >= s.hi {
		return s
	}
	return span{a.before[s.lo], a.before[s.hi]}
}

func (a *frameAggregate) check() error {
	// The values count twice, since they are copied each time that they outgrow their buffer.
	bytes := a.held + 2*a.values.Size() + a.state.Size()
	for _, level := range a.levels[1:] {
		bytes += level.Size()
	}
	return a.Check(bytes)
}

func (a *frameAggregate) running(frames []span) (Result, error) {
	result := Result{Values: a.values, Rows: make([]uint32, len(frames))}
	view := a.levels[0].Slice(0, 0)
	var added int32
	for row, frame := range frames {
		starts := int(a.partitions.around(row).lo) == row
		if starts {
			a.state.Reset()
			a.state.Grow(1)
			added = frame.lo
		}
		pending := a.filtered(span{added, frame.hi})
		for lo := int(pending.lo); lo < int(pending.hi); lo += column.BatchRows {
			hi := min(lo+column.BatchRows, int(pending.hi))
			for i, v := range view.Columns {
				v.SetSlice(a.levels[0].Columns[i], lo, hi)
			}
			err := a.state.Add(nil, view.Columns, hi-lo)
			if err == nil && (hi-lo == column.BatchRows || a.values.Width() == 0 || a.values.Len()%framesAtOnce == 0) {
				err = a.check()
			}
			if err != nil {
				return Result{}, err
			}
		}
		if added = max(added, frame.hi); starts || pending.length() > 0 {
			if err := a.state.Result(0, 1, a.values); err != nil {
				return Result{}, err
			}
		}
		result.Rows[row] = uint32(a.values.Len() - 1)
	}
	return result, nil
}

func (a *frameAggregate) fromTree(frames []span, exclusion plan.FrameExclusion) error {
	var pieces [3][]groupSpan
	for first := 0; first < len(frames); first += framesAtOnce {
		count := min(framesAtOnce, len(frames)-first)
		a.state.Reset()
		a.state.Grow(count)
		for group, frame := range frames[first : first+count] {
			for i, piece := range a.exclude(frame, first+group, exclusion) {
				if piece = a.filtered(piece); piece.length() > 0 {
					pieces[i] = append(pieces[i], groupSpan{uint32(group), piece})
				}
			}
		}
		for i, spans := range pieces {
			if err := a.addSpans(0, spans); err != nil {
				return err
			}
			pieces[i] = spans[:0]
		}
		if err := cmp.Or(a.state.Result(0, count, a.values), a.check()); err != nil {
			return err
		}
	}
	return nil
}

// addSpans adds nodes of a level to their groups: the ragged ends directly, and the middle from the level above.
func (a *frameAggregate) addSpans(level int, spans []groupSpan) error {
	var middles, tails []groupSpan
	for i, s := range spans {
		middle := span{(s.lo + treeFanout - 1) / treeFanout, s.hi / treeFanout}
		if middle.length() > 0 {
			middles = append(middles, groupSpan{s.group, middle})
			tails = append(tails, groupSpan{s.group, span{middle.hi * treeFanout, s.hi}})
			spans[i].hi = middle.lo * treeFanout
		}
	}
	if err := a.addNodes(a.state, level, spans); err != nil || middles == nil {
		return err
	}
	if level+1 == len(a.levels) {
		if err := a.grow(); err != nil {
			return err
		}
	}
	if err := a.addSpans(level+1, middles); err != nil {
		return err
	}
	return a.addNodes(a.state, level, tails)
}

func (a *frameAggregate) addNodes(state aggregate.State, level int, spans []groupSpan) error {
	a.groups, a.nodes = a.groups[:0], a.nodes[:0]
	for _, s := range spans {
		for node := s.lo; node < s.hi; node++ {
			a.groups, a.nodes = append(a.groups, s.group), append(a.nodes, uint32(node))
		}
	}
	if len(a.nodes) == 0 {
		return nil
	}
	b, from := a.gathered[level], a.levels[level]
	if err := a.gauge.Reach(2*from.Size()/from.Rows*len(a.nodes), "a window"); err != nil {
		return err
	}
	b.Gather(from, a.nodes)
	if level == 0 {
		return state.Add(a.groups, b.Columns, b.Rows)
	}
	return cmp.Or(state.Merge(a.groups, b.Columns, b.Rows), a.check())
}

// grow adds a level to the tree.
func (a *frameAggregate) grow() error {
	below := len(a.levels) - 1
	level, state := column.NewBatch(a.function.Partial), a.function.NewState(a.Env)
	spans := make([]groupSpan, 0, framesAtOnce)
	for nodes := a.levels[below].Rows / treeFanout; level.Rows < nodes; level.Rows += len(spans) {
		spans = spans[:min(framesAtOnce, nodes-level.Rows)]
		for i := range spans {
			lo := int32(level.Rows+i) * treeFanout
			spans[i] = groupSpan{uint32(i), span{lo, lo + treeFanout}}
		}
		state.Reset()
		state.Grow(len(spans))
		if err := cmp.Or(a.addNodes(state, below, spans), a.check()); err != nil {
			return err
		}
		state.Export(0, len(spans), level.Columns)
	}
	a.addLevel(level)
	return nil
}
