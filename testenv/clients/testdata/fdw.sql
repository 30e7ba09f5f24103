CREATE EXTENSION postgres_fdw;
CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname 'tarn', fetch_size '2', fdw_tuple_cost '100');
CREATE USER MAPPING FOR CURRENT_USER SERVER remote OPTIONS (user 'tarn', password :'password');
-- The default of a serial column names a sequence, which is not imported.
IMPORT FOREIGN SCHEMA public EXCEPT (customers) FROM SERVER remote INTO public OPTIONS (import_default 'true');
IMPORT FOREIGN SCHEMA sales LIMIT TO (lines) FROM SERVER remote INTO public;
SELECT table_name, column_name, data_type, character_maximum_length, numeric_precision, is_nullable, column_default, collation_name
FROM information_schema.columns WHERE table_schema = 'public' ORDER BY table_name, ordinal_position;

SELECT * FROM samples ORDER BY id;
SELECT * FROM big_orders;
SELECT id FROM orders WHERE total > 5 AND city LIKE 'T%' AND placed < '2025-01-01' AND id = ANY ('{1,2}');
SELECT id FROM orders ORDER BY total DESC LIMIT 2 OFFSET 1;

-- The plan shows that the join and the aggregate are sent whole.
\set grouped 'SELECT o.city, count(*), sum(l.quantity) FROM orders o LEFT JOIN lines l ON l."Order" = o.id GROUP BY 1'
SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_nestloop = off;
EXPLAIN (VERBOSE, COSTS OFF) :grouped;
SELECT * FROM (:grouped) g ORDER BY count, sum;
SELECT id FROM orders o WHERE EXISTS (SELECT FROM lines l WHERE l."Order" = o.id AND quantity > 50);
RESET ALL;
SELECT n, (SELECT total FROM orders WHERE id = n) FROM generate_series(1, 4) n;

BEGIN;
INSERT INTO orders VALUES (10, 'Bodø', 1.25, '2024-05-06') RETURNING *;
SAVEPOINT kept;
INSERT INTO orders VALUES (11, 'Alta', 2, NULL);
ROLLBACK TO kept;
UPDATE orders SET total = total + 1 WHERE id > 2 AND id < 10 RETURNING id, total;
DELETE FROM lines WHERE sku = 'screw';
COMMIT;
INSERT INTO orders VALUES (10, 'Bodø', 0, NULL) ON CONFLICT DO NOTHING;
ALTER SERVER remote OPTIONS (ADD batch_size '50');
INSERT INTO lines SELECT 'bolt', n, n FROM generate_series(1, 120) n;
SELECT * FROM orders ORDER BY id;
SELECT count(*), sum(quantity) FROM lines;
TRUNCATE samples;
SELECT count(*) FROM samples;
ANALYZE lines;
SELECT reltuples FROM pg_class WHERE relname = 'lines';
