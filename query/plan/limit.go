package plan

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

// ConstantCount returns the value of a bigint constant, such as a LIMIT.
func ConstantCount(e Expr) (int64, bool) {
	c, ok := e.(*Const)
	if !ok || !c.Type().Is(types.Int8) || c.Value.IsNull(0) {
		return 0, false
	}
	return column.Values[int64](c.Value)[0], true
}

// Unsorted returns the input of a Sort and its keys, or n itself if it is not a Sort.
func Unsorted(n Node) (Node, []SortKey) {
	if sort, ok := n.(*Sort); ok {
		return sort.Input, sort.Keys
	}
	return n, nil
}

// LimitEach applies the bounds of a Limit to each partition of the input, in the given order.
func LimitEach(input Node, partition []*Column, order []SortKey, limit *Limit) Node {
	window := &Window{Input: input, Partition: partition, Order: order}
	number := func(name string) *Column {
		call := WindowCall{Result: NewColumn(name, types.Int8.Type()), Name: name, Frame: Frame{End: FrameBound{Kind: CurrentRow}}}
		window.Funcs = append(window.Funcs, call)
		return call.Result
	}
	row := number("row_number")
	var conds []Expr
	var place Expr = row
	if limit.Ties != nil {
		place = number("rank")
	}
	if limit.Offset != nil {
		offset := OrElse(limit.Offset, Bigint(0))
		conds, place = append(conds, Apply(">", row, offset)), Apply("-", place, offset)
	}
	if limit.Count != nil {
		conds = append(conds, AnyOf(&IsNull{Arg: limit.Count}, AllOf(Apply(">", limit.Count, Bigint(0)), Apply("<=", place, limit.Count))))
	}
	return Where(window, conds...)
}
