package jsonrow

import (
	"encoding/base64"
	"math/big"
	"strings"
	"unsafe"

	"github.com/tarndb/tarn/changelog/format"
	"github.com/tarndb/tarn/changelog/internal/assign"
	"github.com/tarndb/tarn/changelog/internal/jsonscan"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/decimal"
	"github.com/tarndb/tarn/internal/sqlerr"
)

// appendNumber never passes a value through a float unless the column is one.
func (c *converter) appendNumber(dst *column.Vector, v jsonscan.Value) error {
	switch v.Kind {
	case jsonscan.Integer, jsonscan.Number:
		if n, ok := v.Int64(); ok && !assign.IsFloat(dst.Type) {
			return assign.Integer(dst, n)
		}
		return appendDigits(dst, v.Raw, v)
	case jsonscan.PlainString, jsonscan.String:
		return c.appendNumberString(dst, v)
	case jsonscan.Object:
		// A decimal of variable scale is {"scale": 1, "value": "ALk="}.
		if scale, value := v.Member("scale"), v.Member("value"); scale.Kind == jsonscan.Integer && value.IsString() {
			if n, ok := scale.Int64(); ok {
				return c.appendCoefficient(dst, value, n)
			}
		}
	}
	return notNumber(v)
}

func (c *converter) appendNumberString(dst *column.Vector, v jsonscan.Value) error {
	if c.Decimal == format.DecimalBase64 && c.hasScale {
		return c.appendCoefficient(dst, v, int64(c.scale))
	}
	text, err := v.Text(&c.text)
	switch {
	case err != nil:
		return err
	case c.Decimal == format.DecimalDigits || (c.Decimal == 0 || assign.IsFloat(dst.Type)) && isNonFinite(text):
		return appendDigits(dst, text, v)
	case c.Decimal == format.DecimalBase64:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s has no scale, and neither has type %s", v, dst.Type).
			WithHint("Make the table with the source column's numeric(p,s), or have the connector send schemas.")
	}
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is a string, and with no schema in the message only the option %s can say how to read it",
		v, format.DecimalModeOption).WithHint("Set %s to the connector's decimal.handling.mode: 'precise' (its default) or 'string'.", format.DecimalModeOption)
}

func isNonFinite(text []byte) bool {
	return strings.EqualFold(string(text), "NaN") || strings.EqualFold(strings.TrimPrefix(string(text), "-"), "Infinity")
}

func appendDigits(dst *column.Vector, text []byte, v jsonscan.Value) (err error) {
	if assign.IsFloat(dst.Type) {
		err = assign.Parsed(dst, text)
	} else {
		var d decimal.Decimal
		if d, err = decimal.Parse(unsafe.String(unsafe.SliceData(text), len(text))); err == nil {
			return assign.Decimal(dst, d)
		}
	}
	if sqlerr.Is(err, sqlerr.InvalidTextRepresentation) {
		return notNumber(v)
	}
	return err
}

// appendCoefficient appends a number whose coefficient is base64 of big-endian two's complement.
func (c *converter) appendCoefficient(dst *column.Vector, v jsonscan.Value, scale int64) error {
	const maxScale, maxBytes = 16383, 64 << 10
	text, err := v.Text(&c.text)
	if err != nil {
		return err
	}
	var buffer [24]byte
	data, err := base64.StdEncoding.AppendDecode(buffer[:0], text)
	switch {
	case err != nil || len(data) == 0:
		return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a number in base64", v).
			WithHint("If the connector's decimal.handling.mode is string, set the option %s to 'string'.", format.DecimalModeOption)
	case scale < -maxScale || scale > maxScale || len(data) > maxBytes:
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	case len(data) <= 8 && scale >= 0:
		n := int64(int8(data[0]))
		for _, b := range data[1:] {
			n = n<<8 | int64(b)
		}
		return assign.Decimal(dst, decimal.New(n, int32(scale)))
	}
	n := new(big.Int).SetBytes(data)
	if int8(data[0]) < 0 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return assign.Decimal(dst, assign.Scaled(n, int32(scale)))
}

func notNumber(v jsonscan.Value) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, "%s is not a number", v)
}
