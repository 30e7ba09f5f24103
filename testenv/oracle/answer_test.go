package oracle

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/daemon"
	"github.com/tarndb/tarn/testenv/embedded"
	"github.com/tarndb/tarn/testenv/sqlgen"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first round")
	stopAfter = flag.Duration("stop", 0, "start no round after this time, however few have run; 0 sets no bound")
)

// answer is what a server makes of a statement.
type answer struct {
	columns []column
	rows    []string
	failure *pgconn.PgError
}

type column struct {
	name     string
	oid      uint32
	modifier int32
}

func columnsOf(fields []pgconn.FieldDescription) []column {
	columns := make([]column, len(fields))
	for i, f := range fields {
		columns[i] = column{f.Name, f.DataTypeOID, f.TypeModifier}
	}
	return columns
}

// ask runs a statement, and sorts its rows unless they are ordered.
func ask(t *testing.T, conn *pgconn.PgConn, sql string, ordered bool) answer {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var a answer
	results := conn.Exec(ctx, sql)
	for results.NextResult() {
		result := results.ResultReader()
		a = answer{columns: columnsOf(result.FieldDescriptions())}
		for result.NextRow() {
			a.rows = append(a.rows, formatRow(result.Values()))
		}
	}
	if err := results.Close(); err != nil {
		failure, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			t.Fatalf("%s: %v", sql, err)
		}
		return answer{failure: failure}
	}
	if !ordered {
		slices.Sort(a.rows)
	}
	return a
}

func formatRow(values [][]byte) string {
	var row []byte
	for _, value := range values {
		if value == nil {
			row = append(row, "NULL "...)
		} else {
			row = append(strconv.AppendQuote(row, string(value)), ' ')
		}
	}
	return string(row)
}

// run runs statements that must succeed, each in its own transaction.
func run(t *testing.T, conn *pgconn.PgConn, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		if a := ask(t, conn, sql, false); a.failure != nil {
			t.Fatalf("%s: %v", sql, a.failure)
		}
	}
}

func startTarn(t *testing.T) *embedded.Server {
	return embedded.New(t, func(config *daemon.Config) { config.EmbeddedKafka = "" })
}

// failsOnValue reports whether the statement met a bad value, or a scalar subquery with several rows.
func (a answer) failsOnValue() bool {
	return a.failure != nil && (strings.HasPrefix(a.failure.Code, "22") || a.failure.Code == "21000")
}

// The outcomes of a comparison.
const (
	sameRows  = "agree on rows"
	noRows    = "agree on no rows"
	sameError = "agree on an error"
	openError = "differ on an error that depends on the order of evaluation"
	fault     = "are wrong"
)

// compare returns the outcome for two answers to a query, and how they differ.
func compare(q sqlgen.Query, got, want answer) (outcome, difference string) {
	switch {
	case got.failure != nil && strings.HasPrefix(got.failure.Code, "XX"):
		return fault, fmt.Sprintf("got the internal error %v", got.failure)
	case got.failure != nil && want.failure != nil && got.failure.Code == want.failure.Code:
		return sameError + ", " + want.failure.Code, ""
	case got.failure != nil || want.failure != nil:
		if q.MayFail && (got.failure == nil || got.failsOnValue()) && (want.failure == nil || want.failsOnValue()) {
			return openError, fmt.Sprintf("got the error %v, want %v", got.failure, want.failure)
		}
		return fault, fmt.Sprintf("got the error %v, want %v", got.failure, want.failure)
	case !slices.Equal(got.columns, want.columns):
		return fault, fmt.Sprintf("got the columns %v, want %v", got.columns, want.columns)
	case !slices.Equal(got.rows, want.rows):
		at := 0
		for at < min(len(got.rows), len(want.rows)) && got.rows[at] == want.rows[at] {
			at++
		}
		from := func(rows []string) string { return strings.Join(rows[at:min(at+3, len(rows))], "/ ") }
		return fault, fmt.Sprintf("got %d rows, want %d; from row %d got %.200s, want %.200s", len(got.rows), len(want.rows), at+1, from(got.rows), from(want.rows))
	case len(want.rows) == 0:
		return noRows, ""
	}
	return sameRows, ""
}

// tally counts outcomes.
type tally map[string]int

func (c tally) log(t *testing.T) {
	for _, outcome := range slices.Sorted(maps.Keys(c)) {
		t.Logf("%7d %s", c[outcome], outcome)
	}
}

// rounds runs a subtest for each round that a total needs, with its seed and its share of the total.
func rounds(t *testing.T, total, perRound int, round func(t *testing.T, seed uint64, count int)) {
	start := time.Now()
	for seed := *firstSeed; total > 0 && (*stopAfter == 0 || time.Since(start) < *stopAfter); seed, total = seed+1, total-perRound {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { round(t, seed, min(total, perRound)) })
	}
}
