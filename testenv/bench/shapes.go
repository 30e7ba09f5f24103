package main

// Analytic queries of many shapes on generated data: a log of page visits with skewed keys, pages, and JSON events.

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"regexp"
	"strconv"
	"strings"
)

//go:embed shapes.sql
var shapesText string

// leastSpeed is the target of work that has no other: no more than three times the best peer's time.
const leastSpeed = 1.0 / 3

// shape is a query, with the spellings of the systems that need their own. An empty one leaves its system out.
type shape struct {
	name string
	sql  map[system]string
}

func parseShapes() (shapes []shape) {
	_, body, _ := strings.Cut(shapesText, "\n\n")
	for section := range strings.SplitSeq(strings.TrimPrefix(body, "-- "), "\n-- ") {
		heading, sql, _ := strings.Cut(section, "\n")
		if s, err := parseSystem(heading); err == nil {
			shapes[len(shapes)-1].sql[s] = sql
		} else {
			shapes = append(shapes, shape{heading, map[system]string{tarnDB: sql, duckDB: sql, clickHouse: sql}})
		}
	}
	return shapes
}

// generated is a table whose columns are expressions of the row's number i. In them, $n is the nth pseudo-random 31-bit
// number of the row, and #n(m) one below m that is mostly small.
type generated struct {
	name    string
	share   int // of the rows of visits, as a divisor
	columns []generatedColumn
}

type generatedColumn struct{ name, sqlType, expression string }

const (
	pageURL   = "'https://www.site' || CAST(#1(2000) AS text) || '.example/' || CAST(#2(1000) AS text) || '/page'"
	eventJSON = `'{"kind": "kind ' || CAST($1 % 8 AS text) || '", "note": "note ' || CAST($2 AS text) || '", "order": {"items": ' || ` +
		`CAST($3 % 20 AS text) || ', "tags": ["a", "b"]}, "user": ' || CAST($4 AS text) || '}'`
)

var shapeTables = []generated{
	{"visits", 1, []generatedColumn{
		{"id", "bigint", "i"},
		{"visitor", "bigint", "#3(3000000) * 7919"},
		{"site", "integer", "#1(2000)"},
		{"region", "integer", "#4(300)"},
		{"advert", "integer", "CASE WHEN $5 % 50 = 0 THEN $6 % 20 ELSE 0 END"},
		{"width", "integer", "320 + $7 % 80 * 20"},
		{"address", "bigint", "$8"},
		{"spent", "numeric(12,2)", "CAST($9 % 100000 AS numeric(12,0)) * CAST('0.01' AS numeric(3,2))"},
		{"seen", "timestamp", "CAST('2024-01-01' AS timestamp) + (i + $10 % 600) * INTERVAL '1 second'"},
		{"url", "text", pageURL},
		{"title", "text", "'Item ' || CAST($11 % 900000 AS text) || ' in the Catalogue of Shop ' || CAST(#1(2000) AS text)"},
		{"phrase", "text", "CASE WHEN $12 % 7 = 0 THEN 'buy thing ' || CAST(#13(400000) AS text) ELSE '' END"},
	}},
	{"pages", 8, []generatedColumn{
		{"id", "bigint", "i"},
		{"parent", "bigint", "CAST(floor(i / 2) AS bigint)"},
		{"site", "integer", "i % 2000"},
		{"url", "text", "'https://www.site' || CAST(i % 2000 AS text) || '.example/' || CAST(i % 997 AS text) || '/page'"},
		{"weight", "integer", "$1 % 50"},
	}},
	{"events", 8, []generatedColumn{{"id", "bigint", "i"}, {"doc", "jsonb", "CAST(" + eventJSON + " AS jsonb)"}, {"raw", "text", eventJSON}}},
}

var (
	skewedNumber = regexp.MustCompile(`#(\d+)\((\d+)\)`)
	randomNumber = regexp.MustCompile(`\$\d+`)
)

// statements returns what makes and settles the table on one system.
func (g generated) statements(s system, visits int, seed uint64) []string {
	const prime = 1<<31 - 1
	var columns, values []string
	for _, c := range g.columns {
		columns, values = append(columns, c.name+" "+c.sqlType), append(values, c.expression)
	}
	list := skewedNumber.ReplaceAllString(strings.Join(values, ", "), "($$${1} % (1 + $$${1}0 % (1 + $$${1}00 % ${2})))")
	list = randomNumber.ReplaceAllStringFunc(list, func(name string) string {
		n, _ := strconv.Atoi(name[1:])
		a, b := mix(seed<<32+uint64(n))%prime, mix(seed<<32+uint64(n)+1<<16)%prime
		return fmt.Sprintf("((i * %d %% %d) * (i * %d %% %d + 1) %% %d)", a, prime, b, prime-18, prime)
	})
	create, rows := "CREATE TABLE "+g.name+" ("+strings.Join(columns, ", ")+")", visits/g.share
	insert := "INSERT INTO " + g.name + " SELECT " + list + " FROM "
	series := fmt.Sprintf("generate_series(1::bigint, %d) AS series (i)", rows)
	switch s {
	case clickHouse:
		dialect := strings.NewReplacer("jsonb", "text", "* INTERVAL '1 second'", "")
		return []string{dialect.Replace(create) + " ENGINE = MergeTree ORDER BY id",
			dialect.Replace(insert) + fmt.Sprintf("(SELECT toInt64(number + 1) AS i FROM numbers(%d))", rows), "OPTIMIZE TABLE " + g.name + " FINAL"}
	case duckDB:
		dialect := strings.NewReplacer("jsonb", "json")
		return []string{dialect.Replace(create), dialect.Replace(insert) + series, "CHECKPOINT"}
	default:
		return []string{create, insert + series, "VACUUM " + g.name}
	}
}

// benchShapes times each query on each system that has it.
func benchShapes(ctx context.Context, o *options) (_ []measurement, failures error) {
	var sheet sheet
	referee := newReferee()
	for _, s := range o.chosen(duckDB, clickHouse, tarnDB) {
		log.Printf("shapes: %s", s)
		var statements []string
		for _, table := range shapeTables {
			statements = append(statements, table.statements(s, o.visits, o.seed)...)
		}
		db, err := startLoaded(ctx, s, statements...)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
			continue
		}
		for _, q := range parseShapes() {
			if q.sql[s] == "" || !o.includes(q.name) {
				continue
			}
			if rows, elapsed, err := measure(ctx, db, q.sql[s], o.runs); referee.accept(q.name, s, rows, err) {
				sheet.set(measurement{name: q.name + ", ms", speedUp: leastSpeed}, s, elapsed)
			}
		}
		db.close()
	}
	return sheet, errors.Join(failures, referee.failures)
}
