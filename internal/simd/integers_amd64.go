package simd

import "unsafe"

//go:noescape
func between32AVX2(out, values unsafe.Pointer, n int, shift, most int64, table *[256]uint64) int

//go:noescape
func between64AVX2(out, values unsafe.Pointer, n int, shift, most int64, table *[256]uint64) int

//go:noescape
func flaggedAVX2(out, flags unsafe.Pointer, n, flip int, table *[256]uint64) int

//go:noescape
func sum32AVX2(lanes *[8]int64, values unsafe.Pointer, n int)

//go:noescape
func sum64AVX2(lanes *[8]int64, values unsafe.Pointer, n int)

//go:noescape
func add32AVX2(out, a, b unsafe.Pointer, size int) int

//go:noescape
func add64AVX2(out, a, b unsafe.Pointer, size int) int

//go:noescape
func subtract32AVX2(out, a, b unsafe.Pointer, size int) int

//go:noescape
func subtract64AVX2(out, a, b unsafe.Pointer, size int) int
