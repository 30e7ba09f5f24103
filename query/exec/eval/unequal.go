package eval

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// unequalPredicate tests that a column of integers is not some value: that it is in the range that runs round from the next
// value to the one before.
type unequalPredicate[T int32 | int64] struct {
	position int
	value    T
}

// inequality recognises such a test, or returns nil.
func (c *compiler) inequality(e plan.Expr) Predicate {
	call, ok := e.(*plan.Call)
	if !ok || call.Func.Name != "<>" {
		return nil
	}
	col, ok := call.Args[0].(*plan.Column)
	if !ok || col.Type().Base() != call.Args[1].Type().Base() {
		return nil
	}
	switch value := c.known(call.Args[1]); {
	case value == nil || value.IsNull(0):
	case col.Type().Layout() == types.LayoutInt32:
		return &unequalPredicate[int32]{c.position(col), column.Values[int32](value)[0]}
	case col.Type().Layout() == types.LayoutInt64:
		return &unequalPredicate[int64]{c.position(col), column.Values[int64](value)[0]}
	}
	return nil
}

func (p *unequalPredicate[T]) Select(source Source, rows, out []uint32) ([]uint32, error) {
	v, err := source.Column(p.position)
	if err != nil {
		return nil, err
	}
	return selectBetween(column.Values[T](v), p.value+1, p.value-1, selection.Present(v, rows, out), out), nil
}

func (*unequalPredicate[T]) Prune(_ Bounds, granules []uint32) []uint32 { return granules }
