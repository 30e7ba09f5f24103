package vectorfn

import (
	"cmp"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// Check returns an error unless a row of a vector or real[] is a finite vector of so many dimensions.
func Check(v *column.Vector, row, dimensions int) error {
	switch values := v.Floats(row); {
	case len(values) != dimensions:
		return sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", dimensions, len(values))
	case v.Type.IsArray:
		return cmp.Or(checkNoNulls(v, row), codec.CheckFinite(values))
	}
	return nil
}

// Admit returns the check on a real[] column that has a vector index. It is true, or NULL for NULL, or fails as the
// type vector would.
func Admit(name string, dimensions int) *function.Function {
	f := &function.Function{Name: "is_vector", Args: []types.Type{types.Float4.Array()}, Result: types.Bool.Type(), Strict: true}
	impl := function.Rows(func(out *column.Vector, r *function.Row) error {
		v, row := r.At(0)
		if err := Check(v, row, dimensions); err != nil {
			return sqlerr.Prefix(err, "column %q has a vector index", name)
		}
		column.Append(out, true)
		return nil
	})
	f.NewKernel = func() function.Kernel { return impl(f) }
	return f
}
