package tally

import (
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// The functions on stored tallies. SQL cannot name them. They take NULL for the tally of nothing.
var (
	// Plus adds two tallies.
	Plus = define("tally_plus", 2, Type, func(out *column.Vector, t cells) error {
		for i := range t {
			out.Data = t[i].append(out.Data)
		}
		out.EndValue()
		return nil
	})
	// Count gives the number of values.
	Count = define("tally_count", 1, types.Int8.Type(), func(out *column.Vector, t cells) error {
		column.Append(out, t.count())
		return nil
	})
	// Sum gives the sum of integers or numerics, or NULL if there are none.
	Sum = define("tally_sum", 1, types.Numeric.Type(), func(out *column.Vector, t cells) error {
		if len(t) == 0 {
			return function.ErrNull
		}
		sum, err := t.decimal()
		out.AppendDecimal(sum)
		return err
	})
	// FloatSum gives the sum of floats, or NULL if there are none.
	FloatSum = define("tally_float_sum", 1, types.Float8.Type(), func(out *column.Vector, t cells) error {
		if len(t) == 0 {
			return function.ErrNull
		}
		sum, ok := t.float()
		if !ok {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
		}
		column.Append(out, sum)
		return nil
	})
)

// define makes a function of the sum of its arguments.
func define(name string, args int, result types.Type, compute func(*column.Vector, cells) error) *function.Function {
	f := &function.Function{Name: name, Result: result}
	for range args {
		f.Args = append(f.Args, Type)
	}
	f.NewKernel = func() function.Kernel {
		var t cells
		return function.Rows(func(out *column.Vector, r *function.Row) error {
			t = t[:0]
			for arg := range r.Args {
				if v, i := r.At(arg); !v.IsNull(i) {
					t = t.with(v.Bytes(i))
				}
			}
			return compute(out, t)
		})(f)
	}
	return f
}
