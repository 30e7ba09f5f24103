//go:build integration

package oracle

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/postgres"
	"github.com/tarndb/tarn/testenv/sqlgen"
	"github.com/tarndb/tarn/testenv/tpch"
)

// tpchShares picks, by a remainder of their keys, the rows of each table that leave and come back.
var tpchShares = [][2]string{
	{"lineitem", "(l_orderkey + l_linenumber) % 19"}, {"orders", "o_orderkey % 11"}, {"customer", "c_custkey % 13"},
	{"part", "p_partkey % 9"}, {"partsupp", "(ps_partkey + ps_suppkey) % 8"}, {"supplier", "s_suppkey % 10"}, {"nation", "n_nationkey % 13"},
}

// tpchChange deletes one share of every table, and puts back the share before it.
func tpchChange(step int) string {
	statements := []string{"BEGIN"}
	for _, share := range tpchShares {
		table, remainder := share[0], share[1]
		statements = append(statements,
			fmt.Sprintf("CREATE TABLE %s_%d AS SELECT * FROM %[1]s WHERE %[3]s = %[2]d", table, step, remainder),
			fmt.Sprintf("DELETE FROM %s WHERE %s = %d", table, remainder, step))
		if step > 0 {
			statements = append(statements, fmt.Sprintf("INSERT INTO %s TABLE %[1]s_%d", table, step-1))
		}
	}
	return strings.Join(append(statements, "COMMIT"), "; ")
}

func TestTPCHViewsStayRightUnderInsertsAndDeletes(t *testing.T) {
	const scale, steps = 0.05, 3
	data, err := tpch.Generate(t.Context(), scale)
	testenv.Require(t, err)
	url, server := postgres.New(t, "fsync=off", "jit=off").URL(postgres.User), startTarn(t)
	testenv.Require(t, data.Load(t.Context(), url))
	testenv.Require(t, data.Load(t.Context(), server.URL()))
	oracle, tarn := connect(t, url), server.Connect(t).PgConn()
	run(t, oracle, "CREATE INDEX ON lineitem (l_partkey); CREATE INDEX ON orders (o_custkey); ANALYZE")
	queries := tpch.Queries(scale)
	for i, query := range queries {
		run(t, tarn, fmt.Sprintf("CREATE DYNAMIC TABLE q%d WITH (freshness = '1 hour', auto_refresh_mode = 'incremental') AS %s", i+1, query))
	}
	answers := make([][]string, len(queries))
	for step := range steps {
		run(t, oracle, tpchChange(step))
		run(t, tarn, tpchChange(step))
		for i, query := range queries {
			got, want := ask(t, tarn, fmt.Sprintf("REFRESH TABLE q%d; TABLE q%[1]d", i+1), false), ask(t, oracle, query, false)
			if outcome, difference := compare(sqlgen.Query{}, got, want); outcome == fault || want.failure != nil {
				t.Errorf("Q%d after step %d: %s %s", i+1, step, outcome, difference)
			}
			answers[i] = append(answers[i], fmt.Sprint(want.rows))
		}
	}
	for i := range answers {
		if len(slices.Compact(answers[i])) == 1 {
			t.Errorf("the answer to Q%d never changed, so it proves nothing", i+1)
		}
	}
}
