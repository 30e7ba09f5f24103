-- Types are inferred from the first use.
DESCRIBE SELECT $1, $2::int, $3 + 1, $4 || 'a', length($5), $6 = $7
DESCRIBE SELECT id FROM emp WHERE id = $1 AND pay > $2 AND hired BETWEEN $3 AND $4 AND name LIKE $5 AND $6 LIMIT $7 OFFSET $8
DESCRIBE SELECT 1 FROM dept WHERE city = $1 AND id IN ($2, $3) AND id = ANY ($4) AND name <> ALL ($5) AND $6 = ANY (ARRAY[1.5]) AND city IN ($7, $8)
DESCRIBE SELECT coalesce($1, 1), CASE WHEN $2 THEN $3 ELSE 1.5 END, greatest($4, now()), ARRAY[$5, 1], nullif($6, 1), $7::varchar(3), $8::numeric(4,1)
DESCRIBE SELECT $1::int, $1 + 1.5, $1 IS NULL
DESCRIBE SELECT $1 UNION SELECT 1
DESCRIBE SELECT * FROM (VALUES ($1, $2), (1, 'a')) v, generate_series(1, $3), unnest($4::int[]), (SELECT $5) s
DESCRIBE SELECT (id, name) > ($1, $2), $3 IN (SELECT id FROM emp), tags[$4], now() - $5, hired + $6::int FROM emp
DESCRIBE SELECT sum(id) OVER (ORDER BY id ROWS $1 PRECEDING), lag(pay, $2, $3) OVER (), ntile($4) OVER () FROM emp
DESCRIBE SELECT id + $1 FROM emp GROUP BY id + $1
DESCRIBE INSERT INTO emp VALUES ($1, $2, $3, $4, $5, $6, $7)
DESCRIBE INSERT INTO dept (city, id) VALUES ($1, $2), ($3, $4) ON CONFLICT (id) DO UPDATE SET name = $5 WHERE dept.id > $6 RETURNING $7::int
DESCRIBE INSERT INTO dept SELECT $1, $2 WHERE $3
DESCRIBE UPDATE emp SET pay = $1, (name, hired) = ($2, $3) WHERE id = $4
DESCRIBE DELETE FROM emp WHERE tags && $1
DESCRIBE SELECT $2::int
DESCRIBE SELECT $1 IS NULL
DESCRIBE SELECT $1 + $2
DESCRIBE SELECT $1::int, $1 || true
DESCRIBE SELECT $0
SELECT $1

PREPARE by_pay (numeric) AS SELECT id FROM emp WHERE pay > $1 AND dept = ANY ($2) ORDER BY id LIMIT $3
EXECUTE by_pay (100, '{1,2}', 2)
EXECUTE by_pay (NULL, ARRAY[1], 1 + 1)

-- Texts that differ only in their literals share a plan, and must not share an answer.
SELECT name, 1 FROM emp WHERE id = 1
SELECT name, 1 FROM emp WHERE id = 2
SELECT name, 2 FROM emp WHERE id = 2
SELECT name, 2 FROM emp WHERE id = -2
SELECT name, 2 FROM emp WHERE id = 2.0
SELECT name, 2 FROM emp WHERE id = 2.5
SELECT name, 2 FROM emp WHERE id = '3'
SELECT name, 2 FROM emp WHERE id = 'x'
SELECT id, name FROM emp WHERE hired < '2020-02-01' ORDER BY 1 LIMIT 3
SELECT id, name FROM emp WHERE hired < 'tomorrow' ORDER BY 1 LIMIT 3
SELECT id, name FROM emp WHERE hired < '2022-01-01' ORDER BY 2 LIMIT 1
SELECT id FROM emp WHERE id IN (1, 2) AND pay BETWEEN 1 AND 250 AND id - -1 > 0
SELECT id FROM emp WHERE id IN (5, 6) AND pay BETWEEN 60 AND 80 AND id - 5 > 0
SELECT id FROM emp WHERE id = -(-1)
SELECT id FROM emp WHERE id = -(-2)
INSERT INTO dept VALUES (10, 'it''s', 'Rome') RETURNING *
INSERT INTO dept VALUES (11, '', 'Bern') RETURNING *
INSERT INTO dept VALUES (12, 'long', 'Llanfairpwll') RETURNING *
UPDATE emp SET pay = pay + -1.255 WHERE id = 1 RETURNING pay
UPDATE emp SET pay = pay + 7.5 WHERE id = 2 RETURNING pay
