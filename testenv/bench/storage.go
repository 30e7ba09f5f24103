package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/testenv/tpch"
)

const (
	// storageMemory leaves tarn a cache of decompressed blocks that is a small part of the table.
	storageMemory  = "256MiB"
	storageLookups = 300
)

var primaryKeys = regexp.MustCompile(`,\s*PRIMARY KEY \([^)]*\)| PRIMARY KEY`)

// storageRun is one run of the storage suite. The models hold lineitem at a tenth of the scale.
type storageRun struct {
	*options
	small   tpch.Data
	referee *referee
	sheet   sheet
}

// storageFigures is what is measured of one table.
type storageFigures struct{ mebibytes, load, scan, lookup float64 }

func benchStorage(ctx context.Context, o *options) (_ []measurement, err error) {
	r := &storageRun{options: o, referee: newReferee()}
	if o.includes("tpch") {
		err = r.weighTPCH(ctx)
	}
	err = errors.Join(err, r.compareModels(ctx))
	return r.sheet, errors.Join(err, r.referee.failures)
}

// weighTPCH measures the bytes of all of TPC-H in the default form, with the indexes of its keys and without.
func (r *storageRun) weighTPCH(ctx context.Context) error {
	data, err := tpch.Generate(ctx, r.scale)
	if err != nil {
		return err
	}
	rows, all := measurement{name: "TPC-H, rows alone, MiB", speedUp: 1 / 1.25}, measurement{name: "TPC-H, with primary keys, MiB"}
	for _, s := range r.chosen(duckDB, tarnDB) {
		log.Printf("storage: TPC-H on %s", s)
		var bare, keyed float64
		if s == tarnDB {
			bare, keyed, err = r.weighTarn(ctx, data)
		} else if bare, err = r.weighDuckDB(ctx, primaryKeys.ReplaceAllString(tpch.Schema, ""), data); err == nil {
			keyed, err = r.weighDuckDB(ctx, tpch.Schema, data)
		}
		if err != nil {
			return err
		}
		r.sheet.set(rows, s, bare)
		r.sheet.set(all, s, keyed)
	}
	return nil
}

func (r *storageRun) weighDuckDB(ctx context.Context, schema string, data tpch.Data) (float64, error) {
	db, err := startLoaded(ctx, duckDB, duckDBLoad(schema, data)...)
	if err != nil {
		return 0, err
	}
	defer db.close()
	r.checkTPCH(ctx, duckDB, db)
	return diskUse(db.(*peer).cmd.Dir), nil
}

func (r *storageRun) weighTarn(ctx context.Context, data tpch.Data) (bare, keyed float64, _ error) {
	db, err := startTarn(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer db.close()
	if err := loadTarn(ctx, db, data); err != nil {
		return 0, 0, err
	}
	if bare, err = storedRows(ctx, db); err != nil {
		return 0, 0, err
	}
	r.checkTPCH(ctx, tarnDB, db)
	return bare, diskUse(db.process.DataDir()), nil
}

// storedRows returns the MiB of tarn's segments and commit log. It restarts tarn, which removes the files that VACUUM replaced.
func storedRows(ctx context.Context, db *tarnServer, flags ...string) (float64, error) {
	err := db.restart(ctx, flags...)
	store := filepath.Join(db.process.DataDir(), "store")
	return diskUse(filepath.Join(store, "segments")) + diskUse(filepath.Join(store, "commit.log")), err
}

// checkTPCH compares the answers to queries that between them read every table, and text of each kind.
func (r *storageRun) checkTPCH(ctx context.Context, s system, db database) {
	queries := tpch.Queries(r.scale)
	for _, i := range []int{0, 1, 9, 12} {
		rows, err := db.query(ctx, queries[i])
		r.referee.accept(queryName(i), s, rows, err)
	}
}

func (r *storageRun) compareModels(ctx context.Context) (failures error) {
	var err error
	if r.small, err = tpch.Generate(ctx, r.scale/10); err != nil {
		return err
	}
	var peerFigures *storageFigures
	if len(r.chosen(duckDB)) > 0 {
		if peerFigures, err = r.measureDuckDB(ctx); err != nil {
			return err
		}
	}
	for _, model := range catalog.Models {
		for _, compression := range model.Compressions() {
			name := fmt.Sprint(model, ", ", compression)
			if !r.includes(name) || len(r.chosen(tarnDB)) == 0 {
				continue
			}
			log.Printf("storage: %s", name)
			figures, err := r.measureTarn(ctx, fmt.Sprintf(" WITH (orientation = '%s', compresstype = '%s')", model, compression), system("tarn, "+name))
			if err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s: %w", name, err))
				continue
			}
			r.report(name, tarnDB, figures)
			if peerFigures != nil {
				r.report(name, duckDB, peerFigures)
			}
		}
	}
	return failures
}

func (r *storageRun) report(form string, s system, f *storageFigures) {
	r.sheet.set(measurement{name: form + ": size, MiB"}, s, f.mebibytes)
	r.sheet.set(measurement{name: form + ": load, ms"}, s, f.load)
	r.sheet.set(measurement{name: form + ": scan, ms"}, s, f.scan)
	r.sheet.set(measurement{name: form + ": look-up, µs"}, s, f.lookup)
}

func lineitemSchema() string {
	_, rest, _ := strings.Cut(tpch.Schema, "CREATE TABLE lineitem")
	columns, _, _ := strings.Cut(rest, ";")
	return "CREATE TABLE lineitem" + columns
}

// measureDuckDB gives DuckDB no key, which would double its file and slow its load. It finds a row by the bounds of its blocks.
func (r *storageRun) measureDuckDB(ctx context.Context) (f *storageFigures, err error) {
	db, err := start(ctx, duckDB)
	if err != nil {
		return nil, err
	}
	defer db.close()
	f = new(storageFigures)
	if f.load, err = timeAll(ctx, db, primaryKeys.ReplaceAllString(lineitemSchema(), ""),
		fmt.Sprintf("COPY lineitem FROM '%s' (FORMAT csv, HEADER true)", r.small.File("lineitem")), "CHECKPOINT"); err != nil {
		return nil, err
	}
	f.mebibytes = diskUse(db.(*peer).cmd.Dir)
	return f, r.timeReads(ctx, duckDB, db, f)
}

func (r *storageRun) measureTarn(ctx context.Context, options string, s system) (f *storageFigures, err error) {
	db, err := startTarn(ctx)
	if err != nil {
		return nil, err
	}
	defer db.close()
	file, err := os.Open(r.small.File("lineitem"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	begin := time.Now()
	if err = db.exec(ctx, lineitemSchema()+options); err == nil {
		_, err = db.conn.CopyFrom(ctx, file, "COPY lineitem FROM STDIN (FORMAT csv, HEADER true)")
	}
	if err = errors.Join(err, db.exec(ctx, "VACUUM lineitem")); err != nil {
		return nil, err
	}
	f = &storageFigures{load: milliseconds(time.Since(begin))}
	if f.mebibytes, err = storedRows(ctx, db, "--memory-limit", storageMemory); err != nil {
		return nil, err
	}
	return f, r.timeReads(ctx, s, db, f)
}

// timeReads times TPC-H's first query, and look-ups of whole rows. The rows that are checked are not those that are timed,
// so that no cache has them.
func (r *storageRun) timeReads(ctx context.Context, s system, db database, f *storageFigures) error {
	rows, elapsed, err := measure(ctx, db, tpch.Queries(r.scale / 10)[0], r.runs)
	if f.scan = elapsed; !r.referee.accept("the scan", s, rows, err) {
		return errors.New("the scan is wrong")
	}
	var found result
	for i := 0; i < storageLookups && err == nil; i++ {
		rows, err = db.query(ctx, r.lookupQuery(i))
		found.csv = append(found.csv, rows.csv...)
	}
	if !r.referee.accept("the look-ups", s, found, err) || strings.Count(string(found.csv), "\n") != storageLookups {
		return errors.New("the look-ups are wrong")
	}
	times := make([]time.Duration, storageLookups)
	for i := range times {
		if times[i], err = db.timeQuery(ctx, r.lookupQuery(storageLookups+i)); err != nil {
			return err
		}
	}
	f.lookup = 1000 * milliseconds(quantile(times, 0.5))
	return nil
}

// lookupQuery asks for the first line of a random order. Orders take the first 8 of every 32 keys.
func (r *storageRun) lookupQuery(i int) string {
	order := 1 + mix(uint64(i))%uint64(150_000*r.scale)
	return fmt.Sprint("SELECT * FROM lineitem WHERE l_linenumber = 1 AND l_orderkey = ", order/8*32+order%8)
}
