CREATE TABLE dept (id int PRIMARY KEY, name text NOT NULL, city varchar(10));
INSERT INTO dept VALUES (1, 'build', 'Oslo'), (2, 'sales', 'Lima'), (3, 'legal', NULL), (4, 'empty', 'Oslo');

CREATE TABLE emp (id bigint PRIMARY KEY, dept int, name text, pay numeric(8,2), hired date, boss bigint, tags text[]);
INSERT INTO emp VALUES
  (1, 1, 'ann', 300, '2020-01-15', NULL, '{go,sql}'),
  (2, 1, 'bob', 200.5, '2020-02-01', 1, '{go}'),
  (3, 2, 'cy', 200.5, '2021-07-04', 1, '{}'),
  (4, 2, 'di', NULL, '2021-07-04', 3, NULL),
  (5, NULL, 'ed', 50, NULL, 3, '{NULL,sql}'),
  (6, 3, NULL, 75.25, '2023-12-31', 2, '{law}');

CREATE TABLE l (k int, a text);
INSERT INTO l VALUES (1, 'x'), (2, 'y'), (2, 'y'), (3, NULL), (NULL, 'z');

CREATE TABLE r (k bigint, b int);
INSERT INTO r VALUES (2, 20), (3, 30), (3, NULL), (4, 40), (NULL, 50);

CREATE TABLE none (k int, v int);

CREATE TABLE kinds (s smallint, f real, d float8, c char(3), v varchar(5), b bool, t time, ts timestamp, tz timestamptz,
  i interval, u uuid, j json, jb jsonb, bin bytea, ints int[]);
INSERT INTO kinds VALUES
  (1, 1.5, 0.1, 'a', 'a', true, '01:00', '2024-02-29 12:00', '2024-02-29 12:00+02', '1 day',
    '00000000-0000-0000-0000-000000000001', '{"a": 1}', '{"a": [1, 2], "b": {"c": null}}', '\x01ff', '{1,2,3}'),
  (-2, 'NaN', -1e10, 'abc', 'b ', false, '23:30', '1999-12-31 23:59:59.5', '2024-03-01 00:00Z', '-1 month 3 hours',
    'ffffffff-0000-0000-0000-000000000001', '[1, "x"]', '[1, "x"]', '', '{NULL,2}'),
  (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
