package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/tarndb/tarn/testenv/tpch"
)

// changedRows is the size of one round of changes.
const changedRows = 1000

// churn is one table's share of each round. A third of it is inserts, a third deletes and the rest updates, of rows that
// are scattered over the table. The rows to insert are real ones, which are set aside at the start.
type churn struct {
	table   string
	changed int
	// match is a condition that one row meets for each key in a list; there are as many keys as candidates.
	match      string
	candidates int
	// key returns the key of the n-th candidate, from 1. Nil stands for n itself.
	key    func(n int) int
	update string
}

// churned returns the phase in which the tables change so.
func churned(views []view, rounds int, tables ...churn) phase {
	p := phase{views: views, changes: make([][]string, rounds)}
	for _, c := range tables {
		third := c.changed / 3
		if third > 0 {
			spare := c.where(0, third*rounds)
			p.prepare = append(p.prepare, fmt.Sprintf("CREATE TABLE spare_%s AS SELECT * FROM %[1]s%s", c.table, spare), "DELETE FROM "+c.table+spare)
		}
		for round := range rounds {
			first := third*rounds + round*(c.changed-third)
			p.changes[round] = append(p.changes[round], "UPDATE "+c.table+" SET "+c.update+c.where(first+third, c.changed-2*third))
			if third > 0 {
				p.changes[round] = append(p.changes[round], "DELETE FROM "+c.table+c.where(first, third),
					fmt.Sprintf("INSERT INTO %s SELECT * FROM spare_%[1]s%s", c.table, c.where(round*third, third)))
			}
		}
	}
	return p
}

// where selects n rows, from a place in an order of the candidates that is scattered and visits each once.
func (c churn) where(first, n int) string {
	const prime = 2_654_435_761
	keys := make([]string, n)
	for i := range keys {
		key := (first+i)*prime%c.candidates + 1
		if c.key != nil {
			key = c.key(key)
		}
		keys[i] = strconv.Itoa(key)
	}
	return " WHERE " + c.match + " IN (" + strings.Join(keys, ", ") + ")"
}

// tpchWorkload shares each round among the tables by their size.
func tpchWorkload(scale float64, rounds int) workload {
	var views []view
	for i, query := range tpch.Queries(scale) {
		views = append(views, view{queryName(i), query})
	}
	rows := func(atScaleOne float64) int { return int(atScaleOne*scale + 0.5) }
	orderKey := func(n int) int { return n/8*32 + n%8 }
	return workload{
		name: fmt.Sprint("TPC-H at scale ", scale),
		load: func(ctx context.Context, db database) error { return loadTPCH(ctx, db, scale) },
		phases: []phase{churned(views, rounds,
			churn{"lineitem", 693, "l_linenumber = 1 AND l_orderkey", rows(1_500_000), orderKey,
				"l_quantity = l_quantity + 1, l_extendedprice = l_extendedprice + 1, l_shipdate = l_shipdate + 1, l_receiptdate = l_receiptdate + 1"},
			churn{"orders", 173, "o_orderkey", rows(1_500_000), func(n int) int { return orderKey(rows(1_500_000) + 1 - n) },
				"o_totalprice = o_totalprice + 1, o_orderdate = o_orderdate + 1"},
			churn{"partsupp", 92, fmt.Sprintf("ps_suppkey = ps_partkey %% %d + 1 AND ps_partkey", rows(10_000)), rows(200_000), nil,
				"ps_availqty = ps_availqty + 1, ps_supplycost = ps_supplycost + 1"},
			churn{"part", 23, "p_partkey", rows(200_000), nil, "p_size = p_size % 50 + 1"},
			churn{"customer", 18, "c_custkey", rows(150_000), nil, "c_acctbal = c_acctbal + 1, c_nationkey = (c_nationkey + 1) % 25"},
			churn{"supplier", 1, "s_suppkey", rows(10_000), nil, "s_acctbal = s_acctbal + 1, s_nationkey = (s_nationkey + 1) % 25"})},
	}
}

func loadTPCH(ctx context.Context, db database, scale float64) error {
	data, err := tpch.Generate(ctx, scale)
	if err != nil {
		return err
	}
	if running, ok := db.(*tarnServer); ok {
		return loadTarn(ctx, running, data)
	}
	return execAll(ctx, db, duckDBLoad(schemaFor(db, tpch.Schema), data)...)
}

// salesSchema takes the numbers of sales, products and customers.
// Amounts hardly repeat, and no column but the key follows the order of the rows.
const salesSchema = `
CREATE TABLE shops (shop integer PRIMARY KEY, region integer);
CREATE TABLE products (product integer PRIMARY KEY, category integer);
CREATE TABLE sales (id bigint PRIMARY KEY, shop integer, product integer, customer integer, quantity integer, cents bigint);
INSERT INTO shops SELECT i, i %% 20 FROM generate_series(0, 999) AS s(i);
INSERT INTO products SELECT i, i %% 50 FROM generate_series(0, %[2]d) AS s(i);
INSERT INTO sales SELECT i, bits %% 1000, bits %% 1000003 %% %[2]d, bits %% 10000019 %% %[3]d,
	bits %% 19 + 1, bits %% 100000007
FROM (SELECT i, (CAST(i AS bigint) * i %% 2147483647 * 48271 + i) %% 2147483629 AS bits FROM generate_series(1, %[1]d) AS s(i)) AS seeds`

const (
	extremesByShop = "SELECT shop, min(cents) AS least, max(cents) AS most FROM sales GROUP BY shop"
	extremesOfAll  = "SELECT min(cents) AS least, max(cents) AS most, sum(cents) AS total FROM sales"
	topOfAll       = "SELECT id, cents FROM sales ORDER BY cents DESC, id LIMIT 3"
	topByShop      = `SELECT shop, id, cents FROM (
		SELECT shop, id, cents, row_number() OVER (PARTITION BY shop ORDER BY cents DESC, id) AS place FROM sales) AS ranked WHERE place <= 3`
	starJoin = `SELECT region, category, count(*) AS n, sum(cents) AS total
		FROM sales JOIN shops USING (shop) JOIN products USING (product) GROUP BY region, category`
)

func salesWorkload(rows, rounds int) workload {
	scattered := churned([]view{
		{"sum", "SELECT shop, count(*) AS n, sum(quantity) AS items, sum(cents) AS total FROM sales GROUP BY shop"},
		{"min/max", extremesByShop},
		{"count distinct", "SELECT shop, count(DISTINCT customer) AS customers FROM sales GROUP BY shop"},
		{"star join", starJoin},
		{"top 3", topByShop},
		{"one giant group: min/max/sum", extremesOfAll},
		{"one giant group: count distinct", "SELECT count(DISTINCT customer) AS customers FROM sales"},
		{"one giant group: top 3", topOfAll},
	}, rounds, churn{"sales", changedRows, "id", rows, nil, "quantity = quantity + 1, cents = (cents * 7) % 100000007, customer = customer + 1"})
	maxima := phase{views: []view{
		{"maxima deleted: min/max", extremesByShop}, {"maxima deleted: top 3", topByShop}, {"maxima deleted: one giant group", extremesOfAll},
	}}
	dimension := phase{views: []view{{"dimension row changed: star join", starJoin}}}
	for round := range rounds {
		maxima.changes = append(maxima.changes, []string{
			fmt.Sprintf("DELETE FROM sales WHERE id IN (SELECT id FROM sales ORDER BY cents DESC, id LIMIT %d)", changedRows)})
		dimension.changes = append(dimension.changes, []string{fmt.Sprint("UPDATE products SET category = category + 1 WHERE product = ", round)})
	}
	return workload{
		name: count(rows) + " sales",
		load: func(ctx context.Context, db database) error {
			return execAll(ctx, db, schemaFor(db, fmt.Sprintf(salesSchema, rows, rows/1000, rows/50)), "VACUUM sales")
		},
		phases: []phase{scattered, maxima, dimension},
	}
}
