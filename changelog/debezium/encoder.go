package debezium

import (
	"bytes"
	"fmt"
	"time"

	"github.com/tarndb/tarn/internal/assign"
	"github.com/tarndb/tarn/internal/catalog"
	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
	"github.com/tarndb/tarn/internal/wire"
)

// Origin says where events come from.
type Origin struct {
	Table *catalog.Table
	// Commit is the version that the events bring a consumer to.
	Commit uint64
	// Snapshot says that the events are the table's first rows.
	Snapshot bool
	Time     time.Time
}

// Encoder writes events with no schema, in forms that need none to be read back exactly. It is for one goroutine.
type Encoder struct {
	fields, key []field
	insertOp    byte
	// source is the end of every event.
	source []byte
}

type field struct {
	ordinal int
	// label is the quoted name and a colon.
	label  []byte
	encode codec.Encoder
}

// NewEncoder returns an encoder of a table's visible columns. Key lists the places of those in a record's key.
func NewEncoder(origin Origin, key []int) *Encoder {
	e := &Encoder{insertOp: 'c'}
	if origin.Snapshot {
		e.insertOp = 'r'
	}
	for i, c := range origin.Table.Visible() {
		e.fields = append(e.fields, field{i, append(quote(c.Name), ':'), distinctFromPlaceholder(c.Type)})
	}
	for _, i := range key {
		e.key = append(e.key, e.fields[i])
	}
	e.source = fmt.Appendf(nil, `","source":{"connector":"tarn","schema":%s,"table":%s,"commit":%d,"snapshot":"%t"},"ts_ms":%d}`,
		quote(origin.Table.Schema), quote(origin.Table.Name), origin.Commit, origin.Snapshot, origin.Time.UnixMilli())
	return e
}

func quote(text string) []byte { return jsonb.AppendQuoted(nil, []byte(text)) }

// AppendKey appends the key of a row.
func (e *Encoder) AppendKey(dst []byte, rows *column.Batch, row int) []byte {
	return appendObject(dst, e.key, rows, row)
}

// AppendRow appends a row as an event has it.
func (e *Encoder) AppendRow(dst []byte, rows *column.Batch, row int) []byte {
	return appendObject(dst, e.fields, rows, row)
}

// AppendEvent appends a delete if after is nil, an insert if before is, and otherwise an update.
func (e *Encoder) AppendEvent(dst []byte, before, after *column.Batch, row int) []byte {
	op := byte('u')
	if before == nil {
		op = e.insertOp
	} else if after == nil {
		op = 'd'
	}
	dst = e.AppendRow(append(dst, `{"before":`...), before, row)
	dst = e.AppendRow(append(dst, `,"after":`...), after, row)
	return append(append(append(dst, `,"op":"`...), op), e.source...)
}

func appendObject(dst []byte, fields []field, rows *column.Batch, row int) []byte {
	if rows == nil {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = wire.AppendNullable(append(dst, f.label...), f.encode, rows.Columns[f.ordinal], row)
	}
	return append(dst, '}')
}

// distinctFromPlaceholder spells a value in another way if it would read as Debezium's mark for "unchanged".
func distinctFromPlaceholder(t types.Type) codec.Encoder {
	encode, placeholder := wire.Encoder(t), assign.PlaceholderFor(t, assign.BinaryBase64)
	if placeholder == nil {
		return encode
	}
	asText := wire.Quoted(codec.TextEncoder(t, time.UTC))
	return func(dst []byte, v *column.Vector, row int) []byte {
		start := len(dst)
		if dst = encode(dst, v, row); !bytes.Equal(dst[start:], placeholder) {
			return dst
		}
		if dst = asText(dst[:start], v, row); !bytes.Equal(dst[start:], placeholder) {
			return dst
		}
		return fmt.Appendf(dst[:start], `"\u%04x%s`, placeholder[1], placeholder[2:])
	}
}
