package simd

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// integers returns values of every size, the type's ends among them.
func integers[T Integer](random *rand.Rand, n, shift int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.Uint64()) >> shift
	}
	return values
}

func checkIntegerKernels[T Integer](t *testing.T, random *rand.Rand) {
	for n := range 400 {
		shift := random.IntN(4) * random.IntN(11)
		a, b, ends := integers[T](random, n%70, shift), integers[T](random, n%70, shift), integers[T](random, 2, shift)
		if len(a) > 0 && n%3 == 0 {
			ends[n%2] = a[0]
		}
		var between, flagged []uint32
		var sums, differences []T
		flags, total, sumsFit, differencesFit := make([]bool, len(a)), new(big.Int), true, true
		for i, x := range a {
			above, below := x >= ends[0], x <= ends[1]
			if above && below || ends[1] < ends[0] && (above || below) {
				between = append(between, uint32(i))
			}
			if flags[i] = above; above == (n%2 == 0) {
				flagged = append(flagged, uint32(i))
			}
			total.Add(total, big.NewInt(int64(x)))
			sums, differences = append(sums, x+b[i]), append(differences, x-b[i])
			sumsFit, differencesFit = sumsFit && sums[i] < x == (b[i] < 0), differencesFit && differences[i] > x == (b[i] < 0)
		}
		if got := Between(make([]uint32, len(a)), a, ends[0], ends[1]); !slices.Equal(got, between) {
			t.Fatalf("%v between %v: %v, not %v", a, ends, got, between)
		}
		if got := Flagged(make([]uint32, len(a)), flags, n%2 == 0); !slices.Equal(got, flagged) {
			t.Fatalf("%v: %v, not %v", flags, got, flagged)
		}
		high, low := Sum(a)
		if got := new(big.Int).Lsh(big.NewInt(high), 32); low < 0 || got.Add(got, big.NewInt(low)).Cmp(total) != 0 {
			t.Fatalf("the sum of %v is %v, not %v", a, total, got)
		}
		out := make([]T, len(a))
		if fit := Add(out, a, b); fit != sumsFit || !slices.Equal(out, sums) {
			t.Fatalf("%v + %v: %v, %v", a, b, out, fit)
		}
		if fit := Subtract(out, a, b); fit != differencesFit || !slices.Equal(out, differences) {
			t.Fatalf("%v - %v: %v, %v", a, b, out, fit)
		}
	}
}

func TestIntegerKernelsEqualPlainArithmetic(t *testing.T) {
	eachForm(t, checkIntegerKernels[int32])
	eachForm(t, checkIntegerKernels[int64])
}
