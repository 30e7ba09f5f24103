//go:build integration

package integration

import (
	"fmt"
	"testing"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
	"github.com/tarndb/tarn/testenv/tpch"
)

func TestTPCHEqualsPostgresToTheLastDigit(t *testing.T) {
	const scale = 0.05
	data, err := tpch.Generate(t.Context(), scale)
	testenv.Require(t, err)
	oracle, server := newDatabase(t, "tpch"), tarn.New(t)
	testenv.Require(t, data.Load(t.Context(), oracle))
	psql(t, oracle, "CREATE INDEX ON lineitem (l_partkey); CREATE INDEX ON orders (o_custkey); ANALYZE")
	testenv.Require(t, data.Load(t.Context(), server.URL()))
	for i, query := range tpch.Queries(scale) {
		t.Run(fmt.Sprint("Q", i+1), func(t *testing.T) {
			want := psql(t, oracle, query)
			if want == "" || want == "NULL" {
				t.Fatal("the query has no answer at this scale, so it proves nothing")
			}
			wantRows(t, server.URL(), query, want)
		})
	}
}
