SELECT count(*), count(pay), sum(pay), avg(pay), min(name), max(hired), sum(id), sum(dept), avg(dept), bool_and(id > 0) FROM emp
SELECT count(*), sum(v), max(v), array_agg(v) FROM none
SELECT k, count(*) FROM none GROUP BY k
SELECT dept, count(*), sum(pay) FROM emp GROUP BY dept HAVING sum(pay) > 60 ORDER BY count(*) DESC, dept
SELECT dept % 2 AS odd, (dept % 2) + 1, count(*) FROM emp GROUP BY dept % 2
SELECT dept % 2 AS odd, count(*) FROM emp GROUP BY odd
SELECT extract(year FROM hired), count(*) FROM emp GROUP BY 1
SELECT -k AS k, count(*) FROM l GROUP BY k ORDER BY k
SELECT 'x', 1, count(*) FROM l GROUP BY 1, 2
SELECT k, a FROM l GROUP BY (k, a), k
SELECT 1 FROM l HAVING true
SELECT 1 FROM none GROUP BY ()
SELECT 1 FROM l ORDER BY count(*)
SELECT d.*, count(e.id) FROM dept d LEFT JOIN emp e ON e.dept = d.id GROUP BY d.id
SELECT d.id, (SELECT d.name), to_json(d) FROM l LEFT JOIN dept d ON d.id = k GROUP BY d.id
SELECT name FROM dept GROUP BY city
SELECT e.name FROM dept d, emp e GROUP BY d.id
SELECT k, count(*) FROM l
SELECT * FROM l GROUP BY k
SELECT count(*) FROM l HAVING k > 0
SELECT k FROM l GROUP BY k ORDER BY a
SELECT k FROM l GROUP BY 2
SELECT k FROM l GROUP BY 'a'
SELECT count(*) FROM l GROUP BY 1
SELECT k FROM l GROUP BY sum(k)
SELECT k FROM l WHERE sum(k) > 0
SELECT sum(count(*)) FROM l
SELECT 1 FROM kinds GROUP BY j
SELECT sum(a) FROM l
SELECT count() FROM l
SELECT upper(DISTINCT a) FROM l
SELECT k AS x FROM l GROUP BY k HAVING x > 0

-- FILTER, DISTINCT, ORDER BY and WITHIN GROUP.
SELECT count(*) FILTER (WHERE pay > 100), sum(DISTINCT pay), count(DISTINCT dept), count(DISTINCT hired) FILTER (WHERE id > 2), count(1), count('a'), count(NULL) FROM emp
SELECT string_agg(name, ',' ORDER BY pay DESC NULLS LAST, id), array_agg(DISTINCT dept), array_agg(DISTINCT dept ORDER BY dept DESC), json_agg(id ORDER BY -id) FROM emp
SELECT string_agg(DISTINCT city, '/' ORDER BY city DESC), string_agg(DISTINCT name, '') FROM dept
SELECT sum(10 / (k - 2)) FILTER (WHERE k <> 2) FROM l
SELECT array_agg(name), string_agg(name, '') FROM (SELECT name FROM emp ORDER BY id DESC) s
WITH w AS (SELECT id FROM emp ORDER BY id DESC) SELECT array_agg(id) FROM w
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY pay), percentile_disc(0.25) WITHIN GROUP (ORDER BY name DESC), mode() WITHIN GROUP (ORDER BY pay),
  percentile_cont(ARRAY[0.1, 0.9]) WITHIN GROUP (ORDER BY id) FROM emp
SELECT dept, percentile_disc(dept / 4.0) WITHIN GROUP (ORDER BY id) FILTER (WHERE id > 1) FROM emp GROUP BY dept
SELECT var_pop(pay), stddev(id), round(corr(id, pay)::numeric, 6), regr_count(id, pay) FROM emp
SELECT count(DISTINCT (k, a)), count((k, a)) FROM l
SELECT count(r.*), count(r), count(*) FROM l LEFT JOIN r USING (k)
SELECT array_agg(DISTINCT k ORDER BY a) FROM l
SELECT percentile_cont(0.5) FROM l
SELECT percentile_cont(0.5, k) FROM l
SELECT sum() WITHIN GROUP (ORDER BY k) FROM l
SELECT percentile_cont(k) WITHIN GROUP (ORDER BY k) FROM l
SELECT count(*) FILTER (WHERE k) FROM l
SELECT count(*) FILTER (WHERE max(k) > 0) FROM l

-- Grouping sets.
SELECT k, a, count(*), grouping(k, a), grouping(a) FROM l GROUP BY ROLLUP (k, a)
SELECT k, a, sum(k), grouping(a, k) FROM l GROUP BY CUBE (k, a) HAVING k IS NULL
SELECT k, a, count(DISTINCT a) FROM l GROUP BY GROUPING SETS ((k), (a), (), ()) ORDER BY grouping(k), grouping(a), 1, 2
SELECT dept, boss, hired, count(*) FROM emp WHERE id < 4 GROUP BY dept, ROLLUP ((boss, hired))
SELECT k, count(*) FROM l GROUP BY DISTINCT ROLLUP (k), ROLLUP (k)
SELECT k + 1 AS n, (k + 1) * 2, 'c' AS c, 'c' AS d, count(*) FROM l WHERE k = 1 GROUP BY ROLLUP (n, c)
SELECT k, count(*) FROM none GROUP BY ROLLUP (k)
SELECT x, y FROM (SELECT k AS x, k AS y FROM l WHERE k = 1) s GROUP BY GROUPING SETS (x, y)
SELECT k, (SELECT max(b) FROM r WHERE r.k = l.k), rank() OVER (ORDER BY k) FROM l GROUP BY ROLLUP (k)
SELECT id, s.* FROM dept, LATERAL (SELECT a, count(*) FROM l WHERE k = id GROUP BY ROLLUP (a)) s
SELECT id, name, city FROM dept WHERE id = 1 GROUP BY id, ROLLUP (city)
SELECT k, grouping(k) FROM l GROUP BY k
SELECT name FROM dept GROUP BY ROLLUP (id)
SELECT grouping(a) FROM l GROUP BY k
SELECT k FROM l WHERE grouping(k) = 0 GROUP BY k
SELECT 1 FROM l GROUP BY CUBE (k, k, k, k, k, k, k, k, k, k, k, k, k)

-- DISTINCT.
SELECT DISTINCT k, a, k FROM l
SELECT DISTINCT k % 2, 'a' FROM l ORDER BY k % 2 DESC
SELECT DISTINCT count(*) FROM l GROUP BY k
SELECT DISTINCT ON (dept) dept, name FROM emp ORDER BY dept, pay DESC, id
SELECT DISTINCT ON (id % 2, dept) id FROM emp ORDER BY dept DESC, id % 2, id LIMIT 4
SELECT DISTINCT ON (1) k FROM l
SELECT DISTINCT k FROM l ORDER BY a
SELECT DISTINCT ON (k) k FROM l ORDER BY a, k
SELECT DISTINCT j FROM kinds
