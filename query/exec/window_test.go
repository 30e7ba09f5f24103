package exec

import (
	"fmt"
	"slices"
	"testing"

	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// modelPartition is the sorted rows of a partition, and the number of each one's group of peers.
type modelPartition struct {
	window  *plan.Window
	columns []*plan.Column
	rows    []row
	groups  []int64
}

func (d *database) modelWindow(n *plan.Window) (rows []row) {
	columns := n.Input.Columns()
	compare := compareBy(n.Order, columns)
	for _, group := range groupBy(d.model(n.Input), columns, n.Partition) {
		slices.SortStableFunc(group, compare)
		p := modelPartition{n, columns, group, make([]int64, len(group))}
		for i := 1; i < len(group); i++ {
			p.groups[i] = p.groups[i-1] + truth(compare(group[i-1], group[i]) != 0)
		}
		for i, r := range group {
			r = slices.Clone(r)
			for _, c := range n.Funcs {
				r = append(r, p.value(c, i))
			}
			rows = append(rows, r)
		}
	}
	return rows
}

func (p modelPartition) value(c plan.WindowCall, i int) cell {
	args := scope{p.columns, p.rows[i]}.cells(plan.Exprs(c.Args))
	at := func(rows []row, j int, otherwise cell) cell {
		if j < 0 || j >= len(rows) {
			return otherwise
		}
		return scope{p.columns, rows[j]}.value(c.Args[0])
	}
	switch c.Name {
	case "row_number":
		return int64(i + 1)
	case "rank":
		return int64(slices.Index(p.groups, p.groups[i]) + 1)
	case "dense_rank":
		return p.groups[i] + 1
	case "ntile":
		var buckets []int64
		for j := range p.rows {
			buckets = append(buckets, int64(j)%args[0].(int64)+1)
		}
		return slices.Sorted(slices.Values(buckets))[i]
	case "lag":
		return at(p.rows, i-int(args[1].(int64)), args[2])
	case "lead":
		return at(p.rows, i+1, nil)
	}
	frame := p.frame(c.Frame, i)
	switch c.Name {
	case "first_value":
		return at(frame, 0, nil)
	case "last_value":
		return at(frame, len(frame)-1, nil)
	case "nth_value":
		return at(frame, int(args[1].(int64))-1, nil)
	}
	return fold(plan.AggregateCall{Func: c.Aggregate, Args: c.Args, Filter: c.Filter}, p.columns, frame)
}

func (p modelPartition) frame(f plan.Frame, i int) (rows []row) {
	for j, r := range p.rows {
		peer := p.groups[j] == p.groups[i]
		excluded := [...]bool{false, j == i, peer, peer && j != i}[f.Exclude]
		if !excluded && p.beyond(f.Unit, f.Start, i, j) >= 0 && p.beyond(f.Unit, f.End, i, j) <= 0 {
			rows = append(rows, r)
		}
	}
	return rows
}

// beyond returns how far row j lies after a bound of the frame of row i.
func (p modelPartition) beyond(unit plan.FrameUnit, bound plan.FrameBound, i, j int) int64 {
	var offset int64
	switch bound.Kind {
	case plan.UnboundedPreceding:
		return 1
	case plan.UnboundedFollowing:
		return -1
	case plan.Preceding:
		offset = -scope{}.value(bound.Offset).(int64)
	case plan.Following:
		offset = scope{}.value(bound.Offset).(int64)
	}
	switch {
	case unit == plan.RowsFrame:
		return int64(j-i) - offset
	case unit == plan.GroupsFrame || bound.Offset == nil:
		return p.groups[j] - p.groups[i] - offset
	}
	key := p.window.Order[0]
	mine, other := scope{p.columns, p.rows[i]}.value(key.Column), scope{p.columns, p.rows[j]}.value(key.Column)
	if mine == nil || other == nil {
		return p.groups[j] - p.groups[i]
	}
	return (other.(int64)-mine.(int64))*(1-2*truth(key.Descending)) - offset
}

func (g *generator) frame(key plan.SortKey) plan.Frame {
	f := plan.Frame{Unit: plan.FrameUnit(g.random.IntN(3)), Exclude: plan.FrameExclusion(g.random.IntN(7) % 4)}
	f.Start.Kind = plan.BoundKind(g.random.IntN(4))
	f.End.Kind = max(f.Start.Kind, plan.BoundKind(1+g.random.IntN(4)))
	for _, bound := range []*plan.FrameBound{&f.Start, &f.End} {
		if bound.Kind != plan.Preceding && bound.Kind != plan.Following {
			continue
		}
		if bound.Offset = plan.Bigint(oneOf(g, int64(0), 1, 3, 100)); f.Unit == plan.RangeFrame {
			operator := "+-"[truth(key.Descending != (bound.Kind == plan.Preceding)):][:1]
			bound.Shift = must(function.Resolve(operator, []types.Type{types.Int8.Type(), types.Int8.Type()}))
		}
	}
	return f
}

// window returns a window over a small table, whose ties therefore stay in table order.
func (g *generator) window(rows, partitions int) plan.Node {
	spread := oneOf(g, 3, 40, 1000)
	table := g.table([]types.Kind{types.Int4, types.Int8, types.Int4, types.Text, types.Bool}, rows, func(int) row {
		return row{g.cell(types.Int4, partitions, 20), g.cell(types.Int8, spread, 10), g.cell(types.Int4, 50, 5), g.cell(types.Text, 9, 5), g.cell(types.Bool, 2, 5)}
	})
	input := plan.Extend(table)
	number, text, three, comma := table.Cols[2], table.Cols[3], input.Add(constant(types.Int4, int64(3))), input.Add(constant(types.Text, ","))
	n := &plan.Window{Input: input, Order: g.sortKeys(table.Cols[1:2])}
	if partitions > 1 {
		n.Partition = table.Cols[:1]
	}
	add := func(name string, kind types.Kind, args ...*plan.Column) {
		n.Funcs = append(n.Funcs, plan.WindowCall{Result: plan.NewColumn(name, kind.Type()), Name: name, Args: args, Frame: g.frame(n.Order[0])})
	}
	add(oneOf(g, "row_number", "rank", "dense_rank"), types.Int8)
	add("ntile", types.Int4, three)
	add("lag", types.Text, text, three, comma)
	add(oneOf(g, "lead", "first_value", "last_value"), types.Int4, number)
	add("nth_value", types.Text, text, three)
	for _, c := range []plan.AggregateCall{aggregateCall("count"), aggregateCall("sum", number), aggregateCall("min", text), aggregateCall("string_agg", text, comma)} {
		n.Funcs = append(n.Funcs, plan.WindowCall{Result: c.Result, Aggregate: c.Func, Args: c.Args, Filter: oneOf(g, nil, table.Cols[4]), Frame: g.frame(n.Order[0])})
	}
	return n
}

func TestWindowsMatchTheModel(t *testing.T) {
	for seed := range seeds(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := newGenerator(seed)
			if seed%20 == 0 {
				g.check(t, whole(g.window(9000, 500)), plenty)
			} else {
				g.check(t, whole(g.window(g.random.IntN(200), oneOf(g, 1, 4))), plenty)
			}
		})
	}
}
