package copydata

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/codec"
)

// splitLine sets fields to the values of a line. A plain line has no quotes, escapes or line breaks.
func (c *chunk) splitLine(line []byte, plain bool) (err error) {
	c.fields = c.fields[:0]
	if !plain {
		// No value grows by being unescaped, so the buffer does not move while fields point into it.
		c.unescaped = slices.Grow(c.unescaped[:0], len(line))
	}
	for {
		var value []byte
		var end int
		switch {
		case plain:
			if end = bytes.IndexByte(line, c.delimiter); end < 0 {
				end = len(line)
			}
			value = line[:end]
		case c.csv:
			value, end, err = c.unquote(line)
		default:
			value, end, err = c.unescape(line)
		}
		if err != nil {
			return err
		}
		if c.isNull(line[:end], value) {
			value = nil
		}
		if c.fields = append(c.fields, value); end == len(line) {
			return nil
		}
		line = line[end+1:]
	}
}

// isNull judges the next field of the line, as it was written and as it reads.
func (c *chunk) isNull(written, value []byte) bool {
	i := len(c.fields)
	if string(written) == c.null {
		return i >= len(c.names) || !c.forceNotNull[i]
	}
	return c.csv && string(value) == c.null && i < len(c.names) && c.forceNull[i]
}

// unquote reads the CSV field that starts text, and returns where it ends.
func (c *chunk) unquote(text []byte) (value []byte, end int, err error) {
	start, quoted := len(c.unescaped), false
	for ; end < len(text) && (quoted || text[end] != c.delimiter); end++ {
		switch b := text[end]; {
		case quoted && c.escapes(text, end):
			end++
			c.unescaped = append(c.unescaped, text[end])
		case b == c.quote:
			quoted = !quoted
		case b == '\r' && !quoted:
			return nil, 0, badFormat("unquoted carriage return found in data").
				WithHint("Use quoted CSV field to represent carriage return.")
		case b == '\n' && !quoted:
			return nil, 0, badFormat("unquoted newline found in data").WithHint("Use quoted CSV field to represent newline.")
		default:
			c.unescaped = append(c.unescaped, b)
		}
	}
	if quoted {
		return nil, 0, badFormat("unterminated CSV quoted field")
	}
	return c.unescaped[start:], end, nil
}

// unescape reads the field of the text format that starts text, and returns where it ends.
func (c *chunk) unescape(text []byte) (value []byte, end int, err error) {
	start, numeric := len(c.unescaped), false
	for end < len(text) && text[end] != c.delimiter {
		b, size := text[end], 1
		switch {
		case b == '\r':
			return nil, 0, badFormat("literal carriage return found in data").WithHint(`Use "\r" to represent carriage return.`)
		case b == '\n':
			return nil, 0, badFormat("literal newline found in data").WithHint(`Use "\n" to represent newline.`)
		case b != '\\':
		case end+1 == len(text):
			return c.unescaped[start:], len(text), nil
		case text[end+1] == '.':
			return nil, 0, badFormat("end-of-copy marker corrupt")
		default:
			b, size = readEscape(text[end:])
			numeric = numeric || b == 0 || b >= 0x80
		}
		c.unescaped, end = append(c.unescaped, b), end+size
	}
	if value = c.unescaped[start:]; numeric {
		err = codec.CheckText(view(value))
	}
	return value, end, err
}

// readEscape returns the byte that a backslash and what follows it stand for, and their length.
func readEscape(text []byte) (b byte, size int) {
	if value, digits := readDigits(text[1:], 8, 3); digits > 0 {
		return value, 1 + digits
	}
	if text[1] == 'x' {
		if value, digits := readDigits(text[2:], 16, 2); digits > 0 {
			return value, 2 + digits
		}
	}
	if i := strings.IndexByte(controlLetters, text[1]); i >= 0 {
		return controlBytes[i], 2
	}
	return text[1], 2
}

func readDigits(text []byte, base, most int) (value byte, digits int) {
	for ; digits < min(most, len(text)); digits++ {
		digit := max(strings.IndexByte("0123456789abcdef", text[digits]), strings.IndexByte("0123456789ABCDEF", text[digits]))
		if digit < 0 || digit >= base {
			break
		}
		value = value*byte(base) + byte(digit)
	}
	return value, digits
}
