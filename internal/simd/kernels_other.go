//go:build !amd64

package simd

import "unsafe"

var accelerated = false

func squaredL2AVX2(_, _ []float32) float32        { panic("unreachable") }
func widenAVX2([]float32, []int8)                 { panic("unreachable") }
func hadamardAVX2(_, _ []float32)                 { panic("unreachable") }
func scoreAVX2(*Scorer, []float32, []uint32, int) { panic("unreachable") }
func prefetch(unsafe.Pointer, int)                {}
