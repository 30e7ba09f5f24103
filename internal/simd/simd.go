// Package simd holds the kernels that compare vectors, filter and add integers, and search and digest texts.
//
// Each has a portable form, which defines it, and on amd64 one in assembly for processors with AVX2, FMA and F16C.
// The two add in different orders, so their results may differ in the last bits.
package simd

import (
	"math"
	"unsafe"

	"github.com/tphakala/simd/f32"
)

// Dot returns the inner product of two vectors of one length.
func Dot(a, b []float32) float32 { return f32.DotProduct(a, b[:len(a)]) }

// SquaredL2 returns the square of the Euclidean distance between two vectors of one length.
func SquaredL2(a, b []float32) float32 {
	b = b[:len(a)]
	if accelerated {
		return squaredL2AVX2(a, b)
	}
	return squaredL2Portable(a, b)
}

func squaredL2Portable(a, b []float32) (sum float32) {
	for i, x := range a {
		sum += (x - b[i]) * (x - b[i])
	}
	return sum
}

// Cosine returns the cosine of the angle between two finite vectors of one length, or NaN if either is zero.
func Cosine(a, b []float32) float64 {
	const least, most = 1e-30, 1e30 // float32 neither overflows nor loses digits between these
	ab, aa, bb := float64(Dot(a, b)), float64(Dot(a, a)), float64(Dot(b, b))
	if min(aa, bb) < least || max(aa, bb) > most {
		ab, aa, bb = WideDot(a, b), WideDot(a, a), WideDot(b, b)
	}
	return min(max(ab/math.Sqrt(aa*bb), -1), 1)
}

// WideDot is Dot in float64, where no product of float32 values overflows or vanishes. It is not vectorised.
func WideDot(a, b []float32) (sum float64) {
	for i, x := range a {
		sum += float64(x) * float64(b[i])
	}
	return sum
}

// Widen converts src into dst. Their length is a multiple of 8.
func Widen(dst []float32, src []int8) {
	if dst = dst[:len(src)]; accelerated {
		widenAVX2(dst, src)
		return
	}
	for i, x := range src {
		dst[i] = float32(x)
	}
}

// HadamardBlock is the number of values that Hadamard mixes with each other.
const HadamardBlock = 64

// Hadamard multiplies x by factors, and then replaces each block of it by its Walsh-Hadamard transform, which makes
// the block 8 times as long. The length of x is a multiple of HadamardBlock.
func Hadamard(x, factors []float32) {
	if factors = factors[:len(x)]; accelerated {
		hadamardAVX2(x, factors)
		return
	}
	f32.Mul(x, x, factors)
	for step := 1; step < HadamardBlock; step *= 2 {
		for i := range x {
			if i&step == 0 {
				x[i], x[i+step] = x[i]+x[i+step], x[i]-x[i+step]
			}
		}
	}
}

// Prefetch starts to load the values into the processor's cache.
func Prefetch[T any](values []T) {
	if len(values) > 0 {
		prefetch(unsafe.Pointer(&values[0]), len(values)*int(unsafe.Sizeof(values[0])))
	}
}

// Cast returns the memory of some values as values of another type. Neither type may hold pointers.
func Cast[To, From any](values []From) []To {
	var (
		from From
		to   To
	)
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), uintptr(len(values))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}
