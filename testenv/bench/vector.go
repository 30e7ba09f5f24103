package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/tarndb/tarn/testenv/embeddings"
)

// vectorIndex is a system that holds a vectorSet.
type vectorIndex interface {
	// search returns the ids that each query of a question finds at a search width, and the time for all of them.
	search(ctx context.Context, q *question, width int) ([][]int64, time.Duration, error)
	close()
}

// benchVector measures searches for the ten nearest vectors, each system at the least width that finds 95% of them.
func benchVector(ctx context.Context, o *options) (measurements []measurement, failures error) {
	for _, rows := range o.vectorRows {
		if !o.includes("gcide") {
			break
		}
		source, err := embeddings.GCIDE(ctx, rows)
		if err != nil {
			return measurements, errors.Join(failures, err)
		}
		found, err := benchVectorSet(ctx, o, source)
		measurements, failures = append(measurements, found...), errors.Join(failures, err)
	}
	if !o.includes("wordnet") {
		return measurements, failures
	}
	source, err := embeddings.WordNet(ctx)
	if err != nil {
		return measurements, errors.Join(failures, err)
	}
	found, err := benchVectorSet(ctx, o, source)
	return append(measurements, found...), errors.Join(failures, err)
}

func benchVectorSet(ctx context.Context, o *options, source embeddings.Set) (_ []measurement, failures error) {
	set, err := loadVectorSet(source)
	if err != nil {
		return nil, err
	}
	r := &vectorRun{options: o, set: set}
	for _, s := range o.chosen(tarnDB, hnswlib, faiss, vsag, pgvector, lanceDB) {
		log.Printf("vector: %s on %s", set, s)
		if err := r.measure(ctx, s); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s on %s: %w", set, s, err))
		}
	}
	return r.measurements, failures
}

// vectorRun gathers the measurements of one set.
type vectorRun struct {
	*options
	set          *vectorSet
	measurements []measurement
}

// The measurements of a set, apart from those of each question.
var (
	buildTime     = measurement{name: "build, s", speedUp: 1}
	indexMemory   = measurement{name: "memory of the index, MiB", speedUp: 2}
	serverMemory  = measurement{name: "memory of the whole server, MiB"}
	againstHNSW   = measurement{name: "in process, queries/s", rate: true, speedUp: 2}
	againstOthers = measurement{name: "in process, against quantised graphs, queries/s", rate: true, speedUp: 1}
)

func (r *vectorRun) note(m measurement, s system, value float64) {
	m.name, m.values = r.set.String()+": "+m.name, map[system]float64{}
	at := slices.IndexFunc(r.measurements, func(known measurement) bool { return known.name == m.name })
	if at < 0 {
		at, r.measurements = len(r.measurements), append(r.measurements, m)
	}
	r.measurements[at].values[s] = value
}

func (r *vectorRun) measure(ctx context.Context, s system) error {
	if s == tarnDB {
		return r.tarn(ctx)
	}
	index, err := r.startPeer(ctx, s)
	if err != nil {
		return err
	}
	defer index.close()
	if s == pgvector || s == lanceDB {
		return r.overTheWire(ctx, s, index)
	}
	return r.inProcess(ctx, s, index)
}

// startPeer builds hnswlib's index, since its build is timed, and keeps the others' between runs.
func (r *vectorRun) startPeer(ctx context.Context, s system) (vectorIndex, error) {
	if s == pgvector {
		return startPGVector(ctx, r.set)
	}
	if s != hnswlib {
		return startKeptLibrary(ctx, s, r.set)
	}
	dir, err := os.MkdirTemp("", "bench-hnswlib-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	l, err := startLibrary(ctx, s, r.set, dir, true)
	if err == nil {
		r.note(buildTime, s, l.built.Seconds())
		r.note(indexMemory, s, l.memory)
	}
	return l, err
}

func (r *vectorRun) noteRecall(ctx context.Context, index vectorIndex, q *question) error {
	recall, err := recallAt(ctx, index, q, 0)
	if err == nil {
		r.note(measurement{name: "recall by default, " + q.name, floor: wantedRecall}, tarnDB, recall)
	}
	return err
}

func (r *vectorRun) inProcess(ctx context.Context, s system, index vectorIndex) error {
	rate, err := r.rate(ctx, s, index, r.set.all)
	if rate > 0 && (s == tarnDB || s == hnswlib) {
		r.note(againstHNSW, s, rate)
	}
	if rate > 0 && s != hnswlib {
		r.note(againstOthers, s, rate)
	}
	return err
}

func (r *vectorRun) overTheWire(ctx context.Context, s system, index vectorIndex) error {
	for _, q := range append([]*question{r.set.plain}, r.set.filtered...) {
		rate, err := r.rate(ctx, s, index, q)
		if err != nil {
			return err
		}
		if rate > 0 {
			r.note(measurement{name: "as a database, " + q.name + ", queries/s", rate: true, speedUp: 3}, s, rate)
		}
	}
	return nil
}

// rate returns the queries that a system answers in a second at the wanted recall, or 0 if no width reaches it.
func (r *vectorRun) rate(ctx context.Context, s system, index vectorIndex, q *question) (float64, error) {
	sweep := func() (int, error) { return leastSufficientWidth(ctx, index, q, mostWidths[s]) }
	var width int
	var err error
	if s == tarnDB || s == hnswlib {
		width, err = sweep()
	} else {
		width, err = remembered("vector-width", fmt.Sprint(r.set.key(), s, librarySettings[s], libraryRequirements, pgvectorPackages, q.name, q.queries), sweep)
	}
	if err != nil || r.runs <= 0 {
		return 0, err
	}
	if width == 0 {
		log.Printf("vector: %s does not reach the recall with %s", s, q.name)
		return 0, nil
	}
	found, elapsed, err := r.timePasses(ctx, index, q, width)
	if err != nil {
		return 0, err
	}
	recall, err := q.recall(found)
	if err != nil {
		return 0, err
	}
	rate := float64(len(q.queries)) / elapsed.Seconds()
	log.Printf("vector: %s, %s: width %d, recall %.3f, %s queries/s", s, q.name, width, recall, number(rate))
	return rate, nil
}

// timePasses returns what a question finds, and the median time of some passes over it. The first pass only warms the
// caches, unless it is slow. A few queries go before it, for whatever a system loads lazily.
func (r *vectorRun) timePasses(ctx context.Context, index vectorIndex, q *question, width int) ([][]int64, time.Duration, error) {
	const slowPass, enough = 2 * time.Second, time.Second
	few := *q
	few.queries = q.queries[:3]
	if _, _, err := index.search(ctx, &few, width); err != nil {
		return nil, 0, err
	}
	found, elapsed, err := index.search(ctx, q, width)
	if err != nil || elapsed > slowPass {
		return found, elapsed, err
	}
	var times []time.Duration
	for spent := time.Duration(0); err == nil && len(times) < r.runs && spent < enough; spent += elapsed {
		_, elapsed, err = index.search(ctx, q, width)
		times = append(times, elapsed)
	}
	return found, quantile(times, 0.5), err
}

// mostWidths has the widest search that each system takes, or that is tried.
var mostWidths = map[system]int{tarnDB: 4096, hnswlib: 4096, faiss: 4096, vsag: 1000, pgvector: 1000, lanceDB: 16384}

func recallAt(ctx context.Context, index vectorIndex, q *question, width int) (float64, error) {
	found, _, err := index.search(ctx, q, width)
	if err != nil {
		return 0, err
	}
	return q.recall(found)
}

// leastSufficientWidth returns, to within 6%, the least width that reaches the wanted recall, or 0.
func leastSufficientWidth(ctx context.Context, index vectorIndex, q *question, most int) (int, error) {
	short, enough := 0, 0
	for width := neighbours; ; {
		recall, err := recallAt(ctx, index, q, width)
		if err != nil {
			return 0, err
		}
		if recall >= wantedRecall {
			enough = width
		} else {
			short = width
		}
		switch {
		case enough == neighbours || short == most || enough > 0 && enough-short <= max(enough/16, 1):
			return enough, nil
		case enough == 0:
			width = min(3*width, most)
		default:
			width = (short + enough) / 2
		}
	}
}
