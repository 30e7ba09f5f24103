package arithmetic

import (
	"cmp"
	"math/big"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

type numeric = decimal.Decimal

func init() {
	for names, fn := range map[string]func(numeric) numeric{
		"+": func(d numeric) numeric { return d }, "-": numeric.Neg, "@ abs": numeric.Abs, "sign": signOfNumeric,
		"ceil ceiling": numeric.Ceil, "floor": numeric.Floor, "trim_scale": numeric.TrimScale,
		"trunc": func(d numeric) numeric { return d.Trunc(0) },
	} {
		register(names, "(T) T total", "numeric", function.Pure1(fn))
	}
	for names, fn := range map[string]func(numeric) (numeric, error){
		"sqrt": numeric.Sqrt, "exp": numeric.Exp, "ln": numeric.Ln,
		"log log10": func(d numeric) (numeric, error) { return d.Log(decimal.New(10, 0)) },
	} {
		register(names, "(T) T", "numeric", function.Map1(fn))
	}
	for names, fn := range map[string]func(a, b numeric) (numeric, error){
		"% mod": numeric.Mod, "div": numeric.DivTrunc, "^ pow power": numeric.Pow, "lcm": lcmOfNumerics,
		"log": func(base, d numeric) (numeric, error) { return d.Log(base) },
	} {
		register(names, "(T, T) T", "numeric", function.Map2(fn))
	}
	register("gcd", "(T, T) T", "numeric", function.Pure2(gcdOfNumerics))
	function.Register("round(numeric, int4 = 0) numeric", function.Fast(roundScaled, function.Map2(numeric.Round)))
	function.Register("trunc(numeric, int4) numeric total", function.Pure2(numeric.Trunc))
	function.Register("scale(numeric) int4 total", function.Map1(scale))
	function.Register("min_scale(numeric) int4 total", function.Map1(func(d numeric) (int32, error) { return scale(d.TrimScale()) }))
	function.Register("factorial(int8) numeric", function.Map1(factorial))
}

// roundScaled is the loop that drops the same few digits from every row.
func roundScaled(out *column.Vector, args []*column.Vector, n int) bool {
	v, places := args[0], column.Values[int32](args[1])
	if !v.IsScaled() || len(places) > 1 || places[0] < 0 || places[0] > v.Scale || v.Scale-places[0] > decimal.MaxPow10 {
		return false
	}
	rounded, unit := out.ResetScaled(n, places[0]), decimal.Pow10[v.Scale-places[0]]
	for i, c := range column.Values[int64](v)[:n] {
		rounded[i] = c/unit + c%unit/((unit+1)/2)
	}
	return true
}

func isFinite(d numeric) bool { return d.Class() == decimal.Finite }

func signOfNumeric(d numeric) numeric {
	if d.Class() == decimal.NaN {
		return d
	}
	return decimal.New(int64(d.Sign()), 0)
}

func scale(d numeric) (int32, error) {
	if !isFinite(d) {
		return 0, function.ErrNull
	}
	return d.Scale(), nil
}

func gcdOfNumerics(a, b numeric) numeric {
	if !isFinite(a) || !isFinite(b) {
		return decimal.Special(decimal.NaN)
	}
	scale := max(a.Scale(), b.Scale())
	return decimal.NewBig(new(big.Int).GCD(nil, nil, a.BigAt(scale), b.BigAt(scale)), scale)
}

func lcmOfNumerics(a, b numeric) (numeric, error) {
	divisor := gcdOfNumerics(a, b)
	if !isFinite(divisor) || divisor.Sign() == 0 {
		return divisor, nil
	}
	factor, divisionErr := a.DivTrunc(divisor)
	product, productErr := factor.Mul(b)
	return product.Abs().Trunc(divisor.Scale()), cmp.Or(divisionErr, productErr)
}

func factorial(n int64) (numeric, error) {
	const greatestThatFits = 32177
	switch {
	case n < 0:
		return numeric{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > greatestThatFits:
		return numeric{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	return decimal.NewBig(new(big.Int).MulRange(1, n), 0), nil
}
