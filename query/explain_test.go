package query_test

import (
	"testing"

	"github.com/tarndb/tarn/testenv/embedded"
)

func TestExplainGivesThePlanAsJSON(t *testing.T) {
	type node struct {
		Type  string `json:"Node Type"`
		Rows  int    `json:"Actual Rows"`
		Plans []node
	}
	var explained []struct {
		Plan node
		Time *float64 `json:"Execution Time"`
	}
	conn := embedded.Connect(t)
	mustExec(t, conn, "CREATE TABLE t AS SELECT generate_series(1, 10) AS a")
	if err := conn.QueryRow(t.Context(), "EXPLAIN (ANALYZE, FORMAT JSON) DELETE FROM t WHERE a > $1", 7).Scan(&explained); err != nil {
		t.Fatal(err)
	}
	top := explained[0].Plan
	leaf := top
	for leaf.Plans != nil {
		leaf = leaf.Plans[0]
	}
	if top.Type != "Delete" || leaf.Type != "Seq Scan" || leaf.Rows != 3 || explained[0].Time == nil {
		t.Errorf("a delete of 3 scanned rows is explained as %+v", explained)
	}
}
