package text

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// unpackVectors writes base plus each of n packed numbers, n being a multiple of 8. It reads up to 32 bytes past them.
//
//go:noescape
func unpackVectors(from address, width, base uint32, to *uint32, n int)

// rankVectors counts, for each of n rows, those of a block that are less.
//
//go:noescape
func rankVectors(block *[blockRows]uint32, rows *uint32, n int, ranks *uint32)

// scoreVectors is scale.score for a whole block, and returns a bit for each row that reaches the floor. Lengths are
// counted from the row first.
//
//go:noescape
func scoreVectors(to *batch, repeats *uint32, lengths address, first uint32, weight float32, s scale, base, floor float32) uint64
