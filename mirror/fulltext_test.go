package mirror

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
)

func createTexts(t *testing.T, s *Store) *catalog.Table {
	t.Helper()
	def := create(t, s, "texts", 1, bigint, text, text).Clone()
	def.Indexes = []catalog.Index{{Name: "words", Method: catalog.Fulltext, Columns: []catalog.ColumnID{2}}}
	transact(t, s, func(txn *Txn) error { return put(txn, def) })
	return def
}

func TestTextSearchAgreesWithModelThroughChanges(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			a := author{rand.New(rand.NewPCG(seed, 1)), map[string]corpus{"c2": {}, "c3": {}}}
			options := Options{FS: vfs.NewMem(), limits: smallLimits()}
			options.limits.textBytes = a.pick(20<<10, 1<<30)
			s := open(t, "/data", options)
			def := alterStorage(t, s, createTexts(t, s), scriptStorage(int(seed), 1))
			for step := range 10 {
				switch txn := s.Begin(); min(step, a.IntN(6)) {
				case 0, 1, 2:
					a.change(t, txn, def)
					a.checkSearches(t, txn.View().Table(def.ID), 1)
					check(t, txn.Commit(ctx, nil))
				case 3:
					txn.Rollback()
					check(t, s.Compact(ctx, def.ID))
				case 4:
					txn.Rollback()
					check(t, s.FinishIndexes(ctx, def.ID))
				default:
					txn.Rollback()
					check(t, s.Close())
					s = open(t, "/data", options)
				}
				v := s.Pin()
				a.checkSearches(t, v.Table(def.ID), 4)
				v.Release()
			}
		})
	}
}

// change writes and deletes some rows. The length of texts varies from one change to the next.
func (a author) change(t *testing.T, txn *Txn, def *catalog.Table) {
	const keys = 2500
	var rows, gone []string
	longest := a.pick(4, 12, 40)
	for _, id := range a.Perm(keys)[:a.pick(2, 100, 1500)] {
		second, third := a.words(a.IntN(longest)), a.words(a.IntN(4))
		if a.IntN(5) == 0 {
			gone = append(gone, fmt.Sprint(id))
			delete(a.columns["c2"], int64(id))
			delete(a.columns["c3"], int64(id))
			continue
		}
		a.columns["c2"][int64(id)], a.columns["c3"][int64(id)] = second, third
		rows = append(rows, fmt.Sprintf("%d|%s|%s", id, cmp.Or(strings.Join(second, " "), null), strings.Join(third, ", ")))
	}
	check(t, txn.Delete(def.ID, positionsOf(t, txn.View().Table(def.ID), def, gone...)))
	check(t, txn.Upsert(def.ID, batchOf(def.Types(), rows...), nil))
}

func (a author) checkSearches(t *testing.T, snapshot *Snapshot, n int) {
	t.Helper()
	b, err := scanAll(snapshot, snapshot.def, []catalog.ColumnID{1, catalog.Position})
	check(t, err)
	ids, positions := column.Values[int64](b.Columns[0]), column.Values[int64](b.Columns[1])
	for range n {
		query, want := a.call()
		indexed, err := snapshot.SearchText(ctx, &snapshot.def.Indexes[0], query)
		check(t, err)
		got := scoresAt(t, indexed, positions)
		var ranked []hit
		for i, id := range ids {
			if math.Abs(float64(got[i])-want[id]) > 1e-5*want[id] {
				t.Fatalf("%+v: row %d %q scores %v, want %v", query, id, a.columns["c2"][id], got[i], want[id])
			}
			if got[i] > 0 {
				ranked = append(ranked, hit{positions[i], got[i]})
			}
		}
		slices.SortFunc(ranked, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.position, b.position)) })
		scanned, err := snapshot.SearchText(ctx, &catalog.Index{Columns: []catalog.ColumnID{2}}, query)
		check(t, err)
		for _, search := range []scan.TextSearch{indexed, scanned} {
			a.checkRanking(t, query, search, ranked, positions)
		}
	}
}

func scoresAt(t *testing.T, search scan.TextSearch, positions []int64) []float32 {
	t.Helper()
	got := make([]float32, len(positions))
	check(t, search.Score(ctx, positions, got))
	return got
}

type hit struct {
	position int64
	score    float32
}

// checkRanking holds every way of asking to the same bits.
func (a author) checkRanking(t *testing.T, query scan.TextQuery, search scan.TextSearch, ranked []hit, positions []int64) {
	t.Helper()
	var matching []int64
	for _, h := range ranked {
		matching = append(matching, h.position)
	}
	matches, err := search.Matches(ctx)
	check(t, err)
	if !slices.Equal(matches.Positions(), slices.Sorted(slices.Values(matching))) {
		t.Fatalf("%+v: %d rows match, want %d", query, matches.Len(), len(ranked))
	}
	for i, score := range scoresAt(t, search, slices.Concat(matching, matching)) {
		if score != ranked[i%len(ranked)].score {
			t.Fatalf("%+v: out of order, a row scores %v, want %v", query, score, ranked[i%len(ranked)].score)
		}
	}
	for range 6 {
		k, every := a.pick(1, 3, 10, 100, 5000), int64(a.pick(1, 1, 2, 50))
		passing := scan.SelectionOf(slices.DeleteFunc(slices.Clone(positions), func(p int64) bool { return p%every != 0 }))
		hits, err := search.Top(ctx, k, a.filterOf(passing, every == 1))
		check(t, err)
		want := slices.DeleteFunc(slices.Clone(ranked), func(h hit) bool { return h.position%every != 0 })
		var got []hit
		for i, position := range hits.Positions {
			got = append(got, hit{position, hits.Scores[i]})
		}
		if want = want[:min(k, len(want))]; !slices.Equal(got, want) {
			t.Fatalf("%+v: the best %d of every %d are\n%.600s\nwant\n%.600s", query, k, every, fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func (a author) filterOf(passing *scan.Selection, all bool) scan.Filter {
	switch {
	case all:
		return scan.Filter{}
	case a.IntN(2) == 0:
		return scan.Filter{Rows: passing}
	}
	return scan.Filter{Resolve: func() (*scan.Selection, error) { return passing, nil }, Test: func(positions []int64, pass []bool) error {
		for i, position := range positions {
			pass[i] = passing.Contains(position)
		}
		return nil
	}}
}

func TestTextIndexSurvivesRestartAndIsRebuiltIfDamaged(t *testing.T) {
	dir, options := t.TempDir(), Options{limits: smallLimits()}
	s := open(t, dir, options)
	def := createTexts(t, s)
	upsert(t, s, def, series(0, 1000, "%d|common word%[1]d|x")...)
	check(t, s.FinishIndexes(ctx, def.ID))
	restart := func(wantBuilt int64) {
		t.Helper()
		s = open(t, dir, options)
		v := s.Pin()
		defer v.Release()
		if built := v.Table(def.ID).IndexProgress(def.Indexes[0]).BuiltRows; built != wantBuilt {
			t.Errorf("%d rows are indexed at the start, want %d", built, wantBuilt)
		}
		search, err := v.Table(def.ID).SearchText(ctx, &def.Indexes[0], scan.TextQuery{Text: "word7 word999"})
		check(t, err)
		matches, err := search.Matches(ctx)
		check(t, err)
		if !slices.Equal(matches.Positions(), positionsOf(t, v.Table(def.ID), def, "7", "999")) {
			t.Errorf("the rows at %v match", matches.Positions())
		}
		check(t, s.Close())
	}
	check(t, s.Close())
	restart(1000)
	files, err := filepath.Glob(filepath.Join(dir, "segments", "*"+sidecarSuffix))
	check(t, err)
	data, err := os.ReadFile(files[0])
	check(t, err)
	data[len(data)/2] ^= 1
	check(t, os.WriteFile(files[0], data, 0o600))
	restart(0)
	restart(1000)
}
