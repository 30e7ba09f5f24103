package arithmetic

import (
	"math"
	"math/bits"
	"slices"

	"github.com/tarndb/tarn/internal/simd"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/function"
)

// integers holds the careful operations on one integer kind, whose values are held as T.
type integers[T function.Integer] struct {
	kind  types.Kind
	spare int16 // 64 less the kind's bits
}

func registerInteger[T function.Integer](kind types.Kind) {
	k, t := integers[T]{kind, 64 - 8*kind.Info().Size}, kind.Info().Name
	register("+", "(T, T) T", t, operator(k.bounded(simd.Add), k.add))
	register("-", "(T, T) T", t, operator(k.bounded(simd.Subtract), k.subtract))
	register("*", "(T, T) T", t, operator(k.bounded(multiplyIntegers), k.multiply))
	register("/", "(T, T) T", t, operator(divideIntegers, k.divide))
	register("% mod", "(T, T) T", t, operator(remainders, k.remainder))
	register("+", "(T) T total", t, function.Pure1(func(a T) T { return a }))
	register("-", "(T) T", t, function.Map1(k.negate))
	register("@ abs", "(T) T", t, function.Map1(k.abs))

	shiftMask := int32(max(63-k.spare, 31))
	register("&", "(T, T) T total", t, function.Pure2(func(a, b T) T { return a & b }))
	register("|", "(T, T) T total", t, function.Pure2(func(a, b T) T { return a | b }))
	register("#", "(T, T) T total", t, function.Pure2(func(a, b T) T { return a ^ b }))
	register("~", "(T) T total", t, function.Pure1(func(a T) T { return ^a }))
	register("<<", "(T, int4) T total", t, function.Pure2(func(a T, by int32) T { return k.wrap(int64(a) << (by & shiftMask)) }))
	register(">>", "(T, int4) T total", t, function.Pure2(func(a T, by int32) T { return a >> (by & shiftMask) }))
	if kind != types.Int2 {
		register("gcd", "(T, T) T", t, function.Map2(k.gcd))
		register("lcm", "(T, T) T", t, function.Map2(k.lcm))
	}
}

// bounded adds the check for a kind that is narrower than T.
func (k integers[T]) bounded(run loop[T]) loop[T] {
	if k.kind != types.Int2 {
		return run
	}
	return func(out, a, b []T) bool {
		return run(out, a, b) && slices.Min(out) >= math.MinInt16 && slices.Max(out) <= math.MaxInt16
	}
}

func (k integers[T]) wrap(n int64) T { return T(n << k.spare >> k.spare) }

// fit checks a result that was computed in 64 bits.
func (k integers[T]) fit(n int64, wrapped bool) (T, error) {
	if wrapped || int64(k.wrap(n)) != n {
		return 0, function.OutOfRange(k.kind)
	}
	return T(n), nil
}

func (k integers[T]) add(a, b T) (T, error) {
	sum := int64(a) + int64(b)
	return k.fit(sum, sum < int64(a) != (b < 0))
}

func (k integers[T]) subtract(a, b T) (T, error) {
	difference := int64(a) - int64(b)
	return k.fit(difference, difference > int64(a) != (b < 0))
}

func (k integers[T]) multiply(a, b T) (T, error) {
	x, y := int64(a), int64(b)
	high, low := bits.Mul64(uint64(x), uint64(y))
	return k.fit(int64(low), int64(high)-x>>63&y-y>>63&x != int64(low)>>63)
}

func (k integers[T]) divide(a, b T) (T, error) {
	switch b {
	case 0:
		return 0, errDivisionByZero()
	case -1:
		return k.negate(a)
	}
	return a / b, nil
}

func (integers[T]) remainder(a, b T) (T, error) {
	if b == 0 {
		return 0, errDivisionByZero()
	}
	return a % b, nil
}

func (k integers[T]) negate(a T) (T, error) { return k.subtract(0, a) }

func (k integers[T]) abs(a T) (T, error) {
	if a < 0 {
		return k.negate(a)
	}
	return a, nil
}

func (k integers[T]) gcd(a, b T) (T, error) {
	for b != 0 {
		a, b = b, a%b
	}
	return k.abs(a)
}

func (k integers[T]) lcm(a, b T) (T, error) {
	if a == 0 || b == 0 {
		return 0, nil
	}
	divisor, err := k.gcd(a, b)
	if err != nil {
		return 0, err
	}
	product, err := k.multiply(a/divisor, b)
	if err != nil {
		return 0, err
	}
	return k.abs(product)
}
