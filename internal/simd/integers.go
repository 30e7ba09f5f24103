package simd

// The kernels on integers do the leading multiple of eight values in assembly, and the rest, or all, in Go.

import (
	"unsafe"

	"github.com/tarndb/tarn/internal/branchless"
)

// Integer is the set of types that the kernels on integers take.
type Integer interface{ int32 | int64 }

// setBits lists, in a byte each, the places of the bits that are set in its index.
var setBits = func() (table [256]uint64) {
	for mask := range table {
		for bit := 7; bit >= 0; bit-- {
			if mask>>bit&1 != 0 {
				table[mask] = table[mask]<<8 | uint64(bit)
			}
		}
	}
	return table
}()

// leading returns how many of n values the assembly takes.
func leading(n int) int {
	if !accelerated {
		return 0
	}
	return n &^ 7
}

func isWide[T Integer]() bool { return unsafe.Sizeof(T(0)) == 8 }

func start[T any](values []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(values)) }

// Between returns, in out, the places of the values from low up to high. If high is less than low, the range runs on
// from the type's greatest value to its least. Out has room for all.
func Between[T Integer](out []uint32, values []T, low, high T) []uint32 {
	out = out[:len(values)]
	// With the sign bit flipped, a signed comparison orders differences as unsigned ones.
	flip := T(-1) << (8*unsafe.Sizeof(low) - 1)
	shift, most, done, kept := low^flip, (high-low)^flip, leading(len(values)), 0
	switch {
	case done == 0:
	case isWide[T]():
		kept = between64AVX2(start(out), start(values), done, int64(shift), int64(most), &setBits)
	default:
		kept = between32AVX2(start(out), start(values), done, int64(shift), int64(most), &setBits)
	}
	for i := done; i < len(values); i++ {
		out[kept] = uint32(i)
		kept += branchless.Bit(values[i]-shift <= most)
	}
	return out[:kept]
}

// Flagged returns, in out, the places of the flags that equal want. Out has room for all.
func Flagged(out []uint32, flags []bool, want bool) []uint32 {
	out = out[:len(flags)]
	done, kept := leading(len(flags)), 0
	if done > 0 {
		kept = flaggedAVX2(start(out), start(flags), done, 0xff*branchless.Bit(!want), &setBits)
	}
	for i := done; i < len(flags); i++ {
		out[kept] = uint32(i)
		kept += branchless.Bit(flags[i] == want)
	}
	return out[:kept]
}

// Sum adds fewer than 2^31 values. Their total is high * 2^32 + low, and low is not negative.
func Sum[T Integer](values []T) (high, low int64) {
	var lanes [8]int64 // four of low words, and four of high
	done := leading(len(values))
	switch {
	case done == 0:
	case isWide[T]():
		sum64AVX2(&lanes, start(values), done)
		high = -int64(done) << 31 // The assembly makes each high word unsigned by adding 2^31.
	default:
		sum32AVX2(&lanes, start(values), done)
	}
	for i := range 4 {
		high, low = high+lanes[4+i]+lanes[i]>>32, low+int64(uint32(lanes[i]))
	}
	for _, x := range values[done:] {
		high, low = high+int64(x)>>32, low+int64(uint32(x))
	}
	return high, low
}

// Add sets out to a + b, and reports whether no sum overflowed.
func Add[T Integer](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	done, wrapped := leading(len(out)), T(0)
	switch {
	case done == 0:
	case isWide[T]():
		wrapped = -T(add64AVX2(start(out), start(a), start(b), 8*done))
	default:
		wrapped = -T(add32AVX2(start(out), start(a), start(b), 4*done))
	}
	for i := done; i < len(out); i++ {
		x, y := a[i], b[i]
		sum := x + y
		out[i], wrapped = sum, wrapped|(x^sum)&(y^sum)
	}
	return wrapped >= 0
}

// Subtract sets out to a - b, and reports whether no difference overflowed.
func Subtract[T Integer](out, a, b []T) bool {
	a, b = a[:len(out)], b[:len(out)]
	done, wrapped := leading(len(out)), T(0)
	switch {
	case done == 0:
	case isWide[T]():
		wrapped = -T(subtract64AVX2(start(out), start(a), start(b), 8*done))
	default:
		wrapped = -T(subtract32AVX2(start(out), start(a), start(b), 4*done))
	}
	for i := done; i < len(out); i++ {
		x, y := a[i], b[i]
		difference := x - y
		out[i], wrapped = difference, wrapped|(x^y)&(x^difference)
	}
	return wrapped >= 0
}
