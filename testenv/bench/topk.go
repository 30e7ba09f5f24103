package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
)

const wideColumns = 100

// wideKinds are the kinds of column that follow id and score in turn. In an expression, which every system reads
// alike, $ stands for a pseudo-random 31-bit number.
var wideKinds = []struct{ sqlType, clickHouseType, expression string }{
	{"integer", "Int32", "$ % 1000000"},
	{"bigint", "Int64", "$ * 1021"},
	{"double precision", "Float64", "CAST($ AS double precision) / 8"},
	{"text", "LowCardinality(String)", "'city ' || CAST($ % 200 AS text)"},
	{"integer", "Int32", "$ % 100"},
	{"numeric(12,2)", "Decimal(12,2)", "CAST($ % 10000000 AS numeric(12,0)) * CAST('0.01' AS numeric(3,2))"},
	{"date", "Date32", "CAST('2015-01-01' AS date) + CAST($ % 3650 AS integer)"},
	{"boolean", "Bool", "$ % 2 = 0"},
	{"bigint", "Int64", "$"},
	{"text", "String", "'item number ' || CAST($ AS text)"},
}

// wideTable returns the statements that make and settle the table on one system. Scores are distinct, and the highest
// are spread over the whole table, so no system can skip most of it.
func wideTable(s system, rows int) []string {
	const prime = 1<<31 - 1
	columns, values := []string{"id bigint", "score bigint"}, []string{"i", "i * 2654435761 % 4294967311"}
	for n := len(columns); n < wideColumns; n++ {
		kind := wideKinds[n%len(wideKinds)]
		typeName := kind.sqlType
		if s == clickHouse {
			typeName = kind.clickHouseType
		}
		columns = append(columns, fmt.Sprintf("c%d %s", n, typeName))
		values = append(values, strings.ReplaceAll(kind.expression, "$", fmt.Sprintf("(i * %d %% %d)", mix(uint64(n))%prime, prime)))
	}
	create := "CREATE TABLE wide (" + strings.Join(columns, ", ") + ")"
	insert := "INSERT INTO wide SELECT " + strings.Join(values, ", ") + " FROM "
	switch s {
	case clickHouse:
		return []string{create + " ENGINE = MergeTree ORDER BY id",
			insert + fmt.Sprintf("(SELECT toInt64(number + 1) AS i FROM numbers(%d))", rows), "OPTIMIZE TABLE wide FINAL"}
	case duckDB:
		return []string{create, insert + fmt.Sprintf("generate_series(1, %d) AS series (i)", rows), "CHECKPOINT"}
	default:
		return []string{create, insert + fmt.Sprintf("generate_series(1::bigint, %d) AS series (i)", rows), "VACUUM wide"}
	}
}

// wideSettings lists the settings that each system is tried under; its best time for each k counts. By default the
// peers fetch columns late only up to some k.
var wideSettings = map[system][]string{
	tarnDB: {""},
	duckDB: {"RESET late_materialization_max_rows", "SET late_materialization_max_rows = 1000000"},
	clickHouse: {
		"SET query_plan_max_limit_for_lazy_materialization = DEFAULT",
		"SET query_plan_max_limit_for_lazy_materialization = 0, query_plan_max_limit_for_top_k_optimization = 0",
	},
}

// benchTopK times SELECT * ... ORDER BY ... LIMIT k on a wide table.
func benchTopK(ctx context.Context, o *options) (measurements []measurement, failures error) {
	for _, k := range o.limits {
		measurements = append(measurements, measurement{name: "k = " + count(k) + ", ms", values: map[system]float64{}, speedUp: 2})
	}
	referee := newReferee()
	for _, s := range o.chosen(duckDB, clickHouse, tarnDB) {
		if err := timeTopK(ctx, o, s, referee, measurements); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
		}
	}
	return measurements, errors.Join(failures, referee.failures)
}

func timeTopK(ctx context.Context, o *options, s system, referee *referee, measurements []measurement) error {
	log.Printf("topk: loading %s", s)
	db, err := startLoaded(ctx, s, wideTable(s, o.wideRows)...)
	if err != nil {
		return err
	}
	defer db.close()
	for _, setting := range wideSettings[s] {
		if err := db.exec(ctx, setting); err != nil {
			return err
		}
		for i, k := range o.limits {
			rows, elapsed, err := measure(ctx, db, fmt.Sprint("SELECT * FROM wide ORDER BY score DESC LIMIT ", k), o.runs)
			if !referee.accept("k = "+count(k), s, rows, err) {
				continue
			}
			log.Printf("topk: %s, k = %s: %s ms %s", s, count(k), number(elapsed), setting)
			if best, tried := measurements[i].values[s]; !tried || elapsed < best {
				measurements[i].values[s] = elapsed
			}
		}
	}
	return nil
}
