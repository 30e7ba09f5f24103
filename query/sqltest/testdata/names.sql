-- The names of outputs.
SELECT 1, 'a', NULL, true, 1.5, 3000000000, -2147483648, 99999999999999999999, 1e3, 0x1F, 1_000
SELECT id, id + 1, id::text, 1::text, '1'::int, (id), upper(name), CASE WHEN true THEN 1 END, CASE WHEN false THEN 1 ELSE id END FROM dept WHERE id = 1
SELECT coalesce(1), nullif(1, 2), greatest(1), least(1), ARRAY[1], (ARRAY[1])[1], EXISTS (SELECT), (SELECT 1 AS x), (SELECT 1), ARRAY(SELECT 1), 1 IN (SELECT 1)
SELECT (SELECT name FROM dept WHERE id = 1)::varchar, name COLLATE "C", tags[1], date '2020-01-01', interval '1 day', CAST(1 AS double precision) FROM emp WHERE id = 1
SELECT trim(' a '), substring('abc' FROM 2), position('b' IN 'abc'), extract(year FROM date '2020-01-01'), overlay('abc' PLACING 'x' FROM 2), timestamp '2020-01-01' AT TIME ZONE 'UTC'
SELECT current_date, current_timestamp, current_timestamp(2), localtime, localtimestamp(0), current_user, user, session_user, current_role, current_schema, current_catalog WHERE false
SELECT FROM dept

-- Qualified names, aliases and stars.
SELECT public.dept.name, dept.id, city FROM public.dept WHERE id = 2
SELECT d.*, * FROM dept d (x, y) WHERE x = 1
SELECT (d).name, (d.*).id, (d).* FROM dept d WHERE id = 1
SELECT * FROM (SELECT 1, 2 AS b)
SELECT * FROM (SELECT 1 AS a, 2 AS a) s
SELECT a FROM (SELECT 1 AS a, 2 AS a) s
SELECT * FROM ONLY dept WHERE id = 3
TABLE none
SELECT *
SELECT nothing FROM dept
SELECT dept.nothing FROM dept
SELECT d.id FROM dept
SELECT dept.id FROM dept d
SELECT id FROM dept, emp
SELECT * FROM dept, dept
SELECT * FROM missing
SELECT * FROM nowhere.dept
SELECT * FROM other.public.dept
SELECT * FROM dept d (a, b, c, d)
SELECT a.b.c.d.e FROM dept
SELECT id AS x FROM dept WHERE x = 1
SELECT (id).x FROM dept
SELECT * FROM dept, (SELECT dept.id) s
SELECT 'é', nothing

-- Schemas and the search path.
CREATE SCHEMA other
CREATE TABLE other.dept (id int)
INSERT INTO other.dept VALUES (9)
SELECT public.dept.id, other.dept.id FROM public.dept, other.dept WHERE name = 'build'
SELECT dept.id FROM public.dept, other.dept
SET search_path = other, public
SELECT * FROM dept
SELECT count(*) FROM emp
RESET search_path

-- A view keeps its meaning.
CREATE VIEW staff (who, place) AS SELECT e.name, d.city, pay FROM emp e JOIN dept d ON d.id = e.dept
CREATE VIEW everything AS SELECT * FROM r
CREATE VIEW some_of AS SELECT a FROM l
CREATE VIEW stacked AS SELECT place, count(*) FROM staff GROUP BY 1
SELECT * FROM staff
SELECT * FROM stacked a JOIN stacked b USING (place)
ALTER TABLE r ADD COLUMN extra int
ALTER TABLE r RENAME COLUMN b TO c
ALTER TABLE r RENAME TO renamed
SELECT * FROM everything WHERE k = 3
ALTER TABLE l DROP COLUMN k
SELECT * FROM some_of
ALTER TABLE l DROP COLUMN a
DROP TABLE emp
SET search_path = other
SELECT count(*) FROM public.staff
RESET search_path

-- Where outputs come from.
DESCRIBE SELECT name, id + 1, d.city, (SELECT id FROM emp) FROM dept d
DESCRIBE SELECT * FROM (SELECT city, id FROM dept) s JOIN staff ON true
DESCRIBE WITH w AS (SELECT name FROM dept) SELECT * FROM w, w x
DESCRIBE SELECT id FROM dept UNION SELECT id FROM dept
DESCRIBE SELECT name, count(*) FROM dept GROUP BY name ORDER BY 2
DESCRIBE UPDATE dept SET name = 'x' RETURNING city, 1
