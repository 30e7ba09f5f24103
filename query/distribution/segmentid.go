package distribution

import (
	"slices"

	"github.com/tarndb/tarn/internal/bucket"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/plan"
)

// SegmentIDName is the name of the system column that has a row's bucket, and of the function that computes it.
const SegmentIDName = "gp_segment_id"

// SegmentID returns the expression for the bucket of a key, of which there may be no columns if there is one bucket.
// It is stable, since a table's distribution can be altered. Its last argument is the number of buckets.
func SegmentID(key []plan.Expr, buckets int) *plan.Call {
	args := append(slices.Clip(key), &plan.Const{Value: column.Of(types.Int4.Type(), int32(buckets))})
	f := &function.Function{Name: SegmentIDName, Args: plan.Types(args), Result: types.Int4.Type(), Volatility: function.Stable, Total: true}
	f.NewKernel = func() function.Kernel {
		var hasher bucket.Hasher
		result, vectors := column.New(f.Result), make([]*column.Vector, len(key))
		return func(_ *function.Env, args []*column.Vector, n int) (*column.Vector, error) {
			for i, v := range args[:len(key)] {
				if vectors[i] = v; v.Len() < n {
					vectors[i] = column.New(v.Type)
					vectors[i].AppendRepeat(v, 0, n)
				}
			}
			result.Reset()
			hasher.Assign(column.Extend[int32](result, n), vectors, buckets)
			return result, nil
		}
	}
	return &plan.Call{Func: f, Args: args}
}

// IsSegmentID reports whether SegmentID made an expression.
func IsSegmentID(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && call.Func.Name == SegmentIDName
}

// bucketsIn returns the number of buckets of an expression that is the SegmentID of a key, and otherwise 0.
func bucketsIn(e plan.Expr, key []*plan.Column) int {
	if !IsSegmentID(e) {
		return 0
	}
	args := e.(*plan.Call).Args
	if count, ok := args[len(args)-1].(*plan.Const); ok && slices.Equal(args[:len(args)-1], plan.Exprs(key)) {
		return int(column.Values[int32](count.Value)[0])
	}
	return 0
}
