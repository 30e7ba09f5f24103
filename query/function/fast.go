package function

import (
	"math/bits"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
)

// Loop appends n results of a strict function to an empty vector, in one pass that pays no heed to NULLs or
// errors. At least one argument has n rows. It returns false if any row, even a NULL, may need more care.
type Loop func(out *column.Vector, args []*column.Vector, n int) bool

// Fast builds a function from a tight loop, and a careful implementation for the batches that the loop
// declines. That may be nil if it declines none.
func Fast(loop Loop, careful Impl) Impl {
	return func(f *Function) Kernel {
		out := column.New(f.Result)
		var fallback Kernel
		return OnceForConstants(f, func(env *Env, args []*column.Vector, n int) (*column.Vector, error) {
			out.Reset()
			if loop(out, args, n) {
				out.Nulls = unionNulls(out.Nulls, args, n)
				return out, nil
			}
			if fallback == nil {
				fallback = careful(f)
			}
			return fallback(env, args, n)
		})
	}
}

// Aligner brings two scaled numeric vectors to one scale.
type Aligner struct{ scratch []int64 }

// Align returns the coefficients of a and b at the greater of their scales, if both are scaled and fit.
func (al *Aligner) Align(a, b *column.Vector) (x, y []int64, scale int32, ok bool) {
	if !a.IsScaled() || !b.IsScaled() {
		return nil, nil, 0, false
	}
	x, y = column.Values[int64](a), column.Values[int64](b)
	switch {
	case a.Scale < b.Scale:
		al.scratch = resize(al.scratch, len(x))
		return al.scratch, y, b.Scale, rescale(al.scratch, x, b.Scale-a.Scale)
	case a.Scale > b.Scale:
		al.scratch = resize(al.scratch, len(y))
		return x, al.scratch, a.Scale, rescale(al.scratch, y, a.Scale-b.Scale)
	}
	return x, y, a.Scale, true
}

// rescale multiplies by a power of ten, and reports whether every product surely fits.
func rescale(dst, src []int64, digits int32) bool {
	if digits > decimal.MaxPow10 {
		return false
	}
	factor, magnitudes := decimal.Pow10[digits], int64(0)
	for i, c := range src[:len(dst)] {
		dst[i] = c * factor
		magnitudes |= c ^ c>>63
	}
	return bits.Len64(uint64(magnitudes))+bits.Len64(uint64(factor)) <= 63
}

// MagnitudeBits returns a b such that no value is beyond ±2^b.
func MagnitudeBits[T Integer](values []T) int {
	magnitudes := int64(0)
	for _, c := range values {
		magnitudes |= int64(c) ^ int64(c)>>63
	}
	return bits.Len64(uint64(magnitudes))
}
