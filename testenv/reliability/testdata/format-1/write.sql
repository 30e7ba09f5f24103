ALTER TABLE members ADD COLUMN rank int DEFAULT 7, DROP COLUMN gone, ALTER COLUMN age TYPE bigint;
INSERT INTO members (name, age, rank) VALUES ('second', 5000000000, 1);
UPDATE regions SET region = 'moved' WHERE city = 'city-1';

UPDATE model.stage SET stage = 1;
TABLE model.writes \gexec
TABLE model.refreshes \gexec
REFRESH TABLE lake_mirror;
REFRESH TABLE lake_sums;
SELECT behind FROM tarn.sinks \watch
--> f

-- The directory has segments in the log, and deleted rows.
SELECT bool_or(file IS NULL), bool_or(file IS NOT NULL AND deleted_rows > 0) FROM tarn.segments;
--> t|t
