package pgwire_test

import (
	"bufio"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query/pgwire"
)

func encoded(messages ...pgproto3.FrontendMessage) (stream []byte) {
	for _, message := range messages {
		stream, _ = message.Encode(stream)
	}
	return stream
}

// Whatever a client sends, before or after it logs in, the server answers in whole messages, none of which is an internal
// error, and lets go of the connection when the client does.
func FuzzMessages(f *testing.F) {
	sync, done := &pgproto3.Sync{}, &pgproto3.CopyDone{}
	copying := func(options, data string) []byte {
		return encoded(&pgproto3.Query{String: "COPY t FROM STDIN " + options}, &pgproto3.CopyData{Data: []byte(data)}, done)
	}
	for _, stream := range [][]byte{
		encoded(&pgproto3.Parse{Name: "s", Query: "SELECT $1, $2::text[]", ParameterOIDs: []uint32{23}}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
			&pgproto3.Bind{PreparedStatement: "s", DestinationPortal: "p", ParameterFormatCodes: []int16{1, 0}, Parameters: [][]byte{{0, 0, 0, 1}, []byte("{a}")}, ResultFormatCodes: []int16{1}},
			&pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Flush{}, &pgproto3.Close{ObjectType: 'P', Name: "p"}, sync),
		encoded(&pgproto3.Parse{}, &pgproto3.Bind{ResultFormatCodes: []int16{0, 1}}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, sync, &pgproto3.FunctionCall{}),
		encoded(&pgproto3.Query{String: "DECLARE c CURSOR FOR VALUES (1, 'a')"}, &pgproto3.Execute{Portal: "c"}, &pgproto3.CopyFail{Message: "no"}, &pgproto3.Terminate{}),
		copying("", "1\ta\\n\n\\.\n"), copying("(FORMAT csv, HEADER)", "a,b\n1,\"x\"\"y\"\n"), copying("(FORMAT json)", `{"a": 1, "b": "x"}`),
		copying("(FORMAT auto)", "a;b\n1;x\n"), copying("(FORMAT binary)", "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x04\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff"),
	} {
		f.Add(true, stream)
	}
	f.Add(false, encoded(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "tarn", "options": "-c a.b=c"}},
		&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=abc")}, &pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=YQ==")}))
	f.Add(false, encoded(&pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("1234")}))
	s := start(f, pgwire.Options{})
	value(f, s.connect(f), "CREATE TABLE t (a int, b text)")
	f.Fuzz(func(t *testing.T, loggedIn bool, stream []byte) {
		var socket net.Conn
		if loggedIn {
			socket = s.connect(t).Conn()
			stream = slices.Concat(encoded(&pgproto3.Query{String: "SET statement_timeout = 1000; BEGIN"}), stream)
		} else {
			socket = s.raw(t)
		}
		must(t, socket.SetDeadline(time.Now().Add(time.Minute)))
		go func() {
			_, _ = socket.Write(stream) // The server may hang up first.
			_ = socket.(*net.TCPConn).CloseWrite()
		}()
		answers := bufio.NewReader(socket)
		// A refusal to encrypt is one byte, and no message.
		for first, _ := answers.Peek(1); !loggedIn && string(first) == "N"; first, _ = answers.Peek(1) {
			_, _ = answers.Discard(1)
		}
		for client := pgproto3.NewFrontend(answers, nil); ; {
			message, err := client.Receive()
			if _, reset := errors.AsType[*net.OpError](err); errors.Is(err, io.ErrUnexpectedEOF) || reset && !errors.Is(err, os.ErrDeadlineExceeded) {
				return
			}
			must(t, err)
			if failure, ok := message.(*pgproto3.ErrorResponse); ok && failure.Code == string(sqlerr.InternalError) {
				t.Fatalf("%s\n%s", failure.Message, failure.Detail)
			}
		}
	})
}

func TestCopyTakesJSONAsAFormat(t *testing.T) {
	conn := start(t, pgwire.Options{}).connect(t)
	value(t, conn, "CREATE TABLE t (a int)")
	_, err := conn.CopyFrom(t.Context(), strings.NewReader(`{"a": 7}`), "COPY t (a) FROM STDIN WITH (FORMAT JSON)")
	if must(t, err); value(t, conn, "SELECT a FROM t") != "7" {
		t.Error("the row is missing")
	}
}
