package assign

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
	"github.com/tarndb/tarn/internal/wire"
)

// appendNumber never passes a value through a float unless the column or the field is one.
func (c *Converter) appendNumber(dst *column.Vector, v wire.Value) error {
	switch v.Kind {
	case wire.Integer, wire.Number:
		if n, ok := v.Int64(); ok && !IsFloat(dst.Type) {
			return Integer(dst, n)
		}
		return appendDigits(dst, v.Raw, v)
	case wire.PlainString, wire.String, wire.Text:
		return c.appendNumberString(dst, v)
	case wire.Varint:
		if n, ok := v.Int64(); ok {
			return Integer(dst, n)
		}
	case wire.Float:
		if IsFloat(dst.Type) {
			return Float(dst, v.Float64())
		}
		c.text = codec.AppendFloat(c.text[:0], v.Float64(), 8*len(v.Raw))
		return appendDigits(dst, c.text, v)
	case wire.Bytes:
		if c.Decimal == DecimalBase64 && c.hasScale {
			return appendCoefficient(dst, v.Raw, int64(c.scale))
		}
	case wire.Object, wire.Packed:
		// A decimal of variable scale is {"scale": 1, "value": "ALk="}.
		if v = c.asJSON(v); v.Kind == wire.Object {
			if scale, ok := v.Member("scale").Int64(); ok && v.Member("value").IsString() {
				return c.appendBase64(dst, v.Member("value"), scale)
			}
		}
	}
	return notNumber(v)
}

func (c *Converter) appendNumberString(dst *column.Vector, v wire.Value) error {
	if c.Decimal == DecimalBase64 && c.hasScale {
		return c.appendBase64(dst, v, int64(c.scale))
	}
	text, err := v.Text(&c.text)
	switch {
	case err != nil:
		return err
	case c.Decimal == DecimalDigits || (c.Decimal == 0 || IsFloat(dst.Type)) && isNonFinite(text):
		return appendDigits(dst, text, v)
	case c.Decimal == DecimalBase64:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s has no scale, and neither has type %s", v, dst.Type).
			WithHint("Make the table with the source column's numeric(p,s), or have the connector send schemas.")
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is a string, and with no schema in the message only the option %s can say how to read it",
		v, DecimalModeOption).WithHint("Set %s to the connector's decimal.handling.mode: 'precise' (its default) or 'string'.", DecimalModeOption)
}

func isNonFinite(text []byte) bool {
	return strings.EqualFold(string(text), "NaN") || strings.EqualFold(strings.TrimPrefix(string(text), "-"), "Infinity")
}

// javaInfinities has Debezium's words for the infinities of numeric.
var javaInfinities = map[string]string{"POSITIVE_INFINITY": "Infinity", "NEGATIVE_INFINITY": "-Infinity"}

func appendDigits(dst *column.Vector, text []byte, v wire.Value) (err error) {
	if IsFloat(dst.Type) {
		err = Parsed(dst, text)
	} else {
		var d decimal.Decimal
		if d, err = decimal.Parse(view(text)); err == nil {
			return Decimal(dst, d)
		}
	}
	if !sqlerr.Is(err, sqlerr.InvalidTextRepresentation) {
		return err
	} else if word, known := javaInfinities[string(text)]; known {
		return Parsed(dst, []byte(word))
	}
	return notNumber(v)
}

func (c *Converter) appendBase64(dst *column.Vector, v wire.Value, scale int64) error {
	text, err := v.Text(&c.text)
	if err != nil {
		return err
	}
	var buffer [24]byte
	data, err := base64.StdEncoding.AppendDecode(buffer[:0], text)
	if err != nil || len(data) == 0 {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a number in base64", v).
			WithHint("If the connector's decimal.handling.mode is string, set the option %s to 'string'.", DecimalModeOption)
	}
	return appendCoefficient(dst, data, scale)
}

// appendCoefficient appends a number whose coefficient is big-endian two's complement.
func appendCoefficient(dst *column.Vector, data []byte, scale int64) error {
	const maxScale, maxBytes = 16383, 64 << 10
	switch {
	case scale < -maxScale || scale > maxScale || len(data) > maxBytes:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	case len(data) > 0 && len(data) <= 8 && scale >= 0:
		n := int64(int8(data[0]))
		for _, b := range data[1:] {
			n = n<<8 | int64(b)
		}
		return Decimal(dst, decimal.New(n, int32(scale)))
	}
	return Decimal(dst, Scaled(wire.Coefficient(data), int32(scale)))
}

// appendBits takes a string of bits as a number, or as zeros and ones.
func (c *Converter) appendBits(dst *column.Vector, v wire.Value) error {
	// A bit varying with no limit has the greatest length, and has lost its leading zeros.
	const longest = 1 << 16
	data, err := c.decodeBytes(nil, v)
	if err != nil {
		return err
	}
	slices.Reverse(data)
	n := new(big.Int).SetBytes(data)
	switch {
	case IsNumber(dst.Type):
		return Decimal(dst, decimal.NewBig(n, 0))
	case c.field.Size > longest:
		return Parsed(dst, n.Append(nil, 2))
	}
	return Parsed(dst, fmt.Appendf(nil, "%0*b", c.field.Size, n))
}

func notNumber(v wire.Value) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a number", v)
}
