-- A subquery that is written twice is one expression.
SELECT (SELECT count(*) FROM r WHERE r.k = l.k) + 1, count(*) FROM l GROUP BY (SELECT count(*) FROM r WHERE r.k = l.k)
> ?column?:bigint | count:bigint
> 1 | 2
> 2 | 2
> 3 | 1
SELECT array_agg(DISTINCT (SELECT max(b) FROM r WHERE r.k = l.k) ORDER BY (SELECT max(b) FROM r WHERE r.k = l.k)) FROM l
> array_agg:integer[]
> {20,30,NULL}
SELECT DISTINCT ON (count(*) FILTER (WHERE k IN (SELECT k FROM r))) count(*) FILTER (WHERE k IN (SELECT k FROM r)), a FROM l GROUP BY a
  ORDER BY count(*) FILTER (WHERE k IN (SELECT k FROM r)), a
> count:bigint | a:text
> 0 | x
> 1 | NULL
> 2 | y
SELECT (SELECT min(b) FROM r WHERE r.k = l.k), (SELECT max(b) FROM r WHERE r.k > l.k), (SELECT max(b) FROM r WHERE l.k > r.k) FROM l
> min:integer | max:integer | max:integer
> 20 | 40 | NULL
> 20 | 40 | NULL
> 30 | 40 | 20
> NULL | 40 | NULL
> NULL | NULL | NULL
SELECT (SELECT random()) = (SELECT random())
> ?column?:boolean
> f

-- A subquery tells apart outer values that are equal.
SELECT n, (SELECT n::text || max(a) FROM l) FROM (VALUES (1.0), (1.00), (1)) v (n)
> n:numeric | ?column?:text
> 1 | 1z
> 1.0 | 1.0z
> 1.00 | 1.00z
SELECT id, (SELECT e.pay FROM (VALUES (300), (200.5)) v (n) WHERE n = e.pay ORDER BY n LIMIT 1) FROM emp e
> id:bigint | pay:numeric(8,2)
> 1 | 300.00
> 2 | 200.50
> 3 | 200.50
> 4 | NULL
> 5 | NULL
> 6 | NULL
SELECT i, (SELECT date '2024-02-01' + i FROM l ORDER BY k LIMIT 1) FROM (VALUES (interval '1 month'), (interval '30 days')) v (i)
> i:interval | ?column?:timestamp without time zone
> 1 mon | 2024-03-01 00:00:00
> 30 days | 2024-03-02 00:00:00

-- A subquery in the subject of IN, or in the condition of an outer join.
SELECT id, (id, (SELECT name FROM dept WHERE id = e.dept)) NOT IN (SELECT id, name FROM dept) FROM emp e
> id:bigint | ?column?:boolean
> 1 | f
> 2 | t
> 3 | t
> 4 | t
> 5 | t
> 6 | t
SELECT l.k, r.k FROM l LEFT JOIN r ON r.k = CASE WHEN l.k <> 3 THEN (SELECT k FROM r WHERE k = l.k) END
> k:integer | k:bigint
> 1 | NULL
> 2 | 2
> 2 | 2
> 3 | NULL
> NULL | NULL
SELECT l.k, r.k, b FROM l FULL JOIN r ON l.k = r.k AND EXISTS (SELECT FROM dept WHERE id = l.k AND id * 10 = r.b)
> k:integer | k:bigint | b:integer
> 1 | NULL | NULL
> 2 | 2 | 20
> 2 | 2 | 20
> 3 | 3 | 30
> NULL | 3 | NULL
> NULL | 4 | 40
> NULL | NULL | 50
> NULL | NULL | NULL

-- The plan does not double with each subquery in a correlated one.
SELECT id, (SELECT sum(
  (SELECT count(*) + 1 FROM r WHERE k < l.k) + (SELECT count(*) + 2 FROM r WHERE k < l.k) + (SELECT count(*) + 3 FROM r WHERE k < l.k) +
  (SELECT count(*) + 4 FROM r WHERE k < l.k) + (SELECT count(*) + 5 FROM r WHERE k < l.k) + (SELECT count(*) + 6 FROM r WHERE k < l.k) +
  (SELECT count(*) + 7 FROM r WHERE k < l.k) + (SELECT count(*) + 8 FROM r WHERE k < l.k) + (SELECT count(*) + 9 FROM r WHERE k < l.k) +
  (SELECT count(*) - 1 FROM r WHERE k < l.k) + (SELECT count(*) - 2 FROM r WHERE k < l.k) + (SELECT count(*) - 3 FROM r WHERE k < l.k) +
  (SELECT count(*) - 4 FROM r WHERE k < l.k) + (SELECT count(*) - 5 FROM r WHERE k < l.k) + (SELECT count(*) - 6 FROM r WHERE k < l.k) +
  (SELECT count(*) - 7 FROM r WHERE k < l.k) + (SELECT count(*) - 8 FROM r WHERE k < l.k) + (SELECT count(*) - 9 FROM r WHERE k < l.k) +
  (SELECT count(*) * 2 FROM r WHERE k < l.k) + (SELECT count(*) * 3 FROM r WHERE k < l.k) + (SELECT count(*) * 4 FROM r WHERE k < l.k))
  FROM l WHERE k <> d.id) FROM dept d
> id:integer | sum:numeric
> 1 | 27
> 2 | 27
> 3 | 0
> 4 | 27

-- Membership of an array that a subquery makes.
SELECT k, k = ANY (ARRAY(SELECT k FROM r WHERE b < 40)), k <> ALL (ARRAY(SELECT k FROM r)), k = ANY (ARRAY(SELECT k FROM none)) FROM l
> k:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 1 | f | NULL | f
> 2 | t | f | f
> 2 | t | f | f
> 3 | t | f | f
> NULL | NULL | NULL | f
SELECT k, k = ANY ((SELECT array_agg(k) FROM none)::int[]), k <> ALL ((SELECT array_agg(k) FROM none)::int[]) FROM l
> k:integer | ?column?:boolean | ?column?:boolean
> 1 | NULL | NULL
> 2 | NULL | NULL
> 2 | NULL | NULL
> 3 | NULL | NULL
> NULL | NULL | NULL
SELECT k FROM l WHERE k = ANY (ARRAY(SELECT k FROM r))
> k:integer
> 2
> 2
> 3

-- Signs of zero and padding.
SELECT g, sum(f), avg(f) FROM (VALUES (1, '-0'::float8), (1, NULL), (2, '-0'), (2, 0)) v (g, f) GROUP BY g
> g:integer | sum:double precision | avg:double precision
> 1 | -0 | 0
> 2 | 0 | 0
SELECT concat(CASE WHEN s = 1 THEN c END, '|'), concat(coalesce(c, NULL), '|') FROM kinds
> concat:text | concat:text
> a  | | a  |
> | | abc|
> | | |

-- A subquery does not fail on a row that does not reach it.
SELECT id, CASE WHEN id <> 2 THEN (SELECT sum(b) / (d.id - 2) FROM r) END FROM dept d
> id:integer | case:bigint
> 1 | -140
> 2 | NULL
> 3 | 140
> 4 | 70
SELECT id, CASE WHEN id = 3 THEN (SELECT v::int FROM (VALUES (1, 'x'), (3, '7')) s (k, v) WHERE k = d.id) END FROM dept d
> id:integer | case:integer
> 1 | NULL
> 2 | NULL
> 3 | 7
> 4 | NULL
SELECT id, CASE WHEN id = 2 THEN NULL ELSE EXISTS (SELECT FROM r WHERE b / (d.id - 2) = 20) END FROM dept d
> id:integer | exists:boolean
> 1 | f
> 2 | NULL
> 3 | t
> 4 | t
SELECT id, CASE WHEN id > 2 THEN 20 IN (SELECT b / (d.id - 2) FROM r) END FROM dept d
> id:integer | case:boolean
> 1 | NULL
> 2 | NULL
> 3 | t
> 4 | t
SELECT id, coalesce(nullif(id = 2, false), (SELECT max(b / (d.id - 2)) > 0 FROM r)) FROM dept d
> id:integer | coalesce:boolean
> 1 | f
> 2 | t
> 3 | t
> 4 | t
SELECT sum((SELECT max(b) / (d.id - 2) FROM r)) FILTER (WHERE id <> 2) FROM dept d
> sum:bigint
> 25
SELECT id, (SELECT max(b) / (d.id - 2) FROM r) FROM dept d WHERE id <> 2
> id:integer | ?column?:integer
> 1 | -50
> 3 | 50
> 4 | 25
SELECT id, CASE WHEN id <> 3 THEN (SELECT max(b) / (d.id - 2) FROM r) END FROM dept d
> error 22012 at 0 -- division by zero

-- A row of grouping keys is compared with a subquery.
SELECT k + 1, (k + 1, 20) <= (SELECT max(k), min(b) FROM r WHERE r.k < 4) FROM l GROUP BY k + 1
> ?column?:integer | ?column?:boolean
> 2 | t
> 3 | t
> 4 | f
> NULL | NULL
SELECT id, (id, 20) = (SELECT k, b FROM r WHERE k = d.id AND b IS NOT NULL) FROM dept d
> id:integer | ?column?:boolean
> 1 | NULL
> 2 | t
> 3 | f
> 4 | f
SELECT id FROM dept d WHERE (id, 30) = (SELECT k, b FROM r WHERE k = d.id)
> error 21000 at 0 -- more than one row returned by a subquery used as an expression

-- A guard may be a column of a query further out.
SELECT id, (SELECT CASE WHEN d.ok THEN (SELECT max(b + l.k) FROM r) ELSE l.k END FROM l WHERE l.k IS NOT NULL ORDER BY 1 LIMIT 1)
  FROM (SELECT id, id > 2 AS ok FROM dept) d
> id:integer | k:integer
> 1 | 1
> 2 | 1
> 3 | 51
> 4 | 51
