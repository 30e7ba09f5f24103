package jsonrow

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"time"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/assign"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/types"
)

// converter appends the JSON values of one field to one column.
type converter struct {
	// append is not given nulls.
	append func(c *converter, dst *column.Vector, v jsonscan.Value) error
	format.Options
	// scale is that of base64 decimals, if hasScale.
	scale    int32
	hasScale bool
	// connect says that the value was written by Kafka Connect, which sends JSON documents as strings and
	// dates as days.
	connect bool
	items   *converter
	// placeholder stands for a value that an update did not change.
	placeholder []byte
	text        []byte
}

// newConverter returns a converter to a type. The field's schema, which may be nil, overrides the options.
func newConverter(t types.Type, options format.Options, connect bool, field *schema) converter {
	c := converter{append: appenderFor(t), Options: options, connect: connect}
	c.scale, c.hasScale = int32(t.Scale), t.HasMod || t.Kind != types.Numeric && !assign.IsFloat(t)
	if !connect && c.Decimal == 0 {
		c.Decimal = format.DecimalDigits
	}
	switch {
	case t.IsArray:
		if field != nil {
			field = field.Items
		}
		items := newConverter(t.Elem(), options, connect, field)
		c.items = &items
	case field != nil:
		c.follow(field, t)
	case c.Binary == 0:
		c.Binary = format.BinaryBase64
	}
	return c
}

func appenderFor(t types.Type) func(*converter, *column.Vector, jsonscan.Value) error {
	switch {
	case t.IsArray:
		return (*converter).appendArray
	case assign.IsNumber(t):
		return (*converter).appendNumber
	case assign.IsString(t):
		return (*converter).appendString
	case assign.IsTimestamp(t), t.Kind == types.Time, t.Kind == types.Interval:
		return (*converter).appendTime
	}
	switch t.Kind {
	case types.Bool:
		return (*converter).appendBool
	case types.Date:
		return (*converter).appendDate
	case types.Bytea:
		return (*converter).appendBytes
	case types.JSON, types.JSONB:
		return (*converter).appendJSON
	case types.Vector:
		return (*converter).appendVector
	}
	return (*converter).appendParsed
}

// follow takes what a schema says of a scalar, and refuses a column that would get the wrong meaning.
func (c *converter) follow(field *schema, t types.Type) {
	logical := logicalTypes[field.Name]
	c.connect = c.connect || field.Name == debeziumJSON || logical.meaning == day
	c.Decimal = format.DecimalDigits
	if field.Type == "bytes" {
		c.Binary = format.BinaryBase64
	}
	if logical.unit != 0 {
		c.TimeUnit = logical.unit
	}
	suits := assign.IsNumber(t)
	switch logical.meaning {
	case itself:
		return
	case coefficient:
		scale, err := field.Parameters.Scale.Int64()
		c.append, c.Decimal, c.scale, c.hasScale = (*converter).appendNumber, format.DecimalBase64, int32(scale), err == nil
		suits = suits || assign.IsString(t)
	case day:
		if suits = suits || t.Kind == types.Date; assign.IsTimestamp(t) {
			c.TimeUnit, suits = 24*time.Hour, true
		}
	case instant:
		suits = suits || assign.IsTimestamp(t)
	case clock, duration:
		suits = suits || t.Kind == types.Time || t.Kind == types.Interval
	}
	if !suits {
		c.append = func(*converter, *column.Vector, jsonscan.Value) error {
			return sqlerr.New(sqlerr.DatatypeMismatch, "the field is a %s, which type %s cannot hold", field.shortName(), t)
		}
	}
}

// appendParsed reads a string as the text form of the column's type.
func (c *converter) appendParsed(dst *column.Vector, v jsonscan.Value) error {
	if !v.IsString() {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a value of type %s", v, dst.Type)
	}
	text, err := v.Text(&c.text)
	if err != nil {
		return err
	}
	return assign.Parsed(dst, text)
}

// appendVector takes an array of numbers, whose JSON is the type's text form, or a string that holds one.
func (c *converter) appendVector(dst *column.Vector, v jsonscan.Value) error {
	if v.Kind != jsonscan.Array {
		return c.appendParsed(dst, v)
	}
	return assign.Parsed(dst, v.Raw)
}

// appendString takes any value but a string as its JSON text.
func (c *converter) appendString(dst *column.Vector, v jsonscan.Value) error {
	switch v.Kind {
	case jsonscan.PlainString:
		return assign.ValidText(dst, v.Raw[1:len(v.Raw)-1])
	case jsonscan.String:
		return c.appendParsed(dst, v)
	}
	return assign.Parsed(dst, v.Raw)
}

func (c *converter) appendBool(dst *column.Vector, v jsonscan.Value) error {
	if first := v.Raw[0]; v.Kind == jsonscan.Bool || len(v.Raw) == 1 && first <= '1' {
		column.Append(dst, first == 't' || first == '1')
		return nil
	}
	return c.appendParsed(dst, v)
}

func (c *converter) appendJSON(dst *column.Vector, v jsonscan.Value) error {
	if c.connect && v.IsString() {
		return c.appendParsed(dst, v)
	}
	return assign.Parsed(dst, v.Raw)
}

func (c *converter) appendBytes(dst *column.Vector, v jsonscan.Value) error {
	if !v.IsString() || bytes.HasPrefix(v.Raw, []byte(`"\\x`)) {
		return c.appendParsed(dst, v)
	}
	text, err := v.Text(&c.text)
	if err != nil {
		return err
	}
	var data []byte
	switch c.Binary {
	case format.BinaryBase64:
		data, err = base64.StdEncoding.AppendDecode(dst.Data, text)
	case format.BinaryBase64URL:
		data, err = base64.URLEncoding.AppendDecode(dst.Data, text)
	case format.BinaryHex:
		data, err = hex.AppendDecode(dst.Data, text)
	default:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s could be base64 or hex", v).
			WithHint("Set the option %s to the connector's binary.handling.mode.", format.BinaryModeOption)
	}
	if err != nil {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not encoded bytes: %w", v, err).
			WithHint("The option %s says how bytes are written: 'base64', 'base64-url-safe' or 'hex'.", format.BinaryModeOption)
	}
	dst.Data = data
	dst.EndValue()
	return nil
}

func (c *converter) appendArray(dst *column.Vector, v jsonscan.Value) error {
	if v.Kind != jsonscan.Array {
		return c.appendParsed(dst, v)
	}
	for item := range v.Elements() {
		if item.Kind == jsonscan.Null {
			dst.Elems.AppendNull()
		} else if err := c.items.append(c.items, dst.Elems, item); err != nil {
			return err
		}
	}
	dst.EndList()
	return nil
}
