package pgwire_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/mirror"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/function"
	"github.com/tarndb/tarn/query/pgwire"
)

const endless = "SELECT count(*) FROM generate_series(1, 1000000000000) g WHERE g % 7 = 9"

func init() {
	function.Register("test_panic() int4 volatile", function.Rows(func(*column.Vector, *function.Row) error { panic("on purpose") }))
}

// plainTables maintains a store that has no source or dynamic table.
type plainTables struct{ query.Maintainer }

func (plainTables) Commit(ctx context.Context, txn *mirror.Txn) error { return txn.Commit(ctx, nil) }

type server struct {
	*pgwire.Server
	address string
	engine  *query.Engine
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t testing.TB, options pgwire.Options) server {
	store, err := mirror.Open("data", mirror.Options{FS: vfs.NewMem()})
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	engine := query.NewEngine(query.Options{Store: store, Maintainer: plainTables{}, SpillDir: t.TempDir(), Password: "secret"})
	s := pgwire.NewServer(engine, options)
	served := make(chan error, 1)
	go func() { served <- s.Serve(listener) }()
	t.Cleanup(func() { must(t, errors.Join(s.Close(), <-served, store.Close())) })
	return server{s, listener.Addr().String(), engine}
}

func (s server) dial(t testing.TB, login, path string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("postgres://%s@%s/%s", login, s.address, path))
	if err == nil {
		t.Cleanup(func() { conn.Conn().Close() })
	}
	return conn, err
}

func (s server) connect(t testing.TB) *pgconn.PgConn {
	conn, err := s.dial(t, "tarn:secret", "tarn")
	must(t, err)
	return conn
}

func (s server) raw(t *testing.T) net.Conn {
	socket, err := net.Dial("tcp", s.address)
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(10*time.Second)))
	return socket
}

// value returns the first value of a statement's result, or the SQLSTATE of its error.
func value(t testing.TB, conn *pgconn.PgConn, sql string) string {
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	switch {
	case err != nil:
		return codeOf(err)
	case len(results[0].Rows) == 0:
		return results[0].CommandTag.String()
	}
	return string(results[0].Rows[0][0])
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return fmt.Sprint(err)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// lastWords returns the SQLSTATE with which the server ends a connection.
func lastWords(t *testing.T, socket net.Conn) string {
	must(t, socket.SetDeadline(time.Now().Add(10*time.Second)))
	for frontend := pgproto3.NewFrontend(socket, socket); ; {
		message, err := frontend.Receive()
		must(t, err)
		if failure, ok := message.(*pgproto3.ErrorResponse); ok && failure.Severity == "FATAL" {
			return failure.Code
		}
	}
}

func TestLoginNeedsTheUserItsPasswordAndTheDatabase(t *testing.T) {
	s := start(t, pgwire.Options{})
	for _, c := range []struct{ login, path, want string }{
		{"tarn:wrong", "tarn", "28P01"},
		{"other:secret", "tarn", "28P01"},
		{"tarn:secret", "other", "3D000"},
		{"tarn:secret", "tarn?nope=1", "42704"},
		{"tarn:secret", "tarn?client_encoding=latin1", "0A000"},
		{"tarn:secret", "tarn?options=-x", "42601"},
		{"tarn:secret", "tarn?replication=database", "0A000"},
	} {
		_, err := s.dial(t, c.login, c.path)
		expect(t, codeOf(err), c.want)
	}
}

func TestStartupSettingsAreWhatResetReturnsTo(t *testing.T) {
	conn, err := start(t, pgwire.Options{}).dial(t, "tarn:secret",
		`tarn?TimeZone=Asia/Tokyo&max_protocol_version=3.2&options=-c%20search_path%3Da,%5C%20b%20--statement-timeout%3D5s`)
	must(t, err)
	expect(t, conn.ParameterStatus("TimeZone"), "Asia/Tokyo")
	expect(t, value(t, conn, "SET search_path = c; RESET ALL"), "SET")
	expect(t, value(t, conn, "SHOW search_path"), "a, b")
	expect(t, value(t, conn, "SHOW statement_timeout"), "5s")
	expect(t, value(t, conn, "SELECT current_user || current_database() || pg_backend_pid()"), fmt.Sprint("tarntarn", conn.PID()))
}

func TestEncryptionIsDeclinedAndOldProtocolsRefused(t *testing.T) {
	socket := start(t, pgwire.Options{}).raw(t)
	send := func(code uint32) {
		_, err := socket.Write(binary.BigEndian.AppendUint32([]byte{0, 0, 0, 8}, code))
		must(t, err)
	}
	for _, request := range []uint32{80877104, 80877103} {
		send(request)
		answer := make([]byte, 1)
		_, err := io.ReadFull(socket, answer)
		must(t, err)
		expect(t, string(answer), "N")
	}
	send(2 << 16)
	expect(t, lastWords(t, socket), "0A000")
}

func TestLimitsRefuseQuickly(t *testing.T) {
	expect(t, lastWords(t, start(t, pgwire.Options{LoginTimeout: 20 * time.Millisecond}).raw(t)), "57014")

	s := start(t, pgwire.Options{MaxConnections: 1})
	socket := s.raw(t)
	_, err := socket.Write([]byte{0, 1, 0, 0})
	must(t, err)
	expect(t, lastWords(t, socket), "08P01")

	socket = s.connect(t).Conn()
	_, err = s.dial(t, "tarn:secret", "tarn")
	expect(t, codeOf(err), "53300")
	_, err = socket.Write([]byte{'Q', 0x7f, 0, 0, 0})
	must(t, err)
	expect(t, lastWords(t, socket), "08P01")
}

func TestMalformedMessagesFailAlone(t *testing.T) {
	conn := start(t, pgwire.Options{}).connect(t)
	for _, kind := range []byte("PBDEC") {
		_, err := conn.Conn().Write([]byte{kind, 0, 0, 0, 5, 'x', 'S', 0, 0, 0, 4})
		must(t, err)
		message, err := conn.ReceiveMessage(t.Context())
		must(t, err)
		expect(t, message.(*pgproto3.ErrorResponse).Code, "08P01")
		_, err = conn.ReceiveMessage(t.Context())
		must(t, err)
	}
	expect(t, value(t, conn, "SELECT 1"), "1")
}

func TestIdleTransactionIsEnded(t *testing.T) {
	conn := start(t, pgwire.Options{}).connect(t)
	value(t, conn, "SET idle_in_transaction_session_timeout = 20; BEGIN")
	expect(t, lastWords(t, conn.Conn()), "25P03")
}

func TestPanicFailsOneStatement(t *testing.T) {
	conn := start(t, pgwire.Options{}).connect(t)
	expect(t, value(t, conn, "SELECT test_panic()"), "XX000")
	expect(t, value(t, conn, "DECLARE c CURSOR FOR SELECT test_panic(); FETCH c"), "XX000")
	expect(t, value(t, conn, "SELECT 1"), "1")
}

func TestCancelStopsTheRunningStatementOnly(t *testing.T) {
	conn := start(t, pgwire.Options{}).connect(t)
	for _, sql := range []string{endless, "DECLARE c CURSOR FOR " + endless + "; FETCH c"} {
		answer := make(chan string)
		go func() { answer <- value(t, conn, sql) }()
		// A request that comes before the statement has begun does nothing.
		for got := ""; got == ""; {
			must(t, conn.CancelRequest(t.Context()))
			select {
			case got = <-answer:
				expect(t, got, "57014")
			case <-time.After(20 * time.Millisecond):
			}
		}
		must(t, conn.CancelRequest(t.Context()))
		expect(t, value(t, conn, "SELECT 1"), "1")
	}
}

func TestCloseEndsBusyIdleAndStalledClients(t *testing.T) {
	s := start(t, pgwire.Options{})
	idle, busy, stalled, copying := s.connect(t), s.connect(t), s.connect(t), s.connect(t)
	value(t, idle, "CREATE TABLE t (a int); COMMIT; BEGIN; DECLARE c CURSOR FOR SELECT generate_series(1, 1000000); FETCH c")
	for conn, sql := range map[*pgconn.PgConn]string{busy: endless, stalled: "SELECT generate_series(1, 1000000000)", copying: "COPY t FROM STDIN"} {
		conn.Frontend().Send(&pgproto3.Query{String: sql})
		must(t, conn.Frontend().Flush())
	}
	_, err := stalled.ReceiveMessage(t.Context())
	must(t, errors.Join(err, s.Close()))
	for _, conn := range []*pgconn.PgConn{idle, busy, copying} {
		expect(t, lastWords(t, conn.Conn()), "57P01")
	}
}

func TestLargeResultsKeepTheirOrder(t *testing.T) {
	const rows = 30000
	conn := start(t, pgwire.Options{}).connect(t)
	value(t, conn, "CREATE TABLE t AS SELECT g, repeat('x', g % 500) AS filler FROM generate_series(1, 30000) g")
	for _, sql := range []string{"SELECT * FROM t ORDER BY g", "INSERT INTO t SELECT * FROM t ORDER BY g RETURNING *"} {
		result := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
		must(t, result.Err)
		expect(t, strconv.Itoa(len(result.Rows)), strconv.Itoa(rows))
		for i, row := range result.Rows {
			if string(row[0]) != strconv.Itoa(i+1) || string(row[1]) != strings.Repeat("x", (i+1)%500) {
				t.Fatalf("row %d is %q", i+1, row)
			}
		}
	}
}

func TestFailedCopyLeavesTheConnectionInStep(t *testing.T) {
	conn := start(t, pgwire.Options{}).connect(t)
	value(t, conn, "CREATE TABLE t (a int)")
	half := strings.Repeat("123456\n", 400000)
	_, err := conn.CopyFrom(t.Context(), strings.NewReader(half+"x\n"+half), "COPY t FROM STDIN")
	failure, _ := errors.AsType[*pgconn.PgError](err)
	expect(t, failure.Where, `COPY t, line 400001, column a: "x"`)
	expect(t, value(t, conn, "SELECT count(*) FROM t"), "0")
}

func TestAnswersWithNoRowsAreSentAsTheyGather(t *testing.T) {
	conn := start(t, pgwire.Options{}).connect(t)
	conn.Frontend().Send(&pgproto3.Query{String: strings.Repeat("SELECT "+strings.Repeat("1,", 999)+"1 WHERE false;", 4) + endless})
	must(t, errors.Join(conn.Frontend().Flush(), conn.Conn().SetDeadline(time.Now().Add(time.Minute))))
	_, err := conn.Frontend().Receive()
	must(t, err)
}
