CREATE TABLE item (id int PRIMARY KEY, name varchar(5) NOT NULL DEFAULT 'new', price numeric(5,1) DEFAULT 1 + 1 CHECK (price >= 0), seen date, CONSTRAINT sane CHECK (id < 100 OR seen IS NULL))
INSERT INTO item VALUES (1, 'a', 1.26, '2020-01-01'), (2.5, 'b    ', '3', NULL) RETURNING *
INSERT INTO item VALUES (4), (5) RETURNING id * 2 AS twice, item.*
INSERT INTO item (seen, id, name) VALUES (timestamp '2020-01-01 10:00', 6, DEFAULT), (DEFAULT, (SELECT max(id) + 2 FROM item), 7) RETURNING *
INSERT INTO item (id, seen) SELECT id + 10, '2021-01-01' FROM dept WHERE id < 3 RETURNING id, seen, (SELECT name FROM dept WHERE dept.id = item.id - 10)
WITH w AS (SELECT 20 AS n) INSERT INTO item AS i SELECT n FROM w UNION SELECT 21 RETURNING to_json(i)
INSERT INTO item VALUES (generate_series(30, 31)) RETURNING id
INSERT INTO item VALUES (41), (40) ORDER BY 1 LIMIT 1 RETURNING id
INSERT INTO none DEFAULT VALUES RETURNING *
INSERT INTO l SELECT * FROM l
INSERT INTO item VALUES (1)
INSERT INTO item VALUES (50, NULL)
INSERT INTO item VALUES (50, 'a', -1)
INSERT INTO item VALUES (100, 'a', 1, '2020-01-01')
INSERT INTO item VALUES (50, 'too long')
INSERT INTO item VALUES (50, 'a', 10000)
INSERT INTO item VALUES (3000000000)
INSERT INTO item VALUES (50), ('x')
INSERT INTO item VALUES (true)
INSERT INTO item SELECT name FROM dept
INSERT INTO item VALUES (50, 'a', 1, NULL, 1)
INSERT INTO item (id, name) VALUES (50)
INSERT INTO item VALUES (50), (51, 'a')
INSERT INTO item (id, id) VALUES (50, 50)
INSERT INTO item (nothing) VALUES (1)
INSERT INTO item VALUES (id)
INSERT INTO item VALUES (DEFAULT + 1)
INSERT INTO item VALUES (50) RETURNING count(*)
INSERT INTO missing VALUES (1)

-- ON CONFLICT.
INSERT INTO item VALUES (1), (60), (60) ON CONFLICT DO NOTHING RETURNING id
INSERT INTO item VALUES (1, 'x', 5), (61, 'y', 6) ON CONFLICT (id) DO UPDATE SET price = item.price + excluded.price, name = DEFAULT RETURNING *
INSERT INTO item AS i VALUES (1, 'p', 1), (3, 'q', 9) ON CONFLICT ON CONSTRAINT item_pkey DO UPDATE SET (name, price) = (excluded.name, (SELECT max(id) FROM dept)) WHERE excluded.price > i.price RETURNING *
INSERT INTO item VALUES (4, 'r', 7) ON CONFLICT (id) DO UPDATE SET (id, name, price, seen) = ROW(excluded.*) RETURNING *
INSERT INTO none VALUES (1, 1) ON CONFLICT DO NOTHING
INSERT INTO item VALUES (1), (1) ON CONFLICT (id) DO UPDATE SET price = 0
INSERT INTO item VALUES (1) ON CONFLICT (id) DO UPDATE SET price = -1
INSERT INTO item VALUES (1) ON CONFLICT (id) DO UPDATE SET price = price + 1
INSERT INTO item VALUES (1) ON CONFLICT (name) DO NOTHING
INSERT INTO item VALUES (1) ON CONFLICT (nothing) DO NOTHING
INSERT INTO item VALUES (1) ON CONFLICT ON CONSTRAINT nothing DO NOTHING
INSERT INTO item VALUES (1) ON CONFLICT DO UPDATE SET price = 0
INSERT INTO item VALUES (1) ON CONFLICT (id) DO NOTHING RETURNING excluded.id

-- UPDATE.
UPDATE item SET price = price * 1.55, name = upper(name) WHERE id < 4 RETURNING *
UPDATE emp SET dept = boss, boss = dept WHERE id > 4 RETURNING id, dept, boss
UPDATE item i SET (name, price) = (DEFAULT, 3), seen = NULL WHERE i.id = 6 RETURNING i.*
UPDATE item SET (name, price) = (SELECT name, id FROM dept WHERE id = item.id) WHERE id < 4 RETURNING *
UPDATE emp e SET name = d.name FROM dept d WHERE d.id = e.dept AND d.city = 'Oslo' RETURNING e.id, e.name, d.city, *
UPDATE none SET v = 9 FROM l WHERE l.k = 2
UPDATE dept SET city = 'x' FROM l LEFT JOIN none USING (k) WHERE l.k = id AND id = 2 RETURNING id, to_json(none)
WITH top AS (SELECT max(pay) AS pay FROM emp) UPDATE emp SET pay = (SELECT pay FROM top) WHERE pay IS NULL RETURNING id, pay, (SELECT pay + 1 FROM top)
UPDATE item SET id = id + 50 WHERE id = 5 RETURNING id
UPDATE item SET id = 1 WHERE id = 3
UPDATE item SET name = NULL
UPDATE item SET price = -1
UPDATE item SET price = 1, price = 2
UPDATE item SET nothing = 1
UPDATE item SET seen = 1
UPDATE item SET (name, price) = ('a', 1, 2)
UPDATE item SET (name, price) = (SELECT 'a')
UPDATE item SET price = max(price)
UPDATE item SET price = 1 FROM item
UPDATE item SET price = 1 FROM LATERAL (SELECT item.id) s

-- DELETE.
DELETE FROM item WHERE id > 20 RETURNING id, name
DELETE FROM l USING r WHERE l.k = r.k AND r.k = 3 RETURNING l.*, r.k
WITH gone AS (SELECT 11 AS id) DELETE FROM item i WHERE id IN (TABLE gone) OR NOT EXISTS (SELECT FROM emp WHERE emp.id = i.id)
DELETE FROM none
DELETE FROM item WHERE nothing
SELECT * FROM item
SELECT * FROM l

-- Definitions.
CREATE TABLE bad (a int DEFAULT true)
CREATE TABLE bad (a int, b int DEFAULT a)
CREATE TABLE bad (a int DEFAULT (SELECT 1))
CREATE TABLE bad (a int CHECK (a))
CREATE TABLE bad (a int CHECK (sum(a) > 0))
CREATE TABLE copied AS SELECT id, pay, 'x' AS x, NULL AS n, pay * 2 AS twice FROM emp WHERE id = 2
TABLE copied
