package pgwire_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/query/pgwire"
)

const createSubscribed = "CREATE TABLE t (id int PRIMARY KEY, n numeric); INSERT INTO t VALUES (1, 1.0), (2, NULL)"

func run(t *testing.T, conn *pgconn.PgConn, sql string) {
	t.Helper()
	must(t, conn.Exec(t.Context(), sql).Close())
}

// nextStep returns the rows before the next of weight 0, sorted, and checks that they have its commit.
func nextStep(t *testing.T, rows *pgconn.ResultReader) (step []string) {
	t.Helper()
	for commit := ""; rows.NextRow(); {
		values := rows.Values()
		if commit != "" && commit != string(values[0]) {
			t.Fatalf("a step has the commits %s and %s", commit, values[0])
		}
		if commit = string(values[0]); string(values[1]) == "0" {
			slices.Sort(step)
			return step
		}
		step = append(step, string(bytes.Join(values[1:], []byte(" "))))
	}
	_, err := rows.Close()
	return []string{codeOf(err)}
}

func TestSubscribeGivesTheSnapshotAndThenEachRealChange(t *testing.T) {
	for protocol, subscribe := range map[string]func(*pgconn.PgConn) *pgconn.ResultReader{
		"simple": func(conn *pgconn.PgConn) *pgconn.ResultReader {
			results := conn.Exec(t.Context(), "subscribe public.t")
			results.NextResult()
			return results.ResultReader()
		},
		"extended": func(conn *pgconn.PgConn) *pgconn.ResultReader {
			return conn.ExecParams(t.Context(), "SUBSCRIBE t", nil, nil, nil, nil)
		},
	} {
		t.Run(protocol, func(t *testing.T) {
			s := start(t, pgwire.Options{})
			writer, reader := s.connect(t), s.connect(t)
			run(t, writer, createSubscribed)
			rows := subscribe(reader)
			for _, step := range [][2]string{
				{"SELECT", "1 1 1.0|1 2 "},
				{"UPDATE t SET n = n; VACUUM t; ALTER TABLE t ALTER n SET DEFAULT 0; INSERT INTO t VALUES (3, 3)", "1 3 3"},
				{"UPDATE t SET n = 1.00 WHERE id = 1", "-1 1 1.0|1 1 1.00"},
				{"TRUNCATE t; INSERT INTO t VALUES (2, NULL)", "-1 1 1.00|-1 3 3"},
			} {
				run(t, writer, step[0])
				expect(t, strings.Join(nextStep(t, rows), "|"), step[1])
			}
			must(t, reader.CancelRequest(t.Context()))
			expect(t, nextStep(t, rows)[0], "57014")
		})
	}
}

func TestASubscriptionEndsWithItsTableOrItsTime(t *testing.T) {
	s := start(t, pgwire.Options{})
	writer, reader := s.connect(t), s.connect(t)
	run(t, writer, "CREATE TABLE t (a int)")
	for _, end := range [][2]string{{"ALTER TABLE t ADD b int", "55000"}, {"ALTER TABLE t RENAME b TO c", "55000"}, {"DROP TABLE t", "42P01"}} {
		rows := reader.ExecParams(t.Context(), "SUBSCRIBE t", nil, nil, nil, nil)
		expect(t, fmt.Sprint(nextStep(t, rows)), "[]")
		run(t, writer, end[0])
		expect(t, nextStep(t, rows)[0], end[1])
	}
	run(t, writer, "CREATE TABLE t (a int); CREATE VIEW v AS TABLE t")
	for sql, code := range map[string]string{
		"SET statement_timeout = 20; SUBSCRIBE t": "57014",
		"SUBSCRIBE v":                                   "42809",
		"SUBSCRIBE missing":                             "42P01",
		"SUBSCRIBE t LIMIT 1":                           "42601",
		"SUBSCRIBE t)":                                  "42601",
		"COPY (SUBSCRIBE t) TO 'file'":                  "0A000",
		"DECLARE c CURSOR FOR SUBSCRIBE t":              "25P01",
		"DECLARE c SCROLL CURSOR FOR SUBSCRIBE t":       "0A000",
		"BEGIN; INSERT INTO t VALUES (1); SUBSCRIBE t;": "25001",
	} {
		expect(t, sql+value(t, reader, sql), sql+code)
		run(t, reader, "ROLLBACK")
	}
}

func TestCopyOfASubscriptionIsFlushedAtOnce(t *testing.T) {
	s := start(t, pgwire.Options{})
	writer, reader := s.connect(t), s.connect(t)
	run(t, writer, "CREATE TABLE t (a text)")
	in, out := io.Pipe()
	go func() {
		_, err := reader.CopyTo(t.Context(), out, "COPY (SUBSCRIBE t) TO STDOUT (FORMAT csv, HEADER)")
		out.CloseWithError(err)
	}()
	lines := bufio.NewScanner(in)
	read := func(wants ...string) {
		for _, want := range wants {
			lines.Scan()
			expect(t, strings.TrimLeft(lines.Text(), "0123456789"), want)
		}
	}
	read("tarn_commit,tarn_weight,a", ",0,")
	run(t, writer, "INSERT INTO t VALUES ('x,y')")
	read(`,1,"x,y"`, ",0,")
	run(t, writer, "DROP TABLE t")
	read("")
	expect(t, codeOf(lines.Err()), "42P01")
}

func TestFetchFromASubscriptionReturnsWhatThereIs(t *testing.T) {
	s := start(t, pgwire.Options{})
	writer, reader := s.connect(t), s.connect(t)
	run(t, writer, createSubscribed)
	run(t, reader, "BEGIN; DECLARE c CURSOR FOR SUBSCRIBE t")
	weights := func(sql string) (all string) {
		result := reader.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
		must(t, result.Err)
		for _, row := range result.Rows {
			all += string(row[1]) + " "
		}
		return all
	}
	expect(t, weights("FETCH 1 c"), "1 ")
	run(t, writer, "DELETE FROM t WHERE id = 1")
	expect(t, weights("FETCH 2 c"), "1 0 ")
	expect(t, weights("FETCH 100 c"), "-1 0 ")
	run(t, writer, "INSERT INTO t VALUES (5, 5)")
	expect(t, weights("FETCH ALL c"), "1 0 ")
	run(t, reader, "COMMIT")
}

// exchange sends messages, and returns the kinds of those that come back until one of the last kind.
func exchange(t *testing.T, conn *pgconn.PgConn, last string, messages ...pgproto3.FrontendMessage) (kinds string) {
	t.Helper()
	for _, message := range messages {
		conn.Frontend().Send(message)
	}
	must(t, conn.Frontend().Flush())
	for !strings.HasSuffix(kinds, last) {
		message, err := conn.ReceiveMessage(t.Context())
		must(t, err)
		encoded, _ := message.Encode(nil)
		kinds += string(encoded[:1])
	}
	return kinds
}

func TestAPortalOfASubscriptionIsSuspendedAfterEachStep(t *testing.T) {
	s := start(t, pgwire.Options{})
	writer, reader := s.connect(t), s.connect(t)
	run(t, writer, createSubscribed)
	more := []pgproto3.FrontendMessage{&pgproto3.Execute{MaxRows: 50}, &pgproto3.Flush{}}
	expect(t, exchange(t, reader, "s", &pgproto3.Parse{Query: "SUBSCRIBE t"}, &pgproto3.Bind{}, more[0], more[1]), "12DDDs")
	run(t, writer, "DELETE FROM t WHERE id = 1")
	expect(t, exchange(t, reader, "s", more...), "DDs")
}

func TestAClientThatLeavesAnIdleSubscriptionIsNoticed(t *testing.T) {
	s := start(t, pgwire.Options{})
	writer, reader := s.connect(t), s.connect(t)
	run(t, writer, createSubscribed)
	exchange(t, reader, "DDD", &pgproto3.Parse{Query: "SUBSCRIBE t"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{})
	must(t, reader.Conn().Close())
	eventually(t, func() bool { return s.engine.Stats().Sessions == 1 })
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition never held")
		}
	}
}

func TestAStalledSubscriberHoldsNothingBackAndCatchesUp(t *testing.T) {
	s := start(t, pgwire.Options{})
	writer, reader := s.connect(t), s.connect(t)
	run(t, writer, "CREATE TABLE t (g int, v int, pad text); INSERT INTO t SELECT i % 100, i % 7, repeat('x', 1000) FROM generate_series(1, 12000) i")
	rows := reader.ExecParams(t.Context(), "SUBSCRIBE t", nil, nil, nil, nil)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		run(t, writer, fmt.Sprintf([]string{
			"UPDATE t SET v = (v + 1) %% 7 WHERE g = %d", "DELETE FROM t WHERE g = %d", "INSERT INTO t SELECT * FROM t WHERE g = %d",
		}[random.IntN(3)], random.IntN(100)))
	}
	run(t, writer, "VACUUM t")
	got, want := map[string]int{}, map[string]int{}
	for _, row := range writer.ExecParams(t.Context(), "TABLE t", nil, nil, nil, nil).Read().Rows {
		want[string(bytes.Join(row, []byte(" ")))]++
	}
	for steps := 0; !maps.Equal(got, want); steps++ {
		if steps == 2 {
			t.Fatal("the snapshot and one step do not add up to the table")
		}
		for _, change := range nextStep(t, rows) {
			text, row, _ := strings.Cut(change, " ")
			weight, err := strconv.Atoi(text)
			must(t, err)
			if got[row] += weight; got[row] == 0 {
				delete(got, row)
			}
		}
	}
}

func TestAStatementIsInterruptedWhileItsClientDoesNotRead(t *testing.T) {
	const flood = "SELECT g, repeat('x', %d) FROM generate_series(1, 1000000000) g"
	for name, sql := range map[string]string{"cancel": fmt.Sprintf(flood, 1000), "timeout": "SET statement_timeout = 500;" + fmt.Sprintf(flood, 20)} {
		t.Run(name, func(t *testing.T) {
			s := start(t, pgwire.Options{})
			conn := s.connect(t)
			results := conn.Exec(t.Context(), sql)
			if name == "cancel" {
				time.Sleep(500 * time.Millisecond) // The socket fills meanwhile.
				must(t, conn.CancelRequest(t.Context()))
			}
			eventually(t, func() bool { return s.engine.Stats().Failures == 1 })
			for results.NextResult() {
				for rows, n := results.ResultReader(), 1; rows.NextRow(); n++ {
					if string(rows.Values()[0]) != strconv.Itoa(n) {
						t.Fatalf("row %d is %s", n, rows.Values()[0])
					}
				}
			}
			expect(t, codeOf(results.Close()), "57014")
			expect(t, value(t, conn, "SELECT 1"), "1")
		})
	}
}
