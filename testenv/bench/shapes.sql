-- Each query follows a line with its name. A line that names a system starts that system's spelling, or, if nothing follows it,
-- leaves the system out.

-- count with a filter
SELECT count(*) FROM visits WHERE advert <> 0
-- sums of three columns
SELECT sum(advert), count(*), sum(width), sum(spent) FROM visits
-- distinct users
SELECT count(DISTINCT visitor) FROM visits
-- distinct phrases
SELECT count(DISTINCT phrase) FROM visits
-- distinct users by region
SELECT region, count(DISTINCT visitor) AS n FROM visits GROUP BY region ORDER BY n DESC, region LIMIT 10
-- several aggregates and a distinct
SELECT region, sum(advert), count(*) AS n, max(width), count(DISTINCT visitor) FROM visits GROUP BY region ORDER BY n DESC, region LIMIT 10
-- top phrases
SELECT phrase, count(*) AS n FROM visits WHERE phrase <> '' GROUP BY phrase ORDER BY n DESC, phrase LIMIT 10
-- top phrases by distinct users
SELECT phrase, count(DISTINCT visitor) AS n FROM visits WHERE phrase <> '' GROUP BY phrase ORDER BY n DESC, phrase LIMIT 10
-- top users, skewed
SELECT visitor, count(*) AS n FROM visits GROUP BY visitor ORDER BY n DESC, visitor LIMIT 10
-- groups of a number and a text
SELECT visitor, phrase, count(*) AS n FROM visits GROUP BY visitor, phrase ORDER BY n DESC, visitor, phrase LIMIT 10
-- a group for each row
SELECT id, address, count(*) AS n, sum(advert) FROM visits GROUP BY id, address ORDER BY n DESC, id LIMIT 10
-- top URLs
SELECT url, count(*) AS n FROM visits GROUP BY url ORDER BY n DESC, url LIMIT 10
-- one user, no index
SELECT count(*) FROM visits WHERE visitor = 7919000
-- LIKE inside
SELECT count(*) FROM visits WHERE url LIKE '%/731/%'
-- ILIKE inside
SELECT count(*) FROM visits WHERE title ILIKE '%ITEM 73%'
-- LIKE, then groups with min of text
SELECT phrase, min(url), count(*) AS n FROM visits WHERE url LIKE '%/7%' AND phrase <> '' GROUP BY phrase ORDER BY n DESC, phrase LIMIT 10
-- top by text
SELECT phrase FROM visits WHERE phrase <> '' ORDER BY phrase LIMIT 10
-- mean length by site
SELECT site, sum(length(url)) AS total, count(*) FROM visits GROUP BY site HAVING count(*) > 100 ORDER BY total DESC, site LIMIT 25
-- regular expression: replace
SELECT regexp_replace(url, '^https?://(?:www\.)?([^/]+)/.*$', '\1') AS host, count(*) AS n FROM visits WHERE id <= 1000000 GROUP BY host ORDER BY n DESC, host LIMIT 10
-- regular expression: match
SELECT count(*) FROM visits WHERE url ~ 'site1[0-9]+\.example/[0-9]*7/'
-- DuckDB
SELECT count(*) FROM visits WHERE regexp_matches(url, 'site1[0-9]+\.example/[0-9]*7/')
-- ClickHouse
SELECT count(*) FROM visits WHERE match(url, 'site1[0-9]+\\.example/[0-9]*7/')
-- many sums
SELECT sum(width), sum(width + 1), sum(width + 2), sum(width + 3), sum(width + 4), sum(width + 5), sum(width + 6), sum(width + 7),
  sum(width * 2), sum(width * 3), sum(width - advert), sum(width + region) FROM visits
-- groups by expressions
SELECT address, address - 1, address - 2, count(*) AS n FROM visits GROUP BY address, address - 1, address - 2 ORDER BY n DESC, address LIMIT 10
-- minutes of a day
SELECT count(*) AS n, min(id) AS first FROM visits WHERE seen >= '2024-01-10' AND seen < '2024-01-11' GROUP BY date_trunc('minute', seen) ORDER BY first LIMIT 10 OFFSET 100
-- parts of a time
SELECT extract(hour FROM seen) AS h, extract(month FROM seen) AS m, count(*) FROM visits GROUP BY h, m ORDER BY h, m
-- CASE over decimals
SELECT advert, sum(CASE WHEN width > 1000 THEN spent ELSE 0 END), sum(CASE WHEN phrase = '' THEN 1 ELSE 0 END) FROM visits GROUP BY advert ORDER BY advert
-- CASE over texts
SELECT CASE WHEN advert = 0 AND width > 900 THEN url ELSE '' END AS source, count(*) AS n FROM visits WHERE site < 20 GROUP BY source ORDER BY n DESC, source LIMIT 10
-- a long IN list
SELECT count(*) FROM visits WHERE site IN (3, 17, 29, 41, 53, 67, 79, 97, 101, 113, 127, 139, 151, 163, 179, 191, 211, 223, 239, 251, 263, 277, 293, 307)
-- medians
SELECT advert, percentile_cont(0.5) WITHIN GROUP (ORDER BY width) FROM visits GROUP BY advert ORDER BY advert
-- ClickHouse
SELECT advert, quantileExactInclusive(0.5)(width) FROM visits GROUP BY advert ORDER BY advert
-- rollup
SELECT count(*), sum(n) FROM (SELECT count(*) AS n FROM visits GROUP BY ROLLUP (region, advert, width)) AS t
-- string_agg
SELECT sum(length(list)) FROM (SELECT string_agg(phrase, ',') AS list FROM visits GROUP BY site) AS t
-- ClickHouse
SELECT sum(length(list)) FROM (SELECT arrayStringConcat(groupArray(phrase), ',') AS list FROM visits GROUP BY site) AS t
-- sort of numbers
SELECT id FROM visits ORDER BY address, id LIMIT 10 OFFSET 2000000
-- sort of texts
SELECT id FROM visits ORDER BY url, id LIMIT 10 OFFSET 2000000
-- window: row_number
SELECT sum(n) FROM (SELECT row_number() OVER (PARTITION BY visitor ORDER BY id) AS n FROM visits) AS t
-- window: latest of each
SELECT count(*), sum(width) FROM (SELECT width, row_number() OVER (PARTITION BY visitor ORDER BY id DESC) AS n FROM visits) AS t WHERE n = 1
-- window: lag
SELECT sum(id - before) FROM (SELECT id, lag(id, 1, id) OVER (PARTITION BY site ORDER BY id) AS before FROM visits) AS t
-- window: running sum
SELECT max(total) FROM (SELECT sum(spent) OVER (PARTITION BY region ORDER BY id) AS total FROM visits) AS t
-- window: moving max
SELECT sum(most) FROM (SELECT max(width) OVER (ORDER BY id ROWS BETWEEN 20 PRECEDING AND CURRENT ROW) AS most FROM visits) AS t
-- strings: case and trim
SELECT max(upper(title)), min(lower(trim(title))) FROM visits
-- strings: pieces
SELECT max(substring(url, 12, 9)), max(split_part(url, '/', 4)), sum(position('example' IN url)) FROM visits
-- ClickHouse
SELECT max(substring(url, 12, 9)), max(splitByChar('/', url)[4]), sum(position(url, 'example')) FROM visits
-- strings: replace and join
SELECT sum(length(replace(url, 'example', 'org') || '?' || phrase)) FROM visits
-- strings: md5
SELECT max(md5(url)) FROM visits
-- ClickHouse
SELECT max(lower(hex(MD5(url)))) FROM visits
-- strings: from and to numbers
SELECT sum(CAST(CAST(address AS text) AS bigint) % 7), max(CAST(seen AS text)) FROM visits
-- JSON: a member
SELECT doc ->> 'kind' AS kind, count(*) FROM events GROUP BY kind ORDER BY kind
-- ClickHouse
SELECT JSONExtractString(doc, 'kind') AS kind, count(*) FROM events GROUP BY kind ORDER BY kind
-- JSON: a nested number
SELECT sum(CAST(doc -> 'order' ->> 'items' AS integer)) FROM events WHERE (doc ->> 'kind') = 'kind 3'
-- ClickHouse
SELECT sum(JSONExtractInt(doc, 'order', 'items')) FROM events WHERE JSONExtractString(doc, 'kind') = 'kind 3'
-- JSON: from text
SELECT max(CAST(raw AS jsonb) ->> 'note') FROM events
-- DuckDB
SELECT max(raw ->> 'note') FROM events
-- ClickHouse
SELECT max(JSONExtractString(raw, 'note')) FROM events
-- JSON: building
SELECT count(DISTINCT jsonb_build_object('k', id % 1000, 'n', 'x')) FROM events
-- DuckDB
SELECT count(DISTINCT json_object('k', id % 1000, 'n', 'x')) FROM events
-- ClickHouse
-- join on text
SELECT count(*), sum(p.weight) FROM visits AS v JOIN pages AS p ON p.url = v.url
-- join on two columns
SELECT count(*), sum(p.weight) FROM visits AS v JOIN pages AS p ON p.site = v.site AND p.id = v.address % 1000000
-- join on skewed keys
SELECT count(*), sum(v.width) FROM visits AS v JOIN pages AS p ON p.id * 7919 = v.visitor
-- large self-join
SELECT count(*), sum(b.width) FROM visits AS a JOIN visits AS b ON b.id = a.address % 4000000
-- anti join
SELECT count(*) FROM visits WHERE visitor NOT IN (SELECT id * 7919 FROM pages)
-- join on a range
SELECT count(*) FROM (SELECT id, weight FROM pages WHERE id <= 20000) AS a JOIN (SELECT id FROM pages WHERE id <= 20000) AS b ON b.id > a.id AND b.id < a.id + a.weight
-- ClickHouse
-- EXCEPT of texts
SELECT count(*) FROM (SELECT url FROM visits EXCEPT SELECT url FROM pages) AS t
-- ClickHouse
SELECT count(*) FROM (SELECT url FROM visits EXCEPT DISTINCT SELECT url FROM pages) AS t
-- recursion
WITH RECURSIVE tree (id) AS (SELECT CAST(1 AS bigint) UNION ALL SELECT p.id FROM tree JOIN pages AS p ON p.parent = tree.id) SELECT count(*) FROM tree
-- ClickHouse
-- a million rows out
SELECT id, visitor, url, width FROM visits WHERE id <= 1000000 ORDER BY id
