package vector

import (
	"context"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/simd"
)

// build is one step of adding a snapshot's rows to a generation.
type build struct {
	*generation
	table   Table
	reader  rowReader
	threads int
	// pending is the number of rows that are not mapped.
	pending int
}

func hashOf(x []float32) uint64 { return xxh3.Hash(simd.Cast[byte](x)) }

// advance maps some more rows of the table, for a fraction of a second. It reports whether there were any, and whether
// any are left.
func (g *generation) advance(ctx context.Context, t Table, threads int) (worked, behind bool, _ error) {
	b := &build{generation: g, table: t, reader: rowReader{def: t.Def, config: g.config}, threads: threads}
	var due []*Part
	for i := range t.Parts {
		p := &t.Parts[i]
		if left := p.Segment.Rows() - len(g.mapped(p)); left > 0 && !p.Segment.Damaged() {
			due, b.pending = append(due, p), b.pending+left
		}
	}
	// Rows whose vectors have nodes cost little, so it is new nodes that end a step.
	const work = 1 << 27
	quota := min(max(threads*work/(g.config.Dimensions*max(g.config.construction, 128)), 16), column.BatchRows)
	limit := g.nodes.count + quota
	for _, p := range due {
		for done := len(g.mapped(p)); done < p.Segment.Rows(); done += quota {
			if g.nodes.count >= limit || ctx.Err() != nil {
				return true, true, ctx.Err()
			}
			if err := b.mapRows(ctx, p, done, min(done+quota, p.Segment.Rows())); err != nil {
				return true, true, err
			}
		}
	}
	return len(due) > 0, false, nil
}

// vectorAt returns a row's vector if it can have a node, and otherwise what stands for the row in a mapping.
func (r *rowReader) vectorAt(p *Part, row uint32) (x []float32, instead uint32, err error) {
	if !p.Visible.Has(row) {
		return nil, absent, nil
	}
	switch x, err = r.read(p.Segment, row); {
	case x == nil:
		return nil, absent, err
	case r.config.Metric == Cosine:
		if !finite(simd.Cosine(x, x)) {
			return nil, absent, nil
		}
	case !regular(x):
		return nil, loose, nil
	}
	return x, 0, nil
}

// mapRows gives nodes to rows lo to hi of a part, making those that their vectors lack.
func (b *build) mapRows(ctx context.Context, p *Part, lo, hi int) error {
	var (
		nodes  = make([]uint32, hi-lo)
		fresh  [][]float32
		hashes []uint64
		made   = map[uint64]uint32{}
	)
	for i := range nodes {
		x, instead, err := b.reader.vectorAt(p, uint32(lo+i))
		if err != nil {
			return err
		}
		if nodes[i] = instead; x == nil {
			continue
		}
		hash := hashOf(x)
		node, found := b.hashes.find(hash)
		if !found {
			if node, found = made[hash]; !found {
				node = uint32(b.nodes.count + len(fresh))
				made[hash], fresh, hashes = node, append(fresh, x), append(hashes, hash)
			}
		}
		nodes[i] = node
	}
	if len(fresh) > 0 {
		count := b.nodes.count
		if err := b.makeRoom(count+len(fresh), count+b.pending*len(fresh)/len(nodes)); err != nil {
			return err
		}
		if err := b.addNodes(ctx, fresh, hashes); err != nil {
			return err
		}
	}
	b.extend(p, nodes)
	b.pending -= len(nodes)
	return nil
}

// addNodes encodes and links new vectors. Once it has begun it goes on to the end, since links to them cannot be undone.
func (b *build) addNodes(ctx context.Context, vectors [][]float32, hashes []uint64) (err error) {
	n := new(*b.nodes)
	if n.codec == nil {
		if n.codec, err = b.train(ctx, vectors); err != nil {
			return err
		}
	}
	for len(b.linkers) < b.threads {
		b.linkers = append(b.linkers, &linker{edits: &b.edits})
	}
	const fewest = 32 // vectors for each thread
	threads := min(b.threads, len(vectors)/fewest+1)
	if n.count == 0 { // every link starts from node 0
		b.linkers[0].add(b.config, n, 0, vectors[0])
	}
	err = parallel(threads, len(vectors), func(worker, i int) error {
		if node := n.count + i; node > 0 {
			b.linkers[worker].add(b.config, n, uint32(node), vectors[i])
		}
		return nil
	})
	for _, l := range b.linkers {
		l.nodes, l.Records, l.other.Records = nil, nil, nil // lest they keep outgrown arrays
	}
	if err != nil {
		return err
	}
	n = n.with(n.count + len(vectors))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.nodes = n
	for _, hash := range hashes {
		b.hashes.add(hash)
	}
	return nil
}

// add writes a node's record, and links it if the index is a graph.
func (l *linker) add(c *Config, n *nodes, node uint32, x []float32) {
	if c.Metric == Cosine {
		l.unit = scaledTo(l.unit, x, 1)
		x = l.unit
	}
	if n.codec.encode(n.record(node), x, &l.other); n.degree > 0 {
		l.link(n, node, x, c.construction)
	}
}

// train makes a codec from a sample of the table, and from some of its vectors if that finds fewer.
func (b *build) train(ctx context.Context, known [][]float32) (codec, error) {
	const mostBytes = 256 << 20
	c, rows, size := b.config, b.table.visibleRows(), 4096
	if c.Method == catalog.IVFPQ {
		size = pointsPerCentroid * max(c.listsFor(rows), codewords)
	}
	// Training holds the sample twice.
	size = min(size, rows, int(min(b.budget.Limit()/8, mostBytes))/(8*c.Dimensions)+1)
	b.budget.Charge(int64(8 * size * c.Dimensions))
	defer b.budget.Release(int64(8 * size * c.Dimensions))
	var sample [][]float32
	err := b.table.sample(size, func(p *Part, row uint32) error {
		x, _, err := b.reader.vectorAt(p, row)
		if x != nil {
			sample = append(sample, x)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// Rows without vectors do not count.
	b.history.trainedRows = max(b.history.trainedRows, rows*len(sample)/size)
	if len(sample) < len(known) {
		sample = append(sample, known...)
	}
	for i := 0; i < len(sample) && c.Metric == Cosine; i++ {
		sample[i] = scaledTo(nil, sample[i], 1)
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	codec, err := train(ctx, *c, sample, b.history.trainedRows, b.threads)
	if err == nil {
		b.history.trainedError = meanError(codec, c.recordSize(), sample[max(len(sample)-256, 0):])
	}
	return codec, err
}

func meanError(c codec, recordSize int, vectors [][]float32) (mean float32) {
	var scratch probe
	record := make([]byte, recordSize)
	for _, x := range vectors {
		clear(record)
		c.encode(record, x, &scratch)
		mean += header(record)[errorField] / float32(len(vectors))
	}
	return mean
}

// sample visits up to so many of the visible rows, one at random from each of that many equal runs.
func (t Table) sample(size int, visit func(p *Part, row uint32) error) error {
	total := t.visibleRows()
	picks, random := make([]int, min(size, total)), rand.New(rand.NewPCG(uint64(total), 1))
	for i := range picks {
		lo, hi := i*total/len(picks), (i+1)*total/len(picks)
		picks[i] = lo + random.IntN(hi-lo)
	}
	seen := 0
	for i := range t.Parts {
		p := &t.Parts[i]
		rows := p.Visible.Rows()
		for ; len(picks) > 0 && picks[0] < seen+len(rows); picks = picks[1:] {
			if p.Segment.Damaged() {
				continue
			}
			if err := visit(p, rows[picks[0]-seen]); err != nil {
				return err
			}
		}
		seen += len(rows)
	}
	return nil
}

func (t Table) visibleRows() (rows int) {
	for _, p := range t.Parts {
		rows += p.Visible.Len()
	}
	return rows
}
