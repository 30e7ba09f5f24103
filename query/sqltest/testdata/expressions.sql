SELECT 7 / 2, 7 % -2, 7 / 2.0, 2 ^ 3, -s, s + s, s + 1, s * 3000000000, f + 1, f + f, d * 2, @ s, 1 OPERATOR(pg_catalog.+) 2 FROM kinds WHERE s = 1
SELECT 2147483647 + 1
SELECT 1 / 0
SELECT 1 + 'a'
SELECT 1 + name FROM dept
SELECT '1' + '1'
SELECT nothing(1)
SELECT pg_catalog.upper('a'), make_interval(days => 1, hours => 2), make_date(2020, day => 3, month => 2)
SELECT make_interval(days => 1, 2)
SELECT make_interval(days => 1, days => 2)
SELECT pg_typeof(1), pg_typeof(pay), pg_typeof(tags), pg_typeof('a'), pg_typeof(now())::text FROM emp WHERE id = 1

-- Logic.
SELECT b, NOT b, b AND NULL, b OR NULL, b IS TRUE, b IS NOT TRUE, b IS FALSE, b IS NOT FALSE, b IS UNKNOWN, b IS NOT UNKNOWN, 't' AND b FROM kinds
SELECT k, k IS NULL, k NOTNULL, k IS DISTINCT FROM 2, k IS NOT DISTINCT FROM NULL, k IS DISTINCT FROM 2.0, NULL IS NULL, 'a' IS NULL FROM l
SELECT k, k BETWEEN 2 AND 3, k NOT BETWEEN 2 AND NULL, k BETWEEN SYMMETRIC 3 AND 2, k NOT BETWEEN SYMMETRIC 3 AND 1.5 FROM l
SELECT k, k IN (1, 3), k IN (1, NULL), k NOT IN (1, 2), k NOT IN (1, NULL), k IN (1.0, 2.5), k IN ('2'), 2 IN (k, 7, 8), a IN ('x', 'z') FROM l
SELECT s, c IN ('a ', 'b'), v IN ('b', 'a'), f IN (1.5, 2), ts IN ('2024-02-29 12:00', date '2020-01-01'), c = v, v = 'b' FROM kinds
SELECT 1 IN (1, true)
SELECT 1 IN (1, 'a')
SELECT 1 WHERE 1
SELECT NOT 1
SELECT 1 IS TRUE
SELECT k FROM l WHERE k <> 2 AND 10 / (k - 2) > 0

-- CASE and its kin.
SELECT k, CASE WHEN k = 1 THEN 1 WHEN k = 2 THEN 2.5 END, CASE k WHEN 1 THEN 'one' WHEN NULL THEN 'null' ELSE a END, CASE WHEN k <> 2 THEN 10 / (k - 2) ELSE 0 END FROM l
SELECT coalesce(pay, 0), coalesce(pay, pay), coalesce(NULL, name, 'none'), nullif(pay, 200.5), nullif(dept, 1::bigint), nullif(dept, 1.0), greatest(dept, pay, NULL), least(name, 'c') FROM emp
SELECT nullif(city, 'Oslo'), coalesce(city, city), greatest(city, city), CASE WHEN true THEN city END FROM dept
SELECT count(*) FROM generate_series(1, 500) WHERE CASE floor(random() * 2) WHEN 0 THEN true WHEN 1 THEN true END
SELECT count(*) FILTER (WHERE x = 0), count(*) FILTER (WHERE y IS NULL) FROM (SELECT nullif(floor(random() * 2), 0) AS x, CASE (random() < 0.5) WHEN true THEN 1 WHEN false THEN 2 END AS y FROM generate_series(1, 500)) s
SELECT CASE WHEN true THEN 1 ELSE name END FROM dept
SELECT CASE WHEN 1 THEN 1 END
SELECT CASE 1 WHEN 'a'::text THEN 1 END
SELECT coalesce(1, 2, true)
SELECT greatest(j, j) FROM kinds

-- Patterns.
SELECT name, name LIKE '_n%', name NOT LIKE '%b', name ILIKE 'A%', name SIMILAR TO '(a|b)%', name NOT SIMILAR TO '_y', name ~ '^.i', name !~* 'E' FROM emp
SELECT 'a%' LIKE 'a!%' ESCAPE '!', 'a_' LIKE 'a\_', 'a|' SIMILAR TO 'a#|' ESCAPE '#', c LIKE 'a', c LIKE 'a  ', v LIKE 'a' FROM kinds WHERE s = 1
SELECT 1 LIKE '1'
SELECT 1 COLLATE "C"
SELECT name FROM dept ORDER BY name COLLATE pg_catalog."default"

-- Casts and literals.
SELECT '1.55'::numeric(3,1), 1.5::int, 2.5::float8::int, 'abcdef'::varchar(3), 'ab'::char(4), 'ab'::char, 'ab '::bpchar::text, 12::text, true::int, 't'::bool, '{1,2}'::int[], NULL::varchar(2), 1::float(10)
SELECT int4('12'), text(12), float8(1), date(timestamp '2020-01-01 10:00'), 'abc'::"char", 'abc'::name, 12::oid, '{a}'::_text
SELECT timestamp(1) '2020-01-01 10:00:00.26', time '10:00', timestamptz '2020-01-01 10:00 America/New_York', interval(0) '1.6 seconds'
SELECT date '1998-12-01' - interval '90' day, (interval '1-2' year to month)::text, (interval '1 2:03:04.56' day to second(1))::text
SELECT 'today'::date = current_date, 'now'::timestamptz = now(), E'a\tb', $$it's$$, U&'\00e9', N'x'::text
SELECT 'x'::int
SELECT '99999'::smallint
SELECT 100::numeric(2)
SELECT date '2020-02-30'
SELECT true::date
SELECT CAST(true AS date)
SELECT 1::nothing
SELECT 1::text(3)
SELECT 1::numeric(0)
SELECT 'a'::varchar(0)
SET TimeZone = 'Asia/Tokyo'
SELECT timestamptz '2020-01-01 10:00', tz, tz::date FROM kinds WHERE tz > '2024-02-29 19:30'
RESET TimeZone

-- Arrays and JSON.
SELECT ARRAY[1, 2.5, NULL], ARRAY['a', NULL], ARRAY[]::int[], ARRAY['1', 2]::text[], ARRAY[id, dept], ARRAY[pay], ARRAY[1.26]::numeric(2,1)[] FROM emp WHERE id = 1
SELECT ints[1], ints[0], ints[s], ints[2:], ints[:1], ints[3:2], ints[NULL], ints[1.6], ints || 4 FROM kinds
SELECT 2 = ANY (ints), 2 <> ALL (ints), 0 < ALL (ints), 1.0 = ANY (ints), s = ANY ('{1,5}'), 1 = ANY ('{}'), v LIKE ANY (ARRAY['a%']), v = ANY (ARRAY['a']), 1 = ANY (NULL) FROM kinds
SELECT jb['a'], jb['a'][1], jb[0], jb['b']['c'], jb -> 'a', j ->> 1, jb @> '{"a": [1]}' FROM kinds
SELECT ARRAY[]
SELECT ARRAY[1, true]
SELECT 1 = ANY (1)
SELECT 1 + ANY (ARRAY[1])
SELECT id[1] FROM dept
SELECT tags[true] FROM emp

-- Rows.
SELECT k, b, (k, b) = (3, 30), (k, b) <> (3, 30), (k, b) < (3, 31), (k, b) <= (3, 30), (k, b, 1) > (3, 30, 0), (k, b) >= (3, NULL), ROW(k) = ROW(2) FROM r
SELECT k, b, (k, b) IN ((2, 20), (3, 31)), (k, b) NOT IN ((2, 20)), (k, b) IS NULL, (k, b) IS NOT NULL, (k, b) IS DISTINCT FROM (3, NULL), (k, b) BETWEEN (2, 21) AND (4, 0) FROM r
SELECT l.k, r IS NULL, r IS NOT NULL, ROW(r.*) = (2, 20), r IS DISTINCT FROM NULL FROM l LEFT JOIN r USING (k)
SELECT (ROW(1, 'a'::text)).f2
SELECT (1, 2) = (1, 2, 3)
SELECT (1, 2) = (1, true)
SELECT to_json(d), to_jsonb(d.*), row_to_json(d), row_to_json(ROW(1, 'a"', ROW(NULL, id))), json_build_object('d', d) FROM dept d WHERE id > 2
SELECT to_json(e) FROM emp e WHERE id > 4
SELECT to_jsonb(kinds) FROM kinds WHERE s = 1
SELECT l.k, to_json(r), to_json(l) FROM l FULL JOIN r USING (k) LEFT JOIN none USING (k)
SELECT d.id, jsonb_agg(e ORDER BY e.id) FROM dept d LEFT JOIN (SELECT id, dept AS "<a ""b"">" FROM emp) e ON e.id = d.id * 2 GROUP BY 1
SELECT json_agg(s)::jsonb FROM (SELECT id, d FROM dept d ORDER BY id DESC LIMIT 2) s
