-- The names of outputs.
SELECT 1, 'a', NULL, true, 1.5, 3000000000, -2147483648, 99999999999999999999, 1e3, 0x1F, 1_000
> ?column?:integer | ?column?:text | ?column?:text | ?column?:boolean | ?column?:numeric | ?column?:bigint | ?column?:integer | ?column?:numeric | ?column?:numeric | ?column?:integer | ?column?:integer
> 1 | a | NULL | t | 1.5 | 3000000000 | -2147483648 | 99999999999999999999 | 1000 | 31 | 1000
SELECT id, id + 1, id::text, 1::text, '1'::int, (id), upper(name), CASE WHEN true THEN 1 END, CASE WHEN false THEN 1 ELSE id END FROM dept WHERE id = 1
> id:integer | ?column?:integer | id:text | text:text | int4:integer | id:integer | upper:text | case:integer | id:integer
> 1 | 2 | 1 | 1 | 1 | 1 | BUILD | 1 | 1
SELECT coalesce(1), nullif(1, 2), greatest(1), least(1), ARRAY[1], (ARRAY[1])[1], EXISTS (SELECT), (SELECT 1 AS x), (SELECT 1), ARRAY(SELECT 1), 1 IN (SELECT 1)
> coalesce:integer | nullif:integer | greatest:integer | least:integer | array:integer[] | array:integer | exists:boolean | x:integer | ?column?:integer | array:integer[] | ?column?:boolean
> 1 | 1 | 1 | 1 | {1} | 1 | t | 1 | 1 | {1} | t
SELECT (SELECT name FROM dept WHERE id = 1)::varchar, name COLLATE "C", tags[1], date '2020-01-01', interval '1 day', CAST(1 AS double precision) FROM emp WHERE id = 1
> name:character varying | name:text | tags:text | date:date | interval:interval | float8:double precision
> build | ann | go | 2020-01-01 | 1 day | 1
SELECT trim(' a '), substring('abc' FROM 2), position('b' IN 'abc'), extract(year FROM date '2020-01-01'), overlay('abc' PLACING 'x' FROM 2), timestamp '2020-01-01' AT TIME ZONE 'UTC'
> btrim:text | substring:text | position:integer | extract:numeric | overlay:text | timezone:timestamp with time zone
> a | bc | 2 | 2020 | axc | 2020-01-01 00:00:00+00
SELECT current_date, current_timestamp, current_timestamp(2), localtime, localtimestamp(0), current_user, user, session_user, current_role, current_schema, current_catalog WHERE false
> current_date:date | current_timestamp:timestamp with time zone | current_timestamp:timestamp(2) with time zone | localtime:time without time zone | localtimestamp:timestamp(0) without time zone | current_user:name | user:name | session_user:name | current_role:name | current_schema:name | current_catalog:name
SELECT FROM dept
> SELECT 4

-- Qualified names, aliases and stars.
SELECT public.dept.name, dept.id, city FROM public.dept WHERE id = 2
> name:text | id:integer | city:character varying(10)
> sales | 2 | Lima
SELECT d.*, * FROM dept d (x, y) WHERE x = 1
> x:integer | y:text | city:character varying(10) | x:integer | y:text | city:character varying(10)
> 1 | build | Oslo | 1 | build | Oslo
SELECT (d).name, (d.*).id, (d).* FROM dept d WHERE id = 1
> name:text | id:integer | id:integer | name:text | city:character varying(10)
> build | 1 | 1 | build | Oslo
SELECT * FROM (SELECT 1, 2 AS b)
> ?column?:integer | b:integer
> 1 | 2
SELECT * FROM (SELECT 1 AS a, 2 AS a) s
> a:integer | a:integer
> 1 | 2
SELECT a FROM (SELECT 1 AS a, 2 AS a) s
> error 42702 at 8 -- column reference "a" is ambiguous
SELECT * FROM ONLY dept WHERE id = 3
> id:integer | name:text | city:character varying(10)
> 3 | legal | NULL
TABLE none
> k:integer | v:integer
SELECT *
> error 42601 at 8 -- SELECT * with no tables specified is not valid
SELECT nothing FROM dept
> error 42703 at 8 -- column "nothing" does not exist
SELECT dept.nothing FROM dept
> error 42703 at 8 -- column dept.nothing does not exist
SELECT d.id FROM dept
> error 42P01 at 8 -- missing FROM-clause entry for table "d"
SELECT dept.id FROM dept d
> error 42P01 at 8 -- invalid reference to FROM-clause entry for table "dept"
SELECT id FROM dept, emp
> error 42702 at 8 -- column reference "id" is ambiguous
SELECT * FROM dept, dept
> error 42712 at 0 -- table name "dept" specified more than once
SELECT * FROM missing
> error 42P01 at 15 -- relation "missing" does not exist
SELECT * FROM nowhere.dept
> error 42P01 at 15 -- relation "nowhere.dept" does not exist
SELECT * FROM other.public.dept
> error 0A000 at 15 -- cross-database references are not implemented: "other.public.dept"
SELECT * FROM dept d (a, b, c, d)
> error 42P10 at 0 -- table "d" has 3 columns available but 4 columns specified
SELECT a.b.c.d.e FROM dept
> error 42601 at 8 -- improper qualified name (too many dotted names): a.b.c.d.e
SELECT id AS x FROM dept WHERE x = 1
> error 42703 at 32 -- column "x" does not exist
SELECT (id).x FROM dept
> error 42809 at 9 -- column notation .x applied to type integer, which is not a composite type
SELECT * FROM dept, (SELECT dept.id) s
> error 42P01 at 29 -- invalid reference to FROM-clause entry for table "dept"
SELECT 'é', nothing
> error 42703 at 13 -- column "nothing" does not exist

-- Schemas and the search path.
CREATE SCHEMA other
> CREATE SCHEMA
CREATE TABLE other.dept (id int)
> CREATE TABLE
INSERT INTO other.dept VALUES (9)
> INSERT 0 1
SELECT public.dept.id, other.dept.id FROM public.dept, other.dept WHERE name = 'build'
> id:integer | id:integer
> 1 | 9
SELECT dept.id FROM public.dept, other.dept
> error 42P09 at 8 -- table reference "dept" is ambiguous
SET search_path = other, public
> SET
SELECT * FROM dept
> id:integer
> 9
SELECT count(*) FROM emp
> count:bigint
> 6
RESET search_path
> RESET

-- A view keeps its meaning.
CREATE VIEW staff (who, place) AS SELECT e.name, d.city, pay FROM emp e JOIN dept d ON d.id = e.dept
> CREATE VIEW
CREATE VIEW everything AS SELECT * FROM r
> CREATE VIEW
CREATE VIEW some_of AS SELECT a FROM l
> CREATE VIEW
CREATE VIEW stacked AS SELECT place, count(*) FROM staff GROUP BY 1
> CREATE VIEW
SELECT * FROM staff
> who:text | place:character varying(10) | pay:numeric(8,2)
> NULL | NULL | 75.25
> ann | Oslo | 300.00
> bob | Oslo | 200.50
> cy | Lima | 200.50
> di | Lima | NULL
SELECT * FROM stacked a JOIN stacked b USING (place)
> place:character varying(10) | count:bigint | count:bigint
> Lima | 2 | 2
> Oslo | 2 | 2
ALTER TABLE r ADD COLUMN extra int
> ALTER TABLE
ALTER TABLE r RENAME COLUMN b TO c
> ALTER TABLE
ALTER TABLE r RENAME TO renamed
> ALTER TABLE
SELECT * FROM everything WHERE k = 3
> k:bigint | b:integer
> 3 | 30
> 3 | NULL
ALTER TABLE l DROP COLUMN k
> ALTER TABLE
SELECT * FROM some_of
> a:text
> NULL
> x
> y
> y
> z
ALTER TABLE l DROP COLUMN a
> error 2BP01 at 0 -- cannot drop column a of table l because other objects depend on it
DROP TABLE emp
> error 2BP01 at 0 -- cannot drop table emp because other objects depend on it
SET search_path = other
> SET
SELECT count(*) FROM public.staff
> count:bigint
> 5
RESET search_path
> RESET

-- Where outputs come from.
DESCRIBE SELECT name, id + 1, d.city, (SELECT id FROM emp) FROM dept d
> () name:text from column 2 | ?column?:integer | city:character varying(10) from column 3 | id:bigint;
DESCRIBE SELECT * FROM (SELECT city, id FROM dept) s JOIN staff ON true
> () city:character varying(10) from column 3 | id:integer from column 1 | who:text from column 1 | place:character varying(10) from column 2 | pay:numeric(8,2) from column 3;
DESCRIBE WITH w AS (SELECT name FROM dept) SELECT * FROM w, w x
> () name:text from column 2 | name:text from column 2;
DESCRIBE SELECT id FROM dept UNION SELECT id FROM dept
> () id:integer;
DESCRIBE SELECT name, count(*) FROM dept GROUP BY name ORDER BY 2
> () name:text from column 2 | count:bigint;
DESCRIBE UPDATE dept SET name = 'x' RETURNING city, 1
> () city:character varying(10) from column 3 | ?column?:integer;
