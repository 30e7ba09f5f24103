package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/scan"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/testenv"
)

//go:embed textpeer.py
var textPeerProgram string

const (
	textPeerRequirements = "tantivy==0.27.0\n"
	bestTexts            = 10
	// textPasses are timed, after one that warms the caches and gives the hits. The median counts.
	textPasses = 3
)

// textReport is what a system did in process. Lists are by kind of query.
type textReport struct {
	BuildSeconds float64
	Bytes        int64
	// Seconds are for all the queries of a kind.
	Seconds []float64
	Hits    [][]textHits
}

type textHits struct {
	IDs    []int64
	Scores []float32
}

// benchText finds the ten best texts by BM25.
func benchText(ctx context.Context, o *options) (measurements []measurement, failures error) {
	gcide, err := gcideTexts()
	if err != nil {
		return nil, err
	}
	for _, load := range []func() *textSet{func() *textSet { return gcide }, func() *textSet { return gcide.spliced(o.textRows) }} {
		if set := load(); o.includes(set.name) {
			more, err := textInProcess(ctx, o, set)
			measurements, failures = append(measurements, more...), errors.Join(failures, err)
		}
	}
	if !o.includes("wire") {
		return measurements, failures
	}
	more, err := textOverTheWire(ctx, o, gcide)
	return append(measurements, more...), errors.Join(failures, err)
}

func textInProcess(ctx context.Context, o *options, set *textSet) ([]measurement, error) {
	kinds, reports := set.kinds(), map[system]textReport{}
	for _, s := range o.chosen(tarnDB, tantivy) {
		log.Printf("text: %s on %s, %s texts", s, set.name, count(len(set.texts)))
		dir, err := os.MkdirTemp("", "bench-text-")
		if err != nil {
			return nil, err
		}
		run := map[system]func(context.Context, string, *textSet, []textKind) (textReport, error){tarnDB: searchStore, tantivy: searchTantivy}[s]
		reports[s], err = run(ctx, dir, set, kinds)
		if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
			return nil, fmt.Errorf("%s on %s: %w", s, set.name, err)
		}
	}
	line := func(name string, speedUp float64, value func(textReport) float64) measurement {
		m := measurement{name: set.name + ", " + name, values: map[system]float64{}, speedUp: speedUp}
		for s, report := range reports {
			m.values[s] = value(report)
		}
		return m
	}
	measurements := []measurement{
		line("build, s", 0, func(r textReport) float64 { return r.BuildSeconds }),
		line("index, MiB", 0, func(r textReport) float64 { return float64(r.Bytes) / (1 << 20) }),
	}
	for i, kind := range kinds {
		for j := 0; j < len(kind.Queries) && len(reports) == 2; j++ {
			if got, want := reports[tarnDB].Hits[i][j], reports[tantivy].Hits[i][j]; !got.equal(want) {
				return measurements, fmt.Errorf("%s of %q on %s: tarn finds %v, and tantivy %v", kind.Join, kind.Queries[j], set.name, got, want)
			}
		}
		measurements = append(measurements, line(kind.Name+", µs", 1, func(r textReport) float64 { return r.Seconds[i] * 1e6 / queriesOfKind }))
	}
	return measurements, nil
}

// equal requires the same scores but for rounding, and the same texts but for those that tie with the last.
func (h textHits) equal(other textHits) bool {
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) <= 1e-4*float64(b) }
	if !slices.EqualFunc(h.Scores, other.Scores, near) {
		return false
	}
	for i, id := range h.IDs {
		if !slices.Contains(other.IDs, id) && (len(h.IDs) < bestTexts || !near(h.Scores[i], h.Scores[bestTexts-1])) {
			return false
		}
	}
	return true
}

func searchTantivy(ctx context.Context, dir string, set *textSet, kinds []textKind) (report textReport, _ error) {
	bin, err := testenv.Python(ctx, textPeerRequirements)
	if err != nil {
		return report, err
	}
	request, err := json.Marshal(map[string]any{"Texts": set.texts, "Kinds": kinds, "Best": bestTexts, "Passes": textPasses})
	if err != nil {
		return report, err
	}
	cmd := exec.CommandContext(ctx, filepath.Join(bin, "python"), "-c", textPeerProgram, dir)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), os.Stderr
	reply, err := cmd.Output()
	if err != nil {
		return report, err
	}
	return report, json.Unmarshal(reply, &report)
}

func searchStore(ctx context.Context, dir string, set *textSet, kinds []textKind) (report textReport, err error) {
	store, err := mirror.Open(dir, mirror.Options{})
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	def, err := storeTexts(ctx, store, set.texts)
	if err != nil {
		return report, err
	}
	begin := time.Now()
	def = def.Clone()
	def.Indexes = []catalog.Index{{Name: "words", Method: catalog.Fulltext, Columns: []catalog.ColumnID{def.Columns[1].ID}}}
	if err := commit(ctx, store, func(txn *mirror.Txn) error { return txn.SetCatalog(txn.View().Catalog().Put(def)) }); err != nil {
		return report, err
	}
	if err := store.FinishIndexes(ctx, def.ID); err != nil {
		return report, err
	}
	version := store.Pin()
	defer version.Release()
	table := version.Table(def.ID)
	report.BuildSeconds, report.Bytes = time.Since(begin).Seconds(), table.IndexProgress(def.Indexes[0]).Bytes
	runtime.GC()
	for _, kind := range kinds {
		hits, seconds, err := searchKind(ctx, table, def, kind)
		if err != nil {
			return report, err
		}
		report.Hits, report.Seconds = append(report.Hits, hits), append(report.Seconds, seconds)
	}
	return report, nil
}

func commit(ctx context.Context, store *mirror.Store, work func(*mirror.Txn) error) error {
	txn := store.Begin()
	defer txn.Rollback()
	if err := work(txn); err != nil {
		return err
	}
	return txn.Commit(ctx, nil)
}

// storeTexts makes a table of each text and its number.
func storeTexts(ctx context.Context, store *mirror.Store, texts []string) (*catalog.Table, error) {
	def := &catalog.Table{Schema: catalog.DefaultSchema, Name: "texts", Kind: catalog.Plain}
	def.AddColumn(catalog.Column{Name: "id", Type: types.Int8.Type()})
	def.AddColumn(catalog.Column{Name: "body", Type: types.Text.Type()})
	err := commit(ctx, store, func(txn *mirror.Txn) error {
		def.ID = txn.NewID()
		err := txn.SetCatalog(txn.View().Catalog().Put(def))
		for first := 0; first < len(texts) && err == nil; first += column.BatchRows {
			ids, bodies := column.New(types.Int8.Type()), column.OfStrings(types.Text.Type(), texts[first:min(first+column.BatchRows, len(texts))]...)
			for i := range bodies.Len() {
				column.Append(ids, int64(first+i))
			}
			err = txn.Insert(def.ID, column.BatchOf(ids, bodies))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return def, store.Compact(ctx, def.ID)
}

func searchKind(ctx context.Context, table *mirror.Snapshot, def *catalog.Table, kind textKind) (found []textHits, seconds float64, _ error) {
	var times []time.Duration
	for pass := range textPasses + 1 {
		begin := time.Now()
		for _, words := range kind.Queries {
			search, err := table.SearchText(ctx, &def.Indexes[0], kind.request(words))
			if err != nil {
				return nil, 0, err
			}
			hits, err := search.Top(ctx, bestTexts, scan.Filter{})
			if err == nil && pass == 0 {
				ids := column.NewBatch(def.Types()[:1])
				err = table.Fetch(ctx, hits.Positions, def.ColumnIDs()[:1], ids)
				found = append(found, textHits{column.Values[int64](ids.Columns[0]), hits.Scores})
			}
			if err != nil {
				return nil, 0, err
			}
		}
		times = append(times, time.Since(begin))
	}
	return found, quantile(times[1:], 0.5).Seconds(), nil
}
