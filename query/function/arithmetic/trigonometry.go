package arithmetic

import (
	"math"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

const radiansPerDegree = math.Pi / 180

func init() {
	const finite = math.MaxFloat64
	infinity := math.Inf(1)
	for name, f := range map[string]struct {
		compute  func(float64) float64
		min, max float64
	}{
		"sin":   {math.Sin, -finite, finite},
		"cos":   {math.Cos, -finite, finite},
		"tan":   {math.Tan, -finite, finite},
		"cot":   {func(x float64) float64 { return 1 / math.Tan(x) }, -finite, finite},
		"asin":  {math.Asin, -1, 1},
		"acos":  {math.Acos, -1, 1},
		"atan":  {math.Atan, -infinity, infinity},
		"sind":  {sinDegrees, -finite, finite},
		"cosd":  {cosDegrees, -finite, finite},
		"tand":  {func(x float64) float64 { return sinDegrees(x)/cosDegrees(x) + 0 }, -finite, finite},
		"cotd":  {func(x float64) float64 { return cosDegrees(x)/sinDegrees(x) + 0 }, -finite, finite},
		"asind": {asinDegrees, -1, 1},
		"acosd": {acosDegrees, -1, 1},
		"atand": {func(x float64) float64 { return math.Atan(x) / radiansPerDegree }, -infinity, infinity},
		"sinh":  {math.Sinh, -infinity, infinity},
		"cosh":  {math.Cosh, -infinity, infinity},
		"tanh":  {math.Tanh, -infinity, infinity},
		"asinh": {math.Asinh, -infinity, infinity},
		"acosh": {math.Acosh, 1, infinity},
		"atanh": {math.Atanh, -1, 1},
	} {
		register(name, "(T) T", "float8", function.Map1(func(x float64) (float64, error) {
			if x < f.min || x > f.max {
				return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
			}
			return f.compute(x), nil
		}))
	}
	register("atan2", "(T, T) T total", "float8", function.Pure2(math.Atan2))
	register("atan2d", "(T, T) T total", "float8", function.Pure2(func(y, x float64) float64 { return math.Atan2(y, x) / radiansPerDegree }))
	register("degrees", "(T) T", "float8", function.Map1(func(x float64) (float64, error) { return checked(x/radiansPerDegree, isInf(x), x == 0) }))
	register("radians", "(T) T", "float8", function.Map1(func(x float64) (float64, error) { return checked(x*radiansPerDegree, isInf(x), x == 0) }))
	function.Register("pi() float8 total", function.Rows(func(out *column.Vector, _ *function.Row) error {
		column.Append(out, math.Pi)
		return nil
	}))
}

// The functions on degrees are exact wherever the answer is 0, 1/2 or 1.

func sinDegrees(x float64) float64 {
	negative := x < 0
	if x = math.Mod(math.Abs(x), 360); x > 180 {
		x, negative = 360-x, !negative
	}
	var sine float64
	switch x = min(x, 180-x); {
	case x == 30:
		sine = 0.5
	case x < 45:
		sine = math.Sin(x * radiansPerDegree)
	default:
		sine = math.Cos((90 - x) * radiansPerDegree)
	}
	if negative {
		return -sine
	}
	return sine
}

func cosDegrees(x float64) float64 {
	x = math.Mod(math.Abs(x), 360)
	return sinDegrees(90 - min(x, 360-x))
}

func asinDegrees(x float64) float64 {
	if math.Abs(x) == 0.5 {
		return 60 * x
	}
	return math.Asin(x) / radiansPerDegree
}

func acosDegrees(x float64) float64 {
	if math.Abs(x) <= 0.5 {
		return 90 - asinDegrees(x)
	}
	return math.Acos(x) / radiansPerDegree
}
