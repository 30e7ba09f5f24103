package array

import (
	"fmt"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register(function.SubscriptName+"(anyarray, int4) anyelement total", function.Rows(func(out *column.Vector, r *function.Row) error {
		elems, lo, hi := r.Array(0)
		if r.Int(1) < 1 || r.Int(1) > hi-lo {
			return function.ErrNull
		}
		out.AppendRow(elems, lo+r.Int(1)-1)
		return nil
	}))
	function.Register("cardinality(anyarray) int4 total", function.Rows(func(out *column.Vector, r *function.Row) error {
		column.Append(out, int32(length(r)))
		return nil
	}))
	function.Register("array_length(anyarray, int4) int4 total", dimension(length))
	function.Register("array_upper(anyarray, int4) int4 total", dimension(length))
	function.Register("array_lower(anyarray, int4) int4 total", dimension(func(*function.Row) int { return 1 }))
	function.Register("array_ndims(anyarray) int4 total", dimension(func(*function.Row) int { return 1 }))
	function.Register("array_dims(anyarray) text total", function.Rows(func(out *column.Vector, r *function.Row) error {
		if length(r) == 0 {
			return function.ErrNull
		}
		out.Data = fmt.Appendf(out.Data, "[1:%d]", length(r))
		out.EndValue()
		return nil
	}))
	function.Register("array_to_string(anyarray, text) text prints", join)
	function.Register("array_to_string(anyarray, text, text) text prints lax", join)

	function.RegisterSet("unnest(anyarray) anyelement", func(*function.Function) function.Generator { return new(unnest) })
	function.RegisterSet("generate_subscripts(anyarray, int4, bool = false) int4", function.Expand(func(out []*column.Vector, r *function.Row) error {
		if r.Int(1) != 1 {
			return nil
		}
		subscripts := column.Extend[int32](out[0], length(r))
		for i := range subscripts {
			subscripts[i] = int32(i + 1)
		}
		if function.Arg[bool](r, 2) {
			slices.Reverse(subscripts)
		}
		return nil
	}))
}

func length(r *function.Row) int {
	_, lo, hi := r.Array(0)
	return hi - lo
}

// dimension describes the first dimension, which an empty array lacks.
func dimension(measure func(*function.Row) int) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		if length(r) == 0 || len(r.Args) == 2 && r.Int(1) != 1 {
			return function.ErrNull
		}
		column.Append(out, int32(measure(r)))
		return nil
	})
}

// join leaves out NULL elements unless a third argument spells them.
func join(f *function.Function) function.Kernel {
	printer := function.Printer{Type: f.Args[0].Elem()}
	var growth function.Growth
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		if r.IsNull(0) || r.IsNull(1) {
			return function.ErrNull
		}
		elems, lo, hi := r.Array(0)
		for start, between := len(out.Data), ""; lo < hi; lo++ {
			if !elems.IsNull(lo) {
				out.Data, between = printer.Append(append(out.Data, between...), r.Env, elems, lo), r.Str(1)
			} else if len(r.Args) == 3 && !r.IsNull(2) {
				out.Data, between = append(append(out.Data, between...), r.Str(2)...), r.Str(1)
			}
			if err := growth.Check(len(out.Data) - start); err != nil {
				return err
			}
		}
		out.EndValue()
		return nil
	})(f)
}

type unnest struct {
	elems     *column.Vector
	next, end int
}

func (u *unnest) Start(env *function.Env, args []*column.Vector, row int) error {
	r := function.NewRow(env, args, row)
	u.elems, u.next, u.end = r.Array(0)
	return nil
}

func (u *unnest) Next(out []*column.Vector, limit int) (int, error) {
	count := min(limit, u.end-u.next)
	out[0].AppendRange(u.elems, u.next, u.next+count)
	u.next += count
	return count, nil
}
