CREATE DATABASE shop;
USE shop;
CREATE TABLE kinds (id int PRIMARY KEY, tiny tinyint, utiny tinyint unsigned, small smallint, medium mediumint, uint int unsigned,
  big bigint, ubig bigint unsigned, single float, dbl double, money decimal(12,2), wide decimal(65,30), words text, padded char(5),
  bounded varchar(9), bytes varbinary(8), lob blob, day date, clock time(6), moment datetime(6), brief datetime(3),
  instant timestamp(6) NULL, yr year, choice enum('a','b','c'), choices set('x','y','z'), doc json, preset int DEFAULT 7);
INSERT INTO kinds VALUES
  (1, -128, 0, -32768, -8388608, 0, -9223372036854775808, 0, -1.5, -0.1, -9999999999.99,
   -99999999999999999999999999999999999.999999999999999999999999999999, '', '', '', '', '', '1000-01-01', '-838:59:59', '1000-01-01 00:00:00',
   '1969-12-31 23:59:59.999', '1970-01-01 00:00:01', 1901, 'a', '', '[]', NULL),
  (2, 127, 255, 32767, 8388607, 4294967295, 9223372036854775807, 18446744073709551615, 0.25, 1234567.890625, 9999999999.99,
   0.000000000000000000000000000001, 'héllo "x" \\ 😀', 'ab', 'é', x'00ff5c78', x'5c7880', '9999-12-31', '838:59:59', '9999-12-31 23:59:59.999999',
   '2024-02-29 01:02:03.456', '2038-01-19 03:14:07.999999', 2155, 'c', 'x,z', '{"a": [1, 2.50]}', 8);
INSERT INTO kinds (id, clock) VALUES (3, '-00:00:00.000001');
