CREATE TEMPORARY TABLE began AS SELECT now() AS began;

-- The sequence goes on where it was, the unique index holds, and the default privileges apply.
INSERT INTO members (name) VALUES ('third') RETURNING id, rank;
--> 3|7
INSERT INTO members (name) VALUES ('first') ON CONFLICT (name) DO UPDATE SET rank = members.rank RETURNING id;
--> 1
CREATE TABLE later (n int);
SELECT has_table_privilege('reader', 'later', 'SELECT');
--> t

UPDATE model.stage SET stage = 2;
TABLE model.writes \gexec
DELETE FROM goods WHERE id % 10 = 0;
INSERT INTO regions VALUES ('city-9', 'region-9');
TABLE model.refreshes \gexec
REFRESH TABLE lake_mirror;
REFRESH TABLE lake_sums;

-- The paused table takes in the changes from before the directory was stored, too.
REFRESH TABLE paused;
TABLE paused EXCEPT SELECT count(*), sum(id) FROM model.orders;

-- Each table went on from its state.
SELECT DISTINCT refresh_mode FROM (
  SELECT DISTINCT ON (dynamic_table_name) refresh_mode FROM hologres.hg_dynamic_table_refresh_history, began
  WHERE dynamic_table_name <> 'rebuilt' AND rows > 0 AND refresh_start BETWEEN began AND now() ORDER BY dynamic_table_name, refresh_start
) AS first_refreshes;
--> incremental

VACUUM;
