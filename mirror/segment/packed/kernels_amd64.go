package packed

import (
	"unsafe"

	"github.com/tphakala/simd/cpu"
)

var accelerated = cpu.HasAVX2()

//go:noescape
func unpackNarrowAVX2(dst unsafe.Pointer, groups int, s *Sequence, r *recipe)

//go:noescape
func unpackWideAVX2(dst unsafe.Pointer, groups int, s *Sequence, r *recipe)

//go:noescape
func unpackScaledAVX2(dst unsafe.Pointer, groups int, s *Sequence, r *recipe)
