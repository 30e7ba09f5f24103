package arithmetic

import (
	"math"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	for names, fn := range map[string]func(float64) float64{
		"ceil ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc,
		"sign": sign, "||/ cbrt": math.Cbrt, "erf": math.Erf, "erfc": math.Erfc,
	} {
		register(names, "(T) T total", "float8", function.Pure1(fn))
	}
	register("|/ sqrt", "(T) T", "float8", function.Map1(func(x float64) (float64, error) {
		if x < 0 {
			return 0, sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
		}
		return math.Sqrt(x), nil
	}))
	register("exp", "(T) T", "float8", function.Map1(func(x float64) (float64, error) {
		return checked(exp(wide{hi: x}), isInf(x), isInf(x))
	}))
	register("ln", "(T) T", "float8", logarithm(wide{hi: 1}))
	register("log log10", "(T) T", "float8", logarithm(log10OfE))
	register("^ pow power", "(T, T) T", "float8", function.Map2(power))
}

func registerFloat[T function.Float](t string) {
	register("+", "(T, T) T", t, operator(addFloats, func(a, b T) (T, error) { return checked(a+b, isInf(a) || isInf(b), true) }))
	register("-", "(T, T) T", t, operator(subtractFloats, func(a, b T) (T, error) { return checked(a-b, isInf(a) || isInf(b), true) }))
	register("*", "(T, T) T", t, operator(multiplyFloats, func(a, b T) (T, error) {
		return checked(a*b, isInf(a) || isInf(b), a == 0 || b == 0)
	}))
	register("/", "(T, T) T", t, operator(divideFloats, func(a, b T) (T, error) {
		if b == 0 && !math.IsNaN(float64(a)) {
			return 0, errDivisionByZero()
		}
		return checked(a/b, isInf(a), a == 0 || isInf(b))
	}))
	register("+", "(T) T total", t, function.Pure1(func(a T) T { return a }))
	register("-", "(T) T total", t, function.Pure1(func(a T) T { return -a }))
	register("@ abs", "(T) T total", t, function.Pure1(func(a T) T { return T(math.Abs(float64(a))) }))
}

func isInf[T function.Float](x T) bool { return math.IsInf(float64(x), 0) }

func checked[T function.Float](x T, mayBeInfinite, mayBeZero bool) (T, error) {
	return x, function.CheckFloat(float64(x), mayBeInfinite, mayBeZero)
}

func sign(x float64) float64 {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return 0
}

// logarithm returns the natural logarithm times a factor.
func logarithm(factor wide) function.Impl {
	return function.Map1(func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
		case x < 0:
			return 0, sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
		case isInf(x) || math.IsNaN(x):
			return x, nil
		}
		return ln(x).times(factor).hi, nil
	})
}

func power(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	case x < 0 && math.Floor(y) < y:
		return 0, sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	case x == 0 || x*0 != 0 || y*0 != 0:
		return math.Pow(x, y), nil
	case y == 2:
		return checked(x*x, false, false)
	case math.Abs(y) > 0x1p100: // too large to multiply, and the result is 0, 1 or infinite
		return checked(math.Pow(math.Abs(x), y), false, false)
	}
	result := exp(ln(math.Abs(x)).times(wide{hi: y}))
	if x < 0 && math.Mod(y, 2) != 0 {
		result = -result
	}
	return checked(result, false, false)
}
