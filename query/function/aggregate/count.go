package aggregate

import (
	"slices"
	"unsafe"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for _, signature := range []string{"count() int8", "count(any) int8", "regr_count(float8, float8) int8"} {
		define(signature, []types.Kind{types.Int8}, func() State { return new(counts) })
	}
}

// define registers an aggregate whose state does not depend on the call.
func define(signature string, partial []types.Kind, newState func() State) {
	Register(signature, func(f *Function) error {
		for _, kind := range partial {
			f.Partial = append(f.Partial, kind.Type())
		}
		f.NewState = func(*function.Env) State { return newState() }
		return nil
	})
}

// perGroup is the part of a State that holds a fixed-size record for each group, at first zero.
type perGroup[T any] struct{ of []T }

func (p *perGroup[T]) Grow(groups int) {
	if have := len(p.of); groups > have {
		if groups > cap(p.of) {
			p.of = slices.Grow(p.of, max(groups-have, have))
		}
		p.of = p.of[:groups]
		clear(p.of[have:])
	}
}

func (p *perGroup[T]) Reset() { p.of = p.of[:0] }

func (p *perGroup[T]) Size() int {
	var record T
	return len(p.of) * int(unsafe.Sizeof(record))
}

func groupOf(groups []uint32, row int) uint32 {
	if groups == nil {
		return 0
	}
	return groups[row]
}

// counts counts the rows in which no argument is NULL.
type counts struct {
	perGroup[int64]
	nulls function.Nulls
}

func (s *counts) Add(groups []uint32, args []*column.Vector, n int) error {
	totals, nulls := s.of, s.nulls.Union(args, n)
	switch {
	case groups == nil:
		for _, null := range nulls {
			n -= int(int64(branchless.Bit(null)))
		}
		totals[0] += int64(n)
	case len(nulls) == 0:
		for _, g := range groups[:n] {
			totals[g]++
		}
	default:
		for i, g := range groups[:n] {
			totals[g] += int64(branchless.Bit(!nulls[i]))
		}
	}
	return nil
}

func (s *counts) Export(lo, hi int, out []*column.Vector) {
	copy(column.Extend[int64](out[0], hi-lo), s.of[lo:hi])
}

func (s *counts) Merge(groups []uint32, partial []*column.Vector, n int) error {
	for i, count := range column.Values[int64](partial[0])[:n] {
		s.of[groupOf(groups, i)] += count
	}
	return nil
}

func (s *counts) Result(lo, hi int, out *column.Vector) error {
	copy(column.Extend[int64](out, hi-lo), s.of[lo:hi])
	return nil
}
