SET hg_enable_query_rewrite = off;
SET hg_enable_mirror_table_rewrite = off;

SELECT schema, count(*) FROM model.tables GROUP BY schema;
--> forms|12
--> shop|5
--> kept|19
SELECT (SELECT count(*) FROM model.orders) = (ARRAY[69, 73])[stage] FROM model.stage;
--> t

-- No table differs from its model or its query.
SELECT format('((%s) EXCEPT ALL (%s)) UNION ALL ((%2$s) EXCEPT ALL (%1$s))', got, want) FROM (
  SELECT 'TABLE ' || name, CASE schema WHEN 'forms' THEN 'TABLE model.every_type' WHEN 'shop' THEN 'TABLE model.orders' ELSE rtrim(query, ';') END
  FROM model.tables
  UNION ALL VALUES
  ('TABLE goods', 'TABLE model.goods'),
  ('TABLE events', 'TABLE model.events'),
  ('TABLE stock', 'SELECT sku, max(n) FROM model.events GROUP BY sku'),
  ('TABLE choosy', 'SELECT n FROM model.events WHERE n % 100 <> 5'),
  ('SELECT kafka_offset FROM choosy$dead_letters', 'SELECT n FROM model.events WHERE n % 100 = 5'),
  ('TABLE lake.shop.published', 'TABLE model.orders'),
  ('TABLE lake_mirror', 'SELECT id, total FROM model.orders'),
  ('TABLE lake_sums', 'SELECT city, sum(total) FROM model.orders GROUP BY city'),
  ('SELECT * FROM placed WHERE id % 4 > 1',
   'SELECT id, CASE WHEN id % 6 = 1 AND id > 60 THEN ''moved'' ELSE ''region-'' || id % 2 END FROM model.orders WHERE id % 6 < 4 AND id % 4 > 1'),
  ('SELECT id FROM goods WHERE id IN (7, 10, 1199)', 'SELECT id FROM model.goods WHERE id IN (7, 10, 1199)'),
  ('SELECT id FROM goods WHERE label = ''label-77''', 'SELECT id FROM model.goods WHERE label = ''label-77'''),
  ('SELECT id FROM goods WHERE shelf = 2 AND tags @> ''{t5}''', 'SELECT id FROM model.goods WHERE id % 8 = 2 AND id % 23 = 5'),
  ('SELECT id FROM goods WHERE text_search(note, ''red w17'', mode => ''phrase'') > 0', 'SELECT id FROM model.goods WHERE id % 3 = 0 AND id % 41 = 17'),
  ('SELECT id FROM shop.arranged WHERE buyer = 14', 'SELECT id FROM model.orders WHERE buyer = 14'),
  ('SELECT * FROM shop.cold WHERE id = 8', 'SELECT * FROM model.orders WHERE id = 8')
) AS pairs (got, want) \gexec

-- The sink has sent each change once.
SELECT (SELECT array_agg(total ORDER BY city) FROM received) = array_agg(total ORDER BY city) FROM kept.sent \watch
--> t

SELECT id FROM points ORDER BY place <-> '[3,5,1,0]' LIMIT 1;
--> 163
SELECT id FROM points ORDER BY place <#> '[1,1,0,0]' LIMIT 1;
--> 1023
SELECT am_name, built_rows = target_rows FROM hg_show_build_index_progress('points');
--> hnsw|t
--> ivfpq|t

SELECT * FROM members WHERE id < 3;
--> 1|first|30|{"b":1, "a":2}|7
--> 2|second|5000000000|NULL|1
SELECT col_description('members'::regclass, 2), has_column_privilege('reader', 'members', 'id', 'SELECT'), has_table_privilege('reader', 'members', 'SELECT');
--> as it is printed|t|f

-- These stay as they were filled.
TABLE daily;
--> 2024-03-01|20
--> 2024-03-02|20
--> 2024-03-03|20
SELECT count = 60 AND sum = 1830 FROM paused, model.stage WHERE stage = 1 UNION ALL SELECT true FROM model.stage WHERE stage = 2;
--> t

SELECT model, compression FROM tarn.storage WHERE schema_name = 'forms' AND table_name <> model || '_' || compression;
SELECT distribution_key, buckets, clustering_key FROM tarn.storage WHERE table_name = 'arranged';
--> buyer|4|city,total:desc
SELECT extract(epoch FROM time_to_live)::bigint FROM tarn.storage WHERE table_name = 'lasting';
--> 2000000000
SELECT count(*) > 0 FROM tarn.segments WHERE table_name = 'cold' AND tablespace = 'archive' \watch
--> t
