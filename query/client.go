package query

import (
	"context"
	"io"
	"strconv"

	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/query/copydata"
)

// Client is where a session's answers go. Its methods, Hangup aside, are called one at a time.
type Client interface {
	// Describe announces the rows of a statement given to Run. Formats are as in Portal.
	Describe(fields []Field, formats []int16)
	// Rows takes the next rows of the running statement.
	Rows(ctx context.Context, batch *column.Batch) error
	// Flush sends the rows so far without waiting for more. It and Rows wait for the client until ctx ends.
	Flush(ctx context.Context) error
	// Watch returns a channel that is closed if the client goes away. Until stop, nothing may be asked of the client.
	Watch() (gone <-chan struct{}, stop func())
	// Complete says that a statement has succeeded.
	Complete(tag Tag)
	// Notice passes on a message whose severity is NOTICE or WARNING.
	Notice(severity string, notice *sqlerr.Error)
	// CopyIn asks for the data of COPY FROM STDIN.
	CopyIn(binary bool, columns int) (io.ReadCloser, error)
	// CopyOut takes the rows that produce gives to Rows as the data of COPY TO STDOUT.
	CopyOut(encoder *copydata.Encoder, produce func() error) error
	// SyncFollows reports whether Sync is what the client asks for after the running Execute.
	SyncFollows() bool
	// Hangup ends the connection of a session that has been terminated. Any goroutine may call it.
	Hangup()
}

// Field describes a column of a result.
type Field struct {
	Name string
	Type types.Type
	// Table and Column name the table column that the field copies, or are 0.
	Table  catalog.ID
	Column catalog.ColumnID
}

func fieldTypes(fields []Field) []types.Type {
	result := make([]types.Type, len(fields))
	for i, field := range fields {
		result[i] = field.Type
	}
	return result
}

func textFields(names ...string) []Field {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = Field{Name: name, Type: types.Text.Type()}
	}
	return fields
}

// Tag says what a statement did. The zero Tag is that of an empty statement.
type Tag struct {
	Command string
	// Rows is how many rows the command handled, if Counted.
	Rows    int64
	Counted bool
}

func counted(command string, rows int64) Tag { return Tag{Command: command, Rows: rows, Counted: true} }

// Append appends the tag as PostgreSQL spells it, such as "INSERT 0 5".
func (t Tag) Append(buf []byte) []byte {
	buf = append(buf, t.Command...)
	if t.Command == "INSERT" {
		buf = append(buf, " 0"...)
	}
	if t.Counted {
		buf = strconv.AppendInt(append(buf, ' '), t.Rows, 10)
	}
	return buf
}
