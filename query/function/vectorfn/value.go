package vectorfn

import (
	"math"
	"slices"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

var (
	errOverflow  = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	errUnderflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
)

func init() {
	for _, operator := range []struct {
		symbol, name string
		impl         function.Impl
	}{
		{"+", "vector_add", elementwise(func(a, b float32) (float32, bool) { return a + b, false })},
		{"-", "vector_sub", elementwise(func(a, b float32) (float32, bool) { return a - b, false })},
		{"*", "vector_mul", elementwise(func(a, b float32) (float32, bool) { return a * b, a*b == 0 && a != 0 && b != 0 })},
		{"||", "vector_concat", building(concatenate)},
	} {
		function.Register(operator.symbol+"(vector, vector) vector", operator.impl)
		function.Register(operator.name+"(vector, vector) vector", operator.impl)
	}
	function.Register("l2_normalize(vector) vector", building(normalize))
	function.Register("subvector(vector, int4, int4) vector", building(subvector))
	function.Register("vector_dims(vector) int4 total", function.Rows(func(out *column.Vector, r *function.Row) error {
		column.Append(out, int32(len(floats(r, 0))))
		return nil
	}))
	function.Register("vector_norm(vector) float8 total", function.Rows(func(out *column.Vector, r *function.Row) error {
		column.Append(out, norm(floats(r, 0)))
		return nil
	}))
	function.Register("vector_cmp(vector, vector) int4 total", function.Rows(func(out *column.Vector, r *function.Row) error {
		column.Append(out, int32(slices.Compare(floats(r, 0), floats(r, 1))))
		return nil
	}))

	function.RegisterCast("vector -> vector implicit", building(func(dst []float32, r *function.Row) ([]float32, error) {
		return append(dst, floats(r, 0)...), nil
	}))
	function.RegisterCast("vector -> float4[] implicit total", function.Rows(func(out *column.Vector, r *function.Row) error {
		out.AppendFloats(floats(r, 0))
		return nil
	}))
	for _, element := range []string{"int4", "float4", "float8", "numeric"} {
		function.RegisterCast(element+"[] -> vector assignment", building(fromArray))
	}
}

// building makes a function of fn, which appends the elements of a vector to dst.
func building(fn func(dst []float32, r *function.Row) ([]float32, error)) function.Impl {
	return func(f *function.Function) function.Kernel {
		var elements []float32
		return function.Rows(func(out *column.Vector, r *function.Row) (err error) {
			if elements, err = fn(elements[:0], r); err != nil {
				return err
			}
			return codec.AddEmbedding(out, elements)
		})(f)
	}
}

func elementwise(fn func(a, b float32) (result float32, underflows bool)) function.Impl {
	return building(func(dst []float32, r *function.Row) ([]float32, error) {
		a, b := floats(r, 0), floats(r, 1)
		if len(a) != len(b) {
			return nil, differentDimensions(a, b)
		}
		for i, x := range a {
			result, underflows := fn(x, b[i])
			if math.IsInf(float64(result), 0) {
				return nil, errOverflow
			} else if underflows {
				return nil, errUnderflow
			}
			dst = append(dst, result)
		}
		return dst, nil
	})
}

func concatenate(dst []float32, r *function.Row) ([]float32, error) {
	return append(append(dst, floats(r, 0)...), floats(r, 1)...), nil
}

func norm(v []float32) float64 { return math.Sqrt(simd.WideDot(v, v)) }

// normalize leaves a zero vector as it is.
func normalize(dst []float32, r *function.Row) ([]float32, error) {
	v := floats(r, 0)
	length := norm(v)
	if length == 0 {
		return append(dst, make([]float32, len(v))...), nil
	}
	for _, x := range v {
		dst = append(dst, float32(float64(x)/length))
	}
	return dst, nil
}

// subvector counts from 1, and leaves out what lies beyond either end, as substring does.
func subvector(dst []float32, r *function.Row) ([]float32, error) {
	v, start := floats(r, 0), r.Int(1)-1
	if lo, hi := max(start, 0), min(start+r.Int(2), len(v)); lo < hi {
		dst = append(dst, v[lo:hi]...)
	}
	return dst, nil
}

func fromArray(dst []float32, r *function.Row) ([]float32, error) {
	if err := checkNoNulls(r.At(0)); err != nil {
		return nil, err
	}
	elems, lo, hi := r.Array(0)
	if elems.Type.Is(types.Float4) {
		return append(dst, floats(r, 0)...), nil
	}
	for i := lo; i < hi; i++ {
		switch elems.Type.Kind {
		case types.Int4:
			dst = append(dst, float32(column.Values[int32](elems)[i]))
		case types.Float8:
			dst = append(dst, float32(column.Values[float64](elems)[i]))
		default:
			dst = append(dst, elems.Decimal(i).Float32())
		}
	}
	return dst, nil
}
