package query_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv/embedded"
)

const searchIndexes = `
	CREATE INDEX ON docs USING hnsw (v vector_l2_ops);
	CREATE INDEX ON docs USING hnsw (v vector_cosine_ops);
	CREATE INDEX ON docs USING hnsw (v vector_ip_ops);
	ALTER TABLE docs SET (vectors = '{"e": {"algorithm": "HGraph", "distance_method": "Cosine"}}');
	CREATE INDEX ON docs USING fulltext (body);
	VACUUM docs`

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// simply returns the rows of a simple query, whose plan may be that of an earlier text of its shape.
func simply(t *testing.T, conn *pgx.Conn, sql string) []string {
	t.Helper()
	return lines(t, conn, sql, pgx.QueryExecModeSimpleProtocol)
}

// searchesOf names the searches in a query's plan, and returns the plan too.
func searchesOf(t *testing.T, conn *pgx.Conn, sql string) (searches, plan string) {
	t.Helper()
	plan = strings.Join(simply(t, conn, "EXPLAIN (COSTS OFF) "+sql), "\n")
	kinds := slices.Concat(slices.Repeat([]string{"knn"}, strings.Count(plan, "VectorCond => KNN")),
		slices.Repeat([]string{"text"}, min(strings.Count(plan, "Fulltext Filter"), 1)))
	if len(kinds) == 0 {
		return "scan", plan
	}
	return strings.Join(kinds, ","), plan
}

func TestSearchesGiveTheRowsThatScansDo(t *testing.T) {
	server, fixture := embedded.New(t), readText(t, "testdata/search/fixture.sql")
	indexed, plain := server.Connect(t), server.Connect(t)
	mustExec(t, indexed, fixture+searchIndexes)
	mustExec(t, indexed, "SET tarn.search_batch_size = 3")
	mustExec(t, plain, "CREATE SCHEMA plain; SET search_path = plain")
	mustExec(t, plain, fixture)
	for line := range strings.Lines(regexp.MustCompile(`\n +`).ReplaceAllString(readText(t, "testdata/search/shapes.txt"), " ")) {
		want, sql, isCase := strings.Cut(strings.TrimSpace(line), "  ")
		if !isCase || want[0] == '#' {
			continue
		}
		reference := sql
		if at := regexp.MustCompile(` = (SELECT|WITH) `).FindStringIndex(sql); at != nil {
			sql, reference = sql[:at[0]], sql[at[0]+len(" = "):]
		}
		searches, plan := searchesOf(t, indexed, sql)
		got, expected := simply(t, indexed, sql), simply(t, plain, strings.ReplaceAll(reference, "text_search(", "0::real + text_search("))
		if searches != want || !slices.Equal(got, expected) || len(got) == 0 && !strings.HasSuffix(sql, "LIMIT 0") {
			t.Errorf("%s\n got %s %q\nwant %s %q\n%s", sql, searches, got, want, expected, plan)
		}
	}
}

func TestOnePlanServesEveryQueryVectorAndLimit(t *testing.T) {
	conn := embedded.Connect(t)
	mustExec(t, conn, readText(t, "testdata/search/fixture.sql")+searchIndexes)
	const exact = "SELECT id FROM docs WHERE shop <> %d ORDER BY l2_distance(v, '%s') LIMIT %d OFFSET 1"
	for i, query := range []string{"[1,2,3]", "[-3,0,1]", "[1,2,3]", "[0,4,-2]"} {
		limit := 2 + i/3
		want := simply(t, conn, fmt.Sprintf(exact, i, query, limit))
		for form, got := range map[string][]string{
			"prepared": lines(t, conn, "SELECT id FROM docs WHERE shop <> $1 ORDER BY v <-> $2 LIMIT $3 OFFSET $4", i, query, limit, 1),
			"lateral": lines(t, conn, `SELECT r.id FROM (SELECT $2::vector AS v, $1::int AS shop FROM shops WHERE id = 1) q,
				LATERAL (SELECT id, v <-> q.v AS d FROM docs WHERE shop <> q.shop AND id > $5 ORDER BY d LIMIT $3 OFFSET $4) r ORDER BY d`, i, query, limit, 1, 0),
			"function": lines(t, conn, "SELECT id FROM vector_search('docs', 'v', $2, $3) WHERE shop <> $1 OFFSET 1", i, query, limit+1),
			"simple":   simply(t, conn, fmt.Sprintf("SELECT id FROM docs WHERE shop <> %d ORDER BY v <-> '%s' LIMIT %d OFFSET 1", i, query, limit)),
		} {
			if len(want) != limit || !slices.Equal(got, want) {
				t.Errorf("the %s query for %s gives %q, want %q", form, query, got, want)
			}
		}
		// The first text of this shape has one vector twice, which the others do not.
		const twice = "SELECT %s FROM docs ORDER BY %s LIMIT 1"
		got := simply(t, conn, fmt.Sprintf(twice, "v <-> '[1,2,3]'", "v <-> '"+query+"'"))
		if want := simply(t, conn, fmt.Sprintf(twice, "l2_distance(v, ARRAY[1,2,3]::vector)", "l2_distance(v, '"+query+"')")); !slices.Equal(got, want) {
			t.Errorf("the row nearest to %s is at %q from [1,2,3], want %q", query, got, want)
		}
	}
}

func TestExplainSaysWhyAVectorIndexIsPassedOver(t *testing.T) {
	conn := embedded.Connect(t)
	mustExec(t, conn, "CREATE TABLE t (id int, v vector(2)); CREATE INDEX near ON t USING hnsw (v vector_l2_ops)")
	for clause, reason := range map[string]string{
		"ORDER BY v <=> '[1,2]' LIMIT 1":                      "the query's metric, Cosine, is not the index's",
		"ORDER BY v <-> '[1,2]' DESC LIMIT 1":                 "the order puts the farthest rows first",
		"ORDER BY l2_distance(v, '[1,2]') LIMIT 1":            "l2_distance is always computed exactly",
		"ORDER BY v <-> '[1,2]'":                              "the query does not keep only the best rows by it",
		"WHERE random() < 0.5 ORDER BY v <-> '[1,2]' LIMIT 1": "a condition is volatile",
	} {
		if plan := strings.Join(simply(t, conn, "EXPLAIN VERBOSE SELECT id FROM t "+clause), "\n"); !strings.Contains(plan, "Index near Not Used: "+reason) {
			t.Errorf("%s is explained without %q:\n%s", clause, reason, plan)
		}
	}
}

func TestSearchFunctionsTakeThePrivilegesOfTheColumnsThatTheyRead(t *testing.T) {
	conn := embedded.Connect(t)
	mustExec(t, conn, `CREATE TABLE t (id int, v vector(2), secret text); CREATE TABLE closed (v vector(2));
		CREATE ROLE reader; GRANT SELECT (id, v) ON t TO reader; SET ROLE reader`)
	mustExec(t, conn, "SELECT id FROM vector_search('t', 'v', '[1,2]', 1)")
	for _, sql := range []string{
		"SELECT FROM vector_search('closed', 'v', '[1,2]', 1)",
		"SELECT * FROM vector_search('t', 'v', '[1,2]', 1)",
		"SELECT id FROM vector_search('t', 'v', '[1,2]', 1) WHERE secret = 'x'",
		"SELECT id FROM full_text_search('t', 'secret', 'x', 1)",
		"SELECT id FROM hybrid_search('t', NULL, ARRAY[named_struct('column', 'secret', 'query', 'x')], 1)",
		"SELECT hologres.hg_full_compact_table('t')",
	} {
		if _, err := conn.Exec(t.Context(), sql); codeOf(err) != "42501" {
			t.Errorf("%s: got %v, want 42501", sql, err)
		}
	}
}

// BenchmarkNearest measures a top-10 query over the wire. Its profile shows what SQL adds to the index's own time.
func BenchmarkNearest(b *testing.B) {
	const rows, dimensions, queries = 5000, 384, 64
	conn := embedded.Connect(b)
	mustExec(b, conn, fmt.Sprintf(`CREATE TABLE t AS SELECT i AS id, i %% 100 AS shop,
		ARRAY(SELECT sin(d * (1 + i %% 50)) + random() / 2 FROM generate_series(1, %d) d)::vector(%[1]d) AS v FROM generate_series(1, %d) i;
		CREATE INDEX ON t USING hnsw (v vector_cosine_ops); VACUUM t`, dimensions, rows))
	client := conn.PgConn()
	read := func(format int16) [][][]byte {
		return client.ExecParams(b.Context(), fmt.Sprint("SELECT v FROM t LIMIT ", queries), nil, nil, nil, []int16{format}).Read().Rows
	}
	texts, binaries := read(pgx.TextFormatCode), read(pgx.BinaryFormatCode)
	for name, where := range map[string]string{"all": "", "half": "WHERE shop < 50", "few": "WHERE shop = 7"} {
		sql := "SELECT id FROM t " + where + " ORDER BY v <=> $1 LIMIT 10"
		b.Run("prepared/"+name, func(b *testing.B) {
			_, err := client.Prepare(b.Context(), name, sql, nil)
			for i := 0; b.Loop() && err == nil; i++ {
				err = client.ExecPrepared(b.Context(), name, binaries[i%queries], []int16{pgx.BinaryFormatCode}, nil).Read().Err
			}
			if err != nil {
				b.Fatal(err)
			}
		})
		b.Run("simple/"+name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				mustExec(b, conn, strings.Replace(sql, "$1", "'"+string(texts[i%queries][0])+"'", 1))
			}
		})
	}
}

func TestDynamicTablesOverSearchesFollowTheirQueries(t *testing.T) {
	conn := embedded.Connect(t)
	mustExec(t, conn, readText(t, "testdata/search/fixture.sql")+searchIndexes)
	mustExec(t, conn, "SET hg_enable_query_rewrite = off")
	queries := []string{
		"SELECT id, shop FROM docs ORDER BY v <-> '[1,2,3]' LIMIT 5",
		"SELECT q.id AS query, r.id FROM queries q, LATERAL (SELECT id FROM docs WHERE id < 90 ORDER BY v <-> q.v, id LIMIT 2) r",
		"SELECT id, shop FROM vector_search('docs', 'e', '{1,2,3}', 5) WHERE shop > 2",
		"SELECT id, shop FROM hybrid_search('docs', ARRAY[named_struct('field', 'e', 'query_vector', '{1,2,3}'), named_struct('field', 'v', 'query_vector', '{1,2,3}')], NULL, 5)",
	}
	for i, sql := range queries {
		mustExec(t, conn, fmt.Sprintf("CREATE DYNAMIC TABLE d%d WITH (freshness = '1 hour') AS %s", i, sql))
	}
	for _, change := range []string{
		"DELETE FROM docs WHERE id IN (SELECT id FROM d0 UNION SELECT id FROM d1 WHERE query = 2)",
		"INSERT INTO docs VALUES (-1, 5, '', '[1,2,3]', '{1,2,3}'); INSERT INTO queries VALUES (0, '[3,-3,0]', '')",
		"DELETE FROM queries WHERE id = 1; UPDATE docs SET shop = 1 WHERE id = -1",
	} {
		mustExec(t, conn, change)
		for i, sql := range queries {
			mustExec(t, conn, fmt.Sprint("REFRESH TABLE d", i))
			got, want := simply(t, conn, fmt.Sprintf("SELECT * FROM d%d ORDER BY 1, 2", i)), simply(t, conn, "SELECT * FROM ("+sql+") t ORDER BY 1, 2")
			if len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("after %s, %s\n got %q\nwant %q", change, sql, got, want)
			}
		}
	}
}
