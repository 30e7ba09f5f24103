package simd

// candidateAVX2 returns the first of some places, a multiple of 32, at which the three bytes agree, or else their number.
//
//go:noescape
func candidateAVX2(text *byte, places int, sought *byte, reach int) int

// md5AVX2 takes each lane's state through one block.
//
//go:noescape
func md5AVX2(state *[4][md5Lanes]uint32, blocks *[md5Lanes][64]byte, sines *[64]uint32)
