package parse

import (
	"strings"
	"testing"
)

func TestDeparsedOperandsKeepTheirGrouping(t *testing.T) {
	forms := []string{
		"$ + 1", "1 - $", "- $", "NOT $", "$ AND b", "a OR $", "$ = b", "$ IS NULL", "$ IS NOT TRUE", "$ IS DISTINCT FROM $", "$ IN (1, 2)",
		"$ IN (SELECT 1)", "$ = ANY ($)", "$ BETWEEN $ AND $", "$ LIKE $ ESCAPE $", "$ SIMILAR TO $", "$::text", `$ COLLATE "C"`,
		"$ AT TIME ZONE $", "$[1]", "ARRAY[$]", "CASE WHEN $ THEN 'parentheses(' END", "coalesce($, 1)", "position($ IN $)", "-1",
	}
	for _, outer := range forms {
		var values []string
		for _, inner := range forms {
			values = append(values, strings.ReplaceAll(outer, "$", "("+strings.ReplaceAll(inner, "$", "a")+")"))
		}
		query, err := Query(selectPrefix + strings.Join(values, ", "))
		if err != nil {
			t.Fatal(err)
		}
		text, err := DeparseQuery(query)
		if again, _ := Query(text); err != nil || !Alike(again, query) {
			t.Errorf("%s: got %q, %+v", outer, text, err)
		}
	}
}

func TestUnusualSpellingsCanBeStored(t *testing.T) {
	for _, sql := range []string{
		`SELECT 't'::boolean, 'f'::bool, char 'abc', N'a', 'a'::char, 'a'::bpchar, 'a'::"char", a::character varying(3), a::float(10), a::int[], a::numeric(5,-2)`,
		`SELECT INTERVAL '1' DAY, INTERVAL(2) '1 s', '1'::interval day to second(2), TIMESTAMP(3) WITH TIME ZONE 'x', a::time(2), a::pg_catalog.int4, a::int ARRAY`,
		`SELECT substring(a FOR 2), substring(a SIMILAR b ESCAPE c), trim(LEADING FROM a), trim(a, b), overlay(a PLACING b FROM 1), extract(epoch FROM a), extract('day' FROM a)`,
		`SELECT a AT LOCAL, (a, b) OVERLAPS (c, d), a IS NFD NORMALIZED, a IS NOT NORMALIZED, normalize(a, NFC), current_timestamp(2), a ISNULL, a != b, a ~~ b, ROW(a), a[1:], (a).b`,
		`SELECT E'\\\n', '', $$'$$, B'1', X'f', 1e3, 0x1f, 1_000, -0.0, - - 1, 1 - -1, +1, f(VARIADIC a), f(a := 1), "select", "A b", a NOT ILIKE ALL (b), a IS JSON OBJECT`,
		`SELECT sum(a) OVER (w ROWS 1 PRECEDING EXCLUDE TIES), sum(a) OVER (RANGE UNBOUNDED PRECEDING), sum(a) OVER (ROWS CURRENT ROW EXCLUDE NO OTHERS) WINDOW w AS (ORDER BY a ASC NULLS FIRST)`,
		`SELECT DISTINCT ON (a) mode() WITHIN GROUP (ORDER BY a), grouping(a) FROM t GROUP BY DISTINCT (), ROLLUP (a, (b, c)) ORDER BY a USING > LIMIT ALL OFFSET 1 ROW`,
		`SELECT FROM ONLY a NATURAL JOIN (b CROSS JOIN c) AS j, (d JOIN (e LEFT JOIN f ON true) USING (x) AS u), LATERAL unnest(a) WITH ORDINALITY AS g (h), ROWS FROM (f(), g())`,
		`SELECT FROM a JOIN b ON true JOIN (c JOIN d ON true) ON true, f() AS (a int), f() x (a text) ORDER BY 1 FETCH FIRST ROW WITH TIES`,
		`WITH RECURSIVE w AS NOT MATERIALIZED (VALUES (1)) (TABLE w LIMIT 1) UNION (TABLE a INTERSECT TABLE b) EXCEPT ALL (WITH x AS (TABLE a) TABLE x) FETCH FIRST (1 + 1) ROWS ONLY`,
		`SELECT a SOME_NAME, a = SOME (SELECT 1), a NOT IN (SELECT 1), a LIKE ANY (SELECT 1), NOT EXISTS (TABLE a), ARRAY(TABLE a), ARRAY[[1], [2]], a AND (b AND c), current_schema`,
	} {
		query, err := Query(sql)
		if err == nil {
			_, err = DeparseQuery(query)
		}
		if err != nil {
			t.Errorf("%s: %#v", sql, err)
		}
	}
}
