\d
\dt
\dt sales.*
\dv
\di
\di sales.*
\dn (public|sales)
\dm
\ds
\df
-- tarn always has the types of two extensions, which this PostgreSQL lacks.
\dT public.[^rv]*
\dD
\dp
\dE
\dO
\des
\dy
\drds
\l tarn
\d orders
\d+ orders
\d+ samples
\d sales.lines
\d+ sales.lines
\d+ customers
\d customers_id_seq
\d customers_number_seq
\d by_number
\d big_orders
\d orders_pkey
\d+ sales.lines_pkey
SET search_path = sales;
\dt
\d lines
RESET search_path;
SELECT * FROM samples \gdesc
SELECT $1::int + 1 AS next \bind 41 \g
\copy samples TO 'samples.csv' WITH (FORMAT csv, HEADER)
\copy samples FROM 'samples.csv' WITH (FORMAT csv, HEADER)
\copy samples TO 'samples.bin' WITH (FORMAT binary)
\copy samples FROM 'samples.bin' WITH (FORMAT binary)
\copy (SELECT * FROM samples ORDER BY id) TO STDOUT
\set FETCH_COUNT 2
SELECT * FROM orders ORDER BY id;
