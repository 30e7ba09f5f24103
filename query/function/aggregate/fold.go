package aggregate

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	defineFold("bool_and", types.Bool, func(a, b bool) bool { return a && b })
	defineFold("every", types.Bool, func(a, b bool) bool { return a && b })
	defineFold("bool_or", types.Bool, func(a, b bool) bool { return a || b })
	defineBitFolds[int32](types.Int2)
	defineBitFolds[int32](types.Int4)
	defineBitFolds[int64](types.Int8)
}

func defineBitFolds[T function.Integer](kind types.Kind) {
	defineFold("bit_and", kind, func(a, b T) T { return a & b })
	defineFold("bit_or", kind, func(a, b T) T { return a | b })
	defineFold("bit_xor", kind, func(a, b T) T { return a ^ b })
}

func defineFold[T column.Fixed](name string, kind types.Kind, combine func(a, b T) T) {
	t := kind.Info().Name
	define(name+"("+t+") "+t, []types.Kind{kind}, func() State { return &fold[T]{combine: combine} })
}

// fold combines the values that are not NULL with an associative operator.
type fold[T column.Fixed] struct {
	perGroup[folded[T]]
	combine func(a, b T) T
}

type folded[T any] struct {
	value T
	seen  bool
}

func (s *fold[T]) Add(groups []uint32, args []*column.Vector, n int) error {
	for i, x := range column.Values[T](args[0])[:n] {
		switch state := &s.of[groupOf(groups, i)]; {
		case args[0].IsNull(i):
		case state.seen:
			state.value = s.combine(state.value, x)
		default:
			*state = folded[T]{x, true}
		}
	}
	return nil
}

func (s *fold[T]) Export(lo, hi int, out []*column.Vector) {
	for _, state := range s.of[lo:hi] {
		if state.seen {
			column.Append(out[0], state.value)
		} else {
			out[0].AppendNull()
		}
	}
}

func (s *fold[T]) Merge(groups []uint32, partial []*column.Vector, n int) error {
	return s.Add(groups, partial, n)
}

func (s *fold[T]) Result(lo, hi int, out *column.Vector) error {
	s.Export(lo, hi, []*column.Vector{out})
	return nil
}
