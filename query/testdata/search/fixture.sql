CREATE TABLE docs (id int PRIMARY KEY, shop int, body text, v vector(3), e real[] CHECK (array_length(e, 1) = 3));
INSERT INTO docs
SELECT i, i * 7 % 10,
    concat_ws(' ', (ARRAY['red', 'blue', 'green'])[1 + i % 3], (ARRAY['fox', 'dog', 'cat', 'owl', 'fox fox'])[1 + i % 5],
        repeat('and ', i % 7), CASE WHEN i % 201 = 0 THEN 'rare' END),
    e, e
FROM generate_series(1, 600) i, LATERAL (SELECT ARRAY[4 * sin(i), 4 * sin(i * 1.7), 4 * sin(i * i)]::real[] AS e) t;
INSERT INTO docs SELECT i, 11, NULL, '[9,9,9]', '{9,9,9}' FROM generate_series(900, 929) i;
INSERT INTO docs VALUES (930, 11, '', NULL, NULL), (931, 11, '', '[0,0,0]', '{0,0,0}'), (932, 11, '', NULL, NULL), (933, 11, '', '[0,0,0]', '{0,0,0}');
CREATE TABLE shops AS SELECT i AS id, 'shop ' || i AS name, i % 2 = 0 AS open FROM generate_series(1, 6) i;
CREATE TABLE queries (id int, v vector(3), words text);
INSERT INTO queries VALUES (1, '[1,2,3]', 'red'), (2, '[-1,0,2]', 'rare owl'), (3, '[1,2,3]', 'absent'), (4, NULL, NULL);
CREATE VIEW distances AS SELECT id, shop, v <-> '[1,2,3]' AS d FROM docs;
