// Package general registers the functions that belong to no one type: those that choose among or count their
// arguments, make UUIDs, or tell of the server.
package general

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for name, direction := range map[string]int{"least": -1, "greatest": 1} {
		function.RegisterWith(name+"(anycompatible...) anycompatible lax total", func(f *function.Function) error {
			f.NewKernel = func() function.Kernel { return extreme(direction)(f) }
			return function.CheckOrderable(f.Result)
		})
	}
	for name, null := range map[string]bool{"num_nulls": true, "num_nonnulls": false} {
		function.Register(name+"(any...) int4 lax total", function.Rows(func(out *column.Vector, r *function.Row) error {
			count := int32(0)
			for arg := range r.Args {
				if r.IsNull(arg) == null {
					count++
				}
			}
			column.Append(out, count)
			return nil
		}))
	}
}

// extreme gives the first of the arguments that lie furthest in a direction, passing over NULLs.
func extreme(direction int) function.Impl {
	return function.Rows(func(out *column.Vector, r *function.Row) error {
		best, bestRow := r.At(0)
		for arg := 1; arg < len(r.Args); arg++ {
			if v, row := r.At(arg); !v.IsNull(row) && (best.IsNull(bestRow) || column.Compare(v, row, best, bestRow) == direction) {
				best, bestRow = v, row
			}
		}
		out.AppendRow(best, bestRow)
		return nil
	})
}
