package console

// An answer is bounded, and says what it leaves out. Statements run to their end all the same.

import (
	"context"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/query"
	"github.com/tarndb/tarn/query/copydata"
)

const (
	maxRows        = 10_000
	maxAnswerBytes = 4 << 20
	maxMessageText = 8 << 10
	// itemBytes is what a value, column or result counts for besides its text.
	itemBytes = 16
)

type answer struct {
	Results []result   `json:"results,omitempty"`
	Notices []*message `json:"notices,omitempty"`
	// Omitted counts the results and notices for which there was no room.
	Omitted      int      `json:"omitted,omitempty"`
	Error        *message `json:"error,omitempty"`
	Milliseconds float64  `json:"milliseconds,omitempty"`
}

type result struct {
	Tag     string   `json:"tag"`
	Columns []header `json:"columns,omitempty"`
	// Rows are the first of Count, with values as psql shows them.
	Rows  [][]*string `json:"rows,omitempty"`
	Count int         `json:"count"`
}

type header struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type message struct {
	Severity string      `json:"severity"`
	Code     sqlerr.Code `json:"code"`
	Text     string      `json:"message"`
	Detail   string      `json:"detail,omitempty"`
	Hint     string      `json:"hint,omitempty"`
	// Position is in the SQL text. It counts from 1, in UTF-16 units as JavaScript does.
	Position int `json:"position,omitempty"`
}

func messageOf(severity string, err error, sql string) *message {
	e := sqlerr.From(err)
	m := &message{Severity: severity, Code: e.Code, Text: shortened(e.Message), Detail: shortened(e.Detail), Hint: shortened(e.Hint)}
	if sql != "" && e.Offset > 0 && e.Offset <= len(sql)+1 {
		m.Position = len(utf16.Encode([]rune(sql[:e.Offset-1]))) + 1
	}
	return m
}

func shortened(text string) string {
	if len(text) <= maxMessageText {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessageText], "") + "…"
}

// collector is the query.Client that makes an answer.
type collector struct {
	answer
	session  *query.Session
	current  result
	encoders []codec.Encoder
	size     int
	// full says that the current result takes no more rows.
	full bool
}

// fits takes room in the answer, if there is enough.
func (c *collector) fits(size int) bool {
	if c.size+size > maxAnswerBytes {
		return false
	}
	c.size += size
	return true
}

func (c *collector) Describe(fields []query.Field, _ []int16) {
	c.current, c.encoders, c.full = result{}, c.encoders[:0], false
	for _, field := range fields {
		c.current.Columns = append(c.current.Columns, header{field.Name, field.Type.String()})
		c.encoders = append(c.encoders, c.session.TextEncoder(field.Type))
	}
}

func (c *collector) Rows(_ context.Context, batch *column.Batch) error {
	c.current.Count += batch.Rows
	var text []byte
	for row := 0; row < batch.Rows && !c.full; row++ {
		values, size := make([]*string, len(c.encoders)), itemBytes
		for i := 0; i < len(values) && size <= maxAnswerBytes; i++ {
			if size += itemBytes; !batch.Columns[i].IsNull(row) {
				if size+batch.Columns[i].Slice(row, row+1).Size() > 2*maxAnswerBytes {
					size = 2 * maxAnswerBytes
					break
				}
				text = c.encoders[i](text[:0], batch.Columns[i], row)
				values[i], size = new(string(text)), size+len(text)
			}
		}
		if c.full = len(c.current.Rows) == maxRows || !c.fits(size); !c.full {
			c.current.Rows = append(c.current.Rows, values)
		}
	}
	return nil
}

func (c *collector) Complete(tag query.Tag) {
	ended := c.current
	ended.Tag, c.current = string(tag.Append(nil)), result{}
	size := itemBytes + len(ended.Tag)
	for _, h := range ended.Columns {
		size += itemBytes + len(h.Name) + len(h.Type)
	}
	// A result whose own rows have used up the room is still shown.
	if c.size += size; c.size <= maxAnswerBytes || ended.Rows != nil {
		c.Results = append(c.Results, ended)
	} else {
		c.Omitted++
	}
}

func (c *collector) Notice(severity string, notice *sqlerr.Error) {
	if m := messageOf(severity, notice, ""); c.fits(itemBytes + len(m.Text) + len(m.Detail) + len(m.Hint)) {
		c.Notices = append(c.Notices, m)
	} else {
		c.Omitted++
	}
}

func (*collector) Flush(context.Context) error { return sqlerr.Unsupported("SUBSCRIBE in the console") }

func (*collector) CopyIn(bool, int) (io.ReadCloser, error) {
	return nil, sqlerr.Unsupported("COPY in the console")
}

func (*collector) CopyOut(*copydata.Encoder, func() error) error {
	return sqlerr.Unsupported("COPY in the console")
}

func (*collector) Watch() (gone <-chan struct{}, stop func()) { return nil, func() {} }
func (*collector) SyncFollows() bool                          { return false }
func (*collector) Hangup()                                    {}
