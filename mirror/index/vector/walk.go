package vector

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarndb/tarn/internal/simd"
)

// lead is a node with its score, packed to sort by score. Its lowest bit says that the node's links have been followed.
type lead uint64

func leadOf(score float32, node uint32) lead {
	bits := math.Float32bits(score)
	return lead(bits^(uint32(int32(bits)>>31)|1<<31))<<32 | lead(node)<<1
}

func (l lead) node() uint32 { return uint32(l) >> 1 }

func (l lead) score() float32 {
	bits := uint32(l >> 32)
	return math.Float32frombits(bits ^ (uint32(int32(^bits)>>31) | 1<<31))
}

// walker finds the nodes whose codes are nearest to a probe, in a graph or in lists. It remembers every score, so a
// search that proves too narrow goes on from where it stopped.
type walker struct {
	probe
	nodes *nodes
	// beam is the best of the nodes that were scored, in order. It has at most width.
	beam  []lead
	width int
	// ids are the nodes that were scored, with their scores. In a graph, visited has a bit for each.
	ids     []uint32
	scores  []float32
	visited []uint64
	// order is the lists, nearest first, of which so many have been read.
	order []lead
	read  int
}

// use makes the probe score the given nodes.
func (p *probe) use(n *nodes) { p.Records, p.Stride = n.records, n.stride }

// reset forgets the last search.
func (w *walker) reset(n *nodes) {
	if w.nodes = n; n.degree > 0 {
		if len(w.visited) < 4*len(w.ids) {
			clear(w.visited)
		} else {
			for _, id := range w.ids {
				w.visited[id/64] = 0
			}
		}
		if words := n.capacity/64 + 1; len(w.visited) < words {
			w.visited = make([]uint64, words)
		}
	}
	w.use(n)
	w.beam, w.ids, w.scores, w.order, w.read = w.beam[:0], w.ids[:0], w.scores[:0], w.order[:0], 0
}

// mark notes a node of a graph as visited, and reports whether it was not before.
func (w *walker) mark(node uint32) bool {
	if w.visited[node/64]>>(node%64)&1 != 0 {
		return false
	}
	w.visited[node/64] |= 1 << (node % 64)
	w.ids = append(w.ids, node)
	return true
}

// visit offers a node of a graph to the beam.
func (w *walker) visit(node uint32) {
	if w.mark(node) {
		w.offerFrom(len(w.scores), 0)
	}
}

// avoid keeps a node of a graph out of the search.
func (w *walker) avoid(node uint32) {
	if w.mark(node) {
		w.scores = append(w.scores, infinity)
	}
}

var infinity = float32(math.Inf(1))

// bar returns the score that a node must beat to enter the beam.
func (w *walker) bar() float32 {
	if len(w.beam) < w.width {
		return infinity
	}
	return w.beam[len(w.beam)-1].score()
}

// insert puts a lead in the beam, and returns its place.
func (w *walker) insert(l lead) int {
	beam := w.beam
	if len(beam) < w.width {
		beam = append(beam, math.MaxUint64)
		w.beam = beam
	}
	at := 0
	for n := len(beam); n > 1; n -= n / 2 {
		var below int
		if beam[at+n/2-1] < l {
			below = 1
		}
		at += n / 2 & -below
	}
	copy(beam[at+1:], beam[at:])
	beam[at] = l
	return at
}

// offerFrom scores the ids from one onwards and offers them to the beam. It returns the first place that changed.
func (w *walker) offerFrom(start, layer int) int {
	w.scores = slices.Grow(w.scores, len(w.ids)-start)[:len(w.ids)]
	ids, scores := w.ids[start:], w.scores[start:]
	w.score(scores, ids)
	first, bar := len(w.beam), w.bar()
	for i, score := range scores {
		if score < bar {
			first, bar = min(first, w.insert(leadOf(score, ids[i]))), w.bar()
			if w.nodes.degree > 0 {
				simd.Prefetch(w.nodes.links(layer, ids[i]))
			}
		}
	}
	return first
}

// setWidth changes the width of the beam, and fills it again from the nodes that it had no room for.
func (w *walker) setWidth(width int) {
	full := len(w.beam) > 0 && len(w.beam) == w.width
	if w.width, w.beam = width, w.beam[:min(width, len(w.beam))]; !full || len(w.beam) == width {
		return
	}
	last, bar := w.beam[len(w.beam)-1]|1, infinity
	for i, score := range w.scores {
		if l := leadOf(score, w.ids[i]); score < bar && l > last {
			w.insert(l)
			bar = w.bar()
		}
	}
}

// upperWidth is the width of the search in the layers that only lead to a good start.
const upperWidth = 4

// enter starts a search of a graph at its top.
func (w *walker) enter() {
	w.width = upperWidth
	w.visit(0)
}

// descend searches the layers above the given one.
func (w *walker) descend(to int) {
	for layer := len(w.nodes.layers) - 2; layer > to; layer-- {
		w.follow(layer)
		w.reopen()
	}
}

// reopen makes the links of every lead due again, for the next layer.
func (w *walker) reopen() {
	for i := range w.beam {
		w.beam[i] &^= 1
	}
}

// leadsPerStep is how many leads are followed at once. It makes for longer lists to score, which hide more of the wait
// for memory.
const leadsPerStep = 3

// follow searches a layer until it has followed the links of every lead in the beam.
func (w *walker) follow(layer int) {
	for at := 0; at < len(w.beam); {
		start := len(w.ids)
		for taken := 0; taken < leadsPerStep && at < len(w.beam); at++ {
			if l := w.beam[at]; l&1 == 0 {
				w.beam[at], taken = l|1, taken+1
				w.gather(w.nodes.links(layer, l.node()))
			}
		}
		at = min(at, w.offerFrom(start, layer))
	}
}

// gather marks the nodes of a list of links, with no branch on whether each is new.
func (w *walker) gather(links []uint32) {
	n, visited := len(w.ids), w.visited
	ids := slices.Grow(w.ids, len(links))[:n+len(links)]
	for i := range links {
		node := atomic.LoadUint32(&links[i])
		if node == 0 {
			break
		}
		word := visited[node/64]
		visited[node/64], ids[n] = word|1<<(node%64), node
		n += int(^word >> (node % 64) & 1)
	}
	w.ids = ids[:n]
}

// readLists offers the nodes of the nearest lists to the beam, until so many have been read.
func (w *walker) readLists(count int) {
	if len(w.order) == 0 {
		squares := w.nodes.codec.(*productCodec).lists.squares
		for list, score := range w.lists {
			if w.Bias == squareField {
				score += squares[list]
			}
			w.order = append(w.order, leadOf(score, uint32(list)))
		}
		slices.Sort(w.order)
	}
	for ; w.read < min(count, len(w.order)); w.read++ {
		w.ids = append(w.ids, w.nodes.lists[w.order[w.read].node()]...)
		w.offerFrom(len(w.scores), 0)
	}
}
