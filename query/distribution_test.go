package query_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv/embedded"
)

// The tables a, b and c have keys of three types, with NULLs, repeats and values that the others lack.
const distributedTables = `
	CREATE TABLE a (k int, word varchar(9), v int) WITH (bucketnum = 12) DISTRIBUTED BY (k);
	CREATE TABLE b (k bigint, word text, v int) WITH (bucketnum = 8, clustering_key = 'v') DISTRIBUTED BY (k);
	CREATE TABLE c (k numeric, word text, v int) WITH (bucketnum = 4) DISTRIBUTED BY (k);
	CREATE TABLE d (k int, word text, v int) WITH (bucketnum = 6) DISTRIBUTED BY (word, k);
	CREATE TABLE e (k bigint, word varchar(9), v int) WITH (bucketnum = 6) DISTRIBUTED BY (word, k);
	CREATE SCHEMA plain;
	CREATE TABLE plain.a (LIKE a) DISTRIBUTED RANDOMLY; CREATE TABLE plain.b (LIKE b) DISTRIBUTED RANDOMLY;
	CREATE TABLE plain.c (LIKE c) DISTRIBUTED RANDOMLY; CREATE TABLE plain.d (LIKE d) DISTRIBUTED RANDOMLY;
	CREATE TABLE plain.e (LIKE e) DISTRIBUTED RANDOMLY`

const distributedRows = `
	INSERT INTO a SELECT CASE WHEN i % 1000 <> 7 THEN i * 7919 % 15000 END, 'w' || i % 3, i FROM generate_series(1, 20000) i;
	INSERT INTO b SELECT CASE WHEN i % 999 <> 7 THEN i * 104729::bigint % 19000 + 5000 END, 'w' || i % 5, i FROM generate_series(1, 20000) i;
	INSERT INTO c SELECT CASE i % 4 WHEN 0 THEN i + 0.5 WHEN 1 THEN i + 0.00 ELSE nullif(i, 2) END, 'w', i FROM generate_series(1, 17000) i;
	INSERT INTO d SELECT k, nullif(word, 'w2'), v FROM a;
	INSERT INTO e SELECT k, nullif(word, 'w2'), v FROM b`

// colocated says for each query how many of its nodes run bucket by bucket.
var colocated = map[string]int{
	"SELECT count(*), sum(a.v), sum(b.v) FROM a JOIN b USING (k)":                                             1,
	"SELECT count(*), sum(a.v), sum(c.v) FROM a JOIN c ON a.k = c.k AND a.v < c.v":                            1,
	"SELECT count(*), sum(a.v), sum(b.v) FROM a LEFT JOIN b ON a.k = b.k AND a.word = b.word":                 1,
	"SELECT count(*), sum(a.v), sum(b.v) FROM a RIGHT JOIN b USING (k)":                                       1,
	"SELECT count(*), count(a.v), count(b.v) FROM a FULL JOIN b USING (k)":                                    1,
	"SELECT count(*), count(a.v), count(b.v) FROM a FULL JOIN b ON a.k = b.k AND b.v < 3":                     1,
	"SELECT count(*), sum(a.v) FROM a JOIN b ON a.k IS NOT DISTINCT FROM b.k":                                 1,
	"SELECT count(*), sum(v) FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k)":                             1,
	"SELECT count(*), sum(v) FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k AND b.v > a.v)":           1,
	"SELECT count(*), sum(v) FROM b WHERE k IN (SELECT k FROM c)":                                             1,
	"SELECT count(*), sum(a.v + b.v + c.v) FROM a JOIN b USING (k) JOIN c USING (k)":                          2,
	"SELECT count(*), sum(d.v) FROM d JOIN e USING (k, word)":                                                 1,
	"SELECT count(*), sum(n * n) FROM (SELECT k, count(*) AS n FROM a GROUP BY k) s":                          1,
	"SELECT count(*), sum(n * n) FROM (SELECT count(DISTINCT v % 2) AS n FROM d GROUP BY k, word) s":          1,
	"SELECT count(*), sum(n * n) FROM (SELECT b.k, count(*) AS n FROM a JOIN b USING (k) GROUP BY b.k) s":     2,
	"SELECT k, sum(v) FROM b GROUP BY k ORDER BY 1 DESC LIMIT 3":                                              1,
	"SELECT count(*) FROM (SELECT FROM a JOIN b USING (k) LIMIT 5000) s":                                      1,
	"SELECT count(*) FROM (SELECT k FROM a GROUP BY k) s JOIN generate_series(1, 900) i ON i = k":             1,
	"SELECT count(*), max(n) FROM (SELECT b.k, count(*) AS n FROM a LEFT JOIN b USING (k) GROUP BY b.k) s":    1,
	"SELECT count(*), max(n) FROM (SELECT a.k, count(*) AS n FROM a FULL JOIN b USING (k) GROUP BY a.k) s":    1,
	"SELECT count(*) FROM a LEFT JOIN b USING (k) JOIN c ON c.k IS NOT DISTINCT FROM b.k WHERE c.v + a.v > 0": 1,
	"SELECT count(*) FROM a WHERE k NOT IN (SELECT k FROM b)":                                                 0,
	"SELECT count(*) FROM a JOIN b ON a.k + 1 = b.k":                                                          0,
	"SELECT count(*) FROM a JOIN c ON a.k = c.k::int":                                                         0,
	"SELECT count(*) FROM a JOIN d USING (k)":                                                                 0,
	"SELECT count(*) FROM (SELECT FROM d GROUP BY k) s":                                                       0,
}

// pruned has the end of what EXPLAIN ANALYZE says of each query's buckets.
var pruned = map[string]string{
	"SELECT count(*), sum(v) FROM a WHERE k = 7919":                         "1 of 12",
	"SELECT count(*), sum(v) FROM a WHERE k = 7919.0":                       "1 of 12",
	"SELECT count(*), sum(v) FROM a WHERE k IS NULL":                        "1 of 12",
	"SELECT count(*), sum(v) FROM b WHERE k IN (6000, 6000, 6000)":          "1 of 8",
	"SELECT count(*), sum(v) FROM b WHERE k = ANY ('{6001,7002,NULL}')":     " of 8",
	"SELECT count(*), sum(v) FROM c WHERE k IN (5, 8.50, 6.0)":              " of 4",
	"SELECT count(*), sum(v) FROM d WHERE k IN (838, 7919) AND word = 'w1'": " of 6",
	"SELECT count(*), sum(v) FROM d WHERE k = 7919":                         "",
	"SELECT count(*), sum(v) FROM a WHERE k = 7919 OR v = 5":                "",
}

func planOf(t *testing.T, conn *pgx.Conn, sql string) string {
	t.Helper()
	return strings.Join(lines(t, conn, "EXPLAIN ANALYZE "+sql), "\n")
}

// The same tables with no distribution are the model.
func TestDistributionNeverChangesAnAnswer(t *testing.T) {
	server := embedded.New(t)
	conn, model := server.Connect(t), server.Connect(t)
	mustExec(t, conn, distributedTables)
	mustExec(t, model, "SET search_path = plain")
	compare := func(sql string) {
		t.Helper()
		if got, want := lines(t, conn, sql), lines(t, model, sql); !slices.Equal(got, want) {
			t.Errorf("%s\n got %v\nwant %v", sql, got, want)
		}
	}
	for _, change := range []string{
		distributedRows,
		"VACUUM",
		"BEGIN; UPDATE a SET k = k + 1 WHERE v % 50 = 0; UPDATE b SET k = NULL WHERE v < 5; DELETE FROM c WHERE v % 9 = 0; " +
			"INSERT INTO c VALUES (7919.000, 'w', 1); UPDATE d SET word = 'w1' WHERE v % 70 = 0",
	} {
		mustExec(t, conn, change)
		mustExec(t, model, change)
		for sql, nodes := range colocated {
			compare(sql)
			if plan := planOf(t, conn, sql); strings.Count(plan, "Co-located Buckets") != nodes || strings.Contains(plan, "Buckets Run") != (nodes > 0) {
				t.Errorf("%d nodes of %s should run by bucket:\n%s", nodes, sql, plan)
			}
		}
		for sql, buckets := range pruned {
			compare(sql)
			if plan := planOf(t, conn, sql); !strings.Contains(plan, buckets) || strings.Contains(plan, "Buckets:") != (buckets != "") {
				t.Errorf("%s should read buckets %q:\n%s", sql, buckets, plan)
			}
		}
	}
}

func TestPrunedBucketsHoldEveryRowOnce(t *testing.T) {
	conn := embedded.Connect(t)
	mustExec(t, conn, "CREATE TABLE t WITH (bucketnum = 5) AS SELECT generate_series(1, 9000) AS k DISTRIBUTED BY (k)")
	mustExec(t, conn, "VACUUM t")
	mustExec(t, conn, "UPDATE t SET k = -k WHERE k <= 100")
	sql := `SELECT count(*), sum(k)::text FROM (SELECT k FROM t WHERE gp_segment_id = $1 UNION ALL SELECT k FROM t WHERE gp_segment_id IN (1, 2)
		UNION ALL SELECT k FROM t WHERE gp_segment_id > 2 OR k = 0) s`
	if got, want := lines(t, conn, sql, 0)[0], fmt.Sprint(9000, 9000*9001/2-100*101); got != want {
		t.Errorf("the buckets have %s, want %s", got, want)
	}
}

func TestOrderedSegmentsSpareGranules(t *testing.T) {
	conn := embedded.Connect(t)
	mustExec(t, conn, "CREATE TABLE t AS SELECT i * 7919 % 65536 AS k, i * 31 % 65536 AS v FROM generate_series(1, 65536) i")
	for _, c := range []struct {
		storage, where string
		most           int
	}{
		{"SET (clustering_key = 'v:desc')", "v BETWEEN 5000 AND 5009", 1},
		{"SET DISTRIBUTED BY (k), SET (bucketnum = 16)", "k = 77", 3},
		{"SET (bucketnum = 16)", "gp_segment_id >= 4 AND gp_segment_id < 6", 4},
		{"SET (bucketnum = 2)", "v BETWEEN 5000 AND 5009", 4},
	} {
		mustExec(t, conn, "ALTER TABLE t "+c.storage)
		mustExec(t, conn, "VACUUM t")
		plan, read := planOf(t, conn, "SELECT * FROM t WHERE "+c.where), 0
		_, counts, _ := strings.Cut(plan, "Granules: ")
		if _, err := fmt.Sscanf(counts, "read=%d", &read); err != nil || read > c.most {
			t.Errorf("after %s, at most %d of 16 granules should be read:\n%s", c.storage, c.most, plan)
		}
	}
}
