package aggregate

// A percentile of numbers needs no sort. Each group keeps its values as they come, and moves only the wanted ranks into place.

import (
	"math/rand/v2"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

type number interface {
	function.Integer | function.Float
}

// unsorted returns a percentile for rows in any order, or nil if they are not plain numbers.
func unsorted(f Function, pick percentile) *Function {
	switch f.Args[1].Layout() {
	case types.LayoutInt32:
		return selecting[int32](f, pick)
	case types.LayoutInt64:
		return selecting[int64](f, pick)
	case types.LayoutFloat32:
		return selecting[float32](f, pick)
	case types.LayoutFloat64:
		return selecting[float64](f, pick)
	}
	return nil
}

func selecting[T number](f Function, pick percentile) *Function {
	f.NewState = func(*function.Env) State {
		return &selector[T]{valueType: f.Args[1], direct: newChooser(f.Args[0], first), pick: pick}
	}
	return &f
}

type selector[T number] struct {
	lists[T]
	valueType types.Type
	direct    *chooser
	pick      percentile
}

func (s *selector[T]) Grow(groups int) {
	s.lists.Grow(groups)
	s.direct.Grow(groups)
}

func (s *selector[T]) Reset() {
	s.lists.Reset()
	s.direct.Reset()
}

func (s *selector[T]) Size() int { return s.lists.Size() + s.direct.Size() }

func (s *selector[T]) Add(groups []uint32, args []*column.Vector, n int) error {
	for i, value := range column.Values[T](args[1])[:n] {
		switch g := groupOf(groups, i); {
		case args[1].IsNull(i):
		case len(s.of[g]) < cap(s.of[g]):
			s.of[g] = append(s.of[g], value)
		default:
			s.add(g, value)
		}
	}
	return s.direct.Add(groups, args, n)
}

func (s *selector[T]) Export(lo, hi int, out []*column.Vector) {
	for _, list := range s.of[lo:hi] {
		copy(column.Extend[T](out[0].Elems, len(list)), list)
		out[0].EndList()
	}
	s.direct.Export(lo, hi, out[1:])
}

func (s *selector[T]) Merge(groups []uint32, partial []*column.Vector, n int) error {
	for i := range n {
		lo, hi := partial[0].Span(i)
		s.add(groupOf(groups, i), column.Values[T](partial[0].Elems)[lo:hi]...)
	}
	return s.direct.Merge(groups, partial[1:], n)
}

func (s *selector[T]) Result(lo, hi int, out *column.Vector) error {
	fractions := column.New(s.direct.held.Type)
	for g := lo; g < hi; g++ {
		fractions.Reset()
		s.direct.appendChosen(g, g+1, fractions)
		list := s.of[g]
		values := ranked{column.FromValues(s.valueType, list, nil), len(list), func(rank int, withNext bool) (row, next int) {
			if place(list, rank); withNext {
				place(list[rank+1:], 0)
			}
			return rank, rank + 1
		}}
		if fractions.IsNull(0) {
			out.AppendNull()
		} else if err := s.pick.each(out, fractions, values); err != nil {
			return err
		}
	}
	return nil
}

// place moves the value of a rank to that place, with none greater before it and none less after. NaN is the greatest.
func place[T number](values []T, rank int) {
	for len(values) > 1 {
		pivot := values[rand.IntN(len(values))]
		less := moveForward(values, pivot, false)
		if rank < less {
			values = values[:less]
			continue
		}
		equal := less + moveForward(values[less:], pivot, true)
		if rank < equal {
			return
		}
		values, rank = values[equal:], rank-equal
	}
}

// moveForward puts first the values that are less than the pivot, or equal too, and counts them.
func moveForward[T number](values []T, pivot T, equal bool) (moved int) {
	for i, x := range values {
		values[i] = values[moved]
		values[moved] = x
		switch {
		case isNaN(pivot):
			moved += int(int64(branchless.Bit(equal || !isNaN(x))))
		case equal:
			moved += int(int64(branchless.Bit(x <= pivot)))
		default:
			moved += int(int64(branchless.Bit(x < pivot)))
		}
	}
	return moved
}

func isNaN[T number](x T) bool { return x != x } //nolint:gocritic // Only NaN differs from itself.
