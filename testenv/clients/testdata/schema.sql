CREATE TABLE orders (
    id     bigint PRIMARY KEY,
    city   varchar(40) DEFAULT 'Oslo',
    gone   int,
    total  numeric(12,2) NOT NULL DEFAULT 0,
    placed timestamptz DEFAULT now(),
    CONSTRAINT positive CHECK (id > 0)
);
ALTER TABLE orders DROP COLUMN gone;
INSERT INTO orders VALUES
    (1, 'Oslo', 10.50, '2024-01-02 03:04:05+00'), (2, 'Tromsø', 7, '2024-02-03 00:00:00.5+00'), (3, NULL, 0, '2024-03-04 12:00+02');

CREATE SCHEMA sales;
CREATE TABLE sales.lines (sku text, "Order" bigint, quantity int NOT NULL, PRIMARY KEY ("Order", sku));
INSERT INTO sales.lines VALUES ('nail', 1, 100), ('screw', 1, 5), ('nail', 2, 7);

CREATE TABLE samples (
    id int, flag boolean, small smallint, single real, wide double precision, exact numeric, note text, code char(3), raw bytea,
    day date, clock time, moment timestamp(3), span interval, key uuid, plain json, document jsonb, numbers int[], words text[]
);
INSERT INTO samples VALUES
    (1, true, -7, 1.5, 1e-7, -1234567890.123456789, 'it''s "é"', 'ab', '\x00ff', '2024-02-29', '23:59:59.25', '1999-12-31 23:59:59.125',
     '3 days 04:05:06', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"b": 1,  "a": 2}', '{"b": [1, null], "a": 2}', '{1,NULL,3}', '{"a b",""}');
INSERT INTO samples (id) VALUES (2);

CREATE VIEW big_orders AS SELECT id, total FROM orders WHERE total > 8;

CREATE TABLE customers (id serial PRIMARY KEY, number bigint GENERATED ALWAYS AS IDENTITY (START 100), email text UNIQUE, city text);
CREATE INDEX ON customers (city, email DESC);
CREATE UNIQUE INDEX by_number ON customers (number);
COMMENT ON TABLE customers IS 'Who orders';
COMMENT ON COLUMN customers.email IS 'Where receipts go';
