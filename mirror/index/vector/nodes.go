package vector

import (
	"math/bits"
	"slices"

	"github.com/tarndb/tarn/internal/simd"
)

// nodes is the distinct vectors of an index, and the graph or the lists that lead to them.
//
// The struct does not change once it is shared, but its arrays do: records past count are being written, and links are
// rewritten, one atomic store at a time. A link only ever names a node whose record and own links are complete. Arrays
// that have been outgrown stay as they were, for the searches that hold them.
type nodes struct {
	codec           codec // nil while there are no nodes
	count, capacity int
	stride          int
	records         []byte
	// errors is the sum of the codes' errors, and worst the greatest.
	errors float64
	worst  float32

	// layers has degree links for each node of each layer of a graph, bottom first.
	degree int
	layers [][]uint32
	// lists has the nodes of each of IVF's lists.
	lists [][]uint32
}

// maxNodes leaves a bit free in a node's number.
const maxNodes = 1<<31 - 1

// Each layer of a graph has one node from each run of 1<<layerBits in the layer below, so a node's place in any layer
// follows from its number. Node 0 is in all of them, and every search starts there. No link to it is needed, then, and 0
// ends a list of links.
const layerBits = 5

// level returns the highest layer that has a node.
func (n *nodes) level(node uint32) int {
	level := 0
	for ; level+1 < len(n.layers); level, node = level+1, node>>layerBits {
		// The choice within a run is scattered, lest it fall in step with a pattern in the rows.
		if hi, lo := bits.Mul32(node>>layerBits, 0x9e3779b1); node%(1<<layerBits) != (hi^lo)*0x85ebca6b>>(32-layerBits) {
			break
		}
	}
	return level
}

// links returns the slots for a node's links in a layer.
func (n *nodes) links(layer int, node uint32) []uint32 {
	return n.layers[layer][int(node>>(layer*layerBits&31))*n.degree:][:n.degree]
}

func (n *nodes) record(node uint32) []byte { return n.records[int(node)*n.stride:][:n.stride] }

func (n *nodes) errorOf(node uint32) float32 { return header(n.record(node))[errorField] }

// layerSizes returns the number of link slots in each layer for so many nodes. The top layer has node 0 alone, so that
// no node rises when the graph grows.
func (n *nodes) layerSizes(capacity int) (sizes []int) {
	for last := capacity - 1; n.degree > 0 && last >= 0; last >>= layerBits {
		if sizes = append(sizes, (last+1)*n.degree); last == 0 {
			break
		}
	}
	return sizes
}

// grown returns a copy with room for so many nodes.
func (n *nodes) grown(capacity int) *nodes {
	next := *n
	next.capacity, next.records, next.layers = capacity, enlarged(n.records, capacity*n.stride), nil
	for layer, size := range n.layerSizes(capacity) {
		var old []uint32
		if layer < len(n.layers) {
			old = n.layers[layer]
		}
		next.layers = append(next.layers, enlarged(old, size))
	}
	return &next
}

// with returns a copy that has the nodes up to count, whose records are written.
func (n *nodes) with(count int) *nodes {
	next := *n
	next.count = count
	inverted, _ := n.codec.(*productCodec)
	if inverted != nil {
		next.lists = slices.Grow(slices.Clone(n.lists), inverted.lists.size-len(n.lists))[:inverted.lists.size]
	}
	for node := uint32(n.count); int(node) < count; node++ {
		next.errors, next.worst = next.errors+float64(n.errorOf(node)), max(next.worst, n.errorOf(node))
		if inverted != nil {
			list := inverted.listOf(n.record(node))
			next.lists[list] = append(next.lists[list], node)
		}
	}
	return &next
}

// enlarged returns a longer copy of an array that is read at random.
func enlarged[T any](old []T, length int) []T {
	array := make([]T, length)
	preferHugePages(simd.Cast[byte](array))
	copy(array, old)
	return array
}
