package arithmetic

import (
	cryptorand "crypto/rand"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/function"
)

func init() {
	function.Register("random() float8 volatile total", function.Fast(func(out *column.Vector, _ []*column.Vector, n int) bool {
		values := column.Extend[float64](out, n)
		for i := range values {
			values[i] = rand.Float64()
		}
		return true
	}, nil))
	function.Register("random(min int4, max int4) int4 volatile", function.Map2(randomInteger[int32]))
	function.Register("random(min int8, max int8) int8 volatile", function.Map2(randomInteger[int64]))
	function.Register("random(min numeric, max numeric) numeric volatile", function.Map2(randomNumeric))
	function.Register("random_normal(mean float8 = 0, stddev float8 = 1) float8 volatile total",
		function.Pure2(func(mean, deviation float64) float64 { return mean + deviation*rand.NormFloat64() }))
}

func errEmptyRange() error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "lower bound must be less than or equal to upper bound")
}

func randomInteger[T function.Integer](lo, hi T) (T, error) {
	switch span := uint64(hi) - uint64(lo); {
	case lo > hi:
		return 0, errEmptyRange()
	case span == math.MaxUint64:
		return T(rand.Uint64()), nil
	default:
		return lo + T(rand.Uint64N(span+1)), nil
	}
}

func randomNumeric(lo, hi numeric) (numeric, error) {
	if !isFinite(lo) || !isFinite(hi) {
		return lo, sqlerr.New(sqlerr.InvalidParameterValue, "bounds cannot be NaN or infinity")
	}
	if lo.Cmp(hi) > 0 {
		return lo, errEmptyRange()
	}
	scale := max(lo.Scale(), hi.Scale())
	span := new(big.Int).Sub(hi.BigAt(scale), lo.BigAt(scale))
	offset, err := cryptorand.Int(cryptorand.Reader, span.Add(span, big.NewInt(1)))
	if err != nil {
		return lo, err
	}
	return decimal.NewBig(offset.Add(offset, lo.BigAt(scale)), scale), nil
}
