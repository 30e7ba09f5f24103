//go:build !amd64

package simd

import "unsafe"

func between32AVX2(_, _ unsafe.Pointer, _ int, _, _ int64, _ *[256]uint64) int { panic("unreachable") }
func between64AVX2(_, _ unsafe.Pointer, _ int, _, _ int64, _ *[256]uint64) int { panic("unreachable") }
func flaggedAVX2(_, _ unsafe.Pointer, _, _ int, _ *[256]uint64) int            { panic("unreachable") }
func sum32AVX2(_ *[8]int64, _ unsafe.Pointer, _ int)                           { panic("unreachable") }
func sum64AVX2(_ *[8]int64, _ unsafe.Pointer, _ int)                           { panic("unreachable") }
func add32AVX2(_, _, _ unsafe.Pointer, _ int) int                              { panic("unreachable") }
func add64AVX2(_, _, _ unsafe.Pointer, _ int) int                              { panic("unreachable") }
func subtract32AVX2(_, _, _ unsafe.Pointer, _ int) int                         { panic("unreachable") }
func subtract64AVX2(_, _, _ unsafe.Pointer, _ int) int                         { panic("unreachable") }
