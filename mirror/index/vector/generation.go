package vector

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// generation is an index under one training of its codec. It only gains nodes.
type generation struct {
	config *Config
	budget *memory.Budget
	// effort is the width, or the number of lists, that was measured to be enough. It is 0 until then.
	effort atomic.Int32
	// searchers holds spare ones.
	searchers sync.Pool

	// mu guards the fields below it, and is never held for long. Of nodes and hashes, the builder is the only writer.
	mu       sync.RWMutex
	nodes    *nodes
	hashes   hashes
	places   places
	mappings map[uint64]*mapping // by serial
	charged  int64
	closed   bool

	// The rest belongs to the builder.
	edits   edits
	linkers []*linker
	history history
	file    fileState
	savedAt time.Time
}

// history is what a generation needs in order to tell when it is out of date.
type history struct {
	// trainedRows is the number of rows that the table had at the training, and trainedError the mean error of codes.
	trainedRows  int
	trainedError float32
	// calibrated is the number of nodes at which effort was measured.
	calibrated int
}

func newGeneration(c *Config, budget *memory.Budget) *generation {
	return &generation{
		config: c, budget: budget, savedAt: time.Now(),
		nodes: &nodes{stride: c.recordSize(), degree: c.degree}, mappings: map[uint64]*mapping{},
	}
}

// chargeLocked counts memory that has been taken, or given up if n is negative.
func (g *generation) chargeLocked(n int64) {
	if !g.closed {
		g.charged += n
		g.budget.Charge(n)
	}
}

// close returns the generation's memory to the budget. Searches that have begun go on.
func (g *generation) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.chargeLocked(-g.charged)
	g.closed = true
}

// makeRoom grows the arrays, if they cannot hold needed nodes, to hold as many of those expected as memory allows.
func (g *generation) makeRoom(needed, expected int) error {
	old := g.nodes.capacity
	if needed <= old {
		return nil
	}
	if needed > maxNodes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a vector index holds at most %d distinct vectors", maxNodes)
	}
	perNode := g.config.nodeSize()
	// An index cannot spill, so it leaves queries a share of the budget.
	spare := int((g.budget.Limit() - g.budget.Limit()/8 - g.budget.Used()) / perNode)
	capacity := min(max(needed, expected, old+old/4), old+spare, maxNodes)
	if capacity < needed {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory for a vector index").
			WithDetail("It holds %d vectors, and needs %d bytes for each of %d more.", g.nodes.count, perNode, max(needed, expected)-old).
			WithHint("Raise --memory-limit, or choose a smaller base_quantization_type or max_degree.")
	}
	nodes, hashes, first := g.nodes.grown(capacity), g.hashes.grown(capacity), enlarged[place](nil, capacity)
	g.edits.changed = enlarged(g.edits.changed, capacity/32+1)
	g.mu.Lock()
	defer g.mu.Unlock()
	copy(first, g.places.first)
	g.nodes, g.hashes, g.places.first = nodes, hashes, first
	g.chargeLocked(int64(capacity-old) * perNode)
	return nil
}

// mappingLocked returns the mapping of a part, or nil. A transaction's view of its buffer has the serial of the segment
// that the buffer becomes, but not the same rows.
func (g *generation) mappingLocked(p *Part) *mapping {
	if m := g.mappings[p.Serial]; m != nil && m.segment == p.Segment {
		return m
	}
	return nil
}

// mapped returns the nodes of those rows of a part that are mapped.
func (g *generation) mapped(p *Part) []uint32 {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if m := g.mappingLocked(p); m != nil {
		return m.nodes[:m.done]
	}
	return nil
}

// extend maps the next rows of a part to nodes.
func (g *generation) extend(p *Part, nodes []uint32) {
	for chunk := range slices.Chunk(nodes, column.BatchRows) {
		g.extendBriefly(p, chunk)
	}
}

const placeSize = 12

func (g *generation) extendBriefly(p *Part, nodes []uint32) {
	g.mu.Lock()
	defer g.mu.Unlock()
	m := g.mappingLocked(p)
	if m == nil {
		m = &mapping{segment: p.Segment, holders: p.Holders, nodes: make([]uint32, p.Segment.Rows())}
		g.mappings[p.Serial] = m
		g.chargeLocked(4 * int64(len(m.nodes)))
	}
	before, absentBefore := cap(g.places.more), cap(m.absent)
	for _, node := range nodes {
		row := uint32(m.done)
		switch {
		case !p.Visible.Has(row):
			node = absent
		case node == loose:
			m.loose = append(m.loose, row)
		case node == absent:
			m.absent = append(m.absent, row)
		default:
			g.places.add(node, positionOf(p.Serial, row))
		}
		m.nodes[row] = node
		m.done++
	}
	g.chargeLocked(placeSize*int64(cap(g.places.more)-before) + 4*int64(cap(m.absent)-absentBefore))
}

// forget drops the mappings of the segments that nothing holds.
func (g *generation) forget() {
	gone := map[uint64]*mapping{}
	g.mu.Lock()
	for serial, m := range g.mappings {
		if m.holders.Load() == 0 {
			gone[serial] = m
			delete(g.mappings, serial)
			g.chargeLocked(-4 * int64(len(m.nodes)+cap(m.absent)))
		}
	}
	g.mu.Unlock()
	var nodes []uint32
	for _, m := range gone {
		nodes = append(nodes, m.nodes[:m.done]...)
	}
	slices.Sort(nodes)
	end, _ := slices.BinarySearch(nodes, loose)
	for chunk := range slices.Chunk(slices.Compact(nodes[:end]), column.BatchRows) {
		g.mu.Lock()
		for _, node := range chunk {
			g.places.remove(node, gone)
		}
		g.mu.Unlock()
	}
}

// Each reason for a new generation needs the nodes to have doubled, so rebuilding adds a bounded share to a row's cost.
const (
	fewNodes     = 64
	enoughSample = 1024
)

// occupied returns the number of nodes that are in some segment.
func (g *generation) occupied() int {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.places.occupied
}

// mostlyDead reports whether most nodes are in no segment. Rows that are not mapped yet may revive them.
func (g *generation) mostlyDead() bool { return g.nodes.count > 2*g.occupied()+enoughSample }

// outgrown reports whether the codec was trained on too few rows, or on rows unlike those that came later.
func (g *generation) outgrown() bool {
	n, trained := g.nodes, g.history.trainedRows
	switch {
	case n.count < 2*trained+fewNodes:
		return false
	case trained < enoughSample || n.lists != nil && n.count > 4*trained:
		return true
	}
	return n.errors > 2*float64(n.count)*float64(g.history.trainedError)
}

// successor returns an empty generation to take the place of g.
func (g *generation) successor() *generation {
	next := newGeneration(g.config, g.budget)
	next.history.trainedRows = g.occupied()
	return next
}
