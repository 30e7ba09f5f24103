SELECT * FROM l JOIN r ON l.k = r.k
> k:integer | a:text | k:bigint | b:integer
> 2 | y | 2 | 20
> 2 | y | 2 | 20
> 3 | NULL | 3 | 30
> 3 | NULL | 3 | NULL
SELECT * FROM l LEFT JOIN r ON l.k = r.k AND b > 20
> k:integer | a:text | k:bigint | b:integer
> 1 | x | NULL | NULL
> 2 | y | NULL | NULL
> 2 | y | NULL | NULL
> 3 | NULL | 3 | 30
> NULL | z | NULL | NULL
SELECT * FROM l RIGHT JOIN r ON l.k = r.k WHERE a IS NULL
> k:integer | a:text | k:bigint | b:integer
> 3 | NULL | 3 | 30
> 3 | NULL | 3 | NULL
> NULL | NULL | 4 | 40
> NULL | NULL | NULL | 50
SELECT * FROM l FULL JOIN r ON l.k = r.k
> k:integer | a:text | k:bigint | b:integer
> 1 | x | NULL | NULL
> 2 | y | 2 | 20
> 2 | y | 2 | 20
> 3 | NULL | 3 | 30
> 3 | NULL | 3 | NULL
> NULL | NULL | 4 | 40
> NULL | NULL | NULL | 50
> NULL | z | NULL | NULL
SELECT count(*) FROM l CROSS JOIN r, dept
> count:bigint
> 100
SELECT * FROM l JOIN r ON l.k > r.k
> k:integer | a:text | k:bigint | b:integer
> 3 | NULL | 2 | 20
SELECT * FROM l LEFT JOIN r ON l.k + 1 < r.k OR b = 50 WHERE a = 'x'
> k:integer | a:text | k:bigint | b:integer
> 1 | x | 3 | 30
> 1 | x | 3 | NULL
> 1 | x | 4 | 40
> 1 | x | NULL | 50
SELECT * FROM l JOIN r ON l.k IS NOT DISTINCT FROM r.k
> k:integer | a:text | k:bigint | b:integer
> 2 | y | 2 | 20
> 2 | y | 2 | 20
> 3 | NULL | 3 | 30
> 3 | NULL | 3 | NULL
> NULL | z | NULL | 50
SELECT * FROM l LEFT JOIN none ON true
> k:integer | a:text | k:integer | v:integer
> 1 | x | NULL | NULL
> 2 | y | NULL | NULL
> 2 | y | NULL | NULL
> 3 | NULL | NULL | NULL
> NULL | z | NULL | NULL
SELECT * FROM none FULL JOIN r ON false
> k:integer | v:integer | k:bigint | b:integer
> NULL | NULL | 2 | 20
> NULL | NULL | 3 | 30
> NULL | NULL | 3 | NULL
> NULL | NULL | 4 | 40
> NULL | NULL | NULL | 50
SELECT * FROM l LEFT JOIN (SELECT k, 1 AS one, coalesce(b, 0) AS b FROM r) s ON s.k = l.k
> k:integer | a:text | k:bigint | one:integer | b:integer
> 1 | x | NULL | NULL | NULL
> 2 | y | 2 | 1 | 20
> 2 | y | 2 | 1 | 20
> 3 | NULL | 3 | 1 | 0
> 3 | NULL | 3 | 1 | 30
> NULL | z | NULL | NULL | NULL
SELECT * FROM l LEFT JOIN r ON r.k IN (SELECT id FROM dept WHERE id = l.k)
> k:integer | a:text | k:bigint | b:integer
> 1 | x | NULL | NULL
> 2 | y | 2 | 20
> 2 | y | 2 | 20
> 3 | NULL | 3 | 30
> 3 | NULL | 3 | NULL
> NULL | z | NULL | NULL
SELECT * FROM l LEFT JOIN r ON l.k = r.k AND EXISTS (SELECT FROM dept WHERE id = r.k AND city IS NULL)
> k:integer | a:text | k:bigint | b:integer
> 1 | x | NULL | NULL
> 2 | y | NULL | NULL
> 2 | y | NULL | NULL
> 3 | NULL | 3 | 30
> 3 | NULL | 3 | NULL
> NULL | z | NULL | NULL
SELECT e.name, b.name, d.name FROM emp e LEFT JOIN (emp b JOIN dept d ON d.id = b.dept) ON b.id = e.boss
> name:text | name:text | name:text
> NULL | bob | build
> ann | NULL | NULL
> bob | ann | build
> cy | ann | build
> di | cy | sales
> ed | cy | sales

-- USING and NATURAL.
SELECT * FROM l JOIN r USING (k)
> k:bigint | a:text | b:integer
> 2 | y | 20
> 2 | y | 20
> 3 | NULL | 30
> 3 | NULL | NULL
SELECT k, l.k, r.k FROM l LEFT JOIN r USING (k)
> k:bigint | k:integer | k:bigint
> 1 | 1 | NULL
> 2 | 2 | 2
> 2 | 2 | 2
> 3 | 3 | 3
> 3 | 3 | 3
> NULL | NULL | NULL
SELECT * FROM l RIGHT JOIN r USING (k)
> k:bigint | a:text | b:integer
> 2 | y | 20
> 2 | y | 20
> 3 | NULL | 30
> 3 | NULL | NULL
> 4 | NULL | 40
> NULL | NULL | 50
SELECT * FROM l FULL JOIN r USING (k) FULL JOIN (VALUES (4, 'v'), (9, 'w')) v (k, c) USING (k)
> k:bigint | a:text | b:integer | c:text
> 1 | x | NULL | NULL
> 2 | y | 20 | NULL
> 2 | y | 20 | NULL
> 3 | NULL | 30 | NULL
> 3 | NULL | NULL | NULL
> 4 | NULL | 40 | v
> 9 | NULL | NULL | w
> NULL | NULL | 50 | NULL
> NULL | z | NULL | NULL
SELECT k, count(*) FROM l FULL JOIN r USING (k) GROUP BY k
> k:bigint | count:bigint
> 1 | 1
> 2 | 2
> 3 | 2
> 4 | 1
> NULL | 2
SELECT * FROM l NATURAL JOIN r
> k:bigint | a:text | b:integer
> 2 | y | 20
> 2 | y | 20
> 3 | NULL | 30
> 3 | NULL | NULL
SELECT count(*) FROM l NATURAL JOIN dept
> count:bigint
> 20
SELECT j.*, a FROM l JOIN r USING (k) AS j
> k:bigint | a:text
> 2 | y
> 2 | y
> 3 | NULL
> 3 | NULL
SELECT j.x, j.b FROM (l JOIN r USING (k)) j (x)
> x:bigint | b:integer
> 2 | 20
> 2 | 20
> 3 | 30
> 3 | NULL
SELECT l.k FROM (l JOIN r USING (k)) j
> error 42P01 at 8 -- invalid reference to FROM-clause entry for table "l"
SELECT * FROM l JOIN r USING (a)
> error 42703 at 0 -- column "a" specified in USING clause does not exist in right table
SELECT * FROM l JOIN r USING (k, k)
> error 42701 at 0 -- column name "k" appears more than once in USING clause
SELECT * FROM (l CROSS JOIN r) JOIN none USING (k)
> error 42702 at 0 -- common column name "k" appears more than once in left table
SELECT * FROM l JOIN (SELECT 'x'::text AS k) s USING (k)
> error 42883 at 0 -- operator does not exist: integer = text
SELECT * FROM l JOIN r ON 1
> error 42804 at 27 -- argument of JOIN/ON must be type boolean, not type integer
SELECT * FROM l JOIN l ON true
> error 42712 at 0 -- table name "l" specified more than once
SELECT * FROM dept, l JOIN r ON id = b
> error 42703 at 33 -- column "id" does not exist
SELECT * FROM l JOIN r ON count(*) > 0
> error 42803 at 27 -- aggregate functions are not allowed in JOIN conditions

-- LATERAL.
SELECT d.name, e.* FROM dept d, LATERAL (SELECT name FROM emp WHERE dept = d.id ORDER BY pay DESC, id LIMIT 1) e
> name:text | name:text
> build | ann
> legal | NULL
> sales | di
SELECT d.name, e.* FROM dept d LEFT JOIN LATERAL (SELECT name, 1 FROM emp WHERE dept = d.id AND pay > 100) e ON true
> name:text | name:text | ?column?:integer
> build | ann | 1
> build | bob | 1
> empty | NULL | NULL
> legal | NULL | NULL
> sales | cy | 1
SELECT d.id, e.* FROM dept d, LATERAL (SELECT count(*), sum(pay) FROM emp WHERE dept = d.id) e
> id:integer | count:bigint | sum:numeric
> 1 | 2 | 500.50
> 2 | 2 | 200.50
> 3 | 1 | 75.25
> 4 | 0 | NULL
SELECT * FROM l, LATERAL (SELECT k, k + 1 AS n) s, LATERAL (VALUES (n), (n * 2)) v
> k:integer | a:text | k:integer | n:integer | column1:integer
> 1 | x | 1 | 2 | 2
> 1 | x | 1 | 2 | 4
> 2 | y | 2 | 3 | 3
> 2 | y | 2 | 3 | 3
> 2 | y | 2 | 3 | 6
> 2 | y | 2 | 3 | 6
> 3 | NULL | 3 | 4 | 4
> 3 | NULL | 3 | 4 | 8
> NULL | z | NULL | NULL | NULL
> NULL | z | NULL | NULL | NULL
SELECT * FROM l, r JOIN LATERAL (SELECT l.k + r.k AS n) s ON n = 7
> k:integer | a:text | k:bigint | b:integer | n:bigint
> 3 | NULL | 4 | 40 | 7
SELECT * FROM l, LATERAL (SELECT b FROM r WHERE r.k = l.k UNION SELECT l.k) s
> k:integer | a:text | b:integer
> 1 | x | 1
> 2 | y | 2
> 2 | y | 2
> 2 | y | 20
> 2 | y | 20
> 3 | NULL | 3
> 3 | NULL | 30
> 3 | NULL | NULL
> NULL | z | NULL
SELECT * FROM l, LATERAL (SELECT b, rank() OVER (ORDER BY b) FROM r WHERE r.k <= l.k) s
> k:integer | a:text | b:integer | rank:bigint
> 2 | y | 20 | 1
> 2 | y | 20 | 1
> 3 | NULL | 20 | 1
> 3 | NULL | 30 | 2
> 3 | NULL | NULL | 3
SELECT * FROM l, LATERAL (SELECT DISTINCT r.k FROM r WHERE r.k > l.k) s
> k:integer | a:text | k:bigint
> 1 | x | 2
> 1 | x | 3
> 1 | x | 4
> 2 | y | 3
> 2 | y | 3
> 2 | y | 4
> 2 | y | 4
> 3 | NULL | 4
SELECT d.id, e.id FROM dept d, LATERAL (SELECT id FROM emp ORDER BY id LIMIT d.id - 1 OFFSET d.id) e
> id:integer | id:bigint
> 2 | 3
> 3 | 4
> 3 | 5
> 4 | 5
> 4 | 6
SELECT * FROM l, LATERAL (SELECT * FROM (SELECT l.k AS x) a FULL JOIN (SELECT 2 AS y) b ON x = y) s
> k:integer | a:text | x:integer | y:integer
> 1 | x | 1 | NULL
> 1 | x | NULL | 2
> 2 | y | 2 | 2
> 2 | y | 2 | 2
> 3 | NULL | 3 | NULL
> 3 | NULL | NULL | 2
> NULL | z | NULL | 2
> NULL | z | NULL | NULL
SELECT * FROM l RIGHT JOIN LATERAL (SELECT l.k) s ON true
> error 42P10 at 44 -- invalid reference to FROM-clause entry for table "l"
SELECT * FROM l, LATERAL (SELECT max(l.k)) s
> error 42803 at 34 -- aggregate functions are not allowed in FROM clause of their own query level

-- Functions in FROM.
SELECT * FROM generate_series(1, 3)
> generate_series:integer
> 1
> 2
> 3
SELECT g, g.g FROM generate_series(1, 5, 2) g
> g:integer | g:integer
> 1 | 1
> 3 | 3
> 5 | 5
SELECT * FROM generate_series(date '2020-01-30', date '2020-02-01', interval '1 day') WITH ORDINALITY t (day, n)
> day:timestamp with time zone | n:bigint
> 2020-01-30 00:00:00+00 | 1
> 2020-01-31 00:00:00+00 | 2
> 2020-02-01 00:00:00+00 | 3
SELECT id, tag, n FROM emp, unnest(tags) WITH ORDINALITY u (tag, n)
> id:bigint | tag:text | n:bigint
> 1 | go | 1
> 1 | sql | 2
> 2 | go | 1
> 5 | NULL | 1
> 5 | sql | 2
> 6 | law | 1
SELECT id, tag FROM emp LEFT JOIN unnest(tags) tag ON tag <> 'go'
> id:bigint | tag:text
> 1 | sql
> 2 | NULL
> 3 | NULL
> 4 | NULL
> 5 | sql
> 6 | law
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a']) WITH ORDINALITY
> unnest:integer | unnest:text | ordinality:bigint
> 1 | a | 1
> 2 | NULL | 2
> 3 | NULL | 3
SELECT * FROM ROWS FROM (generate_series(1, 2), upper('a'), json_each('{"a":1,"b":2,"c":3}')) t
> generate_series:integer | upper:text | key:text | value:json
> 1 | A | a | 1
> 2 | NULL | b | 2
> NULL | NULL | c | 3
SELECT * FROM upper('a'), lower('B') x, abs(-1) y (z), coalesce(NULL, 2)
> upper:text | x:text | z:integer | coalesce:integer
> A | b | 1 | 2
SELECT k, x FROM l, abs(-k) x
> k:integer | x:integer
> 1 | 1
> 2 | 2
> 2 | 2
> 3 | 3
> NULL | NULL
SELECT e, e.value FROM jsonb_array_elements('[1, "a"]') e
> e:jsonb | value:jsonb
> "a" | "a"
> 1 | 1
SELECT * FROM generate_series(1, 2) a, generate_series(a, 2) b
> a:integer | b:integer
> 1 | 1
> 1 | 2
> 2 | 2
SELECT * FROM generate_series(1, (SELECT max(k) FROM l))
> generate_series:integer
> 1
> 2
> 3
SELECT * FROM abs(generate_series(1, 2))
> error 0A000 at 19 -- set-returning functions must appear at top level of FROM
SELECT * FROM generate_series(1, generate_series(1, 2))
> error 0A000 at 34 -- set-returning functions must appear at top level of FROM
SELECT * FROM count(*)
> error 42803 at 15 -- aggregate functions are not allowed in functions in FROM
SELECT * FROM json_to_recordset('[{"a": 1, "b": "x", "c": {"d": 1}, "e": [1, 2]}, {"a": null, "c": "s"}]') t (a int, b text, c json, e int[])
> a:integer | b:text | c:json | e:integer[]
> 1 | x | {"d": 1} | {1,2}
> NULL | NULL | "s" | NULL
SELECT t.* FROM kinds, jsonb_to_record(jb) AS t (a int[], b jsonb, z numeric(4,1)) WHERE s = 1
> a:integer[] | b:jsonb | z:numeric(4,1)
> {1,2} | {"c": null} | NULL
SELECT * FROM json_to_record('{}')
> error 42601 at 15 -- a column definition list is required for functions returning "record"
SELECT * FROM generate_series(1, 2) t (a int)
> error 42601 at 40 -- a column definition list is only allowed for functions returning "record"

-- Sets in the select list.
SELECT generate_series(1, 3), generate_series(1, 2) * 10
> generate_series:integer | ?column?:integer
> 1 | 10
> 2 | 20
> 3 | NULL
SELECT generate_series(1, generate_series(1, 3)), unnest(ARRAY['a', 'b'])
> generate_series:integer | unnest:text
> 1 | NULL
> 1 | a
> 1 | b
> 2 | NULL
> 2 | b
> 3 | NULL
SELECT id, unnest(tags) FROM emp ORDER BY 1, 2 LIMIT 4
> id:bigint | unnest:text
> 1 | go
> 1 | sql
> 2 | go
> 5 | sql
SELECT unnest(tags) AS tag, count(*) FROM emp GROUP BY 1
> tag:text | count:bigint
> NULL | 1
> go | 2
> law | 1
> sql | 2
SELECT unnest(tags), count(*) FROM emp GROUP BY unnest(tags)
> unnest:text | count:bigint
> NULL | 1
> go | 2
> law | 1
> sql | 2
SELECT generate_series(1, count(*)), row_number() OVER () FROM dept
> generate_series:bigint | row_number:bigint
> 1 | 1
> 2 | 1
> 3 | 1
> 4 | 1
SELECT DISTINCT unnest(tags) FROM emp
> unnest:text
> NULL
> go
> law
> sql
SELECT (json_each('{"a": 1, "b": 2}')).*
> key:text | value:json
> a | 1
> b | 2
SELECT (e).key, (s.e).value FROM (SELECT jsonb_each(jb) AS e FROM kinds WHERE s = 1) s
> key:text | value:jsonb
> a | [1, 2]
> b | {"c": null}
SELECT 1 WHERE generate_series(1, 2) = 1
> error 0A000 at 16 -- set-returning functions are not allowed in WHERE
SELECT CASE WHEN true THEN generate_series(1, 2) END
> error 0A000 at 28 -- set-returning functions are not allowed in CASE
SELECT sum(generate_series(1, 2))
> error 0A000 at 12 -- aggregate function calls cannot contain set-returning function calls
SELECT 1 LIMIT generate_series(1, 2)
> error 0A000 at 16 -- set-returning functions are not allowed in LIMIT

-- Sets are expanded after ORDER BY and DISTINCT ON, unless those depend on them.
SELECT id, unnest(tags), generate_series(3, 1, -1) FROM emp WHERE id < 3 ORDER BY -id LIMIT 5
> id:bigint | unnest:text | generate_series:integer
> 2 | go | 3
> 2 | NULL | 2
> 2 | NULL | 1
> 1 | go | 3
> 1 | sql | 2
SELECT DISTINCT ON (dept) dept, unnest(tags) FROM emp ORDER BY dept, id
> dept:integer | unnest:text
> 1 | go
> 1 | sql
> 3 | law
> NULL | NULL
> NULL | sql
SELECT DISTINCT ON (dept) dept, unnest(tags) AS tag FROM emp ORDER BY dept, tag DESC
> dept:integer | tag:text
> 1 | sql
> 3 | law
> NULL | NULL
SELECT k, generate_series(1, 2) FROM l ORDER BY k FETCH FIRST 3 ROWS WITH TIES
> k:integer | generate_series:integer
> 1 | 1
> 1 | 2
> 2 | 1
> 2 | 2
> 2 | 1
> 2 | 2
SELECT k, generate_series(1, 2) FROM l WHERE k <> 2 ORDER BY k DESC OFFSET 1
> k:integer | generate_series:integer
> 3 | 2
> 1 | 1
> 1 | 2
SELECT ARRAY(SELECT unnest(tags) FROM emp ORDER BY id DESC), ARRAY(SELECT generate_series(3, 1, -1))
> array:text[] | array:integer[]
> {law,NULL,sql,go,go,sql} | {3,2,1}

-- Elements keep their order when they are gathered again.
SELECT id, ARRAY(SELECT upper(t) FROM unnest(tags) t), (SELECT string_agg(g::text, '') FROM generate_series(id, 1, -1) g) FROM emp
> id:bigint | array:text[] | string_agg:text
> 1 | {GO,SQL} | 1
> 2 | {GO} | 21
> 3 | {} | 321
> 4 | {} | 4321
> 5 | {NULL,SQL} | 54321
> 6 | {LAW} | 654321
SELECT id, array_agg(t) FROM emp, unnest(tags) t GROUP BY id
> id:bigint | array_agg:text[]
> 1 | {go,sql}
> 2 | {go}
> 5 | {NULL,sql}
> 6 | {law}
SELECT * FROM json_to_record(NULL) t (a int), ROWS FROM (jsonb_to_recordset('[{"b": "2020-01-01"}, {}]') AS (b date)) WITH ORDINALITY
> a:integer | b:date | ordinality:bigint
> NULL | 2020-01-01 | 1
> NULL | NULL | 2
SELECT * FROM json_to_recordset('{}') t (a int)
> error 22023 at 0 -- cannot call json_to_recordset on an object
SELECT * FROM json_to_record('{"a": "x"}') t (a int)
> error 22P02 at 0 -- invalid input syntax for type integer: "x"
