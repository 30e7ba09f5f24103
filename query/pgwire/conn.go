package pgwire

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/zap"

	"github.com/tarndb/tarn/internal/fault"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/settings"
)

const (
	// flushSize is the size at which buffered answers are written without waiting for the client to ask.
	flushSize = 64 << 10
	// farewellTime is how long a client that is being hung up on has to take what is left to write.
	farewellTime = time.Second
	// maxErrorText bounds each field of an error.
	maxErrorText = 64 << 10
)

// conn is one client's connection, and the query.Client of its session.
type conn struct {
	server *Server
	socket net.Conn
	// in and to are the socket, or TLS over it.
	in      reader
	to      io.Writer
	out     []byte
	session *query.Session
	secret  [4]byte

	// lost is why the connection cannot go on, once it cannot.
	lost error
	// skipping says that an extended query has failed, and messages are dropped until a Sync.
	skipping bool
	// sql is the text that the position of an error refers to.
	sql string
	// reported holds the settings that the client has been told of.
	reported *settings.Values
	// idleError is what to say if the read deadline passes, or nil if there is none.
	idleError error
	rows      rowEncoder
	messages  extendedMessages

	deadlineMutex sync.Mutex
	hungUp        bool
}

func newConn(server *Server, socket net.Conn) *conn {
	c := &conn{server: server, socket: socket, to: socket}
	c.in = reader{bufio.NewReaderSize(readerOf(server, socket), readBufferSize), c.wait, c.resume}
	return c
}

// progressBytes is the most that one wait moves, so that a client that is busy with a long message does not count as stalled.
const progressBytes = 256 << 10

// wait says that nothing happens until the client acts, and resume that it has.
func (c *conn) wait(held int) {
	if c.session != nil {
		c.session.Wait(held + cap(c.out))
	}
}

func (c *conn) resume() {
	if c.session != nil {
		c.session.Resume()
	}
}

// serve runs the connection to its end.
func (c *conn) serve() {
	debug.SetPanicOnFault(true) // Statements read mapped files on this goroutine.
	defer func() {
		if cause := recover(); cause != nil {
			c.server.options.Logger.Error("connection panicked", zap.Any("cause", cause), zap.Stack("stack"))
			c.farewell(fault.Error(cause))
		}
	}()
	c.limitWait(c.server.options.LoginTimeout, sqlerr.New(sqlerr.QueryCanceled, "canceling authentication due to timeout"))
	if err := c.login(); err != nil {
		c.farewell(err)
		return
	}
	c.ready()
	for c.lost == nil {
		c.wait(0)
		kind, body, err := c.in.message(maxMessage)
		if c.resume(); err != nil && !sqlerr.Is(err, sqlerr.OutOfMemory) {
			c.lose(err)
			break
		}
		if c.limitWait(0, nil); err != nil {
			c.refuse(kind, err)
		} else {
			c.handle(kind, body)
		}
	}
	c.farewell(c.lost)
}

func (c *conn) handle(kind byte, body []byte) {
	switch {
	case kind == 'X':
		c.lose(io.EOF)
	case kind == 'S':
		c.skipping, c.sql = false, ""
		c.fail(c.session.Sync())
		c.ready()
	case c.skipping:
	case kind == 'Q':
		c.fail(c.simpleQuery(body))
		c.ready()
	case kind == 'H':
		c.lose(c.flush())
	case kind == 'F':
		c.fail(sqlerr.Unsupported("the function call message"))
		c.ready()
	case kind == 'd' || kind == 'c' || kind == 'f':
		// These are the rest of a COPY that has failed.
	default:
		if err := c.extended(kind, body); err != nil {
			c.failExtended(err)
		} else {
			c.lose(c.flushIfFull(context.Background()))
		}
	}
}

// refuse answers a message that there was no memory for.
func (c *conn) refuse(kind byte, err error) {
	switch {
	case c.skipping || kind == 'd':
	case kind == 'Q':
		c.fail(err)
		c.ready()
	default:
		c.failExtended(err)
	}
}

func (c *conn) failExtended(err error) {
	c.fail(err)
	c.skipping = true
	c.lose(c.flush())
}

func (c *conn) simpleQuery(body []byte) error {
	if len(body) == 0 || body[len(body)-1] != 0 {
		return violation("invalid string in message")
	}
	c.sql = string(body[:len(body)-1])
	return c.session.Run(c.sql)
}

// fail aborts the transaction and tells the client why, if there is an error.
func (c *conn) fail(err error) {
	if err == nil {
		return
	}
	c.session.Abort()
	if sqlerr.Is(err, sqlerr.AdminShutdown) {
		c.lose(err)
	}
	if c.lost == nil {
		c.send(c.response("ERROR", sqlerr.From(err)))
	}
}

// lose ends the connection after the present message, if there is an error.
func (c *conn) lose(err error) {
	if c.lost == nil {
		c.lost = err
	}
}

// farewell tells the client why its connection ends, unless the client or the network ended it.
func (c *conn) farewell(err error) {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.deadlineMutex.Lock()
		if err = c.idleError; c.hungUp {
			err = query.ErrTerminated
		}
		c.deadlineMutex.Unlock()
		if c.session != nil {
			err = cmp.Or(c.session.Ending(), err)
		}
	}
	if !isRefusal(err) {
		return
	}
	c.server.options.Logger.Debug("closing a connection", zap.Stringer("client", c.socket.RemoteAddr()), zap.Error(err))
	c.Hangup()
	c.send(c.response("FATAL", sqlerr.From(err)))
	_, _ = c.to.Write(c.out) // The connection closes whether or not the client hears.
}

// ready tells the client that the session waits for it.
func (c *conn) ready() {
	if c.lost != nil {
		return
	}
	c.sql = ""
	c.reportSettings()
	c.out = append(c.out, 'Z', 0, 0, 0, 5, byte(c.session.Status()))
	c.lose(c.flush())
	c.limitWait(c.session.IdleLimit())
}

func (c *conn) reportSettings() {
	current := c.session.Settings()
	if current == c.reported {
		return
	}
	for name, value := range current.Reported(c.reported) {
		c.send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	c.reported = current
}

// limitWait ends the connection with the error if the client keeps it waiting for longer than limit. A nil
// error lifts the limit.
func (c *conn) limitWait(limit time.Duration, err error) {
	if err == nil && c.idleError == nil {
		return
	}
	c.idleError = err
	var deadline time.Time
	if err != nil {
		deadline = time.Now().Add(limit)
	}
	c.deadlineMutex.Lock()
	defer c.deadlineMutex.Unlock()
	if !c.hungUp {
		c.lose(c.socket.SetReadDeadline(deadline))
	}
}

// Hangup makes the connection's goroutine stop waiting for the client. Any goroutine may call it.
func (c *conn) Hangup() {
	c.deadlineMutex.Lock()
	defer c.deadlineMutex.Unlock()
	c.hungUp = true
	// These fail only on a socket that is closed, where nothing waits.
	_ = c.socket.SetReadDeadline(time.Now())
	_ = c.socket.SetWriteDeadline(time.Now().Add(farewellTime))
}

// Notice sends a message that is not an error.
func (c *conn) Notice(severity string, notice *sqlerr.Error) {
	c.send((*pgproto3.NoticeResponse)(c.response(severity, notice)))
	c.lose(c.flushIfFull(context.Background()))
}

// Complete ends a statement's answer.
func (c *conn) Complete(tag query.Tag) {
	c.lose(c.flushIfFull(context.Background()))
	if tag.Command == "" {
		c.sendEmpty('I')
		return
	}
	start := len(c.out)
	c.out = endMessage(append(tag.Append(beginMessage(c.out, 'C')), 0), start)
}

func (c *conn) response(severity string, e *sqlerr.Error) *pgproto3.ErrorResponse {
	response := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: printable(e.Message), Detail: printable(e.Detail), Hint: printable(e.Hint), Where: printable(e.Where),
	}
	if s := e.Subject; s != nil {
		response.SchemaName, response.TableName, response.ColumnName, response.ConstraintName = s.Schema, s.Table, s.Column, s.Constraint
	}
	if e.Offset > 0 && e.Offset <= len(c.sql)+1 {
		response.Position = int32(utf8.RuneCountInString(c.sql[:e.Offset-1]) + 1)
	}
	return response
}

// printable makes text that quotes bad input fit for a message, whose fields are UTF-8 and end at a zero byte.
func printable(text string) string {
	if len(text) > maxErrorText {
		text = text[:maxErrorText] + "..."
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}

func (c *conn) send(message pgproto3.BackendMessage) {
	out, err := message.Encode(c.out)
	if err != nil {
		c.lose(sqlerr.From(err))
		return
	}
	c.out = out
}

func (c *conn) sendEmpty(kind byte) { c.out = append(c.out, kind, 0, 0, 0, 4) }

func (c *conn) flushIfFull(ctx context.Context) error {
	if len(c.out) < flushSize {
		return nil
	}
	return c.Flush(ctx)
}

func (c *conn) flush() error { return c.Flush(context.Background()) }

func beginMessage(buf []byte, kind byte) []byte { return append(buf, kind, 0, 0, 0, 0) }

// endMessage fills in the length of the message that began at start.
func endMessage(buf []byte, start int) []byte {
	if len(buf)-start > math.MaxInt32 {
		panic(sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of the result exceeds 2 GiB")) // It ends one statement.
	}
	binary.BigEndian.PutUint32(buf[start+1:], uint32(len(buf)-start-1))
	return buf
}
