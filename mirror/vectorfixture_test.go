package mirror

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
)

// points is a table of ids and vectors with a vector index, beside a model of its rows.
type points struct {
	t      *testing.T
	store  *Store
	def    *catalog.Table
	metric string
	// rows has nil for NULL.
	rows map[int64][]float32
}

var realArray = types.Type{Kind: types.Float4, IsArray: true}

// newPoints makes the table. The options are pairs of a name and a value.
func newPoints(t *testing.T, s *Store, method catalog.IndexMethod, metric string, dimensions int, options ...string) *points {
	p := &points{t: t, store: s, metric: metric, rows: map[int64][]float32{}}
	index := catalog.Index{Name: "near", Columns: []catalog.ColumnID{2}, Method: method, Options: map[string]string{
		"distance_method": metric, "dimension": strconv.Itoa(dimensions),
	}}
	for pair := range slices.Chunk(options, 2) {
		index.Options[pair[0]] = pair[1]
	}
	transact(t, s, func(txn *Txn) error {
		p.def = newTable(txn.NewID(), "points", 1, bigint, realArray)
		p.def.Indexes = []catalog.Index{index}
		return cmp.Or(CheckIndex(p.def, index), put(txn, p.def))
	})
	return p
}

// write gives the vectors to the ids from first on. With remove, it deletes those ids instead.
func (p *points) write(txn *Txn, first int, vectors [][]float32, remove bool) error {
	batch := column.NewBatch(p.def.Types())
	for i, x := range vectors {
		id := int64(first + i)
		column.Append(batch.Columns[0], id)
		if p.rows[id] = x; x == nil {
			batch.Columns[1].AppendNull()
		} else {
			batch.Columns[1].AppendFloats(x)
		}
		if remove {
			delete(p.rows, id)
		}
	}
	batch.Rows = len(vectors)
	return txn.Upsert(p.def.ID, batch, slices.Repeat([]bool{remove}, batch.Rows))
}

func (p *points) set(first int, vectors ...[]float32) {
	p.t.Helper()
	transact(p.t, p.store, func(txn *Txn) error { return p.write(txn, first, vectors, false) })
}

func (p *points) remove(first, count int) {
	p.t.Helper()
	transact(p.t, p.store, func(txn *Txn) error { return p.write(txn, first, make([][]float32, count), true) })
}

func (p *points) finish() {
	p.t.Helper()
	check(p.t, p.store.FinishIndexes(ctx, p.def.ID))
	if progress := p.progress(); progress.BuiltRows != progress.Rows {
		p.t.Fatalf("the index is finished at %+v", progress)
	}
}

func (p *points) progress() IndexProgress { return p.latest().IndexProgress(p.def.Indexes[0]) }

// latest returns the table as it is now, pinned until the test ends.
func (p *points) latest() *Snapshot {
	v := p.store.Pin()
	p.t.Cleanup(v.Release)
	return v.Table(p.def.ID)
}

func (p *points) idsAt(s *Snapshot, positions []int64) []int64 {
	ids := emptyBatch(p.def, p.def.Key)
	check(p.t, s.Fetch(ctx, positions, p.def.Key, ids))
	return column.Values[int64](ids.Columns[0])
}

// search returns the ids of the rows that are nearest to a query.
func (p *points) search(s *Snapshot, query []float32, request scan.Neighbours) []int64 {
	p.t.Helper()
	request.Index, request.Queries = &p.def.Indexes[0], [][]float32{query}
	hits, err := s.Nearest(ctx, request)
	check(p.t, err)
	return p.idsAt(s, hits[0].Positions)
}

// filter returns a filter on ids: a selection, or else a test that claims to pass the given share of rows.
func (p *points) filter(s *Snapshot, passes func(id int64) bool, claimed float64) scan.Filter {
	resolve := sync.OnceValues(func() (*scan.Selection, error) {
		var positions []int64
		all, err := scanAll(s, p.def, []catalog.ColumnID{1, catalog.Position})
		for i, id := range column.Values[int64](all.Columns[0]) {
			if passes(id) {
				positions = append(positions, column.Values[int64](all.Columns[1])[i])
			}
		}
		return scan.SelectionOf(positions), err
	})
	if claimed == 0 {
		rows, err := resolve()
		check(p.t, err)
		return scan.Filter{Rows: rows}
	}
	return scan.Filter{Selectivity: claimed, Resolve: resolve, Test: func(positions []int64, pass []bool) error {
		for i, id := range p.idsAt(s, positions) {
			pass[i] = passes(id)
		}
		return nil
	}}
}

// distance is the metric by its definition, or NaN for a row that is never returned.
func (p *points) distance(query, x []float32) float64 {
	if len(x) != len(query) {
		return math.NaN()
	}
	var apart, product, qq, xx float64
	for i := range x {
		a, b := float64(query[i]), float64(x[i])
		apart, product, qq, xx = apart+(a-b)*(a-b), product+a*b, qq+a*a, xx+b*b
	}
	switch p.metric {
	case "cosine":
		return 1 - product/math.Sqrt(qq*xx)
	case "inner_product":
		return -product
	}
	return apart
}

func everyRow(int64) bool { return true }

// recall returns the share of the model's k nearest rows that a search found. It fails the test unless the search
// returned as many as it could, in order, all in the model and passing, and none twice.
func (p *points) recall(found []int64, query []float32, k int, passes func(int64) bool) float64 {
	p.t.Helper()
	var distances []float64
	for id, x := range p.rows {
		if !passes(id) {
			continue
		}
		if d := p.distance(query, x); !math.IsNaN(d) {
			distances = append(distances, d)
		}
	}
	slices.Sort(distances)
	if k = min(k, len(distances)); len(found) != k || len(slices.Compact(slices.Sorted(slices.Values(found)))) != k {
		p.t.Fatalf("found %v, want %d different rows", found, k)
	}
	right, last := 0, math.Inf(-1)
	for _, id := range found {
		d := p.distance(query, p.rows[id])
		rounding := 1e-6 + 1e-5*math.Abs(d)
		if math.IsNaN(d) || !passes(id) || d < last-rounding {
			p.t.Fatalf("row %d, at %v, has no place in %v", id, d, found)
		}
		if last = d; d <= distances[k-1]+rounding {
			right++
		}
	}
	if k == 0 {
		return 1
	}
	return float64(right) / float64(k)
}

// wantRecall holds the mean recall of some queries to 0.95.
func (p *points) wantRecall(what string, queries [][]float32, passes func(int64) bool, claimed float64) {
	p.t.Helper()
	s, sum := p.latest(), 0.0
	request := scan.Neighbours{K: 10}
	if passes == nil {
		passes = everyRow
	} else {
		request.Filter = p.filter(s, passes, claimed)
	}
	for _, query := range queries {
		sum += p.recall(p.search(s, query, request), query, request.K, passes)
	}
	if mean := sum / float64(len(queries)); mean < 0.95 {
		p.t.Errorf("%s: the recall is %.3f", what, mean)
	}
}

// cloud makes vectors that, like embeddings, lie near a space of few dimensions, away from the origin.
type cloud struct {
	*rand.Rand
	axes [][]float32
}

func newCloud(seed uint64, dimensions int) *cloud {
	c := &cloud{Rand: rand.New(rand.NewPCG(seed, 7))}
	for range 10 {
		axis := make([]float32, dimensions)
		for i := range axis {
			axis[i] = float32(c.NormFloat64())
		}
		c.axes = append(c.axes, axis)
	}
	return c
}

func (c *cloud) vectors(n int) [][]float32 {
	vectors := make([][]float32, n)
	for i := range vectors {
		x := slices.Clone(c.axes[0])
		for _, axis := range c.axes[1:] {
			weight := float32(c.NormFloat64())
			for j := range x {
				x[j] += weight * axis[j]
			}
		}
		for j := range x {
			x[j] += c.Float32() - 0.5
		}
		vectors[i] = x
	}
	return vectors
}

// line returns the points [i, 0] for i from lo to hi.
func line(lo, hi int) (vectors [][]float32) {
	for i := lo; i <= hi; i++ {
		vectors = append(vectors, []float32{float32(i), 0})
	}
	return vectors
}
