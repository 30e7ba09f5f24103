package array

import (
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	registerComparing("@>(anyarray, anyarray) bool total", membership(0, 1, true))
	registerComparing("<@(anyarray, anyarray) bool total", membership(1, 0, true))
	registerComparing("&&(anyarray, anyarray) bool total", membership(0, 1, false))
	registerComparing("array_contains(anycompatiblearray, anycompatible) bool total", function.Rows(contains))
	registerComparing("array_position(anycompatiblearray, anycompatible, int4 = 1) int4 lax", function.Rows(position))
	registerComparing("array_positions(anycompatiblearray, anycompatible) int4[] lax total", building(positions))
}

// registerComparing adds a function that needs equality on the elements of its first argument.
func registerComparing(signature string, impl function.Impl) {
	function.RegisterWith(signature, func(f *function.Function) error {
		f.NewKernel = func() function.Kernel { return impl(f) }
		return function.CheckOrderable(f.Args[0])
	})
}

// membership tests whether all, or any, of one argument's elements are in the other. NULL is in no array.
func membership(container, members int, all bool) function.Impl {
	return func(f *function.Function) function.Kernel {
		var s searcher
		return function.Rows(func(out *column.Vector, r *function.Row) error {
			sought, at, end := r.Array(members)
			elems, lo, hi := r.Array(container)
			if err := s.load(elems, lo, hi, end-at); err != nil {
				return err
			}
			for at < end && (!sought.IsNull(at) && s.has(sought, at)) == all {
				at++
			}
			column.Append(out, (at == end) == all)
			return nil
		})(f)
	}
}

// searcher looks values up in an array, which it sorts if there will be many.
type searcher struct {
	elems  *column.Vector
	rows   []int
	sorted bool
	gauge  memory.Gauge
}

func (s *searcher) load(elems *column.Vector, lo, hi, searches int) error {
	const worthSorting = 32
	if err := s.gauge.Reach(8*(hi-lo), "searching an array"); err != nil {
		return err
	}
	s.elems, s.rows, s.sorted = elems, slices.Grow(s.rows[:0], hi-lo), searches >= worthSorting
	for ; lo < hi; lo++ {
		s.rows = append(s.rows, lo)
	}
	if s.sorted {
		slices.SortFunc(s.rows, func(a, b int) int { return column.Compare(elems, a, elems, b) })
	}
	return nil
}

func (s *searcher) has(v *column.Vector, row int) bool {
	compare := func(at, row int) int { return column.Compare(s.elems, at, v, row) }
	if s.sorted {
		_, found := slices.BinarySearchFunc(s.rows, row, compare)
		return found
	}
	return slices.ContainsFunc(s.rows, func(at int) bool { return compare(at, row) == 0 })
}

// contains is NULL, as = ANY is, if the value is not found in an array that holds a NULL.
func contains(out *column.Vector, r *function.Row) error {
	sought, row := r.At(1)
	elems, lo, hi := r.Array(0)
	at := lo
	for at < hi && column.Compare(elems, at, sought, row) != 0 {
		at++
	}
	if at == hi && elems.HasNulls() && slices.Contains(elems.Nulls[lo:hi], true) {
		return function.ErrNull
	}
	column.Append(out, at < hi)
	return nil
}

func position(out *column.Vector, r *function.Row) error {
	sought, row := r.At(1)
	elems, lo, hi := r.Array(0)
	if lo < hi && r.IsNull(2) && (!r.IsNull(1) || elems.HasNulls() && slices.Contains(elems.Nulls[lo:hi], true)) {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
	}
	for at := lo + max(r.Int(2)-1, 0); at < hi; at++ {
		if column.Compare(elems, at, sought, row) == 0 {
			column.Append(out, int32(at-lo+1))
			return nil
		}
	}
	return function.ErrNull
}

func positions(out *column.Vector, r *function.Row) error {
	if r.IsNull(0) {
		return function.ErrNull
	}
	sought, row := r.At(1)
	elems, lo, hi := r.Array(0)
	for at := lo; at < hi; at++ {
		if column.Compare(elems, at, sought, row) == 0 {
			column.Append(out, int32(at-lo+1))
		}
	}
	return nil
}
