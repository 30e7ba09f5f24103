// Package vector finds the rows of a table whose vectors are nearest to a query, by a graph (HGraph) or by inverted
// lists of product codes (IVF-PQ).
//
// An index holds a node for each distinct vector, found by a hash of its content, and for each segment a mapping from
// rows to nodes. These things hold:
//
//  1. A node knows nothing of rows. A row that moves, or is written again with the same vector, keeps its node.
//  2. A snapshot alone says which rows count. Rows that are not mapped yet are compared one by one, so no answer waits
//     for the builder.
//  3. Codes only nominate rows. Those returned are ranked by their full vectors, which stay in the segments.
//  4. Nodes are only added. When most have no row, or the codec no longer fits, the next generation is built beside the
//     one in use, and replaces it when it has caught up.
//  5. The file holds nothing that cannot be made again, so what a crash tears from it is indexed again.
//
// docs/formats.md describes the file.
package vector

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// Index is one vector index. Step, Close and Drop are its builder's, and are never called at once. The other methods
// are safe for concurrent use.
type Index struct {
	config Config
	file   file
	budget *memory.Budget
	loaded bool

	current, next atomic.Pointer[generation]
	// replacing is held to replace a generation, and while a merge maps its rows in both.
	replacing sync.RWMutex
}

// New returns an index that covers no rows. Its first Step reads the file at path, if there is one.
func New(config Config, fs vfs.FS, path string, budget *memory.Budget) *Index {
	x := &Index{config: config, file: file{fs, path}, budget: budget}
	x.current.Store(newGeneration(&x.config, budget))
	return x
}

// Nearest returns the hits of each query among the rows of a snapshot.
func (x *Index) Nearest(ctx context.Context, t Table, request scan.Neighbours) ([]scan.Hits, error) {
	s := x.current.Load().open(t, request)
	defer s.close()
	hits := make([]scan.Hits, len(request.Queries))
	for i, query := range request.Queries {
		if len(query) != x.config.Dimensions {
			return nil, sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", x.config.Dimensions, len(query))
		}
		var err error
		if hits[i], err = s.find(ctx, query); err != nil {
			return nil, err
		}
	}
	return hits, nil
}

// Pace says how a Step should treat the machine.
type Pace uint8

// The paces.
const (
	// Busy leaves a core to writers and queries, and puts off saving small changes.
	Busy Pace = iota
	// Quiet leaves a core too, but saves all.
	Quiet
	// Awaited takes every core.
	Awaited
)

// Step does the next piece of building for a committed snapshot, and reports whether there was one.
func (x *Index) Step(ctx context.Context, t Table, pace Pace) (bool, error) {
	if !x.loaded {
		x.loaded = true
		return true, x.load(t)
	}
	threads := runtime.GOMAXPROCS(0)
	if pace != Awaited {
		threads = max(threads-1, 1)
	}
	if x.config.threads > 0 {
		threads = min(threads, x.config.threads)
	}
	g := x.current.Load()
	worked, behind, err := g.step(ctx, t, threads)
	// An index that has run out of memory may get some back by shedding its dead nodes.
	starved := sqlerr.Is(err, sqlerr.OutOfMemory)
	if err != nil && !starved {
		return worked, err
	}
	switch small := g.nodes.count < 16*enoughSample; {
	case x.next.Load() != nil:
		return true, x.rebuild(ctx, t, threads)
	case starved && g.mostlyDead() || behind && small && g.outgrown():
		return true, x.replace(g.successor())
	case !behind && (g.mostlyDead() || g.outgrown()):
		x.next.Store(g.successor())
		return true, nil
	}
	if g.unsaved(!behind && pace != Busy || starved) {
		err = errors.Join(err, x.file.save(g))
	}
	return worked, err
}

func (g *generation) step(ctx context.Context, t Table, threads int) (worked, behind bool, err error) {
	g.forget()
	if worked, behind, err = g.advance(ctx, t, threads); err == nil && g.needsCalibration(behind) {
		return true, behind, g.calibrate(ctx, t)
	}
	return worked, behind, err
}

// rebuild advances the next generation. If memory cannot hold both, it takes over before it has caught up.
func (x *Index) rebuild(ctx context.Context, t Table, threads int) error {
	_, behind, err := x.next.Load().step(ctx, t, threads)
	if err == nil && !behind || sqlerr.Is(err, sqlerr.OutOfMemory) {
		return x.replace(x.next.Load())
	}
	return err
}

// replace makes a generation current. The file of the one before serves after a crash, unless the table is empty.
func (x *Index) replace(g *generation) error {
	x.replacing.Lock()
	x.next.Store(nil)
	x.current.Swap(g).close()
	x.replacing.Unlock()
	if g.nodes.count > 0 {
		return nil
	}
	if err := x.file.fs.Remove(x.file.path); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// load makes the stored generation current. After any error but ErrDamaged, the next step tries again.
func (x *Index) load(t Table) error {
	g := newGeneration(&x.config, x.budget)
	err := x.file.load(g, t)
	if err == nil {
		return x.replace(g)
	}
	if g.close(); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	x.loaded = errors.Is(err, ErrDamaged)
	return err
}

// Source is some rows of a part that a merge has copied.
type Source struct {
	Part
	Rows []uint32
}

// Inherit maps the target of a merge, before any snapshot has it, as far as its sources are mapped. The target has their
// rows one after another, or else in the given order.
func (x *Index) Inherit(target Part, sources []Source, order []uint32) {
	x.replacing.RLock()
	defer x.replacing.RUnlock()
	for _, g := range []*generation{x.current.Load(), x.next.Load()} {
		if g != nil {
			g.extend(&target, reordered(g.inherited(sources), order))
		}
	}
}

// reordered returns the nodes of the rows in an order, which may be nil, up to the first row that has none.
func reordered(nodes, order []uint32) []uint32 {
	if order == nil {
		return nodes
	}
	sorted := make([]uint32, 0, len(nodes))
	for _, row := range order {
		if int(row) >= len(nodes) {
			break
		}
		sorted = append(sorted, nodes[row])
	}
	return sorted
}

func (g *generation) inherited(sources []Source) (nodes []uint32) {
	for i := range sources {
		mapped := g.mapped(&sources[i].Part)
		for _, row := range sources[i].Rows {
			if int(row) >= len(mapped) {
				return nodes
			}
			nodes = append(nodes, mapped[row])
		}
	}
	return nodes
}

// Covered returns how many of a part's live rows are indexed.
func (x *Index) Covered(p Part) int {
	done := len(x.current.Load().mapped(&p))
	if done == p.Segment.Rows() {
		return p.Live.Len()
	}
	return p.Live.Rank(uint32(done))
}

// Bytes returns the memory that the index takes.
func (x *Index) Bytes() int64 {
	g := x.current.Load()
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.charged
}

// Close saves what the file lacks, and returns the index's memory to the budget.
func (x *Index) Close() (err error) {
	if g := x.current.Load(); x.loaded && g.unsaved(true) {
		err = x.file.save(g)
	}
	x.Drop()
	return err
}

// Drop returns the index's memory to the budget, and leaves its file for the caller to remove.
func (x *Index) Drop() {
	x.current.Load().close()
	if next := x.next.Load(); next != nil {
		next.close()
	}
}
