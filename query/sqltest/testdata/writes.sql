CREATE TABLE item (id int PRIMARY KEY, name varchar(5) NOT NULL DEFAULT 'new', price numeric(5,1) DEFAULT 1 + 1 CHECK (price >= 0), seen date, CONSTRAINT sane CHECK (id < 100 OR seen IS NULL))
> CREATE TABLE
INSERT INTO item VALUES (1, 'a', 1.26, '2020-01-01'), (2.5, 'b    ', '3', NULL) RETURNING *
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 1 | a | 1.3 | 2020-01-01
> 3 | "b    " | 3.0 | NULL
> INSERT 0 2
INSERT INTO item VALUES (4), (5) RETURNING id * 2 AS twice, item.*
> twice:integer | id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 10 | 5 | new | 2.0 | NULL
> 8 | 4 | new | 2.0 | NULL
> INSERT 0 2
INSERT INTO item (seen, id, name) VALUES (timestamp '2020-01-01 10:00', 6, DEFAULT), (DEFAULT, (SELECT max(id) + 2 FROM item), 7) RETURNING *
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 6 | new | 2.0 | 2020-01-01
> 7 | 7 | 2.0 | NULL
> INSERT 0 2
INSERT INTO item (id, seen) SELECT id + 10, '2021-01-01' FROM dept WHERE id < 3 RETURNING id, seen, (SELECT name FROM dept WHERE dept.id = item.id - 10)
> id:integer | seen:date | name:text
> 11 | 2021-01-01 | build
> 12 | 2021-01-01 | sales
> INSERT 0 2
WITH w AS (SELECT 20 AS n) INSERT INTO item AS i SELECT n FROM w UNION SELECT 21 RETURNING to_json(i)
> to_json:json
> {"id":20,"name":"new","price":2.0,"seen":null}
> {"id":21,"name":"new","price":2.0,"seen":null}
> INSERT 0 2
INSERT INTO item VALUES (generate_series(30, 31)) RETURNING id
> id:integer
> 30
> 31
> INSERT 0 2
INSERT INTO item VALUES (41), (40) ORDER BY 1 LIMIT 1 RETURNING id
> id:integer
> 40
> INSERT 0 1
INSERT INTO none DEFAULT VALUES RETURNING *
> k:integer | v:integer
> NULL | NULL
> INSERT 0 1
INSERT INTO l SELECT * FROM l
> INSERT 0 5
INSERT INTO item VALUES (1)
> error 23505 at 0 -- duplicate key value violates unique constraint "item_pkey"
INSERT INTO item VALUES (50, NULL)
> error 23502 at 0 -- null value in column "name" of relation "item" violates not-null constraint
INSERT INTO item VALUES (50, 'a', -1)
> error 23514 at 0 -- new row for relation "item" violates check constraint "item_price_check"
INSERT INTO item VALUES (100, 'a', 1, '2020-01-01')
> error 23514 at 0 -- new row for relation "item" violates check constraint "sane"
INSERT INTO item VALUES (50, 'too long')
> error 22001 at 0 -- value too long for type character varying(5)
INSERT INTO item VALUES (50, 'a', 10000)
> error 22003 at 0 -- numeric field overflow
INSERT INTO item VALUES (3000000000)
> error 22003 at 0 -- integer out of range
INSERT INTO item VALUES (50), ('x')
> error 22P02 at 32 -- invalid input syntax for type integer: "x"
INSERT INTO item VALUES (true)
> error 42804 at 26 -- column "id" is of type integer but expression is of type boolean
INSERT INTO item SELECT name FROM dept
> error 42804 at 25 -- column "id" is of type integer but expression is of type text
INSERT INTO item VALUES (50, 'a', 1, NULL, 1)
> error 42601 at 44 -- INSERT has more expressions than target columns
INSERT INTO item (id, name) VALUES (50)
> error 42601 at 23 -- INSERT has more target columns than expressions
INSERT INTO item VALUES (50), (51, 'a')
> error 42601 at 32 -- VALUES lists must all be the same length
INSERT INTO item (id, id) VALUES (50, 50)
> error 42701 at 23 -- column "id" specified more than once
INSERT INTO item (nothing) VALUES (1)
> error 42703 at 19 -- column "nothing" of relation "item" does not exist
INSERT INTO item VALUES (id)
> error 42703 at 26 -- column "id" does not exist
INSERT INTO item VALUES (DEFAULT + 1)
> error 42601 at 26 -- DEFAULT is not allowed in this context
INSERT INTO item VALUES (50) RETURNING count(*)
> error 42803 at 40 -- aggregate functions are not allowed in RETURNING
INSERT INTO missing VALUES (1)
> error 42P01 at 13 -- relation "missing" does not exist

-- ON CONFLICT.
INSERT INTO item VALUES (1), (60), (60) ON CONFLICT DO NOTHING RETURNING id
> id:integer
> 60
> INSERT 0 1
INSERT INTO item VALUES (1, 'x', 5), (61, 'y', 6) ON CONFLICT (id) DO UPDATE SET price = item.price + excluded.price, name = DEFAULT RETURNING *
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 1 | new | 6.3 | 2020-01-01
> 61 | y | 6.0 | NULL
> INSERT 0 2
INSERT INTO item AS i VALUES (1, 'p', 1), (3, 'q', 9) ON CONFLICT ON CONSTRAINT item_pkey DO UPDATE SET (name, price) = (excluded.name, (SELECT max(id) FROM dept)) WHERE excluded.price > i.price RETURNING *
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 3 | q | 4.0 | NULL
> INSERT 0 1
INSERT INTO item VALUES (4, 'r', 7) ON CONFLICT (id) DO UPDATE SET (id, name, price, seen) = ROW(excluded.*) RETURNING *
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 4 | r | 7.0 | NULL
> INSERT 0 1
INSERT INTO none VALUES (1, 1) ON CONFLICT DO NOTHING
> INSERT 0 1
INSERT INTO item VALUES (1), (1) ON CONFLICT (id) DO UPDATE SET price = 0
> error 21000 at 0 -- ON CONFLICT DO UPDATE command cannot affect row a second time
INSERT INTO item VALUES (1) ON CONFLICT (id) DO UPDATE SET price = -1
> error 23514 at 0 -- new row for relation "item" violates check constraint "item_price_check"
INSERT INTO item VALUES (1) ON CONFLICT (id) DO UPDATE SET price = price + 1
> error 42702 at 68 -- column reference "price" is ambiguous
INSERT INTO item VALUES (1) ON CONFLICT (name) DO NOTHING
> error 42P10 at 0 -- there is no unique or exclusion constraint matching the ON CONFLICT specification
INSERT INTO item VALUES (1) ON CONFLICT (nothing) DO NOTHING
> error 42703 at 41 -- column "nothing" does not exist
INSERT INTO item VALUES (1) ON CONFLICT ON CONSTRAINT nothing DO NOTHING
> error 42704 at 0 -- constraint "nothing" for table "item" does not exist
INSERT INTO item VALUES (1) ON CONFLICT DO UPDATE SET price = 0
> error 42601 at 29 -- ON CONFLICT DO UPDATE requires inference specification or constraint name
INSERT INTO item VALUES (1) ON CONFLICT (id) DO NOTHING RETURNING excluded.id
> error 42P01 at 67 -- missing FROM-clause entry for table "excluded"

-- UPDATE.
UPDATE item SET price = price * 1.55, name = upper(name) WHERE id < 4 RETURNING *
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 1 | NEW | 9.8 | 2020-01-01
> 3 | Q | 6.2 | NULL
> UPDATE 2
UPDATE emp SET dept = boss, boss = dept WHERE id > 4 RETURNING id, dept, boss
> id:bigint | dept:integer | boss:bigint
> 5 | 3 | NULL
> 6 | 2 | 3
> UPDATE 2
UPDATE item i SET (name, price) = (DEFAULT, 3), seen = NULL WHERE i.id = 6 RETURNING i.*
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 6 | new | 3.0 | NULL
> UPDATE 1
UPDATE item SET (name, price) = (SELECT name, id FROM dept WHERE id = item.id) WHERE id < 4 RETURNING *
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 1 | build | 1.0 | 2020-01-01
> 3 | legal | 3.0 | NULL
> UPDATE 2
UPDATE emp e SET name = d.name FROM dept d WHERE d.id = e.dept AND d.city = 'Oslo' RETURNING e.id, e.name, d.city, *
> id:bigint | name:text | city:character varying(10) | id:bigint | dept:integer | name:text | pay:numeric(8,2) | hired:date | boss:bigint | tags:text[] | id:integer | name:text | city:character varying(10)
> 1 | build | Oslo | 1 | 1 | build | 300.00 | 2020-01-15 | NULL | {go,sql} | 1 | build | Oslo
> 2 | build | Oslo | 2 | 1 | build | 200.50 | 2020-02-01 | 1 | {go} | 1 | build | Oslo
> UPDATE 2
UPDATE none SET v = 9 FROM l WHERE l.k = 2
> UPDATE 2
UPDATE dept SET city = 'x' FROM l LEFT JOIN none USING (k) WHERE l.k = id AND id = 2 RETURNING id, to_json(none)
> id:integer | to_json:json
> 2 | NULL
> UPDATE 1
WITH top AS (SELECT max(pay) AS pay FROM emp) UPDATE emp SET pay = (SELECT pay FROM top) WHERE pay IS NULL RETURNING id, pay, (SELECT pay + 1 FROM top)
> id:bigint | pay:numeric(8,2) | ?column?:numeric
> 4 | 300.00 | 301.00
> UPDATE 1
UPDATE item SET id = id + 50 WHERE id = 5 RETURNING id
> id:integer
> 55
> UPDATE 1
UPDATE item SET id = 1 WHERE id = 3
> error 23505 at 0 -- duplicate key value violates unique constraint "item_pkey"
UPDATE item SET name = NULL
> error 23502 at 0 -- null value in column "name" of relation "item" violates not-null constraint
UPDATE item SET price = -1
> error 23514 at 0 -- new row for relation "item" violates check constraint "item_price_check"
UPDATE item SET price = 1, price = 2
> error 42601 at 0 -- multiple assignments to same column "price"
UPDATE item SET nothing = 1
> error 42703 at 17 -- column "nothing" of relation "item" does not exist
UPDATE item SET seen = 1
> error 42804 at 24 -- column "seen" is of type date but expression is of type integer
UPDATE item SET (name, price) = ('a', 1, 2)
> error 42601 at 33 -- number of columns does not match number of values
UPDATE item SET (name, price) = (SELECT 'a')
> error 42601 at 33 -- number of columns does not match number of values
UPDATE item SET price = max(price)
> error 42803 at 25 -- aggregate functions are not allowed in UPDATE
UPDATE item SET price = 1 FROM item
> error 42712 at 0 -- table name "item" specified more than once
UPDATE item SET price = 1 FROM LATERAL (SELECT item.id) s
> error 42P10 at 48 -- invalid reference to FROM-clause entry for table "item"

-- DELETE.
DELETE FROM item WHERE id > 20 RETURNING id, name
> id:integer | name:character varying(5)
> 21 | new
> 30 | new
> 31 | new
> 40 | new
> 55 | new
> 60 | new
> 61 | y
> DELETE 7
DELETE FROM l USING r WHERE l.k = r.k AND r.k = 3 RETURNING l.*, r.k
> k:integer | a:text | k:bigint
> 3 | NULL | 3
> 3 | NULL | 3
> DELETE 2
WITH gone AS (SELECT 11 AS id) DELETE FROM item i WHERE id IN (TABLE gone) OR NOT EXISTS (SELECT FROM emp WHERE emp.id = i.id)
> DELETE 4
DELETE FROM none
> DELETE 2
DELETE FROM item WHERE nothing
> error 42703 at 24 -- column "nothing" does not exist
SELECT * FROM item
> id:integer | name:character varying(5) | price:numeric(5,1) | seen:date
> 1 | build | 1.0 | 2020-01-01
> 3 | legal | 3.0 | NULL
> 4 | r | 7.0 | NULL
> 6 | new | 3.0 | NULL
SELECT * FROM l
> k:integer | a:text
> 1 | x
> 1 | x
> 2 | y
> 2 | y
> 2 | y
> 2 | y
> NULL | z
> NULL | z

-- Definitions.
CREATE TABLE bad (a int DEFAULT true)
> error 42804 at 0 -- column "a" is of type integer but default expression is of type boolean
CREATE TABLE bad (a int, b int DEFAULT a)
> error 0A000 at 40 -- cannot use column reference in DEFAULT expression
CREATE TABLE bad (a int DEFAULT (SELECT 1))
> error 0A000 at 33 -- cannot use subquery in DEFAULT expression
CREATE TABLE bad (a int CHECK (a))
> error 42804 at 32 -- argument of CHECK must be type boolean, not type integer
CREATE TABLE bad (a int CHECK (sum(a) > 0))
> error 42803 at 32 -- aggregate functions are not allowed in check constraints
CREATE TABLE copied AS SELECT id, pay, 'x' AS x, NULL AS n, pay * 2 AS twice FROM emp WHERE id = 2
> SELECT 1
TABLE copied
> id:bigint | pay:numeric(8,2) | x:text | n:text | twice:numeric
> 2 | 200.50 | x | NULL | 401.00
