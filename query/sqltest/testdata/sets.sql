SELECT k FROM l UNION SELECT k FROM r
> k:bigint
> 1
> 2
> 3
> 4
> NULL
SELECT k FROM l UNION ALL SELECT k FROM r UNION ALL SELECT 1.5
> k:numeric
> 1
> 1.5
> 2
> 2
> 2
> 3
> 3
> 3
> 4
> NULL
> NULL
SELECT k FROM l INTERSECT SELECT k FROM r
> k:bigint
> 2
> 3
> NULL
SELECT k FROM l INTERSECT ALL SELECT * FROM (VALUES (2), (2), (2), (NULL), (NULL)) v
> k:integer
> 2
> 2
> NULL
SELECT k FROM l EXCEPT SELECT k FROM r
> k:bigint
> 1
SELECT k FROM l EXCEPT ALL SELECT k FROM r
> k:bigint
> 1
> 2
SELECT k, k FROM l UNION SELECT 1, 1 INTERSECT SELECT 1, 1 EXCEPT SELECT 2, 2
> k:integer | k:integer
> 1 | 1
> 3 | 3
> NULL | NULL
SELECT NULL, 'a', '1', true UNION ALL SELECT 1, 'b', 2, false
> ?column?:integer | ?column?:text | ?column?:integer | ?column?:boolean
> 1 | b | 2 | f
> NULL | a | 1 | t
SELECT 'a', 'a' UNION SELECT 'a', 'b'
> ?column?:text | ?column?:text
> a | a
> a | b
SELECT pay FROM emp WHERE id = 1 UNION SELECT pay FROM emp WHERE id = 2
> pay:numeric(8,2)
> 200.50
> 300.00
SELECT city FROM dept UNION SELECT v FROM kinds
> city:character varying
> "b "
> Lima
> NULL
> Oslo
> a
SELECT hired FROM emp WHERE id = 1 UNION SELECT ts FROM kinds
> hired:timestamp without time zone
> 1999-12-31 23:59:59.5
> 2020-01-15 00:00:00
> 2024-02-29 12:00:00
> NULL
SELECT 1.0 INTERSECT SELECT 1.00
> ?column?:numeric
> 1.0
(SELECT k AS n FROM l ORDER BY k LIMIT 2) UNION ALL (SELECT k FROM r ORDER BY k DESC LIMIT 2) ORDER BY n DESC OFFSET 1
> n:bigint
> 4
> 2
> 1
SELECT FROM l UNION SELECT FROM r
> SELECT 1
SELECT FROM l EXCEPT SELECT FROM r
> SELECT 0
SELECT FROM none INTERSECT SELECT FROM r
> SELECT 0
SELECT 1 UNION SELECT 1, 2
> error 42601 at 23 -- each UNION query must have the same number of columns
SELECT 1 UNION SELECT name FROM dept
> error 42804 at 23 -- UNION types integer and text cannot be matched
SELECT 1 UNION SELECT 'a'
> error 22P02 at 23 -- invalid input syntax for type integer: "a"
SELECT NULL UNION SELECT NULL UNION SELECT 1
> error 42804 at 44 -- UNION types text and integer cannot be matched
SELECT j FROM kinds UNION SELECT j FROM kinds
> error 42883 at 8 -- could not identify an equality operator for type json
SELECT k FROM l UNION SELECT k FROM r ORDER BY k + 1
> error 0A000 at 48 -- invalid UNION/INTERSECT/EXCEPT ORDER BY clause
SELECT k FROM l UNION SELECT k FROM r ORDER BY b
> error 42703 at 48 -- column "b" does not exist
SELECT k FROM l UNION SELECT k FROM r ORDER BY l.k
> error 42P01 at 48 -- missing FROM-clause entry for table "l"

-- VALUES.
VALUES (1, 'a', NULL), (2.5, NULL, NULL)
> column1:numeric | column2:text | column3:text
> 1 | a | NULL
> 2.5 | NULL | NULL
VALUES (3), (1), (2) ORDER BY -column1 LIMIT 2
> column1:integer
> 3
> 2
VALUES (1), (1, 2)
> error 42601 at 14 -- VALUES lists must all be the same length
VALUES (1), (true)
> error 42804 at 14 -- VALUES types integer and boolean cannot be matched
VALUES (DEFAULT)
> error 42601 at 9 -- DEFAULT is not allowed in this context
VALUES (count(*))
> error 42803 at 9 -- aggregate functions are not allowed in VALUES

-- ORDER BY, LIMIT, OFFSET and FETCH.
SELECT id FROM emp ORDER BY pay DESC, name NULLS FIRST
> id:bigint
> 4
> 1
> 2
> 3
> 6
> 5
SELECT id FROM emp ORDER BY dept DESC NULLS LAST, id USING >
> id:bigint
> 6
> 4
> 3
> 2
> 1
> 5
SELECT -id AS id FROM emp ORDER BY id LIMIT 2
> id:bigint
> -6
> -5
SELECT -id AS id FROM emp ORDER BY id + 0 LIMIT 2
> id:bigint
> -1
> -2
SELECT id, id FROM emp ORDER BY id, (dept, name) LIMIT 1
> id:bigint | id:bigint
> 1 | 1
SELECT id FROM emp ORDER BY id LIMIT ALL OFFSET 4
> id:bigint
> 5
> 6
SELECT id FROM emp ORDER BY id LIMIT NULL OFFSET NULL
> id:bigint
> 1
> 2
> 3
> 4
> 5
> 6
SELECT id FROM emp ORDER BY id LIMIT 1.6 OFFSET '1'
> id:bigint
> 2
> 3
SELECT id FROM emp ORDER BY id OFFSET 1 ROW FETCH NEXT ROW ONLY
> id:bigint
> 2
SELECT pay FROM emp ORDER BY pay FETCH FIRST 3 ROWS WITH TIES
> pay:numeric(8,2)
> 50.00
> 75.25
> 200.50
> 200.50
SELECT pay FROM emp ORDER BY pay OFFSET 1 FETCH FIRST (SELECT 2) ROWS WITH TIES
> pay:numeric(8,2)
> 75.25
> 200.50
> 200.50
SELECT id FROM emp LIMIT 0
> id:bigint
SELECT id AS x, dept AS x FROM emp ORDER BY x
> error 42702 at 45 -- ORDER BY "x" is ambiguous
SELECT id FROM emp ORDER BY 0
> error 42P10 at 29 -- ORDER BY position 0 is not in select list
SELECT id FROM emp ORDER BY NULL
> error 42601 at 29 -- non-integer constant in ORDER BY
SELECT s FROM kinds ORDER BY j
> error 42883 at 30 -- could not identify an ordering operator for type json
SELECT id FROM emp LIMIT -1
> error 2201W at 0 -- LIMIT must not be negative
SELECT id FROM emp OFFSET -1
> error 2201X at 0 -- OFFSET must not be negative
SELECT id FROM emp LIMIT id
> error 42P10 at 26 -- argument of LIMIT must not contain variables
SELECT id FROM emp LIMIT true
> error 42804 at 26 -- argument of LIMIT must be type bigint, not type boolean
