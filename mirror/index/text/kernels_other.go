//go:build !amd64

package text

// Without vectors, nothing calls these.
var hasVectors = false

func unpackVectors(address, uint32, uint32, *uint32, int) {}

func rankVectors(*[blockRows]uint32, *uint32, int, *uint32) {}

func scoreVectors(*batch, *uint32, address, uint32, float32, scale, float32, float32) uint64 {
	return 0
}
