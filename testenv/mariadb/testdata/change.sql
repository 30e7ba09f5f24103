USE shop;
CREATE TEMPORARY TABLE again AS SELECT * FROM kinds;
UPDATE again SET id = id + 10;
INSERT INTO kinds SELECT * FROM again;
UPDATE kinds SET bounded = 'changed', small = NULL WHERE id IN (2, 13);
UPDATE kinds SET id = 21 WHERE id = 1;
INSERT INTO kinds (id) VALUES (30), (31);
DELETE FROM kinds WHERE id >= 30;
INSERT INTO kinds (id, words) VALUES (40, 'the end');
