package delta

import (
	"bytes"
	"slices"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// identical tests that nothing can tell two lists of values apart. SQL's equality will not do for deciding that a row
// is unchanged: it takes 1.0 for 1.00, and json has none.
func identical(a, b []*plan.Column) plan.Expr {
	args := plan.Exprs(slices.Concat(a, b))
	f := &function.Function{Name: "identical", Args: plan.Types(args), Result: types.Bool.Type(), Total: true}
	f.NewKernel = func() function.Kernel {
		out := column.New(f.Result)
		return func(_ *function.Env, args []*column.Vector, n int) (*column.Vector, error) {
			out.Reset()
			results := column.Extend[bool](out, n)
			for row := range results {
				results[row] = true
				for i := 0; i < len(a) && results[row]; i++ {
					x, y := args[i], args[len(a)+i]
					results[row] = identicalValues(x, row&function.Mask(x), y, row&function.Mask(y))
				}
			}
			return out, nil
		}
	}
	return &plan.Call{Func: f, Args: args}
}

func identicalValues(a *column.Vector, i int, b *column.Vector, j int) bool {
	if a.IsNull(i) || b.IsNull(j) {
		return a.IsNull(i) == b.IsNull(j)
	}
	switch a.Type.Layout() {
	case types.LayoutBytes:
		return bytes.Equal(a.Bytes(i), b.Bytes(j))
	case types.LayoutNumeric:
		x, y := a.Decimal(i), b.Decimal(j)
		return x.Scale() == y.Scale() && x.Cmp(y) == 0
	case types.LayoutList:
		at, end := a.Span(i)
		other, otherEnd := b.Span(j)
		for ; at < end && other < otherEnd && identicalValues(a.Elems, at, b.Elems, other); at++ {
			other++
		}
		return at == end && other == otherEnd
	default:
		width := a.Width()
		return bytes.Equal(a.Data[i*width:][:width], b.Data[j*width:][:width])
	}
}
