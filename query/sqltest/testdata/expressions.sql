SELECT 7 / 2, 7 % -2, 7 / 2.0, 2 ^ 3, -s, s + s, s + 1, s * 3000000000, f + 1, f + f, d * 2, @ s, 1 OPERATOR(pg_catalog.+) 2 FROM kinds WHERE s = 1
> ?column?:integer | ?column?:integer | ?column?:numeric | ?column?:double precision | ?column?:smallint | ?column?:smallint | ?column?:integer | ?column?:bigint | ?column?:double precision | ?column?:real | ?column?:double precision | ?column?:smallint | ?column?:integer
> 3 | 1 | 3.5000000000000000 | 8 | -1 | 2 | 2 | 3000000000 | 2.5 | 3 | 0.2 | 1 | 3
SELECT 2147483647 + 1
> error 22003 at 0 -- integer out of range
SELECT 1 / 0
> error 22012 at 0 -- division by zero
SELECT 1 + 'a'
> error 22P02 at 12 -- invalid input syntax for type integer: "a"
SELECT 1 + name FROM dept
> error 42883 at 10 -- operator does not exist: integer + text
SELECT '1' + '1'
> error 42725 at 12 -- operator is not unique: unknown + unknown
SELECT nothing(1)
> error 42883 at 8 -- function nothing(integer) does not exist
SELECT pg_catalog.upper('a'), make_interval(days => 1, hours => 2), make_date(2020, day => 3, month => 2)
> upper:text | make_interval:interval | make_date:date
> A | 1 day 02:00:00 | 2020-02-03
SELECT make_interval(days => 1, 2)
> error 42601 at 33 -- positional argument cannot follow named argument
SELECT make_interval(days => 1, days => 2)
> error 42601 at 33 -- argument name "days" used more than once
SELECT pg_typeof(1), pg_typeof(pay), pg_typeof(tags), pg_typeof('a'), pg_typeof(now())::text FROM emp WHERE id = 1
> pg_typeof:regtype | pg_typeof:regtype | pg_typeof:regtype | pg_typeof:regtype | pg_typeof:text
> integer | numeric | text[] | unknown | timestamp with time zone

-- Logic.
SELECT b, NOT b, b AND NULL, b OR NULL, b IS TRUE, b IS NOT TRUE, b IS FALSE, b IS NOT FALSE, b IS UNKNOWN, b IS NOT UNKNOWN, 't' AND b FROM kinds
> b:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> NULL | NULL | NULL | NULL | f | t | f | t | t | f | NULL
> f | t | f | NULL | f | t | t | f | f | t | f
> t | f | NULL | t | t | f | f | t | f | t | t
SELECT k, k IS NULL, k NOTNULL, k IS DISTINCT FROM 2, k IS NOT DISTINCT FROM NULL, k IS DISTINCT FROM 2.0, NULL IS NULL, 'a' IS NULL FROM l
> k:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 1 | f | t | t | f | t | t | f
> 2 | f | t | f | f | f | t | f
> 2 | f | t | f | f | f | t | f
> 3 | f | t | t | f | t | t | f
> NULL | t | f | t | t | t | t | f
SELECT k, k BETWEEN 2 AND 3, k NOT BETWEEN 2 AND NULL, k BETWEEN SYMMETRIC 3 AND 2, k NOT BETWEEN SYMMETRIC 3 AND 1.5 FROM l
> k:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 1 | f | t | f | t
> 2 | t | NULL | t | f
> 2 | t | NULL | t | f
> 3 | t | NULL | t | f
> NULL | NULL | NULL | NULL | NULL
SELECT k, k IN (1, 3), k IN (1, NULL), k NOT IN (1, 2), k NOT IN (1, NULL), k IN (1.0, 2.5), k IN ('2'), 2 IN (k, 7, 8), a IN ('x', 'z') FROM l
> k:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 1 | t | t | f | f | t | f | f | t
> 2 | f | NULL | f | NULL | f | t | t | f
> 2 | f | NULL | f | NULL | f | t | t | f
> 3 | t | NULL | t | NULL | f | f | f | NULL
> NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | t
SELECT s, c IN ('a ', 'b'), v IN ('b', 'a'), f IN (1.5, 2), ts IN ('2024-02-29 12:00', date '2020-01-01'), c = v, v = 'b' FROM kinds
> s:smallint | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> -2 | f | f | f | f | f | f
> 1 | t | t | t | t | t | f
> NULL | NULL | NULL | NULL | NULL | NULL | NULL
SELECT 1 IN (1, true)
> error 42883 at 10 -- operator does not exist: integer = boolean
SELECT 1 IN (1, 'a')
> error 22P02 at 17 -- invalid input syntax for type integer: "a"
SELECT 1 WHERE 1
> error 42804 at 16 -- argument of WHERE must be type boolean, not type integer
SELECT NOT 1
> error 42804 at 12 -- argument of NOT must be type boolean, not type integer
SELECT 1 IS TRUE
> error 42804 at 8 -- argument of IS TRUE must be type boolean, not type integer
SELECT k FROM l WHERE k <> 2 AND 10 / (k - 2) > 0
> k:integer
> 3

-- CASE and its kin.
SELECT k, CASE WHEN k = 1 THEN 1 WHEN k = 2 THEN 2.5 END, CASE k WHEN 1 THEN 'one' WHEN NULL THEN 'null' ELSE a END, CASE WHEN k <> 2 THEN 10 / (k - 2) ELSE 0 END FROM l
> k:integer | case:numeric | a:text | case:integer
> 1 | 1 | one | -10
> 2 | 2.5 | y | 0
> 2 | 2.5 | y | 0
> 3 | NULL | NULL | 10
> NULL | NULL | z | 0
SELECT coalesce(pay, 0), coalesce(pay, pay), coalesce(NULL, name, 'none'), nullif(pay, 200.5), nullif(dept, 1::bigint), nullif(dept, 1.0), greatest(dept, pay, NULL), least(name, 'c') FROM emp
> coalesce:numeric | coalesce:numeric(8,2) | coalesce:text | nullif:numeric(8,2) | nullif:integer | nullif:numeric | greatest:numeric | least:text
> 0 | NULL | di | NULL | 2 | 2 | 2 | c
> 200.50 | 200.50 | bob | NULL | NULL | NULL | 200.50 | bob
> 200.50 | 200.50 | cy | NULL | 2 | 2 | 200.50 | c
> 300.00 | 300.00 | ann | 300.00 | NULL | NULL | 300.00 | ann
> 50.00 | 50.00 | ed | 50.00 | NULL | NULL | 50.00 | c
> 75.25 | 75.25 | none | 75.25 | 3 | 3 | 75.25 | c
SELECT nullif(city, 'Oslo'), coalesce(city, city), greatest(city, city), CASE WHEN id > 0 THEN city END FROM dept
> nullif:text | coalesce:character varying(10) | greatest:character varying(10) | case:character varying
> Lima | Lima | Lima | Lima
> NULL | NULL | NULL | NULL
> NULL | Oslo | Oslo | Oslo
> NULL | Oslo | Oslo | Oslo
SELECT count(*) FROM generate_series(1, 500) WHERE CASE floor(random() * 2) WHEN 0 THEN true WHEN 1 THEN true END
> count:bigint
> 500
SELECT count(*) FILTER (WHERE x = 0), count(*) FILTER (WHERE y IS NULL) FROM (SELECT nullif(floor(random() * 2), 0) AS x, CASE (random() < 0.5) WHEN true THEN 1 WHEN false THEN 2 END AS y FROM generate_series(1, 500)) s
> count:bigint | count:bigint
> 0 | 0
SELECT CASE WHEN true THEN 1 ELSE name END FROM dept
> error 42804 at 28 -- CASE types text and integer cannot be matched
SELECT CASE WHEN 1 THEN 1 END
> error 42804 at 18 -- argument of CASE/WHEN must be type boolean, not type integer
SELECT CASE 1 WHEN 'a'::text THEN 1 END
> error 42883 at 15 -- operator does not exist: integer = text
SELECT coalesce(1, 2, true)
> error 42804 at 23 -- COALESCE types integer and boolean cannot be matched
SELECT greatest(j, j) FROM kinds
> error 42883 at 0 -- could not identify a comparison function for type json

-- Patterns.
SELECT name, name LIKE '_n%', name NOT LIKE '%b', name ILIKE 'A%', name SIMILAR TO '(a|b)%', name NOT SIMILAR TO '_y', name ~ '^.i', name !~* 'E' FROM emp
> name:text | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL
> ann | t | t | t | t | t | f | t
> bob | f | f | f | t | t | f | t
> cy | f | t | f | f | f | f | t
> di | f | t | f | f | t | t | t
> ed | f | t | f | f | t | f | f
SELECT 'a%' LIKE 'a!%' ESCAPE '!', 'a_' LIKE 'a\_', 'a|' SIMILAR TO 'a#|' ESCAPE '#', c LIKE 'a', c LIKE 'a  ', v LIKE 'a' FROM kinds WHERE s = 1
> ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> t | t | t | f | t | t
SELECT 1 LIKE '1'
> error 42883 at 10 -- operator does not exist: integer ~~ unknown
SELECT 1 COLLATE "C"
> error 42804 at 10 -- collations are not supported by type integer
SELECT name FROM dept ORDER BY name COLLATE pg_catalog."default"
> name:text
> build
> empty
> legal
> sales

-- Casts and literals.
SELECT '1.55'::numeric(3,1), 1.5::int, 2.5::float8::int, 'abcdef'::varchar(3), 'ab'::char(4), 'ab'::char, 'ab '::bpchar::text, 12::text, true::int, 't'::bool, '{1,2}'::int[], NULL::varchar(2), 1::float(10)
> numeric:numeric(3,1) | int4:integer | int4:integer | varchar:character varying(3) | bpchar:character(4) | bpchar:character(1) | text:text | text:text | int4:integer | bool:boolean | int4:integer[] | varchar:character varying(2) | float4:real
> 1.6 | 2 | 2 | abc | "ab  " | a | ab | 12 | 1 | t | {1,2} | NULL | 1
SELECT int4('12'), text(12), float8(1), date(timestamp '2020-01-01 10:00'), 'abc'::"char", 'abc'::name, 12::oid, '{a}'::_text
> int4:integer | text:text | float8:double precision | date:date | char:"char" | name:name | oid:oid | _text:text[]
> 12 | 12 | 1 | 2020-01-01 | a | abc | 12 | {a}
SELECT timestamp(1) '2020-01-01 10:00:00.26', time '10:00', timestamptz '2020-01-01 10:00 America/New_York', interval(0) '1.6 seconds'
> timestamp:timestamp(1) without time zone | time:time without time zone | timestamptz:timestamp with time zone | interval:interval(0)
> 2020-01-01 10:00:00.3 | 10:00:00 | 2020-01-01 15:00:00+00 | 00:00:02
SELECT date '1998-12-01' - interval '90' day, (interval '1-2' year to month)::text, (interval '1 2:03:04.56' day to second(1))::text
> ?column?:timestamp without time zone | text:text | text:text
> 1998-09-02 00:00:00 | 1 year 2 mons | 1 day 02:03:04.6
SELECT 'today'::date = current_date, 'now'::timestamptz = now(), E'a\tb', $$it's$$, U&'\00e9', N'x'::text
> ?column?:boolean | ?column?:boolean | ?column?:text | ?column?:text | ?column?:text | text:text
> t | t | a	b | it's | é | x
SELECT 'x'::int
> error 22P02 at 8 -- invalid input syntax for type integer: "x"
SELECT '99999'::smallint
> error 22003 at 8 -- value "99999" is out of range for type smallint
SELECT 100::numeric(2)
> error 22003 at 0 -- numeric field overflow
SELECT date '2020-02-30'
> error 22008 at 13 -- date/time field value out of range: "2020-02-30"
SELECT true::date
> error 42846 at 12 -- cannot cast type boolean to date
SELECT CAST(true AS date)
> error 42846 at 8 -- cannot cast type boolean to date
SELECT 1::nothing
> error 42704 at 11 -- type "nothing" does not exist
SELECT 1::text(3)
> error 42601 at 11 -- type modifier is not allowed for type "text"
SELECT 1::numeric(0)
> error 22023 at 11 -- NUMERIC precision 0 must be between 1 and 1000
SELECT 'a'::varchar(0)
> error 22023 at 13 -- length for type varchar must be at least 1
SET TimeZone = 'Asia/Tokyo'
> SET
SELECT timestamptz '2020-01-01 10:00', tz, tz::date FROM kinds WHERE tz > '2024-02-29 19:30'
> timestamptz:timestamp with time zone | tz:timestamp with time zone | tz:date
> 2020-01-01 10:00:00+09 | 2024-03-01 09:00:00+09 | 2024-03-01
RESET TimeZone
> RESET

-- Arrays and JSON.
SELECT ARRAY[1, 2.5, NULL], ARRAY['a', NULL], ARRAY[]::int[], ARRAY['1', 2]::text[], ARRAY[id, dept], ARRAY[pay], ARRAY[1.26]::numeric(2,1)[] FROM emp WHERE id = 1
> array:numeric[] | array:text[] | array:integer[] | array:text[] | array:bigint[] | array:numeric(8,2)[] | array:numeric(2,1)[]
> {1,2.5,NULL} | {a,NULL} | {} | {1,2} | {1,1} | {300.00} | {1.3}
SELECT ints[1], ints[0], ints[s], ints[2:], ints[:1], ints[3:2], ints[NULL], ints[1.6], ints || 4 FROM kinds
> ints:integer | ints:integer | ints:integer | ints:integer[] | ints:integer[] | ints:integer[] | ints:integer | ints:integer | ?column?:integer[]
> 1 | NULL | 1 | {2,3} | {1} | {} | NULL | 2 | {1,2,3,4}
> NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | {4}
> NULL | NULL | NULL | {2} | {NULL} | {} | NULL | 2 | {NULL,2,4}
SELECT 2 = ANY (ints), 2 <> ALL (ints), 0 < ALL (ints), 1.0 = ANY (ints), s = ANY ('{1,5}'), 1 = ANY ('{}'), v LIKE ANY (ARRAY['a%']), v = ANY (ARRAY['a']), 1 = ANY (NULL) FROM kinds
> ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> NULL | NULL | NULL | NULL | NULL | f | NULL | NULL | NULL
> t | f | NULL | NULL | f | f | f | f | NULL
> t | f | t | t | t | f | t | t | NULL
SELECT jb['a'], jb['a'][1], jb[0], jb['b']['c'], jb -> 'a', j ->> 1, jb @> '{"a": [1]}' FROM kinds
> jb:jsonb | jb:jsonb | jb:jsonb | jb:jsonb | ?column?:jsonb | ?column?:text | ?column?:boolean
> NULL | NULL | 1 | NULL | NULL | x | f
> NULL | NULL | NULL | NULL | NULL | NULL | NULL
> [1, 2] | 2 | NULL | null | [1, 2] | NULL | t
SELECT ARRAY[]
> error 42P18 at 8 -- cannot determine type of empty array
SELECT ARRAY[1, true]
> error 42804 at 17 -- ARRAY types integer and boolean cannot be matched
SELECT 1 = ANY (1)
> error 42809 at 10 -- op ANY/ALL (array) requires array on right side
SELECT 1 + ANY (ARRAY[1])
> error 42809 at 10 -- op ANY/ALL (array) requires operator to yield boolean
SELECT id[1] FROM dept
> error 42804 at 8 -- cannot subscript type integer because it does not support subscripting
SELECT tags[true] FROM emp
> error 42804 at 13 -- array subscript must have type integer

-- Rows.
SELECT k, b, (k, b) = (3, 30), (k, b) <> (3, 30), (k, b) < (3, 31), (k, b) <= (3, 30), (k, b, 1) > (3, 30, 0), (k, b) >= (3, NULL), ROW(k) = ROW(2) FROM r
> k:bigint | b:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 2 | 20 | f | t | t | t | f | f | t
> 3 | 30 | t | f | t | t | t | NULL | f
> 3 | NULL | NULL | NULL | NULL | NULL | NULL | NULL | f
> 4 | 40 | f | t | f | f | t | t | f
> NULL | 50 | f | t | NULL | NULL | NULL | NULL | NULL
SELECT k, b, (k, b) IN ((2, 20), (3, 31)), (k, b) NOT IN ((2, 20)), (k, b) IS NULL, (k, b) IS NOT NULL, (k, b) IS DISTINCT FROM (3, NULL), (k, b) BETWEEN (2, 21) AND (4, 0) FROM r
> k:bigint | b:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 2 | 20 | t | f | f | t | t | f
> 3 | 30 | f | t | f | t | t | t
> 3 | NULL | NULL | t | f | f | f | t
> 4 | 40 | f | t | f | t | t | f
> NULL | 50 | f | t | f | f | t | NULL
SELECT l.k, r IS NULL, r IS NOT NULL, ROW(r.*) = (2, 20), r IS DISTINCT FROM NULL FROM l LEFT JOIN r USING (k)
> k:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 1 | t | f | NULL | f
> 2 | f | t | t | t
> 2 | f | t | t | t
> 3 | f | f | f | t
> 3 | f | t | f | t
> NULL | t | f | NULL | f
SELECT (ROW(1, 'a'::text)).f2
> f2:text
> a
SELECT (1, 2) = (1, 2, 3)
> error 42601 at 15 -- unequal number of entries in row expressions
SELECT (1, 2) = (1, true)
> error 42883 at 15 -- operator does not exist: integer = boolean
SELECT to_json(d), to_jsonb(d.*), row_to_json(d), row_to_json(ROW(1, 'a"', ROW(NULL, id))), json_build_object('d', d) FROM dept d WHERE id > 2
> to_json:json | to_jsonb:jsonb | row_to_json:json | row_to_json:json | json_build_object:json
> {"id":3,"name":"legal","city":null} | {"id": 3, "city": null, "name": "legal"} | {"id":3,"name":"legal","city":null} | {"f1":1,"f2":"a\"","f3":{"f1":null,"f2":3}} | {"d" : {"id":3,"name":"legal","city":null}}
> {"id":4,"name":"empty","city":"Oslo"} | {"id": 4, "city": "Oslo", "name": "empty"} | {"id":4,"name":"empty","city":"Oslo"} | {"f1":1,"f2":"a\"","f3":{"f1":null,"f2":4}} | {"d" : {"id":4,"name":"empty","city":"Oslo"}}
SELECT to_json(e) FROM emp e WHERE id > 4
> to_json:json
> {"id":5,"dept":null,"name":"ed","pay":50.00,"hired":null,"boss":3,"tags":[null,"sql"]}
> {"id":6,"dept":3,"name":null,"pay":75.25,"hired":"2023-12-31","boss":2,"tags":["law"]}
SELECT to_jsonb(kinds) FROM kinds WHERE s = 1
> to_jsonb:jsonb
> {"b": true, "c": "a  ", "d": 0.1, "f": 1.5, "i": "1 day", "j": {"a": 1}, "s": 1, "t": "01:00:00", "u": "00000000-0000-0000-0000-000000000001", "v": "a", "jb": {"a": [1, 2], "b": {"c": null}}, "ts": "2024-02-29T12:00:00", "tz": "2024-02-29T10:00:00+00:00", "bin": "\\x01ff", "ints": [1, 2, 3]}
SELECT l.k, to_json(r), to_json(l) FROM l FULL JOIN r USING (k) LEFT JOIN none USING (k)
> k:integer | to_json:json | to_json:json
> 1 | NULL | {"k":1,"a":"x"}
> 2 | {"k":2,"b":20} | {"k":2,"a":"y"}
> 2 | {"k":2,"b":20} | {"k":2,"a":"y"}
> 3 | {"k":3,"b":30} | {"k":3,"a":null}
> 3 | {"k":3,"b":null} | {"k":3,"a":null}
> NULL | NULL | {"k":null,"a":"z"}
> NULL | {"k":4,"b":40} | NULL
> NULL | {"k":null,"b":50} | NULL
SELECT d.id, jsonb_agg(e ORDER BY e.id) FROM dept d LEFT JOIN (SELECT id, dept AS "<a ""b"">" FROM emp) e ON e.id = d.id * 2 GROUP BY 1
> id:integer | jsonb_agg:jsonb
> 1 | [{"id": 2, "<a \"b\">": 1}]
> 2 | [{"id": 4, "<a \"b\">": 2}]
> 3 | [{"id": 6, "<a \"b\">": 3}]
> 4 | [null]
SELECT json_agg(s)::jsonb FROM (SELECT id, d FROM dept d ORDER BY id DESC LIMIT 2) s
> json_agg:jsonb
> [{"d": {"id": 4, "city": "Oslo", "name": "empty"}, "id": 4}, {"d": {"id": 3, "city": null, "name": "legal"}, "id": 3}]
SELECT to_json(d), to_json(s) FROM dept d (x), (SELECT 1 AS a) s (b) WHERE x = 1
> to_json:json | to_json:json
> {"id":1,"name":"build","city":"Oslo"} | {"b":1}

-- Forms that psql's own queries use.
SELECT d.name OPERATOR(pg_catalog.~) '^(build)$' COLLATE pg_catalog.default, 'r'::"char" IN ('r', 'p', ''), 'd' = any('{d,f}'::"char"[]),
  id::pg_catalog.oid = '1', ARRAY[0]::oid[] = '{0}', 'a'::name = name, CASE 'r'::"char" WHEN 'r' THEN 'table' END AS "Type", false AS relhasoids, '' FROM dept d WHERE id = 1
> ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean | Type:text | relhasoids:boolean | ?column?:text
> t | t | t | t | t | f | table | f | ""
SELECT pg_catalog.array_to_string(array(SELECT 'toast.' || x FROM pg_catalog.unnest(tags) x), E'\n'), '23'::pg_catalog.regtype::pg_catalog.text FROM emp WHERE id = 1
> array_to_string:text | text:text
> "toast.go\ntoast.sql" | integer
SELECT name::name, NULL, NULL FROM dept WHERE id = 1 UNION SELECT 'x', name, 1::text FROM dept WHERE id = 2 UNION SELECT 'y', NULL, NULL ORDER BY 1
> name:name | ?column?:text | ?column?:text
> build | NULL | NULL
> x | sales | 1
> y | NULL | NULL

-- Whole rows compare as values, in which NULL equals NULL.
SELECT x.k, x.b, x = y, x.* <> y.*, x IS DISTINCT FROM y, ROW(x.*) = ROW(y.*) FROM r x LEFT JOIN r y ON x.k = y.k
> k:bigint | b:integer | ?column?:boolean | ?column?:boolean | ?column?:boolean | ?column?:boolean
> 2 | 20 | t | f | f | t
> 3 | 30 | f | t | t | NULL
> 3 | 30 | t | f | f | t
> 3 | NULL | f | t | t | NULL
> 3 | NULL | t | f | f | NULL
> 4 | 40 | t | f | f | t
> NULL | 50 | NULL | NULL | t | NULL
SELECT x IS DISTINCT FROM y FROM (SELECT NULL::int) x LEFT JOIN (SELECT NULL::int) y ON false
> ?column?:boolean
> t
SELECT s.pair = t.pair FROM (SELECT (1, NULL::int) AS pair) s, (SELECT (1, NULL::int) AS pair) t
> ?column?:boolean
> t
