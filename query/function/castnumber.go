package function

import (
	"math"

	"github.com/tarndb/tarn/internal/branchless"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

func init() {
	registerIntegerCasts[int32](types.Int2)
	registerIntegerCasts[int32](types.Int4)
	registerIntegerCasts[int64](types.Int8)
	RegisterCast("int2 -> int4 implicit", nil)
	RegisterCast("int2 -> int8 implicit total", widen[int32, int64])
	RegisterCast("int4 -> int8 implicit total", widen[int32, int64])
	RegisterCast("int4 -> int2 assignment", Map1(narrow[int32, int32](types.Int2)))
	RegisterCast("int8 -> int2 assignment", Map1(narrow[int64, int32](types.Int2)))
	RegisterCast("int8 -> int4 assignment", Map1(narrow[int64, int32](types.Int4)))
	RegisterCast("int4 -> bool explicit total", Pure1(func(n int32) bool { return n != 0 }))
	RegisterCast("bool -> int4 explicit total", Pure1(func(b bool) int32 { return int32(branchless.Bit(b)) }))

	RegisterCast("float4 -> float8 implicit total", widen[float32, float64])
	RegisterCast("float8 -> float4 assignment", Map1(func(x float64) (float32, error) {
		return float32(x), CheckFloat(float64(float32(x)), math.IsInf(x, 0), x == 0)
	}))
	RegisterCast("float4 -> numeric assignment total", Pure1(decimal.FromFloat32))
	RegisterCast("float8 -> numeric assignment total", Pure1(decimal.FromFloat64))
	RegisterCast("numeric -> float4 implicit", Map1(numericToFloat(types.Float4, decimal.Decimal.Float32)))
	RegisterCast("numeric -> float8 implicit", Fast(scaledToFloat, Map1(numericToFloat(types.Float8, decimal.Decimal.Float64))))
	RegisterCast("numeric -> numeric implicit", func(f *Function) Kernel {
		precision, scale := f.Result.Precision, int32(f.Result.Scale)
		fit := func(d decimal.Decimal) (decimal.Decimal, error) { return d.Fit(precision, scale) }
		return Fast(fitScaled, Map1(fit))(f)
	})

	for _, kind := range []string{"oid", "regclass", "regtype", "regproc", "regnamespace"} {
		unsigned := Pure1(func(n int32) int64 { return int64(uint32(n)) })
		RegisterCast("int2 -> "+kind+" implicit total", unsigned)
		RegisterCast("int4 -> "+kind+" implicit total", unsigned)
		RegisterCast("int8 -> "+kind+" implicit", Map1(func(n int64) (int64, error) {
			if n != int64(uint32(n)) {
				return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "OID out of range")
			}
			return n, nil
		}))
		RegisterCast(kind+" -> int4 assignment total", widen[int64, int32])
		RegisterCast(kind+" -> int8 assignment", nil)
		if kind != "oid" {
			RegisterCast(kind+" -> oid implicit", nil)
			RegisterCast("oid -> "+kind+" implicit", nil)
		}
	}
}

func registerIntegerCasts[T Integer](kind types.Kind) {
	name := kind.Info().Name
	RegisterCast(name+" -> float4 implicit total", widen[T, float32])
	RegisterCast(name+" -> float8 implicit total", widen[T, float64])
	RegisterCast(name+" -> numeric implicit total", widen[T, int64])
	fit := narrow[int64, T](kind)
	fromFloat := func(x float64) (T, error) {
		if x = math.RoundToEven(x); x >= -0x1p63 && x < 0x1p63 {
			return fit(int64(x))
		}
		return 0, OutOfRange(kind)
	}
	RegisterCast("float8 -> "+name+" assignment", Map1(fromFloat))
	RegisterCast("float4 -> "+name+" assignment", Map1(func(x float32) (T, error) { return fromFloat(float64(x)) }))
	RegisterCast("numeric -> "+name+" assignment", Map1(func(d decimal.Decimal) (T, error) {
		switch n, ok := d.Int64(); {
		case ok:
			return fit(n)
		case d.Class() == decimal.NaN:
			return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert NaN to %s", kind.Type())
		case d.Class() != decimal.Finite:
			return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert infinity to %s", kind.Type())
		}
		return 0, OutOfRange(kind)
	}))
}

// Integer is the set of Go types that hold SQL's integers.
type Integer interface{ int32 | int64 }

// Float is the set of Go types that hold SQL's floats.
type Float interface{ float32 | float64 }

// OutOfRange returns the error for an integer that does not fit its kind.
func OutOfRange(kind types.Kind) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", kind.Type())
}

// CheckFloat refuses a result that became infinite or zero without cause.
func CheckFloat(x float64, mayBeInfinite, mayBeZero bool) error {
	switch {
	case math.IsInf(x, 0) && !mayBeInfinite:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	case x == 0 && !mayBeZero:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
	}
	return nil
}

func narrow[A, R Integer](kind types.Kind) func(A) (R, error) {
	spare := 64 - 8*kind.Info().Size
	return func(n A) (R, error) {
		if int64(n)<<spare>>spare != int64(n) {
			return 0, OutOfRange(kind)
		}
		return R(n), nil
	}
}

// widen converts as Go does. A numeric result has scale 0.
func widen[A, R Integer | Float](f *Function) Kernel {
	return Fast(func(out *column.Vector, args []*column.Vector, n int) bool {
		if out.IsScaled() {
			out.ResetScaled(0, 0)
		}
		to := column.Extend[R](out, n)
		for i, value := range column.Values[A](args[0])[:len(to)] {
			to[i] = R(value)
		}
		return true
	}, nil)(f)
}

func numericToFloat[T Float](kind types.Kind, convert func(decimal.Decimal) T) func(decimal.Decimal) (T, error) {
	return func(d decimal.Decimal) (T, error) {
		x := convert(d)
		if CheckFloat(float64(x), d.Class() != decimal.Finite, d.Sign() == 0) != nil {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, d, kind.Type())
		}
		return x, nil
	}
}

// scaledToFloat divides two floats that are exact, so the quotient is correctly rounded.
func scaledToFloat(out *column.Vector, args []*column.Vector, n int) bool {
	const mantissaBits = 53
	v := args[0]
	if !v.IsScaled() || v.Scale > decimal.MaxPow10 || MagnitudeBits(column.Values[int64](v)) > mantissaBits {
		return false
	}
	to, unit := column.Extend[float64](out, n), float64(decimal.Pow10[v.Scale])
	for i, coefficient := range column.Values[int64](v)[:len(to)] {
		to[i] = float64(coefficient) / unit
	}
	return true
}

// fitScaled handles the numerics that need no rounding and are well within the precision.
func fitScaled(out *column.Vector, args []*column.Vector, n int) bool {
	v, scale := args[0], int32(out.Type.Scale)
	if !v.IsScaled() || v.Scale > scale {
		return false
	}
	to := out.ResetScaled(n, scale)
	if !rescale(to, column.Values[int64](v), scale-v.Scale) {
		return false
	}
	return out.Type.Precision > decimal.MaxPow10 || uint64(1)<<MagnitudeBits(to) < uint64(decimal.Pow10[out.Type.Precision])
}
