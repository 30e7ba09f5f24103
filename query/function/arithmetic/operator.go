// Package arithmetic registers the operators and mathematical functions on integers, floats and numerics.
package arithmetic

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// Each of + - * / has a loop, which runs over whole slices and only notices that something may have gone
// wrong, and a careful form for single values, which says what.

func init() {
	registerInteger[int32](types.Int2)
	registerInteger[int32](types.Int4)
	registerInteger[int64](types.Int8)
	registerFloat[float32]("float4")
	registerFloat[float64]("float8")
	function.Register("+(numeric, numeric) numeric", alignedOperator(simd.Add[int64], decimal.Decimal.Add))
	function.Register("-(numeric, numeric) numeric", alignedOperator(simd.Subtract[int64], decimal.Decimal.Sub))
	function.Register("*(numeric, numeric) numeric", multiplyNumerics)
	function.Register("/(numeric, numeric) numeric", function.Map2(decimal.Decimal.Div))

	for _, pair := range [][2]types.Kind{
		{types.Int2, types.Int4}, {types.Int2, types.Int8}, {types.Int4, types.Int8}, {types.Float4, types.Float8},
	} {
		narrow, wide := pair[0].Info().Name, pair[1].Info().Name
		for _, symbol := range []string{"+", "-", "*", "/"} {
			function.RegisterAlias(symbol+"("+narrow+", "+wide+")", pair[1], pair[1])
			function.RegisterAlias(symbol+"("+wide+", "+narrow+")", pair[1], pair[1])
		}
	}
}

func errDivisionByZero() error { return sqlerr.New(sqlerr.DivisionByZero, "division by zero") }

// register adds a function under several names. Each T in the signature stands for the type.
func register(names, signature, t string, impl function.Impl) {
	for name := range strings.FieldsSeq(names) {
		function.Register(name+strings.ReplaceAll(signature, "T", t), impl)
	}
}

type number interface {
	function.Integer | function.Float
}

// loop combines slices of one length, and reports whether every result is surely right.
type loop[T number] func(out, a, b []T) bool

// spreader stretches a single value to a slice, which it keeps for as long as the value stays the same.
type spreader[T number] struct{ copies []T }

func (s *spreader[T]) spread(values []T, n int) []T {
	if len(values) == n {
		return values
	}
	if len(s.copies) < n || math.Float64bits(float64(s.copies[0])) != math.Float64bits(float64(values[0])) || s.copies[0] != values[0] {
		s.copies = slices.Grow(s.copies[:0], n)[:n]
		for i := range s.copies {
			s.copies[i] = values[0]
		}
	}
	return s.copies[:n]
}

func operator[T number](run loop[T], careful func(a, b T) (T, error)) function.Impl {
	return func(f *function.Function) function.Kernel {
		var s spreader[T]
		return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
			return run(column.Extend[T](out, n), s.spread(column.Values[T](args[0]), n), s.spread(column.Values[T](args[1]), n))
		}, function.Map2(careful))(f)
	}
}

func alignedOperator(run loop[int64], careful func(a, b decimal.Decimal) (decimal.Decimal, error)) function.Impl {
	return func(f *function.Function) function.Kernel {
		var s spreader[int64]
		var aligner function.Aligner
		return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
			a, b, scale, ok := aligner.Align(args[0], args[1])
			return ok && run(out.ResetScaled(n, scale), s.spread(a, n), s.spread(b, n))
		}, function.Map2(careful))(f)
	}
}

func multiplyNumerics(f *function.Function) function.Kernel {
	const maxFastScale = 1000 // far below the scale at which a product is rounded
	var s spreader[int64]
	return function.Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		a, b := args[0], args[1]
		return a.IsScaled() && b.IsScaled() && a.Scale+b.Scale <= maxFastScale &&
			multiplyIntegers(out.ResetScaled(n, a.Scale+b.Scale), s.spread(column.Values[int64](a), n), s.spread(column.Values[int64](b), n))
	}, function.Map2(decimal.Decimal.Mul))(f)
}

func multiplyIntegers[T function.Integer](out, a, b []T) bool {
	var aBits, bBits T
	limit := 8*int(unsafe.Sizeof(aBits)) - 1
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		x, y := a[i], b[i]
		out[i], aBits, bBits = x*y, aBits|x, bBits|y
	}
	if aBits|bBits < 0 {
		return function.MagnitudeBits(a)+function.MagnitudeBits(b) < limit
	}
	return bits.Len64(uint64(aBits))+bits.Len64(uint64(bBits)) < limit
}

func divideIntegers[T function.Integer](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if b[i] == 0 || b[i] == -1 {
			return false
		}
		out[i] = a[i] / b[i]
	}
	return true
}

func remainders[T function.Integer](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if b[i] == 0 {
			return false
		}
		out[i] = a[i] % b[i]
	}
	return true
}

// A float loop gives up on any result that is not finite, and on any zero that may be an underflow.

func addFloats[T function.Float](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if out[i] = a[i] + b[i]; out[i]*0 != 0 {
			return false
		}
	}
	return true
}

func subtractFloats[T function.Float](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if out[i] = a[i] - b[i]; out[i]*0 != 0 {
			return false
		}
	}
	return true
}

func multiplyFloats[T function.Float](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		x, y := a[i], b[i]
		if out[i] = x * y; out[i]*0 != 0 || out[i] == 0 && x != 0 && y != 0 {
			return false
		}
	}
	return true
}

func divideFloats[T function.Float](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		x := a[i]
		if out[i] = x / b[i]; out[i]*0 != 0 || out[i] == 0 && x != 0 {
			return false
		}
	}
	return true
}
