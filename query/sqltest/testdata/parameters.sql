-- Types are inferred from the first use.
DESCRIBE SELECT $1, $2::int, $3 + 1, $4 || 'a', length($5), $6 = $7
> (text, integer, integer, text, text, text, text) ?column?:text | int4:integer | ?column?:integer | ?column?:text | length:integer | ?column?:boolean;
DESCRIBE SELECT id FROM emp WHERE id = $1 AND pay > $2 AND hired BETWEEN $3 AND $4 AND name LIKE $5 AND $6 LIMIT $7 OFFSET $8
> (bigint, numeric, date, date, text, boolean, bigint, bigint) id:bigint from column 1;
DESCRIBE SELECT 1 FROM dept WHERE city = $1 AND id IN ($2, $3) AND id = ANY ($4) AND name <> ALL ($5) AND $6 = ANY (ARRAY[1.5]) AND city IN ($7, $8)
> (text, integer, integer, integer[], text[], numeric, character varying, character varying) ?column?:integer;
DESCRIBE SELECT coalesce($1, 1), CASE WHEN $2 THEN $3 ELSE 1.5 END, greatest($4, now()), ARRAY[$5, 1], nullif($6, 1), $7::varchar(3), $8::numeric(4,1)
> (integer, boolean, numeric, timestamp with time zone, integer, integer, character varying, numeric) coalesce:integer | case:numeric | greatest:timestamp with time zone | array:integer[] | nullif:integer | varchar:character varying(3) | numeric:numeric(4,1);
DESCRIBE SELECT $1::int, $1 + 1.5, $1 IS NULL
> (integer) int4:integer | ?column?:numeric | ?column?:boolean;
DESCRIBE SELECT $1 UNION SELECT 1
> (integer) ?column?:integer;
DESCRIBE SELECT * FROM (VALUES ($1, $2), (1, 'a')) v, generate_series(1, $3), unnest($4::int[]), (SELECT $5) s
> (integer, text, integer, integer[], text) column1:integer | column2:text | generate_series:integer | unnest:integer | ?column?:text;
DESCRIBE SELECT (id, name) > ($1, $2), $3 IN (SELECT id FROM emp), tags[$4], now() - $5, hired + $6::int FROM emp
> (bigint, text, bigint, integer, timestamp with time zone, integer) ?column?:boolean | ?column?:boolean | tags:text | ?column?:interval | ?column?:date;
DESCRIBE SELECT sum(id) OVER (ORDER BY id ROWS $1 PRECEDING), lag(pay, $2, $3) OVER (), ntile($4) OVER () FROM emp
> (bigint, integer, numeric, integer) sum:numeric | lag:numeric | ntile:integer;
DESCRIBE SELECT id + $1 FROM emp GROUP BY id + $1
> (bigint) ?column?:bigint;
DESCRIBE INSERT INTO emp VALUES ($1, $2, $3, $4, $5, $6, $7)
> (bigint, integer, text, numeric, date, bigint, text[]) ;
DESCRIBE INSERT INTO dept (city, id) VALUES ($1, $2), ($3, $4) ON CONFLICT (id) DO UPDATE SET name = $5 WHERE dept.id > $6 RETURNING $7::int
> (character varying, integer, character varying, integer, text, integer, integer) int4:integer;
DESCRIBE INSERT INTO dept SELECT $1, $2 WHERE $3
> (integer, text, boolean) ;
DESCRIBE UPDATE emp SET pay = $1, (name, hired) = ($2, $3) WHERE id = $4
> (numeric, text, date, bigint) ;
DESCRIBE DELETE FROM emp WHERE tags && $1
> (text[]) ;
DESCRIBE SELECT $2::int
> error 42P18 at 0 -- could not determine data type of parameter $1
DESCRIBE SELECT $1 IS NULL
> error 42P18 at 0 -- could not determine data type of parameter $1
DESCRIBE SELECT $1 + $2
> error 42725 at 11 -- operator is not unique: unknown + unknown
DESCRIBE SELECT $1::int, $1 || true
> error 42883 at 20 -- operator does not exist: integer || boolean
DESCRIBE SELECT $0
> error 42P02 at 8 -- there is no parameter $0
SELECT $1
> error 42P02 at 8 -- there is no parameter $1

PREPARE by_pay (numeric) AS SELECT id FROM emp WHERE pay > $1 AND dept = ANY ($2) ORDER BY id LIMIT $3
> PREPARE
EXECUTE by_pay (100, '{1,2}', 2)
> id:bigint
> 1
> 2
EXECUTE by_pay (NULL, ARRAY[1], 1 + 1)
> id:bigint

-- Texts that differ only in their literals share a plan, and must not share an answer.
SELECT name, 1 FROM emp WHERE id = 1
> name:text | ?column?:integer
> ann | 1
SELECT name, 1 FROM emp WHERE id = 2
> name:text | ?column?:integer
> bob | 1
SELECT name, 2 FROM emp WHERE id = 2
> name:text | ?column?:integer
> bob | 2
SELECT name, 2 FROM emp WHERE id = -2
> name:text | ?column?:integer
SELECT name, 2 FROM emp WHERE id = 2.0
> name:text | ?column?:integer
> bob | 2
SELECT name, 2 FROM emp WHERE id = 2.5
> name:text | ?column?:integer
SELECT name, 2 FROM emp WHERE id = '3'
> name:text | ?column?:integer
> cy | 2
SELECT name, 2 FROM emp WHERE id = 'x'
> error 22P02 at 36 -- invalid input syntax for type bigint: "x"
SELECT id, name FROM emp WHERE hired < '2020-02-01' ORDER BY 1 LIMIT 3
> id:bigint | name:text
> 1 | ann
SELECT id, name FROM emp WHERE hired < 'tomorrow' ORDER BY 1 LIMIT 3
> id:bigint | name:text
> 1 | ann
> 2 | bob
> 3 | cy
SELECT id, name FROM emp WHERE hired < '2022-01-01' ORDER BY 2 LIMIT 1
> id:bigint | name:text
> 1 | ann
SELECT id FROM emp WHERE id IN (1, 2) AND pay BETWEEN 1 AND 250 AND id - -1 > 0
> id:bigint
> 2
SELECT id FROM emp WHERE id IN (5, 6) AND pay BETWEEN 60 AND 80 AND id - 5 > 0
> id:bigint
> 6
SELECT id FROM emp WHERE id = -(-1)
> id:bigint
> 1
SELECT id FROM emp WHERE id = -(-2)
> id:bigint
> 2
INSERT INTO dept VALUES (10, 'it''s', 'Rome') RETURNING *
> id:integer | name:text | city:character varying(10)
> 10 | it's | Rome
> INSERT 0 1
INSERT INTO dept VALUES (11, '', 'Bern') RETURNING *
> id:integer | name:text | city:character varying(10)
> 11 | "" | Bern
> INSERT 0 1
INSERT INTO dept VALUES (12, 'long', 'Llanfairpwll') RETURNING *
> error 22001 at 0 -- value too long for type character varying(10)
UPDATE emp SET pay = pay + -1.255 WHERE id = 1 RETURNING pay
> pay:numeric(8,2)
> 298.75
> UPDATE 1
UPDATE emp SET pay = pay + 7.5 WHERE id = 2 RETURNING pay
> pay:numeric(8,2)
> 208.00
> UPDATE 1
