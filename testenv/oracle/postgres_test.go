//go:build integration

package oracle

import (
	"context"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/sqlgen"
)

var queryCount = flag.Int("queries", 4000, "how many queries to compare with PostgreSQL")

const (
	queriesPerRound = 250
	// In some rounds the last queries read a table so large that the optimiser searches it by index.
	largeQueries, largeRows = 30, 6000
)

func TestRandomQueriesAgreeWithPostgreSQL(t *testing.T) {
	oracle := connect(t, postgres.New(t, "fsync=off", "jit=off", "max_parallel_workers_per_gather=0").URL(postgres.User))
	tarn, outcomes := startTarn(t).Connect(t).PgConn(), tally{}
	run(t, oracle, "SET statement_timeout = '5s'")
	run(t, tarn, "SET statement_timeout = '60s'")
	rounds(t, *queryCount, queriesPerRound, func(t *testing.T, seed uint64, count int) {
		g := sqlgen.New(seed)
		var history []string
		apply := func(statements ...string) {
			history = append(history, statements...)
			run(t, oracle, append(statements, "ANALYZE keyed, bag, pair")...)
			run(t, tarn, statements...)
		}
		apply(slices.Insert(g.Tables(), 0, "DROP TABLE IF EXISTS keyed, bag, pair, large")...)
		for i := range count {
			switch {
			case i == queriesPerRound-largeQueries && seed%largeRoundEvery == 0:
				apply(append(g.Enlarge(largeRows), "ANALYZE large")...)
			case i == queriesPerRound/2 && seed%2 == 0:
				apply("VACUUM keyed, bag, pair")
			case i%50 == 49:
				apply(g.Changes()...)
			}
			q := g.Query()
			outcome, difference := judge(t, q, tarn, oracle)
			if outcomes[outcome]++; outcome == fault {
				t.Errorf("query %d of seed %d: %s\n%s", i, seed, q.SQL, difference)
			} else if outcome == openError {
				t.Logf("open: %s: %s", difference, q.SQL)
			}
		}
		if t.Failed() {
			t.Logf("the tables were made by:\n%s;", strings.Join(history, ";\n"))
		}
	})
	outcomes.log(t)
	if outcomes[sameRows] < outcomes[noRows] {
		t.Error("most queries must return rows")
	}
}

func connect(t *testing.T, url string) *pgconn.PgConn {
	conn, err := pgconn.Connect(t.Context(), url)
	testenv.Require(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func judge(t *testing.T, q sqlgen.Query, tarn, oracle *pgconn.PgConn) (outcome, difference string) {
	want := ask(t, oracle, q.SQL, q.Ordered)
	if want.failure != nil && slices.Contains([]string{"0A000", "57014", "XX000"}, want.failure.Code) {
		return "are skipped, as PostgreSQL says: " + want.failure.Message, ""
	}
	// PostgreSQL plans min and max as a subquery with LIMIT 1, and wrongly gives that the query's WITH TIES.
	if want.failure != nil && want.failure.Code == "21000" && !q.MayFail && strings.Contains(q.SQL, "WITH TIES") {
		return "are skipped, as PostgreSQL fails on min or max under WITH TIES", ""
	}
	got, remark := ask(t, tarn, q.SQL, q.Ordered), ""
	if want.failure == nil && len(got.columns) == len(want.columns) && !slices.Equal(got.columns, want.columns) {
		// The modifiers that come with PostgreSQL's rows depend on what its planner folded. Those of Describe do not.
		description, err := oracle.Prepare(t.Context(), "", q.SQL, nil)
		testenv.Require(t, err)
		want.columns = columnsOf(description.Fields)
		// tarn pads char(n) by its type, so it declares the length of a computed one where PostgreSQL declares none.
		for i, c := range want.columns {
			if c.oid == pgtype.BPCharOID && c.modifier < 0 && got.columns[i].modifier >= 0 {
				got.columns[i].modifier, remark = c.modifier, ", but only tarn declares the length of a char"
			}
		}
	}
	if outcome, difference = compare(q, got, want); outcome != fault {
		outcome += remark
	}
	return outcome, difference
}
