package simd

import (
	"unsafe"

	"github.com/tphakala/simd/cpu"
)

var accelerated = cpu.HasAVX2() && cpu.HasFMA() && cpu.HasF16C()

//go:noescape
func squaredL2AVX2(a, b []float32) float32

//go:noescape
func widenAVX2(dst []float32, src []int8)

//go:noescape
func hadamardAVX2(x, factors []float32)

//go:noescape
func scoreAVX2(s *Scorer, scores []float32, ids []uint32, ahead int)

//go:noescape
func prefetch(start unsafe.Pointer, size int)
