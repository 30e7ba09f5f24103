package copydata

import (
	"bytes"
	"encoding/binary"
	"time"
	"unsafe"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/fault"
)

var errAfterTrailer = badFormat("received copy data after EOF marker")

// chunk is some whole records, and what parsing them gave.
type chunk struct {
	*Format
	zone *time.Location
	now  int64
	data []byte
	// parsed gets a value when parse has ended. Until then the rest is parse's own.
	parsed chan struct{}

	batch    *column.Batch
	rowLines []int32
	line     int32 // the lines so far
	// ended says that the chunk holds the mark that ends the data.
	ended bool
	// flaw stopped the parsing; batch has the rows before it.
	flaw         *flaw
	skipped      int
	skippedFlaws []*flaw

	// fields holds the values of the present line, nil for NULL. Those that had escapes are in unescaped.
	fields    [][]byte
	unescaped []byte
}

// parse fills the batch. The first chunk of the data may start with a header line.
func (c *chunk) parse(first bool) {
	defer func() {
		if cause := recover(); cause != nil {
			c.flaw = &flaw{err: fault.Error(cause), line: c.line}
			c.batch.Rows = 0
		}
		c.parsed <- struct{}{}
	}()
	c.batch.Reset()
	c.rowLines, c.line, c.skipped, c.skippedFlaws = c.rowLines[:0], 0, 0, nil
	if c.binary {
		c.flaw = c.parseTuples()
	} else {
		c.flaw = c.parseLines(first && c.header)
	}
	c.batch.Truncate(c.batch.Rows)
}

func (c *chunk) parseLines(header bool) *flaw {
	// Most data is valid and has nothing but delimiters and newlines to look for, which one pass shows.
	protector := byte('\\')
	if c.csv {
		protector = c.quote
	}
	valid := codec.CheckText(view(c.data)) == nil
	stray := '\r' + '\n' - c.newline
	plain := bytes.IndexByte(c.data, protector) < 0 && bytes.IndexByte(c.data, stray) < 0
	for rest := c.data; len(rest) > 0; header = false {
		var line []byte
		if line, rest = c.cutLine(rest, plain); string(line) == endMarker && !c.isSheet {
			c.ended = true
			return nil
		}
		if !valid {
			if err := codec.CheckText(view(line)); err != nil {
				return &flaw{err: err, line: c.line}
			}
		}
		// A header with a quote that is never closed would hide every row.
		if header && !c.matchHeader && (!c.csv || !c.endsQuoted(line, false)) {
			continue
		}
		err := c.splitLine(line, plain || bytes.IndexByte(line, protector) < 0 && bytes.IndexByte(line, stray) < 0)
		switch {
		case err != nil:
		case header:
			err = c.checkHeader()
		case c.isEmptyRow():
		case len(c.fields) > len(c.names) && (!c.isSheet || !all(c.fields[len(c.names):], isBlank)):
			err = badFormat("extra data after last expected column")
		default:
			if f := c.appendFields(line); f != nil {
				return f
			}
		}
		if err != nil {
			return &flaw{err: err, line: c.line, text: quoted(line)}
		}
	}
	return nil
}

func isBlank(field []byte) bool { return len(bytes.TrimSpace(field)) == 0 }

// isEmptyRow reports whether the present line of CSV holds nothing, and is one that PostgreSQL would refuse.
func (c *chunk) isEmptyRow() bool {
	if !c.csv || len(c.fields[0]) > 0 && c.fields[0][0] > ' ' || !all(c.fields, isBlank) {
		return false
	}
	return c.isSheet || len(c.fields) != len(c.names) || c.dropsEmpty && all(c.fields, func(field []byte) bool { return field == nil })
}

// cutLine returns the first record without its line ending, and counts its lines.
func (c *chunk) cutLine(data []byte, plain bool) (line, rest []byte) {
	c.line++
	if plain {
		line, rest, _ = bytes.Cut(data, []byte{c.newline})
		return line, rest
	}
	line = data
	if end := c.lineEnd(data); end >= 0 {
		line, rest = data[:end], data[end+1:]
	}
	if c.csv {
		c.line += int32(bytes.Count(line, []byte{c.newline}))
	}
	if bare, found := bytes.CutSuffix(line, []byte{'\r'}); found && (c.csv || !endsInEscape(bare)) {
		line = bare
	}
	return line, rest
}

func (c *chunk) checkHeader() error {
	if len(c.fields) != len(c.names) {
		return badFormat("wrong number of fields in header line: got %d, expected %d", len(c.fields), len(c.names))
	}
	for i, name := range c.names {
		if string(c.fields[i]) != name {
			return badFormat(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, c.fields[i], name)
		}
	}
	return nil
}

// appendFields adds the present line to the batch, or skips it if it is bad and the format allows.
func (c *chunk) appendFields(line []byte) *flaw {
	for i, v := range c.batch.Columns {
		if i == len(c.fields) {
			return &flaw{err: badFormat("missing data for column %q", c.names[i]), line: c.line, text: quoted(line)}
		}
		field := c.fields[i]
		if field == nil {
			v.AppendNull()
			continue
		}
		if err := codec.ParseTextAt(v, view(field), c.zone, c.now); err != nil {
			f := &flaw{err: err, line: c.line, column: c.names[i], text: quoted(field)}
			if !c.skipBad {
				return f
			}
			if c.skipped++; c.verbose {
				c.skippedFlaws = append(c.skippedFlaws, f)
			}
			c.batch.Truncate(c.batch.Rows)
			return nil
		}
	}
	c.endRow()
	return nil
}

func (c *chunk) endRow() {
	c.batch.Rows++
	c.rowLines = append(c.rowLines, c.line)
}

func (c *chunk) parseTuples() *flaw {
	for rest := c.data; len(rest) > 0; c.endRow() {
		c.line++
		if len(rest) < 2 {
			return &flaw{err: badFormat("unexpected EOF in COPY data"), line: c.line}
		}
		count := int(int16(binary.BigEndian.Uint16(rest)))
		switch rest = rest[2:]; {
		case count == -1 && len(rest) > 0:
			return &flaw{err: errAfterTrailer, line: c.line}
		case count == -1:
			c.ended = true
			return nil
		case count != len(c.names):
			return &flaw{err: badFormat("row field count is %d, expected %d", count, len(c.names)), line: c.line}
		}
		for i, v := range c.batch.Columns {
			var err error
			if rest, err = parseBinaryField(v, rest); err != nil {
				return &flaw{err: err, line: c.line, column: c.names[i]}
			}
		}
	}
	return nil
}

func parseBinaryField(v *column.Vector, data []byte) (rest []byte, err error) {
	if len(data) >= 4 {
		switch size := int(int32(binary.BigEndian.Uint32(data))); {
		case size == -1:
			v.AppendNull()
			return data[4:], nil
		case size < 0:
			return nil, badFormat("invalid field size")
		case size <= len(data)-4:
			return data[4+size:], codec.ParseBinary(v, data[4:4+size])
		}
	}
	return nil, badFormat("unexpected EOF in COPY data")
}

// view returns bytes as a string, for a callee that does not keep it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
