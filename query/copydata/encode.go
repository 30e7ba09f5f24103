package copydata

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/types"
)

const (
	signature = "PGCOPY\n\xff\r\n\x00"
	// endMarker, alone on a line, ends text and CSV data.
	endMarker = `\.`
	// The text format writes each of controlBytes as a backslash and the letter in the same place.
	controlBytes, controlLetters = "\b\f\n\r\t\v", "bfnrtv"
)

// Encoder writes rows in a format. It is safe for concurrent use.
type Encoder struct {
	*Format
	values []codec.Encoder
	// special marks the bytes that make a value need quotes or escapes.
	special [256]bool
}

// NewEncoder returns an encoder of rows with the given types. Text gives the encoder of a type's text format.
func NewEncoder(format *Format, columnTypes []types.Type, text func(types.Type) codec.Encoder) *Encoder {
	e := &Encoder{Format: format}
	for _, t := range columnTypes {
		if format.binary {
			e.values = append(e.values, codec.BinaryEncoder(t))
		} else {
			e.values = append(e.values, text(t))
		}
	}
	special := []byte(controlBytes + `\`)
	if format.csv {
		special = []byte{'\n', '\r', format.quote}
	}
	for _, b := range append(special, format.delimiter) {
		e.special[b] = true
	}
	return e
}

// Header returns what comes before the rows, which may be nothing.
func (e *Encoder) Header() []byte {
	if e.binary {
		return append([]byte(signature), 0, 0, 0, 0, 0, 0, 0, 0)
	}
	if !e.header {
		return nil
	}
	var line []byte
	for i, name := range e.names {
		if i > 0 {
			line = append(line, e.delimiter)
		}
		line = e.protect(append(line, name...), len(line), false)
	}
	return append(line, '\n')
}

// Trailer returns what comes after the rows, which may be nothing.
func (e *Encoder) Trailer() []byte {
	if e.binary {
		return []byte{0xff, 0xff}
	}
	return nil
}

// AppendRow appends one row of a batch.
func (e *Encoder) AppendRow(buf []byte, batch *column.Batch, row int) []byte {
	if e.binary {
		return AppendTuple(buf, e.values, batch.Columns, row)
	}
	for i, v := range batch.Columns {
		if i > 0 {
			buf = append(buf, e.delimiter)
		}
		if v.IsNull(row) {
			buf = append(buf, e.null...)
		} else {
			buf = e.protect(e.values[i](buf, v, row), len(buf), e.forceQuote[i])
		}
	}
	return append(buf, '\n')
}

// AppendTuple appends the number of columns and then the length and bytes of each value, which is a row
// both of binary COPY and of a query's result.
func AppendTuple(buf []byte, encoders []codec.Encoder, columns []*column.Vector, row int) []byte {
	buf = binary.BigEndian.AppendUint16(buf, uint16(len(columns)))
	for i, v := range columns {
		buf = append(buf, 0xff, 0xff, 0xff, 0xff)
		if !v.IsNull(row) {
			start := len(buf)
			buf = encoders[i](buf, v, row)
			binary.BigEndian.PutUint32(buf[start-4:], uint32(len(buf)-start))
		}
	}
	return buf
}

// protect quotes or escapes the value that ends buf, if it needs that.
func (e *Encoder) protect(buf []byte, start int, force bool) []byte {
	value := buf[start:]
	ambiguous := e.csv && (force || string(value) == e.null || len(e.names) == 1 && string(value) == endMarker)
	if !ambiguous && !slices.ContainsFunc(value, func(b byte) bool { return e.special[b] }) {
		return buf
	}
	// The protected form is built after the plain one, and then moved over it.
	end := len(buf)
	if e.csv {
		buf = e.appendQuoted(buf, value)
	} else {
		buf = e.appendEscaped(buf, value)
	}
	return append(buf[:start], buf[end:]...)
}

func (e *Encoder) appendQuoted(buf, value []byte) []byte {
	buf = append(buf, e.quote)
	for _, b := range value {
		if b == e.quote || b == e.escape {
			buf = append(buf, e.escape)
		}
		buf = append(buf, b)
	}
	return append(buf, e.quote)
}

func (e *Encoder) appendEscaped(buf, value []byte) []byte {
	for _, b := range value {
		if e.special[b] {
			buf = append(buf, '\\')
			if i := strings.IndexByte(controlBytes, b); i >= 0 {
				b = controlLetters[i]
			}
		}
		buf = append(buf, b)
	}
	return buf
}
