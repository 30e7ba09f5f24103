package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
)

const (
	itemsPerOrder = 3
	// chargedRuns is the number of runs of a query over which the server's processor time is taken.
	chargedRuns = 2
)

// colocationKeys are the kinds of order key. In an expression, $ stands for the number of the order.
var colocationKeys = []struct {
	name, sqlType, key string
	// scattered says that an order's items arrive far apart. Otherwise both tables are already in the order of the key.
	scattered bool
}{
	{"bigint", "bigint", "$ * 2654435761 % 1099511627791", true},
	{"text", "text", "'order-' || $ * 2654435761 % 1099511627791", true},
	{"ascending", "bigint", "$", false},
}

var colocationQueries = []struct{ name, sql string }{
	{"join", "SELECT count(*), sum(price * discount) FROM items JOIN orders USING (id)"},
	{"group by", "SELECT count(*), max(total) FROM (SELECT sum(price) AS total FROM items GROUP BY id) s"},
}

// colocationTables returns the statements that make and settle the two tables.
func colocationTables(kind, orders int, storage string) []string {
	k, order := colocationKeys[kind], fmt.Sprintf("(i / %d)", itemsPerOrder)
	if k.scattered {
		order = fmt.Sprintf("(i * 15485863 %% %d)", orders)
	}
	return []string{
		"CREATE TABLE orders (id " + k.sqlType + ", discount int) " + storage,
		"CREATE TABLE items (id " + k.sqlType + ", price int) " + storage,
		fmt.Sprintf("INSERT INTO orders SELECT %s, i %% 11 FROM generate_series(0::bigint, %d) i", strings.ReplaceAll(k.key, "$", "i"), orders-1),
		fmt.Sprintf("INSERT INTO items SELECT %s, i %% 997 FROM generate_series(0::bigint, %d) i", strings.ReplaceAll(k.key, "$", order), itemsPerOrder*orders-1),
		"VACUUM",
	}
}

// benchColocation times a join and an aggregation on tables that are distributed by their key, and on tables that are not.
func benchColocation(ctx context.Context, o *options) (measurements []measurement, failures error) {
	referee := newReferee()
	for kind, k := range colocationKeys {
		plain, plainErr := timeColocation(ctx, o, referee, kind, "DISTRIBUTED RANDOMLY")
		placed, placedErr := timeColocation(ctx, o, referee, kind, "WITH (bucketnum = 64) DISTRIBUTED BY (id)")
		if err := errors.Join(plainErr, placedErr); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s keys: %w", k.name, err))
			continue
		}
		for i, q := range colocationQueries {
			name := q.name + ", " + k.name + " keys"
			gain := own(name+": speed by bucket, times", plain[i].elapsed/placed[i].elapsed, 0)
			if k.scattered {
				gain.floor = 1
			}
			measurements = append(measurements,
				own(name+": random, ms", plain[i].elapsed, 0), own(name+": by bucket, ms", placed[i].elapsed, 0), gain,
				own(name+": random, CPU ms", plain[i].processor, 0), own(name+": by bucket, CPU ms", placed[i].processor, 0))
		}
	}
	return measurements, failures
}

// queryCost is in milliseconds.
type queryCost struct{ elapsed, processor float64 }

func timeColocation(ctx context.Context, o *options, referee *referee, kind int, storage string) (costs []queryCost, _ error) {
	log.Printf("colocation: %s keys, %s", colocationKeys[kind].name, storage)
	db, err := startTarn(ctx)
	if err != nil {
		return nil, err
	}
	defer db.close()
	if err := execAll(ctx, db, colocationTables(kind, o.joinRows, storage)...); err != nil {
		return nil, err
	}
	for _, q := range colocationQueries {
		rows, elapsed, err := measure(ctx, db, q.sql, o.runs)
		if !referee.accept(q.name+" on "+colocationKeys[kind].name+" keys", tarnDB, rows, err) {
			return nil, referee.failures
		}
		before, beforeErr := processorTime(db.process.PID())
		err = execAll(ctx, db, slices.Repeat([]string{q.sql}, chargedRuns)...)
		after, afterErr := processorTime(db.process.PID())
		if err := errors.Join(beforeErr, err, afterErr); err != nil {
			return nil, err
		}
		costs = append(costs, queryCost{elapsed, milliseconds(after-before) / chargedRuns})
	}
	return costs, nil
}
