//go:build !amd64

package packed

import "unsafe"

var accelerated = false

func unpackNarrowAVX2(unsafe.Pointer, int, *Sequence, *recipe) { panic("unreachable") }
func unpackWideAVX2(unsafe.Pointer, int, *Sequence, *recipe)   { panic("unreachable") }
func unpackScaledAVX2(unsafe.Pointer, int, *Sequence, *recipe) { panic("unreachable") }
