package transcript

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/tarndb/tarn/internal/types"
)

// patience is how long a script waits for an answer.
const patience = 30 * time.Second

var argumentPattern = regexp.MustCompile(`x?"(?:[^"\\]|\\.)*"|\S+`)

// client is a connection that has logged in, and is then driven message by message.
type client struct {
	t         *testing.T
	conn      *pgconn.HijackedConn
	status    byte
	lastError string
}

func connect(t *testing.T, url string) *client {
	c := &client{t: t, status: 'I'}
	conn, err := pgconn.Connect(t.Context(), url)
	c.check(err)
	c.conn, err = conn.Hijack()
	c.check(err)
	t.Cleanup(func() { c.conn.Conn.Close() })
	return c
}

func (c *client) check(err error) {
	if err != nil {
		c.t.Fatal(err)
	}
}

// request sends a line of a script, and returns the answers that the line waits for.
func (c *client) request(line string) []string {
	send := c.conn.Frontend.Send
	message, raw := strings.CutPrefix(line, "> ")
	if !raw {
		sql, data, copying := strings.Cut(line, " <<< ")
		if send(&pgproto3.Query{String: sql}); copying {
			send(&pgproto3.CopyData{Data: []byte(c.text(data))})
			send(&pgproto3.CopyDone{})
		}
		return c.receive(-1)
	}
	words := argumentPattern.FindAllString(message, -1)
	switch words[0] {
	case "Sync":
		send(&pgproto3.Sync{})
		return c.receive(-1)
	case "Wait":
		return c.receive(-1)
	case "Flush":
		send(&pgproto3.Flush{})
		return c.receive(c.number(words[1]))
	}
	send(c.message(words[0], words[1:]))
	return nil
}

func (c *client) message(kind string, args []string) pgproto3.FrontendMessage {
	switch kind {
	case "Query":
		return &pgproto3.Query{String: c.text(args[0])}
	case "Parse":
		parse := &pgproto3.Parse{Name: c.text(args[0]), Query: c.text(args[1])}
		for _, oid := range args[2:] {
			parse.ParameterOIDs = append(parse.ParameterOIDs, uint32(c.number(oid)))
		}
		return parse
	case "Bind":
		return c.bind(args)
	case "Describe":
		return &pgproto3.Describe{ObjectType: args[0][0], Name: c.text(args[1])}
	case "Close":
		return &pgproto3.Close{ObjectType: args[0][0], Name: c.text(args[1])}
	case "Execute":
		return &pgproto3.Execute{Portal: c.text(args[0]), MaxRows: uint32(c.number(args[1]))}
	case "CopyData":
		return &pgproto3.CopyData{Data: []byte(c.text(args[0]))}
	case "CopyFail":
		return &pgproto3.CopyFail{Message: c.text(args[0])}
	case "CopyDone":
		return &pgproto3.CopyDone{}
	}
	c.t.Fatalf("unknown message %s", kind)
	return nil
}

func (c *client) bind(args []string) *pgproto3.Bind {
	bind := &pgproto3.Bind{DestinationPortal: c.text(args[0]), PreparedStatement: c.text(args[1])}
	values := args[2:]
	if slash := slices.Index(values, "/"); slash >= 0 {
		for _, format := range values[slash+1:] {
			bind.ResultFormatCodes = append(bind.ResultFormatCodes, int16(c.number(format)))
		}
		values = values[:slash]
	}
	for _, word := range values {
		var value []byte
		var format int16
		if word[0] == 'x' {
			format = pgproto3.BinaryFormat
		}
		if word != "null" {
			value = append([]byte{}, c.text(word)...)
		}
		bind.Parameters, bind.ParameterFormatCodes = append(bind.Parameters, value), append(bind.ParameterFormatCodes, format)
	}
	return bind
}

func (c *client) text(word string) string {
	quoted, inHex := strings.CutPrefix(word, "x")
	text, err := strconv.Unquote(quoted)
	if c.check(err); !inHex {
		return text
	}
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	c.check(err)
	return string(data)
}

func (c *client) number(word string) int {
	n, err := strconv.Atoi(word)
	c.check(err)
	return n
}

// receive shows count messages, or all up to ReadyForQuery, which shows only if the status has changed.
func (c *client) receive(count int) (answers []string) {
	c.lastError = ""
	c.check(c.conn.Conn.SetDeadline(time.Now().Add(patience)))
	c.check(c.conn.Frontend.Flush())
	for len(answers) != count {
		message, err := c.conn.Frontend.Receive()
		if err != nil {
			c.t.Fatalf("after %q %s: %v", answers, c.lastError, err)
		}
		if ready, ok := message.(*pgproto3.ReadyForQuery); ok {
			if ready.TxStatus != c.status {
				answers, c.status = append(answers, fmt.Sprintf("status %c", ready.TxStatus)), ready.TxStatus
			}
			break
		}
		// Each server has its own name for the superuser.
		if status, ok := message.(*pgproto3.ParameterStatus); !ok || status.Name != "session_authorization" {
			answers = append(answers, c.show(message))
		}
	}
	return answers
}

func (c *client) show(message pgproto3.BackendMessage) string {
	var parts []string
	switch m := message.(type) {
	case *pgproto3.RowDescription:
		for _, field := range m.Fields {
			parts = append(parts, fmt.Sprintf("%s %s%s", field.Name, typeName(field.DataTypeOID, field.TypeModifier), strings.Repeat(" binary", int(field.Format))))
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case *pgproto3.ParameterDescription:
		for _, oid := range m.ParameterOIDs {
			parts = append(parts, typeName(oid, -1))
		}
		return "parameters (" + strings.Join(parts, ", ") + ")"
	case *pgproto3.DataRow:
		for _, value := range m.Values {
			parts = append(parts, showValue(value))
		}
		return "| " + strings.Join(parts, " | ") + " |"
	case *pgproto3.CommandComplete:
		return string(m.CommandTag)
	case *pgproto3.ErrorResponse:
		c.lastError = m.Message
		return showError(m)
	case *pgproto3.NoticeResponse:
		return showError((*pgproto3.ErrorResponse)(m))
	case *pgproto3.ParameterStatus:
		return fmt.Sprintf("reported %s = %q", m.Name, m.Value)
	case *pgproto3.CopyData:
		return "data " + showValue(m.Data)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3.")
}

func typeName(oid uint32, typmod int32) string {
	if t, known := types.ByOID(oid); known {
		return t.WithTypmod(typmod).String()
	}
	return strconv.Itoa(int(oid))
}

func showValue(value []byte) string {
	if value == nil {
		return "NULL"
	}
	quoted := strconv.Quote(string(value))
	switch {
	case strings.Contains(quoted, `\x`):
		return `x"` + hex.EncodeToString(value) + `"`
	case len(quoted) == len(value)+2 && len(value) > 0:
		return string(value)
	}
	return quoted
}

// showError gives the position of a syntax error or an unknown name, and the line and column in COPY data.
func showError(e *pgproto3.ErrorResponse) string {
	text := e.Severity + " " + e.Code
	if e.Code == "42703" && e.Position > 0 || strings.HasPrefix(e.Message, "syntax error") {
		text += fmt.Sprintf(" at %d", e.Position)
	}
	if place, _, _ := strings.Cut(e.Where, ":"); strings.HasPrefix(place, "COPY") && (e.Code[:2] == "22" || e.Code == "23502" || e.Code == "23514") && strings.Contains(place, "line") {
		text += " in " + place
	}
	return text
}
