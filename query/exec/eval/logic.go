package eval

import (
	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/selection"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/plan"
)

// booleans makes a scratch vector n booleans of any value and no NULLs, and returns them.
func booleans(scratch **column.Vector, n int) []bool {
	return column.Extend[bool](reset(scratch, types.Bool.Type()), n)
}

// stride returns what to multiply a row number by to index v: 0 if its one row stands for all.
func stride(v *column.Vector) int { return branchless.Bit(v.Len() > 1) }

func notStep(operand int) step {
	var result *column.Vector
	return func(f *frame) (*column.Vector, error) {
		v := f.values[operand]
		out := booleans(&result, v.Len())
		for i, b := range column.Values[bool](v) {
			out[i] = !b
		}
		result.Nulls = append(result.Nulls, v.Nulls...)
		return result, nil
	}
}

func isNullStep(operand int) step {
	var result *column.Vector
	return func(f *frame) (*column.Vector, error) {
		v := f.values[operand]
		out := booleans(&result, v.Len())
		clear(out[copy(out, v.Nulls):])
		return result, nil
	}
}

func sameStep(left, right int) step {
	var result *column.Vector
	return func(f *frame) (*column.Vector, error) {
		a, b := f.values[left], f.values[right]
		aStride, bStride := stride(a), stride(b)
		out := booleans(&result, len(f.rows))
		for i := range out {
			out[i] = column.Compare(a, i*aStride, b, i*bStride) == 0
		}
		return result, nil
	}
}

// connectiveStep computes OR if decisive is true, and AND if it is false. Each argument sees only the rows
// for which no earlier one was decisive.
func (c *compiler) connectiveStep(args []plan.Expr, decisive bool) step {
	programs := c.programs(args)
	var result *column.Vector
	var open, rows []uint32 // the unsettled rows: their places in the result, and their numbers
	return func(f *frame) (*column.Vector, error) {
		out := booleans(&result, len(f.rows))
		open, rows = append(open[:0], selection.All(len(out))...), append(rows[:0], f.rows...)
		for _, p := range programs {
			v, err := p.value(f.source, rows)
			if err != nil {
				return nil, err
			}
			if v.HasNulls() {
				result.NullFlags()
			}
			values, step, kept := column.Values[bool](v), stride(v), 0
			for i, place := range open {
				null := v.IsNull(i * step)
				settled := values[i*step] == decisive && !null
				if result.HasNulls() {
					result.Nulls[place] = !settled && (null || result.Nulls[place])
				}
				out[place] = settled == decisive
				open[kept], rows[kept] = place, rows[i]
				kept += branchless.Bit(!settled)
			}
			if open, rows = open[:kept], rows[:kept]; kept == 0 {
				break
			}
		}
		return result, nil
	}
}

func (c *compiler) programs(exprs []plan.Expr) []*Program {
	programs := make([]*Program, len(exprs))
	for i, e := range exprs {
		programs[i] = c.program(e)
	}
	return programs
}
