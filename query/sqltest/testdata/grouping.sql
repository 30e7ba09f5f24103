SELECT count(*), count(pay), sum(pay), avg(pay), min(name), max(hired), sum(id), sum(dept), avg(dept), bool_and(id > 0) FROM emp
> count:bigint | count:bigint | sum:numeric | avg:numeric | min:text | max:date | sum:numeric | sum:bigint | avg:numeric | bool_and:boolean
> 6 | 5 | 826.25 | 165.2500000000000000 | ann | 2023-12-31 | 21 | 9 | 1.8000000000000000 | t
SELECT count(*), sum(v), max(v), array_agg(v) FROM none
> count:bigint | sum:bigint | max:integer | array_agg:integer[]
> 0 | NULL | NULL | NULL
SELECT k, count(*) FROM none GROUP BY k
> k:integer | count:bigint
SELECT dept, count(*), sum(pay) FROM emp GROUP BY dept HAVING sum(pay) > 60 ORDER BY count(*) DESC, dept
> dept:integer | count:bigint | sum:numeric
> 1 | 2 | 500.50
> 2 | 2 | 200.50
> 3 | 1 | 75.25
SELECT dept % 2 AS odd, (dept % 2) + 1, count(*) FROM emp GROUP BY dept % 2
> odd:integer | ?column?:integer | count:bigint
> 0 | 1 | 2
> 1 | 2 | 3
> NULL | NULL | 1
SELECT dept % 2 AS odd, count(*) FROM emp GROUP BY odd
> odd:integer | count:bigint
> 0 | 2
> 1 | 3
> NULL | 1
SELECT extract(year FROM hired), count(*) FROM emp GROUP BY 1
> extract:numeric | count:bigint
> 2020 | 2
> 2021 | 2
> 2023 | 1
> NULL | 1
SELECT -k AS k, count(*) FROM l GROUP BY k ORDER BY k
> k:integer | count:bigint
> -3 | 1
> -2 | 2
> -1 | 1
> NULL | 1
SELECT 'x', 1, count(*) FROM l GROUP BY 1, 2
> ?column?:text | ?column?:integer | count:bigint
> x | 1 | 5
SELECT k, a FROM l GROUP BY (k, a), k
> k:integer | a:text
> 1 | x
> 2 | y
> 3 | NULL
> NULL | z
SELECT 1 FROM l HAVING true
> ?column?:integer
> 1
SELECT 1 FROM none GROUP BY ()
> ?column?:integer
> 1
SELECT 1 FROM l ORDER BY count(*)
> ?column?:integer
> 1
SELECT d.*, count(e.id) FROM dept d LEFT JOIN emp e ON e.dept = d.id GROUP BY d.id
> id:integer | name:text | city:character varying(10) | count:bigint
> 1 | build | Oslo | 2
> 2 | sales | Lima | 2
> 3 | legal | NULL | 1
> 4 | empty | Oslo | 0
SELECT d.id, (SELECT d.name), to_json(d) FROM l LEFT JOIN dept d ON d.id = k GROUP BY d.id
> id:integer | name:text | to_json:json
> 1 | build | {"id":1,"name":"build","city":"Oslo"}
> 2 | sales | {"id":2,"name":"sales","city":"Lima"}
> 3 | legal | {"id":3,"name":"legal","city":null}
> NULL | NULL | NULL
SELECT name FROM dept GROUP BY city
> error 42803 at 8 -- column "dept.name" must appear in the GROUP BY clause or be used in an aggregate function
SELECT e.name FROM dept d, emp e GROUP BY d.id
> error 42803 at 8 -- column "e.name" must appear in the GROUP BY clause or be used in an aggregate function
SELECT k, count(*) FROM l
> error 42803 at 8 -- column "l.k" must appear in the GROUP BY clause or be used in an aggregate function
SELECT * FROM l GROUP BY k
> error 42803 at 8 -- column "l.a" must appear in the GROUP BY clause or be used in an aggregate function
SELECT count(*) FROM l HAVING k > 0
> error 42803 at 31 -- column "l.k" must appear in the GROUP BY clause or be used in an aggregate function
SELECT k FROM l GROUP BY k ORDER BY a
> error 42803 at 37 -- column "l.a" must appear in the GROUP BY clause or be used in an aggregate function
SELECT k FROM l GROUP BY 2
> error 42P10 at 26 -- GROUP BY position 2 is not in select list
SELECT k FROM l GROUP BY 'a'
> error 42601 at 26 -- non-integer constant in GROUP BY
SELECT count(*) FROM l GROUP BY 1
> error 42803 at 8 -- aggregate functions are not allowed in GROUP BY
SELECT k FROM l GROUP BY sum(k)
> error 42803 at 26 -- aggregate functions are not allowed in GROUP BY
SELECT k FROM l WHERE sum(k) > 0
> error 42803 at 23 -- aggregate functions are not allowed in WHERE
SELECT sum(count(*)) FROM l
> error 42803 at 12 -- aggregate function calls cannot be nested
SELECT 1 FROM kinds GROUP BY j
> error 42883 at 30 -- could not identify an equality operator for type json
SELECT sum(a) FROM l
> error 42883 at 8 -- function sum(text) does not exist
SELECT count() FROM l
> error 42809 at 8 -- count(*) must be used to call a parameterless aggregate function
SELECT upper(DISTINCT a) FROM l
> error 42809 at 8 -- DISTINCT specified, but upper is not an aggregate function
SELECT k AS x FROM l GROUP BY k HAVING x > 0
> error 42703 at 40 -- column "x" does not exist

-- FILTER, DISTINCT, ORDER BY and WITHIN GROUP.
SELECT count(*) FILTER (WHERE pay > 100), sum(DISTINCT pay), count(DISTINCT dept), count(DISTINCT hired) FILTER (WHERE id > 2), count(1), count('a'), count(NULL) FROM emp
> count:bigint | sum:numeric | count:bigint | count:bigint | count:bigint | count:bigint | count:bigint
> 3 | 625.75 | 3 | 2 | 6 | 6 | 0
SELECT string_agg(name, ',' ORDER BY pay DESC NULLS LAST, id), array_agg(DISTINCT dept), array_agg(DISTINCT dept ORDER BY dept DESC), json_agg(id ORDER BY -id) FROM emp
> string_agg:text | array_agg:integer[] | array_agg:integer[] | json_agg:json
> ann,bob,cy,ed,di | {1,2,3,NULL} | {NULL,3,2,1} | [6, 5, 4, 3, 2, 1]
SELECT string_agg(DISTINCT city, '/' ORDER BY city DESC), string_agg(DISTINCT name, '') FROM dept
> string_agg:text | string_agg:text
> Oslo/Lima | buildemptylegalsales
SELECT sum(10 / (k - 2)) FILTER (WHERE k <> 2) FROM l
> sum:bigint
> 0
SELECT array_agg(name), string_agg(name, '') FROM (SELECT name FROM emp ORDER BY id DESC) s
> array_agg:text[] | string_agg:text
> {NULL,ed,di,cy,bob,ann} | eddicybobann
WITH w AS (SELECT id FROM emp ORDER BY id DESC) SELECT array_agg(id) FROM w
> array_agg:bigint[]
> {6,5,4,3,2,1}
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY pay), percentile_disc(0.25) WITHIN GROUP (ORDER BY name DESC), mode() WITHIN GROUP (ORDER BY pay),
  percentile_cont(ARRAY[0.1, 0.9]) WITHIN GROUP (ORDER BY id) FROM emp
> percentile_cont:double precision | percentile_disc:text | mode:numeric | percentile_cont:double precision[]
> 200.5 | di | 200.50 | {1.5,5.5}
SELECT dept, percentile_disc(dept / 4.0) WITHIN GROUP (ORDER BY id) FILTER (WHERE id > 1) FROM emp GROUP BY dept
> dept:integer | percentile_disc:bigint
> 1 | 2
> 2 | 3
> 3 | 6
> NULL | NULL
SELECT var_pop(pay), stddev(id), round(corr(id, pay)::numeric, 6), regr_count(id, pay) FROM emp
> var_pop:numeric | stddev:numeric | round:numeric | regr_count:bigint
> 8405.0500000000000000 | 1.8708286933869707 | -0.947134 | 5
SELECT count(DISTINCT (k, a)), count((k, a)) FROM l
> count:bigint | count:bigint
> 4 | 5
SELECT count(r.*), count(r), count(*) FROM l LEFT JOIN r USING (k)
> count:bigint | count:bigint | count:bigint
> 4 | 4 | 6
SELECT array_agg(DISTINCT k ORDER BY a) FROM l
> error 42P10 at 38 -- in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list
SELECT percentile_cont(0.5) FROM l
> error 42883 at 8 -- function percentile_cont(numeric) does not exist
SELECT percentile_cont(0.5, k) FROM l
> error 42809 at 8 -- WITHIN GROUP is required for ordered-set aggregate percentile_cont
SELECT sum() WITHIN GROUP (ORDER BY k) FROM l
> error 42809 at 8 -- sum is not an ordered-set aggregate, so it cannot have WITHIN GROUP
SELECT percentile_cont(k) WITHIN GROUP (ORDER BY k) FROM l
> error 42803 at 24 -- column "l.k" must appear in the GROUP BY clause or be used in an aggregate function
SELECT count(*) FILTER (WHERE k) FROM l
> error 42804 at 31 -- argument of FILTER must be type boolean, not type integer
SELECT count(*) FILTER (WHERE max(k) > 0) FROM l
> error 42803 at 31 -- aggregate functions are not allowed in FILTER

-- Grouping sets.
SELECT k, a, count(*), grouping(k, a), grouping(a) FROM l GROUP BY ROLLUP (k, a)
> k:integer | a:text | count:bigint | grouping:integer | grouping:integer
> 1 | NULL | 1 | 1 | 1
> 1 | x | 1 | 0 | 0
> 2 | NULL | 2 | 1 | 1
> 2 | y | 2 | 0 | 0
> 3 | NULL | 1 | 0 | 0
> 3 | NULL | 1 | 1 | 1
> NULL | NULL | 1 | 1 | 1
> NULL | NULL | 5 | 3 | 1
> NULL | z | 1 | 0 | 0
SELECT k, a, sum(k), grouping(a, k) FROM l GROUP BY CUBE (k, a) HAVING k IS NULL
> k:integer | a:text | sum:bigint | grouping:integer
> NULL | NULL | 3 | 1
> NULL | NULL | 8 | 3
> NULL | NULL | NULL | 2
> NULL | x | 1 | 1
> NULL | y | 4 | 1
> NULL | z | NULL | 0
> NULL | z | NULL | 1
SELECT k, a, count(DISTINCT a) FROM l GROUP BY GROUPING SETS ((k), (a), (), ()) ORDER BY grouping(k), grouping(a), 1, 2
> k:integer | a:text | count:bigint
> 1 | NULL | 1
> 2 | NULL | 1
> 3 | NULL | 0
> NULL | NULL | 1
> NULL | x | 1
> NULL | y | 1
> NULL | z | 1
> NULL | NULL | 0
> NULL | NULL | 3
> NULL | NULL | 3
SELECT dept, boss, hired, count(*) FROM emp WHERE id < 4 GROUP BY dept, ROLLUP ((boss, hired))
> dept:integer | boss:bigint | hired:date | count:bigint
> 1 | 1 | 2020-02-01 | 1
> 1 | NULL | 2020-01-15 | 1
> 1 | NULL | NULL | 2
> 2 | 1 | 2021-07-04 | 1
> 2 | NULL | NULL | 1
SELECT k, count(*) FROM l GROUP BY DISTINCT ROLLUP (k), ROLLUP (k)
> k:integer | count:bigint
> 1 | 1
> 2 | 2
> 3 | 1
> NULL | 1
> NULL | 5
SELECT k + 1 AS n, (k + 1) * 2, 'c' AS c, 'c' AS d, count(*) FROM l WHERE k = 1 GROUP BY ROLLUP (n, c)
> n:integer | ?column?:integer | c:text | d:text | count:bigint
> 2 | 4 | NULL | c | 1
> 2 | 4 | c | c | 1
> NULL | NULL | NULL | c | 1
SELECT k, count(*) FROM none GROUP BY ROLLUP (k)
> k:integer | count:bigint
> NULL | 0
SELECT x, y FROM (SELECT k AS x, k AS y FROM l WHERE k = 1) s GROUP BY GROUPING SETS (x, y)
> x:integer | y:integer
> 1 | NULL
> NULL | 1
SELECT k, (SELECT max(b) FROM r WHERE r.k = l.k), rank() OVER (ORDER BY k) FROM l GROUP BY ROLLUP (k)
> k:integer | max:integer | rank:bigint
> 1 | NULL | 1
> 2 | 20 | 2
> 3 | 30 | 3
> NULL | NULL | 4
> NULL | NULL | 4
SELECT id, s.* FROM dept, LATERAL (SELECT a, count(*) FROM l WHERE k = id GROUP BY ROLLUP (a)) s
> id:integer | a:text | count:bigint
> 1 | NULL | 1
> 1 | x | 1
> 2 | NULL | 2
> 2 | y | 2
> 3 | NULL | 1
> 3 | NULL | 1
> 4 | NULL | 0
SELECT id, name, city FROM dept WHERE id = 1 GROUP BY id, ROLLUP (city)
> id:integer | name:text | city:character varying(10)
> 1 | build | NULL
> 1 | build | Oslo
SELECT k, grouping(k) FROM l GROUP BY k
> k:integer | grouping:integer
> 1 | 0
> 2 | 0
> 3 | 0
> NULL | 0
SELECT name FROM dept GROUP BY ROLLUP (id)
> error 42803 at 8 -- column "dept.name" must appear in the GROUP BY clause or be used in an aggregate function
SELECT grouping(a) FROM l GROUP BY k
> error 42803 at 17 -- arguments to GROUPING must be grouping expressions of the associated query level
SELECT k FROM l WHERE grouping(k) = 0 GROUP BY k
> error 42803 at 23 -- grouping operations are not allowed in WHERE
SELECT 1 FROM l GROUP BY CUBE (k, k, k, k, k, k, k, k, k, k, k, k, k)
> error 54011 at 26 -- CUBE is limited to 12 elements

-- DISTINCT.
SELECT DISTINCT k, a, k FROM l
> k:integer | a:text | k:integer
> 1 | x | 1
> 2 | y | 2
> 3 | NULL | 3
> NULL | z | NULL
SELECT DISTINCT k % 2, 'a' FROM l ORDER BY k % 2 DESC
> ?column?:integer | ?column?:text
> NULL | a
> 1 | a
> 0 | a
SELECT DISTINCT count(*) FROM l GROUP BY k
> count:bigint
> 1
> 2
SELECT DISTINCT ON (dept) dept, name FROM emp ORDER BY dept, pay DESC, id
> dept:integer | name:text
> 1 | ann
> 2 | di
> 3 | NULL
> NULL | ed
SELECT DISTINCT ON (id % 2, dept) id FROM emp ORDER BY dept DESC, id % 2, id LIMIT 4
> id:bigint
> 5
> 6
> 4
> 3
SELECT DISTINCT ON (1) k FROM l
> k:integer
> 1
> 2
> 3
> NULL
SELECT DISTINCT k FROM l ORDER BY a
> error 42P10 at 35 -- for SELECT DISTINCT, ORDER BY expressions must appear in select list
SELECT DISTINCT ON (k) k FROM l ORDER BY a, k
> error 42P10 at 21 -- SELECT DISTINCT ON expressions must match initial ORDER BY expressions
SELECT DISTINCT j FROM kinds
> error 42883 at 17 -- could not identify an equality operator for type json

-- Equal outputs can be different keys, and FILTER comes before the arguments.
SELECT k AS x, k AS y FROM l WHERE k = 1 GROUP BY x, ROLLUP (y)
> x:integer | y:integer
> 1 | 1
> 1 | NULL
SELECT array_agg(k ORDER BY 10 / (k - 2)) FILTER (WHERE k <> 2), percentile_disc(1) WITHIN GROUP (ORDER BY 10 / (k - 2)) FILTER (WHERE k NOT IN (SELECT 2)) FROM l
> array_agg:integer[] | percentile_disc:integer
> {1,3} | 10
SELECT k, sum(10 / (k - 2)) FILTER (WHERE k <> 2) OVER (ORDER BY k) FROM l
> k:integer | sum:bigint
> 1 | -10
> 2 | -10
> 2 | -10
> 3 | 0
> NULL | 0
SELECT count(g / 1) FILTER (WHERE random() < 2) FROM generate_series(1, 100) g
> count:bigint
> 100
SELECT i % 3, percentile_cont(ARRAY[0, 0.3, 0.5, 1]) WITHIN GROUP (ORDER BY CASE WHEN i % 41 = 0 THEN 'NaN' WHEN i % 7 > 0 THEN (i * 37 % 101)::float8 END),
  percentile_disc(0.77) WITHIN GROUP (ORDER BY i * 91 % 50), percentile_disc(0.2) WITHIN GROUP (ORDER BY date '2020-01-01' + i * 13 % 70)
  FROM generate_series(1, 300) AS s (i) GROUP BY 1
> ?column?:integer | percentile_cont:double precision[] | percentile_disc:integer | percentile_disc:date
> 0 | {2,33.5,52.5,NaN} | 38 | 2020-01-13
> 1 | {0,32.5,52.5,NaN} | 38 | 2020-01-15
> 2 | {0,32.8,53,NaN} | 38 | 2020-01-14
SELECT i % 4, sum(CASE WHEN i % 4 = 0 OR i % 8 = 1 THEN i * 0.25 ELSE 0 END), sum(CASE WHEN nullif(i % 4, 1) < 3 THEN nullif(i % 4, 2) * 1.50 ELSE 0 END)
  FROM generate_series(1, 40) AS s (i) GROUP BY 1
> ?column?:integer | sum:numeric | sum:numeric
> 0 | 55.00 | 0.00
> 1 | 21.25 | 0
> 2 | 0 | NULL
> 3 | 0 | 0
SELECT sum(CASE WHEN i > 1 THEN i * 0.5 ELSE 0 END) FROM generate_series(1, 0) AS s (i)
> sum:numeric
> NULL
SELECT i % 3, string_agg(CASE WHEN i % 3 > 0 AND i > 2 THEN repeat('x', i % 2) END, CASE WHEN i % 5 > 0 THEN i::text END ORDER BY i) FROM generate_series(1, 20) AS s (i) GROUP BY 1
> ?column?:integer | string_agg:text
> 0 | NULL
> 1 | 7x13x1619x
> 2 | x811x1417x
SELECT count(*), count(b.i), sum(a.i * b.i) FROM generate_series(0, 200) AS a (i)
  LEFT JOIN generate_series(1, 150) AS b (i) ON a.i <> 0 AND b.i > 150 / a.i AND nullif(b.i, 7) <= a.i
> count:bigint | count:bigint | sum:bigint
> 18263 | 18250 | 163901176
