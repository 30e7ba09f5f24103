package wire

import (
	"encoding/base64"
	"strconv"
	"time"

	"github.com/tarndb/tarn/internal/codec"
	"github.com/tarndb/tarn/internal/column"
	"github.com/tarndb/tarn/internal/datetime"
	"github.com/tarndb/tarn/internal/jsonb"
	"github.com/tarndb/tarn/internal/types"
)

// Encoder returns one that writes values as JSON, in forms that need no schema to be read back exactly. A document goes in a
// string. It is for one goroutine.
func Encoder(t types.Type) codec.Encoder {
	text := codec.TextEncoder(t, time.UTC)
	switch {
	case t.IsArray:
		return arrayEncoder(Encoder(t.Elem()))
	case t.Kind >= types.Int2 && t.Kind <= types.Numeric:
		return numberEncoder(text)
	case t.Kind == types.Bool:
		return func(dst []byte, v *column.Vector, row int) []byte {
			return strconv.AppendBool(dst, column.Values[bool](v)[row])
		}
	case t.Kind == types.Bytea:
		return Quoted(func(dst []byte, v *column.Vector, row int) []byte {
			return base64.StdEncoding.AppendEncode(dst, v.Bytes(row))
		})
	case t.Kind == types.Timestamp || t.Kind == types.TimestampTZ:
		var zone *time.Location
		if t.Kind == types.TimestampTZ {
			zone = time.UTC
		}
		return Quoted(func(dst []byte, v *column.Vector, row int) []byte {
			return datetime.AppendISOTimestamp(dst, column.Values[int64](v)[row], zone)
		})
	}
	return Quoted(text)
}

// Quoted returns an encoder that writes what another does as a JSON string.
func Quoted(encode codec.Encoder) codec.Encoder {
	var text []byte
	return func(dst []byte, v *column.Vector, row int) []byte {
		text = encode(text[:0], v, row)
		return jsonb.AppendQuoted(dst, text)
	}
}

// numberEncoder writes every digit as a JSON number, and NaN and the infinities as strings.
func numberEncoder(text codec.Encoder) codec.Encoder {
	word := Quoted(text)
	return func(dst []byte, v *column.Vector, row int) []byte {
		start := len(dst)
		if dst = text(dst, v, row); dst[len(dst)-1] > '9' {
			return word(dst[:start], v, row)
		}
		return dst
	}
}

func arrayEncoder(element codec.Encoder) codec.Encoder {
	return func(dst []byte, v *column.Vector, row int) []byte {
		dst = append(dst, '[')
		lo, hi := v.Span(row)
		for i := lo; i < hi; i++ {
			if i > lo {
				dst = append(dst, ',')
			}
			dst = AppendNullable(dst, element, v.Elems, i)
		}
		return append(dst, ']')
	}
}

// AppendNullable appends a value that may be NULL.
func AppendNullable(dst []byte, encode codec.Encoder, v *column.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	return encode(dst, v, row)
}
