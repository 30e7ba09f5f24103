// Package array registers the functions and operators on arrays, which have one dimension and start at 1.
package array

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register(function.ArrayName+"(anycompatible...) anycompatiblearray lax total", building(appendArguments))
	for _, name := range []string{"||", "array_append"} {
		function.Register(name+"(anycompatiblearray, anycompatible) anycompatiblearray lax", building(appendArguments))
	}
	for _, name := range []string{"||", "array_prepend"} {
		function.Register(name+"(anycompatible, anycompatiblearray) anycompatiblearray lax", building(appendArguments))
	}
	for _, name := range []string{"||", "array_cat"} {
		function.Register(name+"(anycompatiblearray, anycompatiblearray) anycompatiblearray lax", building(func(elems *column.Vector, r *function.Row) error {
			if r.IsNull(0) && r.IsNull(1) {
				return function.ErrNull
			}
			return appendArguments(elems, r)
		}))
	}
	function.Register(function.SliceName+"(anyarray, int4, int4) anyarray total", building(func(elems *column.Vector, r *function.Row) error {
		from, lo, hi := r.Array(0)
		if lo, hi = lo+max(r.Int(1)-1, 0), min(lo+r.Int(2), hi); lo < hi {
			elems.AppendRange(from, lo, hi)
		}
		return nil
	}))
	function.Register("trim_array(anyarray, int4) anyarray", building(func(elems *column.Vector, r *function.Row) error {
		from, lo, hi := r.Array(0)
		if r.Int(1) < 0 || r.Int(1) > hi-lo {
			return sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", hi-lo)
		}
		elems.AppendRange(from, lo, hi-r.Int(1))
		return nil
	}))
	function.Register("array_fill(anyelement, int4[]) anyarray lax", building(fill))
	registerComparing("array_remove(anycompatiblearray, anycompatible) anycompatiblearray lax", building(replace))
	registerComparing("array_replace(anycompatiblearray, anycompatible, anycompatible) anycompatiblearray lax", building(replace))
}

// building makes a function of fn, which appends the elements of one result.
func building(fn func(elems *column.Vector, r *function.Row) error) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		err := fn(out.Elems, r)
		out.EndList()
		return err
	})
}

// appendArguments appends each scalar, and the elements of each array.
func appendArguments(elems *column.Vector, r *function.Row) error {
	for arg, v := range r.Args {
		if v.Type.IsArray {
			elems.AppendRange(r.Array(arg))
		} else {
			elems.AppendRow(r.At(arg))
		}
	}
	return nil
}

func fill(elems *column.Vector, r *function.Row) error {
	value, row := r.At(0)
	dimensions, lo, hi := r.Array(1)
	switch {
	case r.IsNull(1) || lo < hi && dimensions.IsNull(lo):
		return sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
	case lo == hi:
		return nil
	case hi-lo > 1:
		return sqlerr.Unsupported("an array of more than one dimension")
	}
	count := int(column.Values[int32](dimensions)[lo])
	if count < 0 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed")
	}
	if err := function.CheckSize(count * sizeOf(value, row)); err != nil {
		return err
	}
	if value.Type.Layout() == types.LayoutBytes {
		elems.Reserve(count, count*len(value.Bytes(row)))
	}
	elems.AppendRepeat(value, row, count)
	return nil
}

func sizeOf(v *column.Vector, row int) int {
	if v.Width() == 0 || v.Dict != nil {
		return 4 + len(v.Bytes(row))
	}
	return v.Width()
}

// replace puts the third argument, or nothing if there is none, for each element that is the second.
func replace(elems *column.Vector, r *function.Row) error {
	if r.IsNull(0) {
		return function.ErrNull
	}
	sought, row := r.At(1)
	from, lo, hi := r.Array(0)
	var growth function.Growth
	for start := len(elems.Data); lo < hi; lo++ {
		if column.Compare(from, lo, sought, row) != 0 {
			elems.AppendRow(from, lo)
		} else if len(r.Args) == 3 {
			elems.AppendRow(r.At(2))
		}
		if err := growth.Check(len(elems.Data) - start); err != nil {
			return err
		}
	}
	return nil
}
