package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"syscall"
	"time"
)

// workload is some tables, and what happens to them. Its SQL is read by both tarn and DuckDB.
type workload struct {
	name string
	load func(context.Context, database) error
	// phases follow one another on the same tables.
	phases []phase
}

// phase is some views, each of which is refreshed after each of a series of changes.
type phase struct {
	views []view
	// prepare runs before the views are made.
	prepare []string
	// changes has the statements of each round.
	changes [][]string
}

type view struct{ name, sql string }

// refreshRun holds the times of the views at one size, in milliseconds.
type refreshRun struct {
	*options
	referee *referee
	// medians has each system's median by view, and firsts tarn's first refresh after the fill.
	medians map[string]map[system]float64
	firsts  map[string]float64
}

func benchRefresh(ctx context.Context, o *options) ([]measurement, error) {
	small, _, smallErr := runRefreshes(ctx, o, 10)
	large, workloads, err := runRefreshes(ctx, o, 1)
	var all, means []measurement
	for _, w := range workloads {
		var own []measurement
		for _, p := range w.phases {
			for _, v := range p.views {
				own = append(own, measurement{name: v.name, values: large.medians[v.name]})
			}
		}
		all, means = append(all, own...), append(means, measurement{name: w.name + ", geometric mean, ms", values: geometricMeans(own)})
	}
	means = append(means, measurement{name: "all, geometric mean, ms", values: geometricMeans(all), speedUp: 20})
	var firsts, growths []measurement
	for i, m := range all {
		first, tenth := large.firsts[m.name], small.medians[m.name][tarnDB]
		if first > 0 && tenth > 0 {
			firsts, growths = append(firsts, own(m.name, first, 0)), append(growths, own(m.name, m.values[tarnDB]/tenth, 0))
			all[i].name += fmt.Sprintf(" (first %s; on a tenth %s)", number(first), number(tenth))
		}
		all[i].name += ", ms"
	}
	if len(growths) == len(all) && len(all) > 0 {
		worst := slices.MaxFunc(growths, func(a, b measurement) int { return cmp.Compare(a.values[tarnDB], b.values[tarnDB]) })
		worst.name = "slowdown on ten times the data, worst: " + worst.name
		means = append(means, measurement{name: "first refresh, geometric mean, ms", values: geometricMeans(firsts)},
			measurement{name: "slowdown on ten times the data, geometric mean", values: geometricMeans(growths), ceiling: 1.5}, worst)
	}
	return append(all, means...), errors.Join(smallErr, err)
}

// runRefreshes runs the workloads at the size that the options give, divided by divisor.
func runRefreshes(ctx context.Context, o *options, divisor int) (*refreshRun, []workload, error) {
	r := &refreshRun{options: o, referee: newReferee(), medians: map[string]map[system]float64{}, firsts: map[string]float64{}}
	workloads := []workload{tpchWorkload(o.scale/float64(divisor), o.refreshes), salesWorkload(o.salesRows/divisor, o.refreshes)}
	for i := range workloads {
		for j := range workloads[i].phases {
			p := &workloads[i].phases[j]
			p.views = slices.DeleteFunc(p.views, func(v view) bool { return !o.includes(v.name) })
			for _, v := range p.views {
				r.medians[v.name] = map[system]float64{}
			}
		}
		workloads[i].phases = slices.DeleteFunc(workloads[i].phases, func(p phase) bool { return len(p.views) == 0 })
	}
	workloads = slices.DeleteFunc(workloads, func(w workload) bool { return len(w.phases) == 0 })
	var failures error
	for _, w := range workloads {
		for _, s := range o.chosen(duckDB, tarnDB) {
			log.Printf("refresh: %s on %s", w.name, s)
			if err := r.run(ctx, s, w); err != nil {
				failures = errors.Join(failures, fmt.Errorf("%s on %s: %w", w.name, s, err))
			}
		}
	}
	return r, workloads, errors.Join(failures, r.referee.failures)
}

func (r *refreshRun) run(ctx context.Context, s system, w workload) error {
	db, err := start(ctx, s)
	if err != nil {
		return err
	}
	defer db.close()
	runPhase := r.timeRefreshes
	if s == duckDB {
		runPhase = r.timeRebuilds
	}
	err = w.load(ctx, db)
	for i := 0; i < len(w.phases) && err == nil; i++ {
		err = runPhase(ctx, db, w.phases[i])
	}
	return err
}

// timeRebuilds times DuckDB's computation of each view once all changes are made and checkpointed.
func (r *refreshRun) timeRebuilds(ctx context.Context, db database, p phase) error {
	if err := execAll(ctx, db, slices.Concat(p.prepare, slices.Concat(p.changes...), []string{"CHECKPOINT"})...); err != nil {
		return err
	}
	for _, v := range p.views {
		rows, elapsed, err := measure(ctx, db, v.sql, r.runs)
		if r.accept(v, duckDB, rows, err) {
			r.medians[v.name][duckDB] = elapsed
		}
	}
	return nil
}

// timeRefreshes fills a dynamic table for each view, and times its refresh after each round of changes.
func (r *refreshRun) timeRefreshes(ctx context.Context, db database, p phase) error {
	statements := slices.Clone(p.prepare)
	for i, v := range p.views {
		statements = append(statements, fmt.Sprintf(`CREATE DYNAMIC TABLE view%d
			WITH (freshness = '1 hour', auto_refresh_mode = 'incremental') AS %s`, i, v.sql))
	}
	if err := execAll(ctx, db, statements...); err != nil {
		return err
	}
	syscall.Sync()
	times := make([][]time.Duration, len(p.views))
	for _, change := range p.changes {
		if err := execAll(ctx, db, slices.Concat([]string{"BEGIN"}, change, []string{"COMMIT"})...); err != nil {
			return err
		}
		for i, v := range p.views {
			begin := time.Now()
			if err := db.exec(ctx, fmt.Sprint("REFRESH TABLE view", i)); err != nil {
				return fmt.Errorf("%s: %w", v.name, err)
			}
			times[i] = append(times[i], time.Since(begin))
		}
	}
	for i, v := range p.views {
		if rows, err := db.query(ctx, fmt.Sprint("SELECT * FROM view", i)); r.accept(v, tarnDB, rows, err) {
			r.firsts[v.name] = milliseconds(times[i][0])
			r.medians[v.name][tarnDB] = milliseconds(quantile(times[i], 0.5))
		}
		if err := db.exec(ctx, fmt.Sprint("DROP TABLE view", i)); err != nil {
			return err
		}
	}
	return nil
}

// accept checks a view's rows, in whatever order, against those of the system before.
func (r *refreshRun) accept(v view, s system, rows result, err error) bool {
	if err == nil {
		rows, err = rows.sorted()
	}
	return r.referee.accept(v.name, s, rows, err)
}

// sorted returns the rows in an order that does not depend on how a system spells values.
func (r result) sorted() (result, error) {
	rows, err := csv.NewReader(bytes.NewReader(r.csv)).ReadAll()
	if err != nil {
		return r, err
	}
	slices.SortFunc(rows, func(a, b []string) int {
		return slices.CompareFunc(a, b, func(x, y string) int { return cmp.Compare(canonical(x), canonical(y)) })
	})
	var text bytes.Buffer
	err = csv.NewWriter(&text).WriteAll(rows)
	return result{csv: text.Bytes(), inexact: r.inexact}, err
}

var primaryKey = regexp.MustCompile(`, PRIMARY KEY \(.*?\)| PRIMARY KEY`)

// schemaFor leaves out the primary keys for DuckDB, which they slow down in loading and do not help in rebuilding.
func schemaFor(db database, schema string) string {
	if _, embedded := db.(*peer); embedded {
		return primaryKey.ReplaceAllString(schema, "")
	}
	return schema
}
