package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/tarndb/tarn/testenv/tpch"
)

// tpchRun is one run of the TPC-H queries on each system in turn.
type tpchRun struct {
	*options
	data    tpch.Data
	queries []string
	referee *referee
	// times has an entry for each query; others has what only tarn is measured by.
	times, others []measurement
}

func benchTPCH(ctx context.Context, o *options) ([]measurement, error) {
	data, err := tpch.Generate(ctx, o.scale)
	if err != nil {
		return nil, err
	}
	r := &tpchRun{options: o, data: data, queries: tpch.Queries(o.scale), referee: newReferee()}
	for i := range r.queries {
		r.times = append(r.times, measurement{name: queryName(i) + ", ms", values: map[system]float64{}})
	}
	for _, s := range o.chosen(duckDB, tarnDB) {
		log.Printf("tpch: %s", s)
		if s == duckDB {
			err = errors.Join(err, r.runDuckDB(ctx))
		} else {
			err = errors.Join(err, r.runTarn(ctx))
		}
	}
	return slices.Concat(r.times, summarise(r.times), r.others), errors.Join(err, r.referee.failures)
}

func queryName(index int) string { return fmt.Sprint("Q", index+1) }

// duckDBLoad returns the statements that load the data into DuckDB.
func duckDBLoad(schema string, data tpch.Data) []string {
	statements := []string{schema}
	for _, table := range tpch.Tables {
		statements = append(statements, fmt.Sprintf("COPY %s FROM '%s' (FORMAT csv, HEADER true)", table, data.File(table)))
	}
	return append(statements, "ANALYZE", "CHECKPOINT")
}

func loadTarn(ctx context.Context, db *tarnServer, data tpch.Data) error {
	err := data.Load(ctx, db.url)
	for i := 0; i < len(tpch.Tables) && err == nil; i++ {
		err = db.exec(ctx, "VACUUM "+tpch.Tables[i])
	}
	return err
}

func (r *tpchRun) runDuckDB(ctx context.Context) error {
	db, err := startLoaded(ctx, duckDB, duckDBLoad(tpch.Schema, r.data)...)
	if err != nil {
		return err
	}
	defer db.close()
	r.timeQueries(ctx, duckDB, db)
	return nil
}

func (r *tpchRun) runTarn(ctx context.Context) error {
	db, err := startTarn(ctx)
	if err != nil {
		return err
	}
	defer db.close()
	begin := time.Now()
	if err := loadTarn(ctx, db, r.data); err != nil {
		return err
	}
	r.others = append(r.others, own("COPY and VACUUM, s", time.Since(begin).Seconds(), 0))
	r.timeQueries(ctx, tarnDB, db)
	if r.memoryLimit == "" {
		return nil
	}
	return r.runUnderLimit(ctx, db)
}

func (r *tpchRun) timeQueries(ctx context.Context, s system, db database) {
	for i, query := range r.queries {
		rows, elapsed, err := measure(ctx, db, query, r.runs)
		if r.referee.accept(queryName(i), s, rows, err) {
			r.times[i].values[s] = elapsed
		}
	}
}

// runUnderLimit restarts tarn with little memory and runs each query once more.
func (r *tpchRun) runUnderLimit(ctx context.Context, db *tarnServer) error {
	if err := db.restart(ctx, "--memory-limit", r.memoryLimit); err != nil {
		return err
	}
	limited := "with --memory-limit " + r.memoryLimit
	right, begin := 0, time.Now()
	peak, err := peakMemory(db.process.PID(), func() error {
		for i, query := range r.queries {
			rows, err := db.query(ctx, query)
			if r.referee.accept(queryName(i), system("tarn "+limited), rows, err) {
				right++
			}
		}
		return nil
	})
	r.others = append(r.others, own(limited+", queries right", float64(right), 0),
		own(limited+", total s", time.Since(begin).Seconds(), 0), own(limited+", peak anonymous MiB", peak, 0))
	return err
}

// summarise returns the geometric mean of each system that answered every query, and tarn's worst query.
func summarise(times []measurement) []measurement {
	mean := measurement{name: "geometric mean, ms", values: geometricMeans(times), speedUp: 1 / 1.5}
	if _, compared := mean.ratio(); !compared {
		return []measurement{mean}
	}
	worst := slices.MinFunc(times, func(a, b measurement) int {
		x, _ := a.ratio()
		y, _ := b.ratio()
		return cmp.Compare(x, y)
	})
	worst.name, worst.speedUp = "worst: "+worst.name, 1.0/4
	return []measurement{mean, worst}
}
