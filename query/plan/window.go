package plan

import (
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/function/aggregate"
)

// Window adds the results of window functions that share a partitioning and an order.
type Window struct {
	Input     Node
	Partition []*Column
	Order     []SortKey
	Funcs     []WindowCall
}

// WindowCall is one window function over columns of the input.
type WindowCall struct {
	Result *Column
	// Name is row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag, lead, first_value,
	// last_value or nth_value, unless Aggregate is set. Counts and offsets among Args are integers, and
	// the default of lag or lead has the value's kind.
	Name      string
	Aggregate *aggregate.Function
	Args      []*Column
	// Filter is a boolean column, or nil.
	Filter *Column
	Frame  Frame
}

// Frame is the rows around the current one that a window function sees.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    FrameExclusion
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units.
const (
	RangeFrame FrameUnit = iota
	RowsFrame
	GroupsFrame
)

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind BoundKind
	// Offset, for Preceding and Following, reads no columns. It is a bigint unless the unit is RangeFrame.
	Offset Expr
	// Shift, in a RangeFrame with an Offset, is the + or - that takes the one order column and Offset to
	// the bound's value. It allows for the direction, and its result has the order column's kind.
	Shift *function.Function
}

// BoundKind says where a frame starts or ends.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameExclusion is a frame's EXCLUDE clause.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNoOthers FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Columns returns those of the input and the results.
func (n *Window) Columns() []*Column {
	columns := extend(n.Input)
	for _, f := range n.Funcs {
		columns = append(columns, f.Result)
	}
	return columns
}
