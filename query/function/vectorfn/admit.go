package vectorfn

import (
	"cmp"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// Admit returns the check on a real[] column that has a vector index. It is true, or NULL for NULL, or fails as the
// type vector would.
func Admit(name string, dimensions int) *function.Function {
	f := &function.Function{Name: "is_vector", Args: []types.Type{types.Float4.Array()}, Result: types.Bool.Type(), Strict: true}
	impl := function.Rows(func(out *column.Vector, r *function.Row) error {
		values := floats(r, 0)
		err := cmp.Or(checkNoNulls(r.At(0)), codec.CheckFinite(values))
		if len(values) != dimensions {
			err = sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", dimensions, len(values))
		}
		if err != nil {
			return sqlerr.Prefix(err, "column %q has a vector index", name)
		}
		column.Append(out, true)
		return nil
	})
	f.NewKernel = func() function.Kernel { return impl(f) }
	return f
}
