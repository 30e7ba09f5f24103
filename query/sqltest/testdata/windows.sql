SELECT id, row_number() OVER w, rank() OVER (ORDER BY pay), dense_rank() OVER (ORDER BY pay), percent_rank() OVER (ORDER BY pay), cume_dist() OVER (ORDER BY pay), ntile(4) OVER w FROM emp WINDOW w AS (ORDER BY id)
> id:bigint | row_number:bigint | rank:bigint | dense_rank:bigint | percent_rank:double precision | cume_dist:double precision | ntile:integer
> 1 | 1 | 5 | 4 | 0.8 | 0.8333333333333334 | 1
> 2 | 2 | 3 | 3 | 0.4 | 0.6666666666666666 | 1
> 3 | 3 | 3 | 3 | 0.4 | 0.6666666666666666 | 2
> 4 | 4 | 6 | 5 | 1 | 1 | 2
> 5 | 5 | 1 | 1 | 0 | 0.16666666666666666 | 3
> 6 | 6 | 2 | 2 | 0.2 | 0.3333333333333333 | 4
SELECT id, lag(pay) OVER w, lead(name, 2) OVER w, lag(dept, 1, -1) OVER w, lag(dept, -1, 0.5) OVER w, lead(name, dept, 'none') OVER w FROM emp WINDOW w AS (ORDER BY id)
> id:bigint | lag:numeric | lead:text | lag:integer | lag:numeric | lead:text
> 1 | NULL | cy | -1 | 1 | bob
> 2 | 300.00 | di | 1 | 2 | cy
> 3 | 200.50 | ed | 1 | 2 | ed
> 4 | 200.50 | NULL | 2 | NULL | NULL
> 5 | NULL | NULL | 2 | 3 | NULL
> 6 | 50.00 | NULL | NULL | 0.5 | none
SELECT id, first_value(name) OVER w, last_value(name) OVER w, nth_value(name, 2) OVER w FROM emp WINDOW w AS (PARTITION BY dept ORDER BY id DESC)
> id:bigint | first_value:text | last_value:text | nth_value:text
> 1 | bob | ann | ann
> 2 | bob | bob | NULL
> 3 | di | cy | cy
> 4 | di | di | NULL
> 5 | ed | ed | NULL
> 6 | NULL | NULL | NULL
SELECT id, count(*) OVER (), sum(pay) OVER (PARTITION BY dept), avg(id) OVER (ORDER BY pay), max(name) OVER (PARTITION BY id % 2 ORDER BY id) FROM emp
> id:bigint | count:bigint | sum:numeric | avg:numeric | max:text
> 1 | 6 | 500.50 | 3.4000000000000000 | ann
> 2 | 6 | 500.50 | 4.0000000000000000 | bob
> 3 | 6 | 200.50 | 4.0000000000000000 | cy
> 4 | 6 | 200.50 | 3.5000000000000000 | di
> 5 | 6 | 50.00 | 5.0000000000000000 | ed
> 6 | 6 | 75.25 | 5.5000000000000000 | di
SELECT id, sum(id) FILTER (WHERE id <> 2) OVER (ORDER BY id), string_agg(name, '') OVER (ORDER BY id), array_agg(id) OVER (p ORDER BY id) FROM emp WINDOW p AS (PARTITION BY dept)
> id:bigint | sum:numeric | string_agg:text | array_agg:bigint[]
> 1 | 1 | ann | {1}
> 2 | 1 | annbob | {1,2}
> 3 | 4 | annbobcy | {3}
> 4 | 8 | annbobcydi | {3,4}
> 5 | 13 | annbobcydied | {5}
> 6 | 19 | annbobcydied | {6}
SELECT dept, sum(sum(pay)) OVER (ORDER BY dept), rank() OVER (ORDER BY count(*) DESC) FROM emp GROUP BY dept
> dept:integer | sum:numeric | rank:bigint
> 1 | 500.50 | 1
> 2 | 701.00 | 1
> 3 | 776.25 | 3
> NULL | 826.25 | 3
SELECT id FROM emp ORDER BY row_number() OVER (ORDER BY name DESC)
> id:bigint
> 6
> 5
> 4
> 3
> 2
> 1
SELECT DISTINCT count(*) OVER (PARTITION BY k) FROM l
> count:bigint
> 1
> 2
SELECT * FROM (SELECT id, rank() OVER (PARTITION BY dept ORDER BY pay DESC) AS n FROM emp) s WHERE n = 1 AND id > 1
> id:bigint | n:bigint
> 4 | 1
> 5 | 1
> 6 | 1
SELECT id, row_number() OVER () FROM (SELECT id FROM emp ORDER BY id DESC) s
> id:bigint | row_number:bigint
> 1 | 6
> 2 | 5
> 3 | 4
> 4 | 3
> 5 | 2
> 6 | 1
SELECT id, count(*) OVER (PARTITION BY (dept, hired) ORDER BY 1) FROM emp
> id:bigint | count:bigint
> 1 | 1
> 2 | 1
> 3 | 2
> 4 | 2
> 5 | 1
> 6 | 1

-- Frames.
SELECT id, array_agg(id) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), sum(id) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING),
  min(id) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING), count(*) OVER (ORDER BY id ROWS CURRENT ROW) FROM emp
> id:bigint | array_agg:bigint[] | sum:numeric | min:bigint | count:bigint
> 1 | {1,2} | NULL | 2 | 1
> 2 | {1,2,3} | NULL | 3 | 1
> 3 | {2,3,4} | 1 | 4 | 1
> 4 | {3,4,5} | 3 | 5 | 1
> 5 | {4,5,6} | 5 | 6 | 1
> 6 | {5,6} | 7 | NULL | 1
SELECT id, sum(id) OVER (ORDER BY dept GROUPS 1 PRECEDING), sum(id) OVER (ORDER BY dept GROUPS BETWEEN CURRENT ROW AND 1 FOLLOWING EXCLUDE GROUP),
  sum(id) OVER (ORDER BY dept RANGE UNBOUNDED PRECEDING EXCLUDE TIES), sum(id) OVER (ORDER BY dept RANGE CURRENT ROW EXCLUDE CURRENT ROW) FROM emp
> id:bigint | sum:numeric | sum:numeric | sum:numeric | sum:numeric
> 1 | 3 | 7 | 1 | 2
> 2 | 3 | 7 | 2 | 1
> 3 | 10 | 6 | 6 | 4
> 4 | 10 | 6 | 7 | 3
> 5 | 11 | NULL | 21 | NULL
> 6 | 13 | 5 | 16 | NULL
SELECT id, sum(id) OVER (ORDER BY dept RANGE 1 PRECEDING), sum(id) OVER (ORDER BY pay DESC RANGE BETWEEN 99.5 PRECEDING AND 30 FOLLOWING),
  sum(id) OVER (ORDER BY hired RANGE BETWEEN '1 month' PRECEDING AND interval '2 years' FOLLOWING) FROM emp
> id:bigint | sum:numeric | sum:numeric | sum:numeric
> 1 | 3 | 1 | 10
> 2 | 3 | 6 | 10
> 3 | 10 | 6 | 7
> 4 | 10 | 4 | 7
> 5 | 5 | 11 | 5
> 6 | 13 | 11 | 6
SELECT s, count(*) OVER (ORDER BY t RANGE '2 hours' PRECEDING), count(*) OVER (ORDER BY f RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING),
  count(*) OVER (ORDER BY s RANGE 40000 PRECEDING), count(*) OVER (ORDER BY tz RANGE '14 hours' PRECEDING) FROM kinds
> s:smallint | count:bigint | count:bigint | count:bigint | count:bigint
> -2 | 1 | 1 | 1 | 2
> 1 | 1 | 1 | 2 | 1
> NULL | 1 | 1 | 1 | 1
SELECT id, count(*) OVER (ORDER BY id RANGE BETWEEN CURRENT ROW AND 9223372036854775807 FOLLOWING), count(*) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND 9223372036854775807 FOLLOWING) FROM emp WHERE id = 2
> id:bigint | count:bigint | count:bigint
> 2 | 1 | 1
SELECT sum(id) OVER (ROWS -1 PRECEDING) FROM emp
> error 22013 at 0 -- frame starting offset must not be negative
SELECT sum(id) OVER (ORDER BY id RANGE -1 PRECEDING) FROM emp
> error 22013 at 0 -- invalid preceding or following size in window function
SELECT sum(id) OVER (ROWS NULL PRECEDING) FROM emp
> error 22004 at 0 -- frame starting offset must not be null
SELECT sum(id) OVER (ROWS id PRECEDING) FROM emp
> error 42P10 at 27 -- argument of ROWS must not contain variables
SELECT sum(id) OVER (RANGE 1 PRECEDING) FROM emp
> error 42P20 at 21 -- RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column
SELECT sum(id) OVER (GROUPS 1 PRECEDING) FROM emp
> error 42P20 at 21 -- GROUPS mode requires an ORDER BY clause
SELECT sum(id) OVER (ORDER BY name RANGE 1 PRECEDING) FROM emp
> error 0A000 at 42 -- RANGE with offset PRECEDING/FOLLOWING is not supported for column type text
SELECT sum(id) OVER (ORDER BY id RANGE 1.5 PRECEDING) FROM emp
> error 0A000 at 40 -- RANGE with offset PRECEDING/FOLLOWING is not supported for column type bigint and offset type numeric
SELECT sum(id) OVER (ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW) FROM emp
> error 42P20 at 51 -- frame starting from following row cannot have preceding rows

-- Misuse.
SELECT rank() FROM emp
> error 42809 at 8 -- window function rank requires an OVER clause
SELECT rank(1) OVER () FROM emp
> error 42809 at 8 -- WITHIN GROUP is required for ordered-set aggregate rank
SELECT upper(name) OVER () FROM emp
> error 42809 at 8 -- OVER specified, but upper is not a window function nor an aggregate function
SELECT rank() OVER w FROM emp
> error 42704 at 20 -- window "w" does not exist
SELECT 1 FROM emp WINDOW w AS (), w AS ()
> error 42P20 at 40 -- window "w" is already defined
SELECT rank() OVER (w PARTITION BY id) FROM emp WINDOW w AS ()
> error 42P20 at 20 -- cannot override PARTITION BY clause of window "w"
SELECT rank() OVER (w ORDER BY id) FROM emp WINDOW w AS (ORDER BY id)
> error 42P20 at 20 -- cannot override ORDER BY clause of window "w"
SELECT rank() OVER (w) FROM emp WINDOW w AS (ROWS CURRENT ROW)
> error 42P20 at 20 -- cannot copy window "w" because it has a frame clause
SELECT 1 FROM emp WHERE rank() OVER () = 1
> error 42P20 at 25 -- window functions are not allowed in WHERE
SELECT rank() OVER () FROM emp GROUP BY 1
> error 42P20 at 8 -- window functions are not allowed in GROUP BY
SELECT sum(rank() OVER ()) FROM emp
> error 42803 at 12 -- aggregate function calls cannot contain window function calls
SELECT sum(rank() OVER ()) OVER () FROM emp
> error 42P20 at 12 -- window function calls cannot be nested
SELECT rank() OVER (ORDER BY rank() OVER ()) FROM emp
> error 42P20 at 30 -- window functions are not allowed in window definitions
SELECT count(DISTINCT id) OVER () FROM emp
> error 0A000 at 8 -- DISTINCT is not implemented for window functions
SELECT rank() OVER (ORDER BY id) FROM emp GROUP BY dept
> error 42803 at 30 -- column "emp.id" must appear in the GROUP BY clause or be used in an aggregate function
SELECT ntile(0) OVER () FROM emp
> error 22014 at 0 -- argument of ntile must be greater than zero
SELECT lag(id, 1, name) OVER () FROM emp
> error 42883 at 8 -- function lag(bigint, integer, text) does not exist

SELECT f, count(*) OVER (ORDER BY f RANGE BETWEEN 'inf' PRECEDING AND 'inf' FOLLOWING), count(*) OVER (ORDER BY f DESC RANGE BETWEEN 'inf' FOLLOWING AND 'inf' FOLLOWING)
  FROM unnest('{inf,NaN,-inf,1,2,NULL}'::float8[]) AS f
> f:double precision | count:bigint | count:bigint
> -Infinity | 4 | 1
> 1 | 4 | 1
> 2 | 4 | 1
> Infinity | 4 | 4
> NULL | 1 | 1
> NaN | 1 | 1

SELECT t, count(*) OVER (ORDER BY t RANGE BETWEEN '1 hour' PRECEDING AND '1 hour' FOLLOWING), count(*) OVER (ORDER BY t RANGE '30 hours' PRECEDING)
  FROM unnest('{23:30,00:10,12:00,12:30,00:00}'::time[]) AS t
> t:time without time zone | count:bigint | count:bigint
> 00:00:00 | 2 | 1
> 00:10:00 | 2 | 2
> 12:00:00 | 2 | 3
> 12:30:00 | 2 | 4
> 23:30:00 | 1 | 5

SELECT i, count(*) OVER (ORDER BY i RANGE BETWEEN 5 PRECEDING AND 5 FOLLOWING) FROM unnest('{2147483647,2147483646,-2147483648,0}'::int[]) AS i
> i:integer | count:bigint
> -2147483648 | 1
> 0 | 1
> 2147483646 | 2
> 2147483647 | 2
