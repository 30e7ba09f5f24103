package vector

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPlacesFollowSegmentsThatComeAndGo(t *testing.T) {
	const nodes = 12
	random, p, model := rand.New(rand.NewPCG(1, 2)), places{first: make([]place, nodes)}, make([][]int64, nodes)
	for serial := uint64(1); serial < 500; serial++ {
		for row := range random.Uint32N(6) {
			node := random.Uint32N(nodes)
			p.add(node, positionOf(serial, row))
			model[node] = append(model[node], positionOf(serial, row))
		}
		gone, occupied := map[uint64]*mapping{}, 0
		for range 3 {
			gone[serial-random.Uint64N(8)] = &mapping{}
		}
		gone[serial-8] = &mapping{}
		for node := range uint32(nodes) {
			p.remove(node, gone)
			model[node] = slices.DeleteFunc(model[node], func(position int64) bool {
				serial, _ := splitPosition(position)
				return gone[serial] != nil
			})
			var got []int64
			for at := p.first[node]; at.position() != 0; at = p.more[at.next-1] {
				if got = append(got, at.position()); at.next == 0 {
					break
				}
			}
			if slices.Sort(got); !slices.Equal(got, model[node]) {
				t.Fatalf("node %d is at %v, want %v", node, got, model[node])
			}
			occupied += min(len(got), 1)
		}
		if p.occupied != occupied || len(p.more) > 40 {
			t.Fatalf("%d nodes are said to have places, and %d do; %d places are allocated", p.occupied, occupied, len(p.more))
		}
	}
}
