package assign

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
	"github.com/tarndb/tarn/internal/wire/schema"
)

func view(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// appendParsed reads a string as the text form of the column's type.
func (c *Converter) appendParsed(dst *column.Vector, v wire.Value) error {
	if v.Kind == wire.Packed && c.field.Type == schema.Enum {
		return codec.ParseText(dst, v.Symbol(c.field), c.Zone)
	} else if !v.IsString() {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a value of type %s", v, dst.Type)
	}
	text, err := v.Text(&c.text)
	if err != nil {
		return err
	}
	return codec.ParseText(dst, view(text), c.Zone)
}

// appendString takes any value but a string as its JSON text.
func (c *Converter) appendString(dst *column.Vector, v wire.Value) error {
	if v.Kind == wire.PlainString {
		return validText(dst, v.Raw[1:len(v.Raw)-1])
	} else if v.Kind != wire.Text {
		v = c.asJSON(v)
	}
	switch {
	case v.IsString():
		return c.appendParsed(dst, v)
	case v.Kind == wire.Array && c.MySQL:
		return c.appendSet(dst, v)
	}
	return Parsed(dst, v.Raw)
}

// appendSet writes a list of strings as MySQL does a SET, and any other list as it is.
func (c *Converter) appendSet(dst *column.Vector, v wire.Value) error {
	var members [][]byte
	for item := range v.Elements() {
		if !item.IsString() {
			return Parsed(dst, v.Raw)
		}
		text, err := item.Text(new([]byte))
		if err != nil {
			return err
		}
		members = append(members, text)
	}
	return Parsed(dst, bytes.Join(members, []byte{','}))
}

// appendChoice names the members of an ENUM or SET that comes as MySQL's number for it.
func (c *Converter) appendChoice(dst *column.Vector, v wire.Value) error {
	n, err := strconv.ParseInt(view(v.Content()), 10, 64)
	if err != nil {
		return c.appendString(dst, v)
	}
	var chosen []string
	for i, symbol := range c.field.Symbols {
		if c.field.Meaning == schema.Choice && n == int64(i+1) {
			chosen, n = append(chosen, symbol), 0
		} else if c.field.Meaning == schema.Choices && n>>i&1 == 1 {
			chosen, n = append(chosen, symbol), n&^(1<<i)
		}
	}
	if n != 0 {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a value of %s", v, c.field.Name)
	}
	return Parsed(dst, []byte(strings.Join(chosen, ",")))
}

func (c *Converter) appendBool(dst *column.Vector, v wire.Value) error {
	if v.Kind == wire.Bool || v.Kind == wire.Flag {
		column.Append(dst, v.Raw[0] != 'f' && v.Raw[0] != 0)
	} else if n, ok := v.Int64(); ok && (n == 0 || n == 1) {
		column.Append(dst, n == 1)
	} else {
		return c.appendParsed(dst, v)
	}
	return nil
}

func (c *Converter) appendUUID(dst *column.Vector, v wire.Value) error {
	if v.Kind == wire.Bytes {
		return codec.ParseBinary(dst, v.Raw)
	}
	return c.appendParsed(dst, v)
}

func (c *Converter) appendJSON(dst *column.Vector, v wire.Value) error {
	if c.Connect && v.IsString() {
		return c.appendParsed(dst, v)
	}
	return Parsed(dst, c.asJSON(v).Raw)
}

func (c *Converter) appendBytes(dst *column.Vector, v wire.Value) error {
	if v.Kind != wire.Bytes && (!v.IsString() || c.Binary != BinaryLatin1 && bytes.HasPrefix(v.Raw, []byte(`"\\x`))) {
		return c.appendParsed(dst, v)
	}
	data, err := c.decodeBytes(dst.Data, v)
	if err == nil {
		dst.Data = data
		dst.EndValue()
	}
	return err
}

// decodeBytes appends the bytes that a string stands for, or Avro's own.
func (c *Converter) decodeBytes(dst []byte, v wire.Value) ([]byte, error) {
	if v.Kind == wire.Bytes {
		return append(dst, v.Raw...), nil
	} else if !v.IsString() {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not encoded bytes", v)
	}
	text, err := v.Text(&c.text)
	if err != nil {
		return nil, err
	}
	switch c.Binary {
	case BinaryBase64:
		dst, err = base64.StdEncoding.AppendDecode(dst, text)
	case BinaryBase64URL:
		dst, err = base64.URLEncoding.AppendDecode(dst, text)
	case BinaryHex:
		dst, err = hex.AppendDecode(dst, text)
	case BinaryLatin1:
		for _, r := range view(text) {
			if dst = append(dst, byte(r)); r > 0xff {
				return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not bytes in Latin-1", v)
			}
		}
	default:
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%s could be base64 or hex", v).
			WithHint("Set the option %s to the connector's binary.handling.mode.", BinaryModeOption)
	}
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not encoded bytes: %w", v, err).
			WithHint("The option %s says how bytes are written: 'base64', 'base64-url-safe' or 'hex'.", BinaryModeOption)
	}
	return dst, nil
}
