SELECT id, g, v FROM a
SELECT v + 1, upper(s) FROM a WHERE g <> 2
SELECT g, count(*), count(v), sum(v), avg(v), min(v), max(v) FROM a GROUP BY g
SELECT count(*), sum(n), avg(n), min(s), max(n) FROM a
SELECT g % 2, s, max(v + g), sum(v) FILTER (WHERE v > 2), min(v) FILTER (WHERE g > 1) FROM a WHERE v <> 3 GROUP BY 1, 2
SELECT g, count(DISTINCT v), sum(DISTINCT v), count(DISTINCT s) FILTER (WHERE v > 1), count(*) FROM a GROUP BY g
SELECT count(DISTINCT v), avg(DISTINCT n) FROM a
SELECT g, var_samp(v), stddev_pop(n), bool_and(v > 1), bool_or(v > 4) FROM a GROUP BY g
SELECT g, array_agg(v ORDER BY id), string_agg(s, ',' ORDER BY s), percentile_cont(0.5) WITHIN GROUP (ORDER BY v) FROM a GROUP BY g
SELECT array_agg(id ORDER BY id), count(*) FROM a WHERE v > 3
SELECT g, sum(v) FROM a GROUP BY g HAVING count(*) > 2
SELECT 100 / count(*) FROM a GROUP BY s
SELECT DISTINCT g, s FROM a
SELECT DISTINCT ON (g) g, id FROM a ORDER BY g, v DESC, id
SELECT g, s, grouping(g, s), count(*), max(v) FROM a GROUP BY CUBE (g, s)
SELECT max(total), count(*) FROM (SELECT g, sum(v) AS total FROM a GROUP BY g) x
SELECT a.id, b.v FROM a JOIN b USING (g)
SELECT a.id, c.name FROM a JOIN c ON a.g = c.id
SELECT c.name, sum(a.v * b.v), min(b.s) FROM a, b, c WHERE a.v = b.g AND b.v = c.id AND a.g < 4 GROUP BY c.name
SELECT x.id, y.id FROM a x JOIN a y ON x.g = y.v AND x.id < y.id
SELECT a.id, b.s FROM a JOIN b ON a.g + 1 = b.g % 3 AND lower(a.s) = b.s
SELECT a.id, b.g FROM a JOIN b ON a.v > b.v + 3
SELECT a.id, c.id FROM a CROSS JOIN c WHERE a.v = 1
SELECT a.id, b.v FROM a LEFT JOIN b ON a.g = b.g AND b.v > 2 AND a.v > 1
SELECT a.id, c.name FROM a LEFT JOIN c ON a.g = c.id
SELECT a.id, b.v FROM a LEFT JOIN b ON a.g = b.g AND a.v < b.v
SELECT a.id, b.v, c.name FROM a LEFT JOIN b ON a.g = b.g LEFT JOIN c ON b.v = c.id
SELECT a.id, b.v FROM a FULL JOIN b ON a.v = b.g
SELECT c.id, count(a.id) FROM a RIGHT JOIN c ON a.g = c.id GROUP BY c.id
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE b.g = a.g)
SELECT id FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.g = a.g AND b.v <> a.v)
SELECT id FROM a WHERE EXISTS (SELECT FROM b WHERE v = 5) AND v IN (SELECT id FROM c)
SELECT id FROM a WHERE v NOT IN (SELECT v FROM b WHERE g = 1)
SELECT id, v IN (SELECT v FROM b WHERE b.g = a.g), v > ALL (SELECT g FROM b WHERE b.s = a.s) FROM a
SELECT id, (SELECT count(*) FROM b WHERE b.g = a.g), (SELECT name FROM c WHERE c.id = a.v) FROM a
SELECT id FROM a WHERE v > (SELECT avg(v) FROM b)
SELECT g, count(*) FROM a WHERE s <> 's1' AND v <= (SELECT max(v) - 1 FROM a) AND NOT EXISTS (SELECT FROM c WHERE c.id = a.g) GROUP BY g
SELECT g, sum(v) FROM a GROUP BY g HAVING sum(v) > (SELECT sum(v) * 0.2 FROM a)
SELECT a.id, c.name FROM a JOIN c ON c.id = a.g, (SELECT min(v) AS lo, max(g) AS hi FROM b) r WHERE a.v BETWEEN lo AND hi OR lo IS NULL
SELECT id FROM a WHERE v < (SELECT count(*) FROM b) AND g >= (SELECT min(id) FROM c)
SELECT id, (SELECT max(b.v) FROM b WHERE b.g < a.g) FROM a
SELECT g, v FROM a UNION ALL SELECT g, v FROM b UNION ALL VALUES (9, 9)
SELECT g FROM a UNION SELECT v FROM b
SELECT g, v FROM a EXCEPT ALL SELECT g, v FROM b
SELECT v FROM a INTERSECT SELECT g FROM b
SELECT u.g, c.name FROM (SELECT g FROM a UNION ALL SELECT v FROM b) u JOIN c ON u.g = c.id
SELECT id, sum(v) OVER (PARTITION BY g ORDER BY id), lag(v) OVER (PARTITION BY g ORDER BY id) FROM a
SELECT id, rank() OVER (ORDER BY v), count(*) OVER (PARTITION BY v % 2) FROM a
SELECT * FROM (SELECT g, id, row_number() OVER (PARTITION BY g ORDER BY v DESC, id) AS r FROM a) x WHERE r <= 2
SELECT * FROM (SELECT g, v, rank() OVER (PARTITION BY g, s ORDER BY v) AS r FROM b WHERE v <> 2) x WHERE r = 2
SELECT * FROM (SELECT v, dense_rank() OVER (ORDER BY v DESC NULLS LAST) AS r FROM b) x WHERE r < 3
SELECT id, v FROM a ORDER BY v, id LIMIT 3
SELECT id FROM a ORDER BY s DESC, id LIMIT 4 OFFSET 2
SELECT v FROM b ORDER BY v FETCH FIRST 2 ROWS WITH TIES
SELECT g, sum(v) FROM a GROUP BY g ORDER BY 2 DESC, 1 LIMIT 2
SELECT c.id, x.id FROM c, LATERAL (SELECT id FROM a WHERE a.g = c.id ORDER BY v, id LIMIT 2) x
SELECT id, e, i FROM a, unnest(ARRAY[g, v]) WITH ORDINALITY AS u (e, i)
SELECT e, count(*) FROM b, generate_series(1, v) e GROUP BY e
WITH t AS (SELECT g, sum(v) AS total FROM a GROUP BY g) SELECT g FROM t WHERE total = (SELECT max(total) FROM t)
WITH t AS (SELECT g, v + 1 AS w FROM b WHERE v > 1) SELECT x.g, y.w FROM t x JOIN t y ON x.w = y.g
