//go:build !amd64

package simd

func candidateAVX2(*byte, int, *byte, int) int                       { panic("unreachable") }
func md5AVX2(*[4][md5Lanes]uint32, *[md5Lanes][64]byte, *[64]uint32) { panic("unreachable") }
