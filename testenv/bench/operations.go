package main

// Small statements and bulk transfers, beside PostgreSQL. pgbench sends the statements.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"
)

const (
	operationRows = 1_000_000
	broadColumns  = 300
	broadRows     = 20_000
	blobRows      = 100
)

// operation is a pgbench script. A SELECT ends in \gset, which fails unless there is one row.
type operation struct {
	name, script string
	flags        []string
	// check is a query of one row. After the run, it must give the script's count of runs, added to what it gave before.
	check string
}

const (
	anyRow        = "\\set id random(1, 1000000)\n"
	insertScript  = anyRow + "INSERT INTO entries (account, note) VALUES (:id, 'a note')"
	updateScript  = anyRow + "UPDATE people SET logins = logins + 1 WHERE name = 'person ' || :id::text"
	entriesCheck  = "SELECT count(*) FROM entries"
	loginsCheck   = "SELECT sum(logins) FROM people"
	textKeyScript = anyRow + `SELECT city, logins FROM people WHERE name = 'person ' || :id::text \gset`
)

var operations = []operation{
	{name: "look-up by a text key", script: textKeyScript},
	{name: "look-up by a key of two columns", script: anyRow + "\\set shop :id % 1000\n\\set item :id / 1000\n" +
		`SELECT amount FROM stock WHERE shop = :shop AND item = :item \gset`},
	{name: "100 rows of a key's range", script: "\\set shop random(1, 999)\n" +
		`SELECT sum(amount) FROM stock WHERE shop = :shop AND item BETWEEN 100 AND 199 \gset`},
	{name: "look-up and join", script: anyRow + "\\set shop :id % 1000\n\\set item :id / 1000\n" +
		`SELECT p.city FROM stock AS s JOIN people AS p ON p.name = s.keeper WHERE s.shop = :shop AND s.item = :item \gset`},
	{name: "look-up of a row of 300 columns", script: fmt.Sprintf("\\set id random(1, %d)\nSELECT * FROM broad WHERE id = :id \\gset", broadRows)},
	{name: "look-up of a 1 MB value", script: fmt.Sprintf("\\set id random(1, %d)\nSELECT body FROM blobs WHERE id = :id \\gset", blobRows)},
	{name: "look-ups on 200 connections", script: textKeyScript, flags: []string{"--client=200", "--jobs=2"}},
	{name: "a connection for each look-up", script: textKeyScript, flags: []string{"--connect"}},
	{name: "INSERT of one row", script: insertScript, check: entriesCheck},
	{name: "INSERT of one row, 16 at a time", script: insertScript, flags: []string{"--client=16"}, check: entriesCheck},
	{name: "UPDATE of one row", script: updateScript, check: loginsCheck},
	{name: "UPDATE of one row, 16 at a time", script: updateScript, flags: []string{"--client=16"}, check: loginsCheck},
	{name: "UPDATE of a row of 300 columns", check: "SELECT sum(c1) FROM broad",
		script: fmt.Sprintf("\\set id random(1, %d)\nUPDATE broad SET c1 = c1 + 1 WHERE id = :id", broadRows)},
	{name: "a transaction of three statements", script: "BEGIN;\n" + updateScript + ";\n" + insertScript + ";\n" + textKeyScript + "\nCOMMIT;", check: entriesCheck},
	{name: "look-up by a text key, after the writes", script: textKeyScript},
}

func operationTables() []string {
	var columns, values []string
	for n := 1; n < broadColumns; n++ {
		sqlType, value := "integer", fmt.Sprintf("i * %d %% 100003", n)
		if n%3 == 0 {
			sqlType, value = "text", "'v' || "+value
		}
		columns, values = append(columns, fmt.Sprintf("c%d %s", n, sqlType)), append(values, value)
	}
	from := func(rows int) string { return fmt.Sprintf(" FROM generate_series(1, %d) AS series (i)", rows) }
	return []string{
		"CREATE TABLE people (name text PRIMARY KEY, city text, logins integer)",
		"INSERT INTO people SELECT 'person ' || i, 'city ' || i % 500, 0" + from(operationRows),
		"CREATE TABLE stock (shop integer, item integer, amount numeric(12,2), keeper text, PRIMARY KEY (shop, item))",
		"INSERT INTO stock SELECT i % 1000, i / 1000, i % 9973 * 0.01, 'person ' || 1 + i::bigint * 7919 % 1000000" + from(operationRows),
		"CREATE TABLE entries (id bigserial PRIMARY KEY, account integer, note text)",
		"CREATE TABLE broad (id integer PRIMARY KEY, " + strings.Join(columns, ", ") + ")",
		"INSERT INTO broad SELECT i, " + strings.Join(values, ", ") + from(broadRows),
		"CREATE TABLE blobs (id integer PRIMARY KEY, body text)",
		"INSERT INTO blobs SELECT i, (SELECT string_agg(md5((i * j)::text), '' ORDER BY j) FROM generate_series(1, 31250) AS parts (j))" + from(blobRows),
		"VACUUM ANALYZE",
	}
}

// transfers are the tables that are copied out, and then into an empty table of the same definition.
var transfers = []struct{ name, table, format string }{
	{"1M rows as CSV", "stock", "csv"}, {"1M rows in binary", "stock", "binary"},
	{"20,000 rows of 300 columns as text", "broad", "text"}, {"100 values of 1 MB as CSV", "blobs", "csv"},
}

func benchOperations(ctx context.Context, o *options) (_ []measurement, failures error) {
	var sheet sheet
	referee := newReferee()
	for _, s := range o.chosen(postgreSQL, tarnDB) {
		log.Printf("operations: %s", s)
		db, err := startLoaded(ctx, s, operationTables()...)
		if err == nil {
			wire := db.(interface{ wire() *server }).wire()
			err = errors.Join(timeTransfers(ctx, o, s, wire, referee, &sheet), timeOperations(ctx, o, s, wire, &sheet))
			db.close()
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", s, err))
		}
	}
	return sheet, errors.Join(failures, referee.failures)
}

func timeOperations(ctx context.Context, o *options, s system, db *server, sheet *sheet) error {
	for _, op := range operations {
		if !o.includes(op.name) {
			continue
		}
		before, err := op.tally(ctx, db)
		if err != nil {
			return err
		}
		rate, runs, err := pgbench(ctx, db.url, op.script, o.duration/5, append([]string{"--protocol=prepared"}, op.flags...)...)
		if err != nil {
			return fmt.Errorf("%s: %w", op.name, err)
		}
		if after, err := op.tally(ctx, db); err != nil {
			return err
		} else if op.check != "" && after-before != runs {
			return fmt.Errorf("%s: %d runs changed %s by %d", op.name, runs, op.check, after-before)
		}
		sheet.set(measurement{name: op.name + ", a second", rate: true, speedUp: leastSpeed}, s, rate)
	}
	return nil
}

func (op operation) tally(ctx context.Context, db *server) (n int, err error) {
	if op.check == "" {
		return 0, nil
	}
	answer, err := db.query(ctx, op.check)
	if err == nil {
		_, err = fmt.Sscan(string(answer.csv), &n)
	}
	return n, err
}

func timeTransfers(ctx context.Context, o *options, s system, db *server, referee *referee, sheet *sheet) error {
	var data bytes.Buffer
	for _, t := range transfers {
		if !o.includes(t.name) {
			continue
		}
		var out, in []time.Duration
		for range 3 {
			if err := execAll(ctx, db, "DROP TABLE IF EXISTS copied", "CREATE TABLE copied (LIKE "+t.table+" INCLUDING ALL)"); err != nil {
				return err
			}
			data.Reset()
			begin := time.Now()
			if _, err := db.conn.CopyTo(ctx, &data, fmt.Sprintf("COPY %s TO STDOUT (FORMAT %s)", t.table, t.format)); err != nil {
				return err
			}
			out, begin = append(out, time.Since(begin)), time.Now()
			if _, err := db.conn.CopyFrom(ctx, &data, fmt.Sprintf("COPY copied FROM STDIN (FORMAT %s)", t.format)); err != nil {
				return err
			}
			in = append(in, time.Since(begin))
		}
		if rows, err := db.query(ctx, "SELECT * FROM copied ORDER BY 1, 2"); referee.accept(t.name, s, rows, err) {
			sheet.set(measurement{name: "COPY out, " + t.name + ", ms", speedUp: leastSpeed}, s, milliseconds(quantile(out, 0.5)))
			sheet.set(measurement{name: "COPY in, " + t.name + ", ms", speedUp: leastSpeed}, s, milliseconds(quantile(in, 0.5)))
		}
	}
	return nil
}
