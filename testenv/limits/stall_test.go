//go:build integration

package limits

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/tarndb/tarn/testenv"
	"github.com/tarndb/tarn/testenv/tarn"
)

// Each kind of client stalls in numbers that would hold several times the memory limit. Then another statement must
// still get a good part of it.
func TestStalledClientsStayWithinMemoryAndGiveWay(t *testing.T) {
	w := watch(t)
	w.must(t, "CREATE TABLE sink (x text)")
	const clients = 24
	part := limit() / 8
	large := fmt.Sprintf("SELECT repeat('x', %d + g) FROM generate_series(1, 1000) g", part/2)
	for _, c := range []struct {
		name  string
		short bool
		stall func(*testing.T)
	}{
		{"in a message", true, func(t *testing.T) {
			socket := w.connect(t).Conn()
			send(socket, string(binary.BigEndian.AppendUint32([]byte("Q"), uint32(part+5))), part)
		}},
		{"in COPY", false, func(t *testing.T) {
			conn := w.connect(t)
			ask(conn, "COPY sink FROM STDIN")
			send(conn.Conn(), string(binary.BigEndian.AppendUint32([]byte("d"), uint32(part+5))), part)
		}},
		{"not reading large values", true, func(t *testing.T) { ask(w.connect(t), large) }},
		{"not reading a sort", false, func(t *testing.T) {
			ask(w.connect(t), fmt.Sprintf("SELECT repeat('x', 1000) || g FROM generate_series(1, %d) g ORDER BY 1", part/1000))
		}},
		{"with a cursor", false, func(t *testing.T) { outcome(w.connect(t), "BEGIN; DECLARE c CURSOR FOR "+large+"; MOVE 1 IN c") }},
		{"with a cursor on an aggregate", false, func(t *testing.T) {
			outcome(w.connect(t), fmt.Sprintf(`BEGIN; DECLARE c CURSOR FOR
				SELECT lag(repeat('x', 1000) || g) OVER () FROM generate_series(1, %d) g; MOVE 1 IN c`, part/2000))
		}},
		{"idle after a write", false, func(t *testing.T) {
			for range 8 {
				outcome(w.connect(t), fmt.Sprintf("BEGIN; INSERT INTO sink SELECT repeat('x', 1000) || g FROM generate_series(1, %d) g", part/16000))
			}
		}},
		{"not reading from Flight", true, func(t *testing.T) {
			client, ctx, _ := w.dialFlight(t)
			if info, err := client.Execute(ctx, large); err == nil {
				_, _ = client.Client.DoGet(ctx, info.Endpoint[0].Ticket)
			}
		}},
		{"in a message to Flight", false, func(t *testing.T) {
			client, ctx, socket := w.dialFlight(t)
			socket.allowed, socket.stuck = part-mib, make(chan struct{})
			ended := make(chan struct{})
			go func() {
				defer close(ended)
				_, _ = client.Execute(ctx, strings.Repeat(" ", part))
			}()
			select {
			case <-ended:
			case <-socket.stuck:
			}
		}},
		{"on the console", false, func(t *testing.T) {
			header := w.logInToConsole(t)
			for range 4 {
				const request = `{"SQL": "SELECT repeat(chr(1), 4000000)"}`
				w.post(t, header, len(request), request, 0)
				w.post(t, header, mib, "", mib-1)
			}
		}},
	} {
		if !c.short && !testenv.Long() {
			continue
		}
		w.run(t, c.name, func(t *testing.T) {
			var stalling sync.WaitGroup
			for range clients {
				stalling.Go(func() { c.stall(t) })
			}
			stalling.Wait()
			w.awaitQuiet(t)
			sql := fmt.Sprintf("SELECT length(string_agg(repeat('x', 1000), '')) FROM generate_series(1, %d)", part/2000)
			if got := outcome(w.connect(t), sql); got != fmt.Sprint(part/2000*1000) {
				t.Errorf("a statement that needs a sixteenth of the memory gave %s", got)
			}
		})
	}
}

// Together the clients hold more than stalled ones may, and memory is refused all the while.
func TestSlowReadersAreNotTakenToHaveStalled(t *testing.T) {
	if !testenv.Long() {
		t.Skip("set TESTENV_LONG to run it")
	}
	const clients, lasting = 5, 4 * time.Second
	w, size := watch(t), limit()/10
	var reading sync.WaitGroup
	for range clients {
		socket := w.connect(t).Conn()
		frontend := pgproto3.NewFrontend(slowReader{socket, lasting / time.Duration(size/kib)}, socket)
		frontend.Send(&pgproto3.Query{String: fmt.Sprintf("SELECT repeat('x', %d)", size)})
		testenv.Require(t, frontend.Flush())
		_, err := frontend.Receive()
		testenv.Require(t, err)
		reading.Go(func() {
			for _, want := range []string{"*pgproto3.DataRow", "*pgproto3.CommandComplete"} {
				if got, err := frontend.Receive(); fmt.Sprintf("%T", got) != want {
					t.Errorf("a slow reader got %T and the error %v in place of %s", got, err, want)
				}
			}
		})
	}
	// Each value is within the limit on values.
	greedy := fmt.Sprintf("SELECT %s FROM generate_series(1, %d)", list(8, "length(string_agg(repeat('#', 1000), ''))", "+"), limit()/5000)
	for begin, conn := time.Now(), w.connect(t); time.Since(begin) < lasting/2; {
		if got := outcome(conn, greedy); got != "53200" {
			t.Errorf("a statement that needs all the memory gave %s", got)
		}
	}
	reading.Wait()
}

const kib = 1 << 10

type slowReader struct {
	io.Reader
	perKiB time.Duration
}

func (r slowReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p[:min(len(p), 256*kib)])
	time.Sleep(r.perKiB * time.Duration(n/kib))
	return n, err
}

// awaitQuiet returns once the server's memory has stopped reaching new heights.
func (w *watched) awaitQuiet(t *testing.T) {
	for last, tick := int64(-mib), time.Tick(700*time.Millisecond); w.peak.Load() >= last+mib && t.Context().Err() == nil; {
		last = w.peak.Load()
		<-tick
	}
}

// send writes a start and then filler, unless the server hangs up first.
func send(socket net.Conn, start string, filler int) {
	_, _ = io.Copy(socket, io.MultiReader(strings.NewReader(start), io.LimitReader(endless(' '), int64(filler))))
}

// ask sends a statement, and reads only the first message of its answer.
func ask(conn *pgconn.PgConn, sql string) {
	conn.Frontend().Send(&pgproto3.Query{String: sql})
	if conn.Frontend().Flush() == nil {
		_, _ = conn.Frontend().Receive()
	}
}

// choked is a socket that can be made to stop writing after some bytes.
type choked struct {
	net.Conn
	allowed int
	stuck   chan struct{}
	done    <-chan struct{}
}

func (c *choked) Write(p []byte) (int, error) {
	if c.allowed -= len(p); c.stuck != nil && c.allowed < 0 {
		close(c.stuck)
		c.stuck = nil
		<-c.done
	}
	return c.Conn.Write(p)
}

func (w *watched) dialFlight(t *testing.T) (*flightsql.Client, context.Context, *choked) {
	raw, err := net.Dial("tcp", w.flight)
	testenv.Require(t, err)
	socket := &choked{Conn: raw, done: t.Context().Done()}
	client, err := flightsql.NewClient(w.flight, nil, nil, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) { return socket, nil }))
	testenv.Require(t, err)
	t.Cleanup(func() { client.Close() })
	login := "Basic " + base64.StdEncoding.EncodeToString([]byte(tarn.User+":"+tarn.Password))
	return client, metadata.AppendToOutgoingContext(t.Context(), "authorization", login), socket
}

// logInToConsole returns the header lines that prove a login.
func (w *watched) logInToConsole(t *testing.T) string {
	body := fmt.Sprintf(`{"User": %q, "Password": %q}`, tarn.User, tarn.Password)
	response, err := http.Post("http://"+w.HTTPPort.Address()+"/api/login", "application/json", strings.NewReader(body))
	testenv.Require(t, err)
	defer response.Body.Close()
	var login struct{ Key string }
	testenv.Require(t, json.NewDecoder(response.Body).Decode(&login))
	cookie := response.Cookies()[0]
	return fmt.Sprintf("Cookie: %s=%s\r\nTarn-Key: %s\r\n", cookie.Name, cookie.Value, login.Key)
}

// post sends a request, or the start of one, and reads at most a byte of the answer.
func (w *watched) post(t *testing.T, header string, length int, body string, filler int) {
	socket, err := net.Dial("tcp", w.HTTPPort.Address())
	testenv.Require(t, err)
	t.Cleanup(func() { socket.Close() })
	send(socket, fmt.Sprintf("POST /api/sql HTTP/1.1\r\nHost: %s\r\n%sContent-Length: %d\r\n\r\n%s", w.HTTPPort.Address(), header, length, body), filler)
	if length == len(body) {
		_, _ = socket.Read(make([]byte, 1))
	}
}
