SELECT * FROM l JOIN r ON l.k = r.k
SELECT * FROM l LEFT JOIN r ON l.k = r.k AND b > 20
SELECT * FROM l RIGHT JOIN r ON l.k = r.k WHERE a IS NULL
SELECT * FROM l FULL JOIN r ON l.k = r.k
SELECT count(*) FROM l CROSS JOIN r, dept
SELECT * FROM l JOIN r ON l.k > r.k
SELECT * FROM l LEFT JOIN r ON l.k + 1 < r.k OR b = 50 WHERE a = 'x'
SELECT * FROM l JOIN r ON l.k IS NOT DISTINCT FROM r.k
SELECT * FROM l LEFT JOIN none ON true
SELECT * FROM none FULL JOIN r ON false
SELECT * FROM l LEFT JOIN (SELECT k, 1 AS one, coalesce(b, 0) AS b FROM r) s ON s.k = l.k
SELECT * FROM l LEFT JOIN r ON r.k IN (SELECT id FROM dept WHERE id = l.k)
SELECT * FROM l LEFT JOIN r ON l.k = r.k AND EXISTS (SELECT FROM dept WHERE id = r.k AND city IS NULL)
SELECT e.name, b.name, d.name FROM emp e LEFT JOIN (emp b JOIN dept d ON d.id = b.dept) ON b.id = e.boss

-- USING and NATURAL.
SELECT * FROM l JOIN r USING (k)
SELECT k, l.k, r.k FROM l LEFT JOIN r USING (k)
SELECT * FROM l RIGHT JOIN r USING (k)
SELECT * FROM l FULL JOIN r USING (k) FULL JOIN (VALUES (4, 'v'), (9, 'w')) v (k, c) USING (k)
SELECT k, count(*) FROM l FULL JOIN r USING (k) GROUP BY k
SELECT * FROM l NATURAL JOIN r
SELECT count(*) FROM l NATURAL JOIN dept
SELECT j.*, a FROM l JOIN r USING (k) AS j
SELECT j.x, j.b FROM (l JOIN r USING (k)) j (x)
SELECT l.k FROM (l JOIN r USING (k)) j
SELECT * FROM l JOIN r USING (a)
SELECT * FROM l JOIN r USING (k, k)
SELECT * FROM (l CROSS JOIN r) JOIN none USING (k)
SELECT * FROM l JOIN (SELECT 'x'::text AS k) s USING (k)
SELECT * FROM l JOIN r ON 1
SELECT * FROM l JOIN l ON true
SELECT * FROM dept, l JOIN r ON id = b
SELECT * FROM l JOIN r ON count(*) > 0

-- LATERAL.
SELECT d.name, e.* FROM dept d, LATERAL (SELECT name FROM emp WHERE dept = d.id ORDER BY pay DESC, id LIMIT 1) e
SELECT d.name, e.* FROM dept d LEFT JOIN LATERAL (SELECT name, 1 FROM emp WHERE dept = d.id AND pay > 100) e ON true
SELECT d.id, e.* FROM dept d, LATERAL (SELECT count(*), sum(pay) FROM emp WHERE dept = d.id) e
SELECT * FROM l, LATERAL (SELECT k, k + 1 AS n) s, LATERAL (VALUES (n), (n * 2)) v
SELECT * FROM l, r JOIN LATERAL (SELECT l.k + r.k AS n) s ON n = 7
SELECT * FROM l, LATERAL (SELECT b FROM r WHERE r.k = l.k UNION SELECT l.k) s
SELECT * FROM l, LATERAL (SELECT b, rank() OVER (ORDER BY b) FROM r WHERE r.k <= l.k) s
SELECT * FROM l, LATERAL (SELECT DISTINCT r.k FROM r WHERE r.k > l.k) s
SELECT d.id, e.id FROM dept d, LATERAL (SELECT id FROM emp ORDER BY id LIMIT d.id - 1 OFFSET d.id) e
SELECT * FROM l, LATERAL (SELECT * FROM (SELECT l.k AS x) a FULL JOIN (SELECT 2 AS y) b ON x = y) s
SELECT * FROM l RIGHT JOIN LATERAL (SELECT l.k) s ON true
SELECT * FROM l, LATERAL (SELECT max(l.k)) s

-- Functions in FROM.
SELECT * FROM generate_series(1, 3)
SELECT g, g.g FROM generate_series(1, 5, 2) g
SELECT * FROM generate_series(date '2020-01-30', date '2020-02-01', interval '1 day') WITH ORDINALITY t (day, n)
SELECT id, tag, n FROM emp, unnest(tags) WITH ORDINALITY u (tag, n)
SELECT id, tag FROM emp LEFT JOIN unnest(tags) tag ON tag <> 'go'
SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a']) WITH ORDINALITY
SELECT * FROM ROWS FROM (generate_series(1, 2), upper('a'), json_each('{"a":1,"b":2,"c":3}')) t
SELECT * FROM upper('a'), lower('B') x, abs(-1) y (z), coalesce(NULL, 2)
SELECT k, x FROM l, abs(-k) x
SELECT e, e.value FROM jsonb_array_elements('[1, "a"]') e
SELECT * FROM generate_series(1, 2) a, generate_series(a, 2) b
SELECT * FROM generate_series(1, (SELECT max(k) FROM l))
SELECT * FROM abs(generate_series(1, 2))
SELECT * FROM generate_series(1, generate_series(1, 2))
SELECT * FROM count(*)
SELECT * FROM json_to_recordset('[{"a": 1, "b": "x", "c": {"d": 1}, "e": [1, 2]}, {"a": null, "c": "s"}]') t (a int, b text, c json, e int[])
SELECT t.* FROM kinds, jsonb_to_record(jb) AS t (a int[], b jsonb, z numeric(4,1)) WHERE s = 1
SELECT * FROM json_to_record('{}')
SELECT * FROM generate_series(1, 2) t (a int)

-- Sets in the select list.
SELECT generate_series(1, 3), generate_series(1, 2) * 10
SELECT generate_series(1, generate_series(1, 3)), unnest(ARRAY['a', 'b'])
SELECT id, unnest(tags) FROM emp ORDER BY 1, 2 LIMIT 4
SELECT unnest(tags) AS tag, count(*) FROM emp GROUP BY 1
SELECT unnest(tags), count(*) FROM emp GROUP BY unnest(tags)
SELECT generate_series(1, count(*)), row_number() OVER () FROM dept
SELECT DISTINCT unnest(tags) FROM emp
SELECT (json_each('{"a": 1, "b": 2}')).*
SELECT (e).key, (s.e).value FROM (SELECT jsonb_each(jb) AS e FROM kinds WHERE s = 1) s
SELECT 1 WHERE generate_series(1, 2) = 1
SELECT CASE WHEN true THEN generate_series(1, 2) END
SELECT sum(generate_series(1, 2))
SELECT 1 LIMIT generate_series(1, 2)
