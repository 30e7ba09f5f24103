package main

// nexmarkQuery is one of Nexmark's questions, in SQL that tarn and Flink both read.
type nexmarkQuery struct {
	name, sql string
	// windowed, if not empty, is what Flink runs instead: the same question with its window operators.
	windowed string
	// checksum is an integer that depends on every column of a row of the result.
	checksum string
}

const (
	bidChecksum = "auction + bidder + price + extract(minute FROM date_time) + char_length(extra)"
	// auctionChecksum covers the columns of auctionDetails.
	auctionChecksum = `char_length(item) + char_length(description) + initial_bid + reserve + extract(minute FROM opened) +
		extract(minute FROM expires) + seller + category + char_length(auction_extra)`
	auctionDetails = `a.item, a.description, a.initial_bid, a.reserve, a.date_time AS opened, a.expires, a.seller, a.category,
		a.extra AS auction_extra`
	validBids = "FROM auction a JOIN bid b ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.expires"
	// tenSeconds is the start of an event's tumbling window.
	tenSeconds = "date_bin('10 seconds', date_time, timestamp '2000-01-01')"
	tumbling   = ", DESCRIPTOR(date_time), interval '10' second))"
)

var nexmarkQueries = []nexmarkQuery{{
	name:     "q0 pass through",
	sql:      "SELECT auction, bidder, price, date_time, extra FROM bid",
	checksum: bidChecksum,
}, {
	name:     "q1 currency conversion",
	sql:      "SELECT auction, bidder, 0.908 * price AS euros, date_time, extra FROM bid",
	checksum: "auction + bidder + CAST(floor(euros) AS bigint) + extract(minute FROM date_time) + char_length(extra)",
}, {
	name:     "q2 selection",
	sql:      "SELECT auction, price FROM bid WHERE mod(auction, 123) = 0",
	checksum: "auction + price",
}, {
	name: "q3 local item suggestion",
	sql: `SELECT p.name, p.city, p.state, a.id FROM auction a JOIN person p ON a.seller = p.id
		WHERE a.category = 10 AND p.state IN ('OR', 'ID', 'CA')`,
	checksum: "char_length(name) + char_length(city) + char_length(state) + id",
}, {
	name: "q4 average price by category",
	sql: `SELECT category, avg(closing) AS mean
		FROM (SELECT a.category, max(b.price) AS closing ` + validBids + ` GROUP BY a.id, a.category) w GROUP BY category`,
	checksum: "category + CAST(floor(mean) AS bigint)",
}, {
	name: "q5 hot items",
	sql: `WITH counts AS (
			SELECT auction, slide - hop * interval '2 seconds' AS opening, sum(bids) AS bids
			FROM (SELECT auction, date_bin('2 seconds', date_time, timestamp '2000-01-01') AS slide, count(*) AS bids FROM bid GROUP BY 1, 2) s,
				generate_series(0, 4) hop
			GROUP BY 1, 2)
		SELECT auction, bids FROM (SELECT *, rank() OVER (PARTITION BY opening ORDER BY bids DESC) AS place FROM counts) r WHERE place = 1`,
	windowed: `WITH counts AS (
			SELECT auction, window_start, window_end, count(*) AS bids
			FROM TABLE(HOP(TABLE bid, DESCRIPTOR(date_time), interval '2' second, interval '10' second))
			GROUP BY auction, window_start, window_end)
		SELECT c.auction, c.bids
		FROM counts c JOIN (SELECT window_start, window_end, max(bids) AS most FROM counts GROUP BY window_start, window_end) m
			ON c.window_start = m.window_start AND c.window_end = m.window_end AND c.bids = m.most`,
	checksum: "auction + bids",
}, {
	name: "q6 average price by seller",
	sql: `SELECT seller, avg(closing) AS mean FROM (
			SELECT seller, closing, row_number() OVER (PARTITION BY seller ORDER BY expires DESC, id DESC) AS age
			FROM (SELECT a.id, a.seller, a.expires, max(b.price) AS closing ` + validBids + ` GROUP BY a.id, a.seller, a.expires) w) r
		WHERE age <= 10 GROUP BY seller`,
	checksum: "seller + CAST(floor(mean) AS bigint)",
}, {
	name: "q7 highest bid",
	sql: `SELECT auction, bidder, price, date_time, extra
		FROM (SELECT *, rank() OVER (PARTITION BY ` + tenSeconds + ` ORDER BY price DESC) AS place FROM bid) r WHERE place = 1`,
	windowed: `WITH bids AS (SELECT * FROM TABLE(TUMBLE(TABLE bid` + tumbling + `)
		SELECT auction, bidder, price, CAST(date_time AS timestamp(3)) AS date_time, extra
		FROM bids b JOIN (SELECT window_start, window_end, max(price) AS highest FROM bids GROUP BY window_start, window_end) m
			ON b.window_start = m.window_start AND b.window_end = m.window_end AND b.price = m.highest`,
	checksum: bidChecksum,
}, {
	name: "q8 new sellers",
	sql: `SELECT p.id, p.name, p.opening
		FROM (SELECT DISTINCT id, name, ` + tenSeconds + ` AS opening FROM person) p
		JOIN (SELECT DISTINCT seller, ` + tenSeconds + ` AS opening FROM auction) a ON p.id = a.seller AND p.opening = a.opening`,
	windowed: `SELECT p.id, p.name, p.window_start AS opening
		FROM (SELECT id, name, window_start, window_end FROM TABLE(TUMBLE(TABLE person` + tumbling + ` GROUP BY id, name, window_start, window_end) p
		JOIN (SELECT seller, window_start, window_end FROM TABLE(TUMBLE(TABLE auction` + tumbling + ` GROUP BY seller, window_start, window_end) a
			ON p.id = a.seller AND p.window_start = a.window_start AND p.window_end = a.window_end`,
	checksum: "id + char_length(name) + extract(minute FROM opening)",
}, {
	name: "q9 winning bids",
	sql: `SELECT item, description, initial_bid, reserve, opened, expires, seller, category, auction_extra, auction, bidder, price, date_time, extra
		FROM (SELECT ` + auctionDetails + `, b.auction, b.bidder, b.price, b.date_time, b.extra,
			row_number() OVER (PARTITION BY b.auction ORDER BY b.price DESC, b.date_time, b.bidder) AS place ` + validBids + `) r
		WHERE place = 1`,
	checksum: auctionChecksum + " + " + bidChecksum,
}, {
	name: "q15 bidding statistics",
	sql: `SELECT CAST(date_time AS date) AS bid_day, count(*) AS bids,
			count(*) FILTER (WHERE price < 10000) AS low_bids,
			count(*) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bids,
			count(*) FILTER (WHERE price >= 1000000) AS high_bids,
			count(DISTINCT bidder) AS bidders,
			count(DISTINCT bidder) FILTER (WHERE price < 10000) AS low_bidders,
			count(DISTINCT bidder) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_bidders,
			count(DISTINCT bidder) FILTER (WHERE price >= 1000000) AS high_bidders,
			count(DISTINCT auction) AS auctions,
			count(DISTINCT auction) FILTER (WHERE price < 10000) AS low_auctions,
			count(DISTINCT auction) FILTER (WHERE price >= 10000 AND price < 1000000) AS middle_auctions,
			count(DISTINCT auction) FILTER (WHERE price >= 1000000) AS high_auctions
		FROM bid GROUP BY CAST(date_time AS date)`,
	checksum: `extract(day FROM bid_day) + bids + 2 * low_bids + 3 * middle_bids + 5 * high_bids + 7 * bidders + 11 * low_bidders +
		13 * middle_bidders + 17 * high_bidders + 19 * auctions + 23 * low_auctions + 29 * middle_auctions + 31 * high_auctions`,
}, {
	name: "q20 bids with their auction",
	sql: `SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.date_time, b.extra, ` + auctionDetails + `
		FROM bid b JOIN auction a ON b.auction = a.id WHERE a.category = 10`,
	checksum: auctionChecksum + " + " + bidChecksum + " + char_length(channel) + char_length(url)",
}}
