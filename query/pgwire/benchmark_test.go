package pgwire_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tarndb/tarn/query/pgwire"
)

const accounts = 100000

// untimed spares the client the cost of watching a context.
var untimed = context.Background()

func withAccounts(b *testing.B) *pgconn.PgConn {
	conn := start(b, pgwire.Options{}).connect(b)
	value(b, conn, "CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance int, filler char(84));"+
		"INSERT INTO accounts SELECT g, 1, 0, '' FROM generate_series(0, 99999) g")
	value(b, conn, "VACUUM accounts")
	b.ReportAllocs()
	return conn
}

func benchmarkPrepared(b *testing.B, sql string, argument func(i int) int) {
	conn := withAccounts(b)
	_, err := conn.Prepare(b.Context(), "p", sql, nil)
	must(b, err)
	params := [][]byte{nil}
	for i := 0; b.Loop(); i++ {
		params[0] = strconv.AppendInt(params[0][:0], int64(argument(i)), 10)
		_, err := conn.ExecPrepared(untimed, "p", params, nil, nil).Close()
		must(b, err)
	}
}

func BenchmarkPreparedLookup(b *testing.B) {
	benchmarkPrepared(b, "SELECT balance FROM accounts WHERE id = $1", func(i int) int { return i * 7919 % accounts })
}

func BenchmarkPreparedInsert(b *testing.B) {
	benchmarkPrepared(b, "INSERT INTO accounts VALUES ($1, 1, 0, '')", func(i int) int { return accounts + i })
}

func BenchmarkSimpleLookup(b *testing.B) {
	conn := withAccounts(b)
	for i := 0; b.Loop(); i++ {
		must(b, conn.Exec(untimed, "SELECT balance FROM accounts WHERE id = "+strconv.Itoa(i*7919%accounts)).Close())
	}
}

func BenchmarkWideResult(b *testing.B) {
	conn := withAccounts(b)
	columns := make([]string, 100)
	for i := range columns {
		columns[i] = fmt.Sprintf([]string{"id * %d::int8", "'name ' || id + %d", "id %% 1000 + %d", "id / 8.0::float8 + %d"}[i%4]+" AS c%[1]d", i)
	}
	value(b, conn, "CREATE TABLE wide AS SELECT "+strings.Join(columns, ", ")+" FROM accounts")
	for name, format := range map[string]int16{"text": 0, "binary": 1} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := conn.ExecParams(untimed, "SELECT * FROM wide", nil, nil, nil, []int16{format}).Close()
				must(b, err)
			}
		})
	}
}

func BenchmarkCopy(b *testing.B) {
	conn := withAccounts(b)
	value(b, conn, "CREATE TABLE events (id int8, name text, amount numeric(12,2), day date, quantity int)")
	var data bytes.Buffer
	for i := range 500000 {
		fmt.Fprintf(&data, "%d,customer number %d,%d.25,2024-03-%02d,%d\n", i, i*7919, i%10000, 1+i%28, i%50)
	}
	b.Run("in", func(b *testing.B) {
		for b.SetBytes(int64(data.Len())); b.Loop(); {
			value(b, conn, "TRUNCATE events")
			_, err := conn.CopyFrom(untimed, bytes.NewReader(data.Bytes()), "COPY events FROM STDIN CSV")
			must(b, err)
		}
	})
	b.Run("out", func(b *testing.B) {
		for b.SetBytes(int64(data.Len())); b.Loop(); {
			_, err := conn.CopyTo(untimed, io.Discard, "COPY events TO STDOUT CSV")
			must(b, err)
		}
	})
}
