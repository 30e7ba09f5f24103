package main

// Large numbers of small things: dynamic tables on one source, and files in one lake table. Also the first fill of a view.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarndb/tarn/testenv"
)

const crowdedViews, crowdedFiles = 500, 10_000

func benchCrowds(ctx context.Context, o *options) ([]measurement, error) {
	var results sheet
	var failures error
	for _, part := range []struct {
		name string
		run  func(context.Context, *options, *tarnServer, *sheet) error
	}{{"views", timeManyViews}, {"files", timeManyFiles}, {"fills", timeFirstFills}} {
		if !o.includes(part.name) || len(o.chosen(tarnDB)) == 0 {
			continue
		}
		db, err := startTarn(ctx)
		if err == nil {
			err = part.run(ctx, o, db, &results)
			db.close()
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", part.name, err))
		}
	}
	return results, failures
}

// timeAll returns the milliseconds that some statements take together.
func timeAll(ctx context.Context, db database, statements ...string) (float64, error) {
	begin := time.Now()
	err := execAll(ctx, db, statements...)
	return milliseconds(time.Since(begin)), err
}

// timeManyViews adds views in two steps, the second ten times as far as the first, and times a commit that reaches them all.
func timeManyViews(ctx context.Context, o *options, db *tarnServer, sheet *sheet) error {
	const rows = 100_000
	err := execAll(ctx, db, "SET hg_enable_query_rewrite = off", "CREATE TABLE sales (id bigint PRIMARY KEY, shop integer, amount bigint)",
		fmt.Sprintf("INSERT INTO sales SELECT i, i %% 100, i FROM generate_series(1, %d) AS series (i)", rows))
	var checks []string
	for _, views := range []int{crowdedViews / 10, crowdedViews} {
		var creates []string
		for view := len(checks); view < views; view++ {
			creates = append(creates, fmt.Sprintf("CREATE DYNAMIC TABLE v%d WITH (freshness = '0 seconds') AS "+
				"SELECT shop, count(*) AS n, max(amount + %[1]d) AS most FROM sales GROUP BY shop", view))
			checks = append(checks, fmt.Sprintf("SELECT sum(n) AS n, max(most) - %d AS most FROM v%[1]d", view))
		}
		name := count(views) + " dynamic tables, "
		var took float64
		if err == nil {
			took, err = timeAll(ctx, db, creates...)
			sheet.set(measurement{name: name + "CREATE of one, ms"}, tarnDB, took/float64(len(creates)))
		}
		var commits []time.Duration
		for i := 0; i < o.refreshes && err == nil; i++ {
			var took time.Duration
			took, err = db.timeQuery(ctx, "INSERT INTO sales SELECT max(id) + 1, 7, max(id) + 1 FROM sales")
			commits = append(commits, took)
		}
		if err != nil {
			return err
		}
		sheet.set(measurement{name: name + "a commit that changes all, ms"}, tarnDB, milliseconds(quantile(commits, 0.5)))
	}
	answer, err := db.query(ctx, "SELECT n, most, count(*) FROM ("+strings.Join(checks, " UNION ALL ")+") AS t GROUP BY n, most")
	if err != nil {
		return err
	}
	if err := answer.compare(result{csv: fmt.Appendf(nil, "%d,%[1]d,%d\n", rows+2*o.refreshes, crowdedViews)}); err != nil {
		return err
	}
	idle, err := idleShare(db.process.PID(), 3*o.duration)
	sheet.set(measurement{name: count(crowdedViews) + " dynamic tables, idle, % of a core", ceiling: 1}, tarnDB, idle)
	return err
}

func timeManyFiles(ctx context.Context, o *options, db *tarnServer, sheet *sheet) error {
	duck, err := start(ctx, duckDB)
	if err != nil {
		return err
	}
	defer duck.close()
	const write = "COPY (SELECT i AS id, i * 7919 %% 100003 AS amount, 'note ' || i AS note, i // 200 AS day FROM range(%d) AS series (i)) " +
		"TO '%s' (FORMAT parquet, PARTITION_BY (day))"
	warehouse, err := testenv.Cached("small-files", write, func(dir string) error {
		if err := os.Mkdir(filepath.Join(dir, "shop"), 0o755); err != nil {
			return err
		}
		return duck.exec(ctx, fmt.Sprintf(write, 200*crowdedFiles, filepath.Join(dir, "shop", "sales")))
	})
	if err == nil {
		err = errors.Join(db.exec(ctx, fmt.Sprintf("CREATE EXTERNAL DATABASE lake WITH catalog_type 'files' warehouse '%s'", warehouse)),
			duck.exec(ctx, "SET parquet_metadata_cache = true"))
	}
	if err != nil {
		return err
	}
	referee, prefix := newReferee(), count(crowdedFiles)+" files, "
	ask := func(s system, on database, name, question, table string) {
		if rows, took, err := measure(ctx, on, fmt.Sprintf(question, table), o.runs); referee.accept(question, s, rows, err) {
			sheet.set(measurement{name: prefix + name + ", ms", speedUp: leastSpeed}, s, took)
		}
	}
	const sum, top = "SELECT count(*), sum(amount) FROM %s", "SELECT id, note FROM %s ORDER BY amount DESC, id LIMIT 10"
	files := fmt.Sprintf("read_parquet('%s/shop/sales/*/*.parquet')", warehouse)
	for _, q := range [][2]string{{"a sum", sum}, {"one partition", sum + " WHERE day = '4321'"}, {"top 10", top}} {
		ask(duckDB, duck, q[0], q[1], files)
		ask(tarnDB, db, q[0], q[1], "lake.shop.sales")
	}
	for _, step := range [][2]string{
		{"first fill of a mirror", "CREATE DYNAMIC TABLE sales MIRRORS lake.shop.sales (id, amount) WITH (freshness = '1 hour')"},
		{"refresh with no change", "REFRESH TABLE sales"},
	} {
		took, err := timeAll(ctx, db, step[1])
		if err != nil {
			return err
		}
		sheet.set(measurement{name: prefix + step[0] + ", ms"}, tarnDB, took)
	}
	ask(tarnDB, db, "top 10 through the mirror", top, "lake.shop.sales")
	return referee.failures
}

// firstFills are views on the tables of the shapes suite.
var firstFills = [][2]string{
	{"a filter", "SELECT id, url, width FROM visits WHERE width > 1000"},
	{"few groups", "SELECT region, count(*) AS n, sum(spent) AS spent FROM visits GROUP BY region"},
	{"many groups", "SELECT visitor, count(*) AS n, sum(spent) AS spent FROM visits GROUP BY visitor"},
	{"max of each group", "SELECT site, max(address) AS most FROM visits GROUP BY site"},
	{"a join", "SELECT v.id, p.weight FROM visits AS v JOIN pages AS p ON p.id * 7919 = v.visitor"},
}

// timeFirstFills holds a view that is ready to be maintained against a table that DuckDB merely stores.
func timeFirstFills(ctx context.Context, o *options, db *tarnServer, sheet *sheet) error {
	duck, err := start(ctx, duckDB)
	if err != nil {
		return err
	}
	defer duck.close()
	referee := newReferee()
	for _, side := range []struct {
		system
		database
		create string
	}{
		{duckDB, duck, "CREATE TABLE filled AS %s; CHECKPOINT"},
		{tarnDB, db, "CREATE DYNAMIC TABLE filled WITH (freshness = '1 hour', auto_refresh_mode = 'incremental') AS %s"},
	} {
		for _, table := range shapeTables[:2] {
			if err := execAll(ctx, side, table.statements(side.system, o.visits, o.seed)...); err != nil {
				return err
			}
		}
		for _, fill := range firstFills {
			took, err := timeAll(ctx, side, fmt.Sprintf(side.create, fill[1]))
			if err != nil {
				return err
			}
			if rows, err := side.query(ctx, "SELECT * FROM filled ORDER BY 1"); referee.accept(fill[0], side.system, rows, err) {
				sheet.set(measurement{name: "first fill of " + fill[0] + ", ms", speedUp: leastSpeed}, side.system, took)
			}
			if err := side.exec(ctx, "DROP TABLE filled"); err != nil {
				return err
			}
		}
	}
	return referee.failures
}
