package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"
)

// wireQueries is how many queries of each kind are sent. PostgreSQL takes a tenth of a second over some.
const wireQueries = 30

// textDialect is how a server is asked. In match and rank, $1 is the query.
type textDialect struct {
	index       []string
	match, rank func(textKind) string
	query       func(textKind, string) string
}

func textSearchCall(k textKind) string {
	request := k.request("")
	return fmt.Sprintf("text_search(body, $1, '%s', '%s')", request.Mode, request.Operator)
}

var textDialects = map[system]textDialect{
	tarnDB: {
		index: []string{"CREATE INDEX ON texts USING fulltext (body)", "VACUUM texts"},
		match: func(k textKind) string { return textSearchCall(k) + " > 0" },
		rank:  textSearchCall,
		query: func(_ textKind, words string) string { return words },
	},
	postgreSQL: {
		index: []string{
			"SET maintenance_work_mem = '1GB'",
			"ALTER TABLE texts ADD words tsvector GENERATED ALWAYS AS (to_tsvector('simple', body)) STORED",
			"CREATE INDEX ON texts USING gin (words)", "VACUUM ANALYZE texts",
		},
		match: func(textKind) string { return "words @@ $1::tsquery" },
		rank:  func(textKind) string { return "ts_rank(words, $1::tsquery)" },
		query: textKind.tsquery,
	},
}

// textOverTheWire times prepared queries. The two systems rank differently, so it checks how many texts match.
func textOverTheWire(ctx context.Context, o *options, set *textSet) ([]measurement, error) {
	kinds, judge := set.kinds(), newReferee()
	measurements := []measurement{{name: "wire, build, s", values: map[system]float64{}}}
	for _, kind := range kinds {
		measurements = append(measurements, measurement{name: "wire, " + kind.Name + ", µs", values: map[system]float64{}, speedUp: 10})
	}
	var failures error
	for _, s := range o.chosen(tarnDB, postgreSQL) {
		log.Printf("text: %s over the wire", s)
		if err := searchServer(ctx, s, set, kinds, judge, measurements); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
		}
	}
	return measurements, errors.Join(failures, judge.failures)
}

func searchServer(ctx context.Context, s system, set *textSet, kinds []textKind, judge *referee, measurements []measurement) error {
	started, err := start(ctx, s)
	if err != nil {
		return err
	}
	defer started.close()
	db, isServer := started.(*server)
	if !isServer {
		db = &started.(*tarnServer).server
	}
	var rows strings.Builder
	for id, text := range set.texts {
		fmt.Fprintf(&rows, "%d\t%s\n", id, text)
	}
	if err := db.exec(ctx, "CREATE TABLE texts (id bigint PRIMARY KEY, body text)"); err != nil {
		return err
	}
	if _, err := db.conn.CopyFrom(ctx, strings.NewReader(rows.String()), "COPY texts FROM STDIN"); err != nil {
		return err
	}
	dialect, begin := textDialects[s], time.Now()
	if err := execAll(ctx, db, dialect.index...); err != nil {
		return err
	}
	measurements[0].values[s] = time.Since(begin).Seconds()
	for i, kind := range kinds {
		agreed := true
		for _, words := range kind.Queries[:wireQueries] {
			condition := strings.ReplaceAll(dialect.match(kind), "$1", "'"+dialect.query(kind, words)+"'")
			matches, err := db.query(ctx, "SELECT count(*) FROM texts WHERE "+condition)
			agreed = judge.accept(fmt.Sprintf("%s of %q", kind.Join, words), s, matches, err) && agreed
		}
		elapsed, err := timeTextQueries(ctx, db, dialect, kind)
		if err != nil {
			return err
		}
		if agreed {
			measurements[i+1].values[s] = elapsed.Seconds() * 1e6 / wireQueries
		}
	}
	return nil
}

// timeTextQueries returns the median time of the passes that fit in a second.
func timeTextQueries(ctx context.Context, db *server, dialect textDialect, kind textKind) (time.Duration, error) {
	sql := fmt.Sprintf("SELECT id, %s AS score FROM texts WHERE %s ORDER BY score DESC LIMIT %d", dialect.rank(kind), dialect.match(kind), bestTexts)
	if _, err := db.conn.Prepare(ctx, kind.Name, sql, nil); err != nil {
		return 0, err
	}
	var times []time.Duration
	for first := time.Now(); time.Since(first) < time.Second; {
		begin := time.Now()
		for _, words := range kind.Queries[:wireQueries] {
			if _, err := db.conn.ExecPrepared(ctx, kind.Name, [][]byte{[]byte(dialect.query(kind, words))}, nil, nil).Close(); err != nil {
				return 0, err
			}
		}
		times = append(times, time.Since(begin))
	}
	return quantile(times, 0.5), nil
}
