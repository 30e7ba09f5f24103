package vector

import (
	"slices"
	"sync"
	"sync/atomic"
)

// linker adds nodes to a graph, as HNSW does (Malkov and Yashunin, 2018), from their codes. Several linkers work
// on one graph at once, and searches meanwhile.
//
// Links are chosen by Euclidean distance whatever the metric. By inner product they would all lead to the longest
// vectors, and a search whose filter excludes those could not reach the rest.
type linker struct {
	walker
	*edits
	// other measures from nodes that are in the graph.
	other probe
	unit  []float32
	// chosen has the new node's neighbours in each layer.
	chosen [][]uint32
	// These hold the candidates of a choice, and their distances from the node and from the last one chosen.
	leads            []lead
	candidates       []uint32
	distances, apart []float32
}

// edits is what the linkers of a graph share.
type edits struct {
	// locks keep two linkers from changing one node's links.
	locks [256]sync.Mutex
	// changed has a bit for each node whose links differ from those in the file.
	changed []uint32
}

func (e *edits) note(node uint32) { atomic.OrUint32(&e.changed[node/32], 1<<(node%32)) }

// link joins a node, whose record is written, to the graph. x is its vector.
func (l *linker) link(n *nodes, node uint32, x []float32, width int) {
	if l.note(node); node == 0 {
		return
	}
	l.reset(n)
	l.other.use(n)
	n.codec.aim(&l.probe, x, false)
	level := n.level(node)
	l.chosen = slices.Grow(l.chosen[:0], level+1)[:level+1]
	l.enter()
	l.descend(level)
	l.setWidth(width)
	for layer := level; layer >= 0; layer-- {
		l.follow(layer)
		l.chosen[layer] = append(l.chosen[layer][:0], l.choose(l.beam, n.degree*2/3)...)
		setLinks(n.links(layer, node), l.chosen[layer])
		l.reopen()
	}
	for layer, neighbours := range l.chosen {
		for _, neighbour := range neighbours {
			l.linkBack(layer, neighbour, node)
		}
	}
}

// choose picks at most so many of a node's leads, nearest first, passing over those that are nearer to one already
// picked than to the node. The links then point in all directions. Where a few hubs are near to everything that leaves
// hardly any, so the nearest of the others make up the least number.
func (l *linker) choose(leads []lead, most int) []uint32 {
	ids, distances := l.candidates[:0], l.distances[:0]
	for _, lead := range leads {
		ids, distances = append(ids, lead.node()), append(distances, lead.score())
	}
	l.candidates, l.distances, l.apart = ids, distances, resize(l.apart, len(ids))
	codec := l.nodes.codec.(*scalarCodec)
	for picked := 1; picked < min(most, len(ids)); picked++ {
		codec.aimAt(&l.other, l.nodes.record(ids[picked-1]))
		l.other.Score(l.apart[picked:], ids[picked:])
		kept := picked
		for i := picked; i < len(ids); i++ {
			ids[kept], distances[kept] = ids[i], distances[i]
			if l.apart[i] >= distances[i] {
				kept++
			}
		}
		ids = ids[:kept]
	}
	for i := 0; i < len(leads) && len(ids) < l.nodes.degree/4; i++ {
		if !slices.Contains(ids, leads[i].node()) {
			ids = append(ids, leads[i].node())
		}
	}
	return ids[:min(most, len(ids))]
}

// linkBack adds a link from a node to a new one, choosing its links afresh if it has no room.
func (l *linker) linkBack(layer int, from, to uint32) {
	lock := &l.locks[from%uint32(len(l.locks))]
	lock.Lock()
	defer lock.Unlock()
	l.note(from)
	links := l.nodes.links(layer, from)
	if slices.Contains(links, to) {
		return
	}
	if free := slices.Index(links, 0); free >= 0 {
		atomic.StoreUint32(&links[free], to)
		return
	}
	l.candidates, l.apart = append(append(l.candidates[:0], links...), to), resize(l.apart, len(links)+1)
	l.nodes.codec.(*scalarCodec).aimAt(&l.other, l.nodes.record(from))
	l.other.Score(l.apart, l.candidates)
	l.leads = l.leads[:0]
	for i, node := range l.candidates {
		l.leads = append(l.leads, leadOf(l.apart[i], node))
	}
	slices.Sort(l.leads)
	setLinks(links, l.choose(l.leads, len(links)-len(links)/8))
}

func setLinks(slots, neighbours []uint32) {
	for _, node := range neighbours {
		if node != 0 {
			atomic.StoreUint32(&slots[0], node)
			slots = slots[1:]
		}
	}
	for i := 0; i < len(slots) && slots[i] != 0; i++ {
		atomic.StoreUint32(&slots[i], 0)
	}
}
