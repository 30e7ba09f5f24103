package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/memory"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/sqlerr"
)

func manualStore(t *testing.T) *Store {
	return open(t, "data", Options{FS: vfs.NewMem(), limits: smallLimits()})
}

func wantIDs(t *testing.T, got []int64, want ...int64) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

var cheapGraph = []string{"max_degree", "16", "ef_construction", "40"}

func TestNearestAnswersTheKnownHardCases(t *testing.T) {
	for _, c := range [][]string{{"hgraph"}, {"hgraph", "base_quantization_type", "rabitq4"}, {"hgraph", "base_quantization_type", "sq8"}, {"ivfpq"}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			p, origin := newPoints(t, manualStore(t), catalog.IndexMethod(c[0]), "l2", 2, c[1:]...), []float32{0, 0}
			p.set(1, line(1, 10000)...)
			p.finish()
			for _, claimed := range []float64{0, 0.001, 0.9} {
				far := p.filter(p.latest(), func(id int64) bool { return id > 9990 }, claimed)
				wantIDs(t, p.search(p.latest(), origin, scan.Neighbours{K: 5, Filter: far}), 9991, 9992, 9993, 9994, 9995)
			}
			p.remove(1, 2)
			wantIDs(t, p.search(p.latest(), origin, scan.Neighbours{K: 3}), 3, 4, 5)
			if got := p.search(p.latest(), origin, scan.Neighbours{K: 200, Width: 40}); p.recall(got, origin, 200, everyRow) < 1 {
				t.Errorf("with a width of 40, the nearest 200 are %v", got)
			}
			p.set(20000, p.rows[77])
			p.finish()
			wantIDs(t, p.search(p.latest(), p.rows[77], scan.Neighbours{K: 2}), 77, 20000)
			p.remove(77, 1)
			wantIDs(t, p.search(p.latest(), p.rows[20000], scan.Neighbours{K: 1}), 20000)
			p.wantRecall("along the line", [][]float32{{1234.3, 1}, {5000.2, 0}, {7777.7, -3}, {12000, 0}}, nil, 0)
		})
	}
}

func TestEveryCodeAndMetricReachesTheRecall(t *testing.T) {
	metrics := []string{"l2", "cosine", "inner_product"}
	for i, code := range []string{"fp32", "fp16", "sq8", "sq8_uniform", "rabitq", "rabitq4", "pq"} {
		for j, metric := range metrics {
			if code != "rabitq4" && code != "pq" && i%3 != j {
				continue
			}
			t.Run(code+" "+metric, func(t *testing.T) {
				method, options := catalog.HGraph, append([]string{"base_quantization_type", code}, cheapGraph...)
				if code == "pq" {
					method, options = catalog.IVFPQ, []string{"pq_m", "10"}
				}
				p, c := newPoints(t, manualStore(t), method, metric, 70, options...), newCloud(1, 70)
				p.set(0, c.vectors(3000)...)
				p.finish()
				p.wantRecall("unfiltered", c.vectors(30), nil, 0)
			})
		}
	}
}

func TestFiltersApplyBeforeTheNearestAreChosen(t *testing.T) {
	p, c := newPoints(t, manualStore(t), catalog.HGraph, "l2", 128, cheapGraph...), newCloud(2, 128)
	p.set(0, c.vectors(12000)...)
	p.finish()
	queries := c.vectors(10)
	for _, every := range []int64{2, 10, 100, 10000} {
		for _, claimed := range []float64{0, 1e-4, 1} {
			p.wantRecall(fmt.Sprint("one in ", every, ", claimed ", claimed), queries, func(id int64) bool { return id%every == 1 }, claimed)
		}
	}
	for _, excluded := range []int{30, 300, 6000} {
		for _, query := range queries[:2] {
			ids := p.search(p.latest(), query, scan.Neighbours{K: excluded})
			slices.Sort(ids)
			beyond := func(id int64) bool { _, near := slices.BinarySearch(ids, id); return !near }
			p.wantRecall(fmt.Sprint("without the nearest ", excluded), [][]float32{query}, beyond, 0.9)
		}
	}
}

func TestInnerProductsAreFoundAmongVectorsOfManyLengths(t *testing.T) {
	p, c := newPoints(t, manualStore(t), catalog.HGraph, "inner_product", 40, cheapGraph...), newCloud(9, 40)
	vectors := c.vectors(6000)
	for i, x := range vectors {
		for j := range x {
			x[j] *= float32(1+i%20) / 10
		}
	}
	p.set(0, vectors...)
	p.finish()
	queries := c.vectors(60)
	p.wantRecall("unfiltered", queries, nil, 0)
	for _, kept := range []int64{19, 17, 15, 10} {
		p.wantRecall(fmt.Sprint("the shortest ", kept, " in 20"), queries, func(id int64) bool { return id%20 < kept }, 0)
	}
}

func TestCodesAreTrainedAgainWhenTheDataMoves(t *testing.T) {
	dir := t.TempDir()
	p, c := newPoints(t, open(t, dir, Options{limits: smallLimits()}), catalog.HGraph, "l2", 128, cheapGraph...), newCloud(10, 128)
	p.set(0, c.vectors(1100)...)
	p.finish()
	_, first := vectorFile(t, dir)
	moved := c.vectors(1420)
	for _, x := range moved {
		x[0] += 1000
	}
	p.set(1100, moved[20:]...)
	p.finish()
	if _, now := vectorFile(t, dir); bytes.HasPrefix(now, first[:200]) {
		t.Error("the file starts with the same codec")
	}
	p.wantRecall("after the move", moved[:20], nil, 0)
}

func TestOddVectorsHaveDefinedPlaces(t *testing.T) {
	nan, huge := float32(math.NaN()), float32(3e38)
	odd := [][]float32{nil, {0, 0}, {1}, {1, 2, 3}, {nan, 1}, {huge, huge}, {-huge, 1}, {1e-30, 2e-30}, {3, 4}, {6, 8.5}}
	for _, method := range []catalog.IndexMethod{catalog.HGraph, catalog.IVFPQ} {
		for _, metric := range []string{"l2", "cosine", "inner_product"} {
			p := newPoints(t, manualStore(t), method, metric, 2)
			p.set(100, nil, nil)
			p.finish()
			p.set(0, odd...)
			for range 2 {
				for _, query := range [][]float32{{1, 1}, {huge, huge / 2}, {1e-30, 0}} {
					if got := p.search(p.latest(), query, scan.Neighbours{K: math.MaxInt}); p.recall(got, query, 99, everyRow) < 1 {
						t.Errorf("%s by %s: %v are nearest to %v", method, metric, got, query)
					}
				}
				p.finish()
			}
			_, err := p.latest().Nearest(ctx, scan.Neighbours{Index: &p.def.Indexes[0], Queries: [][]float32{{1}}, K: 1})
			wantCode(t, err, sqlerr.DataException)
		}
	}
}

func TestTightClustersAndCopiesAreToldApart(t *testing.T) {
	p, c := newPoints(t, manualStore(t), catalog.HGraph, "l2", 128), newCloud(3, 128)
	centres := c.vectors(8)
	near := func(n int) [][]float32 {
		vectors := c.vectors(n)
		for i, x := range vectors {
			for j := range x {
				x[j] = centres[i%len(centres)][j] + x[j]/200
			}
		}
		return vectors
	}
	p.set(0, near(6000)...)
	p.set(6000, slices.Repeat(centres[:1], 3000)...)
	p.finish()
	p.wantRecall("among clusters", near(24), nil, 0)
}

// TestSearchesAgreeWithTheirSnapshots runs a random history, on a table small enough for every search to be exact.
func TestSearchesAgreeWithTheirSnapshots(t *testing.T) {
	for seed, method := range []catalog.IndexMethod{catalog.HGraph, catalog.IVFPQ} {
		fs := vfs.NewMem()
		p, c := newPoints(t, open(t, "data", Options{FS: fs, limits: smallLimits()}), method, "l2", 40), newCloud(uint64(seed), 40)
		pool := append(c.vectors(1500), nil)
		change := func(txn *Txn) error {
			vectors := make([][]float32, 1+c.IntN(30))
			for i := range vectors {
				vectors[i] = pool[c.IntN(1+c.IntN(len(pool)))]
			}
			return p.write(txn, c.IntN(400), vectors, c.IntN(4) == 0)
		}
		verify := func(model *points, v *Version) {
			query := pool[c.IntN(len(pool)-1)]
			if got := p.search(v.Table(p.def.ID), query, scan.Neighbours{K: 7}); model.recall(got, query, 7, everyRow) < 1 {
				t.Fatalf("%s found %v", method, got)
			}
		}
		old, then := p.store.Pin(), *p
		for range 400 {
			then.rows = maps.Clone(then.rows)
			transact(t, p.store, func(txn *Txn) error {
				err := change(txn)
				verify(p, txn.View())
				return err
			})
			switch c.IntN(12) {
			case 0:
				p.def = alterStorage(t, p.store, p.def, scriptStorage(c.IntN(60), 1))
				check(t, p.store.Compact(ctx, p.def.ID))
			case 1, 2, 3:
				check(t, p.store.FinishIndexes(ctx, p.def.ID))
			case 4:
				err := p.store.mergeSmall(ctx, p.def.ID)
				check(t, err)
			case 5:
				old.Release()
				if c.IntN(2) == 0 {
					check(t, p.store.Close())
					p.store = open(t, "data", Options{FS: fs, limits: smallLimits()})
				}
				old, then = p.store.Pin(), *p
			}
			latest := p.store.Pin()
			verify(p, latest)
			verify(&then, old)
			latest.Release()
		}
		old.Release()
	}
}

// vectorFile returns the path and content of a store's one vector index.
func vectorFile(t *testing.T, dir string) (string, []byte) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "vectors", "*"))
	if check(t, err); len(paths) != 1 {
		t.Fatalf("the files are %v", paths)
	}
	data, err := os.ReadFile(paths[0])
	check(t, err)
	return paths[0], data
}

func TestGraphsOutliveMovesMergesAndRestarts(t *testing.T) {
	const rows = 3000
	dir := t.TempDir()
	p, c := newPoints(t, open(t, dir, Options{limits: smallLimits()}), catalog.HGraph, "cosine", 128, cheapGraph...), newCloud(4, 128)
	vectors := c.vectors(rows)
	for first := 0; first < rows; first += 500 {
		p.set(first, vectors[first:first+500]...)
	}
	p.finish()
	_, built := vectorFile(t, dir)
	wantKept := func(what string, mostGrowth int) {
		t.Helper()
		p.finish()
		_, now := vectorFile(t, dir)
		if !bytes.HasPrefix(now, built) || len(now) > len(built)+mostGrowth {
			t.Fatalf("%s: the file of %d bytes became another of %d", what, len(built), len(now))
		}
		built = now
		p.wantRecall(what, c.vectors(10), nil, 0)
	}
	const mappingBytes = 4*rows + 100

	_, err := p.store.mergeNext(ctx, p.def.ID, true, func(t *tableState) []candidate { return candidates(t, math.MaxInt, 0) })
	if check(t, err); p.progress().Segments != 1 || p.progress().BuiltRows != rows {
		t.Fatalf("straight after a merge: %+v", p.progress())
	}
	wantKept("merged", mappingBytes)

	p.def = alterStorage(t, p.store, p.def, catalog.Storage{Distribution: p.def.Key, Buckets: 7})
	_, err = p.store.mergeNext(ctx, p.def.ID, true, func(t *tableState) []candidate { return candidates(t, math.MaxInt, 0) })
	if check(t, err); !allFit(p.store, p.def.ID) || p.progress().BuiltRows != rows {
		t.Fatalf("straight after a merge that sorts: %+v", p.progress())
	}
	wantKept("sorted", mappingBytes)

	transact(t, p.store, func(txn *Txn) error {
		return errors.Join(p.write(txn, 0, vectors, true), p.write(txn, rows, vectors, false))
	})
	wantKept("under new ids", mappingBytes)

	check(t, p.store.Close())
	p.store = open(t, dir, Options{limits: smallLimits()})
	if _, err := p.store.builders[catalog.HGraph].step(ctx, p.latest(), whileBusy); err != nil || p.progress().BuiltRows != rows {
		t.Fatalf("after the file is read: %+v, %v", p.progress(), err)
	}
	wantKept("restarted", 0)

	p.set(0, c.vectors(1)...)
	wantKept("one row more", 4000)
}

func TestADamagedGraphIsIndexedAgain(t *testing.T) {
	dir := t.TempDir()
	p, c := newPoints(t, open(t, dir, Options{limits: smallLimits()}), catalog.HGraph, "l2", 16, cheapGraph...), newCloud(5, 16)
	for first := 0; first < 2400; first += 800 {
		p.set(first, c.vectors(800)...)
		p.finish()
	}
	for _, damage := range []func([]byte) []byte{
		func(data []byte) []byte { return data[:len(data)-3] },
		func(data []byte) []byte { data[len(data)*9/10] ^= 1; return data },
		func(data []byte) []byte { data[20] ^= 1; return data },
		func(data []byte) []byte { return append(data, "torn"...) },
		func([]byte) []byte { return nil },
	} {
		check(t, p.store.Close())
		path, data := vectorFile(t, dir)
		check(t, os.WriteFile(path, damage(data), 0o600))
		p.store = open(t, dir, Options{limits: smallLimits()})
		p.finish()
		p.wantRecall("after damage", c.vectors(10), nil, 0)
	}
}

func TestDeadNodesAreShedAndADroppedIndexLeavesNothing(t *testing.T) {
	dir, budget := t.TempDir(), memory.NewBudget(1<<30)
	p, c := newPoints(t, open(t, dir, Options{limits: smallLimits(), Memory: budget}), catalog.HGraph, "l2", 16, cheapGraph...), newCloud(6, 16)
	size := func() int64 {
		check(t, p.store.Compact(ctx, p.def.ID))
		v := p.store.Pin()
		defer v.Release()
		return v.Table(p.def.ID).IndexProgress(p.def.Indexes[0]).Bytes
	}
	p.set(0, c.vectors(2000)...)
	first := size()
	for range 8 {
		p.set(0, c.vectors(2000)...)
		if now := size(); now > 4*first || budget.Used() < now {
			t.Fatalf("%d bytes became %d, with %d counted", first, now, budget.Used())
		}
	}
	held, before := size(), budget.Used()
	p.wantRecall("after rebuilds", c.vectors(10), nil, 0)
	bare := *p.def
	bare.Indexes = nil
	transact(t, p.store, func(txn *Txn) error { return put(txn, &bare) })
	check(t, p.store.FinishIndexes(ctx, p.def.ID))
	if left, _ := filepath.Glob(filepath.Join(dir, "vectors", "*")); len(left) > 0 || budget.Used() > before-held {
		t.Errorf("%v are left, and %d of %d bytes were given back", left, before-budget.Used(), held)
	}
}

func TestRowsThatMemoryCannotIndexAreStillFound(t *testing.T) {
	s := open(t, "data", Options{FS: vfs.NewMem(), limits: smallLimits(), Memory: memory.NewBudget(1 << 20)})
	p, c := newPoints(t, s, catalog.HGraph, "l2", 16), newCloud(7, 16)
	for first := 0; first < 6000; first += 1000 {
		p.set(first, c.vectors(1000)...)
	}
	wantCode(t, s.FinishIndexes(ctx, p.def.ID), sqlerr.OutOfMemory)
	if progress := p.progress(); progress.BuiltRows == 0 || progress.BuiltRows == progress.Rows {
		t.Errorf("the progress is %+v", progress)
	}
	p.wantRecall("partly indexed", c.vectors(10), nil, 0)
}

func TestSearchesSeeEveryRowWhileTheGraphGrowsUnderThem(t *testing.T) {
	limits := smallLimits()
	limits.manual, limits.quietAfter = false, 10*time.Millisecond
	p, c := newPoints(t, open(t, "data", Options{FS: vfs.NewMem(), limits: limits}), catalog.HGraph, "l2", 16, cheapGraph...), newCloud(8, 16)
	vectors := c.vectors(6000)
	p.set(0, vectors[:3000]...)
	searching, stop := context.WithCancel(ctx)
	var searcher sync.WaitGroup
	defer searcher.Wait()
	defer stop()
	searcher.Go(func() {
		for i := 0; searching.Err() == nil && !t.Failed(); i++ {
			v := p.store.Pin()
			s, ids := v.Table(p.def.ID), emptyBatch(p.def, p.def.Key)
			id := s.Rows() - 1 - int64(i%100)
			hits, err := s.Nearest(ctx, scan.Neighbours{Index: &p.def.Indexes[0], Queries: vectors[id : id+1], K: 1})
			if err == nil {
				err = s.Fetch(ctx, hits[0].Positions, p.def.Key, ids)
			}
			if got := column.Values[int64](ids.Columns[0]); err != nil || !slices.Equal(got, []int64{id}) {
				t.Errorf("the search for row %d found %v, %v", id, got, err)
			}
			v.Release()
		}
	})
	for first := 3000; first < len(vectors); first += 20 {
		p.set(first, vectors[first:first+20]...)
		p.set(first/2, vectors[first/2:first/2+20]...)
	}
	// A merge that is under way gives its segment only what was indexed when it looked, and the builder adds the rest.
	for deadline := time.Now().Add(time.Minute); p.progress().BuiltRows < int64(len(vectors)); {
		if check(t, p.store.FinishIndexes(ctx, p.def.ID)); time.Now().After(deadline) {
			t.Fatalf("the index stays at %+v", p.progress())
		}
	}
	p.wantRecall("after small commits", c.vectors(20), nil, 0)
}

func TestGraphOfFewDistinctVectorsOutlivesARestart(t *testing.T) {
	dir := t.TempDir()
	p := newPoints(t, open(t, dir, Options{limits: smallLimits()}), catalog.HGraph, "l2", 8, cheapGraph...)
	p.set(0, slices.Repeat(newCloud(4, 8).vectors(20), 100)...)
	p.finish()
	check(t, p.store.Close())
	core, logged := observer.New(zap.WarnLevel)
	p.store = open(t, dir, Options{limits: smallLimits(), Logger: zap.New(core)})
	if p.finish(); logged.Len() > 0 {
		t.Fatal(logged.All())
	}
}
