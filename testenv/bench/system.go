package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tarndb/tarn/testenv"
)

// system is the name of tarn or of a peer.
type system string

const (
	tarnDB     system = "tarn"
	duckDB     system = "DuckDB"
	clickHouse system = "ClickHouse"
	postgreSQL system = "PostgreSQL"
	flink      system = "Flink"
	hnswlib    system = "hnswlib"
	faiss      system = "faiss"
	vsag       system = "VSAG"
	pgvector   system = "pgvector"
	lanceDB    system = "LanceDB"
	tantivy    system = "tantivy"
)

var systems = []system{tarnDB, duckDB, clickHouse, postgreSQL, flink, hnswlib, faiss, vsag, pgvector, lanceDB, tantivy}

func parseSystem(name string) (system, error) {
	for _, s := range systems {
		if strings.EqualFold(name, string(s)) {
			return s, nil
		}
	}
	return "", fmt.Errorf("want one of %v", systems)
}

// database is a running system and one session on it.
type database interface {
	exec(ctx context.Context, sql string) error
	// timeQuery returns how long the client takes to receive a query's whole result.
	timeQuery(ctx context.Context, sql string) (time.Duration, error)
	query(ctx context.Context, sql string) (result, error)
	// close stops the system.
	close()
}

// start starts a system with no data. Its files are removed when it closes.
func start(ctx context.Context, s system, tarnFlags ...string) (database, error) {
	switch s {
	case tarnDB:
		return startTarn(ctx, tarnFlags...)
	case postgreSQL:
		return startPostgres(ctx)
	}
	dir, err := os.MkdirTemp("", "bench-peer-")
	if err != nil {
		return nil, err
	}
	p, err := startPeer(ctx, s, dir)
	if err != nil {
		_ = os.RemoveAll(dir)
		return nil, err
	}
	p.scratch = dir
	return p, nil
}

// startLoaded starts a system on the data that the statements make. That of an embedded peer is kept between runs.
func startLoaded(ctx context.Context, s system, statements ...string) (database, error) {
	if s == tarnDB || s == postgreSQL {
		db, err := start(ctx, s)
		if err != nil {
			return nil, err
		}
		if err := execAll(ctx, db, statements...); err != nil {
			db.close()
			return nil, err
		}
		return db, nil
	}
	dir, err := testenv.Cached(strings.ToLower(string(s)), fmt.Sprint(peerRequirements, statements), func(dir string) error {
		p, err := startPeer(ctx, s, dir)
		if err != nil {
			return err
		}
		defer p.close()
		return execAll(ctx, p, statements...)
	})
	if err != nil {
		return nil, err
	}
	return startPeer(ctx, s, dir)
}

func execAll(ctx context.Context, db database, statements ...string) error {
	for _, statement := range statements {
		if err := db.exec(ctx, statement); err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}

// slowQuery is the time after which a query is not repeated further.
const slowQuery = 5 * time.Second

// measure runs a query once for its rows, which also warms the caches, and then returns the median of further runs,
// in milliseconds.
func measure(ctx context.Context, db database, sql string, runs int) (result, float64, error) {
	rows, err := db.query(ctx, sql)
	if err != nil {
		return result{}, 0, err
	}
	var times []time.Duration
	for spent := time.Duration(0); len(times) < max(runs, 1) && spent < slowQuery; {
		elapsed, err := db.timeQuery(ctx, sql)
		if err != nil {
			return result{}, 0, err
		}
		times, spent = append(times, elapsed), spent+elapsed
	}
	return rows, milliseconds(quantile(times, 0.5)), nil
}

// quantile sorts times and returns the one that a share q of them do not exceed.
func quantile(times []time.Duration, q float64) time.Duration {
	slices.Sort(times)
	return times[int(q*float64(len(times)-1)+0.5)]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
