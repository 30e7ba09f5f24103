package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tarndb/tarn/internal/objstore"
	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/lakes"
	"github.com/tarndb/tarn/testenv/seaweed"
)

const (
	lakeTable, lakeFiles = "shop.items", "/shop.db/items/bucket-0/*.parquet"
	// wideWords makes a body of about 450 bytes.
	wideWords     = 60
	rowsPerCommit = 500_000
	rowsChanged   = 1000
	createMirror  = "CREATE DYNAMIC TABLE m MIRRORS lake." + lakeTable + " (id, shop, score, title) WITH (freshness = '1 hour')"
)

// The queries are given a table and a shop. The second spells out the late reading of the bodies, for a peer that does
// better so.
const (
	lakeTop        = "SELECT id, score, body FROM %[1]s WHERE shop = %[2]d ORDER BY score DESC LIMIT 10"
	lakeTopInSteps = "SELECT id, score, body FROM %[1]s WHERE id IN (SELECT id FROM %[1]s WHERE shop = %[2]d ORDER BY score DESC LIMIT 10) ORDER BY score DESC"
)

func benchLake(ctx context.Context, o *options) ([]measurement, error) {
	measurements, failures := benchLakeTop(ctx, o)
	if len(o.chosen(tarnDB)) == 0 {
		return measurements, failures
	}
	for _, kind := range []string{lakes.Append, lakes.PrimaryKey} {
		var medians []float64
		for _, rows := range []int{o.lakeRefreshRows / 10, o.lakeRefreshRows} {
			rate, median, err := timeLakeRefresh(ctx, o, kind, rows)
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s, %s rows: %w", kind, count(rows), err))
				continue
			}
			name := fmt.Sprintf("%s, %s rows: ", kind, count(rows))
			measurements, medians = append(measurements, own(name+"first fill, rows/s", rate, 0), own(name+"refresh, ms", median, 0)), append(medians, median)
		}
		if len(medians) == 2 {
			measurements = append(measurements, own(kind+": slowdown on ten times the data", medians[1]/medians[0], 1.5))
		}
	}
	return measurements, failures
}

// lakeOf returns a Paimon warehouse with one table, which is kept between runs.
func lakeOf(ctx context.Context, kind string, rows, words int) (string, error) {
	return testenv.Cached("lake", fmt.Sprint(lakes.Recipe(), kind, rows, words, rowsPerCommit), func(dir string) error {
		log.Printf("lake: writing %s rows of kind %s", count(rows), kind)
		writer, err := lakes.Start(ctx, lakes.Warehouse{Format: lakes.Paimon, Location: dir})
		if err != nil {
			return err
		}
		defer writer.Close()
		err = writer.Create(lakeTable, kind)
		for first := 0; first < rows && err == nil; first += rowsPerCommit {
			err = writer.Append(lakeTable, first, min(rowsPerCommit, rows-first), words)
		}
		return err
	})
}

// eachLakeFile passes on the path of each file of a warehouse, and its name within that.
func eachLakeFile(dir string, visit func(path, name string) error) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return visit(path, strings.TrimPrefix(path, dir+"/"))
	})
}

// lakeTopRun is the top 10 on one kind of storage. The link is nil on disk.
type lakeTopRun struct {
	*options
	referee                *referee
	warehouse              lakes.Warehouse
	link                   *lakes.Link
	times, requests, bytes map[system]float64
}

func benchLakeTop(ctx context.Context, o *options) ([]measurement, error) {
	dir, err := lakeOf(ctx, lakes.Append, o.lakeRows, wideWords)
	if err != nil {
		return nil, err
	}
	referee := newReferee()
	run := func(warehouse lakes.Warehouse, link *lakes.Link, systems ...system) (*lakeTopRun, error) {
		r := &lakeTopRun{o, referee, warehouse, link, map[system]float64{}, map[system]float64{}, map[system]float64{}}
		var failures error
		for _, s := range o.chosen(systems...) {
			if err := r.time(ctx, s); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
			}
		}
		return r, failures
	}
	disk, diskErr := run(lakes.Warehouse{Format: lakes.Paimon, Location: dir}, nil, duckDB, clickHouse, tarnDB)
	measurements := []measurement{{name: "top 10 on disk, ms", values: disk.times, speedUp: 10}}
	err = withLakeOnS3(ctx, dir, func(warehouse lakes.Warehouse, link *lakes.Link) error {
		s3, err := run(warehouse, link, clickHouse, tarnDB)
		measurements = append(measurements, measurement{name: "top 10 on S3, ms", values: s3.times},
			measurement{name: "top 10 on S3, requests", values: s3.requests}, measurement{name: "top 10 on S3, MB", values: s3.bytes})
		return err
	})
	return measurements, errors.Join(diskErr, err, referee.failures)
}

func withLakeOnS3(ctx context.Context, dir string, use func(lakes.Warehouse, *lakes.Link) error) error {
	s3, err := seaweed.Start(ctx)
	if err != nil {
		return err
	}
	defer s3.Stop()
	const location = "s3://" + seaweed.Bucket + "/warehouse"
	options, err := objstore.ParseOptions(s3.Options())
	if err != nil {
		return err
	}
	store, err := objstore.Open(location, options)
	if err != nil {
		return err
	}
	err = eachLakeFile(dir, func(path, name string) error {
		data, err := os.ReadFile(path)
		if err != nil || len(data) == 0 {
			return err
		}
		return store.Put(ctx, objstore.Join(location, name), data)
	})
	if err != nil {
		return err
	}
	link, err := lakes.StartLink(s3, nil)
	if err != nil {
		return err
	}
	defer link.Close()
	syscall.Sync()
	return use(lakes.Warehouse{Format: lakes.Paimon, Location: location, S3: link.S3}, link)
}

// source returns how a system names the table, what it runs first, and the spellings of the query that it is tried with.
func (r *lakeTopRun) source(s system) (table string, prepare, queries []string) {
	both := []string{lakeTop, lakeTopInSteps}
	switch {
	case s == tarnDB:
		return "lake." + lakeTable, []string{r.warehouse.Attach("lake"), createMirror, "CREATE INDEX ON m USING bitmap (shop)", "VACUUM m"}, both[:1]
	case s == duckDB:
		return "read_parquet('" + r.warehouse.Location + lakeFiles + "')", []string{"SET parquet_metadata_cache = true"}, both
	case r.link == nil:
		return "file('" + r.warehouse.Location + lakeFiles + "', Parquet)", nil, both
	}
	url := r.link.S3.Endpoint + strings.TrimPrefix(r.warehouse.Location, "s3:/") + lakeFiles
	return fmt.Sprintf("s3('%s', '%s', '%s', Parquet)", url, seaweed.AccessKey, seaweed.SecretKey), nil, both
}

func (r *lakeTopRun) time(ctx context.Context, s system) error {
	db, err := start(ctx, s)
	if err != nil {
		return err
	}
	defer db.close()
	table, prepare, queries := r.source(s)
	if err := execAll(ctx, db, prepare...); err != nil {
		return err
	}
	for _, query := range queries {
		check := func(shop int) bool {
			rows, err := db.query(ctx, fmt.Sprintf(query, table, shop))
			return r.referee.accept(fmt.Sprint("shop ", shop), s, rows, err)
		}
		if !check(0) {
			continue
		}
		var requests, bytes int64
		if r.link != nil {
			requests, bytes = r.link.Requests.Load(), r.link.Bytes.Load()
		}
		var times []time.Duration
		for spent := time.Duration(0); len(times) < max(r.runs, 1) && spent < slowQuery; {
			elapsed, err := db.timeQuery(ctx, fmt.Sprintf(query, table, len(times)+1))
			if err != nil {
				return err
			}
			times, spent = append(times, elapsed), spent+elapsed
		}
		if r.link != nil {
			requests, bytes = r.link.Requests.Load()-requests, r.link.Bytes.Load()-bytes
		}
		median := milliseconds(quantile(times, 0.5))
		log.Printf("lake: %s: %s ms for %s", s, number(median), fmt.Sprintf(query, "t", 1))
		if best, tried := r.times[s]; check(1) && (!tried || median < best) {
			r.times[s], r.requests[s], r.bytes[s] = median, float64(requests)/float64(len(times)), float64(bytes)/1e6/float64(len(times))
		}
	}
	return nil
}

// timeLakeRefresh returns the rate of a mirror's first fill, and the median time of a refresh after a small commit.
func timeLakeRefresh(ctx context.Context, o *options, kind string, rows int) (rate, median float64, err error) {
	kept, err := lakeOf(ctx, kind, rows, 1)
	if err != nil {
		return 0, 0, err
	}
	dir, err := os.MkdirTemp("", "bench-lake-")
	if err != nil {
		return 0, 0, err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, os.DirFS(kept)); err != nil {
		return 0, 0, err
	}
	writer, err := lakes.Start(ctx, lakes.Warehouse{Format: lakes.Paimon, Location: dir})
	if err != nil {
		return 0, 0, err
	}
	defer writer.Close()
	db, err := startTarn(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer db.close()
	commit := func(round int) error { return writer.Append(lakeTable, rows+round*rowsChanged, rowsChanged, 1) }
	total := rows + (o.refreshes+1)*rowsChanged
	if kind == lakes.PrimaryKey {
		commit, total = func(round int) error { return writer.Scatter(lakeTable, rows, rowsChanged, round+1) }, rows
	}
	// A commit comes first, so that the writer has loaded its libraries before anything is timed.
	if err := errors.Join(commit(o.refreshes), db.exec(ctx, writer.Attach("lake"))); err != nil {
		return 0, 0, err
	}
	syscall.Sync()
	fill, err := db.timeQuery(ctx, createMirror)
	times := make([]time.Duration, o.refreshes)
	for round := 0; round < len(times) && err == nil; round++ {
		if err = commit(round); err == nil {
			times[round], err = db.timeQuery(ctx, "REFRESH TABLE m")
		}
	}
	if err != nil {
		return 0, 0, err
	}
	log.Printf("lake: %s, %s rows: filled in %s, refreshed in %s", kind, count(rows), fill, times)
	return float64(rows) / fill.Seconds(), milliseconds(quantile(times, 0.5)), checkLakeMirror(ctx, db, total)
}

// checkLakeMirror requires the ids below a number, with the values that a scan of the lake gives.
func checkLakeMirror(ctx context.Context, db database, rows int) error {
	const summary = "SELECT count(*), sum(id), sum(shop), sum(score), sum(length(title)) FROM "
	got, err := db.query(ctx, summary+"m")
	if err = errors.Join(err, db.exec(ctx, "SET hg_enable_mirror_table_rewrite = off")); err != nil {
		return err
	}
	if ids := fmt.Sprintf("%d,%d,", rows, rows*(rows-1)/2); !strings.HasPrefix(string(got.csv), ids) {
		return fmt.Errorf("the mirror's summary is %s, and does not start with %s", got.csv, ids)
	}
	want, err := db.query(ctx, summary+"lake."+lakeTable)
	return errors.Join(err, got.compare(want))
}
