package query_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tarndb/tarn/testenv/embedded"
)

func lines(t testing.TB, conn *pgx.Conn, sql string, arguments ...any) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), sql, arguments...)
	texts, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (string, error) {
		values, err := row.Values()
		return strings.Trim(fmt.Sprint(values), "[]"), err
	})
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return texts
}

const indexedColumns = `(id int PRIMARY KEY, n int, small smallint, price numeric, ratio float4, day date, word text, code varchar(8),
	flag bool, tags text[], sizes smallint[])`

// rowsFrom gives rows whose values are scattered, and now and then NULL or extreme.
func rowsFrom(first, last, salt int) string {
	return fmt.Sprintf(`SELECT id, CASE h %% 400 WHEN 0 THEN NULL WHEN 1 THEN 2147483647 WHEN 2 THEN -2147483648 ELSE h %% 6000 - 1000 END,
		nullif(h / 7 %% 200, 9), nullif(h / 11 %% 5000, 3) / 4.0, CASE h %% 900 WHEN 5 THEN 'NaN'::float4 ELSE nullif(h / 3 %% 3000, 7) / 8.0 END,
		DATE '2020-01-01' + (h / 5 %% 2000)::int, CASE WHEN h %% 300 <> 8 THEN 'w' || h / 13 %% 3000 || repeat('_', (h %% 2)::int) END,
		'c' || nullif(h / 17 %% 150, 4), CASE WHEN h %% 350 <> 1 THEN h %% 250 = 0 END,
		CASE h %% 200 WHEN 0 THEN NULL WHEN 1 THEN '{}'::text[] ELSE ARRAY['t' || h / 3 %% 40, 't' || nullif(h / 19 %% 60, 2)] END,
		ARRAY[h / 23 %% 50, h / 29 %% 50]
		FROM (SELECT id, (id + %d::int8) * 2654435761 %% 4294967291 AS h FROM generate_series(%d, %d) id) s`, salt, first, last)
}

var scalarIndexes = []string{
	"(n)", "(small, n)", "(price)", "(ratio)", "(day DESC)", "(word)", "USING bitmap (code)", "USING bitmap (flag)", "USING bitmap (small)",
	"USING multivalue (tags)", "USING gin (sizes)",
}

// conditionForms are filled in by fill.
var conditionForms = strings.Split(`n = #6000|n < #50 - 990|n >= 4950 + #60|n BETWEEN #10 + 100 AND #40 + 100|n IS NULL|n IS NOT NULL|n <> #6000
n > 2147483646.5|n <= -2147483648::int8|n = 3000000000|n < -3000000000|n = #50.5|n > #9 + 4980.5|n IN (#99, #999, NULL)|n NOT IN (#99, NULL)
n = ANY ('{#99,#999}')|n <> ALL ('{}')|n = ANY (NULL::int[])|n IS NOT DISTINCT FROM #99|n IS DISTINCT FROM NULL::int|small IS DISTINCT FROM #200
small = #200|small IN (#200, #200)|small < #5|small > 40000|small IS NULL|small = #200 AND n > #6000|small IN (#200, #200) AND n IS NULL
price = #1250.25|price < #9|price = #1250|ratio > 372 + #4|ratio = 'NaN'|ratio <= #3.1|ratio = #375.125
day = DATE '2020-01-01' + #2000|day < TIMESTAMP '2020-01-1#9 12:00'|day >= TIMESTAMPTZ '2025-06-1#9'|day < 'infinity'::timestamp
word = 'w#3000'|word LIKE 'w#300%'|word LIKE 'w#300\_'|word LIKE 'w#300_'|word LIKE 'w#300%1'|word NOT LIKE 'w%'|word LIKE '%#300'|starts_with(word, 'w#300')
word > 'w99#9'|word IS NULL|code = 'c#150'|code LIKE 'c1#9%'|code <> 'c#150'|code IS NULL|code < 'c10#9'|flag|flag IS NULL|flag IS NOT FALSE
array_contains(tags, 't#60')|'t#60' = ANY (tags)|'t#60' <> ALL (tags)|NULL = ANY (tags)|tags @> '{t#40,t#60}'|tags @> '{}'|tags @> '{t1,NULL}'
tags && '{t#60,t#60,NULL}'|tags && '{}'|tags <@ '{t#9,t#9,t#9}'|'{t#60}' <@ tags|tags IS NULL|tags @> NULL|#50 = ANY (sizes)|#50.5 = ANY (sizes)
sizes @> '{#50,#50}'|id BETWEEN #20000 AND #20000|id % 7 = #7|length(word) = 3`, "|")

var orderForms = []string{
	"n", "n DESC", "n NULLS FIRST", "n DESC NULLS LAST", "word DESC", "ratio DESC NULLS LAST", "day", "small, n", "small DESC, n DESC",
	"small NULLS FIRST, n", "small, n DESC", "price, word", "id DESC",
}

var numberSign = regexp.MustCompile(`#\d+`)

type queryMaker struct{ *rand.Rand }

// fill replaces each #n by a number below n.
func (m queryMaker) fill(form string) string {
	return numberSign.ReplaceAllStringFunc(form, func(sign string) string {
		limit, _ := strconv.Atoi(sign[1:])
		return strconv.Itoa(m.IntN(limit))
	})
}

func (m queryMaker) pick(forms []string) string {
	choices := strings.Split(forms[m.IntN(len(forms))], "\n")
	return m.fill(choices[m.IntN(len(choices))])
}

func (m queryMaker) condition(depth int) string {
	switch choice := m.IntN(8); {
	case depth == 0 || choice < 3:
		return "(" + m.pick(conditionForms) + ")"
	case choice == 3:
		return "NOT " + m.condition(depth-1)
	case choice == 4:
		return "NOT (NOT " + m.condition(depth-1) + " OR " + m.condition(depth-1) + ")"
	default:
		return "(" + m.condition(depth-1) + []string{" AND ", " OR ", " OR "}[choice-5] + m.condition(depth-1) + ")"
	}
}

// query returns a query of the table @t that has one answer.
func (m queryMaker) query() string {
	where := []string{"", " WHERE " + m.condition(1), m.fill(" WHERE small = #200"), m.fill(" WHERE id % 3 = #3")}[m.IntN(4)]
	switch order := m.pick(orderForms); m.IntN(8) {
	case 0:
		return "SELECT id FROM @t" + where + " ORDER BY " + order + m.fill(", id LIMIT #9 OFFSET #3")
	case 1:
		columns := strings.NewReplacer(" DESC", "", " NULLS FIRST", "", " NULLS LAST", "").Replace(order)
		return "SELECT " + columns + " FROM @t" + where + " ORDER BY " + order + m.fill(" LIMIT #20")
	case 2:
		return "SELECT count(*), sum(id) FROM (SELECT id FROM @t" + where + " ORDER BY " + order + m.fill(" FETCH FIRST #9 ROWS WITH TIES) s")
	case 3:
		return "SELECT " + m.pick([]string{"min(n), max(n)", "max(word)", "min(day), max(ratio)", "max(small)"}) + " FROM @t" + where
	default:
		return "SELECT count(*), sum(id) FROM @t WHERE " + m.condition(2)
	}
}

func (m queryMaker) change() string {
	first := m.IntN(30000)
	switch m.IntN(4) {
	case 0:
		return "INSERT INTO @t " + rowsFrom(first, first+[]int{5, 500, 20000}[m.IntN(3)], m.IntN(1e6)) + " ON CONFLICT DO NOTHING"
	case 1:
		return "UPDATE @t SET n = small, word = code, tags = tags || code::text WHERE id % 9 = 0 AND " + m.condition(1)
	case 2:
		return "DELETE FROM @t WHERE id % 5 = 0 AND " + m.condition(1)
	default:
		return "DELETE FROM @t WHERE id IN (SELECT id FROM @t ORDER BY " + m.pick(orderForms) + ", id LIMIT 30)"
	}
}

// The table with no indexes is the model. It has no key either, since that is an index too.
func TestScalarIndexesNeverChangeAnAnswer(t *testing.T) {
	server, m := embedded.New(t), queryMaker{rand.New(rand.NewPCG(6, 1))}
	conn, narrowed, asked := server.Connect(t), 0, 0
	on := func(table, sql string) string { return strings.ReplaceAll(sql, "@t", table) }
	both := func(sql string) {
		mustExec(t, conn, on("indexed", sql))
		if rows, inserts := strings.CutSuffix(sql, " ON CONFLICT DO NOTHING"); inserts {
			sql = rows + " WHERE id NOT IN (SELECT id FROM @t)"
		}
		mustExec(t, conn, on("model", sql))
	}
	compare := func(conn *pgx.Conn, queries int) {
		for i := range queries {
			sql := m.query()
			mode := []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeDescribeExec}[m.IntN(2)]
			if got, want := lines(t, conn, on("indexed", sql), mode), lines(t, conn, on("model", sql), mode); !slices.Equal(got, want) {
				t.Fatalf("%s\n got %v\nwant %v", sql, got, want)
			}
			if i%5 != 0 {
				continue
			}
			if asked++; strings.Contains(strings.Join(lines(t, conn, "EXPLAIN ANALYZE "+on("indexed", sql), mode), "\n"), "Removed by Index") {
				narrowed++
			}
		}
	}
	mustExec(t, conn, "CREATE TABLE indexed "+indexedColumns+"; CREATE TABLE model "+strings.Replace(indexedColumns, " PRIMARY KEY", "", 1))
	both("INSERT INTO @t " + rowsFrom(1, 20000, 0))
	for _, index := range scalarIndexes {
		mustExec(t, conn, "CREATE INDEX ON indexed "+index)
	}
	compare(conn, 20)
	for round := range 4 {
		mustExec(t, conn, "VACUUM indexed")
		compare(conn, 70)
		earlier := server.Connect(t)
		mustExec(t, earlier, "BEGIN; SELECT FROM model LIMIT 1")
		mustExec(t, conn, "BEGIN")
		for range 4 {
			both(m.change())
			compare(conn, 15)
		}
		mustExec(t, conn, []string{"COMMIT", "COMMIT; REINDEX TABLE indexed", "ROLLBACK", "COMMIT; VACUUM"}[round])
		compare(earlier, 20)
		mustExec(t, earlier, "COMMIT")
		if round%2 == 0 {
			server.Restart(t)
			conn = server.Connect(t)
		}
		compare(conn, 30)
	}
	if t.Logf("indexes narrowed %d of %d queries", narrowed, asked); narrowed < asked/4 {
		t.Error("too few queries used an index for the test to prove much")
	}
}

func TestPlansSayWhichIndexesServe(t *testing.T) {
	conn := embedded.Connect(t)
	mustExec(t, conn, "CREATE TABLE t "+indexedColumns+"; INSERT INTO t "+rowsFrom(1, 40000, 0))
	for _, index := range scalarIndexes {
		mustExec(t, conn, "CREATE INDEX ON t "+index)
	}
	mustExec(t, conn, "CREATE TABLE tiny AS SELECT generate_series(1, 9) AS a; CREATE INDEX ON tiny (a); VACUUM")
	const removed = "Rows Removed by Index"
	for sql, parts := range map[string][]string{
		"SELECT id FROM t WHERE n BETWEEN 5 AND 9 AND id % 2 = 0":          {"Index Scan using t_n_idx on t", "Index Cond: ((n >= 5) AND (n <= 9))", "Filter: ((id % 2) = 0)", removed},
		"SELECT id FROM t WHERE word LIKE 'w123%'":                         {"using t_word_idx", removed},
		"SELECT id FROM t WHERE price IS NULL":                             {"using t_price_idx", removed},
		"SELECT id FROM t WHERE code = 'c7' OR array_contains(tags, 't3')": {"using t_code_idx, t_tags_idx", removed},
		"SELECT id FROM t WHERE NOT tags && '{t1,t2}' AND 5 = ANY (sizes)": {"using t_tags_idx, t_sizes_idx", removed},
		"SELECT id FROM t WHERE small = 3 AND n > 4000":                    {"using t_small_n_idx", "t_n_idx, because another index serves the same conditions", removed},
		"SELECT id FROM t ORDER BY day DESC LIMIT 3":                       {"using t_day_idx", "Order By: day DESC", removed},
		"SELECT id FROM t WHERE small = 3 ORDER BY n LIMIT 3":              {"Order By: n", removed + ": 39997"},
		"SELECT min(n), max(n) FROM t":                                     {"Order By: n DESC", removed + ": 39998"},
		"SELECT id FROM t WHERE day > '2020-02-01'":                        {"Seq Scan", "t_day_idx, because too many rows would match"},
		"SELECT id FROM t WHERE n % 9 = 1":                                 {"Seq Scan", "t_n_idx, because it serves no condition on n"},
		"SELECT a FROM tiny WHERE a > 8":                                   {"Seq Scan", "tiny_a_idx, because the table is small enough to scan"},
	} {
		plan := strings.Join(lines(t, conn, "EXPLAIN (ANALYZE, VERBOSE) "+sql), "\n")
		for _, part := range parts {
			if !strings.Contains(plan, part) {
				t.Errorf("the plan of %s lacks %q:\n%s", sql, part, plan)
			}
		}
	}
	for limit, narrowed := range map[int]bool{-990: true, 4000: false} {
		plan := strings.Join(lines(t, conn, "EXPLAIN ANALYZE SELECT id FROM t WHERE n < $1", limit), "\n")
		if strings.Contains(plan, removed) != narrowed {
			t.Errorf("one plan should search the index for few rows and not for many, but for n < %d it is:\n%s", limit, plan)
		}
	}
}

// BenchmarkScalarIndexes runs each query on a table with indexes and on one without.
func BenchmarkScalarIndexes(b *testing.B) {
	conn := embedded.Connect(b)
	mustExec(b, conn, "CREATE TABLE indexed "+indexedColumns+"; INSERT INTO indexed "+rowsFrom(1, 500_000, 0))
	mustExec(b, conn, "CREATE TABLE scanned AS SELECT * FROM indexed")
	for _, index := range scalarIndexes {
		mustExec(b, conn, "CREATE INDEX ON indexed "+index)
	}
	mustExec(b, conn, "VACUUM")
	for _, query := range [][2]string{
		{"range_0.1%", "SELECT sum(id) FROM @t WHERE n BETWEEN 0 AND 5"},
		{"range_1%", "SELECT sum(id) FROM @t WHERE n BETWEEN 0 AND 59"},
		{"range_3%", "SELECT sum(id) FROM @t WHERE n BETWEEN 0 AND 179"},
		{"range_50%", "SELECT sum(id) FROM @t WHERE n BETWEEN 0 AND 2999"},
		{"prefix", "SELECT sum(id) FROM @t WHERE word LIKE 'w123%'"},
		{"bitmaps", "SELECT sum(id) FROM @t WHERE code = 'c7' OR small = 5"},
		{"bitmap_99%", "SELECT sum(id) FROM @t WHERE NOT flag"},
		{"element", "SELECT sum(id) FROM @t WHERE array_contains(tags, 't7')"},
		{"first", "SELECT id FROM @t ORDER BY word DESC NULLS LAST LIMIT 10"},
		{"first_filtered", "SELECT id FROM @t WHERE ratio < 30 ORDER BY n LIMIT 10"},
		{"extremes", "SELECT min(day), max(day) FROM @t"},
	} {
		for _, table := range []string{"indexed", "scanned"} {
			b.Run(query[0]+"/"+table, func(b *testing.B) {
				for b.Loop() {
					mustExec(b, conn, strings.Replace(query[1], "@t", table, 1))
				}
			})
		}
	}
}
