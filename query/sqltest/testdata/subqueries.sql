SELECT id, (SELECT name FROM dept WHERE id = e.dept) FROM emp e
> id:bigint | name:text
> 1 | build
> 2 | build
> 3 | sales
> 4 | sales
> 5 | NULL
> 6 | legal
SELECT id, (SELECT count(*) FROM emp WHERE dept = d.id), (SELECT max(pay) + d.id FROM emp WHERE dept = d.id) FROM dept d
> id:integer | count:bigint | ?column?:numeric
> 1 | 2 | 301.00
> 2 | 2 | 202.50
> 3 | 1 | 78.25
> 4 | 0 | NULL
SELECT id FROM emp e WHERE pay > (SELECT avg(pay) FROM emp WHERE dept = e.dept)
> id:bigint
> 1
SELECT (SELECT v FROM none), (SELECT (SELECT (SELECT id))) FROM dept
> v:integer | id:integer
> NULL | 1
> NULL | 2
> NULL | 3
> NULL | 4
SELECT (SELECT id FROM dept)
> error 21000 at 0 -- more than one row returned by a subquery used as an expression
SELECT (SELECT b FROM r WHERE r.k = l.k) FROM l
> error 21000 at 0 -- more than one row returned by a subquery used as an expression
SELECT k, CASE WHEN k <> 3 THEN (SELECT b FROM r WHERE r.k = l.k) END FROM l
> k:integer | case:integer
> 1 | NULL
> 2 | 20
> 2 | 20
> 3 | NULL
> NULL | NULL
SELECT (SELECT id FROM dept) FROM none
> id:integer
SELECT (SELECT 1, 2)
> error 42601 at 8 -- subquery must return only one column
SELECT k, EXISTS (SELECT FROM r WHERE r.k = l.k), NOT EXISTS (SELECT FROM r WHERE r.k > l.k + 1) FROM l
> k:integer | exists:boolean | ?column?:boolean
> 1 | f | f
> 2 | t | f
> 2 | t | f
> 3 | t | t
> NULL | f | t
SELECT id FROM dept d WHERE EXISTS (SELECT FROM emp e WHERE dept = d.id AND EXISTS (SELECT FROM l WHERE k = d.id AND k <> e.id))
> id:integer
> 1
> 2
> 3
SELECT id FROM dept d WHERE id = 4 OR EXISTS (SELECT 1 FROM emp WHERE dept = d.id HAVING count(*) > 1)
> id:integer
> 1
> 2
> 4
SELECT EXISTS (SELECT count(*) FROM none), EXISTS (SELECT 1 LIMIT 0), EXISTS (SELECT 1 / 0 FROM dept)
> exists:boolean | exists:boolean | exists:boolean
> t | f | t

-- IN, ANY and ALL are three-valued.
SELECT k, k IN (SELECT k FROM r), k NOT IN (SELECT k FROM r), k IN (SELECT k FROM none), k NOT IN (SELECT k FROM r WHERE k > 2) FROM l
> k:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 1 | NULL | NULL | f | t
> 2 | t | f | f | t
> 2 | t | f | f | t
> 3 | t | f | f | f
> NULL | NULL | NULL | f | NULL
SELECT * FROM l WHERE k NOT IN (SELECT k FROM r)
> k:integer | a:text
SELECT * FROM l WHERE k NOT IN (SELECT k FROM none)
> k:integer | a:text
> 1 | x
> 2 | y
> 2 | y
> 3 | NULL
> NULL | z
SELECT * FROM l WHERE k NOT IN (SELECT r.k FROM r WHERE b < l.k * 11)
> k:integer | a:text
> 1 | x
> NULL | z
SELECT k, k < ANY (SELECT k FROM r), k <= ALL (SELECT id FROM dept), k <> ALL (SELECT k FROM r), k = ALL (SELECT k FROM none) FROM l
> k:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 1 | t | t | NULL | t
> 2 | t | f | f | t
> 2 | t | f | f | t
> 3 | t | f | f | t
> NULL | NULL | NULL | NULL | t
SELECT name, name LIKE ANY (SELECT 'b%' UNION SELECT '%y'), name NOT LIKE ALL (VALUES ('a%')) FROM emp
> name:text | ?column?:boolean | ?column?:boolean
> NULL | NULL | NULL
> ann | f | f
> bob | t | t
> cy | t | t
> di | f | t
> ed | f | t
SELECT 1 IN (SELECT 1, 2)
> error 42601 at 10 -- subquery has too many columns
SELECT (1, 2) IN (SELECT 1)
> error 42601 at 15 -- subquery has too few columns
SELECT 1 IN (SELECT name FROM dept)
> error 42883 at 10 -- operator does not exist: integer = text
SELECT '1' IN (SELECT id FROM dept), NULL IN (SELECT 1), (SELECT 2) IN (SELECT k FROM l)
> ?column?:boolean | ?column?:boolean | ?column?:boolean
> t | NULL | t

-- Rows.
SELECT k, a, (k, a) IN (SELECT 2, 'y' UNION SELECT 3, 'q'), (k, a) NOT IN (SELECT 1, NULL) FROM l
> k:integer | a:text | ?column?:boolean | ?column?:boolean
> 1 | x | f | NULL
> 2 | y | t | t
> 2 | y | t | t
> 3 | NULL | NULL | t
> NULL | z | f | NULL
SELECT k, b, (k, b) < ANY (SELECT 3, 35), (k, b) >= ALL (SELECT 3, 30 UNION SELECT 2, 0) FROM r
> k:bigint | b:integer | ?column?:boolean | ?column?:boolean
> 2 | 20 | t | f
> 3 | 30 | t | t
> 3 | NULL | NULL | NULL
> 4 | 40 | f | t
> NULL | 50 | NULL | NULL
SELECT k, (k, a) = (SELECT 2, 'y'), (k, 1) < (SELECT k, v FROM none) FROM l
> k:integer | ?column?:boolean | ?column?:boolean
> 1 | f | NULL
> 2 | t | NULL
> 2 | t | NULL
> 3 | f | NULL
> NULL | f | NULL
SELECT (1, 2) = (SELECT k, b FROM r)
> error 21000 at 0 -- more than one row returned by a subquery used as an expression

-- ARRAY(...).
SELECT ARRAY(SELECT name FROM emp ORDER BY pay DESC, id), ARRAY(SELECT k FROM none), ARRAY(SELECT city FROM dept ORDER BY id LIMIT 2)
> array:text[] | array:integer[] | array:character varying(10)[]
> {di,ann,bob,cy,NULL,ed} | {} | {Oslo,Lima}
SELECT id, ARRAY(SELECT id FROM emp WHERE dept = d.id ORDER BY id DESC) FROM dept d
> id:integer | array:bigint[]
> 1 | {2,1}
> 2 | {4,3}
> 3 | {6}
> 4 | {}

-- Subqueries in every clause.
SELECT dept, (SELECT name FROM dept WHERE id = dept), count(*) IN (SELECT k FROM r) FROM emp GROUP BY dept HAVING count(*) >= (SELECT min(k) FROM l)
> dept:integer | name:text | ?column?:boolean
> 1 | build | t
> 2 | sales | t
> 3 | legal | NULL
> NULL | NULL | NULL
SELECT (SELECT name FROM dept WHERE id = dept) AS n, count(*) FROM emp GROUP BY n
> n:text | count:bigint
> NULL | 1
> build | 2
> legal | 1
> sales | 2
SELECT (SELECT name FROM dept WHERE id = dept), count(*) FROM emp GROUP BY (SELECT name FROM dept WHERE id = dept)
> name:text | count:bigint
> NULL | 1
> build | 2
> legal | 1
> sales | 2
SELECT (SELECT pay) FROM emp GROUP BY dept
> error 42803 at 16 -- subquery uses ungrouped column "emp.pay" from outer query
SELECT sum((SELECT count(*) FROM emp WHERE dept = d.id)) FROM dept d
> sum:numeric
> 5
SELECT (SELECT sum(d.id)), (SELECT count(*) FROM l WHERE k < max(d.id)) FROM dept d
> sum:bigint | count:bigint
> 10 | 4
SELECT id FROM dept d WHERE (SELECT sum(d.id)) > 0
> error 42803 at 37 -- aggregate functions are not allowed in WHERE
SELECT id FROM dept d ORDER BY (SELECT sum(pay) FROM emp WHERE dept = d.id) DESC
> id:integer
> 4
> 1
> 2
> 3
SELECT id FROM dept ORDER BY id DESC LIMIT (SELECT min(k) FROM r) OFFSET (SELECT 1)
> id:integer
> 3
> 2
SELECT id FROM dept LIMIT (SELECT -1)
> error 2201W at 0 -- LIMIT must not be negative
SELECT k, (SELECT l.k FROM r GROUP BY l.k ORDER BY l.k), (SELECT sum(b + l.k) FROM r) FROM l
> k:integer | k:integer | sum:bigint
> 1 | 1 | 144
> 2 | 2 | 148
> 2 | 2 | 148
> 3 | 3 | 152
> NULL | NULL | NULL
SELECT k, (SELECT max(b) FROM r) BETWEEN k AND 60, nullif((SELECT 2), k), CASE (SELECT k) WHEN 1 THEN 'a' WHEN 2 THEN 'b' END, (SELECT 2) IN (k, 5, 6) FROM l
> k:integer | ?column?:boolean | nullif:integer | case:text | ?column?:boolean
> 1 | t | 2 | a | f
> 2 | t | NULL | b | t
> 2 | t | NULL | b | t
> 3 | t | 2 | NULL | f
> NULL | NULL | 2 | NULL | NULL
SELECT * FROM (VALUES ((SELECT min(k) FROM l)), ((SELECT max(k) FROM r))) v
> column1:bigint
> 1
> 4

-- WITH.
WITH w AS (SELECT k FROM l) SELECT * FROM w
> k:integer
> 1
> 2
> 2
> 3
> NULL
WITH w (x) AS (SELECT k, a FROM l), v AS (SELECT x + 1 AS y FROM w) SELECT * FROM w JOIN v ON x = y
> x:integer | a:text | y:integer
> 2 | y | 2
> 2 | y | 2
> 3 | NULL | 3
> 3 | NULL | 3
WITH w AS MATERIALIZED (SELECT 1 AS x), n AS NOT MATERIALIZED (SELECT x FROM w) SELECT * FROM n, n m
> x:integer | x:integer
> 1 | 1
WITH w AS (SELECT random() AS x) SELECT a.x = b.x FROM w a, w b
> ?column?:boolean
> t
WITH dept AS (SELECT id + 1 AS id FROM dept) SELECT * FROM dept, (WITH dept AS (SELECT max(id) FROM dept) TABLE dept) s
> id:integer | max:integer
> 2 | 5
> 3 | 5
> 4 | 5
> 5 | 5
WITH unused AS (SELECT 1 / 0) SELECT 1
> ?column?:integer
> 1
SELECT k, (WITH w AS (SELECT b FROM r WHERE r.k >= l.k) SELECT count(*) FROM w, w v) FROM l
> k:integer | count:bigint
> 1 | 16
> 2 | 16
> 2 | 16
> 3 | 9
> NULL | 0
WITH w AS (SELECT k FROM r) SELECT k FROM l WHERE EXISTS (SELECT FROM w WHERE w.k = l.k)
> k:integer
> 2
> 2
> 3
WITH w AS (SELECT 1) TABLE w UNION ALL TABLE w
> ?column?:integer
> 1
> 1
WITH w AS (SELECT nothing) SELECT 1
> error 42703 at 19 -- column "nothing" does not exist
WITH w AS (SELECT 1), w AS (SELECT 2) SELECT 1
> error 42712 at 23 -- WITH query name "w" specified more than once
WITH w (a, b) AS (SELECT 1) SELECT 1
> error 42P10 at 6 -- WITH query "w" has 1 columns available but 2 columns specified
WITH a AS (TABLE b), b AS (SELECT 1) TABLE a
> error 42P01 at 18 -- relation "b" does not exist

-- WITH RECURSIVE.
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) SELECT * FROM n
> i:integer
> 1
> 2
> 3
> 4
> 5
WITH RECURSIVE n (i) AS (VALUES (0) UNION SELECT (i + 1) % 3 FROM n) SELECT * FROM n, n m WHERE m.i = 0
> i:integer | i:integer
> 0 | 0
> 1 | 0
> 2 | 0
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT * FROM n LIMIT 3
> i:integer
> 1
> 2
> 3
WITH RECURSIVE chain AS (SELECT id, ARRAY[id] AS path, 0 AS depth FROM emp WHERE boss IS NULL
  UNION ALL SELECT e.id, path || e.id, depth + 1 FROM emp e JOIN chain c ON e.boss = c.id) SELECT * FROM chain ORDER BY path
> id:bigint | path:bigint[] | depth:integer
> 1 | {1} | 0
> 2 | {1,2} | 1
> 6 | {1,2,6} | 2
> 3 | {1,3} | 1
> 4 | {1,3,4} | 2
> 5 | {1,3,5} | 2
WITH RECURSIVE s (t) AS (SELECT 'a' UNION ALL SELECT t || 'b' FROM s WHERE length(t) < 3) TABLE s
> t:text
> a
> ab
> abb
WITH RECURSIVE a AS (TABLE b), b AS (SELECT 1 UNION SELECT 2) TABLE a
> ?column?:integer
> 1
> 2
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL (WITH m AS (TABLE n) SELECT i + 1 FROM m WHERE i < 3)) TABLE n
> i:integer
> 1
> 2
> 3
SELECT k, (WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < k) SELECT sum(i) FROM n) FROM l
> k:integer | sum:bigint
> 1 | 1
> 2 | 3
> 2 | 3
> 3 | 6
> NULL | 1
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 0.5 FROM n WHERE i < 3) TABLE n
> error 42804 at 33 -- recursive query "n" column 1 has type integer in non-recursive term but type numeric overall
WITH RECURSIVE n (i) AS (SELECT i FROM n UNION SELECT 1) TABLE n
> error 42P19 at 40 -- recursive reference to query "n" must not appear within its non-recursive term
WITH RECURSIVE n (i) AS (SELECT i FROM n) TABLE n
> error 42P19 at 16 -- recursive query "n" does not have the form non-recursive-term UNION [ALL] recursive-term
WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT a.i FROM n a, n b) TABLE n
> error 42P19 at 62 -- recursive reference to query "n" must not appear more than once
WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT (SELECT i FROM n)) TABLE n
> error 42P19 at 63 -- recursive reference to query "n" must not appear within a subquery
WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i FROM l LEFT JOIN n ON true) TABLE n
> error 42P19 at 67 -- recursive reference to query "n" must not appear within an outer join
WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT max(i) FROM n) TABLE n
> error 42P19 at 48 -- aggregate functions are not allowed in a recursive query's recursive term
WITH RECURSIVE n (i) AS (SELECT 1 UNION SELECT i FROM n ORDER BY 1) TABLE n
> error 0A000 at 66 -- ORDER BY in a recursive query is not implemented
WITH RECURSIVE a (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM b WHERE i < 3), b (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM a WHERE i < 3) TABLE a
> error 0A000 at 16 -- mutual recursion between WITH items is not implemented

-- Recursion for each row of an enclosing query.
SELECT id, ARRAY(WITH RECURSIVE up (id, n) AS (SELECT e.boss, 1 UNION ALL SELECT boss, n + 1 FROM emp JOIN up USING (id)) SELECT id FROM up ORDER BY n) FROM emp e
> id:bigint | array:bigint[]
> 1 | {NULL}
> 2 | {1,NULL}
> 3 | {1,NULL}
> 4 | {3,1,NULL}
> 5 | {3,1,NULL}
> 6 | {2,1,NULL}
SELECT k, i FROM l LEFT JOIN LATERAL (WITH RECURSIVE n (i) AS (SELECT id FROM dept WHERE id = k UNION SELECT (i + k) % 4 FROM n) TABLE n) s ON true
> k:integer | i:integer
> 1 | 0
> 1 | 1
> 1 | 2
> 1 | 3
> 2 | 0
> 2 | 0
> 2 | 2
> 2 | 2
> 3 | 0
> 3 | 1
> 3 | 2
> 3 | 3
> NULL | NULL
SELECT k FROM r WHERE 4 IN (WITH RECURSIVE n (i) AS (SELECT k UNION SELECT id::bigint FROM dept, n WHERE id = i * 2 AND NOT EXISTS (SELECT FROM l WHERE l.k = i + r.k)) TABLE n)
> k:bigint
> 2
> 4
